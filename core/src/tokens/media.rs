//! Finds the images and files in a request, whose tokens do not follow from their length.

use serde_json::{Map, Value};

/// The `type` of a content part that is an image, even by URL.
const IMAGE_TYPES: [&str; 5] =
    ["image", "image_url", "image-url", "input_image", "computer_screenshot"];

/// The `type` of a content part that holds a file.
const FILE_TYPES: [&str; 6] =
    ["file", "input_file", "document", "audio", "video", "image_generation_call"];

/// The `type`, or Pydantic AI's `kind`, of a part that only ever names a file.
const REFERENCE_TYPES: [&str; 5] =
    ["file-id", "file-url", "document-url", "audio-url", "video-url"];

/// The keys by which a part of one of [`FILE_TYPES`] names a file that the provider fetches.
const REFERENCE_KEYS: [&str; 3] = ["file_id", "fileId", "file_url"];

/// The keys that give the type of the inline `data` beside them.
const MEDIA_TYPE_KEYS: [&str; 5] = ["media_type", "mediaType", "mime_type", "mimeType", "format"];

/// How the types start that a model does not read as text.
const MEDIA_TYPES: [&str; 7] =
    ["image", "audio", "video", "application/pdf", "application/octet-stream", "wav", "mp3"];

/// The keys under which base64 is a file: LangChain's, Bedrock's, MCP's, Ollama's and OpenAI's.
const FILE_KEYS: [&str; 6] = ["base64", "bytes", "blob", "images", "file_data", "b64_json"];

/// The keys under which it is one if it starts as one, or has a type beside it.
const DATA_KEYS: [&str; 6] = ["data", "result", "image", "audio", "video", "file"];

/// How PNG, JPEG, GIF, RIFF, PDF, MP3, Ogg, FLAC, Matroska and ZIP files start in base64.
const SIGNATURES: [&str; 10] =
    ["iVBORw0K", "/9j/", "R0lGOD", "UklGR", "JVBER", "SUQz", "T2dnUw", "ZkxhQ", "GkXf", "UEsDB"];

/// Shorter base64 may be a name or an id. This much of it is looked at.
const BASE64_SAMPLE: usize = 64;

/// What a model reads other than as text.
#[derive(Clone, Copy)]
pub(super) enum Media {
    Image,
    /// A PDF, a recording, or bytes of no known type.
    File,
}

impl Media {
    pub(super) fn of_data_url(text: &str) -> Option<Self> {
        let (kind, data) = text.strip_prefix("data:")?.split_once(";base64,")?;
        Self::of_type(kind).filter(|_| !data.contains(' '))
    }

    /// What a content part holds or names, if it is media.
    pub(super) fn of_part(part: &Map<String, Value>) -> Option<Self> {
        let text = |key: &str| part.get(key).and_then(Value::as_str);
        let kind = text("type").or_else(|| text("kind")).unwrap_or_default();
        if IMAGE_TYPES.contains(&kind) {
            return Some(Self::Image);
        }
        let by_type = media_type_of(part).and_then(Self::of_type);
        // Gemini's and Bedrock's parts have no `type`.
        let is_remote = text("fileUri").or_else(|| text("file_uri")).is_some()
            || part.get("s3Location").is_some_and(Value::is_object);
        if is_remote || REFERENCE_TYPES.contains(&kind) || names_file(part, kind) {
            return by_type.or(Some(Self::File));
        }
        by_type.filter(|_| text("data").is_some())
    }

    fn of_type(media_type: &str) -> Option<Self> {
        let kind = media_type.trim().to_ascii_lowercase();
        let media = if kind.starts_with("image") { Self::Image } else { Self::File };
        MEDIA_TYPES.iter().any(|start| kind.starts_with(start)).then_some(media)
    }
}

/// A bare `url` is not enough: a row of a folder's listing has `"type": "file"` and a `url` too.
fn names_file(part: &Map<String, Value>, kind: &str) -> bool {
    let has_id = |object: &Map<String, Value>| {
        REFERENCE_KEYS.iter().any(|key| object.get(*key).is_some_and(Value::is_string))
    };
    let inner = |key: &str| part.get(key).and_then(Value::as_object);
    FILE_TYPES.contains(&kind)
        && (has_id(part)
            || inner("file").is_some_and(has_id)
            || inner("source").is_some_and(|source| has_id(source) || source.contains_key("url"))
            || (part.contains_key("url") && media_type_of(part).and_then(Media::of_type).is_some()))
}

/// Base64, addresses and ids have neither spaces nor letters outside ASCII.
pub(super) fn holds_prose(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(' ') || !text.is_ascii(),
        Value::Array(items) => items.iter().any(holds_prose),
        Value::Object(object) => object.values().any(holds_prose),
        _ => false,
    }
}

/// How many files in base64 `member` is, if it is nothing else.
pub(super) fn files_in(part: &Map<String, Value>, key: &str, member: &Value) -> Option<u64> {
    let holds_file = FILE_KEYS.contains(&key);
    if !holds_file && !DATA_KEYS.contains(&key) {
        return None;
    }
    let is_typed = match media_type_of(part) {
        Some(kind) if kind.starts_with("text") => return None,
        Some(_) => true,
        None => part.get("type").and_then(Value::as_str).is_some_and(|it| FILE_TYPES.contains(&it)),
    };
    let is_file = |item: &Value| {
        let Some(start) = item.as_str().and_then(|text| text.get(..BASE64_SAMPLE)) else {
            return false;
        };
        let is_signed = || SIGNATURES.iter().any(|signature| start.starts_with(signature));
        (holds_file || is_typed || is_signed())
            && start.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_\r\n".contains(&byte))
    };
    let items = member.as_array().map_or(std::slice::from_ref(member), Vec::as_slice);
    (!items.is_empty() && items.iter().all(is_file)).then_some(items.len() as u64)
}

fn media_type_of(part: &Map<String, Value>) -> Option<&str> {
    MEDIA_TYPE_KEYS.into_iter().find_map(|key| part.get(key)?.as_str())
}
