//! The folder of saved files. A file appears whole or not at all, and only its owner can read it.

use std::fs::{self, Metadata};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use super::platform;
use super::quota::{self, PARTIAL_PREFIX, PARTIAL_SUFFIX, TOUCH_EVERY};
use crate::preview::NAME_CHARS;

#[derive(Clone, Debug)]
pub(crate) struct OutputDir {
    path: PathBuf,
    /// It lies in the temp folder, where another user may have made it first.
    is_default: bool,
    /// The most that our files may take together, in bytes.
    pub(crate) quota: Option<u64>,
}

impl OutputDir {
    /// The default has a fixed name, so that a turn resumed in another process finds its files.
    pub(crate) fn new(path: Option<PathBuf>, quota: Option<u64>) -> Self {
        let is_default = path.is_none();
        let path = path.unwrap_or_else(|| std::env::temp_dir().join(platform::default_name()));
        let in_home = || Some(std::env::home_dir()?.join(path.strip_prefix("~").ok()?));
        let path = path.starts_with("~").then(in_home).flatten().unwrap_or(path);
        let path = without_parent_steps(&std::path::absolute(&path).unwrap_or(path));
        Self { path, is_default, quota }
    }

    pub(crate) const fn is_default(&self) -> bool {
        self.is_default
    }

    /// Where the file of this name is, or will be.
    pub(crate) fn path_of(&self, name: &str) -> String {
        self.path.join(name).to_string_lossy().into_owned()
    }

    /// About how long such a path is.
    pub(crate) fn path_chars(&self) -> usize {
        self.path.as_os_str().len().saturating_add(NAME_CHARS)
    }

    /// Whether `path` is a bare name, or that of a file directly in this folder.
    pub(super) fn is_parent_of(&self, path: &Path) -> bool {
        let Some(parent) = path.parent() else { return false };
        let is_same_folder = || {
            !path.components().any(|part| part == Component::ParentDir)
                && parent.canonicalize().is_ok_and(|it| self.path.canonicalize().ok() == Some(it))
        };
        parent.as_os_str().is_empty() || parent == self.path || is_same_folder()
    }

    /// Saves `text` under its `name`, and returns the path or why it failed. A file of that name
    /// that was cut short or edited is written again.
    pub(crate) fn save(&self, name: &str, text: &str) -> Result<String, String> {
        let is_saved =
            || self.has(name, text) && self.read(name).is_ok_and(|it| it == text.as_bytes());
        self.write_unless(is_saved(), name, text)
    }

    /// The same for a caller that asks on every request: a file of the right length is not read.
    pub(crate) fn ensure_saved(&self, name: &str, text: &str) -> Result<String, String> {
        self.write_unless(self.has(name, text), name, text)
    }

    pub(super) fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        self.mark_used(name)?;
        let mut file = platform::open_without_following(&self.path.join(name))?;
        regular_file(file.metadata()?)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| bytes)
    }

    fn has(&self, name: &str, text: &str) -> bool {
        self.mark_used(name).is_ok_and(|file| file.len() == text.len() as u64)
    }

    /// Keeps the file from any process's quota for another day. Never follows a link.
    fn mark_used(&self, name: &str) -> io::Result<Metadata> {
        self.check_private()?;
        let path = self.path.join(name);
        let file = regular_file(fs::symlink_metadata(&path)?)?;
        if file.modified()?.elapsed().is_ok_and(|age| age > TOUCH_EVERY) {
            // A file on a read-only disk can still be read, and nothing will delete it.
            let _ = platform::open_without_following(&path)
                .and_then(|it| it.set_modified(SystemTime::now()));
        }
        Ok(file)
    }

    fn write_unless(&self, is_saved: bool, name: &str, text: &str) -> Result<String, String> {
        let written = if is_saved { Ok(()) } else { self.write(name, text) };
        written
            .map(|()| self.path_of(name))
            .map_err(|error| format!("could not save in {}: {error}", self.path.display()))
    }

    fn write(&self, name: &str, text: &str) -> io::Result<()> {
        self.path.to_str().ok_or_else(|| io::Error::other("its path is not Unicode"))?;
        let mut partial = self.partial_file().or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                platform::make_private(&self.path).and_then(|()| self.partial_file())
            }
            _ => Err(error),
        })?;
        if let Some(limit) = self.quota {
            quota::reserve(&self.path, limit, &partial, name, text.len() as u64)?;
        }
        partial.as_file_mut().write_all(text.as_bytes())?;
        partial.persist(self.path.join(name))?;
        Ok(())
    }

    /// A private file that is deleted unless it is given a name.
    fn partial_file(&self) -> io::Result<NamedTempFile> {
        self.check_private()?;
        tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .suffix(PARTIAL_SUFFIX)
            .tempfile_in(&self.path)
    }

    fn check_private(&self) -> io::Result<()> {
        if self.is_default { platform::check_private(&self.path) } else { Ok(()) }
    }
}

fn regular_file(found: Metadata) -> io::Result<Metadata> {
    if found.is_file() { Ok(found) } else { Err(io::Error::other("it is not a regular file")) }
}

/// `path` without `..`, which a model's tools, and our own reader, take for an escape.
fn without_parent_steps(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, component| {
        if component == Component::ParentDir {
            resolved = resolved.canonicalize().unwrap_or(resolved);
            resolved.pop();
        } else {
            resolved.push(component);
        }
        resolved
    })
}
