//! Tells an output that only repeats a saved one, which saving again would never end, from a new
//! one whose call merely names a saved file.

use serde_json::Value;

use super::dir::OutputDir;
use super::read::requested_output;
use super::saved::MAX_PATH_BYTES;
use crate::preview::{
    Origin, PreviewRules, READ_SAVED_OUTPUT, is_output_name, output_names_in, split_line_number,
};

/// The most that a tool puts before each line: its number, or the file's path as well.
const MAX_LABEL_BYTES: usize = 300;

/// The path of the saved output that the call read to get `text`, if it did nothing else. Without a
/// `dir`, only calls to a reader are known, and no file is touched.
pub(crate) fn reread_path(
    rules: &PreviewRules,
    dir: Option<&OutputDir>,
    origin: &Origin,
    text: &str,
) -> Option<String> {
    let printed = || {
        let dir = dir?;
        let (name, saved) =
            output_names_in(&origin.args).find_map(|name| Some((name, dir.read(name).ok()?)))?;
        let path = dir.path_of(name);
        is_copy(text, &String::from_utf8_lossy(&saved), &path).then_some(path)
    };
    paged_path(rules, dir, origin).or_else(printed)
}

fn paged_path(rules: &PreviewRules, dir: Option<&OutputDir>, origin: &Origin) -> Option<String> {
    let args = || serde_json::from_str::<Value>(&origin.args).ok();
    if origin.tool_name == READ_SAVED_OUTPUT && rules.reader.is_ours() {
        return requested_output(&args()?).map(|(path, _)| path);
    }
    let path_arg = match &origin.tool_name {
        name if *name == rules.reader.name => rules.reader.path_arg.as_deref()?,
        name if name == READ_SAVED_OUTPUT => super::tool::PATH,
        _ => return None,
    };
    let args = args()?;
    let path = Some(args[path_arg].as_str()?.trim()).filter(|it| it.len() <= MAX_PATH_BYTES)?;
    let name = path.rsplit(['/', '\\']).next().filter(|name| is_output_name(name))?;
    // A host's reader does not know our folder.
    Some(dir.filter(|_| name == path).map_or_else(|| path.to_owned(), |dir| dir.path_of(name)))
}

/// Whether every line of `output` is a line of `saved`, in order, as after `cat -n` or `grep`.
fn is_copy(output: &str, saved: &str, path: &str) -> bool {
    let (mut originals, last) = (saved.split('\n'), output.split_terminator('\n').count());
    output.split_terminator('\n').zip(1..).all(|(line, number)| {
        // The start of the first line is always shown, so whatever it says is not lost.
        let is_label = |label: &str| {
            let label = label.strip_prefix(path).map_or(label, |it| it.trim_start_matches(':'));
            let is_number = split_line_number(label)
                .is_some_and(|(_, rest)| rest.len() <= 1 && rest.trim().is_empty());
            label.is_empty()
                || (label.len() <= MAX_LABEL_BYTES
                    && (number == 1 || (is_number && !label.ends_with(char::is_numeric))))
        };
        originals.any(|original| {
            line.strip_suffix(original).is_some_and(is_label)
                || ((number == 1 || number == last)
                    && (original.starts_with(line) || original.ends_with(line)))
        })
    })
}
