//! A text's lines as a person would read them. Previews, pages and search all count them this way.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

use super::json::unescape;
use super::terminal::{cleaned, cleaned_and_red, is_binary, is_plain};
use crate::text::line_breaks;

/// How a text's lines end is told from this much of its start.
const SAMPLE_BYTES: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineEnds {
    /// LF or CRLF, as any tool counts them.
    Lf,
    /// CR alone.
    Cr,
    /// The text is one JSON value, in whose strings `\n` ends a line too.
    Json,
}

/// A line without its end, escapes, colour codes or redraws.
pub(super) struct ShownLine<'a> {
    pub(super) text: Cow<'a, str>,
    /// Counted from 1. Where one line of the text reads as several, they share the number.
    pub(super) number: usize,
    pub(super) bytes: Range<usize>,
    pub(super) is_red: bool,
}

impl LineEnds {
    pub(crate) fn of(text: &str) -> Self {
        let sample = first_bytes(text, SAMPLE_BYTES).trim_start_matches('\u{feff}').trim_start();
        let inside = sample.get(1..).unwrap_or_default().trim_start();
        let opens_json = (sample.starts_with('{') && inside.starts_with('"'))
            || (sample.starts_with('[')
                && inside.starts_with(|it: char| "\"{[-".contains(it) || it.is_ascii_digit()));
        if opens_json
            && serde_json::from_str::<IgnoredAny>(sample).map_or_else(|it| it.is_eof(), |_| true)
        {
            return Self::Json;
        }
        // A progress bar has carriage returns too, but they do not outlast the redraw.
        let returns_end_lines =
            || line_breaks(&*cleaned(sample)) > sample.matches('\r').count() / 2;
        if !sample.contains('\n') && returns_end_lines() { Self::Cr } else { Self::Lf }
    }

    /// The lines of `text`, each with its end.
    pub(crate) fn split(self, mut text: &str) -> impl Iterator<Item = &str> {
        std::iter::from_fn(move || {
            let last = match self {
                Self::Lf => memchr::memchr(b'\n', text.as_bytes()),
                Self::Cr => memchr::memchr(b'\r', text.as_bytes()),
                Self::Json => memchr::memchr2_iter(b'\n', b'n', text.as_bytes())
                    .find(|&at| self.ends_line(&text[..=at])),
            };
            let line;
            (line, text) = text.split_at(last.map_or(text.len(), |at| at.saturating_add(1)));
            (!line.is_empty()).then_some(line)
        })
    }

    /// How many lines end in `text`.
    pub(crate) fn count_breaks(self, text: &str) -> usize {
        match self {
            Self::Lf => line_breaks(text),
            _ => self.split(text).filter(|line| self.ends_line(line)).count(),
        }
    }

    /// A line break at the very end starts no new line.
    pub(crate) fn count_lines(self, text: &str) -> usize {
        let is_open = !text.is_empty() && !self.ends_line(text);
        self.count_breaks(text).saturating_add(is_open.into())
    }

    /// `text` up to the end of its last whole line.
    pub(crate) fn whole_lines(self, text: &str) -> &str {
        let mut candidates =
            memchr::memrchr3_iter(b'\n', b'\r', b'n', text.as_bytes()).map(|at| &text[..=at]);
        candidates.find(|start| self.ends_line(start)).unwrap_or_default()
    }

    pub(crate) fn ends_line(self, text: &str) -> bool {
        text.ends_with(if self == Self::Cr { '\r' } else { '\n' }) || self.ends_in_string(text)
    }

    /// Whether `line` ends with a `\n` inside a JSON string.
    pub(crate) fn ends_in_string(self, line: &str) -> bool {
        self == Self::Json && line.strip_suffix('n').is_some_and(ends_with_escape)
    }

    /// `line` with its end as LF or CRLF. What it holds of a JSON string of many lines is unescaped,
    /// and put on a line of its own. `in_string` is [`Self::ends_in_string`] of the line before.
    pub(crate) fn unfold(self, line: &str, in_string: bool) -> Cow<'_, str> {
        if self == Self::Cr {
            let line = line.strip_prefix('\n').unwrap_or(line);
            return line.strip_suffix('\r').map_or(line.into(), |body| format!("{body}\n").into());
        }
        let goes_on = self.ends_in_string(line);
        if !in_string && !goes_on {
            return line.into();
        }
        let mut quotes =
            memchr::memchr_iter(b'"', line.as_bytes()).filter(|&at| !ends_with_escape(&line[..at]));
        let Some(first) = quotes.next() else { return unescape(line) };
        let last = quotes.next_back().unwrap_or(first);
        let (rest, opened) =
            line.split_at(if goes_on { last.saturating_add(1) } else { line.len() });
        let (closed, between) = rest.split_at(if in_string { first } else { 0 });
        let parts = [unescape(closed), between.into(), unescape(opened)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n").into()
    }

    /// Some lines, as the model is shown them.
    pub(crate) fn show(self, text: &str, mut in_string: bool) -> String {
        let unfold =
            |line| self.unfold(line, std::mem::replace(&mut in_string, self.ends_in_string(line)));
        cleaned(&self.split(text).map(unfold).collect::<String>()).into_owned()
    }

    /// Visits every line of `text` but the binary ones.
    pub(super) fn for_each_shown<'a>(self, text: &'a str, mut visit: impl FnMut(ShownLine<'a>)) {
        let all_plain = is_plain(text) && !is_binary(text);
        let (mut end, mut in_string) = (0_usize, false);
        for (line, number) in self.split(text).zip(1..) {
            let bytes = end..end.saturating_add(line.len());
            end = bytes.end;
            let mut show = |text, is_red| {
                visit(ShownLine { text, number, bytes: bytes.clone(), is_red });
            };
            match self.unfold(line, std::mem::replace(&mut in_string, self.ends_in_string(line))) {
                Cow::Borrowed(line) if all_plain || (line.is_ascii() && is_plain(line)) => {
                    show(line.trim_end().into(), false);
                }
                line if is_binary(&line) => {}
                line => {
                    let (shown, is_red) = cleaned_and_red(&line);
                    shown.lines().for_each(|it| show(it.trim_end().to_owned().into(), is_red));
                }
            }
        }
    }
}

/// Whether a backslash escapes whatever follows `text`.
fn ends_with_escape(text: &str) -> bool {
    text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

/// The longest start of `text` within `bytes`.
pub(crate) fn first_bytes(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

/// Splits off the number that a file reader put before `line`, with what sets it off.
pub(crate) fn split_line_number(line: &str) -> Option<(usize, &str)> {
    let padded = line.trim_start_matches(' ');
    let (digits, rest) = padded.split_at(padded.bytes().take_while(u8::is_ascii_digit).count());
    let number = digits.parse().ok()?;
    // An empty line has lost its tab along with its other trailing space.
    let text = if rest.is_empty() {
        rest
    } else {
        rest.trim_start_matches(' ').strip_prefix(['\t', ':', '|', '→'])?
    };
    Some((number, text))
}
