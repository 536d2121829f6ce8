//! What a preview is made from.

use super::lines::LineEnds;
use super::terminal::unfinished_escape;
use crate::text::{char_count, first_chars, last_chars};

/// The call whose output is too long.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The tool's name.
    pub tool_name: String,
    /// The call's id.
    pub tool_call_id: String,
    /// The call's arguments as JSON text, or empty if they are not known.
    pub args: String,
}

/// The decision that a result's text is too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cut {
    /// The limit for this result alone, in characters.
    pub(crate) limit: usize,
    /// The most that its preview may take, with the header.
    pub(crate) char_budget: Option<usize>,
    /// The limit for the step's results together, if the text would pass on its own.
    pub(crate) step_limit: Option<usize>,
}

/// Where the model can get the whole text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Location {
    /// At this path or name, with the reader.
    Saved(String),
    /// The call itself read the saved output at this path, so its answer was not saved again.
    Reread(String),
    /// Nowhere: the model has no tool to read it with.
    NoReader,
    /// Nowhere: it could not be saved.
    SaveFailed,
}

impl Location {
    pub(super) fn path(&self) -> Option<&str> {
        match self {
            Self::Saved(path) | Self::Reread(path) => Some(path),
            Self::NoReader | Self::SaveFailed => None,
        }
    }
}

/// The text, measured once.
pub(super) struct ToolOutput<'a> {
    pub(super) text: &'a str,
    pub(super) chars: usize,
    pub(super) line_ends: LineEnds,
    own_lines: usize,
    lf_lines: usize,
}

impl<'a> ToolOutput<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let (line_ends, lf_lines) = (LineEnds::of(text), LineEnds::Lf.count_lines(text));
        let own_lines =
            if line_ends == LineEnds::Lf { lf_lines } else { line_ends.count_lines(text) };
        Self { text, chars: char_count(text), line_ends, own_lines, lf_lines }
    }

    /// `numbering` is the text's own line ends, or LF.
    pub(super) fn count_lines(&self, numbering: LineEnds) -> usize {
        if numbering == LineEnds::Lf { self.lf_lines } else { self.own_lines }
    }

    /// The number of the line that holds the character before `tail`.
    pub(super) fn line_before(&self, tail: &str, numbering: LineEnds) -> usize {
        let shares_a_line = !tail.is_empty() && !numbering.ends_line(self.before(tail));
        let later_lines = numbering.count_lines(tail).saturating_sub(shares_a_line.into());
        self.count_lines(numbering).saturating_sub(later_lines)
    }

    /// At most `chars` of the start, in whole lines if that costs no more than a quarter.
    pub(super) fn head(&self, chars: usize) -> &'a str {
        let head = first_chars(self.text, chars);
        Some(self.line_ends.whole_lines(head)).filter(|it| is_most_of(it, chars)).unwrap_or(head)
    }

    /// At most `chars` of the end, in whole lines if that costs no more than a quarter.
    pub(super) fn tail(&self, chars: usize) -> &'a str {
        let (tail, ends) = (last_chars(self.text, chars), self.line_ends);
        let before = self.before(tail);
        let part_line =
            ends.split(tail).next().filter(|it| ends.ends_line(it) && !ends.ends_line(before));
        match part_line.and_then(|line| tail.strip_prefix(line)) {
            Some(lines) if is_most_of(lines, chars) => lines,
            _ if unfinished_escape(before).is_some() => {
                tail.split_once(|it: char| it.is_ascii_alphabetic()).map_or(tail, |it| it.1)
            }
            _ => tail,
        }
    }

    pub(super) fn before(&self, tail: &str) -> &'a str {
        &self.text[..self.text.len().saturating_sub(tail.len())]
    }
}

fn is_most_of(lines: &str, chars: usize) -> bool {
    char_count(lines) >= chars.saturating_sub(chars / 4)
}
