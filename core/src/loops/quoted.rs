//! The words of a call's arguments, to tell what an answer says from what it only quotes.

use std::cell::OnceCell;

use foldhash::HashSet;
use twox_hash::XxHash3_64;

use super::detail::Blanked;
use super::key::Quotable;

/// Few verdicts need the words, so they are found on first use.
pub(super) struct Quoted<'a> {
    args: &'a Quotable,
    words: OnceCell<HashSet<Vec<u8>>>,
}

impl<'a> Quoted<'a> {
    pub(super) const fn new(args: &'a Quotable) -> Self {
        Self { args, words: OnceCell::new() }
    }

    /// Whether the arguments begin as JSON and are not, as when a reply is cut.
    pub(super) const fn is_unfinished(&self) -> bool {
        self.args.is_unfinished
    }

    /// Whether their first text starts with one of `verbs`, as a command or a statement does.
    pub(super) fn start_with(&self, verbs: &[&str]) -> bool {
        let start = self.args.text.iter().take(24).map_while(|&unit| u8::try_from(unit).ok());
        let start: Vec<_> =
            start.skip_while(u8::is_ascii_whitespace).take_while(u8::is_ascii_alphabetic).collect();
        verbs.iter().any(|verb| start.eq_ignore_ascii_case(verb.as_bytes()))
    }

    pub(super) fn has(&self, word: &[u8]) -> bool {
        self.words().contains(word)
    }

    /// Whether `line` holds most of the arguments' words.
    pub(super) fn are_echoed_in(&self, line: &[u8]) -> bool {
        let line = String::from_utf8_lossy(line);
        let echoed: HashSet<_> = words(&line).filter(|word| self.has(word)).collect();
        !echoed.is_empty() && echoed.len().saturating_mul(2) >= self.words().len()
    }

    /// The hash of the words of `text` that are its own.
    pub(super) fn hash_without(&self, seed: u64, text: &[u8]) -> u64 {
        let text = String::from_utf8_lossy(text);
        let own: Vec<_> = words(&text).filter(|word| !self.has(word)).collect();
        XxHash3_64::oneshot_with_seed(seed, &own.join(&b' '))
    }

    fn words(&self) -> &HashSet<Vec<u8>> {
        self.words.get_or_init(|| {
            let mut text = String::from_utf16_lossy(&self.args.text);
            text.extend(self.args.numbers.iter().map(|number| format!(" {number}")));
            let mut blanked = Blanked::default();
            blanked.read(text.as_bytes());
            let bare = String::from_utf8_lossy(&blanked.bare);
            words(&text).chain(words(&bare)).map(<[u8]>::to_vec).collect()
        })
    }
}

/// A word also ends where ASCII does, since some scripts put no spaces around a name.
fn words(text: &str) -> impl Iterator<Item = &[u8]> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    words.flat_map(|word| word.as_bytes().chunk_by(|a, b| a.is_ascii() == b.is_ascii()))
}
