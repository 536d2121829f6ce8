//! Estimates a token count without a tokenizer, erring high: too low a figure makes a cap that the
//! server rejects, and too high a figure only costs some room.

use serde_json::{Map, Value};

use crate::error::Error;

/// The most that an image takes on Claude Opus 4.7 and later. Other inline media count the same.
const MEDIA_TOKENS: u64 = 4784;

/// Past this many letters and digits in a row, text is a key, a hash or base64, which no vocabulary
/// has words for.
const LONGEST_WORD: u32 = 20;

/// Words seldom have more consonants in a row. Random ids do, and split at almost every letter.
const LONGEST_CLUSTER: u32 = 3;

/// The `type` of a content part that is an image, even by URL.
const IMAGE_TYPES: [&str; 4] = ["image", "image_url", "input_image", "computer_screenshot"];

/// The `type` of a content part that holds a file.
const FILE_TYPES: [&str; 4] = ["file", "audio", "video", "image_generation_call"];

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

/// Estimates the tokens in text, messages, tool schemas or a whole request, in any provider's
/// shape. Keys and punctuation count too, which covers what a chat template adds.
///
/// ```
/// # use serde_json::json;
/// # use turnguard::estimate_tokens;
/// let photo = format!("data:image/png;base64,{}", "A".repeat(1_000_000));
/// assert_eq!(estimate_tokens(&json!({ "type": "input_image", "image_url": photo })), 4784);
/// ```
#[must_use]
pub fn estimate_tokens(request: &Value) -> u64 {
    let mut tokens = 0_u64;
    let mut pending = vec![request];
    while let Some(value) = pending.pop() {
        let own = match value {
            Value::String(text) if is_data_url(text) => MEDIA_TOKENS,
            Value::String(text) => estimate_text_tokens(text),
            Value::Object(part) if is_media(part) => {
                // A row of data may look like an image part, and still hold text.
                pending.extend(part.values().filter(|member| holds_prose(member)));
                MEDIA_TOKENS
            }
            Value::Object(object) => {
                // SDK objects list every field that they could have.
                let members = object.iter().filter(|(_, member)| !member.is_null());
                for (key, member) in members.clone() {
                    match files_in(object, key, member) {
                        Some(files) => {
                            tokens = tokens.saturating_add(files.saturating_mul(MEDIA_TOKENS));
                        }
                        None => pending.push(member),
                    }
                }
                // The quotes, colon and comma around a member merge into about two tokens.
                let keys = members.map(|(key, _)| estimate_text_tokens(key).saturating_add(2));
                keys.fold(1, u64::saturating_add)
            }
            Value::Array(items) => {
                pending.extend(items);
                (items.len() as u64).saturating_add(1)
            }
            scalar => estimate_text_tokens(&scalar.to_string()),
        };
        tokens = tokens.saturating_add(own);
    }
    tokens
}

/// As [`estimate_tokens`], for a request that is already JSON text.
///
/// # Errors
/// If the text is not JSON, or nests 128 levels deep.
pub fn estimate_json_tokens(json: &str) -> Result<u64, Error> {
    let request = serde_json::from_str(json).map_err(|why| {
        let allowed = "JSON data under 128 levels deep";
        Error::invalid_argument("request", allowed, format_args!("not: {why}"))
    })?;
    Ok(estimate_tokens(&request))
}

fn is_data_url(text: &str) -> bool {
    let header = text.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    header.is_some_and(|(kind, data)| is_media_type(kind) && !data.contains(' '))
}

fn is_media_type(kind: &str) -> bool {
    let kind = kind.trim().to_ascii_lowercase();
    MEDIA_TYPES.iter().any(|start| kind.starts_with(start))
}

/// Base64, addresses and ids have neither spaces nor letters outside ASCII.
fn holds_prose(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(' ') || !text.is_ascii(),
        Value::Array(items) => items.iter().any(holds_prose),
        Value::Object(object) => object.values().any(holds_prose),
        _ => false,
    }
}

