//! What the model is told of the things that were taken out of its history, or mended in it.
//!
//! `path` is where it can read the whole text back, or `None` if it has no tool for that.

use serde_json::{Value, json};

use crate::preview::ReaderTool;
use crate::text::{inert, label};

// Requests and stored histories hold these openings, and are read by them: change none.
const CLEARED: &str = "[Cleared to make room.";
const SAME_AS: &str = "[Not shown again: this is the same as the result of your earlier call";
const FOLDED: &str = "[Your earliest tool calls and their results were cleared to make room.";
const WITHOUT_CALL: &str = "[A tool's output, not the user's words.";

/// No note of ours is longer, unless its path is.
const MAX_NOTE_BYTES: usize = 16_000;

pub(super) const NO_RESULT: &str = "No result was recorded for this call. It may have been \
    interrupted, so check whether it took effect before you make it again.";

pub(super) const CLEARED_MEDIA: &str =
    "[Cleared to make room. An image or a file stood here. Ask for it again if you need it.]";

/// A pointer: it stands for one result. `terms` are the ids and names that the result held.
pub(super) fn pointer(reader: &ReaderTool, path: Option<&str>, terms: &str) -> String {
    let how = how_to_read(
        reader,
        path,
        "If you need it, and the call is safe to repeat, make the call again.",
    );
    format!("{CLEARED}{} {how}]", listed(terms))
}

/// Stands for a result that equals the one of the call with this `id`.
pub(super) fn same_as(reader: &ReaderTool, path: Option<&str>, id: &str) -> String {
    let how = how_to_read(reader, path, "If you no longer see that, make the call again.");
    format!("{SAME_AS} {}. {how}]", label(id))
}

/// Stands for all the steps that were folded.
pub(super) fn folded(reader: &ReaderTool, path: Option<&str>, terms: &str) -> String {
    let how = how_to_read(
        reader,
        path,
        "If you need an output, and its call is safe to repeat, make it again.",
    );
    format!("{FOLDED} What they did is done.{} {how}]", listed(terms))
}

/// In a transcript of folded steps, stands for a result that is saved by itself.
pub(super) fn saved_at(path: &str) -> String {
    format!("output_path: {}", inert(path))
}

/// Begins a transcript that has another before it.
pub(super) fn earlier_steps(path: &str) -> String {
    format!("[The steps before these]\n{}\n\n", saved_at(path))
}

fn how_to_read(reader: &ReaderTool, path: Option<&str>, otherwise: &str) -> String {
    match path {
        Some(path) => format!("{} reads it. output_path: {} ", label(&reader.name), inert(path)),
        None => otherwise.to_owned(),
    }
}

fn listed(terms: &str) -> String {
    if terms.is_empty() { String::new() } else { format!(" It held: {terms} |") }
}

/// A result whose call is not in the history, as a user's text. As JSON, a tool's words cannot
/// pass for the user's.
pub(super) fn result_without_call(id: &str, text: &str) -> String {
    let quoted = Value::from(text).to_string().replace('<', "\\u003c");
    format!("{WITHOUT_CALL} Its call, {}, is not just above.]\n{quoted}", label(id))
}

pub(super) fn holds_result_without_call(text: &str) -> bool {
    text.contains(WITHOUT_CALL)
}

/// Arguments that are not JSON, as JSON.
pub(super) fn mended_arguments(text: &str) -> Value {
    if text.trim().is_empty() { json!({}) } else { json!({ "invalid_json": text }) }
}

/// Whether `text` is a note of ours in place of a result or an image.
pub(super) fn is_pointer(text: &str) -> bool {
    is_note(CLEARED, text) || is_note(SAME_AS, text)
}

/// `text` without the note for folded steps that it may end with.
pub(super) fn without_fold_note(text: &str) -> &str {
    let (before, last_line) = text.rsplit_once('\n').unwrap_or(("", text));
    if is_note(FOLDED, last_line) { before.strip_suffix('\n').unwrap_or(before) } else { text }
}

fn is_note(opening: &str, text: &str) -> bool {
    text.starts_with(opening)
        && text.ends_with(']')
        && text.len() <= MAX_NOTE_BYTES
        && !text.contains('\n')
}
