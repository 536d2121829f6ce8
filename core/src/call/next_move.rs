//! What a model call tells the code that drives it.

use serde::{Serialize, Serializer};

use super::cap::{CapChange, ContextOverflow};
use crate::conversation::{RequestEdits, Ruling};

/// What to send.
#[derive(Debug, Serialize)]
#[must_use]
pub struct Attempt {
    /// Without its events, which `take_events` gives.
    #[serde(flatten)]
    pub request: RequestEdits,
    /// `None` leaves the cap as the caller set it.
    pub cap: Option<CapChange>,
    /// The caller has gone on after a final stop. Send nothing, and fail with this message.
    pub refusal: Option<&'static str>,
}

/// What follows a reply or an error.
#[derive(Debug, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[must_use]
pub enum NextMove {
    /// Go back to `next_request`.
    Resend,
    /// Hand over the latest reply that came. After an error, that is the reply to an earlier try.
    Deliver(Ruling),
    /// Hand over the provider's own error.
    Fail {
        /// For an adapter with the `cap` option: only the caller's own compaction can help.
        #[serde(serialize_with = "with_message")]
        overflow: Option<ContextOverflow>,
    },
}

#[expect(clippy::ref_option, reason = "serde passes a reference to the field")]
fn with_message<S: Serializer>(it: &Option<ContextOverflow>, out: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Described {
        #[serde(flatten)]
        overflow: ContextOverflow,
        message: String,
    }
    it.map(|overflow| Described { overflow, message: overflow.to_string() }).serialize(out)
}
