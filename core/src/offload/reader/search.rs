//! Pages of matches, with their line numbers.

use std::io;

use regex::{Regex, RegexBuilder};

use super::Page;
use super::cursor::Cursor;
use super::tool::{CHAR_OFFSET, N_LINES, PATTERN};
use crate::text::{char_count, first_chars, inert, last_chars};

/// A line up to this long is shown whole. Of a longer one, this much is shown around each match.
const SHOWN_CHARS: usize = 500;
/// A long line is searched in pieces, which overlap so that a match across a seam is found.
const PIECE_CHARS: usize = 1 << 16;
const OVERLAP_CHARS: usize = 4_096;
const MAX_REGEX_BYTES: usize = 1 << 24;

const ONLY_AS_TEXT: &str = "The pattern was searched as plain text: as a regular expression it is \
    invalid, too large, or uses look-around or back-references.";

struct Matches<'a> {
    regex: Regex,
    only_as_text: bool,
    pattern: &'a str,
    limit: Option<usize>,
    shown_chars: usize,
    room: usize,
    found: Vec<String>,
}

pub(super) fn matches(
    mut cursor: Cursor,
    pattern: &str,
    limit: Option<usize>,
    room: usize,
) -> io::Result<Page> {
    let (regex, only_as_text) = compile(pattern)?;
    let room = room
        .saturating_sub(inert(&serde_json::Value::from(pattern).to_string()).len())
        .saturating_sub(if only_as_text { ONLY_AS_TEXT.len() } else { 0 });
    let shown_chars = SHOWN_CHARS.min(room / 2).max(2);
    let mut matches =
        Matches { regex, only_as_text, pattern, limit, shown_chars, room, found: Vec::new() };
    let (mut piece, mut searched) = (Vec::new(), 0);
    while !cursor.is_at_end()? {
        let line = cursor.line();
        cursor.read(PIECE_CHARS, true, &mut piece)?;
        let goes_on = cursor.line() == line && !cursor.is_at_end()?;
        let text = String::from_utf8_lossy(&piece);
        let text = if line == 1 { text.trim_start_matches('\u{feff}') } else { &text };
        let held_back = if goes_on { last_chars(text, OVERLAP_CHARS).len() } else { 0 };
        let until = text.len().saturating_sub(held_back);
        if let Some(resume_at) = matches.search(text, searched..until, line, cursor.chars) {
            return Ok(matches.page(Some(resume_at)));
        }
        if goes_on {
            // What precedes the overlap stays as context, for display and for `^` and `\b`.
            let (done, overlap) = text.split_at(until);
            let context = last_chars(done, SHOWN_CHARS);
            searched = context.len();
            piece = [context, overlap].concat().into_bytes();
        } else {
            piece.clear();
            searched = 0;
        }
    }
    Ok(matches.page(None))
}

/// Models often mean `items[0]` or `main(` literally, so the text itself matches too. The flag says
/// whether that is all that can.
fn compile(pattern: &str) -> io::Result<(Regex, bool)> {
    let build = |source: &str| RegexBuilder::new(source).size_limit(MAX_REGEX_BYTES).build();
    let literal = regex::escape(pattern);
    // `.*` at either end finds the same lines, but would hide where in a long one the match is.
    let core = pattern.strip_prefix(".*").unwrap_or(pattern);
    let core = core.strip_suffix(".*").filter(|it| !it.ends_with('\\')).unwrap_or(core);
    let as_regex =
        |source: &str| build(source).and_then(|_| build(&format!("{literal}|(?:{source})")));
    match as_regex(core).or_else(|_| as_regex(pattern)) {
        Ok(regex) => Ok((regex, false)),
        Err(_) => Ok((build(&literal).map_err(io::Error::other)?, true)),
    }
}

impl Matches<'_> {
    /// Adds the matches that begin in `range` of `piece`, which ends at character `end` of the file.
    /// Returns the character to resume at if the page fills up.
    fn search(
        &mut self,
        piece: &str,
        range: std::ops::Range<usize>,
        line: usize,
        end: usize,
    ) -> Option<usize> {
        let text = piece.trim_end_matches(['\n', '\r']);
        let offset_of = |at: usize| end.saturating_sub(char_count(piece.split_at(at).1));
        let mut from = range.start;
        while from <= text.len()
            && let Some(found) = self.regex.find_at(text, from).filter(|it| it.start() < range.end)
        {
            if range.start == 0 && char_count(text) <= self.shown_chars {
                return (!self.add(format!("{line}\t{text}"))).then(|| offset_of(0));
            }
            let (before, rest) = text.split_at(found.start());
            let before = last_chars(before, self.shown_chars / 4);
            let rest = first_chars(rest, self.shown_chars.saturating_sub(self.shown_chars / 4));
            let offset = offset_of(found.start().saturating_sub(before.len()));
            let passed = first_chars(rest, self.shown_chars / 2);
            let shown = if found.len() <= rest.len() {
                rest.to_owned()
            } else {
                format!("{passed} [...] {}", last_chars(found.as_str(), self.shown_chars / 4))
            };
            if !self.add(format!("{line}\t[{CHAR_OFFSET} {offset}] {before}{shown}")) {
                return Some(offset_of(found.start()));
            }
            // A match that the cut may have split is shown again, whole, in the next excerpt.
            from = found.start().saturating_add(passed.len().max(found.len()).max(1));
        }
        None
    }

    fn add(&mut self, entry: String) -> bool {
        let chars = char_count(&entry).saturating_add(1);
        let is_full = chars > self.room || Some(self.found.len()) == self.limit;
        if is_full && !self.found.is_empty() {
            return false;
        }
        self.room = self.room.saturating_sub(chars);
        self.found.push(entry);
        true
    }

    fn page(self, resume_at: Option<usize>) -> Page {
        let next = resume_at.map(|offset| {
            let limit = self.limit.map(|limit| (N_LINES, limit.into()));
            let args = [(PATTERN, self.pattern.into()), (CHAR_OFFSET, offset.into())];
            args.into_iter().chain(limit).collect()
        });
        let text = if self.found.is_empty() {
            "Nothing matches. Letter case counts, unless the pattern starts with (?i).".to_owned()
        } else {
            self.found.join("\n")
        };
        Page {
            text: if self.only_as_text { format!("{ONLY_AS_TEXT}\n{text}") } else { text },
            next,
        }
    }
}
