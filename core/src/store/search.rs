//! Pages of matches, with their line numbers.

use std::ops::{ControlFlow, Range};

use super::page::{SavedLine, SavedPage, SavedText};
use super::pattern::SearchPattern;
use super::tool::{CHAR_OFFSET, N_LINES, PATTERN};
use crate::preview::{PageBudget, cleaned, first_bytes, is_plain};
use crate::text::{char_count, first_chars, inert, last_chars};

/// A line up to this long is shown whole. Of a longer one, this much is shown around each match.
const SHOWN_CHARS: usize = 500;
/// A long line is searched in pieces, so that the search can stop between two.
const PIECE_BYTES: usize = 1 << 16;
/// A match that begins in one piece may reach this far into the next.
const OVERLAP_BYTES: usize = 4_096;

const ONLY_AS_TEXT: &str = "The pattern was searched as plain text: as a regular expression it is \
    invalid, too large, or uses look-around or back-references.";
const STOPPED_EARLY: &str = "The search stopped early, because it is slow. Go on as below, or use a \
    simpler pattern, without large counts such as {0,2000}.";
const NO_MATCH: &str = "Nothing matches. Letter case counts, unless the pattern starts with (?i).";

/// `Break` has the byte of the text at which the next page begins.
type Progress = ControlFlow<usize>;

/// The matches of `source` from byte `start` on: at most `limit`, and as many as fit `budget`.
pub(super) fn search(
    saved: SavedText<'_>,
    start: usize,
    source: &str,
    limit: Option<usize>,
    mut budget: PageBudget,
) -> Result<SavedPage, String> {
    let pattern = SearchPattern::new(source).map_err(|error| error.to_string())?;
    budget.spend(&inert(&serde_json::Value::from(source).to_string()));
    budget.spend(if pattern.only_as_text { ONLY_AS_TEXT } else { STOPPED_EARLY });
    let mut search = TextSearch {
        saved,
        start,
        limit,
        shown_chars: SHOWN_CHARS.min(budget.chars / 2).max(2),
        budget,
        found: Vec::new(),
        stopped_early: false,
        counted: (0, 0),
        pattern,
    };
    let resume_at = saved.lines_from(start).try_for_each(|line| search.line(&line)).break_value();
    let next = resume_at.map(|at| {
        let args = [(PATTERN, source.into()), (CHAR_OFFSET, search.char_offset(at).into())];
        args.into_iter().chain(limit.map(|limit| (N_LINES, limit.into()))).collect()
    });
    let warning = search.pattern.only_as_text.then_some(ONLY_AS_TEXT);
    let ending = if search.stopped_early {
        Some(STOPPED_EARLY)
    } else {
        search.found.is_empty().then_some(NO_MATCH)
    };
    let lines: Vec<_> =
        warning.into_iter().chain(search.found.iter().map(String::as_str)).chain(ending).collect();
    Ok(SavedPage { text: lines.join("\n"), next })
}

struct TextSearch<'a> {
    saved: SavedText<'a>,
    start: usize,
    pattern: SearchPattern,
    limit: Option<usize>,
    shown_chars: usize,
    budget: PageBudget,
    found: Vec<String>,
    stopped_early: bool,
    /// A byte and the characters before it, so that none is counted twice.
    counted: (usize, usize),
}

