//! How a request differs from the history.

use serde::Serialize;
use serde_json::Value;

use crate::event::Event;
use crate::loops::Pattern;

/// All that is to be changed in the next request.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct RequestEdits {
    /// One for each message that differs, in order.
    pub edits: Vec<Edit>,
    /// Set if this is the last step.
    pub stop: Option<Stop>,
    /// The tools stay, and the tool choice is to be "none".
    pub forbids_calls: bool,
    /// The turn was stopped and has had its last step, and the caller has gone on with the loop.
    pub is_past_stop: bool,
    /// What is new in this request.
    pub events: Vec<Event>,
    /// What happened in earlier steps. It is whole only in a conversation's first request.
    #[serde(skip)]
    pub earlier_events: Vec<Event>,
}

/// Why a turn was stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Stop {
    pub pattern: Pattern,
    pub count: u64,
}

/// All that differs in one message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    /// Its index in the list.
    pub message: usize,
    /// One for each of its parts.
    pub changes: Vec<Change>,
    /// Every part is removed, and so is the message.
    pub is_gone: bool,
    /// They follow its last result, or else come in a message of their own right after it.
    pub added_results: Vec<AddedResult>,
    /// User messages that follow it, and those results.
    pub notes: Vec<String>,
}

/// What becomes of one part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Change {
    Keep,
    Remove,
    /// A result gets this output: text, or content blocks.
    Replace {
        output: Value,
        /// It was marked as a failure, and is none any more.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        clears_error: bool,
    },
    /// A call gets this object for its arguments.
    SetArguments {
        args: Value,
    },
    /// This text follows what a user said, in the same message.
    AppendText {
        text: String,
    },
}

/// An error result for a call that has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AddedResult {
    pub id: String,
    pub name: String,
    pub text: &'static str,
    /// As the call's [`is_free_text`](super::Call::is_free_text).
    pub is_free_text: bool,
}
