//! Sees that a reply has become one passage, written over and over.

use std::collections::VecDeque;

use foldhash::HashMap;

/// Words repeated for this many bytes are a loop. A sentence that is asked for a hundred times
/// stays under it. Bytes follow tokens across scripts better than characters do.
const WORDS_BYTES: usize = 4_000;

/// Anything else may be an honest grid, table or encoded file, and gets this many.
const DATA_BYTES: usize = 65_536;

/// However long a passage is, it is no loop before it has been written this often.
const COPIES: usize = 5;

/// The longest passage that is looked for.
const MAX_PERIOD: usize = 8_192;

/// A period is proposed when this many bytes recur. It is long, so that a phrase which recurs
/// inside the passage does not hide the passage.
const GRAM: usize = 256;

/// So many letters in a row are a phrase in Chinese, Japanese or Thai.
const UNSPACED_PHRASE: usize = 5;

/// Base64 is wrapped at this width or more.
const BASE64_LINE: usize = 60;

/// What code fills a list with.
const BLANKS: [&str; 7] = ["none", "null", "nil", "nan", "true", "false", "undefined"];

const HASH_BASE: u64 = 0x9E37_79B9_7F4A_7C15;
#[allow(clippy::cast_possible_truncation, reason = "GRAM is small")]
const LEAVING_WEIGHT: u64 = HASH_BASE.wrapping_pow(GRAM as u32);

/// Watches one stream of text for a loop: an exact repetition, with nothing else between the
/// copies. It takes constant time a byte and bounded memory, and where the stream is cut into
/// pieces makes no difference.
///
/// ```
/// let mut watch = turnguard::RepetitionWatch::new();
/// assert!(!watch.push("First, the facts. "));
/// assert!(watch.push(&"Let me check that once more. ".repeat(200)));
/// ```
#[derive(Debug, Clone, Default)]
pub struct RepetitionWatch {
    /// The latest bytes, each with the hash of the gram that it ends.
    recent: VecDeque<(u8, u64)>,
    /// Where each of those grams last ended.
    ends: HashMap<u64, usize>,
    position: usize,
    repetition: Option<Repetition>,
    looped: bool,
}

/// The last `bytes` bytes are copies of a passage of `period` bytes.
#[derive(Debug, Clone, Copy)]
struct Repetition {
    period: usize,
    bytes: usize,
}

impl RepetitionWatch {
    /// A watch that has seen nothing.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the next piece of the text. True once the text has become a loop, and from then on.
    pub fn push(&mut self, text: &str) -> bool {
        self.looped = self.looped || text.bytes().any(|byte| self.ends_loop(byte));
        self.looped
    }

    fn ends_loop(&mut self, byte: u8) -> bool {
        let continued = self.repetition.filter(|it| self.byte_back(it.period) == Some(byte));
        let recurred = self.remember(byte);
        self.repetition =
            continued.map(|it| Repetition { bytes: it.bytes.saturating_add(1), ..it }).or_else(
                || recurred.map(|period| Repetition { period, bytes: period.saturating_add(GRAM) }),
            );
        self.repetition.is_some_and(|Repetition { period, bytes }| {
            bytes >= DATA_BYTES
                || (bytes == period.saturating_mul(COPIES).max(WORDS_BYTES)
                    && reads_as_words(&self.copies(period)))
        })
    }

    fn byte_back(&self, distance: usize) -> Option<u8> {
        self.recent.get(self.recent.len().checked_sub(distance)?).map(|(byte, _)| *byte)
    }

    /// Adds `byte`, and returns how far back the gram that it ends was last seen.
    fn remember(&mut self, byte: u8) -> Option<usize> {
        let weight = |byte: u8| u64::from(byte).wrapping_add(1);
        let leaving = self.byte_back(GRAM).map_or(0, weight).wrapping_mul(LEAVING_WEIGHT);
        let before = self.recent.back().map_or(0, |(_, hash)| *hash);
        let hash = before.wrapping_mul(HASH_BASE).wrapping_add(weight(byte)).wrapping_sub(leaving);

        self.position = self.position.wrapping_add(1);
        let last_end = self.ends.insert(hash, self.position);
        if self.recent.len() == MAX_PERIOD
            && let Some((_, oldest)) = self.recent.pop_front()
            && self.ends.get(&oldest) == Some(&self.position.wrapping_sub(MAX_PERIOD))
        {
            self.ends.remove(&oldest);
        }
        self.recent.push_back((byte, hash));
        last_end.map(|end| self.position.wrapping_sub(end))
    }

    /// The passage may have been met in mid-word, so this gives several copies, from a character's start.
    fn copies(&self, period: usize) -> String {
        let passage = self.recent.range(self.recent.len().saturating_sub(period)..);
        let bytes = passage.map(|(byte, _)| *byte).cycle().skip_while(|byte| byte & 0xC0 == 0x80);
        String::from_utf8_lossy(&bytes.take(period.saturating_mul(3).max(GRAM)).collect::<Vec<_>>())
            .into()
    }
}

