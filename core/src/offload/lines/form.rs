//! Where a text's own lines end, and how one of them reads.

use std::borrow::Cow;

use super::terminal::cleaned;
use crate::text::line_breaks;

/// A text's form is told from this much of its start.
pub(crate) const SAMPLE_BYTES: usize = 1 << 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Form {
    /// Lines end in LF, as any tool counts them.
    #[default]
    Plain,
    /// Lines end in CR alone.
    Returns,
    /// One JSON value, in whose strings `\n` ends a line too.
    Json,
}

impl Form {
    pub(crate) fn of(start: &[u8]) -> Self {
        let sample = String::from_utf8_lossy(start.get(..SAMPLE_BYTES).unwrap_or(start));
        let sample = sample.trim_start_matches('\u{feff}').trim_start();
        let inside = sample.get(1..).unwrap_or_default().trim_start();
        let opens_json = (sample.starts_with('{') && inside.starts_with('"'))
            || (sample.starts_with('[')
                && inside.starts_with(|it: char| "\"{[-".contains(it) || it.is_ascii_digit()));
        let is_unfinished = |error: serde_json::Error| error.is_eof();
        if opens_json
            && serde_json::from_str::<serde::de::IgnoredAny>(sample)
                .map_or_else(is_unfinished, |_| true)
        {
            return Self::Json;
        }
        let returns = sample.matches('\r').count();
        let end_lines = !sample.contains('\n') && line_breaks(&*cleaned(sample)) > returns / 2;
        if end_lines { Self::Returns } else { Self::Plain }
    }

    /// The lines of `text`, each with its end.
    pub(crate) fn lines(self, mut text: &str) -> impl Iterator<Item = &str> {
        let mut breaks = Breaks::new(self);
        std::iter::from_fn(move || {
            let line;
            (line, text) = text.split_at(breaks.next(text.as_bytes()).unwrap_or(text.len()));
            (!line.is_empty()).then_some(line)
        })
    }

    pub(crate) fn breaks_in(self, text: &str) -> usize {
        Breaks::new(self).count(text.as_bytes())
    }

    /// `line` with its end as LF or CRLF, and with what it holds of a string of many lines
    /// unescaped, each such part on a line of its own. `in_string` is [`Self::ends_in_string`] of
    /// the line before.
    pub(crate) fn unfolded(self, line: &str, in_string: bool) -> Cow<'_, str> {
        if self == Self::Returns {
            let line = line.strip_prefix('\n').unwrap_or(line);
            return line.strip_suffix('\r').map_or(line.into(), |body| format!("{body}\n").into());
        }
        let goes_on = self.ends_in_string(line);
        if self == Self::Plain || !(in_string || goes_on) {
            return line.into();
        }
        let mut quotes =
            memchr::memchr_iter(b'"', line.as_bytes()).filter(|&at| !is_escaped(line, at));
        let Some(first) = quotes.next() else { return unescaped(line) };
        let last = quotes.next_back().unwrap_or(first);
        let (rest, opened) =
            line.split_at(if goes_on { last.saturating_add(1) } else { line.len() });
        let (closed, between) = rest.split_at(if in_string { first } else { 0 });
        let parts = [unescaped(closed), between.into(), unescaped(opened)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n").into()
    }

    pub(crate) fn ends_line(self, text: &str) -> bool {
        text.ends_with(if self == Self::Returns { '\r' } else { '\n' }) || self.ends_in_string(text)
    }

    pub(crate) fn ends_in_string(self, line: &str) -> bool {
        self == Self::Json && line.ends_with('n') && is_escaped(line, line.len().saturating_sub(1))
    }

    /// Some lines, as the model is shown them.
    pub(crate) fn shown(self, text: &str, mut in_string: bool) -> String {
        let unfold = |line| {
            self.unfolded(line, std::mem::replace(&mut in_string, self.ends_in_string(line)))
        };
        cleaned(&self.lines(text).map(unfold).collect::<String>()).into_owned()
    }
}

fn is_escaped(text: &str, at: usize) -> bool {
    text.as_bytes().iter().take(at).rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// Part of a JSON string. One that was cut inside an escape stays as it is.
fn unescaped(part: &str) -> Cow<'_, str> {
    serde_json::from_str::<String>(&format!("\"{part}\"")).map_or(part.into(), Cow::Owned)
}

/// Finds the ends of lines in bytes that come in pieces.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Breaks {
    form: Form,
    after_backslash: bool,
    /// Whether the last line that ended did so inside a JSON string.
    pub(crate) in_string: bool,
}

impl Breaks {
    pub(crate) const fn new(form: Form) -> Self {
        Self { form, after_backslash: false, in_string: false }
    }

    /// Passes `bytes` up to the end of the first line and says where that is, or passes them all.
    pub(crate) fn next(&mut self, bytes: &[u8]) -> Option<usize> {
        let last = match self.form {
            Form::Plain => memchr::memchr(b'\n', bytes),
            Form::Returns => memchr::memchr(b'\r', bytes),
            Form::Json => bytes.iter().position(|&byte| {
                let is_escaped = self.after_backslash;
                self.after_backslash = byte == b'\\' && !is_escaped;
                let ends_line = byte == b'\n' || (is_escaped && byte == b'n');
                self.in_string = if ends_line { byte == b'n' } else { self.in_string };
                ends_line
            }),
        };
        last.map(|at| at.saturating_add(1))
    }

    /// Passes all of `bytes`, and counts the lines that end in them.
    pub(crate) fn count(&mut self, mut bytes: &[u8]) -> usize {
        if self.form == Form::Plain {
            return line_breaks(bytes);
        }
        std::iter::from_fn(|| bytes.split_off(..self.next(bytes)?)).count()
    }
}
