//! Sees that a reply has stopped bringing anything new.
//!
//! Text is split into passages: lines and sentences. A passage that the reply has not had before is
//! new, and starts the count again. The bytes of the others add up, in whatever order they come.

use foldhash::HashMap;

use crate::event::ReplyPart;
use crate::options::Runaway;

/// Repetition may be what was asked for: filler, placeholders, a label for each row. This is more
/// than anyone asks for, and about 8,000 tokens.
const RUNAWAY_BYTES: usize = 32_768;

/// Nobody asks for repetition in thinking, though a grid or a table may be copied into it.
const THINKING_BYTES: usize = 16_384;
const THINKING_SENTENCE_BYTES: usize = 8_000;

/// Sentences repeated for this long are worth an event. One that is asked for a hundred times
/// stays under it.
const LIKELY_SENTENCE_BYTES: usize = 4_000;

/// Whitespace in a row. A blank drawing of 80 by 50 characters stays under it.
const WHITESPACE_BYTES: usize = 8_000;

/// A passage counts from this copy on, since a reply may hold several drafts of one long file.
const FIRST_COUNTED_COPY: u8 = 5;

/// A longer passage ends with its next word, or at twice this if it has none.
const PASSAGE_BYTES: usize = 96;

/// What a call takes besides its name and arguments.
const CALL_FRAME_BYTES: usize = 64;

/// After so many different passages, all are forgotten.
const MAX_PASSAGES: usize = 16_384;

/// How sure it is that a reply has run away, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Repetition {
    #[default]
    None,
    /// It is worth an event, but may be what was asked for.
    Likely,
    /// It would be certain, were it not in a call's arguments, which may hold any file.
    InArguments,
    Certain,
}

impl Repetition {
    /// Whether to hang up on it, under the `runaway` option.
    pub(crate) fn ends_reply(self, option: Runaway) -> bool {
        match option {
            Runaway::All => self >= Self::InArguments,
            Runaway::Text => self == Self::Certain,
            Runaway::None => false,
        }
    }
}

/// Watches the text, the thinking and the calls of one reply, each by itself.
#[derive(Debug, Default)]
pub(crate) struct ReplyWatch {
    text: TextWatch,
    thinking: TextWatch,
    /// Of the latest call only: calls that resemble each other are no loop.
    arguments: TextWatch,
    latest_call: Passage,
    calls: SeenPassages,
}

impl ReplyWatch {
    /// Takes the next piece of a part. That of a call is a piece of the latest call's arguments.
    pub(crate) fn push(&mut self, part: ReplyPart, piece: &str) -> Repetition {
        let watch = match part {
            ReplyPart::Text => &mut self.text,
            ReplyPart::Thinking => &mut self.thinking,
            ReplyPart::Call => {
                self.latest_call.extend(piece);
                &mut self.arguments
            }
        };
        watch.push(part, piece)
    }

    /// Starts a call, which ends the one before it. Each call is one passage.
    pub(crate) fn begin_call(&mut self, name: &str) -> Repetition {
        let ended = std::mem::take(&mut self.latest_call);
        self.calls.add(ended.hash, ended.bytes.saturating_add(CALL_FRAME_BYTES));
        self.latest_call.extend(name);
        self.arguments = TextWatch::default();
        if self.calls.stale_bytes >= RUNAWAY_BYTES { Repetition::Certain } else { Repetition::None }
    }
}

/// Watches one stream of text, and tells when it has stopped bringing anything new: after 4 KB of
/// sentences that it has had before, 8 KB of whitespace, or 32 KB of any other known lines.
///
/// It takes constant time a byte and bounded memory, and where the stream is cut into pieces makes
/// no difference.
///
/// ```
/// let mut watch = turnguard::RepetitionWatch::new();
/// assert!(!watch.push("First, the facts. "));
/// assert!(watch.push(&"Let me check that once more. ".repeat(200)));
/// ```
#[derive(Debug, Clone, Default)]
pub struct RepetitionWatch {
    text: TextWatch,
    has_looped: bool,
}

impl RepetitionWatch {
    /// A watch that has seen nothing.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the next piece of the text. True once the text has become a loop, and from then on.
    pub fn push(&mut self, text: &str) -> bool {
        self.has_looped =
            self.has_looped || self.text.push(ReplyPart::Text, text) > Repetition::None;
        self.has_looped
    }
}

#[derive(Debug, Clone, Default)]
struct TextWatch {
    passage: Passage,
    seen: SeenPassages,
    /// A hash of the last 64 labels in a row. A few labels say something new by their order.
    labels: u64,
    /// The stale bytes of the sentence that has not ended yet.
    open_sentence_bytes: usize,
    /// How many of the stale bytes in `seen` are in sentences.
    sentence_bytes: usize,
    whitespace_bytes: usize,
    previous: char,
    is_in_string: bool,
    is_escaped: bool,
}

impl TextWatch {
    /// The most that the text came to anywhere in `piece`.
    fn push(&mut self, part: ReplyPart, piece: &str) -> Repetition {
        let after_each = piece.chars().map(|letter| {
            self.read(letter);
            self.repetition(part)
        });
        after_each.max().unwrap_or_default()
    }

