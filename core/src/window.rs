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

/// How many characters a token is, in some text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Density {
    pub(crate) chars: usize,
    pub(crate) tokens: u64,
}

impl Density {
    pub(crate) fn of(counter: TokenCounter, sample: &str) -> Self {
        Self { chars: char_count(sample), tokens: counter.text(sample) }
    }

    /// How many characters of such text make `tokens`.
    pub(crate) fn chars_in(self, tokens: u64) -> usize {
        let chars = tokens.saturating_mul(self.chars as u64).checked_div(self.tokens);
        chars.and_then(|chars| chars.try_into().ok()).unwrap_or(usize::MAX)
    }
}
