//! Counts tokens without a tokenizer, by the model's family.

mod family;
mod media;
mod text;

use serde_json::{Map, Value};

use crate::error::Error;
use family::Family;
use media::Media;

/// The most that an image takes on Claude 4.7 and later. A file's length is seldom known, so it
/// counts the same, which is about two pages of a PDF.
const MEDIA_TOKENS: u64 = 4784;

/// Claude up to 4.6 scales an image down to about this many.
const EARLY_CLAUDE_IMAGE_TOKENS: u64 = 1600;

/// Estimates how many tokens a model makes of text or of a request, erring a little high.
///
/// The default is for a model that is not known, and takes each digit for a token.
///
/// ```
/// use turnguard::TokenCounter;
///
/// let row = "20240131,1048576,3141592";
/// assert_eq!(TokenCounter::for_model("gpt-4.1").text(row), 11);
/// assert_eq!(TokenCounter::for_model("qwen3").text(row), 25);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TokenCounter(Family);

impl TokenCounter {
    /// The counter for a model's id, in any provider's or gateway's spelling.
    #[must_use]
    pub fn for_model(model: &str) -> Self {
        Self(Family::of(model))
    }

    /// The tokens in plain text. Never under a quarter of the characters that it has as JSON.
    #[must_use]
    pub fn text(self, text: &str) -> u64 {
        text::count(self.0, text)
    }

    /// The tokens in messages, tool schemas or a whole request, in any provider's shape. Keys and
    /// punctuation count too, which covers what a chat template adds. An image or a file counts a
    /// flat figure, whether it is inline or named by an id or a URL.
    #[must_use]
    pub fn value(self, value: &Value) -> u64 {
        let mut tokens = 0_u64;
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            tokens = tokens.saturating_add(match value {
                Value::String(text) => {
                    Media::of_data_url(text).map_or_else(|| self.text(text), |it| self.media(it))
                }
                Value::Object(object) => self.object(object, &mut pending),
                Value::Array(items) => {
                    pending.extend(items);
                    (items.len() as u64).saturating_add(1)
                }
                scalar => self.text(&scalar.to_string()),
            });
        }
        tokens
    }

    /// As [`value`](Self::value), for JSON text.
    ///
    /// # Errors
    /// If the text is not JSON, or nests 128 levels deep.
    pub fn json(self, json: &str) -> Result<u64, Error> {
        let request = serde_json::from_str(json).map_err(|why| {
            let allowed = "JSON data under 128 levels deep";
            Error::invalid_argument("request", allowed, format_args!("not: {why}"))
        })?;
        Ok(self.value(&request))
    }

    /// The tokens of `object` apart from the members that it adds to `pending`.
    fn object<'a>(self, object: &'a Map<String, Value>, pending: &mut Vec<&'a Value>) -> u64 {
        if let Some(media) = Media::of_part(object) {
            // A row of data may look like a media part, and still hold text.
            pending.extend(object.values().filter(|member| media::holds_prose(member)));
            return self.media(media);
        }
        // SDK objects list every field that they could have.
        let members = object.iter().filter(|(_, member)| !member.is_null());
        members.fold(1, |tokens, (key, member)| {
            let files = media::files_in(object, key, member);
            if files.is_none() {
                pending.push(member);
            }
            // The quotes, colon and comma around a member merge into about two tokens.
            let frame = self.text(key).saturating_add(2);
            let files = files.unwrap_or(0).saturating_mul(MEDIA_TOKENS);
            tokens.saturating_add(frame).saturating_add(files)
        })
    }

    fn media(self, media: Media) -> u64 {
        match (self.0, media) {
            (Family::EarlyClaude, Media::Image) => EARLY_CLAUDE_IMAGE_TOKENS,
            _ => MEDIA_TOKENS,
        }
    }
}

/// Estimates the tokens in text or a request, for a model that is not known. See [`TokenCounter`].
#[must_use]
pub fn estimate_tokens(request: &Value) -> u64 {
    TokenCounter::default().value(request)
}
