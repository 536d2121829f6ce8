//! The lines that stand for what was cleared, by us or by the host.

use crate::loops::announces_failure;
use crate::offload::OffloadRules;
use crate::text::{inert, label};

const RESULT: &str = "[Cleared to make room. The whole output is saved.";
const STEPS: &str = "[Your earliest tool calls and their results were cleared to make room. They \
    are saved, and need not be made again.";
const PATH: &str = " output_path: ";

/// A host's placeholder is no longer than this.
const PLACEHOLDER_BYTES: usize = 240;

#[rustfmt::skip]
const REMOVALS: &[&str] = &[
    "cleared", "compacted", "dropped", "elided", "evicted", "expired", "masked", "omitted",
    "pruned", "redacted", "removed", "stripped", "summarized", "trimmed", "truncated",
];
const THINGS_REMOVED: &[&str] =
    &["output", "result", "results", "content", "observation", "response", "context"];

/// Stands for one result or image.
pub(super) fn to_result(rules: &OffloadRules, path: &str) -> String {
    line(RESULT, rules, path)
}

/// Stands for the oldest whole steps.
pub(super) fn to_steps(rules: &OffloadRules, path: &str) -> String {
    line(STEPS, rules, path)
}

fn line(opening: &str, rules: &OffloadRules, path: &str) -> String {
    let tool = rules.can_page.then(|| format!(" {} reads it.", label(&rules.read_tool.name)));
    format!("{opening}{}{PATH}{} ]", tool.unwrap_or_default(), inert(path))
}

pub(super) fn is_to_result(text: &str) -> bool {
    is_line(RESULT, text)
}

pub(super) fn is_to_steps(text: &str) -> bool {
    is_line(STEPS, text)
}

fn is_line(opening: &str, text: &str) -> bool {
    text.starts_with(opening) && text.ends_with(" ]") && text.contains(PATH) && !text.contains('\n')
}

/// Whether a host has put this in place of an old result, as in `[cleared]` or `Old output omitted`.
/// One request does not show what stood there, and equal placeholders are no equal answers.
pub(super) fn is_placeholder(text: &str) -> bool {
    let text = text.trim();
    if text.len() > PLACEHOLDER_BYTES || text.contains('\n') || announces_failure(text) {
        return false;
    }
    let has_any = |wanted: &[&str]| {
        let mut words = text.split(|letter: char| !letter.is_ascii_alphabetic());
        words.any(|word| wanted.iter().any(|it| it.eq_ignore_ascii_case(word)))
    };
    let inside = text.strip_prefix(['[', '<', '(']).and_then(|it| it.strip_suffix([']', '>', ')']));
    matches!(inside.unwrap_or(text), "..." | "…")
        || has_any(REMOVALS) && (inside.is_some() || has_any(THINGS_REMOVED))
}
