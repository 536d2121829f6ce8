//! Tells a picture, a sound or a file from a row of data that merely looks like one.

use serde_json::{Map, Value};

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

/// What Gemini sets beside the one field that says what a part is.
#[rustfmt::skip]
const ANNOTATIONS: &[&str] = &[
    "thought", "thoughtSignature", "thought_signature", "videoMetadata", "video_metadata",
    "mediaResolution", "media_resolution",
];

pub(super) fn is_media(item: &Value) -> bool {
    is_untyped_media(item) || item.as_object().is_some_and(is_typed_media)
}

fn is_typed_media(part: &Map<String, Value>) -> bool {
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

fn is_untyped_media(item: &Value) -> bool {
    only_field(item).is_some_and(|name| match name {
        "inlineData" | "inline_data" | "fileData" | "file_data" => item[name].is_object(),
        "image" | "audio" | "video" | "document" => item[name]["source"].is_object(),
        _ => false,
    })
}

/// Gemini's and Bedrock's parts have no `type`, and are known by their one field.
pub(super) fn only_field(item: &Value) -> Option<&str> {
    let mut names = field_names(item).filter(|name| !ANNOTATIONS.contains(name));
    names.next().filter(|_| names.next().is_none())
}

/// Of the fields that are set: a Pydantic model has all its fields, and most are null.
pub(super) fn field_names(object: &Value) -> impl Iterator<Item = &str> {
    let fields = object.as_object().into_iter().flatten();
    fields.filter(|(_, value)| !value.is_null()).map(|(name, _)| name.as_str())
}
