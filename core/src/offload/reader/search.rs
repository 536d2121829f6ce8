//! Pages of matches, with their line numbers.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::cursor::Cursor;
use super::pages::Page;
use super::pattern::Pattern;
use super::tool::{CHAR_OFFSET, N_LINES, PATTERN};
use crate::offload::lines::{cleaned, is_plain};
use crate::offload::room::Room;
use crate::text::{char_count, first_chars, inert, last_chars};

/// A line up to this long is shown whole. Of a longer one, this much is shown around each match.
const SHOWN_CHARS: usize = 500;
/// A long line is searched in pieces, which overlap so that a match across a seam is found.
const PIECE_CHARS: usize = 1 << 16;
const OVERLAP_CHARS: usize = 4_096;
/// The time is checked between pieces, so a costly pattern gets short ones.
const COSTLY_PIECE_CHARS: usize = OVERLAP_CHARS + 2 * SHOWN_CHARS;
/// A search may take this long, and more for each character that it has passed, up to a limit.
/// An ordinary pattern is twenty times as fast.
const LEAST_TIME: Duration = Duration::from_millis(400);
const TIME_PER_CHAR: Duration = Duration::from_nanos(200);
const MOST_TIME: Duration = Duration::from_secs(10);

const ONLY_AS_TEXT: &str = "The pattern was searched as plain text: as a regular expression it is \
    invalid, too large, or uses look-around or back-references.";
const OUT_OF_TIME: &str = "The search stopped early, because it is slow. Go on as below, or use a \
    simpler pattern, without large counts such as {0,2000}.";
const NO_MATCH: &str = "Nothing matches. Letter case counts, unless the pattern starts with (?i).";

struct Matches<'a> {
    pattern: Pattern,
    source: &'a str,
    limit: Option<usize>,
    shown_chars: usize,
    room: Room,
    found: Vec<String>,
    /// The character at which the search began, and when.
    began: (usize, Instant),
    is_out_of_time: bool,
}

pub(super) fn matches(
    mut cursor: Cursor,
    source: &str,
    limit: Option<usize>,
    mut room: Room,
) -> io::Result<Page> {
    let pattern = Pattern::new(source)?;
    let piece_chars = if pattern.is_costly { COSTLY_PIECE_CHARS } else { PIECE_CHARS };
    room.reserve(&inert(&serde_json::Value::from(source).to_string()));
    room.reserve(if pattern.only_as_text { ONLY_AS_TEXT } else { OUT_OF_TIME });
    let shown_chars = SHOWN_CHARS.min(room.chars / 2).max(2);
    let (found, began) = (Vec::new(), (cursor.chars, Instant::now()));
    let mut matches =
        Matches { pattern, source, limit, shown_chars, room, found, began, is_out_of_time: false };
    let (mut piece, mut searched) = (Vec::new(), 0);
    while !cursor.is_at_end()? {
        let (line, in_string) = (cursor.line(), cursor.in_string());
        cursor.read(piece_chars, true, &mut piece)?;
        let goes_on = cursor.line() == line && !cursor.is_at_end()?;
        let text = String::from_utf8_lossy(&piece);
        let text = if line == 1 { text.trim_start_matches('\u{feff}') } else { &text };
        let overlap = if goes_on { last_chars(text, OVERLAP_CHARS) } else { "" };
        let mut until = text.len().saturating_sub(overlap.len());
        let offset_of = |at: usize| cursor.chars.saturating_sub(char_count(text.split_at(at).1));
        let resume_at = if is_plain(text) && cursor.form.unfolded(text, in_string) == text {
            matches.search(text, searched..until, line, offset_of)
        } else {
            // What is shown has other offsets, so the seam is put where no match is likely.
            let seam = overlap.rfind('\r').or_else(|| overlap.rfind(' '));
            until = until.saturating_add(seam.unwrap_or(0));
            let part = text.get(searched..until).unwrap_or_default();
            let shown = cursor.form.unfolded(part, in_string);
            matches.search_shown(&cleaned(&shown), part, line, |at| {
                offset_of(at.saturating_add(searched))
            })
        };
        let passed = offset_of(until);
        // A page that begins inside a redrawn line must not end where it began.
        let resume_at = resume_at.map(|at| if at > began.0 { at } else { passed });
        if resume_at.is_some() || (!cursor.is_at_end()? && matches.runs_out_of_time(passed)) {
            return Ok(matches.page(resume_at.or(Some(passed))));
        }
        // What precedes the overlap stays as context, for display and for `^` and `\b`.
        let (done, overlap) = text.split_at(until);
        let context = if goes_on { last_chars(done, SHOWN_CHARS) } else { "" };
        searched = context.len();
        piece = [context, overlap].concat().into_bytes();
    }
    Ok(matches.page(None))
}

