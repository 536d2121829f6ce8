//! Reduces what a tool returned to what comparing it needs.

use std::fmt;
use std::sync::Arc;

use twox_hash::XxHash3_128;

use super::noise::{self, BLANK, Kind};
use super::wording::Failure;

/// A longer answer is only compared whole.
const KEPT_BYTES: usize = 1 << 16;

/// So few words are only a label for the value beside them.
const LABEL_WORDS: usize = 2;

/// An answer that is mostly stamps, and has more than this, is a list of them.
const MAX_STAMPS: usize = 3;

/// How each kind of failure is marked in a digest.
const DIGEST_MARKS: [(Failure, &str); 3] =
    [(Failure::No, ""), (Failure::ByWording, "e"), (Failure::ByExitCode, "x")];

/// A tool's output, ready to compare. It is cheap to clone, and prints as the result's `digest`.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Of the text without its noise.
    pub(super) hash: u128,
    /// Of the text without its stamps too.
    pub(super) stampless_hash: u128,
    pub(super) failure: Failure,
    /// The text without its noise, unless it is long or comes with media.
    pub(super) text: Option<Arc<str>>,
}

impl Answer {
    /// Reads `text`. `media` is a hash of the output's other parts, or 0.
    #[must_use]
    pub fn of(text: &str, media: u128) -> Self {
        let (mut quiet, mut stampless) = (XxHash3_128::new(), XxHash3_128::new());
        let is_kept = text.len() <= KEPT_BYTES;
        let mut kept = String::new();
        let (mut stamps, mut stamp_bytes) = (0_usize, 0_usize);
        noise::split(text, |piece, kind| {
            let unless_noise = if kind == Some(Kind::Noise) { BLANK } else { piece };
            quiet.write(unless_noise.as_bytes());
            stampless.write(if kind.is_some() { BLANK } else { piece }.as_bytes());
            if is_kept {
                kept.push_str(unless_noise);
            }
            if kind == Some(Kind::Stamp) {
                stamps = stamps.saturating_add(1);
                stamp_bytes = stamp_bytes.saturating_add(piece.len());
            }
        });
        // `latency: 12.4 ms` has nothing else to say, so there the noise is the answer.
        let is_all_noise = is_kept && is_only_a_label(&kept);
        let hash =
            if is_all_noise { XxHash3_128::oneshot(text.as_bytes()) } else { quiet.finish_128() };
        let is_list = stamps > MAX_STAMPS && stamp_bytes / 2 > text.len() / 3;
        Self {
            hash: hash ^ media,
            stampless_hash: if is_list { hash } else { stampless.finish_128() } ^ media,
            failure: Failure::of(if is_kept { &kept } else { text }),
            // The same text with a new screenshot is not the old answer.
            text: (is_kept && media == 0).then(|| if is_all_noise { text } else { &kept }.into()),
        }
    }

    /// The answer that `digest` stands for. Any string will do: equal ones are equal answers.
    #[must_use]
    pub fn from_digest(digest: &str) -> Self {
        let ours = || {
            let (mark, hashes) = digest.strip_prefix("tg1")?.split_once('-')?;
            let (failure, _) = DIGEST_MARKS.into_iter().find(|&(_, it)| it == mark)?;
            let (hash, stampless) = hashes.split_once('-').unwrap_or((hashes, hashes));
            let [hash, stampless] = [hash, stampless].map(|hex| u128::from_str_radix(hex, 16).ok());
            Some(Self { hash: hash?, stampless_hash: stampless?, failure, text: None })
        };
        ours().unwrap_or_else(|| {
            let hash = !XxHash3_128::oneshot(digest.as_bytes());
            Self { hash, stampless_hash: hash, failure: Failure::No, text: None }
        })
    }

    /// What is left of it in its digest.
    pub(crate) const fn digested(&self) -> Self {
        Self { text: None, ..*self }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = DIGEST_MARKS.iter().find(|(failure, _)| *failure == self.failure);
        write!(f, "tg1{}-{:032x}", mark.map_or("", |(_, mark)| mark), self.hash)?;
        if self.stampless_hash != self.hash {
            write!(f, "-{:032x}", self.stampless_hash)?;
        }
        Ok(())
    }
}

fn is_only_a_label(text: &str) -> bool {
    let mut words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    words.nth(LABEL_WORDS).is_none()
        && !text.trim().contains(|it: char| it == '\n' || it.is_ascii_digit())
}
