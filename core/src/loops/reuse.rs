//! Which duplicates in one step may share a result.

use foldhash::HashMap;

/// A duplicate reuses a result unless a call that may have changed it lies between.
#[derive(Debug, Default)]
pub(super) struct Reuse {
    /// By key: the call that ran, and the latest call that shares its result.
    originals: HashMap<u128, (usize, usize)>,
    latest_change: usize,
}

impl Reuse {
    pub(super) fn begin_step(&mut self) {
        self.originals.clear();
        // Clearing costs as much as the capacity, so one huge step must not leave it behind.
        self.originals.shrink_to(64);
        self.latest_change = 0;
    }

    pub(super) fn original_of(&self, key: u128) -> Option<usize> {
        let &(original, latest) = self.originals.get(&key)?;
        (latest >= self.latest_change).then_some(original)
    }

    /// Notes that call `index` gets the result of call `original`, which may be itself.
    pub(super) fn share(&mut self, key: u128, original: usize, index: usize) {
        self.originals.insert(key, (original, index));
    }

    pub(super) fn note_change(&mut self, index: usize) {
        self.latest_change = index;
    }
}
