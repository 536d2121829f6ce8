//! How much of a request something takes.

use std::iter::Sum;

use serde_json::Value;

use crate::tokens::{estimate_text_tokens, estimate_tokens};
use crate::window::likely_of;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Weight {
    /// Our best guess, which decides when to clear.
    pub(super) tokens: u64,
    /// The estimate that errs high, which a cap is cut by.
    pub(super) most_tokens: u64,
    pub(super) bytes: u64,
}

impl Weight {
    /// What a provider puts around a part: its role or type, an id, and separators.
    pub(super) const FRAME: Self = Self { tokens: 20, most_tokens: 20, bytes: 80 };

    pub(super) fn of_text(text: &str) -> Self {
        Self::new(estimate_text_tokens(text), text.len())
    }

    pub(super) fn of(content: &Value) -> Self {
        match content {
            Value::Null => Self::default(),
            Value::String(text) => Self::of_text(text),
            _ => Self::new(estimate_tokens(content), content.to_string().len()),
        }
    }

    fn new(estimate: u64, bytes: usize) -> Self {
        let tokens = likely_of(estimate, bytes);
        Self { tokens, most_tokens: estimate, bytes: bytes as u64 }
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
            most_tokens: by(self.most_tokens, other.most_tokens),
            bytes: by(self.bytes, other.bytes),
        }
    }
}

impl Sum for Weight {
    fn sum<I: Iterator<Item = Self>>(weights: I) -> Self {
        weights.fold(Self::default(), Self::plus)
    }
}
