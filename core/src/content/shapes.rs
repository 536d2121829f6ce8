//! The shapes in which MCP, Anthropic, Gemini, Bedrock and the AI SDK hold a tool's content.

use serde_json::{Map, Value};

use super::layout::Layout;

/// The fields that these rules read. A binding may pass an outline of an output: an object with
/// none of them is `{}`, and under any other name a list or an object is `{}`. Every string may be
/// emptied, but those of [`OUTLINE_WORDS`].
#[rustfmt::skip]
pub const OUTLINE_FIELDS: &[&str] = &[
    "type", "status", "isError", "is_error", "content", "parts", "value", "text", "json",
    "resource", "source", "document", "searchResult", "image", "audio", "video", "inlineData",
    "inline_data", "fileData", "file_data",
];
/// The fields whose words these rules read.
pub const OUTLINE_WORDS: &[&str] = &["type", "status"];
/// No rule reads deeper than this.
pub const OUTLINE_DEPTH: usize = 8;

/// Both spellings are read in every language, since a tool's need not be its host's.
const ERROR_FLAGS: [&str; 2] = ["isError", "is_error"];
const STRUCTURED: [&str; 2] = ["structuredContent", "structured_content"];

/// What stands beside a result's content, and is not for the model to read.
#[rustfmt::skip]
const PROTOCOL_FIELDS: &[&str] = &[
    "isError", "is_error", "_meta", "meta", "resultType", "result_type", "role", "cache_control",
    "tool_use_id", "toolUseId",
];

/// What Gemini sets beside the one field that says what a part is.
#[rustfmt::skip]
const ANNOTATIONS: &[&str] = &[
    "thought", "thoughtSignature", "thought_signature", "videoMetadata", "video_metadata",
    "mediaResolution", "media_resolution",
];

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
        let data: Vec<_> = names(output.as_object()?).filter(|name| !is_protocol(name)).collect();
        let is_plain = data.iter().all(|name| STRUCTURED.contains(name));
        let is_marked = own_flag(output).is_some()
            || kind == Some("tool_result")
            || data.iter().any(|name| STRUCTURED.contains(name));
        // A record may have `content` among its columns too.
        let is_envelope = match content {
            Value::Array(parts) if are_parts(parts) => {
                is_plain || is_marked || parts.iter().any(is_surely_media)
            }
            Value::Array(parts) => parts.is_empty() && is_marked,
            _ => content.is_string() && is_plain && is_marked,
        };
        is_envelope.then_some(Self { key, content, data })
    }
}

/// Whether `output` says that it is a failure, or that it is none.
#[must_use]
pub fn error_flag(output: &Value) -> Option<bool> {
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Part<'a> {
    /// A `text` or MCP `resource` part, and the way to its text.
    Text(&'static [&'static str]),
    /// Text in a part with no `type`, or a bare string.
    Untyped(&'static [&'static str]),
    /// Bedrock's `json` part, or any other item with no `type`. It is read as its JSON text.
    Data(&'static [&'static str]),
    Block(Block<'a>),
    /// Anything else, which keeps its place.
    Media,
}

/// A document or a search result, which holds text and says where it is from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Block<'a> {
    /// The field that Bedrock wraps it in.
    pub(super) wrapper: Option<&'static str>,
    pub(super) labels: Vec<&'static str>,
    /// The way from the wrapper to `body`, which is a string or a list of parts.
    pub(super) way: &'static [&'static str],
    pub(super) body: &'a Value,
}

impl<'a> Part<'a> {
    pub(super) fn of(item: &'a Value) -> Self {
        if let Some(text) = Layout::of_parts(std::slice::from_ref(item)).texts.first() {
            return Self::Text(if text.in_resource { &["resource", "text"] } else { &["text"] });
        }
        match (item["type"].as_str(), only_field(item)) {
            (Some("document" | "search_result" | "text-plain"), _) => Self::block(None, item),
            (_, Some("document")) => Self::block(Some("document"), &item["document"]),
            (_, Some("searchResult")) => Self::block(Some("searchResult"), &item["searchResult"]),
            (_, Some("text")) if item["text"].is_string() => Self::Untyped(&["text"]),
            (_, Some("json")) => Self::Data(&["json"]),
            _ if item.is_string() => Self::Untyped(&[]),
            (None, _) if !is_untyped_media(item) => Self::Data(&[]),
            _ => Self::Media,
        }
    }

    fn block(wrapper: Option<&'static str>, block: &'a Value) -> Self {
        let ways: &[&[&str]] = match block["source"]["type"].as_str() {
            Some("text") => &[&["source", "data"]],
            _ if block["type"] == "text-plain" => &[&["text"]],
            _ if block["source"].is_object() => &[&["source", "text"], &["source", "content"]],
            _ if block["type"] == "document" => &[],
            _ => &[&["content"]],
        };
        let is_text = |item: &Value| item["text"].is_string();
        let found = ways.iter().find_map(|&way| {
            let body = way.iter().fold(block, |value, name| &value[name]);
            let has_text = body.as_array().is_some_and(|items| items.iter().any(is_text));
            (has_text || body.is_string() && way != ["content"]).then_some((way, body))
        });
        let Some((way, body)) = found else { return Self::Media };
        let labels = ["title", "name", "source", "context"];
        let labels = labels.into_iter().filter(|name| block[name].is_string()).collect();
        Self::Block(Block { wrapper, labels, way, body })
    }
}

/// Whether `items` are content parts, and not rows of data.
pub(super) fn are_parts(items: &[Value]) -> bool {
    let is_known = |item: &Value| match Part::of(item) {
        Part::Media => is_media(item),
        part => !matches!(part, Part::Untyped([]) | Part::Data([])),
    };
    let may_be = |item: &Value| item["type"].is_string() || item.is_string() || is_known(item);
    items.iter().all(may_be) && items.iter().any(is_known) || items.iter().any(is_surely_media)
}

/// Whether `output` is a picture, a sound or a document that is not in a list.
pub(super) fn is_lone_part(output: &Value) -> bool {
    is_surely_media(output) || matches!(Part::of(output), Part::Block(_))
}

fn is_media(item: &Value) -> bool {
    is_untyped_media(item) || Layout::of(std::slice::from_ref(item)).is_some()
}

/// A record of the type `file` or `document` may have its `data` as text.
fn is_surely_media(item: &Value) -> bool {
    let is_seen_or_heard = |kind: &str| kind.contains("image") || kind.contains("audio");
    (item["type"].as_str().is_none_or(is_seen_or_heard) || item["source"].is_object())
        && is_media(item)
        && Part::of(item) == Part::Media
}

fn is_untyped_media(item: &Value) -> bool {
    only_field(item).is_some_and(|name| match name {
        "inlineData" | "inline_data" | "fileData" | "file_data" => item[name].is_object(),
        "image" | "audio" | "video" | "document" => item[name]["source"].is_object(),
        _ => false,
    })
}

/// Gemini's and Bedrock's parts are known by their one field.
fn only_field(item: &Value) -> Option<&str> {
    let mut names = names(item.as_object()?).filter(|name| !ANNOTATIONS.contains(name));
    names.next().filter(|_| names.next().is_none())
}

/// A Pydantic model has all its fields, and most are null.
fn names(object: &Map<String, Value>) -> impl Iterator<Item = &str> {
    object.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| name.as_str())
}
