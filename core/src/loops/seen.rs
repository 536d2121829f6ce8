//! What the turn has seen and when, in bounded memory.

use std::collections::hash_map::Entry;
use std::fmt::Write;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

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

/// A set that holds the latest `HALF` hashes at least, and drops its older half when the newer is full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Seen<const HALF: usize> {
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

impl<const HALF: usize> Seen<HALF> {
    pub(super) fn has(&self, hash: u64) -> bool {
        self.newer.0.contains_key(&hash) || self.older.0.contains_key(&hash)
    }

    /// Remembers `hash`, and says what it was to the model.
    pub(super) fn recall(&mut self, hash: u64, clock: Clock) -> Novelty {
        if self.newer.0.len() >= HALF {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.0.clear();
        }
        let newer = self.newer.0.entry(hash);
        let earlier = match &newer {
            Entry::Occupied(entry) => Some(entry.get()),
            Entry::Vacant(_) => self.older.0.get(&hash),
        };
        let (novelty, refetches) = earlier.map_or((Novelty::New, 0), |mark| {
            let refetches = if mark.step() <= clock.last_news { 0 } else { mark.refetches() };
            if mark.step() < clock.visible_from && refetches < REFETCHES {
                (Novelty::Refetched, refetches.saturating_add(1))
            } else {
                (Novelty::Known, refetches)
            }
        });
        newer.insert_entry(Mark::new(clock.step, refetches));
        novelty
    }
}

/// One hash for two.
pub(super) fn mix(first: u64, second: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(first, &second.to_le_bytes())
}

pub(super) fn fold(hash: u128) -> u64 {
    XxHash3_64::oneshot(&hash.to_le_bytes())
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
