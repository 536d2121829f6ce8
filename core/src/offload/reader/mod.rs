//! A paging tool for saved output. A model supplies its arguments, so it always answers with text.

mod cursor;
mod pages;
mod pattern;
mod request;
mod search;
mod tool;

use std::io;
use std::path::{Component, Path};

use serde_json::Value;

pub use tool::SavedOutputTool;

use crate::offload::files::Folder;
use crate::offload::files::is_saved_name;
use crate::offload::preview::call;
use crate::offload::room::Room;
use crate::settings::Settings;
use crate::text::label;
use cursor::Cursor;
use pages::Page;
use request::{Request, Start};

/// Answers a model's call to the [`SavedOutputTool`] with one page of a saved file.
///
/// ```
/// use turnguard::{Naming, Options, Settings, read_saved_output};
///
/// let settings = Settings::new(Options::default(), Naming::Snake)?;
/// let answer = read_saved_output(&settings, &serde_json::json!({ "path": "notes.txt" }));
/// assert!(answer.starts_with("Error: \"notes.txt\" is not a saved tool output."));
/// # Ok::<(), turnguard::Error>(())
/// ```
#[must_use]
pub fn read_saved_output(settings: &Settings, args: &Value) -> String {
    read_file(&settings.offload, args)
}

pub(crate) fn read_file(rules: &super::OffloadRules, args: &Value) -> String {
    answer(rules, args, None).unwrap_or_else(|why| format!("Error: {why}"))
}

pub(crate) fn read_text(
    rules: &super::OffloadRules,
    args: &Value,
    text: Result<Option<&str>, &str>,
) -> String {
    answer(rules, args, Some(text)).unwrap_or_else(|why| format!("Error: {why}"))
}

pub(crate) fn requested_name(args: &Value) -> Option<String> {
    let path = Request::read(args).ok()?.path.to_ascii_lowercase();
    super::files::saved_names_in(&path).last().map(str::to_owned)
}

fn answer(
    rules: &super::OffloadRules,
    args: &Value,
    text: Option<Result<Option<&str>, &str>>,
) -> Result<String, String> {
    let request = Request::read(args)?;
    let folder = &rules.folder;
    let name =
        if text.is_some() { requested_name(args) } else { saved_name(folder, &request.path) };
    let name = name.ok_or_else(|| {
        format!(
            "\"{}\" is not a saved tool output. Give path exactly as an output_path line shows it.",
            label(&request.path)
        )
    })?;
    let path = if text.is_some() { request.path.clone() } else { rules.path_of(&name) };
    let room = Room::of_page(rules, &path);
    let cursor = match text {
        None => folder.open(&name).and_then(Cursor::new),
        Some(Ok(Some(text))) => Cursor::new(text.as_bytes()),
        Some(Ok(None)) => Err(io::ErrorKind::NotFound.into()),
        Some(Err(why)) => Err(io::Error::other(why)),
    };
    let page = cursor.and_then(|cursor| read(cursor, &request, room));
    let Page { text, next } = page.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!(
            "{name} is gone: it was deleted, perhaps to make room for newer output. \
             Run the original tool again if you still need it."
        ),
        _ => format!("{name} could not be read: {error}."),
    })?;
    let footer = match next {
        Some(args) => {
            let call = call(&SavedOutputTool::new().read_tool, &path, &args);
            format!("next_step: To read on, call {call}.")
        }
        None => "[end of file]".to_owned(),
    };
    Ok(format!("{text}\n{footer}"))
}

/// The file's name, if `path` is one of ours in `folder`.
fn saved_name(folder: &Folder, path: &str) -> Option<String> {
    let path = Path::new(path.trim());
    let name = path.file_name()?.to_str()?.to_ascii_lowercase();
    let parent = path.parent()?;
    let same_folder = || {
        !path.components().any(|part| part == Component::ParentDir)
            && parent.canonicalize().is_ok_and(|it| folder.path().canonicalize().ok() == Some(it))
    };
    let in_folder = parent.as_os_str().is_empty() || parent == folder.path() || same_folder();
    (is_saved_name(&name) && in_folder).then_some(name)
}

fn read(mut cursor: Cursor, request: &Request, room: Room) -> io::Result<Page> {
    cursor.seek(request.start)?;
    if cursor.is_at_end()? {
        let (lines, chars) = (cursor.lines_passed(), cursor.chars);
        let text =
            format!("There is nothing there: the file has {lines} lines, {chars} characters.");
        return Ok(Page { text, next: None });
    }
    match (&request.pattern, request.start) {
        (Some(pattern), _) => search::matches(cursor, pattern, request.lines, room),
        (None, Start::Line(_)) => pages::by_line(cursor, request.lines, room),
        (None, Start::Char(_)) => pages::by_char(cursor, room),
    }
}
