//! Chooses a request's completion cap. Arithmetic and tables: no I/O, clock or environment.

mod attempt;
mod capped_call;
mod compute;
mod first_cap;
mod guard;
mod memory;
mod models;
mod overflow;
mod provider;
mod request;

pub use attempt::CapAttempt;
pub use capped_call::CapChange;
pub(crate) use capped_call::{CappedCall, OwnCap, Sender};
pub use compute::{CapReason, CompletionCap, compute_completion_cap};
pub use guard::CapGuard;
pub(crate) use memory::{KnownLimits, LimitMemory, lower};
pub(crate) use models::{binds_thinking, is_claude};
pub use overflow::ContextOverflow;
pub use provider::{CapField, Provider};
pub(crate) use request::rounded_down;
pub use request::{CAP_ENV_VARS, CapRequest, CapSetting, ContextUsage};

#[cfg(test)]
mod capped_call_tests;
#[cfg(test)]
mod tests;
