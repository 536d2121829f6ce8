//! Knows what a host puts in place of an old result, such as `[cleared]`.
//!
//! One request does not show what stood there, so two equal placeholders are not two equal answers.
//! A tool's real answer must never be taken for one, or a loop on it would go unseen.

const MAX_BYTES: usize = 240;

#[rustfmt::skip]
const REMOVALS: &[&str] = &[
    "cleared", "compacted", "dropped", "elided", "evicted", "masked", "omitted", "pruned",
    "removed", "stripped", "summarized", "trimmed", "truncated",
];
/// A tool has no reason to speak of its own output in these words.
const AGES: &[&str] = &["old", "older", "earlier", "previous", "stale"];
const THINGS: &[&str] = &["output", "result", "content", "observation", "response"];
const UNITS: &[&str] = &["lines", "chars", "characters", "bytes"];
const REASONS: &[&str] = &["context", "tokens", "brevity"];

pub(super) fn is_placeholder(text: &str) -> bool {
    let text = text.trim();
    // Quotation marks are a sign of data.
    if text.len() > MAX_BYTES || text.contains(['\n', '"']) {
        return false;
    }
    let inside = text.strip_prefix(['[', '<', '(']).and_then(|it| it.strip_suffix([']', '>', ')']));
    let has = |wanted: &[&str]| {
        let mut words = text.split(|letter: char| !letter.is_ascii_alphabetic());
        words.any(|word| wanted.iter().any(|it| it.eq_ignore_ascii_case(word)))
    };
    let is_about_history = || has(THINGS) && (has(AGES) || has(REASONS));
    // `[cleared]` and `[40 lines omitted]` name nothing but an output. `(removed 3 files)` does.
    let is_bare_note = inside.is_some_and(|it| {
        let is_one_word = it.split_whitespace().filter(|it| !it.contains(['.', '…'])).count() <= 1;
        !it.contains([']', '>']) && (is_one_word || has(THINGS) || has(UNITS) || has(REASONS))
    });
    matches!(inside.unwrap_or(text), "..." | "…")
        || has(REMOVALS) && (is_bare_note || is_about_history())
}

#[cfg(test)]
mod tests {
    use super::is_placeholder;

    #[test]
    fn a_hosts_note_is_one_and_a_tools_answer_is_none() {
        for text in [
            "[cleared]",
            "[Old tool result content cleared]",
            "<output omitted>",
            "[... truncated ...]",
            "[1200 chars elided]",
            "Old environment output: (40 lines omitted)",
            "Tool result removed to save context.",
            "…",
        ] {
            assert!(is_placeholder(text), "{text}");
        }
        for text in [
            "Removed 0 results",
            "File removed",
            "(removed 0 files)",
            "[Errno 2] the result was removed (a.txt)",
            r#"{"output":"hello","truncated":false}"#,
            r#"["removed"]"#,
            "Error: the response was truncated",
            "Removed 3 old files",
        ] {
            assert!(!is_placeholder(text), "{text}");
        }
    }
}