impl TextSearch<'_> {
    fn line(&mut self, line: &SavedLine<'_>) -> Progress {
        let text =
            if line.number == 1 { line.text.trim_start_matches('\u{feff}') } else { line.text };
        let origin = line.start.saturating_add(line.text.len().saturating_sub(text.len()));
        let is_as_shown =
            is_plain(text) && self.saved.line_ends.unfold(text, line.in_string) == text;
        let mut from = self.start.saturating_sub(origin);
        while from < text.len() {
            let at = origin.saturating_add(from);
            if at.saturating_sub(self.start) >= self.pattern.max_bytes {
                self.stopped_early = true;
                return Progress::Break(at);
            }
            let piece = first_bytes(&text[from..], PIECE_BYTES.min(self.pattern.max_bytes));
            let end = from.saturating_add(piece.len());
            from = if is_as_shown {
                let reach = first_bytes(text, end.saturating_add(OVERLAP_BYTES));
                self.matches(reach, from..end, line.number, |at| origin.saturating_add(at))?
                    .max(end)
            } else {
                // What is shown has other offsets, so the seam is put where no match is likely.
                let seam = piece
                    .rfind('\r')
                    .or_else(|| piece.rfind(' '))
                    .filter(|&at| at > piece.len() / 2);
                let piece = &piece[..seam.filter(|_| end < text.len()).unwrap_or(piece.len())];
                self.resolved_piece(piece, at, line)?;
                from.saturating_add(piece.len())
            };
        }
        Progress::Continue(())
    }

    /// Searches what the model would be shown of `piece`, which begins at byte `origin`.
    fn resolved_piece(&mut self, piece: &str, origin: usize, line: &SavedLine<'_>) -> Progress {
        let unfolded = self.saved.line_ends.unfold(piece, line.in_string);
        let mut passed = 0_usize;
        let progress = cleaned(&unfolded).split_inclusive('\n').try_for_each(|shown| {
            let shown_start = passed;
            passed = passed.saturating_add(shown.len());
            // Resolving only takes characters away, so a word stands no earlier in the piece.
            let byte_of = |at: usize| {
                let word =
                    shown[at..].split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
                let earliest = first_bytes(piece, shown_start.saturating_add(at)).len();
                let further = piece[earliest..].find(word).unwrap_or(0);
                origin.saturating_add(earliest).saturating_add(further)
            };
            self.matches(shown, 0..shown.len(), line.number, byte_of).map_continue(drop)
        });
        // A page must not end where it began.
        progress
            .map_break(|at| if at > self.start { at } else { origin.saturating_add(piece.len()) })
    }

    /// Adds the matches that begin in `range` of `line`, for whose bytes `byte_of` gives those of the
    /// whole text. Goes on with the byte of `line` up to which they have been shown.
    fn matches(
        &mut self,
        line: &str,
        range: Range<usize>,
        number: usize,
        byte_of: impl Fn(usize) -> usize,
    ) -> ControlFlow<usize, usize> {
        let (line, shown_chars, mut from) =
            (line.trim_end_matches(['\n', '\r']), self.shown_chars, range.start);
        while line.is_char_boundary(from)
            && let Some(found) = self.pattern.regex.find_at(line, from)
            && found.start() < range.end
        {
            if range.start == 0 && line.len() / 3 <= shown_chars && char_count(line) <= shown_chars
            {
                self.add(format!("{number}\t{line}"), byte_of(0))?;
                return ControlFlow::Continue(line.len());
            }
            let (before, rest) = line.split_at(found.start());
            let before = last_chars(before, shown_chars / 4);
            let rest = first_chars(rest, shown_chars.saturating_sub(shown_chars / 4));
            let offset = self.char_offset(byte_of(found.start().saturating_sub(before.len())));
            let passed = first_chars(rest, (shown_chars / 2).max(2));
            let shown = if found.len() <= rest.len() {
                rest.to_owned()
            } else {
                format!("{passed} [...] {}", last_chars(found.as_str(), shown_chars / 4))
            };
            self.add(
                format!("{number}\t[{CHAR_OFFSET} {offset}] {before}{shown}"),
                byte_of(found.start()),
            )?;
            // A match that the cut may have split is shown again, whole, in the next excerpt.
            from = found.start().saturating_add(passed.len().max(found.len()).max(1));
        }
        ControlFlow::Continue(from)
    }

    /// Adds the match at byte `at`, unless the page is full. The first is added in any case.
    fn add(&mut self, entry: String, at: usize) -> Progress {
        if Some(self.found.len()) == self.limit || !self.budget.try_spend(&[&entry, "\n"]) {
            if !self.found.is_empty() {
                return Progress::Break(at);
            }
            self.budget.spend(&entry);
        }
        self.found.push(entry);
        Progress::Continue(())
    }

    fn char_offset(&mut self, at: usize) -> usize {
        let ((byte, chars), text) = (self.counted, self.saved.text);
        let chars = match text.get(byte..at) {
            Some(between) => chars.saturating_add(char_count(between)),
            None => chars.saturating_sub(char_count(&text[at..byte])),
        };
        self.counted = (at, chars);
        chars
    }
}
