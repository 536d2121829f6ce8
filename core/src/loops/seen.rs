//! What the turn has seen and when, in bounded memory.

use std::fmt::Write;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

/// How often fetching a lost answer again is new, with nothing else new between.
const MAX_REFETCHES: u64 = 2;

/// Where the turn stands, in steps numbered from 1.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Clock {
    pub(super) step: u64,
    /// The model can no longer see the steps before this one.
    pub(super) visible_from: u64,
    /// The latest step that brought something never seen before.
    #[serde(alias = "lastNews")]
    pub(super) last_new: u64,
}

/// What something is to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Novelty {
    New,
    /// It was seen in a step that the model has lost.
    Refetched,
    Known,
}

/// A set that holds the latest `HALF` hashes at least, and drops its older half when the newer is full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Seen<const HALF: usize> {
    newer: Half,
    older: Half,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Half(HashMap<u64, LastSeen>);

/// The step in which a hash was last seen, and in its two low bits how often it was fetched again.
#[derive(Clone, Copy, Debug, Default)]
struct LastSeen(u64);

impl LastSeen {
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
    /// Remembers `hash`, and says what it was to the model.
    pub(super) fn add(&mut self, hash: u64, clock: Clock) -> Novelty {
        if self.newer.0.len() >= HALF {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.0.clear();
        }
        let earlier = self.newer.0.get(&hash).or_else(|| self.older.0.get(&hash));
        let (novelty, refetches) = earlier.map_or((Novelty::New, 0), |seen| {
            let refetches = if seen.step() <= clock.last_new { 0 } else { seen.refetches() };
            if seen.step() < clock.visible_from && refetches < MAX_REFETCHES {
                (Novelty::Refetched, refetches.saturating_add(1))
            } else {
                (Novelty::Known, refetches)
            }
        });
        self.newer.0.insert(hash, LastSeen::new(clock.step, refetches));
        novelty
    }

    /// Remembers `hash`, and says whether the model knew it.
    pub(super) fn add_is_known(&mut self, hash: u64, clock: Clock) -> bool {
        self.add(hash, clock) == Novelty::Known
    }
}

/// One hash for two.
pub(super) fn pair(first: u64, second: u128) -> u64 {
    XxHash3_64::oneshot_with_seed(first, &second.to_le_bytes())
}

/// The hashes in order, then each one's [`LastSeen`] after a space.
impl From<Half> for String {
    fn from(half: Half) -> Self {
        let mut entries: Vec<_> = half.0.into_iter().collect();
        entries.sort_unstable_by_key(|&(hash, _)| hash);
        let hashes = hex_list::write(entries.iter().map(|(hash, _)| hash));
        entries.iter().fold(hashes, |mut text, (_, LastSeen(seen))| {
            let _ = write!(text, " {seen:x}");
            text
        })
    }
}

impl TryFrom<String> for Half {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut fields = text.split(' ');
        let hashes = hex_list::read(fields.next().unwrap_or_default())?;
        // 0.1.0 wrote only the hashes.
        let mut seen = || fields.next().map_or(Ok(0), |hex| u64::from_str_radix(hex, 16));
        let entries: Result<_, _> =
            hashes.into_iter().map(|hash| seen().map(|seen| (hash, LastSeen(seen)))).collect();
        entries.map(Self).map_err(|_| "a step is not hexadecimal")
    }
}

/// Hashes as one hex string, since JSON numbers lose bits in JavaScript.
pub(super) mod hex_list {
    use std::fmt::Write;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn write<'a>(hashes: impl IntoIterator<Item = &'a u64>) -> String {
        hashes.into_iter().fold(String::new(), |mut text, hash| {
            let _ = write!(text, "{hash:016x}");
            text
        })
    }

    pub(super) fn read(text: &str) -> Result<Vec<u64>, &'static str> {
        let hash = |hex| u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok();
        let hashes: Option<_> = text.as_bytes().chunks(16).map(hash).collect();
        hashes.ok_or("a hash is not hexadecimal")
    }

    pub(crate) fn serialize<S: Serializer>(hashes: &[u64], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&write(hashes))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u64>, D::Error> {
        read(&String::deserialize(from)?).map_err(D::Error::custom)
    }
}
