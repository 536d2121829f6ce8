//! Writes a text to a file that appears whole or not at all.

use std::io::{self, Read, Write};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;

use super::folder::Folder;
use super::quota::{self, Spared};

/// A file whose path is handed out on every request is made new only this often.
const YOUNG: Duration = Duration::from_secs(30);

/// Text goes to a partial file, which is renamed once the content, and so the name, is known.
#[derive(Debug)]
pub(crate) struct Spool {
    quota: Option<u64>,
    bytes: u64,
    partial: Option<NamedTempFile>,
}

impl Spool {
    pub(crate) const fn new(quota: Option<u64>) -> Self {
        Self { quota, bytes: 0, partial: None }
    }

    pub(crate) fn write(&mut self, folder: &Folder, bytes: &[u8]) -> io::Result<()> {
        self.count(bytes)?;
        self.partial = Some(self.append(folder, bytes)?);
        Ok(())
    }

    /// The text so far, and then `rest`.
    pub(crate) fn read_back<'a>(&self, rest: &'a [u8]) -> io::Result<impl Read + use<'a>> {
        let written: Box<dyn Read> = match &self.partial {
            Some(partial) => Box::new(partial.reopen()?),
            None => Box::new(io::empty()),
        };
        Ok(written.chain(rest))
    }

    /// Writes the last slice, and returns the path.
    pub(crate) fn finish(
        mut self,
        folder: &Folder,
        bytes: &[u8],
        name: String,
        spared: Spared,
    ) -> io::Result<String> {
        let path = folder.path().join(&name);
        let shown = path.to_str().ok_or_else(|| io::Error::other("its path is not Unicode"))?;
        self.count(bytes)?;
        if self.partial.is_some() || !self.is_already_saved(folder, &name, bytes).unwrap_or(false) {
            // Renaming over a file of this name repairs it if it was cut short or edited.
            let file = self.append(folder, bytes)?.persist(&path)?;
            if let Some(limit) = self.quota
                && !quota::admit(folder.path(), limit, name, &file, spared)
            {
                drop(file);
                let _ = std::fs::remove_file(&path);
                return Err(io::Error::other(format!(
                    "this step's outputs together are larger than the quota of {limit} bytes"
                )));
            }
        }
        Ok(shown.to_owned())
    }

    fn count(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes = self.bytes.saturating_add(bytes.len() as u64);
        match self.quota.filter(|&limit| self.bytes > limit) {
            Some(limit) => Err(io::Error::other(format!(
                "the output is larger than the quota of {limit} bytes for saved output"
            ))),
            None => Ok(()),
        }
    }

    fn append(&mut self, folder: &Folder, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let mut partial = self.partial.take().map_or_else(|| folder.partial_file(), Ok)?;
        partial.as_file_mut().write_all(bytes)?;
        Ok(partial)
    }

    /// Saves `text` unless a file of its length has its `name`, so that asking again costs next to
    /// nothing.
    pub(crate) fn ensure(self, folder: &Folder, name: &str, text: &str) -> io::Result<()> {
        let found = folder.metadata(name).ok().filter(|file| file.len() == text.len() as u64);
        let Some(found) = found else {
            // A failed save would change a request that was sent before, so the quota gives way.
            let spared = SystemTime::now().checked_sub(YOUNG.saturating_mul(2));
            let spared = spared.map_or(Spared::Nothing, Spared::EvenOverQuota);
            return self.finish(folder, text.as_bytes(), name.to_owned(), spared).map(drop);
        };
        let age = found.modified().ok().and_then(|time| time.elapsed().ok());
        if self.quota.is_some() && age > Some(YOUNG) {
            let _ = folder.open(name).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Ok(())
    }

    fn is_already_saved(&self, folder: &Folder, name: &str, bytes: &[u8]) -> io::Result<bool> {
        let mut file = folder.open(name)?;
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
        if self.quota.is_some() {
            // Its path is handed out again, so it is now the newest.
            file.set_modified(SystemTime::now())?;
        }
        Ok(true)
    }
}
