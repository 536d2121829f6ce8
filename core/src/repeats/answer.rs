//! Reduces what a tool returned to the little that a verdict needs.

use std::fmt;

use twox_hash::XxHash3_128;

use super::failure::opens_as_failure;
use super::noise::blank_noise;
use crate::text::Text;

/// Noise never spans lines, so text is blanked a line at a time. A longer line is taken in pieces.
const LINE_BYTES: usize = 1 << 16;
/// Longer answers are not searched for quoted arguments. No error message comes near this.
const KEPT_BYTES: usize = 1 << 14;

/// A tool's output with its noise blanked. It prints as the result's `digest`.
#[derive(Clone, Debug)]
pub struct Answer {
    pub(super) hash: u128,
    pub(super) opens_as_failure: bool,
    /// The blanked text, if it is short.
    pub(super) text: Option<Vec<u8>>,
}

impl Answer {
    /// Reads `text`. `media` is a hash of the output's other parts, or 0.
    pub fn of(text: &(impl Text + ?Sized), media: u128) -> Self {
        let mut reader = AnswerReader::default();
        text.read(&mut |slice, last| reader.push(slice, last));
        reader.finish(media)
    }

    /// The answer that `digest` stands for. Any string will do: equal ones are equal answers.
    #[must_use]
    pub fn from_digest(digest: &str) -> Self {
        let ours = || {
            let (kind, hash) = digest.strip_prefix("tg1")?.split_once('-')?;
            let opens_as_failure = ["", "e"].iter().position(|&it| it == kind)? == 1;
            Some((u128::from_str_radix(hash, 16).ok()?, opens_as_failure))
        };
        let (hash, opens_as_failure) =
            ours().unwrap_or_else(|| (!XxHash3_128::oneshot(digest.as_bytes()), false));
        Self { hash, opens_as_failure, text: None }
    }

    /// What is left of it in its digest.
    pub(crate) const fn digested(&self) -> Self {
        Self { hash: self.hash, opens_as_failure: self.opens_as_failure, text: None }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tg1{}-{:032x}", if self.opens_as_failure { "e" } else { "" }, self.hash)
    }
}

/// Builds an [`Answer`] from slices. Where they are cut makes no difference.
#[derive(Default)]
pub struct AnswerReader {
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    /// Blanked text that is not hashed yet. A short answer stays here whole.
    blanked: Vec<u8>,
    /// The hash so far and how the text opened, once the answer has proved long.
    long: Option<Box<(XxHash3_128, bool)>>,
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
        while rest.len() > LINE_BYTES {
            let window = rest.split_at(LINE_BYTES).0;
            let end =
                memchr::memrchr(b'\n', window).or_else(|| memchr::memrchr2(b',', b';', window));
            let piece;
            (piece, rest) = rest.split_at(end.map_or(LINE_BYTES, |at| at.saturating_add(1)));
            self.blank(piece);
        }
        if last {
            self.blank(rest);
        } else {
            self.partial = rest.to_vec();
        }
    }

    fn blank(&mut self, piece: &[u8]) {
        self.blanked.reserve(piece.len());
        blank_noise(piece, &mut self.blanked);
        if self.long.is_some() || self.blanked.len() > KEPT_BYTES {
            let start =
                || Box::new((XxHash3_128::new(), opens_as_failure(&self.blanked, |_| false)));
            self.long.get_or_insert_with(start).0.write(&self.blanked);
            self.blanked.clear();
        }
    }

    /// Ends the answer. `media` is a hash of the output's other parts, or 0.
    #[must_use]
    pub fn finish(self, media: u128) -> Answer {
        let (hash, opens_as_failure, text) = match self.long {
            Some(long) => (long.0.finish_128(), long.1, None),
            None => (
                XxHash3_128::oneshot(&self.blanked),
                opens_as_failure(&self.blanked, |_| false),
                // An error with a new screenshot is not the old error.
                Some(self.blanked).filter(|_| media == 0),
            ),
        };
        Answer { hash: hash ^ media, opens_as_failure, text }
    }
}
