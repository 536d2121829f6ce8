//! A context window, and the shares of it that results, pages and requests may take.

use crate::text::char_count;
use crate::tokens::TokenCounter;

/// A window's size in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Window(u64);

impl Window {
    /// 0 is unknown.
    pub(crate) fn new(tokens: u64) -> Option<Self> {
        (tokens > 0).then_some(Self(tokens))
    }

    pub(crate) const fn tokens(self) -> u64 {
        self.0
    }

    /// A result of exactly this many tokens passes.
    pub(crate) const fn result_tokens(self) -> u64 {
        self.percent(25)
    }

    /// The results of one step together.
    pub(crate) const fn step_tokens(self) -> u64 {
        self.percent(45)
    }

    /// A preview with its header.
    pub(crate) const fn preview_tokens(self) -> u64 {
        self.percent(10)
    }

    /// A page with its footer, which must pass as a result.
    pub(crate) const fn page_tokens(self) -> u64 {
        self.percent(20)
    }

    const fn percent(self, share: u64) -> u64 {
        self.0.saturating_mul(share) / 100
    }
}

/// How many characters of text like `sample` make `tokens`.
pub(crate) fn chars_in(counter: TokenCounter, tokens: u64, sample: &str) -> usize {
    let scaled = tokens.saturating_mul(char_count(sample) as u64);
    let chars = scaled.checked_div(counter.text(sample));
    chars.and_then(|chars| chars.try_into().ok()).unwrap_or(usize::MAX)
}
