//! The two ends and the size of a text that goes by in slices.

use crate::offload::lines::Form;
use crate::offload::lines::unfinished_escape;
use crate::offload::room::MAX_PAGE_CHARS;
use crate::offload::rules::OffloadRules;
use crate::offload::survey::{Survey, boundary};
use crate::text::{char_count, first_chars, last_chars, line_breaks};

/// A UTF-16 code unit is at most this long in UTF-8.
const MAX_CHAR_BYTES: usize = 3;

#[derive(Debug)]
pub(crate) struct Excerpt {
    pub(crate) start: String,
    pub(crate) end: String,
    pub(crate) chars: usize,
    pub(crate) bytes: usize,
    pub(crate) survey: Survey,
    breaks: usize,
    start_chars: usize,
    end_chars: usize,
}

impl Excerpt {
    /// For a text of so many `chars`, of which a reread may show up to `limit`.
    pub(crate) fn new(rules: &OffloadRules, chars: usize, limit: usize) -> Self {
        // One more than is ever shown, to see whether a cut falls between lines.
        let kept = |chars: usize| chars.saturating_add(1);
        Self {
            start: String::new(),
            end: String::new(),
            chars,
            bytes: 0,
            survey: Survey::new(rules, chars),
            breaks: 0,
            start_chars: kept(limit.max(rules.head_chars.saturating_add(MAX_PAGE_CHARS))),
            end_chars: kept(rules.tail_chars.max(MAX_PAGE_CHARS)),
        }
    }

    pub(crate) fn push(&mut self, slice: &str, is_last: bool) {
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
        self.survey.push(slice, is_last);
    }

    /// The text, if it is short enough to have been kept whole.
    pub(crate) fn whole(&self) -> Option<&str> {
        (self.start.len() == self.bytes).then_some(&self.start)
    }

    /// The line, counted from 1 in the way of `form`, that holds the character before `tail`.
    pub(crate) fn line_before(&self, tail: &str, form: Form) -> usize {
        let breaks = if form == Form::Plain { self.breaks } else { self.survey.breaks };
        let before = self.before(tail);
        let later = form.breaks_in(&self.end).saturating_sub(form.breaks_in(before));
        breaks.saturating_sub(later).saturating_add((!form.ends_line(before)).into())
    }

    pub(crate) fn lines(&self, form: Form) -> usize {
        if self.bytes == 0 { 0 } else { self.line_before("", form) }
    }

    /// At most `chars` of the start, in whole lines if that costs no more than a quarter.
    pub(crate) fn head(&self, chars: usize) -> &str {
        let (head, form) = (first_chars(&self.start, chars), self.survey.form);
        let open = form.lines(head).last().filter(|line| !form.ends_line(line));
        let lines = open.and_then(|line| head.strip_suffix(line)).unwrap_or(head);
        if is_near(lines, chars) { lines } else { head }
    }

    /// At most `chars` of the end, in whole lines if that costs no more than a quarter.
    pub(crate) fn tail(&self, chars: usize) -> &str {
        let (tail, form) = (last_chars(&self.end, chars), self.survey.form);
        let before = self.before(tail);
        let open =
            form.lines(tail).next().filter(|line| form.ends_line(line) && !form.ends_line(before));
        match open.and_then(|line| tail.strip_prefix(line)) {
            Some(lines) if is_near(lines, chars) => lines,
            _ if unfinished_escape(before).is_some() => {
                tail.split_once(|it: char| it.is_ascii_alphabetic()).map_or(tail, |it| it.1)
            }
            _ => tail,
        }
    }

    /// `tail` as the model is shown it.
    pub(crate) fn shown_tail(&self, tail: &str) -> String {
        let form = self.survey.form;
        let lines: Vec<_> = form.lines(self.before(tail)).collect();
        let last_ended = lines.iter().rfind(|line| form.ends_line(line));
        form.shown(tail, last_ended.is_some_and(|line| form.ends_in_string(line)))
    }

    fn before(&self, tail: &str) -> &str {
        self.end.strip_suffix(tail).unwrap_or_default()
    }
}

fn is_near(lines: &str, chars: usize) -> bool {
    char_count(lines) >= chars.saturating_sub(chars / 4)
}
