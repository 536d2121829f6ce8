//! The words of a call's arguments, to tell what an answer says from what it only quotes.

use foldhash::HashSet;
use twox_hash::XxHash3_64;

use super::key::Quotable;
use super::noise::without_stamps;

/// The strings and numbers of a call's arguments, as one text.
#[derive(Clone, Debug, Default)]
pub(super) struct Quoted {
    text: String,
    /// The arguments begin as a JSON object, and are not JSON.
    pub(super) is_unfinished: bool,
}

impl Quoted {
    pub(super) fn new(arguments: &Quotable) -> Self {
        let mut text = String::from_utf16_lossy(&arguments.text);
        text.extend(arguments.numbers.iter().map(|number| format!(" {number}")));
        Self { text, is_unfinished: arguments.is_unfinished }
    }

    /// The hash of those of `answer_words` that are not words of the arguments.
    pub(super) fn hash_without<'a>(
        &self,
        seed: u64,
        answer_words: impl Iterator<Item = &'a [u8]>,
    ) -> u64 {
        let quoted: HashSet<_> = words(&self.text).collect();
        let own: Vec<_> = answer_words.filter(|word| !quoted.contains(word)).collect();
        XxHash3_64::oneshot_with_seed(seed, &own.join(&b' '))
    }

    /// The hash of a failure without its stamps and without what it quotes.
    pub(super) fn hash_of_failure(&self, seed: u64, text: &str) -> u64 {
        // A stamp may end inside a quoted word, so the arguments are cut in the same places.
        let text_of_both = format!("{} {}", self.text, without_stamps(&self.text));
        let both = Self { text: text_of_both, ..*self };
        both.hash_without(seed, words(&without_stamps(text)))
    }
}

/// A word also ends where ASCII does, since some scripts put no spaces around a name.
pub(super) fn words(text: &str) -> impl Iterator<Item = &[u8]> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    words.flat_map(|word| word.as_bytes().chunk_by(|a, b| a.is_ascii() == b.is_ascii()))
}
