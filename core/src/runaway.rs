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
                    && reads_as_words(&self.passage_twice(period)))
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

    /// The passage may have been met in mid-word, so it is given twice, from a character's start.
    fn passage_twice(&self, period: usize) -> String {
        let passage = self.recent.range(self.recent.len().saturating_sub(period)..);
        let bytes = passage.map(|(byte, _)| *byte).cycle().skip_while(|byte| byte & 0xC0 == 0x80);
        String::from_utf8_lossy(&bytes.take(period.saturating_mul(2)).collect::<Vec<_>>()).into()
    }
}

/// Whether a passage is something said, and not a row, a cell, a divider or encoded bytes.
fn reads_as_words(passage: &str) -> bool {
    let words: Vec<&str> =
        passage.split(|it: char| !it.is_alphabetic()).filter(|word| word.len() > 1).collect();
    let is_table = passage.lines().all(|line| line.contains(['|', '\t', '│']) || line.len() < 2);
    let has_syntax =
        passage.contains(|it: char| it.is_ascii_digit() || "[]{}()<>\"'=".contains(it));
    let is_encoded = passage.lines().all(|line| {
        line.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte))
    });
    if words.is_empty() {
        return passage.trim().is_empty();
    }
    let has_phrase = passage.split(' ').collect::<Vec<_>>().windows(3).any(|run| {
        run.iter().all(|word| !word.is_empty() && word.chars().all(char::is_alphabetic))
    });
    !is_table && !is_encoded && (has_phrase || !has_syntax || !passage.is_ascii())
}
