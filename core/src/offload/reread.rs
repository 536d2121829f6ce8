//! Tells an output that only repeats a saved file, which saving again would never end, from a new
//! one whose call merely names such a file.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use serde_json::Value;

use super::files::Shared;
use super::files::{MAX_PATH_BYTES, is_saved_name, saved_names_in};
use super::rules::{OffloadRules, Origin, TOOL_NAME};

/// A store may return paths without our name in them, so this many are remembered, with the name.
const STORED_PATHS: usize = 256;
static STORED: Shared<VecDeque<(String, String)>> = Shared::new();

/// The most that a tool puts before each line: its number, or the file's path as well.
const MAX_LABEL_BYTES: usize = 300;

pub(super) fn remember_stored(path: &str, name: &str) {
    STORED.with(|paths| {
        paths.retain(|(known, _)| known != path);
        paths.push_front((path.to_owned(), name.to_owned()));
        paths.truncate(STORED_PATHS);
    });
}

/// The path that the call was given, if a store returned it for the very text that has this `name`.
pub(super) fn stored_before(rules: &OffloadRules, args: &Value, name: &str) -> Option<String> {
    let path = args.get(&rules.read_tool.path_arg)?.as_str()?;
    let is_known = STORED.with(|paths| paths.iter().any(|it| it.0 == path && it.1 == name));
    is_known.then(|| path.to_owned())
}

/// The saved file that the call read, if it was to a paging tool.
pub(crate) fn paged_file(rules: &OffloadRules, origin: &Origin, args: &Value) -> Option<String> {
    let path = match &origin.tool_name {
        name if *name == rules.read_tool.name => args.get(&rules.read_tool.path_arg),
        name if name == TOOL_NAME => args.get("path"),
        _ => None,
    };
    let path = path?.as_str()?.trim();
    let name = path.rsplit(['/', '\\']).next().filter(|name| is_saved_name(name))?;
    let is_bare = name == path;
    (path.len() <= MAX_PATH_BYTES)
        .then(|| if is_bare { rules.path_of(name) } else { path.to_owned() })
}

/// The saved file that the call names, if it holds every line of `output`, as after `cat -n`.
pub(crate) fn copied_file<R: Read>(
    rules: &OffloadRules,
    origin: &Origin,
    output: impl FnOnce() -> io::Result<R>,
) -> Option<String> {
    let (name, file) = saved_names_in(&origin.args)
        .find_map(|name| Some((name, rules.folder.open(name).ok()?)))?;
    is_copy(output().ok()?, file, &rules.path_of(name)).ok()?.then(|| rules.path_of(name))
}

fn is_copy(output: impl Read, saved: impl Read, path: &str) -> io::Result<bool> {
    let mut originals = BufReader::new(saved).split(b'\n');
    let mut lines = BufReader::new(output).split(b'\n').peekable();
    let mut is_first = true;
    while let Some(line) = lines.next().transpose()? {
        let is_last = lines.peek().is_none();
        // The start of the first line is always shown, so whatever it says is not lost.
        let is_label = |label: &[u8]| {
            let number = label.strip_prefix(path.as_bytes()).unwrap_or(label);
            label.len() <= MAX_LABEL_BYTES && (is_first || is_numbering(number))
        };
        let is_from = |original: &Vec<u8>| {
            line.strip_suffix(&**original).is_some_and(is_label)
                || ((is_first || is_last)
                    && (original.starts_with(&line) || original.ends_with(&line)))
        };
        if !originals.by_ref().map_while(Result::ok).any(|original| is_from(&original)) {
            return Ok(false);
        }
        is_first = false;
    }
    Ok(true)
}

/// Nothing, or a line number with what sets it off.
fn is_numbering(label: &[u8]) -> bool {
    let label = String::from_utf8_lossy(label);
    let after =
        label.trim_start_matches([' ', ':']).trim_start_matches(|it: char| it.is_ascii_digit());
    matches!(label.as_ref(), "" | ":") || matches!(after.trim_matches(' '), "\t" | ":" | "|" | "→")
}
