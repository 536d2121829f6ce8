//! Reduces what a tool returned to the little that a verdict needs.

use std::fmt;
use std::sync::Arc;

use twox_hash::XxHash3_128;

use super::detail::{Blanked, Detail};
use super::wording::failure_in;

/// Noise never spans lines, so text is read in pieces of whole lines, up to this long. An answer
/// of several pieces has no [`Detail`].
const PIECE_BYTES: usize = 1 << 16;

/// A tool's output as hashes. It is cheap to clone, and prints as the result's `digest`.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Of the text without what is incidental.
    pub(super) hash: u128,
    /// Of the text without its stamps too.
    pub(super) bare: u128,
    pub(super) opens_as_failure: bool,
    pub(super) detail: Option<Arc<Detail>>,
}

impl Answer {
    /// Reads `text`. `media` is a hash of the output's other parts, or 0.
    pub fn of(text: &str, media: u128) -> Self {
        let mut reader = AnswerReader::default();
        reader.push(text, true);
        reader.finish(media)
    }

    /// The answer that `digest` stands for. Any string will do: equal ones are equal answers.
    #[must_use]
    pub fn from_digest(digest: &str) -> Self {
        let ours = || {
            let (kind, hashes) = digest.strip_prefix("tg1")?.split_once('-')?;
            let opens_as_failure = ["", "e"].iter().position(|&it| it == kind)? == 1;
            let (hash, bare) = hashes.split_once('-').unwrap_or((hashes, hashes));
            let [hash, bare] = [hash, bare].map(|hex| u128::from_str_radix(hex, 16).ok());
            Some(Self { hash: hash?, bare: bare?, opens_as_failure, detail: None })
        };
        ours().unwrap_or_else(|| {
            let hash = !XxHash3_128::oneshot(digest.as_bytes());
            Self { hash, bare: hash, opens_as_failure: false, detail: None }
        })
    }

    /// What is left of it in its digest.
    pub(crate) const fn digested(&self) -> Self {
        Self { detail: None, ..*self }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tg1{}-{:032x}", if self.opens_as_failure { "e" } else { "" }, self.hash)?;
        if self.bare == self.hash { Ok(()) } else { write!(f, "-{:032x}", self.bare) }
    }
}

/// Builds an [`Answer`] from slices. Where they are cut makes no difference.
#[derive(Default)]
pub struct AnswerReader {
    /// The start of a piece whose end has not come yet.
    partial: Vec<u8>,
    /// The latest piece.
    blanked: Blanked,
    /// The pieces before it.
    earlier: Option<Box<Earlier>>,
}

struct Earlier {
    hash: XxHash3_128,
    bare: XxHash3_128,
    opens_as_failure: bool,
}

impl Earlier {
    fn add(&mut self, piece: &Blanked) {
        self.hash.write(&piece.text);
        self.bare.write(&piece.bare);
    }
}

impl fmt::Debug for AnswerReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnswerReader").finish_non_exhaustive()
    }
}

impl AnswerReader {
    /// Reads the next slice.
    pub fn push(&mut self, slice: &str, last: bool) {
        let mut partial = std::mem::take(&mut self.partial);
        let mut rest = slice.as_bytes();
        if !partial.is_empty() {
            partial.extend_from_slice(rest);
            rest = &partial;
        }
        while rest.len() > PIECE_BYTES {
            let window = rest.split_at(PIECE_BYTES).0;
            let end =
                memchr::memrchr(b'\n', window).or_else(|| memchr::memrchr2(b',', b';', window));
            let piece;
            (piece, rest) = rest.split_at(end.map_or(PIECE_BYTES, |at| at.saturating_add(1)));
            self.read(piece);
        }
        if last {
            self.read(rest);
        } else {
            self.partial = rest.to_vec();
        }
    }

    fn read(&mut self, piece: &[u8]) {
        if !self.blanked.text.is_empty() {
            let start = || {
                let opens_as_failure = failure_in(&self.blanked.bare, |_| false).is_some();
                Box::new(Earlier {
                    hash: XxHash3_128::new(),
                    bare: XxHash3_128::new(),
                    opens_as_failure,
                })
            };
            self.earlier.get_or_insert_with(start).add(&self.blanked);
        }
        self.blanked.read(piece);
    }

    /// Ends the answer. `media` is a hash of the output's other parts, or 0.
    #[must_use]
    pub fn finish(self, media: u128) -> Answer {
        let Self { blanked, earlier, .. } = self;
        let is_list = blanked.is_list();
        let (hash, bare, opens_as_failure, detail) = if let Some(mut all) = earlier {
            all.add(&blanked);
            (all.hash.finish_128(), all.bare.finish_128(), all.opens_as_failure, None)
        } else {
            (
                XxHash3_128::oneshot(&blanked.text),
                XxHash3_128::oneshot(&blanked.bare),
                failure_in(&blanked.bare, |_| false).is_some(),
                // The same text with a new screenshot is not the old answer.
                (media == 0).then(|| Arc::new(Detail::of(blanked))),
            )
        };
        let bare = if is_list { hash } else { bare };
        Answer { hash: hash ^ media, bare: bare ^ media, opens_as_failure, detail }
    }
}
