//! Seeded random tests of what must hold for any input. `TURNGUARD_FUZZ_CASES` sets how many are run.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::arithmetic_side_effects,
    reason = "a test fails by panicking"
)]

mod conversation;
mod exchange;
mod keying;
mod preview;
mod reader;
mod requests;
mod turn;
mod wire;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

/// Pieces that sit on the edges of cuts, of the noise scanner and of the grammar of JSON.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "word ", "\n", "\r\n", "😀", "語", "é", "\0", "\u{feff}", "\x1b[0m", "\"", "\\", ":", ".", "-", "_",
    " ", "7", "42", "0x", "ffffffff", "2031-01-31", "T", "10:00", "ms", "µs", "pid=", "req_", "sh: line ",
    "Error", "error\":", "1700000000", "{", "}", "[", "]", ",", "\\u", "e9", "<system-reminder>",
];

fn for_each_seed(mut check: impl FnMut(&mut Rng)) {
    let cases = std::env::var("TURNGUARD_FUZZ_CASES").map_or(400, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "with seed {seed}");
    }
}

/// Up to `most` pieces from a random few, so that some texts have short lines and some have none.
fn text(rng: &mut Rng, most: usize) -> String {
    let kinds = rng.usize(1..PIECES.len());
    let alphabet = rng.choose_multiple(PIECES.iter().copied(), kinds);
    (0..rng.usize(..=most)).map(|_| alphabet[rng.usize(..kinds)]).collect()
}

/// A text that is shown as it is: no JSON, and nothing for a terminal to resolve or like our own words.
fn plain_text(rng: &mut Rng, most: usize) -> String {
    text(rng, most).replace(['\0', '\x1b', '<', '{', '['], "~")
}

/// `text` with a few pieces put in, and a few characters taken out.
fn mutated(rng: &mut Rng, text: &str) -> String {
    let mut letters: Vec<_> = text.chars().collect();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..=letters.len());
        let end = (at + rng.usize(..3)).min(letters.len());
        letters.splice(at..end, self::text(rng, 1).chars());
    }
    letters.into_iter().collect()
}

fn chars(text: &str) -> usize {
    text.encode_utf16().count()
}
