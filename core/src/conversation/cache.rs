//! Remembers what is costly to work out from a text, since every request brings the old texts again.

use std::collections::HashMap;
use std::fmt;

use crate::offload::Shared;

/// A cache holds at least the latest entries of this size together, and at most twice that.
const GENERATION_BYTES: usize = 16 << 20;
/// About what an entry takes besides what it points to.
const ENTRY_BYTES: usize = 512;

/// A map that drops its older half when the newer half is full. Keys are BLAKE3 hashes, so that no
/// text can be made to stand for another.
pub(crate) struct Cache<T>(Shared<Generations<T>>);

struct Generations<T> {
    newer: HashMap<blake3::Hash, (T, usize)>,
    older: HashMap<blake3::Hash, (T, usize)>,
    newer_bytes: usize,
}

impl<T> Default for Generations<T> {
    fn default() -> Self {
        Self { newer: HashMap::new(), older: HashMap::new(), newer_bytes: 0 }
    }
}

impl<T> fmt::Debug for Cache<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").finish_non_exhaustive()
    }
}

impl<T: Clone> Cache<T> {
    pub(crate) const fn new() -> Self {
        Self(Shared::new())
    }

    pub(crate) fn get(&self, key: &str) -> Option<T> {
        let key = blake3::hash(key.as_bytes());
        self.0.with(|cache| {
            if let Some((value, bytes)) = cache.older.remove(&key) {
                cache.insert(key, value, bytes);
            }
            cache.newer.get(&key).map(|(value, _)| value.clone())
        })
    }

    /// `bytes` is about what `value` points to.
    pub(crate) fn insert(&self, key: &str, value: T, bytes: usize) {
        self.0.with(|cache| cache.insert(blake3::hash(key.as_bytes()), value, bytes));
    }

    /// `make` runs outside the lock, and gives the value with its bytes.
    pub(crate) fn get_or(&self, key: &str, make: impl FnOnce() -> (T, usize)) -> T {
        self.get(key).unwrap_or_else(|| {
            let (value, bytes) = make();
            self.insert(key, value.clone(), bytes);
            value
        })
    }
}

impl<T> Generations<T> {
    fn insert(&mut self, key: blake3::Hash, value: T, bytes: usize) {
        if self.newer_bytes > GENERATION_BYTES {
            self.older = std::mem::take(&mut self.newer);
            self.newer_bytes = 0;
        }
        self.newer_bytes = self.newer_bytes.saturating_add(bytes).saturating_add(ENTRY_BYTES);
        self.newer.insert(key, (value, bytes));
    }
}
