//! A lock for the caches that all threads of a process share.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

/// A mutex that a forked child never waits on: the thread that held it did not come along.
#[derive(Debug)]
pub(crate) struct ForkSafeMutex<T> {
    value: Mutex<Option<T>>,
    /// The last process known to have found the mutex usable.
    process: AtomicU32,
}

impl<T> Default for ForkSafeMutex<T> {
    fn default() -> Self {
        Self { value: Mutex::new(None), process: AtomicU32::new(std::process::id()) }
    }
}

impl<T: Default> ForkSafeMutex<T> {
    pub(crate) const fn new() -> Self {
        Self { value: Mutex::new(None), process: AtomicU32::new(0) }
    }

    /// Runs `work` on the cache, or on an empty one in a child that inherited it locked.
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let process = std::process::id();
        let mut value = if self.process.load(Ordering::Relaxed) == process {
            self.value.lock().unwrap_or_else(PoisonError::into_inner)
        } else if let Ok(value) = self.value.try_lock() {
            self.process.store(process, Ordering::Relaxed);
            value
        } else {
            return work(&mut T::default());
        };
        work(value.get_or_insert_default())
    }
}
