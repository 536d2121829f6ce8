//! One model call: its cap, the provider's errors, its retries, and the reply as it streams.
//! Start at [`ModelCall`].

#![allow(missing_docs, reason = "only the bindings see most of it")]

mod adapter_run;
pub(crate) mod cap;
mod info;
mod model_call;
mod next_move;
pub(crate) mod provider_errors;
mod reply;
pub(crate) mod runaway;
mod server_limits;
mod shrink;

pub use adapter_run::AdapterRun;
pub use cap::{CapChange, CapSetting};
pub use info::CallInfo;
pub use model_call::{MAX_REQUESTS, ModelCall};
pub use next_move::{Attempt, NextMove};
pub use provider_errors::sent_cap_from_json;
pub use reply::ReplyState;
pub use server_limits::ServerLimits;

#[cfg(test)]
mod tests;
