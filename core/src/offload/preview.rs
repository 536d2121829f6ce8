//! The text that stands in for an oversized result.

use serde_json::Value;

use super::excerpt::Excerpt;
use super::hint::Hint;
use super::names::NAME_BYTES;
use super::{Cut, OffloadRules, Origin};
use crate::text::{char_count, inert, label, line_breaks};

/// Allows for the numbers in a preview growing longer when its text is cut shorter.
const SLACK_CHARS: usize = 32;
/// However tight the limit, a read of a saved file gets this far, so that paging moves on.
const MIN_REREAD_CHARS: usize = 100;

const NOT_SAVED: &str = "The full output could not be saved, so there is no file to read. \
    If you need what is left out, call the tool again and ask for a smaller part.";

impl OffloadRules {
    /// About how long a preview is before any of the text: what it costs to save a result.
    pub(crate) fn header_chars(&self, from_read_tool: bool) -> usize {
        const WORDS: usize = 420;
        const ABOUT_THE_ORIGINAL: usize = 330;
        let path = self.folder.path().as_os_str().len().saturating_add(NAME_BYTES);
        let words = if from_read_tool { WORDS + ABOUT_THE_ORIGINAL } else { WORDS };
        // The path stands on its own line, and in two calls.
        path.saturating_mul(3).saturating_add(words)
    }
}

pub(super) struct Preview<'a> {
    pub(super) rules: &'a OffloadRules,
    pub(super) origin: &'a Origin,
    pub(super) args: &'a Value,
    pub(super) cut: Cut,
    pub(super) excerpt: &'a Excerpt,
}

impl Preview<'_> {
    pub(super) fn of_saved(&self, path: &str) -> String {
        self.both_ends(Some(path), |head| self.hint(path).after_preview(self.excerpt, head))
    }

    pub(super) fn of_unsaved(&self) -> String {
        self.both_ends(None, |_| NOT_SAVED.to_owned())
    }

    /// As much of the start as fits.
    pub(super) fn of_reread(&self, path: &str) -> String {
        let render = |head: &str| {
            let about =
                "this is as much as fits. It is from a saved file, so it was not saved again";
            self.render(about, Some(path), &self.hint(path).after_reread(head), head, "")
        };
        // The hint is longest for a cut inside the first line or for one after it.
        let frame = char_count(render("")).max(char_count(render("\n")));
        let room = self.cut.room.unwrap_or(self.rules.max_chars);
        let fits = room.saturating_sub(frame).saturating_sub(SLACK_CHARS).max(MIN_REREAD_CHARS);
        render(self.excerpt.head(fits.min(self.cut.chars.saturating_sub(1))))
    }

    fn hint<'a>(&'a self, path: &'a str) -> Hint<'a> {
        let from_read_tool = self.origin.tool_name == self.rules.read_tool.name;
        Hint { rules: self.rules, path, read_args: from_read_tool.then_some(self.args) }
    }

    fn both_ends(&self, path: Option<&str>, next_step: impl Fn(&str) -> String) -> String {
        let Self { rules, excerpt, cut, .. } = self;
        let render = |shown: usize| {
            let tail_chars = match rules.head_chars.saturating_add(rules.tail_chars) {
                wanted if wanted <= shown => rules.tail_chars,
                _ => rules.tail_chars.min(shown / 3),
            };
            let head = excerpt.head(rules.head_chars.min(shown.saturating_sub(tail_chars)));
            let tail = excerpt.tail(tail_chars);
            let text = self.render("this is a preview", path, &next_step(head), head, tail);
            (text, char_count(head).saturating_add(char_count(tail)))
        };
        let (text, shown) = render(cut.chars.saturating_sub(1));
        match cut.room.and_then(|room| char_count(&text).checked_sub(room)) {
            Some(excess @ 1..) => {
                render(shown.saturating_sub(excess).saturating_sub(SLACK_CHARS)).0
            }
            _ => text,
        }
    }

    fn render(
        &self,
        about: &str,
        path: Option<&str>,
        next: &str,
        head: &str,
        tail: &str,
    ) -> String {
        let Self { origin, excerpt, cut, .. } = self;
        let limit = match cut.step_limit {
            Some(limit) => format!("{limit} characters for this step's results together"),
            None => format!("{} characters", self.rules.max_chars),
        };
        let path = path.map_or_else(String::new, |path| format!("output_path: {}\n", inert(path)));
        format!(
            "Tool output exceeded {limit}; {about}.\n\
             tool_name: {name}\n\
             tool_call_id: {id}\n\
             output_size_chars: {chars}\n\
             output_size_bytes: {bytes}\n\
             output_size_lines: {lines}\n\
             {path}\
             next_step: {next}\n\n\
             [preview]\n\
             {head}{line_end}{gap}{line_start}{tail}",
            name = label(&origin.tool_name),
            id = label(&origin.tool_call_id),
            chars = cut.chars,
            bytes = excerpt.bytes,
            lines = excerpt.lines(),
            line_end = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" },
            gap = self.gap(head, tail),
            line_start = if tail.is_empty() { "" } else { "\n" },
        )
    }

    fn gap(&self, head: &str, tail: &str) -> String {
        let excerpt = self.excerpt;
        let chars = excerpt.chars.saturating_sub(char_count(head)).saturating_sub(char_count(tail));
        let first = line_breaks(head).saturating_add(1);
        let ends_line = excerpt.end.strip_suffix(tail).is_some_and(|gap| gap.ends_with('\n'));
        let last = excerpt.first_line_of(tail).saturating_sub(ends_line.into());
        match last.saturating_sub(first).saturating_add(1) {
            1 => format!("[... {chars} characters left out, in line {first} ...]"),
            lines => {
                format!(
                    "[... {chars} characters left out, in {lines} lines ({first} to {last}) ...]"
                )
            }
        }
    }
}
