//! The shapes in which OpenAI, Anthropic, Gemini, Bedrock, MCP and the AI SDK hold a tool's content.

use serde_json::Value;

use super::media::{field_names, is_media, only_field};

/// Both spellings are read in every language, since a tool's need not be its host's.
pub(super) const ERROR_FLAGS: [&str; 2] = ["isError", "is_error"];
const STRUCTURED: [&str; 2] = ["structuredContent", "structured_content"];

/// What stands beside a result's content, and is not for the model to read.
#[rustfmt::skip]
const PROTOCOL_FIELDS: &[&str] = &[
    "isError", "is_error", "_meta", "meta", "resultType", "result_type", "role", "cache_control",
    "tool_use_id", "toolUseId",
];

/// The fields that lead from a part to its text.
pub(super) type Way = &'static [&'static str];

/// An object that holds a result's content, such as MCP's `CallToolResult`.
pub(super) struct Envelope<'a> {
    /// The field with its parts, or its one text.
    pub(super) key: &'static str,
    pub(super) content: &'a Value,
    /// Its other fields that hold data, as `structuredContent` does.
    pub(super) data: Vec<&'a str>,
}

impl<'a> Envelope<'a> {
    pub(super) fn of(output: &'a Value) -> Option<Self> {
        let kind = output["type"].as_str();
        let key = match kind {
            Some("content") => "value",
            _ if output["parts"].is_array() => "parts",
            _ => "content",
        };
        let content = output.get(key)?;
        let is_protocol = |name: &str| match name {
            "type" => matches!(kind, Some("content" | "tool_result")),
            "status" => bedrock_flag(output).is_some(),
            _ => name == key || PROTOCOL_FIELDS.contains(&name),
        };
        let data: Vec<_> = field_names(output).filter(|name| !is_protocol(name)).collect();
        let is_plain = data.iter().all(|name| STRUCTURED.contains(name));
        let is_marked = own_flag(output).is_some()
            || kind == Some("tool_result")
            || data.iter().any(|name| STRUCTURED.contains(name));
        // A record may have `content` among its columns too.
        let is_envelope = match content {
            Value::Array(parts) if are_parts(parts) => {
                is_plain || is_marked || parts.iter().any(is_surely_media)
            }
            Value::Array(parts) => kind == Some("tool_result") || parts.is_empty() && is_marked,
            _ => content.is_string() && is_plain && is_marked,
        };
        is_envelope.then_some(Self { key, content, data })
    }
}

/// Whether `output` says that it is a failure, or that it is none.
pub(super) fn error_flag(output: &Value) -> Option<bool> {
    let of_ai_sdk = matches!(output["type"].as_str(), Some("error-text" | "error-json"));
    let of_bedrock = || bedrock_flag(output).filter(|_| Envelope::of(output).is_some());
    own_flag(output).or(of_ai_sdk.then_some(true)).or_else(of_bedrock)
}

fn own_flag(output: &Value) -> Option<bool> {
    ERROR_FLAGS.iter().filter_map(|name| output[name].as_bool()).max()
}

fn bedrock_flag(output: &Value) -> Option<bool> {
    let status = output["status"].as_str();
    matches!(status, Some("success" | "error")).then_some(status == Some("error"))
}

/// One item of a list of content parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PartKind {
    /// A string is at the end of this way.
    Text(Way),
    /// Bedrock's `json` part, or any other item with no `type`. It is read as its JSON text.
    Data(Way),
    /// A document or a search result, with a list of parts of its own at the end of this way.
    Nested(Way),
    /// Media, or a kind that we do not know. It keeps its place.
    Other,
}

impl PartKind {
    pub(super) fn of(item: &Value) -> Self {
        let ways: &[Way] = match (item["type"].as_str(), only_field(item)) {
            (Some("text" | "input_text" | "text-plain"), _) => &[&["text"]],
            (Some("resource"), _) => &[&["resource", "text"]],
            (Some("document"), _) if item["source"]["type"] == "text" => &[&["source", "data"]],
            (Some("document"), _) => &[&["source", "text"], &["source", "content"]],
            (Some("search_result"), _) => &[&["content"]],
            (Some(_), _) | (_, Some("cachePoint")) => &[],
            (_, Some("document")) => {
                &[&["document", "source", "text"], &["document", "source", "content"]]
            }
            (_, Some("searchResult")) => &[&["searchResult", "content"]],
            (_, Some("text")) if item["text"].is_string() => &[&["text"]],
            (_, Some("json")) => return Self::Data(&["json"]),
            _ if item.is_string() => &[&[]],
            _ if is_media(item) => &[],
            _ => return Self::Data(&[]),
        };
        let found = ways.iter().find_map(|&way| match follow(item, way) {
            // A row of the type `search_result` may have a string as its `content`.
            Value::String(_) if way != ["content"] => Some(Self::Text(way)),
            Value::Array(parts) if parts.iter().any(|part| part["text"].is_string()) => {
                (way.last() == Some(&"content")).then_some(Self::Nested(way))
            }
            _ => None,
        });
        found.unwrap_or(Self::Other)
    }
}

pub(super) fn follow(part: &Value, way: Way) -> &Value {
    way.iter().fold(part, |value, name| &value[name])
}

/// Whether `item` could only be a content part.
pub(super) fn is_known_part(item: &Value) -> bool {
    match PartKind::of(item) {
        PartKind::Other => is_media(item) || only_field(item) == Some("cachePoint"),
        kind => !matches!(kind, PartKind::Text([]) | PartKind::Data([])),
    }
}

/// Whether `items` are content parts, and not rows of data.
pub(super) fn are_parts(items: &[Value]) -> bool {
    let may_be = |item: &Value| item["type"].is_string() || item.is_string() || is_known_part(item);
    items.iter().all(may_be) && items.iter().any(is_known_part) || items.iter().any(is_surely_media)
}

/// Whether `output` is a list with a block that is neither text nor media nor a document, such as
/// Anthropic's `tool_reference`. A provider gives such a block a meaning that text would not have.
pub(crate) fn has_unknown_blocks(output: &Value) -> bool {
    let is_unknown = |item: &Value| item["type"].is_string() && !is_known_part(item);
    output.as_array().is_some_and(|items| items.iter().any(is_unknown))
}

/// Whether `output` is a picture, a sound or a document that is not in a list.
pub(super) fn is_lone_part(output: &Value) -> bool {
    let is_document = matches!(
        output["type"].as_str().or_else(|| only_field(output)),
        Some("document" | "search_result" | "searchResult" | "text-plain")
    );
    is_surely_media(output) || is_document && PartKind::of(output) != PartKind::Other
}

/// A record of the type `file` or `document` may have its `data` as text.
fn is_surely_media(item: &Value) -> bool {
    let is_seen_or_heard = |kind: &str| kind.contains("image") || kind.contains("audio");
    (item["type"].as_str().is_none_or(is_seen_or_heard) || item["source"].is_object())
        && is_media(item)
        && PartKind::of(item) == PartKind::Other
}
