//! How much of a request something takes, and how much a request may take.

use std::iter::Sum;

use serde_json::Value;

use crate::tokens::TokenCounter;

/// The three things that providers limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RequestSize {
    pub tokens: u64,
    pub bytes: u64,
    pub images: u64,
}

/// What a server's refusals have shown, in the units of [`RequestSize`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub tokens: Option<u64>,
    pub bytes: Option<u64>,
    pub images: Option<u64>,
    /// The thinking of so many steps from the start is bound to a history that has changed.
    pub stale_thinking_steps: usize,
}

impl RequestSize {
    /// What a provider puts around a part: its role or type, an id, and separators.
    pub(super) const FRAME: Self = Self { tokens: 20, bytes: 80, images: 0 };

    pub(super) fn of_text(counter: TokenCounter, text: &str) -> Self {
        Self { tokens: counter.text(text), bytes: text.len() as u64, images: 0 }
    }

    pub(super) fn of(counter: TokenCounter, content: &Value) -> Self {
        match content {
            Value::Null => Self::default(),
            Value::String(text) => Self::of_text(counter, text),
            _ => Self {
                tokens: counter.value(content),
                bytes: bytes_in(content),
                images: images_in(content),
            },
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        self.combined(other, u64::saturating_add)
    }

    pub(super) fn minus(self, other: Self) -> Self {
        self.combined(other, u64::saturating_sub)
    }

    fn combined(self, other: Self, by: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            tokens: by(self.tokens, other.tokens),
            bytes: by(self.bytes, other.bytes),
            images: by(self.images, other.images),
        }
    }
}

impl Sum for RequestSize {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Self::plus)
    }
}

/// About its length as JSON, without writing it.
fn bytes_in(value: &Value) -> u64 {
    const PUNCTUATION: u64 = 4;
    let inside = match value {
        Value::String(text) => text.len() as u64,
        Value::Array(items) => items.iter().map(bytes_in).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| bytes_in(it).saturating_add(name.len() as u64)).sum()
        }
        _ => 0,
    };
    inside.saturating_add(PUNCTUATION)
}

/// An image says so in its type, in its media type, or as Bedrock does by its one field.
fn images_in(value: &Value) -> u64 {
    const TYPE_FIELDS: [&str; 5] = ["type", "mimeType", "mime_type", "mediaType", "media_type"];
    let names_image = |kind: &str| kind.contains("image") || kind.contains("screenshot");
    match value {
        Value::Array(items) => items.iter().map(images_in).sum(),
        Value::Object(fields) => {
            let is_image = value["image"].is_object()
                || TYPE_FIELDS.iter().any(|name| value[name].as_str().is_some_and(names_image));
            if is_image { 1 } else { fields.values().map(images_in).sum() }
        }
        _ => 0,
    }
}