/// Whether a passage is something said, and not a row, a cell, a divider or encoded bytes.
fn reads_as_words(passage: &str) -> bool {
    // A call's arguments are JSON text.
    let passage = &passage.replace("\\n", "\n").replace("\\t", "\t");
    if !passage.contains(char::is_alphanumeric) {
        // Nobody draws with blank space, or with one endless line of exclamations or faces.
        let exclaims = |it: char| matches!(it, ' ' | '!' | '?' | '！' | '？' | '\u{1f300}'..'\u{1f780}' | '\u{1f900}'..);
        return passage.trim().is_empty() || passage.chars().all(exclaims);
    }
    let ends_row = |line: &str| line.trim_end().ends_with(['|', '│']);
    let is_table = passage.split_inclusive('\n').any(|line| line.ends_with('\n') && ends_row(line));
    let has_cells = passage.contains("',")
        || passage.contains('\t') && passage.contains('\n')
        || passage.split(',').skip(1).any(|it| it.starts_with(char::is_alphanumeric));
    !is_table
        && (has_sentence(passage) || !has_cells && (has_phrase(passage) || is_bare_words(passage)))
}

/// A word, and somewhere the end of a sentence.
fn has_sentence(passage: &str) -> bool {
    let mut pairs = passage.chars().zip(passage.chars().skip(1));
    let is_stop = |(mark, next): (char, char)| {
        "。！？।".contains(mark) || ".!?".contains(mark) && next.is_whitespace()
    };
    pairs.any(is_stop) && has_word(passage)
}

/// A word that is no constant, and nothing that code fills a list with.
fn has_word(passage: &str) -> bool {
    let is_said = |word: &&str| {
        word.chars().nth(1).is_some()
            && !word.chars().all(char::is_uppercase)
            && !BLANKS.iter().any(|it| it.eq_ignore_ascii_case(word))
    };
    // The first and the last word may be halves.
    let words: Vec<&str> = passage.split(|it| !is_letter(it)).collect();
    matches!(&words[..], [_, whole @ .., _] if whole.iter().any(is_said))
}

/// Vowel and tone marks are part of a word, though not all of them are alphabetic.
fn is_letter(letter: char) -> bool {
    letter.is_alphabetic() || ('\u{300}'..'\u{2000}').contains(&letter)
}

/// Three different words in a row, or a run of letters in a script that may have no spaces.
fn has_phrase(passage: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(is_letter) && word.chars().all(|it| is_letter(it) || "'’".contains(it))
    };
    let words: Vec<&str> = passage.split(' ').collect();
    let spaced = words.windows(3).any(|run| {
        let [first, second, last] = *run else { return false };
        let run = [first, second, last.trim_end_matches(['.', ',', '!', '?', ':', '\n'])];
        let differ = first != second && second != run[2] && first != run[2];
        differ && run.into_iter().all(is_word) && run.iter().any(|word| word.len() > 1)
    });
    let mut unspaced = passage.split(|it: char| it.is_ascii() || !is_letter(it));
    spaced || unspaced.any(|run| run.chars().count() >= UNSPACED_PHRASE)
}

/// A word or two with no sign of code, a grid or base64 around them.
fn is_bare_words(passage: &str) -> bool {
    let is_syntax = |it: char| it.is_ascii_digit() || "[]{}()<>\"=|:".contains(it);
    let has_names = passage.split('.').skip(1).any(|it| it.starts_with(char::is_uppercase));
    let is_laid_out = passage.contains('\n')
        && passage.lines().any(|line| line.starts_with("  ") || line.split(' ').nth(2).is_some());
    let is_encoded = passage.is_ascii()
        && !passage.contains([' ', '.'])
        && (!passage.contains('\n') || passage.lines().any(|line| line.len() >= BASE64_LINE));
    !(passage.contains(is_syntax) || has_names || is_laid_out || is_encoded) && has_word(passage)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(bytes: usize, seed: u64) -> String {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..bytes).map(|at| if at % 5 == 4 { ' ' } else { rng.lowercase() }).collect()
    }

    #[test]
    fn a_passage_of_any_length_is_caught_at_its_limit() {
        for period in [15, 255, 256, 257, 800, 801, 3000, MAX_PERIOD] {
            let text = words(period, 1).repeat(300);
            let limit = period.saturating_mul(COPIES).max(WORDS_BYTES);
            let mut watch = RepetitionWatch::new();
            watch.push(&format!("{}#", words(10_000, 2)));
            let (before, last) = text[..limit].split_at(limit.saturating_sub(1));
            assert_eq!((watch.push(before), watch.push(last)), (false, true), "{period}");
        }
    }

    #[test]
    fn memory_does_not_grow_with_the_text() {
        let mut watch = RepetitionWatch::new();
        assert!(!watch.push(&words(1_000_000, 3)));
        assert!(watch.recent.len().max(watch.ends.len()) <= MAX_PERIOD);
    }
}
