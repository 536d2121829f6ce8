//! What a guard reports as it works.

use serde::Serialize;

use crate::offload::{Offloaded, Origin, Saved};
use crate::repeats::Pattern;

/// Something that happened to one call.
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
}

impl Event {
    /// The report of a save, unless none was attempted.
    #[must_use]
    pub fn of_save(origin: &Origin, offloaded: &Offloaded) -> Option<Self> {
        let failed = || offloaded.save_error.clone().map(|error| EventKind::SaveFailed { error });
        let kind = offloaded.saved.clone().map(EventKind::Save).or_else(failed)?;
        Some(Self::new(kind, &origin.tool_name, &origin.tool_call_id))
    }

    pub(super) fn new(kind: EventKind, tool_name: &str, tool_call_id: &str) -> Self {
        Self { kind, tool_name: tool_name.to_owned(), tool_call_id: tool_call_id.to_owned() }
    }
}
