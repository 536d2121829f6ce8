//! How much a page may hold, in characters and, under a window, in tokens.

use super::rules::OffloadRules;
use crate::text::{char_count, first_chars};
use crate::window::{chars_in, likely_tokens};

/// Four fifths of the default limit, which leaves room for a reminder and a tool's own notes.
pub(super) const MAX_PAGE_CHARS: usize = 40_000;
/// What the line under a page takes, apart from the path in it.
const FOOTER_CHARS: usize = 250;
/// A page makes headway even when the limit is too small for its footer.
const MIN_PAGE_CHARS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    pub(super) chars: usize,
    tokens: Option<u64>,
}

impl Room {
    /// For the text of a page of the saved file at `path`, above its footer.
    pub(super) fn of_page(rules: &OffloadRules, path: &str) -> Self {
        let (limit, footer) = (rules.max_page_chars, FOOTER_CHARS.saturating_add(path.len()));
        // Rounded up, so that pages are the same in any folder with a usual name.
        let ample = footer.next_multiple_of(FOOTER_CHARS.saturating_mul(2));
        let chars = limit.saturating_sub(footer.max(limit / 5));
        let chars = chars.min(MAX_PAGE_CHARS.saturating_sub(ample));
        let tokens = rules.page_tokens.map(|tokens| tokens.saturating_sub(ample as u64 / 3));
        Self { chars: chars.max(MIN_PAGE_CHARS), tokens }
    }

    /// Takes the room for `text`, if there is enough.
    pub(super) fn take(&mut self, text: &str) -> bool {
        let rest = || {
            let chars = self.chars.checked_sub(char_count(text))?;
            let Some(tokens) = self.tokens else { return Some(Self { chars, tokens: None }) };
            // The estimate is rounded down, and a page is the sum of many.
            let tokens = tokens.checked_sub(likely_tokens(text).saturating_add(1))?;
            Some(Self { chars, tokens: Some(tokens) })
        };
        rest().map(|rest| *self = rest).is_some()
    }

    /// Takes the room for `text`, or all that there is.
    pub(super) fn reserve(&mut self, text: &str) {
        self.chars = self.chars.saturating_sub(char_count(text));
        self.tokens = self.tokens.map(|tokens| tokens.saturating_sub(likely_tokens(text)));
    }

    /// The start of `text` that fits.
    pub(super) fn start_of(self, text: &str) -> &str {
        let mut start = first_chars(text, self.chars);
        while let Some(tokens) = self.tokens.filter(|&tokens| likely_tokens(start) > tokens)
            && char_count(start) > MIN_PAGE_CHARS
        {
            start = first_chars(
                start,
                (chars_in(tokens, start).saturating_mul(49) / 50).max(MIN_PAGE_CHARS),
            );
        }
        start
    }
}
