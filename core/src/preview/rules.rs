//! The sizes of previews and pages.

use super::lines::LineEnds;
use super::reader::ReaderTool;
use crate::error::Error;
use crate::fields::Naming;
use crate::options::Options;
use crate::tokens::TokenCounter;
use crate::window::Window;

/// The length of agent-core's own preview.
const HEAD_CHARS: usize = 2_000;
/// Enough for the summary or the error that ends most logs.
const TAIL_CHARS: usize = 1_000;
/// With the two ends and the header, a preview stays under 8,000 characters.
const FOCUS_CHARS: usize = 4_200;

/// How large previews and pages are, and the tool with which the model reads the rest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PreviewRules {
    pub(crate) reader: ReaderTool,
    /// The model's context window, in tokens. Sizes that were not given shrink to suit it.
    window_tokens: u64,
    /// How the model counts tokens.
    pub(crate) counter: TokenCounter,
    /// The most that a page may take, with its footer.
    pub(crate) max_page_chars: usize,
    pub(crate) head_chars: usize,
    pub(crate) tail_chars: usize,
    /// For the lines that are picked from between the two ends.
    pub(crate) focus_chars: usize,
    has_given_limit: bool,
    pub(super) has_given_sizes: bool,
    pub(super) has_given_head: bool,
}

impl PreviewRules {
    /// `max_chars` and `max_step_chars` are the limits for a result and for a step.
    pub(crate) fn new(
        options: &Options,
        max_chars: usize,
        max_step_chars: usize,
        naming: Naming,
    ) -> Result<Self, Error> {
        let (head, tail) = (options.preview_head_chars, options.preview_tail_chars);
        // The defaults give way to a small limit. Sizes that the caller set do not.
        let beside = |other: Option<usize>| max_chars.saturating_sub(other.unwrap_or(0));
        let head_chars = head.unwrap_or(HEAD_CHARS.min(max_chars / 2).min(beside(tail)));
        let tail_chars = tail.unwrap_or(TAIL_CHARS.min(max_chars / 4).min(beside(head)));
        let both = head_chars.saturating_add(tail_chars);
        if both > max_chars {
            let [head, tail, limit] =
                ["previewHeadChars", "previewTailChars", "maxChars"].map(|it| naming.spell(it));
            let expected = format!("at most {limit} ({max_chars})");
            return Err(Error::invalid_option(&format!("{head} + {tail}"), expected, both));
        }
        // A caller who chose the size of an end has chosen the size of the preview.
        let default_focus = if head.or(tail).is_some() { 0 } else { FOCUS_CHARS };
        Ok(Self {
            reader: options.read_tool.clone().unwrap_or_default().into(),
            window_tokens: options.max_context_tokens.unwrap_or(0),
            counter: TokenCounter::default(),
            max_page_chars: max_chars.min(max_step_chars),
            head_chars,
            tail_chars,
            focus_chars: options.preview_focus_chars.unwrap_or(default_focus),
            has_given_limit: options.max_chars.is_some(),
            has_given_sizes: head.or(tail).or(options.preview_focus_chars).is_some(),
            has_given_head: head.is_some(),
        })
    }

    pub(crate) fn window(&self) -> Option<Window> {
        Window::new(self.window_tokens)
    }

    pub(crate) fn set_window(&mut self, window: Option<Window>) {
        self.window_tokens = window.map_or(0, Window::tokens);
    }

    pub(crate) const fn set_counter(&mut self, counter: TokenCounter) {
        self.counter = counter;
    }

    /// The window's share for a preview, unless its sizes were given.
    pub(crate) fn preview_tokens(&self) -> Option<u64> {
        self.window().filter(|_| !self.has_given_sizes).map(Window::preview_tokens)
    }

    /// The window's share for a page, unless a limit was given.
    pub(crate) fn page_tokens(&self) -> Option<u64> {
        self.window().filter(|_| !self.has_given_limit).map(Window::page_tokens)
    }

    /// The window's share for a result, unless a limit was given.
    pub(super) fn result_tokens(&self) -> Option<u64> {
        self.window().filter(|_| !self.has_given_limit).map(Window::result_tokens)
    }

    /// How the reader counts the lines of a text that has these ends. Only ours knows of any but LF.
    pub(super) fn numbering(&self, line_ends: LineEnds) -> LineEnds {
        if self.reader.is_ours() { line_ends } else { LineEnds::Lf }
    }

    /// The most that an excerpt shows of an output.
    pub(crate) const fn excerpt_chars(&self) -> usize {
        self.head_chars.saturating_add(self.tail_chars).saturating_add(self.focus_chars)
    }
}
