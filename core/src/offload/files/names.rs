//! The names of saved files. They come from the content alone, so no tool name or call id is ever
//! part of a path, equal outputs share a file, and different ones cannot be made to.

const PREFIX: &str = "turnguard-";
const SUFFIX: &str = ".txt";
const HASH_DIGITS: usize = 40;
pub(crate) const NAME_BYTES: usize = PREFIX.len() + HASH_DIGITS + SUFFIX.len();

/// A file that is still being written has these around a random name.
pub(crate) const PARTIAL: (&str, &str) = (".turnguard-", ".partial");

/// A path that a store returns goes into the preview three times, so it has a limit.
pub(crate) const MAX_PATH_BYTES: usize = 4_096;

/// Works out the name of a text's file. It is apart from [`Offload`](crate::offload::Offload) so that one
/// slice can be hashed while the one before is written.
#[derive(Debug, Default)]
pub struct Namer(blake3::Hasher);

/// The name of a text's file.
#[derive(Debug)]
pub struct FileName(pub(crate) String);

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

pub(crate) fn is_saved_name(name: &str) -> bool {
    let hash = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(SUFFIX));
    hash.is_some_and(|hash| {
        hash.len() == HASH_DIGITS && hash.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    })
}

/// The names of saved files that stand anywhere in `text`.
pub(crate) fn saved_names_in(text: &str) -> impl Iterator<Item = &str> {
    let names = text.match_indices(PREFIX).filter_map(|(at, _)| text.get(at..)?.get(..NAME_BYTES));
    names.filter(|name| is_saved_name(name))
}
