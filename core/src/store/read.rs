//! Answers `read_saved_output`. A model supplies its arguments, so the answer is always text.
//!
//! A page depends on the arguments and the text alone, never on a clock: a conversation works it
//! out again for every later request, and must get the same.

use std::io;
use std::path::Path;

use serde_json::Value;

use super::dir::OutputDir;
use super::page::{SavedPage, SavedText};
use super::request::{PageRequest, PageStart};
use super::saved::MAX_PATH_BYTES;
use super::search::search;
use super::tool::SavedOutputTool;
use crate::preview::{PageBudget, PreviewRules, ReaderTool, output_names_in};
use crate::text::{char_count, label};

/// The name of the output that `args` ask for, by itself or in a path or URL.
pub(crate) fn requested_name(args: &Value) -> Option<String> {
    requested_output(args).map(|(_, name)| name)
}

/// The path that `args` give, and the name in it.
pub(super) fn requested_output(args: &Value) -> Option<(String, String)> {
    parse(args).ok().map(|(request, name)| (request.path, name))
}

/// The page that `args` ask for of a file in `dir`.
pub(crate) fn read_file(rules: &PreviewRules, dir: &OutputDir, args: &Value) -> String {
    let answer = parse(args).and_then(|(request, name)| {
        let path = Path::new(&request.path);
        if request.path.contains("://") {
            // It was the caller's store that had it.
            return Err(gone(&name));
        }
        if !dir.is_parent_of(path)
            || !path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(&name))
        {
            return Err(not_an_output(&request.path));
        }
        match dir.read(&name) {
            Ok(bytes) => write_page(rules, &request, &String::from_utf8_lossy(&bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(gone(&name)),
            Err(error) => Err(unreadable(&name, &error.to_string())),
        }
    });
    answer.unwrap_or_else(|why| format!("Error: {why}"))
}

/// The same for what a lookup of [`requested_name`] gave: the text, nothing, or why it failed.
pub(crate) fn read_text(
    rules: &PreviewRules,
    args: &Value,
    found: Result<Option<&str>, &str>,
) -> String {
    let answer = parse(args).and_then(|(request, name)| match found {
        Ok(Some(text)) => write_page(rules, &request, text),
        Ok(None) => Err(gone(&name)),
        Err(why) => Err(unreadable(&name, why)),
    });
    answer.unwrap_or_else(|why| format!("Error: {why}"))
}

fn parse(args: &Value) -> Result<(PageRequest, String), String> {
    let request = PageRequest::parse(args)?;
    let lowercase = request.path.to_ascii_lowercase();
    let name = output_names_in(&lowercase).last().filter(|_| lowercase.len() <= MAX_PATH_BYTES);
    let name = name.ok_or_else(|| not_an_output(&request.path))?.to_owned();
    Ok((request, name))
}

fn write_page(rules: &PreviewRules, request: &PageRequest, text: &str) -> Result<String, String> {
    let (saved, budget) = (SavedText::new(text), PageBudget::new(rules, &request.path));
    let start = saved.byte_at(request.start);
    let SavedPage { text, next } = match (&request.pattern, request.start) {
        _ if start == text.len() => {
            let (lines, chars) = (saved.line_ends.count_lines(text), char_count(text));
            let text =
                format!("There is nothing there: the file has {lines} lines, {chars} characters.");
            SavedPage { text, next: None }
        }
        (Some(pattern), _) => search(saved, start, pattern, request.lines, budget)?,
        (None, PageStart::Line(_)) => saved.page_by_line(start, request.lines, budget),
        (None, PageStart::Char(_)) => saved.page_by_char(start, budget),
    };
    let reader = ReaderTool::from(SavedOutputTool::new().read_tool);
    Ok(match next.and_then(|args| reader.call(&request.path, &args)) {
        Some(call) => format!("{text}\nnext_step: To read on, call {call}."),
        None => format!("{text}\n[end of file]"),
    })
}

fn not_an_output(path: &str) -> String {
    format!(
        "\"{}\" is not a saved tool output. Give path exactly as an output_path line shows it.",
        label(path)
    )
}

fn gone(name: &str) -> String {
    format!(
        "{name} is gone: it was deleted, perhaps to make room for newer output. \
         Run the original tool again if you still need it."
    )
}

fn unreadable(name: &str, why: &str) -> String {
    format!("{name} could not be read: {}.", label(why))
}