/// How many files in base64 `member` is, if it is nothing else.
fn files_in(part: &Map<String, Value>, key: &str, member: &Value) -> Option<u64> {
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

fn is_media(part: &Map<String, Value>) -> bool {
    let text = |key: &str| part.get(key).and_then(Value::as_str);
    let is_inline = media_type_of(part).is_some_and(is_media_type) && text("data").is_some();
    is_inline || text("type").is_some_and(|kind| IMAGE_TYPES.contains(&kind))
}

/// Estimates the tokens in plain text.
///
/// ```
/// assert_eq!(turnguard::estimate_text_tokens("Read the log."), 4);
/// ```
#[must_use]
pub fn estimate_text_tokens(text: &str) -> u64 {
    let (mut previous, mut previous_class) = ('\n', 0);
    let mut quarters = 0_u64;
    let (mut run, mut unbroken, mut consonants) = (0_u32, 0_u32, 0_u32);
    // Words end where no branch predictor expects it, so the counts are reset by multiplying.
    let counted = |count: u32, goes_on: bool| count.wrapping_add(1).wrapping_mul(goes_on.into());
    for letter in text.chars() {
        let Some(it) = ASCII.get(letter as usize) else {
            quarters = quarters.saturating_add(quarter_tokens(letter, 0).into());
            (previous, previous_class, unbroken, consonants) = (letter, 0, 0, 0);
            continue;
        };
        let (is_same, continues) = (letter == previous, it.continues & previous_class != 0);
        run = counted(run, is_same | continues);
        unbroken = counted(unbroken, it.in_base64);
        consonants = counted(consonants, it.is_consonant);
        let least = (u8::from(consonants > LONGEST_CLUSTER).wrapping_mul(4))
            .max(u8::from(unbroken > LONGEST_WORD).wrapping_mul(3));
        let own = it.quarters[(run as usize).min(RUNS.saturating_sub(1))].max(least);
        let after_space = u8::from(previous == ' ').wrapping_mul(it.after_space);
        quarters = quarters.wrapping_add(own.wrapping_add(after_space).into());
        (previous, previous_class) = (letter, it.class);
    }
    quarters.div_ceil(4)
}

/// What is known of an ASCII character beforehand.
#[derive(Clone, Copy)]
struct Letter {
    /// What it adds, by its place in its run.
    quarters: [u8; RUNS],
    /// What it adds besides, after a space.
    after_space: u8,
    /// `LOWER`, `UPPER` or neither.
    class: u8,
    /// The classes whose word it continues.
    continues: u8,
    in_base64: bool,
    is_consonant: bool,
}

const LOWER: u8 = 1;
const UPPER: u8 = 2;

/// Every later place in a run costs what the last of these does.
const RUNS: usize = 13;

#[expect(clippy::cast_possible_truncation, reason = "the codes are under 128")]
static ASCII: [Letter; 128] = {
    let mut table = [Letter::new(0); 128];
    let mut code = 0;
    while code < table.len() {
        table[code] = Letter::new(code as u8);
        code += 1;
    }
    table
};

impl Letter {
    const fn new(code: u8) -> Self {
        let (mut quarters, mut run) = ([0; RUNS], 0);
        while run < RUNS {
            quarters[run] = quarter_tokens(code as char, run);
            run = run.saturating_add(1);
        }
        let (class, continues) = match code {
            b'a'..=b'z' => (LOWER, LOWER | UPPER),
            b'A'..=b'Z' => (UPPER, UPPER),
            _ => (0, 0),
        };
        Self {
            quarters,
            // Many tokenizers take digits one at a time, and never join a space to them.
            after_space: if code.is_ascii_digit() { 4 } else { 0 },
            class,
            continues,
            in_base64: code.is_ascii_alphanumeric() || matches!(code, b'+' | b'/'),
            is_consonant: class == LOWER
                && !matches!(code, b'a' | b'e' | b'i' | b'o' | b'u' | b'y'),
        }
    }
}

/// What `letter` adds, as the `run`th letter of its word or repeat of itself, counted from 0.
/// The weights are checked by `tests/bench/estimate.mjs`.
const fn quarter_tokens(letter: char, run: usize) -> u8 {
    match (letter, run) {
        // Short words are one token. Long ones, capitals and rare letters split.
        ('a'..='z' | 'A'..='Z', 0) | ('j' | 'q' | 'x' | 'z', _) => 4,
        ('a'..='z', 1..=3) | (' ', 0) => 0,
        ('a'..='z', 4..=11) | (' ', 2..) => 1,
        ('a'..='z' | 'A'..='Z', _) | ('!'..='/' | ':'..='~', 1..) => 2,
        ('\0'..='\u{7ff}', _) => 4,
        ('\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}', _) => 6,
        ('\u{800}'..='\u{ffff}', _) => 8,
        _ => 12,
    }
}