    fn repetition(&self, part: ReplyPart) -> Repetition {
        let (stale, sentences) = (self.seen.stale_bytes, self.sentence_bytes);
        match part {
            _ if self.whitespace_bytes >= WHITESPACE_BYTES => Repetition::Certain,
            ReplyPart::Text if stale >= RUNAWAY_BYTES => Repetition::Certain,
            ReplyPart::Call if stale >= RUNAWAY_BYTES => Repetition::InArguments,
            ReplyPart::Thinking
                if stale >= THINKING_BYTES || sentences >= THINKING_SENTENCE_BYTES =>
            {
                Repetition::Certain
            }
            _ if sentences >= LIKELY_SENTENCE_BYTES => Repetition::Likely,
            _ => Repetition::None,
        }
    }

    fn read(&mut self, letter: char) {
        let previous = std::mem::replace(&mut self.previous, letter);
        let is_escaped = std::mem::replace(&mut self.is_escaped, false);
        match letter {
            _ if is_escaped => {}
            '\\' => self.is_escaped = true,
            '"' => self.is_in_string = !self.is_in_string,
            // No string of JSON holds one, so a stray quote in prose is soon forgotten.
            '\n' => self.is_in_string = false,
            _ => {}
        }
        self.whitespace_bytes = if letter.is_whitespace() && !self.is_in_string {
            self.whitespace_bytes.saturating_add(letter.len_utf8())
        } else {
            0
        };
        self.passage.push(letter);

        let ends_line = letter == '\n' || (is_escaped && letter == 'n');
        let follows_stop = matches!(previous, '.' | '!' | '?');
        let ends_sentence = matches!(letter, '。' | '！' | '？' | '।')
            || (follows_stop && (letter.is_whitespace() || letter == '\\'));
        let is_long = self.passage.bytes >= PASSAGE_BYTES
            && (!letter.is_alphanumeric() || self.passage.bytes / 2 >= PASSAGE_BYTES);
        if ends_sentence || ends_line || is_long {
            self.end_passage(ends_sentence);
        }
        if ends_line {
            self.open_sentence_bytes = 0;
        }
    }

    fn end_passage(&mut self, ends_sentence: bool) {
        let passage @ Passage { bytes, has_letter, .. } = std::mem::take(&mut self.passage);
        let hash = if passage.words == 0 {
            // Whitespace is never new, however it is mixed.
            0
        } else if passage.is_label() && !ends_sentence {
            self.labels = (self.labels << 1).wrapping_add(passage.hash);
            self.labels
        } else {
            self.labels = 0;
            passage.hash
        };
        let Some(stale_bytes) = self.seen.add(hash, bytes) else {
            (self.sentence_bytes, self.open_sentence_bytes) = (0, 0);
            return;
        };
        self.open_sentence_bytes = self.open_sentence_bytes.saturating_add(stale_bytes);
        if ends_sentence {
            let sentence = std::mem::take(&mut self.open_sentence_bytes);
            // A row of dots is no sentence.
            let counted = if has_letter { sentence } else { 0 };
            self.sentence_bytes = self.sentence_bytes.saturating_add(counted);
        }
    }
}

/// A line, a sentence or a call, as far as it has come.
#[derive(Debug, Clone, Copy, Default)]
struct Passage {
    hash: u64,
    bytes: usize,
    has_letter: bool,
    /// Its first character that is not whitespace.
    first: Option<char>,
    words: usize,
    is_in_word: bool,
}

impl Passage {
    fn push(&mut self, letter: char) {
        const ODD_CONSTANT: u64 = 0x9E37_79B9_7F4A_7C15;
        self.hash = (self.hash.rotate_left(23) ^ u64::from(letter)).wrapping_mul(ODD_CONSTANT);
        self.bytes = self.bytes.saturating_add(letter.len_utf8());
        self.has_letter = self.has_letter || letter.is_alphabetic();
        let was_in_word = std::mem::replace(&mut self.is_in_word, !letter.is_whitespace());
        if self.is_in_word && !was_in_word {
            self.first.get_or_insert(letter);
            self.words = self.words.saturating_add(1);
        }
    }

    /// One short word, alone or after its key in JSON.
    fn is_label(self) -> bool {
        self.bytes < PASSAGE_BYTES
            && (self.words == 1 || self.words == 2 && self.first == Some('"'))
    }

    fn extend(&mut self, text: &str) {
        text.chars().for_each(|letter| self.push(letter));
    }
}

/// The passages so far.
#[derive(Debug, Clone, Default)]
struct SeenPassages {
    copies: HashMap<u64, u8>,
    /// The bytes of the counted copies since the last new passage.
    stale_bytes: usize,
}

