//! What each format must say of how its API spells things.

use std::fmt::Debug;

use serde_json::{Value, json};

use crate::call::cap::{CapChange, CapField};
use crate::content::Patch;
use crate::conversation::{AddedResult, Part, RequestInfo};
use crate::wire::json::Json;

/// How one API spells a request. The defaults are what most share.
pub(super) trait Syntax: Debug + Sync {
    /// All but the messages and the model.
    fn read_head(&self, body: &Json<'_>) -> (RequestHead, RequestInfo);

    /// The parts of each message.
    fn read_messages(&self, messages: &[Json<'_>]) -> Vec<Vec<FoundPart>>;

    fn write_output(&self, result: &Json<'_>, output: Value, clears_error: bool, patch: &mut Patch);

    fn write_arguments(&self, call: &Json<'_>, args: &Value, patch: &mut Patch);

    fn forbid_calls(&self, body: &Json<'_>, patch: &mut Patch);

    /// Replaces the cap, and the thinking budget if `change` has one.
    fn write_cap(&self, body: &Json<'_>, change: CapChange, patch: &mut Patch);

    fn error_result(&self, result: &AddedResult) -> Value;

    /// The messages that hold `results`.
    fn messages_for(&self, results: Vec<Value>) -> Vec<Value> {
        results
    }

    /// Whether an item of a message's list is a result.
    fn is_listed_result(&self, _item: &Json<'_>) -> bool {
        false
    }

    fn text_block(&self, text: &str) -> Value {
        json!({ "type": "text", "text": text })
    }

    fn user_message(&self, text: &str) -> Value {
        json!({ "role": "user", "content": text })
    }

    /// Whether a user's text may follow the message that comes after the `earlier` ones.
    fn takes_text_after(&self, _earlier: &[Json<'_>]) -> bool {
        true
    }
}

/// What a model call depends on, besides the conversation.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "unrelated facts")]
pub(in crate::wire) struct RequestHead {
    pub(in crate::wire) model: String,
    /// The cap as it was written, which may be no count, such as llama.cpp's -1.
    pub(in crate::wire) cap: Option<(CapField, Value)>,
    pub(in crate::wire) thinking_budget: Option<u64>,
    pub(in crate::wire) is_streamed: bool,
    /// It asks for several replies at once.
    pub(in crate::wire) has_alternatives: bool,
    /// Its tool choice makes the model call a tool.
    pub(in crate::wire) forces_call: bool,
    /// The server holds the earlier part of the conversation.
    pub(in crate::wire) server_keeps_history: bool,
    /// It names items of earlier replies by their ids.
    pub(in crate::wire) refers_to_items: bool,
}

/// A part, and where it stands in its message.
pub(super) type FoundPart = (Part, PartPath);

pub(super) const PIN: FoundPart = (Part::Pin, PartPath::Message);

/// The way from a message to one of its parts.
#[derive(Clone, Copy, Debug)]
pub(super) enum PartPath {
    Message,
    Field(&'static str),
    /// An item of the list in a field.
    Item(&'static str, usize),
    /// A field of such an item.
    ItemField(&'static str, usize, &'static str),
}

impl PartPath {
    pub(super) fn find<'j, 'a>(self, message: &'j Json<'a>) -> Option<&'j Json<'a>> {
        match self {
            Self::Message => Some(message),
            Self::Field(key) => message.get(key),
            Self::Item(key, index) => message.list(key).get(index),
            Self::ItemField(key, index, field) => message.list(key).get(index)?.get(field),
        }
    }

    pub(super) fn patch(self, message: &mut Patch) -> &mut Patch {
        match self {
            Self::Message => message,
            Self::Field(key) => message.at(key),
            Self::Item(key, index) => message.at(key).item(index),
            Self::ItemField(key, index, field) => message.at(key).item(index).at(field),
        }
    }
}
