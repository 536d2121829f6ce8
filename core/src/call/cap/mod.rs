//! Chooses a request's completion cap. Arithmetic and tables: no I/O, clock or environment.

mod attempt;
mod call;
mod caps;
mod compute;
mod guard;
mod lessons;
mod models;
mod provider;
mod request;

pub use attempt::{CapAttempt, ContextOverflow};
pub use call::{CapChange, CappedCall};
pub use caps::{CapFacts, Caps};
pub use compute::{CapReason, CompletionCap, compute_completion_cap};
pub use guard::CapGuard;
pub(crate) use models::binds_thinking;
pub use provider::{CapField, Provider};
pub(crate) use request::rounded_down;
pub use request::{CAP_ENV_VARS, CapRequest, CapSetting, ContextUsage};

#[cfg(test)]
mod tests;
#[cfg(test)]
mod wire_tests;
