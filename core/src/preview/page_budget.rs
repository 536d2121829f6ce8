//! How much a page of saved output may hold, in characters and, under a window, in tokens.

use super::rules::PreviewRules;
use crate::text::{char_count, first_chars};
use crate::tokens::TokenCounter;
use crate::window::Density;

/// Four fifths of the default limit, which leaves room for a reminder and a tool's own notes.
const MAX_PAGE_CHARS: usize = 40_000;
/// What the line under a page takes, apart from the path in it.
const FOOTER_CHARS: usize = 250;
/// A page makes headway even when the limit is too small for its footer.
const MIN_PAGE_CHARS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct PageBudget {
    pub(crate) chars: usize,
    tokens: Option<u64>,
    counter: TokenCounter,
}

impl PageBudget {
    /// For the text of a page of the output at `path`, above its footer.
    pub(crate) fn new(rules: &PreviewRules, path: &str) -> Self {
        let (limit, footer) = (rules.max_page_chars, FOOTER_CHARS.saturating_add(path.len()));
        // Rounded up, so that pages are the same for a bare name and for any usual path.
        let ample = footer.next_multiple_of(FOOTER_CHARS.saturating_mul(2));
        let chars = limit.saturating_sub(footer.max(limit / 5));
        let chars = chars.min(MAX_PAGE_CHARS.saturating_sub(ample));
        let tokens = rules.page_tokens().map(|tokens| tokens.saturating_sub(ample as u64 / 3));
        Self { chars: chars.max(MIN_PAGE_CHARS), tokens, counter: rules.counter }
    }

    /// Spends what the `parts` of a line take, if so much is left.
    pub(crate) fn try_spend(&mut self, parts: &[&str]) -> bool {
        let left = || {
            let chars = self.chars.checked_sub(parts.iter().map(char_count).sum())?;
            let Some(tokens) = self.tokens else { return Some(Self { chars, ..*self }) };
            // The estimate is rounded down, and a page is the sum of many.
            let tokens =
                tokens.checked_sub(self.counter.text(&parts.concat()).saturating_add(1))?;
            Some(Self { chars, tokens: Some(tokens), ..*self })
        };
        left().map(|left| *self = left).is_some()
    }

    /// Spends what `text` takes, or all that is left.
    pub(crate) fn spend(&mut self, text: &str) {
        self.chars = self.chars.saturating_sub(char_count(text));
        self.tokens = self.tokens.map(|tokens| tokens.saturating_sub(self.counter.text(text)));
    }

    /// The start of `text` that fits.
    pub(crate) fn start_of(self, text: &str) -> &str {
        let mut start = first_chars(text, self.chars);
        while let Some(fitting) = self.tokens.and_then(|it| chars_if_over(self.counter, it, start))
            && char_count(start) > MIN_PAGE_CHARS
        {
            let a_little_less = fitting.saturating_mul(49) / 50;
            start = first_chars(start, a_little_less.max(MIN_PAGE_CHARS));
        }
        start
    }
}

/// If `text` takes more than so many `tokens`, about how many of its characters would fit.
pub(super) fn chars_if_over(counter: TokenCounter, tokens: u64, text: &str) -> Option<usize> {
    let density = Density::of(counter, text);
    (density.tokens > tokens).then(|| density.chars_in(tokens))
}
