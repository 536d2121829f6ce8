//! All that is particular to kimi-code, whose engines are `agent-core` and `agent-core-v2`.

mod breaker;
mod cap;
mod defaults;
mod spill;

pub use breaker::{ANSWER_STEP_TEXT, AnswerOutcome, BREAKER_ENV_VAR, BREAKER_STOP_REASON, Breaker};
pub use cap::{HostBudget, HostCap, HostCapRequest};
pub use defaults::with_breaker;
pub use spill::Spill;
