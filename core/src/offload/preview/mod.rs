//! The text that stands in for an oversized result.

mod body;
mod excerpt;
mod hint;
mod own;

use serde_json::Value;

use crate::offload::files::NAME_BYTES;
use crate::offload::lines::Form;
use crate::offload::rules::{Cut, OffloadRules, Origin};
use crate::text::{char_count, inert, label};
use crate::window::{chars_in, likely_tokens};
use body::Body;
pub(super) use excerpt::Excerpt;
use hint::Hint;
pub(super) use hint::call;
use own::{BODY, FOR_THE_STEP, IS_PREVIEW, IS_REREAD, OPENING, without_tags};
pub(crate) use own::{OwnPreview, own_preview};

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
        let room = self.cut.room.unwrap_or(self.cut.limit);
        fitted(room, Some(room), None, |chars| {
            let chars = chars.max(MIN_REREAD_CHARS).min(self.cut.chars.saturating_sub(1));
            let body = Body::start(self.rules, self.excerpt, chars);
            let next = self.hint(path).after_reread(body.head);
            (self.header(IS_REREAD, Some(path), &next) + &body.written(), char_count(body.head))
        })
    }

    /// An earlier preview, of an output of so many `chars`, keeps its header and so its path.
    pub(super) fn of_preview(&self, chars: usize) -> String {
        let header = self.excerpt.start.split_inclusive(BODY).next().unwrap_or_default();
        fitted(self.shown_chars(), self.cut.room, self.rules.preview_tokens, |room| {
            let body = body::shortened(self.excerpt, header.len(), chars, room);
            (without_tags(header).into_owned() + &body, char_count(body))
        })
    }

    fn hint<'a>(&'a self, path: &'a str) -> Hint<'a> {
        let from_read_tool = self.origin.tool_name == self.rules.read_tool.name;
        Hint { rules: self.rules, path, read_args: from_read_tool.then_some(self.args) }
    }

    /// The focus gives way to a small limit, and something is always left out.
    fn shown_chars(&self) -> usize {
        let Self { rules, cut, .. } = self;
        let limit = cut.limit.max(rules.head_chars.saturating_add(rules.tail_chars));
        rules.shown_chars().min(limit).min(cut.chars.saturating_sub(1))
    }

    fn both_ends(&self, path: Option<&str>, next_step: impl Fn(&str) -> String) -> String {
        fitted(self.shown_chars(), self.cut.room, self.rules.preview_tokens, |room| {
            let body = Body::new(self.rules, self.excerpt, room);
            (self.header(IS_PREVIEW, path, &next_step(body.head)) + &body.written(), body.chars())
        })
    }

    fn header(&self, about: &str, path: Option<&str>, next: &str) -> String {
        let Self { origin, excerpt, cut, .. } = self;
        let (limit, scope) = cut.step_limit.map_or((cut.limit, ""), |limit| (limit, FOR_THE_STEP));
        let path = path.map_or_else(String::new, |path| format!("output_path: {}\n", inert(path)));
        format!(
            "{OPENING}{limit} characters{scope}; {about}.\n\
             tool_name: {name}\n\
             tool_call_id: {id}\n\
             output_size_chars: {chars}\n\
             output_size_bytes: {bytes}\n\
             output_size_lines: {lines}\n\
             {path}\
             next_step: {next}{BODY}",
            name = label(&origin.tool_name),
            id = label(&origin.tool_call_id),
            chars = cut.chars,
            bytes = excerpt.bytes,
            lines = excerpt.lines(Form::Plain),
        )
    }
}

/// `render` is told how much of the output to show, and returns a preview and how much it did show.
/// It is asked for less until that is at most `wanted` and the whole is within `room` and `tokens`.
fn fitted(
    wanted: usize,
    room: Option<usize>,
    tokens: Option<u64>,
    render: impl Fn(usize) -> (String, usize),
) -> String {
    let mut asked = wanted;
    loop {
        let (text, shown) = render(asked);
        let by_tokens =
            tokens.filter(|&it| likely_tokens(&text) > it).map(|it| chars_in(it, &text));
        let most = room.into_iter().chain(by_tokens).min().unwrap_or(usize::MAX);
        let excess = char_count(&text).saturating_sub(most).max(shown.saturating_sub(wanted));
        if excess == 0 || asked == 0 {
            return text;
        }
        asked = asked.min(shown).saturating_sub(excess).saturating_sub(SLACK_CHARS);
    }
}
