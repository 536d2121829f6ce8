//! Writes the best of some ranked lines, in their order in the text. A line is shown as it is, or
//! has a `…` where it was cut.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use crate::text::{char_count, first_chars};

/// Fewer lines than this are not worth a count.
const MIN_RUN: usize = 4;
/// A best line that does not fit is cut, unless less than this is left.
const MIN_CUT_CHARS: usize = 40;

/// The part of a text between the two ends that a preview shows.
pub(super) struct Gap<'a> {
    pub(super) bytes: Range<usize>,
    pub(super) last_line: usize,
    /// Whether the model's reader counts lines as we do.
    pub(super) is_numbered: bool,
    pub(super) shown_ends: &'a str,
}

#[derive(Clone, Debug, Default)]
pub(super) struct PickedLine<'a> {
    pub(super) text: Cow<'a, str>,
    /// The length of the timestamp with which it begins.
    pub(super) stamp_bytes: usize,
    /// Counts the lines that are not blank.
    pub(super) index: usize,
    pub(super) number: usize,
    pub(super) bytes: Range<usize>,
    /// How many lines of the same kind follow it.
    pub(super) followed_by: usize,
    /// It says nothing new if the same words stand in one of the ends.
    pub(super) is_shown_once: bool,
    /// It begins with its `number` already.
    pub(super) has_own_number: bool,
}

impl PickedLine<'_> {
    pub(super) fn without_stamp(&self) -> &str {
        &self.text[self.stamp_bytes..]
    }
}

/// As many of `ranked`, which is best first, as lie in `gap` and fit `chars`.
pub(super) fn write_best(ranked: &[PickedLine<'_>], gap: &Gap<'_>, chars: usize) -> String {
    let is_hidden = |line: &&PickedLine<'_>| {
        (line.bytes.end > gap.bytes.start && line.bytes.start < gap.bytes.end)
            && !(line.is_shown_once
                && gap.shown_ends.contains(line.without_stamp().trim_matches('…')))
    };
    let mut taken = 0_usize;
    let may_fit = |line: &&PickedLine<'_>| {
        let before = taken;
        taken = taken.saturating_add(char_count(line.without_stamp()));
        before <= chars
    };
    let best: Vec<_> = ranked.iter().filter(is_hidden).take_while(may_fit).collect();
    let write_first = |count: usize| write_in_order(best[..count].to_vec(), gap);
    let counts: Vec<_> = (1..=best.len()).collect();
    let fitting = counts.partition_point(|&count| char_count(write_first(count)) <= chars);
    if fitting > 0 || best.is_empty() || chars <= MIN_CUT_CHARS {
        return write_first(fitting);
    }
    let line = write_first(1);
    format!("{}…\n", first_chars(line.lines().next().unwrap_or_default(), chars.saturating_sub(2)))
}

fn write_in_order(mut lines: Vec<&PickedLine<'_>>, gap: &Gap<'_>) -> String {
    lines.sort_by_key(|line| line.index);
    let (mut text, mut is_near_last) = (String::new(), false);
    let next_indexes = lines.iter().skip(1).map(|line| line.index).chain([usize::MAX]);
    for (line, next) in lines.iter().zip(next_indexes) {
        if gap.is_numbered && !line.has_own_number {
            let _ = write!(text, "{}\t", line.number);
        }
        // Timestamps would take a third of the room, so only the first of a group keeps its own.
        if is_near_last && line.stamp_bytes > 0 {
            text.extend(["…", line.without_stamp(), "\n"]);
        } else {
            text.extend([&line.text, "\n"]);
        }
        let skipped = next.saturating_sub(1).saturating_sub(line.index);
        let alike = skipped.min(gap.last_line.saturating_sub(line.number)).min(line.followed_by);
        is_near_last = skipped < MIN_RUN;
        if alike >= MIN_RUN {
            let _ = writeln!(text, "[+{alike} like it]");
        } else if !gap.is_numbered && skipped > 0 && next < usize::MAX {
            text.push_str("…\n");
        }
    }
    text
}

/// `line`, or its start and a mark.
pub(super) fn cut_to(line: &str, chars: usize) -> String {
    let start = first_chars(line, chars);
    [start, if start.len() < line.len() { "…" } else { "" }].concat()
}
