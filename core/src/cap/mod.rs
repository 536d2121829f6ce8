//! Chooses a request's completion cap. Arithmetic and tables: no I/O, clock or environment.

mod compute;
mod guard;
mod models;
mod provider;
mod request;

pub use compute::{CapReason, CompletionCap, compute_completion_cap};
pub use guard::{CapAttempt, CapGuard, ContextOverflow};
pub(crate) use models::binds_thinking;
pub use provider::{CapField, Provider};
pub(crate) use request::rounded_down;
pub use request::{CAP_ENV_VARS, CapRequest, CapSetting, ContextUsage};

#[cfg(test)]
mod tests;
