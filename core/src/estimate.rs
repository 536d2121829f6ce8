//! Estimates a token count without a tokenizer, erring high: too low a figure makes a cap that the
//! server rejects, and too high a figure only costs some room.

use serde_json::{Map, Value};

use crate::error::Error;

/// What an image counts for, whatever its size. Other inline media count the same.
const MEDIA_TOKENS: u64 = 2000;

/// Past this many letters and digits in a row, text is a key, a hash or base64, which no vocabulary
/// has words for.
const LONGEST_WORD: u8 = 20;

/// Words seldom have more consonants in a row. Random ids do, and split at almost every letter.
const LONGEST_CLUSTER: u8 = 3;

/// The `type` of a content part that is an image, even by URL.
const IMAGE_TYPES: [&str; 4] = ["image", "image_url", "input_image", "computer_screenshot"];

/// The keys that give the type of the inline `data` beside them.
const MEDIA_TYPE_KEYS: [&str; 5] = ["media_type", "mediaType", "mime_type", "mimeType", "format"];

/// How the types start that a model does not read as text.
const MEDIA_TYPES: [&str; 7] =
    ["image", "audio", "video", "application/pdf", "application/octet-stream", "wav", "mp3"];

/// Estimates the tokens in text, messages, tool schemas or a whole request, in any provider's
/// shape. Keys and punctuation count too, which covers what a chat template adds.
///
/// ```
/// # use serde_json::json;
/// # use turnguard::estimate_tokens;
/// let photo = format!("data:image/png;base64,{}", "A".repeat(1_000_000));
/// assert_eq!(estimate_tokens(&json!({ "type": "input_image", "image_url": photo })), 2000);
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
                pending.extend(members.clone().map(|(_, member)| member));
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

fn is_media(part: &Map<String, Value>) -> bool {
    let text = |key: &str| part.get(key).and_then(Value::as_str);
    let media_type = MEDIA_TYPE_KEYS.into_iter().find_map(text);
    let is_inline = media_type.is_some_and(is_media_type) && text("data").is_some();
    is_inline || text("type").is_some_and(|kind| IMAGE_TYPES.contains(&kind))
}

/// Estimates the tokens in plain text.
///
/// ```
/// assert_eq!(turnguard::estimate_text_tokens("Read the log."), 4);
/// ```
#[must_use]
pub fn estimate_text_tokens(text: &str) -> u64 {
    let mut previous = '\n';
    let mut quarters = 0_u64;
    let (mut run, mut unbroken, mut consonants) = (0_u8, 0_u8, 0_u8);
    for letter in text.chars() {
        let continues = match letter {
            'a'..='z' => previous.is_ascii_alphabetic(),
            'A'..='Z' => previous.is_ascii_uppercase(),
            _ => letter == previous,
        };
        run = if continues { run.saturating_add(1) } else { 0 };
        let in_base64 = letter.is_ascii_alphanumeric() || matches!(letter, '+' | '/');
        unbroken = if in_base64 { unbroken.saturating_add(1) } else { 0 };
        let is_consonant = letter.is_ascii_lowercase() && !"aeiouy".contains(letter);
        consonants = if is_consonant { consonants.saturating_add(1) } else { 0 };
        let is_random = consonants > LONGEST_CLUSTER || "jqxz".contains(letter);
        let least = match (is_random, unbroken > LONGEST_WORD) {
            (true, _) => 4,
            (_, true) => 3,
            _ => 0,
        };
        quarters = quarters.saturating_add(quarter_tokens(previous, letter, run).max(least));
        previous = letter;
    }
    quarters.div_ceil(4)
}

/// What `letter` adds, as the `run`th letter of its word or repeat of itself, counted from 0.
/// The weights are checked by `tests/bench/estimate.mjs`.
const fn quarter_tokens(previous: char, letter: char, run: u8) -> u64 {
    match (letter, run) {
        // Short words are one token. Long ones, and capitals, split.
        ('a'..='z' | 'A'..='Z', 0) => 4,
        ('a'..='z', 1..=3) | (' ', 0) => 0,
        ('a'..='z', 4..=11) | (' ', 2..) => 1,
        ('a'..='z' | 'A'..='Z', _) | ('!'..='/' | ':'..='~', 1..) => 2,
        // Many tokenizers take digits one at a time, and never join a space to them.
        ('0'..='9', _) if previous == ' ' => 8,
        ('\0'..='\u{7ff}', _) => 4,
        ('\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}', _) => 6,
        ('\u{800}'..='\u{ffff}', _) => 8,
        _ => 12,
    }
}
