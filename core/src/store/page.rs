//! Pages by line and by character.

use serde_json::Value;

use super::request::PageStart;
use super::tool::{CHAR_OFFSET, LINE_OFFSET, N_LINES};
use crate::preview::{LineEnds, PageBudget, cleaned, unfinished_escape};
use crate::text::{char_count, first_chars};

/// A line up to this long may still fit a page once its redraws are resolved.
const MAX_LINE_BYTES: usize = 1 << 22;

/// A page, and the arguments that get the next one.
pub(super) struct SavedPage {
    pub(super) text: String,
    pub(super) next: Option<Vec<(&'static str, Value)>>,
}

#[derive(Clone, Copy)]
pub(super) struct SavedText<'a> {
    pub(super) text: &'a str,
    pub(super) line_ends: LineEnds,
}

/// A line with its end, or what there is of it from some byte on.
pub(super) struct SavedLine<'a> {
    pub(super) text: &'a str,
    pub(super) start: usize,
    pub(super) number: usize,
    /// Whether the line begins inside a JSON string.
    pub(super) in_string: bool,
}

impl<'a> SavedText<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, line_ends: LineEnds::of(text) }
    }

    pub(super) fn byte_at(self, start: PageStart) -> usize {
        let Self { text, line_ends } = self;
        let (PageStart::Line(offset) | PageStart::Char(offset)) = start;
        let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
        let after_lines = |lines| line_ends.split(text).take(lines).map(str::len).sum();
        match start {
            PageStart::Line(..0) => {
                after_lines(line_ends.count_lines(text).saturating_sub(distance))
            }
            PageStart::Line(_) => after_lines(distance.saturating_sub(1)),
            PageStart::Char(..0) => {
                first_chars(text, char_count(text).saturating_sub(distance)).len()
            }
            PageStart::Char(_) => first_chars(text, distance).len(),
        }
    }

    /// The whole lines from the one that holds byte `at`.
    pub(super) fn lines_from(self, at: usize) -> impl Iterator<Item = SavedLine<'a>> {
        let (ends, before) = (self.line_ends, self.line_ends.whole_lines(&self.text[..at]));
        let (mut end, mut in_string) = (before.len(), ends.ends_in_string(before));
        let numbers = ends.count_breaks(before).saturating_add(1)..;
        ends.split(&self.text[end..]).zip(numbers).map(move |(text, number)| {
            let line = SavedLine { text, start: end, number, in_string };
            (end, in_string) = (end.saturating_add(text.len()), ends.ends_in_string(text));
            line
        })
    }

    /// Numbered lines. One that is longer than a page is begun here, and continued by character.
    pub(super) fn page_by_line(
        self,
        start: usize,
        limit: Option<usize>,
        mut budget: PageBudget,
    ) -> SavedPage {
        let (mut text, mut next) = (String::new(), None);
        for (shown, line) in self.lines_from(start).enumerate() {
            let prefix = format!("{}\t", line.number);
            let may_fit = Some(shown) != limit && line.text.len() <= MAX_LINE_BYTES;
            let numbered = may_fit.then(|| {
                // Where one line of the text reads as several, each has its number.
                let reads = self.line_ends.show(line.text, line.in_string);
                let reads = reads.strip_suffix('\n').unwrap_or(&reads).split('\n');
                reads.flat_map(|it| [&prefix, it, "\n"]).collect::<String>()
            });
            if let Some(numbered) = numbered.filter(|it| budget.try_spend(&[it])) {
                text.push_str(&numbered);
            } else if shown > 0 {
                let limit = limit.map(|limit| (N_LINES, limit.into()));
                next = Some([(LINE_OFFSET, line.number.into())].into_iter().chain(limit).collect());
                break;
            } else {
                budget.spend(&prefix);
                let page = self.part(line.start, budget.start_of(line.text));
                return SavedPage { text: prefix + &page.text, ..page };
            }
        }
        text.pop();
        SavedPage { text, next }
    }

    /// The text without line numbers. Offsets count its own characters.
    pub(super) fn page_by_char(self, start: usize, budget: PageBudget) -> SavedPage {
        self.part(start, budget.start_of(&self.text[start..]))
    }

    /// The page for a `part` of the text that begins at byte `start`.
    fn part(self, start: usize, part: &str) -> SavedPage {
        if start.saturating_add(part.len()) == self.text.len() {
            return SavedPage { text: cleaned(part).into(), next: None };
        }
        // Neither an escape sequence nor CRLF is split between two pages.
        let end = unfinished_escape(part).or(part.strip_suffix('\r').map(str::len));
        let end = end.filter(|&end| end > 0).unwrap_or(part.len());
        let next = char_count(&self.text[..start.saturating_add(end)]);
        SavedPage {
            text: cleaned(&part[..end]).into(),
            next: Some(vec![(CHAR_OFFSET, next.into())]),
        }
    }
}
