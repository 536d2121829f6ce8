//! Keeps our files in a folder under a quota, by deleting those that have long been unused. A file
//! may be the only copy of an output, so when none is old enough the new save fails instead.
//!
//! A process scans the folder when it is full, and after it has written an eighth of the quota.
//! That is how far each process that shares the folder can overshoot.

use std::fs::{self, Metadata};
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lru::LruCache;
use tempfile::NamedTempFile;

use super::fork_safe::ForkSafeMutex;
use crate::preview::is_output_name;

/// A file that is still being written has these around a random name.
pub(super) const PARTIAL_PREFIX: &str = ".turnguard-";
pub(super) const PARTIAL_SUFFIX: &str = ".partial";
/// A partial file this old belongs to a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3_600);
/// The time of a file in use is brought up to date this often.
pub(super) const TOUCH_EVERY: Duration = Duration::from_secs(60);
const KEPT_FOR: Duration = Duration::from_secs(24 * 3_600).saturating_add(TOUCH_EVERY);
const MAX_FOLDERS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

static FOLDERS: ForkSafeMutex<Option<LruCache<PathBuf, DiskUse>>> = ForkSafeMutex::new();

/// In bytes.
#[derive(Clone, Copy)]
struct DiskUse {
    at_last_scan: u64,
    written_since: u64,
}

/// Makes room for so many `bytes`, which `partial` will hold and then take `name`.
pub(super) fn reserve(
    folder: &Path,
    limit: u64,
    partial: &NamedTempFile,
    name: &str,
    bytes: u64,
) -> io::Result<()> {
    let refuse =
        |why| io::Error::other(format!("{why} the quota of {limit} bytes for saved output"));
    let for_others = limit.checked_sub(bytes).ok_or_else(|| refuse("the output is larger than"))?;
    FOLDERS.with(|folders| {
        let folders = folders.get_or_insert_with(|| LruCache::new(MAX_FOLDERS));
        let known = folders.pop(folder).filter(|it| {
            it.written_since.saturating_add(bytes) <= limit / 8
                && it.at_last_scan.saturating_add(it.written_since) <= for_others
        });
        let used = known.unwrap_or_else(|| DiskUse {
            at_last_scan: scan_and_evict(folder, name, for_others),
            written_since: 0,
        });
        if used.at_last_scan > for_others {
            return Err(refuse("outputs that were used in the last day fill"));
        }
        let written_since = used.written_since.saturating_add(bytes);
        folders.put(folder.to_owned(), DiskUse { written_since, ..used });
        // So that a scan by another thread or process counts it before it is written.
        partial.as_file().set_len(bytes)
    })
}

/// Deletes old files, the oldest first, if ours take more than `limit`. Returns what they then take,
/// apart from the one that is about to be `replaced`.
fn scan_and_evict(folder: &Path, replaced: &str, limit: u64) -> u64 {
    let (mut bytes, mut old_files) = (0_u64, Vec::new());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().unwrap_or_default();
        let is_partial = name.starts_with(PARTIAL_PREFIX) && name.ends_with(PARTIAL_SUFFIX);
        let is_ours = is_partial || (is_output_name(&name) && name != replaced);
        let file = is_ours.then(|| entry.metadata().ok()).flatten().filter(Metadata::is_file);
        let Some(file) = file else { continue };
        let age = time_unused(&file);
        if is_partial && age > ABANDONED_AFTER && fs::remove_file(entry.path()).is_ok() {
            continue;
        }
        bytes = bytes.saturating_add(file.len());
        if age > KEPT_FOR {
            old_files.push((age, file.len(), entry.path()));
        }
    }
    // Freeing more than is needed keeps a full folder from being scanned at every save.
    let goal = if bytes > limit { limit.saturating_sub(limit / 8) } else { limit };
    old_files.sort_unstable();
    while bytes > goal
        && let Some((_, length, path)) = old_files.pop()
    {
        // It may have been read since the scan saw it.
        let is_old = fs::symlink_metadata(&path).is_ok_and(|file| time_unused(&file) > KEPT_FOR);
        if is_old && fs::remove_file(path).is_ok() {
            bytes = bytes.saturating_sub(length);
        }
    }
    bytes
}

/// A host's own reader changes only the access time.
fn time_unused(file: &Metadata) -> Duration {
    let last_use = file.modified().ok().max(file.accessed().ok());
    last_use.and_then(|time| time.elapsed().ok()).unwrap_or_default()
}
