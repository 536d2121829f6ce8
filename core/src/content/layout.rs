//! Which items of a list of typed content parts are text.

use serde::Serialize;
use serde_json::{Map, Value};

const TEXT_TYPES: &[&str] = &["text", "input_text"];

/// Words that make a part's type a media type, as in `input_image`, `image_url` and `file-data`.
const MEDIA_WORDS: &[&str] = &["image", "audio", "video", "file", "document", "media", "resource"];

/// Fields that hold the media itself.
#[rustfmt::skip]
const PAYLOADS: &[&str] = &[
    "data", "base64", "blob", "source", "image", "audio", "video", "file", "resource", "image_url",
    "imageUrl", "audio_url", "audioUrl", "video_url", "videoUrl", "input_audio", "file_data",
    "fileData", "file_id", "fileId", "file_url",
];

/// Rows have a `url` too, so it makes a media part only among these fields.
#[rustfmt::skip]
const LINK_FIELDS: &[&str] = &[
    "type", "url", "id", "index", "detail", "extras", "source_type", "mime_type", "mimeType",
    "mediaType", "providerOptions", "cache_control",
];

/// The text parts of a list of content parts.
///
/// Their texts, joined with nothing between, are the output's text. A preview replaces the first
/// and drops the others. Every other part keeps its place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Layout {
    /// The text parts, in order.
    pub texts: Vec<TextPart>,
    /// The type for a new text part, when a reminder has none to join.
    pub text_type: &'static str,
}

/// One text part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TextPart {
    /// Its place in the list.
    pub index: usize,
    /// Its text is at `resource.text`, as in MCP, instead of `text`.
    pub in_resource: bool,
}

impl Layout {
    /// The layout of `items`, or `None` if they are data. Apart from `type`, only the names and
    /// types of fields matter, so a binding may pass an outline with its strings emptied.
    #[must_use]
    pub fn of(items: &[Value]) -> Option<Self> {
        let layout = Self::of_parts(items);
        let is_media = |item: &Value| item.as_object().is_some_and(is_media);
        let is_content = items.iter().all(|item| item["type"].is_string())
            && (!layout.texts.is_empty() || items.iter().any(is_media));
        is_content.then_some(layout)
    }

    /// The layout of a list that is known to be content parts.
    #[must_use]
    pub fn of_parts(parts: &[Value]) -> Self {
        let text_part = |(index, part): (usize, &Value)| {
            let kind = part["type"].as_str()?;
            let in_resource = kind == "resource" && part["resource"]["text"].is_string();
            let is_text = in_resource || TEXT_TYPES.contains(&kind) && part["text"].is_string();
            is_text.then_some(TextPart { index, in_resource })
        };
        // Chat completions have an `input_audio` part beside plain `text`.
        let of_responses_api = |part: &Value| {
            matches!(part["type"].as_str(), Some("input_text" | "input_image" | "input_file"))
        };
        Self {
            texts: parts.iter().enumerate().filter_map(text_part).collect(),
            text_type: if parts.iter().any(of_responses_api) { "input_text" } else { "text" },
        }
    }

    /// Whether the part at `index` is a text part.
    #[must_use]
    pub fn is_text(&self, index: usize) -> bool {
        self.texts.binary_search_by_key(&index, |text| text.index).is_ok()
    }

    /// The text part that text put at the end joins: the last of `parts` parts, if it is one.
    #[must_use]
    pub fn ending(&self, parts: usize) -> Option<TextPart> {
        self.texts.last().copied().filter(|text| Some(text.index) == parts.checked_sub(1))
    }
}

fn is_media(part: &Map<String, Value>) -> bool {
    let kind = part.get("type").and_then(Value::as_str).unwrap_or_default();
    let fields = || part.keys().map(String::as_str);
    let is_link = part.contains_key("url") && fields().all(|field| LINK_FIELDS.contains(&field));
    // A row's `source` or `file` is a name; a part's is an object.
    let is_payload = |(field, value): (&String, &Value)| {
        PAYLOADS.contains(&field.as_str())
            && !(value.is_string() && matches!(&**field, "source" | "file" | "resource"))
    };
    kind == "resource_link"
        || kind.split(['_', '-']).any(|word| MEDIA_WORDS.contains(&word))
            && (is_link || part.iter().any(is_payload))
}
