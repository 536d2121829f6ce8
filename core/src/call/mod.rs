//! One model call: its cap, the provider's errors, and the reply as it streams.

pub(crate) mod cap;
pub(crate) mod provider_errors;
pub(crate) mod runaway;

pub use cap::{CapChange, CapFacts, CappedCall, Caps};
pub use provider_errors::sent_cap_from_json;
