//! Keeps our own files in a folder under a quota by deleting the oldest.
//!
//! A process keeps a ledger of each folder, and scans it again only after it has written an eighth
//! of the quota. That is how far each process that shares the folder can overshoot.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::names::{PARTIAL, is_saved_name};
use super::shared::Shared;

/// A partial file this old belongs to a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3_600);
const MAX_LEDGERS: usize = 256;

static LEDGERS: Shared<HashMap<PathBuf, Ledger>> = Shared::new();

#[derive(Default)]
struct Ledger {
    files: HashMap<String, (SystemTime, u64)>,
    by_age: BTreeSet<(SystemTime, String)>,
    bytes: u64,
    written_since_scan: u64,
}

/// The files that are not evicted, because their paths are being handed out with the new one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spared {
    Nothing,
    /// Those since this time. A new file for which they leave no room is refused.
    Since(SystemTime),
    /// Those since this time. The new file is admitted in any case.
    EvenOverQuota(SystemTime),
}

/// Counts the new `file`, and evicts others until the folder fits. Returns false if it is refused.
pub(crate) fn admit(folder: &Path, limit: u64, name: String, file: &File, spared: Spared) -> bool {
    // The kernel stamps files with a coarse clock, which would leave quick saves unordered.
    let _ = file.set_modified(SystemTime::now());
    let Ok(metadata) = file.metadata() else { return true };
    LEDGERS.with(|ledgers| {
        let known = ledgers.remove(folder).and_then(|mut ledger| {
            ledger.written_since_scan = ledger.written_since_scan.saturating_add(metadata.len());
            (ledger.written_since_scan <= limit / 8).then_some(ledger)
        });
        let mut ledger = known.unwrap_or_else(|| Ledger::scan(folder));
        ledger.remove(&name);
        let room = limit.saturating_sub(metadata.len());
        ledger.evict(folder, room, spared);
        let is_admitted = ledger.bytes <= room || !matches!(spared, Spared::Since(_));
        if is_admitted {
            ledger.insert(name, &metadata);
        }
        if ledgers.len() >= MAX_LEDGERS {
            ledgers.clear();
        }
        ledgers.insert(folder.to_owned(), ledger);
        is_admitted
    })
}

fn modified(metadata: &Metadata) -> SystemTime {
    metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}

impl Ledger {
    fn scan(folder: &Path) -> Self {
        let mut ledger = Self::default();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(name) = entry.file_name().into_string() else { continue };
            let file = || entry.metadata().ok().filter(Metadata::is_file);
            if is_saved_name(&name)
                && let Some(metadata) = file()
            {
                ledger.insert(name, &metadata);
            } else if name.starts_with(PARTIAL.0) && name.ends_with(PARTIAL.1) {
                let age = file().and_then(|metadata| modified(&metadata).elapsed().ok());
                if age > Some(ABANDONED_AFTER) {
                    let _ = fs::remove_file(entry.path());
                }
            }
        }
        ledger
    }

    fn insert(&mut self, name: String, metadata: &Metadata) {
        self.bytes = self.bytes.saturating_add(metadata.len());
        self.by_age.insert((modified(metadata), name.clone()));
        self.files.insert(name, (modified(metadata), metadata.len()));
    }

    fn remove(&mut self, name: &str) {
        if let Some((name, (time, bytes))) = self.files.remove_entry(name) {
            self.bytes = self.bytes.saturating_sub(bytes);
            self.by_age.remove(&(time, name));
        }
    }

    fn evict(&mut self, folder: &Path, limit: u64, spared: Spared) {
        while self.bytes > limit
            && let Some((time, name)) = self.by_age.first().cloned()
            && !matches!(spared, Spared::Since(since) | Spared::EvenOverQuota(since) if time >= since)
        {
            self.remove(&name);
            let path = folder.join(&name);
            match fs::symlink_metadata(&path).ok().filter(Metadata::is_file) {
                // It was handed out again since the ledger saw it.
                Some(metadata) if modified(&metadata) > time => self.insert(name, &metadata),
                Some(_) => drop(fs::remove_file(path)),
                None => {}
            }
        }
    }
}
