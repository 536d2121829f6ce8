//! Saves outputs, and pages and searches them.

#![allow(dead_code, unused_imports, reason = "its callers are moving over")]

use std::path::PathBuf;

use serde_json::Value;

use crate::offload;
pub(crate) use crate::offload::{
    NAME_BYTES as NAME_CHARS, Shared as ForkSafeMutex, checked_store_path, file_name as output_name,
};
pub use crate::offload::{Saved, SavedOutputTool};
use crate::preview::{Origin, PreviewRules};

/// The folder of saved files.
#[derive(Clone, Debug)]
pub(crate) struct OutputDir {
    folder: offload::Folder,
    /// The most that our files may take together, in bytes.
    pub(crate) quota: Option<u64>,
}

impl OutputDir {
    pub(crate) fn new(path: Option<PathBuf>, quota: Option<u64>) -> Self {
        Self { folder: offload::Folder::new(path), quota }
    }

    pub(crate) const fn is_default(&self) -> bool {
        self.folder.is_default()
    }

    pub(crate) fn path_of(&self, name: &str) -> String {
        self.folder.path().join(name).to_string_lossy().into_owned()
    }

    pub(crate) fn path_chars(&self) -> usize {
        self.folder.path().as_os_str().len().saturating_add(NAME_CHARS)
    }

    pub(crate) fn save(&self, name: &str, text: &str) -> Result<String, String> {
        let saved = offload::Spool::new(self.quota).finish(
            &self.folder,
            text.as_bytes(),
            name.to_owned(),
            offload::Spared::Since(std::time::UNIX_EPOCH),
        );
        saved.map_err(|error| self.folder.not_saved(&error))
    }

    pub(crate) fn ensure_saved(&self, name: &str, text: &str) -> Result<String, String> {
        let saved = offload::Spool::new(self.quota).ensure(&self.folder, name, text);
        saved.map(|()| self.path_of(name)).map_err(|error| self.folder.not_saved(&error))
    }
}

impl Saved {
    pub(crate) fn new(path: String, text: &str) -> Self {
        let (chars, lines) = (crate::text::char_count(text), text.lines().count());
        Self { path, chars, bytes: text.len(), lines }
    }
}

pub(crate) fn reread_path(
    rules: &PreviewRules,
    dir: Option<&OutputDir>,
    origin: &Origin,
    text: &str,
) -> Option<String> {
    let rules = offload::rules_of(rules, dir.map(|dir| &dir.folder));
    let args = serde_json::from_str(&origin.args).unwrap_or_default();
    let copied = || dir.and_then(|_| offload::copied_file(&rules, origin, || Ok(text.as_bytes())));
    offload::paged_file(&rules, origin, &args).or_else(copied)
}

pub(crate) fn requested_name(args: &Value) -> Option<String> {
    offload::requested_name(args)
}

pub(crate) fn read_text(
    rules: &PreviewRules,
    args: &Value,
    text: Result<Option<&str>, &str>,
) -> String {
    offload::read_text(&offload::rules_of(rules, None), args, text)
}

pub(crate) fn read_file(rules: &PreviewRules, dir: &OutputDir, args: &Value) -> String {
    offload::read_file(&offload::rules_of(rules, Some(&dir.folder)), args)
}
