//! What a guard reports as it works.

use serde::{Deserialize, Serialize};

use crate::loops::Pattern;
use crate::store::Saved;
use crate::text::char_count;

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
    /// On the wire, the model that the request names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// On the wire, an id that is the same for every request of one conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation_id: Option<String>,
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
    /// The caller's `load` failed, or gave no answer in time.
    LoadFailed {
        /// Why.
        error: String,
    },
    /// The model is shown less than the tool returned.
    Shortened {
        /// The length of the tool's own text.
        chars_before: usize,
        /// The length of what stands in its place, without any reminder.
        chars_after: usize,
    },
    /// The history has a fault that providers refuse, so the request was mended.
    Mended {
        /// Which.
        fault: HistoryFault,
    },
    /// A reply is empty, unfinished or contradicts itself.
    BadReply {
        /// How.
        reason: String,
    },
    /// The request was sent again, for a reason other than its cap.
    Retry {
        /// Why.
        reason: String,
    },
    /// The server's usage shows that it dropped a part of the prompt.
    PromptDropped {
        /// About how many tokens were sent.
        tokens_before: u64,
        /// How many the server read.
        tokens_after: u64,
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
        /// About how many the request would have taken.
        tokens_before: u64,
        /// About how many it takes now.
        tokens_after: u64,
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

/// What makes providers refuse a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HistoryFault {
    /// A call has no result.
    MissingResult,
    /// A result has no call.
    MissingCall,
    /// A call's arguments are not JSON.
    InvalidArguments,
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

impl EventKind {
    /// The report that the model is shown `shown` in place of `text`.
    pub(crate) fn shortened(text: &str, shown: &str) -> Self {
        Self::Shortened { chars_before: char_count(text), chars_after: char_count(shown) }
    }

    /// The report, under `observe`, of a result of so many `chars` that is too long.
    pub(crate) fn not_shortened(chars: usize) -> Self {
        let reason = format!("without observe, its {chars} characters would have been saved");
        Self::PassedThrough { reason }
    }
}

impl From<EventKind> for Event {
    fn from(kind: EventKind) -> Self {
        Self::new(kind, "", "")
    }
}

impl Event {
    pub(crate) fn new(kind: EventKind, tool_name: &str, tool_call_id: &str) -> Self {
        let (tool_name, tool_call_id) = (tool_name.to_owned(), tool_call_id.to_owned());
        Self { kind, tool_name, tool_call_id, model: None, conversation_id: None }
    }
}
