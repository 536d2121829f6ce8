//! Where an output was saved.

use serde::Serialize;

use crate::preview::LineEnds;
use crate::text::char_count;

/// A path goes into a preview three times, so it has a limit.
pub(super) const MAX_PATH_BYTES: usize = 4_096;

/// Where a tool's whole output is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Saved {
    /// An absolute path, whatever the caller's store returned, or the output's name in a history.
    pub path: String,
    /// Its length in UTF-16 code units.
    pub chars: usize,
    /// Its length as UTF-8.
    pub bytes: usize,
    /// Its lines. A line break at the very end starts no new one.
    pub lines: usize,
}

impl Saved {
    pub(crate) fn new(path: String, text: &str) -> Self {
        let lines = LineEnds::Lf.count_lines(text);
        Self { path, chars: char_count(text), bytes: text.len(), lines }
    }
}

/// The path that the caller's store returned, or why the save failed.
pub(crate) fn checked_store_path(outcome: Result<String, String>) -> Result<String, String> {
    let path = outcome.map_err(|why| format!("the store failed: {why}"))?;
    if path.trim().is_empty() || path.len() > MAX_PATH_BYTES {
        return Err(format!("the store must return a path of 1 to {MAX_PATH_BYTES} bytes"));
    }
    Ok(path)
}
