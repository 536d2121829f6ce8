//! What a conversation says is to be done before a request.

use serde::Serialize;
use serde_json::Value;

use crate::event::Event;
use crate::loops::Pattern;

/// How the next request differs from the history.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Request {
    /// In the order of the messages. An edit holds for later requests too, until another names its
    /// message or the caller changes that.
    pub edits: Vec<Edit>,
    /// Set if this is the last step.
    pub stop: Option<Stop>,
    /// The tools stay, and the tool choice is to be "none".
    pub forbids_calls: bool,
    /// What has happened since the model last spoke.
    pub events: Vec<Event>,
    /// What happened before that, and was not yet told by this conversation.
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    /// Its place in the list.
    pub message: usize,
    /// One for each of its parts.
    pub changes: Vec<Change>,
    /// Every part is removed, and so is the message.
    pub is_gone: bool,
    /// User messages that follow it.
    pub notes: Vec<String>,
    /// It holds previews or reminders that the model has yet to see. A framework whose history
    /// keeps edits keeps this one; any other is for the request alone.
    pub is_lasting: bool,
}

/// What becomes of one part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Change {
    Keep,
    Remove,
    /// A result gets this output: text, or its own parts with other text.
    Replace {
        output: Value,
        /// Of the tool's own output, if this is its preview.
        #[serde(skip_serializing_if = "Option::is_none")]
        digest: Option<String>,
    },
}

/// A text for the caller's store.
#[derive(Clone, Debug, Serialize)]
pub struct Unsaved {
    pub name: String,
    pub text: String,
}
