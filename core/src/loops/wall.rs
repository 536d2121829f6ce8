//! A wall is a failure that stays the same while the arguments change.

use twox_hash::XxHash3_64;

use super::answer::Answer;
use super::detail::split_last_line;
use super::ladder::Doubt;
use super::quoted::Quoted;
use super::wording::failure_in;

/// A shorter number in a failure is taken to be a count or a code.
const SERIAL_DIGITS: usize = 4;
/// Room for a program's name before its process id.
const PROGRAM_BYTES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Wall {
    /// The hash of the failure without its stamps.
    pub(super) exact: u64,
    /// And without the words that it quotes from the arguments, its serial numbers and a counter.
    pub(super) loose: u64,
    pub(super) doubt: Doubt,
}

impl Wall {
    pub(super) fn of(
        tool: &str,
        answer: &Answer,
        is_error: Option<bool>,
        args: &Quoted,
        is_numbered: bool,
    ) -> Option<Self> {
        if !is_error.unwrap_or(answer.opens_as_failure) {
            return None;
        }
        let text = answer.detail.as_ref().and_then(|detail| detail.text.as_deref());
        let was_asked = |word: &[u8]| args.has(word) || is_deed_of(tool, word);
        let doubt = match (is_error, text) {
            (Some(_), _) => Doubt::None,
            (None, Some(text)) => failure_in(text, was_asked)?,
            (None, None) => Doubt::Mentioned,
        };
        let seed = XxHash3_64::oneshot(tool.as_bytes());
        let exact = XxHash3_64::oneshot_with_seed(seed, &answer.bare.to_le_bytes());
        let loose = match text {
            // A parser words this in many ways, by where the text ends.
            _ if args.is_unfinished() => seed,
            Some(text) if is_numbered => {
                args.hash_without(!seed, &without_serials(split_last_line(text).0))
            }
            Some(text) => args.hash_without(!seed, &without_serials(text)),
            None => exact,
        };
        Some(Self { exact, loose, doubt })
    }

    pub(super) const fn hashes(self) -> [u64; 2] {
        [self.exact, self.loose]
    }
}

/// `denied` is what `deny_request` was asked for.
fn is_deed_of(tool: &str, word: &[u8]) -> bool {
    let verb = tool.split(|letter: char| !letter.is_ascii_lowercase()).next().unwrap_or_default();
    let stem = verb.as_bytes().split_last().map(|(_, stem)| stem).unwrap_or_default();
    stem.len() >= 3 && word.to_ascii_lowercase().starts_with(stem)
}

/// Drops `group 5113` and `(node:5113)`, but not `1200 errors`, `line 1200` or `a.rs:1200`.
fn without_serials(text: &[u8]) -> Vec<u8> {
    let mut kept: Vec<u8> = Vec::with_capacity(text.len());
    let mut runs = text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).peekable();
    while let Some(run) = runs.next() {
        let is_count =
            matches!(runs.peek(), Some([b' ', letter, ..]) if letter.is_ascii_lowercase());
        let recent = kept.split_at(kept.len().saturating_sub(PROGRAM_BYTES)).1;
        let word = recent.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
        let is_place = kept.ends_with(b"line ")
            || word.last().is_some_and(u8::is_ascii_alphanumeric)
            || word.ends_with(b":") && !word.starts_with(b"(");
        let is_number = run.first().is_some_and(u8::is_ascii_digit);
        if !is_number || run.len() < SERIAL_DIGITS || is_count || is_place {
            kept.extend_from_slice(run);
        }
    }
    kept
}
