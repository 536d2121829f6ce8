//! The names of saved files. They come from the content alone, so no tool name or call id is ever
//! part of a path, equal outputs share a file, and different ones cannot be made to.

use std::collections::VecDeque;

use serde_json::Value;

use super::folder::Folder;
use super::shared::Shared;

const PREFIX: &str = "turnguard-";
const SUFFIX: &str = ".txt";
const HASH_DIGITS: usize = 40;
pub(super) const NAME_BYTES: usize = PREFIX.len() + HASH_DIGITS + SUFFIX.len();

/// A file that is still being written has these around a random name.
pub(super) const PARTIAL: (&str, &str) = (".turnguard-", ".partial");

/// A store may return paths without our name in them, so this many are remembered.
const STORED_PATHS: usize = 256;
static STORED: Shared<VecDeque<String>> = Shared::new();

/// Works out the name of a text's file. It is apart from [`Offload`](super::Offload) so that one
/// slice can be hashed while the one before is written.
#[derive(Debug, Default)]
pub struct Namer(blake3::Hasher);

/// The name of a text's file.
#[derive(Debug)]
pub struct FileName(pub(super) String);

impl Namer {
    /// Reads the next slice. After the `last`, returns the name.
    pub fn push(&mut self, slice: &str, last: bool) -> Option<FileName> {
        self.0.update(slice.as_bytes());
        let hash = last.then(|| self.0.finalize().to_hex())?;
        Some(FileName(format!("{PREFIX}{:.HASH_DIGITS$}{SUFFIX}", hash.as_str())))
    }
}

/// The name of the file that holds `text`.
pub(crate) fn file_name(text: &str) -> String {
    Namer::default().push(text, true).map(|name| name.0).unwrap_or_default()
}

pub(super) fn is_saved_name(name: &str) -> bool {
    let hash = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(SUFFIX));
    hash.is_some_and(|hash| {
        hash.len() == HASH_DIGITS && hash.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    })
}

pub(super) fn remember_stored(path: &str) {
    STORED.with(|paths| {
        paths.retain(|known| known != path);
        paths.push_front(path.to_owned());
        paths.truncate(STORED_PATHS);
    });
}

/// The saved file that the JSON text `args` names anywhere, if there is one.
pub(super) fn saved_file_in(args: &str, folder: &Folder, in_store: bool) -> Option<String> {
    let mut names = memchr::memmem::find_iter(args.as_bytes(), PREFIX)
        .filter_map(|at| args.get(at..)?.get(..NAME_BYTES))
        .filter(|name| is_saved_name(name));
    if !in_store {
        let path = names.map(|name| folder.path().join(name)).find(|path| path.is_file())?;
        return Some(path.to_string_lossy().into_owned());
    }
    let known = STORED.with(|paths| paths.iter().find(|path| names_path(args, path)).cloned());
    // Another process may have stored it. Then the word around the name is the best guess.
    known.or_else(|| {
        let name = names.next()?;
        args.split(['"', '\'', ' ']).find(|word| word.contains(name)).map(str::to_owned)
    })
}

/// `blob/1` is not named by `blob/12`.
fn names_path(args: &str, path: &str) -> bool {
    let json = Value::from(path).to_string();
    let escaped = json.get(1..json.len().saturating_sub(1)).unwrap_or(path);
    let continues = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.');
    args.match_indices(escaped).any(|(at, _)| {
        let (before, rest) = args.split_at(at);
        !before.ends_with(continues) && !rest.split_at(escaped.len()).1.starts_with(continues)
    })
}
