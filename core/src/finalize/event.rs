//! What a guard reports as it works.

use serde::{Deserialize, Serialize};

use crate::offload::{Offloaded, Origin, Saved};
use crate::repeats::Pattern;

/// Something that happened. Unless it happened to one call, the name and the id are empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
    /// The tool's name.
    pub tool_name: String,
    /// The call's id.
    pub tool_call_id: String,
}

/// What an [`Event`] reports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum EventKind {
    /// The call is part of a loop.
    Repeat {
        /// The kind of loop.
        pattern: Pattern,
        /// How long it is.
        count: u64,
        /// The reminder level reached, or 0.
        level: u8,
        /// Whether it stops the turn.
        stop_turn: bool,
    },
    /// The call shares the result of another in its step.
    Reuse {
        /// The id of the call that ran.
        original_id: String,
    },
    /// The call was not run.
    Refusal,
    /// The arguments are cyclic, unreadable or past a limit, so the call matches nothing.
    UnkeyableArgs,
    /// The output was saved.
    Save(Saved),
    /// The output could not be saved.
    SaveFailed {
        /// Why.
        error: String,
    },
    /// The turn was stopped.
    Stop {
        /// The kind of loop.
        pattern: Pattern,
        /// How long it is.
        count: u64,
    },
    /// Old results became pointers.
    Cleared {
        /// About how many tokens that freed.
        tokens: u64,
    },
    /// A cap was corrected, and the request sent again.
    CapRetry {
        /// The cap that was sent, if there was one.
        #[serde(skip_serializing_if = "Option::is_none")]
        old_cap: Option<u64>,
        /// The cap that is sent now, if there is one.
        #[serde(skip_serializing_if = "Option::is_none")]
        new_cap: Option<u64>,
    },
    /// A reply hit its cap.
    CutOff {
        /// Where. In thinking means that the whole cap went on it.
        part: ReplyPart,
    },
    /// A part of a reply became a loop.
    RunawayText {
        /// Which.
        part: ReplyPart,
    },
    /// Something that turnguard could not read, measure or shorten went on as it was.
    PassedThrough {
        /// What, and why.
        reason: String,
    },
}

/// A part of a model's reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReplyPart {
    /// What it says.
    Text,
    /// What it thinks first.
    Thinking,
    /// The arguments of a call.
    Call,
}

impl From<EventKind> for Event {
    fn from(kind: EventKind) -> Self {
        Self::new(kind, "", "")
    }
}

impl Event {
    /// The report of a save, unless none was attempted.
    #[must_use]
    pub fn of_save(origin: &Origin, offloaded: &Offloaded) -> Option<Self> {
        let failed = || offloaded.save_error.clone().map(|error| EventKind::SaveFailed { error });
        let kind = offloaded.saved.clone().map(EventKind::Save).or_else(failed)?;
        Some(Self::new(kind, &origin.tool_name, &origin.tool_call_id))
    }

    pub(crate) fn new(kind: EventKind, tool_name: &str, tool_call_id: &str) -> Self {
        Self { kind, tool_name: tool_name.to_owned(), tool_call_id: tool_call_id.to_owned() }
    }
}
