//! The providers' formats. Each only translates: a request to and from the outline, and a reply to
//! what was heard.

mod anthropic;
mod chat;
mod content;
mod gemini;
mod responses;

use std::fmt::Debug;

use serde_json::Value;

use super::heard::Heard;
use super::json::Json;
use super::patch::Patch;
use crate::call::cap::{CapChange, CapField, Provider};
use crate::conversation::Part;

/// The API that a request's body is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RequestFormat {
    /// OpenAI's Chat Completions, and the servers that speak it.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`, as it is sent or as Google's SDKs take it.
    Gemini,
}

impl RequestFormat {
    pub(super) const NAMES: [(&str, Self); 4] = [
        ("chat", Self::Chat),
        ("responses", Self::Responses),
        ("anthropic", Self::Anthropic),
        ("gemini", Self::Gemini),
    ];

    pub(super) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Chat => &chat::Chat,
            Self::Responses => &responses::Responses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::Gemini => &gemini::Gemini,
        }
    }

    /// Tells the formats apart by shape. Only calls and results separate Chat from Anthropic, and
    /// without those there is nothing to change.
    pub(super) fn of(body: &Json<'_>) -> Option<Self> {
        if !body.has("messages") {
            let has_history = |format: &Self| body.has(format.dialect().history_key());
            return [Self::Gemini, Self::Responses].into_iter().find(has_history);
        }
        let by_block = |block: &Json<'_>| match &*block.word("type") {
            "tool_use" | "tool_result" => Some(Some(Self::Anthropic)),
            // The AI SDK's messages, and Bedrock's Converse.
            kind if kind == "tool-call" || block.has("toolUse") => Some(None),
            _ => None,
        };
        let by_message = |message: &Json<'_>| {
            let is_chat = message.has("tool_calls") || message.has("tool_call_id");
            let by_content = || message.list("content").iter().find_map(by_block);
            is_chat.then_some(Some(Self::Chat)).or_else(by_content)
        };
        body.list("messages").iter().find_map(by_message).unwrap_or(Some(Self::Chat))
    }
}

/// How one API spells things.
pub(super) trait Dialect: Sync {
    fn provider(&self) -> Provider;

    /// The field that lists the messages.
    fn history_key(&self) -> &'static str;

    fn head(&self, body: &Json<'_>) -> Head;

    /// The pieces of each message.
    fn read(&self, messages: &[Json<'_>]) -> Vec<Vec<Piece>>;

    /// Gives the piece `result` another output.
    fn write_output(&self, result: &Json<'_>, output: Value, patch: &mut Patch);

    /// A user's message.
    fn note(&self, text: &str) -> Value {
        serde_json::json!({ "role": "user", "content": text })
    }

    fn forbid_calls(&self, body: &Json<'_>, patch: &mut Patch);

    /// Replaces the cap, and the thinking budget if `change` has one.
    fn write_cap(&self, body: &Json<'_>, change: CapChange, patch: &mut Patch);

    fn listener(&self) -> Box<dyn Listener>;
}

/// Reads one reply, whole or event by event.
pub(super) trait Listener: Debug + Send + Sync {
    fn whole(&mut self, reply: Value, heard: &mut Heard) {
        self.event(reply, heard);
    }

    fn event(&mut self, event: Value, heard: &mut Heard);

    /// The events with which the provider would end the stream here, had it hit its cap.
    fn ending(&mut self, usage: Usage) -> String;
}

/// What a request holds besides its messages.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "unrelated facts")]
pub(super) struct Head {
    pub(super) model: String,
    pub(super) system: Value,
    pub(super) tools: Value,
    /// The user has forced a tool choice, or the request can take none.
    pub(super) choice_is_fixed: bool,
    /// The cap as it was written, which may be no count, such as llama.cpp's -1.
    pub(super) cap: Option<(CapField, Value)>,
    pub(super) thinking_budget: Option<u64>,
    pub(super) is_streamed: bool,
    /// It asks for several replies at once.
    pub(super) has_alternatives: bool,
    /// The server holds the earlier part of the conversation.
    pub(super) is_partial: bool,
}

/// The tokens of a request, and of its reply.
#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    input: u64,
    output: u64,
    total: u64,
}

impl Usage {
    pub(super) const fn new(input: u64, output: u64) -> Self {
        Self { input, output, total: input.saturating_add(output) }
    }
}

/// A part of the outline, and where it stands in its message.
pub(super) type Piece = (Part, Place);

const PIN: Piece = (Part::Pin, Place::Whole);

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Whole,
    Field(&'static str),
    Item(&'static str, usize),
}

impl Place {
    pub(super) fn find<'j, 'a>(self, message: &'j Json<'a>) -> Option<&'j Json<'a>> {
        match self {
            Self::Whole => Some(message),
            Self::Field(key) => message.get(key),
            Self::Item(key, index) => message.list(key).get(index),
        }
    }

    pub(super) fn patch(self, message: &mut Patch) -> &mut Patch {
        match self {
            Self::Whole => message,
            Self::Field(key) => message.at(key),
            Self::Item(key, index) => message.at(key).item(index),
        }
    }
}

/// One piece for each item of the list at `key`.
fn each_item(
    message: &Json<'_>,
    key: &'static str,
    mut read: impl FnMut(&Json<'_>) -> Part,
) -> Vec<Piece> {
    let items = message.list(key).iter().enumerate();
    items.map(|(index, item)| (read(item), Place::Item(key, index))).collect()
}

/// One event of a stream, named by its type if it has one.
fn event(data: &Value) -> String {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n"));
    format!("{}data: {data}\n\n", name.unwrap_or_default())
}

/// The items of a list. Anything else has none.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
