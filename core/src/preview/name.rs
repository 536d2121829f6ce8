//! The name of a saved output. It comes from the content alone, so it is the same on every machine,
//! and no tool name or call id is ever part of a path.

const PREFIX: &str = "turnguard-";
const SUFFIX: &str = ".txt";
const HASH_DIGITS: usize = 40;
pub(crate) const NAME_CHARS: usize = PREFIX.len() + HASH_DIGITS + SUFFIX.len();

/// The name under which `text` is saved.
pub(crate) fn output_name(text: &str) -> String {
    let hash = blake3::hash(text.as_bytes()).to_hex();
    [PREFIX, &hash[..HASH_DIGITS], SUFFIX].concat()
}

pub(crate) fn is_output_name(name: &str) -> bool {
    let hash = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(SUFFIX));
    hash.is_some_and(|hash| {
        hash.len() == HASH_DIGITS && hash.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    })
}

/// The names that stand anywhere in `text`, such as a path, a URL or a shell command.
pub(crate) fn output_names_in(text: &str) -> impl Iterator<Item = &str> {
    let names = text.match_indices(PREFIX).filter_map(|(at, _)| text[at..].get(..NAME_CHARS));
    names.filter(|name| is_output_name(name))
}
