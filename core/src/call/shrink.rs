//! The limits to try after a request was refused for its size.

use super::cap::{KnownLimits, lower};
use super::provider_errors::{ProviderErrorKind, ProviderErrorVerdict, Refusal};
use crate::conversation::{Limits, RequestSize};

/// No tokenizer counts this many times what we do. A larger gap is something that we cannot see,
/// such as a file given by its id.
const MOST_UNDERCOUNT: u64 = 4;

/// Claude takes images of over 2,000 pixels only in a request with at most this many.
const MOST_LARGE_IMAGES: u64 = 20;

/// What a refused request had too much of, with the figures that the server gave. `is_for_all`
/// is false where the limit follows from one conversation's own large images or files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Excess {
    Tokens { window: Option<u64>, prompt: Option<u64> },
    Bytes { limit: Option<u64>, is_for_all: bool },
    Images { limit: Option<u64>, is_for_all: bool },
}

impl Excess {
    pub(super) fn of_tokens(verdict: &ProviderErrorVerdict) -> Option<Self> {
        use ProviderErrorKind::{CapExceedsWindow, PromptTooLong};
        let (window, prompt) = (verdict.window, verdict.prompt_tokens);
        matches!(verdict.kind, PromptTooLong | CapExceedsWindow)
            .then_some(Self::Tokens { window, prompt })
    }

    pub(super) const fn of_refusal(refusal: Refusal) -> Option<Self> {
        match refusal {
            Refusal::TooManyBytes(limit) => Some(Self::Bytes { limit, is_for_all: true }),
            Refusal::LargeAttachment(limit) => Some(Self::Bytes { limit, is_for_all: false }),
            Refusal::TooManyImages(limit) => Some(Self::Images { limit, is_for_all: true }),
            Refusal::TooManyLargeImages => {
                Some(Self::Images { limit: Some(MOST_LARGE_IMAGES), is_for_all: false })
            }
            Refusal::StaleThinking | Refusal::InvalidRequest => None,
        }
    }

    /// What holds for every conversation with this model.
    pub(super) fn named(self) -> KnownLimits {
        let none = KnownLimits::default();
        match self {
            Self::Tokens { window, .. } => KnownLimits { window, ..none },
            Self::Bytes { limit, is_for_all } => {
                KnownLimits { bytes: limit.filter(|_| is_for_all), ..none }
            }
            Self::Images { limit, is_for_all } => {
                KnownLimits { images: limit.filter(|_| is_for_all), ..none }
            }
        }
    }

    /// Of `size`, the part that was refused.
    pub(super) const fn measure(self, size: RequestSize) -> u64 {
        match self {
            Self::Tokens { .. } => size.tokens,
            Self::Bytes { .. } => size.bytes,
            Self::Images { .. } => size.images,
        }
    }

    /// For the `retry` event.
    pub(super) const fn reason(self) -> &'static str {
        match self {
            Self::Tokens { .. } => "too_many_tokens",
            Self::Bytes { .. } => "too_many_bytes",
            Self::Images { .. } => "too_many_images",
        }
    }

    /// Tighter limits than `now`, under which a request of `size` was refused: first by the server's
    /// figures, and then a guess, in case those change nothing.
    pub(super) fn limits_to_try(
        self,
        now: Limits,
        size: RequestSize,
        is_first: bool,
    ) -> impl Iterator<Item = Limits> {
        let refused = self.measure(size);
        let named = match self {
            Self::Tokens { window, prompt } => window.map(|it| in_our_count(it, prompt, refused)),
            Self::Bytes { limit, .. } | Self::Images { limit, .. } => limit,
        };
        // A conversation that grew step by step is only just over the limit. A request that is
        // refused again may be far over it.
        let guess = if is_first { refused.saturating_mul(7) / 8 } else { refused / 2 }.max(1);
        named.into_iter().chain([guess]).map(Some).map(move |limit| match self {
            Self::Tokens { .. } => Limits { tokens: lower(now.tokens, limit), ..now },
            Self::Bytes { .. } => Limits { bytes: lower(now.bytes, limit), ..now },
            Self::Images { .. } => Limits { images: lower(now.images, limit), ..now },
        })
    }
}

/// `window` in our own count, by which the refused request had `counted` tokens.
fn in_our_count(window: u64, prompt: Option<u64>, counted: u64) -> u64 {
    // Some servers stop counting one token past the window. Then the excess is taken for an eighth.
    let prompt = prompt.filter(|&prompt| prompt != window.saturating_add(1));
    let prompt = prompt.unwrap_or(window.saturating_add(window / 8));
    let corrected = window.saturating_mul(counted).checked_div(prompt).unwrap_or(window);
    corrected.clamp(window / MOST_UNDERCOUNT, window)
}
