//! Remembers what is costly to work out from a text, since every request brings the old texts again.

use std::fmt;
use std::hash::Hash;

use lru::LruCache;

use crate::store::ForkSafeMutex;

/// Past this, the entries that have gone unused the longest are dropped.
const MAX_BYTES: usize = 32 << 20;
/// About what an entry takes besides what it points to.
const ENTRY_BYTES: usize = 512;

pub(crate) struct Cache<K, V>(ForkSafeMutex<Entries<K, V>>);

struct Entries<K, V> {
    /// Each value with its bytes.
    values: LruCache<K, (V, usize)>,
    bytes: usize,
}

impl<K: Hash + Eq, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self { values: LruCache::unbounded(), bytes: 0 }
    }
}

impl<K, V> fmt::Debug for Cache<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").finish_non_exhaustive()
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub(crate) const fn new() -> Self {
        Self(ForkSafeMutex::new())
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        self.0.with(|cache| cache.values.get(key).map(|(value, _)| value.clone()))
    }

    /// `bytes` is about what the key and the value point to.
    pub(crate) fn insert(&self, key: K, value: V, bytes: usize) {
        let bytes = bytes.saturating_add(ENTRY_BYTES);
        self.0.with(|cache| {
            let replaced = cache.values.put(key, (value, bytes)).map_or(0, |(_, bytes)| bytes);
            cache.bytes = cache.bytes.saturating_add(bytes).saturating_sub(replaced);
            while cache.bytes > MAX_BYTES
                && let Some((_, (_, dropped))) = cache.values.pop_lru()
            {
                cache.bytes = cache.bytes.saturating_sub(dropped);
            }
        });
    }

    /// `make` runs outside the lock, and gives the value with its bytes.
    pub(crate) fn get_or(&self, key: K, make: impl FnOnce() -> (V, usize)) -> V {
        self.get(&key).unwrap_or_else(|| {
            let (value, bytes) = make();
            self.insert(key, value.clone(), bytes);
            value
        })
    }
}