impl Matches<'_> {
    /// Adds the matches that begin in `range` of `piece`, for whose bytes `offset_of` gives the
    /// character of the file. Returns the character to resume at if the page fills up.
    fn search(
        &mut self,
        piece: &str,
        range: Range<usize>,
        line: usize,
        offset_of: impl Fn(usize) -> usize,
    ) -> Option<usize> {
        let text = piece.trim_end_matches(['\n', '\r']);
        let mut from = range.start;
        while let Some(found) =
            text.is_char_boundary(from).then(|| self.pattern.regex.find_at(text, from))?
            && found.start() < range.end
        {
            if range.start == 0 && char_count(text) <= self.shown_chars {
                return (!self.add(format!("{line}\t{text}"))).then(|| offset_of(0));
            }
            let (before, rest) = text.split_at(found.start());
            let before = last_chars(before, self.shown_chars / 4);
            let rest = first_chars(rest, self.shown_chars.saturating_sub(self.shown_chars / 4));
            let offset = offset_of(found.start().saturating_sub(before.len()));
            let passed = first_chars(rest, (self.shown_chars / 2).max(2));
            let shown = if found.len() <= rest.len() {
                rest.to_owned()
            } else {
                format!("{passed} [...] {}", last_chars(found.as_str(), self.shown_chars / 4))
            };
            let is_late = from > range.start && self.runs_out_of_time(offset);
            if is_late || !self.add(format!("{line}\t[{CHAR_OFFSET} {offset}] {before}{shown}")) {
                return Some(offset_of(found.start()));
            }
            // A match that the cut may have split is shown again, whole, in the next excerpt.
            from = found.start().saturating_add(passed.len().max(found.len()).max(1));
        }
        None
    }

    /// The same for the lines that are `shown` for a `part` of the file. A place in them is found
    /// in that part by the word that begins there.
    fn search_shown(
        &mut self,
        shown: &str,
        part: &str,
        line: usize,
        offset_of: impl Fn(usize) -> usize,
    ) -> Option<usize> {
        let mut passed = 0_usize;
        shown.split_inclusive('\n').find_map(|text| {
            // Resolving only takes characters away, so nothing lies earlier in the part.
            let start = passed;
            passed = passed.saturating_add(text.len());
            self.search(text, 0..text.len(), line, |at| {
                let word = text.split_at(at).1.split(|it: char| !it.is_alphanumeric()).next();
                let least = (0..=start.saturating_add(at))
                    .rfind(|&it| part.is_char_boundary(it))
                    .unwrap_or(0);
                let further = part.split_at(least).1.find(word.unwrap_or_default());
                offset_of(least.saturating_add(further.unwrap_or(0)))
            })
        })
    }

    fn runs_out_of_time(&mut self, at: usize) -> bool {
        let passed = at.saturating_sub(self.began.0).try_into().unwrap_or(u32::MAX);
        let allowed = LEAST_TIME.saturating_add(TIME_PER_CHAR.saturating_mul(passed));
        self.is_out_of_time = passed > 0 && self.began.1.elapsed() > allowed.min(MOST_TIME);
        self.is_out_of_time
    }

    fn add(&mut self, mut entry: String) -> bool {
        entry.push('\n');
        let fits = Some(self.found.len()) != self.limit && self.room.take(&entry);
        if !fits && !self.found.is_empty() {
            return false;
        }
        self.room.reserve(if fits { "" } else { &entry });
        self.found.push(entry);
        true
    }

    fn page(self, resume_at: Option<usize>) -> Page {
        let next = resume_at.map(|offset| {
            let limit = self.limit.map(|limit| (N_LINES, limit.into()));
            let args = [(PATTERN, self.source.into()), (CHAR_OFFSET, offset.into())];
            args.into_iter().chain(limit).collect()
        });
        let mut text =
            if self.pattern.only_as_text { format!("{ONLY_AS_TEXT}\n") } else { String::new() };
        text.push_str(&self.found.concat());
        match (self.is_out_of_time, self.found.is_empty()) {
            (true, _) => text.push_str(OUT_OF_TIME),
            (false, true) => text.push_str(NO_MATCH),
            (false, false) => drop(text.pop()),
        }
        Page { text, next }
    }
}
