//! What the turn has seen and when, in bounded memory.

use std::fmt::Write;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// At least this many of the latest hashes are remembered, and at most twice as many.
const GENERATION: usize = 8_192;
/// How often fetching a forgotten answer again is news, with no other news between.
const REFETCHES: u64 = 2;

/// Where the turn stands, in steps numbered from 1.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Clock {
    pub(super) step: u64,
    /// The model can no longer see the steps before this one.
    pub(super) visible_from: u64,
    /// The latest step that brought something never seen before.
    pub(super) last_news: u64,
}

/// What something is to the model, from the least known to the best known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Novelty {
    New,
    /// It was seen in a step that the model has lost.
    Refetched,
    Known,
}

/// A set that drops its older half when the newer half is full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Seen {
    newer: Generation,
    older: Generation,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Generation(HashMap<u64, Mark>);

/// The step in which a hash was last seen, and in its two low bits how often it was fetched again.
#[derive(Clone, Copy, Debug, Default)]
struct Mark(u64);

impl Mark {
    const fn new(step: u64, refetches: u64) -> Self {
        Self(step << 2 | refetches)
    }

    const fn step(self) -> u64 {
        self.0 >> 2
    }

    const fn refetches(self) -> u64 {
        self.0 & 3
    }
}

impl Seen {
    /// Remembers `hash`, and says what it was to the model.
    pub(super) fn recall(&mut self, hash: u64, clock: Clock) -> Novelty {
        if self.newer.0.len() >= GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.0.clear();
        }
        let earlier = self.newer.0.get(&hash).or_else(|| self.older.0.get(&hash));
        let (novelty, refetches) = earlier.map_or((Novelty::New, 0), |mark| {
            let refetches = if mark.step() <= clock.last_news { 0 } else { mark.refetches() };
            if mark.step() < clock.visible_from && refetches < REFETCHES {
                (Novelty::Refetched, refetches.saturating_add(1))
            } else {
                (Novelty::Known, refetches)
            }
        });
        self.newer.0.insert(hash, Mark::new(clock.step, refetches));
        novelty
    }
}

/// The hashes in order, then each one's mark after a space. 0.1.0 wrote no marks.
impl From<Generation> for String {
    fn from(generation: Generation) -> Self {
        let mut entries: Vec<_> = generation.0.into_iter().collect();
        entries.sort_unstable_by_key(|&(hash, _)| hash);
        let hashes = super::snapshot::hashes::to_hex(entries.iter().map(|(hash, _)| hash));
        entries.iter().fold(hashes, |mut text, (_, Mark(mark))| {
            let _ = write!(text, " {mark:x}");
            text
        })
    }
}

impl TryFrom<String> for Generation {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut fields = text.split(' ');
        let hashes: Vec<u64> =
            super::snapshot::hashes::from_hex(fields.next().unwrap_or_default())?;
        let mut mark = || fields.next().map_or(Ok(0), |hex| u64::from_str_radix(hex, 16));
        let entries: Result<_, _> =
            hashes.into_iter().map(|hash| mark().map(|mark| (hash, Mark(mark)))).collect();
        entries.map(Self).map_err(|_| "a step is not hexadecimal")
    }
}
