//! Turns a text that is too long into what the model gets in its place. Nothing here does I/O.

#![allow(dead_code, unused_imports, reason = "its callers are moving over")]

mod reader;
mod rules;

pub(crate) use crate::offload::Origin;
pub(crate) use crate::offload::{OwnPreview as PreviewHeader, own_preview as parse_preview};
pub(crate) use reader::{READ_SAVED_OUTPUT, ReaderTool};
pub(crate) use rules::PreviewRules;

/// The decision that a result's text is too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cut {
    /// The limit for this result alone, in characters.
    pub(crate) limit: usize,
    /// The most that its preview may take, with the header.
    pub(crate) char_budget: Option<usize>,
    /// The limit for the step's results together, if the text would pass on its own.
    pub(crate) step_limit: Option<usize>,
}

/// Where the model can get the whole text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Location {
    /// At this path or name, with the reader.
    Saved(String),
    /// The call itself read the saved output at this path, so its answer was not saved again.
    Reread(String),
    /// Nowhere: the model has no tool to read it with.
    NoReader,
    /// Nowhere: it could not be saved.
    SaveFailed,
}

/// What the model gets in place of `text`. It depends on the arguments alone.
pub(crate) fn preview(
    rules: &PreviewRules,
    origin: &Origin,
    cut: Cut,
    text: &str,
    location: &Location,
) -> String {
    crate::offload::preview_at(rules, origin, cut, text, location)
}

/// About how long a preview is before any of the text: what it costs to cut a result.
pub(crate) const fn header_chars(path_chars: usize, from_reader: bool) -> usize {
    const WORDS: usize = 420;
    const ABOUT_THE_ORIGINAL: usize = 330;
    let words = if from_reader { WORDS + ABOUT_THE_ORIGINAL } else { WORDS };
    // The path stands on its own line, and in two calls.
    path_chars.saturating_mul(3).saturating_add(words)
}

/// The ids, numbers and names in `text` that a later call is likeliest to need, in `max_chars`.
pub(crate) fn key_terms(text: &str, max_chars: usize) -> String {
    let words = text.split(|it: char| !it.is_alphanumeric() && !"_-.@".contains(it));
    let mut terms = Vec::new();
    let mut chars = 0_usize;
    for word in words.filter(|it| it.len() > 3 && it.contains(|it: char| it.is_ascii_digit())) {
        if !terms.contains(&word) {
            chars = chars.saturating_add(word.len()).saturating_add(1);
            if chars > max_chars {
                break;
            }
            terms.push(word);
        }
    }
    terms.join(" ")
}
