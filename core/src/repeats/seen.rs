//! What the turn has seen, in bounded memory.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

/// At least this many of the latest hashes are remembered, and at most twice as many.
const GENERATION: usize = 8_192;

/// A set that forgets its older half when the newer half is full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Seen {
    #[serde(with = "super::snapshot::hashes")]
    newer: HashSet<u64>,
    #[serde(with = "super::snapshot::hashes")]
    older: HashSet<u64>,
}

impl Seen {
    /// Remembers `hash`, and says whether it was known.
    pub(super) fn recall(&mut self, hash: u64) -> bool {
        if self.newer.len() >= GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        !self.newer.insert(hash) || self.older.contains(&hash)
    }
}