impl SeenPassages {
    /// Adds a passage, and returns how many of its bytes count, or `None` if it is new.
    fn add(&mut self, hash: u64, bytes: usize) -> Option<usize> {
        if self.copies.len() >= MAX_PASSAGES {
            self.copies.clear();
        }
        let copies = self.copies.entry(hash).or_default();
        *copies = copies.saturating_add(1);
        let counted = (*copies > 1).then_some(if *copies < FIRST_COUNTED_COPY { 0 } else { bytes });
        self.stale_bytes = counted.map_or(0, |bytes| self.stale_bytes.saturating_add(bytes));
        counted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ReplyPart::{Call, Text, Thinking};

    /// After how many kilobytes of `pieces` the watch comes to `level`, within 200 KB.
    fn reached(part: ReplyPart, level: Repetition, pieces: &[&str]) -> Option<usize> {
        let (mut rng, mut watch) = (fastrand::Rng::with_seed(1), ReplyWatch::default());
        let mut bytes = 0_usize;
        while bytes < 200_000 {
            let piece = pieces[rng.usize(..pieces.len())];
            bytes = bytes.saturating_add(piece.len());
            if watch.push(part, piece) >= level {
                return Some(bytes / 1000);
            }
        }
        None
    }

    const SENTENCES: [&str; 4] = ["I will do it. ", "Starting now. ", "Time to edit! ", "好的。"];

    #[test]
    fn known_sentences_in_any_order_are_told_early_and_end_a_reply_late() {
        assert_eq!(reached(Text, Repetition::Likely, &SENTENCES), Some(4));
        assert_eq!(reached(Text, Repetition::Certain, &SENTENCES), Some(33));
        assert_eq!(reached(Thinking, Repetition::Certain, &SENTENCES), Some(8));
    }

    #[test]
    fn known_lines_are_told_only_when_they_end_a_reply() {
        let lines = ["  background-size: cover;\n", "  color: red;\n"];
        assert_eq!(reached(Text, Repetition::Likely, &lines), Some(32));
        assert_eq!(reached(Thinking, Repetition::Likely, &lines), Some(16));
    }

    #[test]
    fn few_symbols_in_new_orders_are_new() {
        assert_eq!(reached(Thinking, Repetition::Likely, &["0, ", "1, "]), None);
    }

    #[test]
    fn labels_in_a_new_order_are_new() {
        let record = |label| format!("  {{\n    \"label\": \"{label}\"\n  }},\n");
        assert_eq!(reached(Text, Repetition::Likely, &[&record("good"), &record("bad")]), None);
        assert_eq!(reached(Text, Repetition::Likely, &["good\n", "bad\n"]), None);
        assert_eq!(reached(Text, Repetition::Likely, &["good\nbad\n"]), Some(33));
    }

    #[test]
    fn arguments_end_a_reply_only_if_the_option_says_so() {
        assert_eq!(reached(Call, Repetition::InArguments, &SENTENCES), Some(33));
        assert_eq!(reached(Call, Repetition::Certain, &SENTENCES), None);
        let options = [Runaway::None, Runaway::Text, Runaway::All];
        let ends = |repetition: Repetition| options.map(|option| repetition.ends_reply(option));
        assert_eq!(ends(Repetition::Likely), [false, false, false]);
        assert_eq!(ends(Repetition::InArguments), [false, false, true]);
        assert_eq!(ends(Repetition::Certain), [false, true, true]);
    }

    #[test]
    fn whitespace_ends_a_reply_unless_it_is_in_a_string() {
        assert_eq!(reached(Call, Repetition::Certain, &[" ", "\n", "\t\t", "\r\n "]), Some(8));
        let after = |start: &str| {
            ReplyWatch::default().push(Call, &format!("{start}{}", " ".repeat(WHITESPACE_BYTES)))
        };
        assert_eq!(after(r#"{"text":"a \" b"#), Repetition::None);
        assert_eq!(after(r#"{"text":"a \\","#), Repetition::Certain);
    }

    #[test]
    fn four_drafts_of_a_long_file_are_no_runaway() {
        let lines: Vec<_> = (0..3_000).map(|line| format!("Line {line} is here.\n")).collect();
        let (file, mut watch) = (lines.concat(), ReplyWatch::default());
        assert_eq!(watch.push(Thinking, &file.repeat(4)), Repetition::None);
        assert_eq!(watch.push(Thinking, &file), Repetition::Certain);
    }

    #[test]
    fn the_same_calls_over_and_over_end_a_reply_and_different_ones_do_not() {
        let ended_at = |kinds: usize| {
            let mut watch = ReplyWatch::default();
            (0..kinds).cycle().take(2_000).position(|path| {
                let repetition = watch.begin_call("read");
                let arguments = format!(r#"{{"path":"{path}","why":"To see it. "}}"#);
                repetition.max(watch.push(Call, &arguments)) > Repetition::None
            })
        };
        assert_eq!((ended_at(3), ended_at(2_000)), (Some(340), None));
    }

    #[test]
    fn memory_does_not_grow_with_the_text() {
        let mut watch = RepetitionWatch::new();
        assert!(!(0..100_000).any(|line| watch.push(&format!("{line}\n"))));
        assert!(watch.text.seen.copies.len() <= MAX_PASSAGES);
    }
}
