//! The two ends and the size of a text that goes by in slices.

use super::OffloadRules;
use super::hint::MAX_PAGE_CHARS;
use crate::text::{char_count, first_chars, last_chars, line_breaks};

/// A UTF-16 code unit is at most this long in UTF-8.
const MAX_CHAR_BYTES: usize = 3;

#[derive(Debug)]
pub(super) struct Excerpt {
    pub(super) start: String,
    pub(super) end: String,
    pub(super) chars: usize,
    pub(super) bytes: usize,
    breaks: usize,
    start_chars: usize,
    end_chars: usize,
}

impl Excerpt {
    pub(super) fn new(rules: &OffloadRules, chars: usize) -> Self {
        // One more than is ever shown, to see whether a cut falls between lines.
        let kept = |chars: usize| chars.saturating_add(1);
        Self {
            start: String::new(),
            end: String::new(),
            chars,
            bytes: 0,
            breaks: 0,
            start_chars: kept(rules.max_chars.max(rules.head_chars.saturating_add(MAX_PAGE_CHARS))),
            end_chars: kept(rules.tail_chars.max(MAX_PAGE_CHARS)),
        }
    }

    pub(super) fn push(&mut self, slice: &str) {
        let bytes_for = |chars: usize| chars.saturating_add(1).saturating_mul(MAX_CHAR_BYTES);
        if self.start.len() == self.bytes {
            let wanted = bytes_for(self.start_chars).saturating_sub(self.bytes);
            self.start.push_str(slice.split_at(boundary(slice, wanted)).0);
        }
        let wanted = bytes_for(self.end_chars);
        let surplus = |text: &str| boundary(text, text.len().saturating_sub(wanted));
        if slice.len() >= wanted {
            self.end.clear();
        }
        self.end.push_str(slice.split_at(surplus(slice)).1);
        self.end.drain(..surplus(&self.end));

        self.bytes = self.bytes.saturating_add(slice.len());
        self.breaks = self.breaks.saturating_add(line_breaks(slice));
    }

    pub(super) fn lines(&self) -> usize {
        self.breaks.saturating_add((self.bytes > 0 && !self.end.ends_with('\n')).into())
    }

    /// The line, counted from 1, on which `tail` begins.
    pub(super) fn first_line_of(&self, tail: &str) -> usize {
        self.breaks.saturating_sub(line_breaks(tail)).saturating_add(1)
    }

    /// At most `chars` of the start, in whole lines if that costs no more than a quarter.
    pub(super) fn head(&self, chars: usize) -> &str {
        let head = first_chars(&self.start, chars);
        let lines = head.split_at(head.rfind('\n').map_or(0, |at| at.saturating_add(1))).0;
        if is_near(lines, chars) { lines } else { head }
    }

    /// At most `chars` of the end, in whole lines if that costs no more than a quarter.
    pub(super) fn tail(&self, chars: usize) -> &str {
        let tail = last_chars(&self.end, chars);
        let starts_line = self.end.strip_suffix(tail).is_some_and(|it| it.ends_with('\n'));
        match tail.split_once('\n') {
            Some((_, lines)) if !starts_line && is_near(lines, chars) => lines,
            _ => tail,
        }
    }
}

fn is_near(lines: &str, chars: usize) -> bool {
    char_count(lines) >= chars.saturating_sub(chars / 4)
}

/// The last character boundary at or before `at`.
fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}
