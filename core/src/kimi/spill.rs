//! What kimi-code 2.1.0 adds to a result that is too long, beyond a preview.

use std::fmt::Write;

use crate::settings::Settings;
use crate::text::{char_count, first_chars, inert};

/// The host's limit for a line of a result that is too long.
const MAX_LINE_CHARS: usize = 2_000;
const LINE_CUT: &str = "[... line cut]";
/// By this opening, the host's terminal tells the note from the tool's own lines.
const LINES_CUT_NOTE: &str = "[Per-line truncation occurred;";

/// A text that is too long, and what the host knows of it.
#[derive(Clone, Copy, Debug)]
pub struct Spill<'a> {
    /// The tool's text.
    pub text: &'a str,
    /// Where it is saved, if it is.
    pub path: Option<&'a str>,
    /// The length of all that the tool printed, of which `text` may be only the start.
    pub printed_chars: usize,
    /// Whether `path` is the tool's own file, which holds all that it printed.
    pub is_tools_file: bool,
    /// What the tool wants the model to see in any case, such as a task's id.
    pub suffix: &'a str,
}

impl Spill<'_> {
    /// The text for the model: every line, if only long lines are in the way, or else `preview`.
    #[must_use]
    pub fn render(&self, settings: &Settings, preview: String) -> String {
        let mut shown = self.every_line(settings.max_chars()).unwrap_or(preview);
        let (kept, printed) = (char_count(self.text), self.printed_chars);
        if printed > kept {
            let rest =
                if self.is_tools_file { "The file has them all" } else { "The rest is lost" };
            let _ = write!(
                shown,
                "\n\nThe tool printed {printed} characters, and the above is from the first {kept}. \
                 {rest}."
            );
        }
        if !self.suffix.is_empty() {
            shown.extend(["\n\n", self.suffix]);
        }
        shown
    }

    fn every_line(&self, max_chars: usize) -> Option<String> {
        let path = inert(self.path?);
        // Text within the limit was cut for its step's sake. Of one line, a preview shows both ends.
        if char_count(self.text) <= max_chars || !self.text.trim_end().contains('\n') {
            return None;
        }
        let (mut shown, mut chars_left) = (String::new(), max_chars);
        for line in self.text.split_inclusive('\n') {
            let body = line.trim_end_matches(['\r', '\n']);
            let kept = first_chars(body, MAX_LINE_CHARS);
            let mark = if kept.len() < body.len() { LINE_CUT } else { "" };
            for piece in [kept, mark, line.split_at(body.len()).1] {
                chars_left = chars_left.checked_sub(char_count(piece))?;
                shown.push_str(piece);
            }
        }
        let line_end = if shown.ends_with('\n') { "" } else { "\n" };
        Some(format!(
            "{shown}{line_end}{LINES_CUT_NOTE} lines are cut after {MAX_LINE_CHARS} characters, and \
             saved whole.\noutput_path: {path}\nnext_step: For the rest of a line, read or search that file.]"
        ))
    }
}
