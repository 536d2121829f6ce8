//! Writes a text to a file that appears whole or not at all.

use std::io::{self, Read, Write};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;

use super::{OffloadRules, quota};

/// A file whose path is handed out on every request is made new only this often.
const YOUNG: Duration = Duration::from_secs(30);

/// Text goes to a partial file, which is renamed once the content, and so the name, is known.
#[derive(Debug, Default)]
pub(super) struct Spool {
    bytes: u64,
    partial: Option<NamedTempFile>,
}

impl Spool {
    pub(super) fn write(&mut self, rules: &OffloadRules, bytes: &[u8]) -> io::Result<()> {
        self.count(rules, bytes)?;
        self.partial = Some(self.append(rules, bytes)?);
        Ok(())
    }

    /// Writes the last slice, and returns the path.
    pub(super) fn finish(
        mut self,
        rules: &OffloadRules,
        bytes: &[u8],
        name: String,
    ) -> io::Result<String> {
        let path = rules.folder.path().join(&name);
        let shown = path.to_str().ok_or_else(|| io::Error::other("its path is not Unicode"))?;
        self.count(rules, bytes)?;
        if self.partial.is_some() || !is_already_saved(rules, &name, bytes).unwrap_or(false) {
            // Renaming over a file of this name repairs it if it was cut short or edited.
            let file = self.append(rules, bytes)?.persist(&path)?;
            if let Some(limit) = rules.quota {
                quota::admit(rules.folder.path(), limit, name, &file);
            }
        }
        Ok(shown.to_owned())
    }

    fn count(&mut self, rules: &OffloadRules, bytes: &[u8]) -> io::Result<()> {
        self.bytes = self.bytes.saturating_add(bytes.len() as u64);
        match rules.quota.filter(|&limit| self.bytes > limit) {
            Some(limit) => Err(io::Error::other(format!(
                "the output is larger than the quota of {limit} bytes for saved output"
            ))),
            None => Ok(()),
        }
    }

    fn append(&mut self, rules: &OffloadRules, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let mut partial = self.partial.take().map_or_else(|| rules.folder.partial_file(), Ok)?;
        partial.as_file_mut().write_all(bytes)?;
        Ok(partial)
    }
}

/// Makes sure that `text` is in the file of its `name`, and returns the path or why it is not.
/// A file of the right length is taken on trust, so that asking again costs next to nothing.
pub(crate) fn save_text(rules: &OffloadRules, name: &str, text: &str) -> Result<String, String> {
    let found = rules.folder.metadata(name).ok().filter(|file| file.len() == text.len() as u64);
    let Some(found) = found else {
        let saved = Spool::default().finish(rules, text.as_bytes(), name.to_owned());
        return saved.map_err(|error| rules.not_saved(&error));
    };
    let age = found.modified().ok().and_then(|time| time.elapsed().ok());
    if rules.quota.is_some() && age > Some(YOUNG) {
        let _ = rules.folder.open(name).and_then(|file| file.set_modified(SystemTime::now()));
    }
    Ok(rules.path_of(name))
}

fn is_already_saved(rules: &OffloadRules, name: &str, bytes: &[u8]) -> io::Result<bool> {
    let mut file = rules.folder.open(name)?;
    let mut buffer = [0; 16_384];
    for expected in bytes.chunks(buffer.len()) {
        let found = buffer.split_at_mut(expected.len()).0;
        file.read_exact(found)?;
        if found != expected {
            return Ok(false);
        }
    }
    if file.read(&mut buffer)? > 0 {
        return Ok(false);
    }
    if rules.quota.is_some() {
        // Its path is handed out again, so it is now the newest.
        file.set_modified(SystemTime::now())?;
    }
    Ok(true)
}
