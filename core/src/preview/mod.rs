//! Turns a text that is too long into what the model gets in its place. Nothing here does I/O, and
//! the same arguments always give the same preview.
//!
//! A preview is a header and a body. The body is the whole text, rewritten, if it is JSON or a web
//! page and then fits. Otherwise it is an [`Excerpt`]: the two ends, and a [`Summary`] of the rest.

mod excerpt;
mod failure;
mod focus;
mod header;
mod hint;
mod html;
mod input;
mod json;
mod lines;
mod name;
mod outline;
mod page_budget;
mod picked;
mod reader;
mod rules;
mod summary;
mod table;
mod terminal;
mod terms;
#[cfg(test)]
mod tests;

pub(crate) use failure::tells_of_failure;
pub(crate) use header::{header_chars, parse_preview};
pub use input::Origin;
pub(crate) use input::{Cut, Location};
pub(crate) use lines::{LineEnds, first_bytes, split_line_number};
pub(crate) use name::{NAME_CHARS, is_output_name, output_name, output_names_in};
pub(crate) use page_budget::PageBudget;
pub(crate) use reader::{READ_SAVED_OUTPUT, ReaderTool};
pub(crate) use rules::PreviewRules;
pub(crate) use summary::key_terms;
pub(crate) use terminal::{cleaned, is_plain, unfinished_escape};

use crate::text::char_count;
use excerpt::Excerpt;
use header::{HeaderWriter, IS_EXCERPT, IS_REREAD, quote_lookalikes};
use hint::Hint;
use input::ToolOutput;
use page_budget::chars_if_over;
use summary::{Content, Summary};

/// Allows for the numbers in a preview growing longer when its text is cut shorter.
const SLACK_CHARS: usize = 32;
/// However tight the limit, a read of a saved file gets this far, so that paging moves on.
const MIN_REREAD_CHARS: usize = 100;

/// What the model gets in place of `text`.
pub(crate) fn preview(
    rules: &PreviewRules,
    origin: &Origin,
    cut: Cut,
    text: &str,
    location: &Location,
) -> String {
    let output = &ToolOutput::new(text);
    let hint = Hint::new(rules, origin, output, location);
    let header = HeaderWriter::new(origin, cut, output, location.path());
    let writer = PreviewWriter { rules, cut, output, header, hint };
    if matches!(location, Location::Reread(_)) {
        return writer.start_only();
    }
    if rules.focus_chars == 0 {
        return writer.excerpt(None);
    }
    let content = Content::of(text);
    writer
        .rewritten(&content)
        .unwrap_or_else(|| writer.excerpt(Some(&Summary::new(content, output, rules))))
}

struct PreviewWriter<'a> {
    rules: &'a PreviewRules,
    cut: Cut,
    output: &'a ToolOutput<'a>,
    header: HeaderWriter,
    hint: Hint<'a>,
}

impl PreviewWriter<'_> {
    /// The whole text in fewer characters, if it then passes as a result of that size would.
    fn rewritten(&self, content: &Content<'_>) -> Option<String> {
        let Self { rules, cut, .. } = self;
        if rules.has_given_sizes {
            return None;
        }
        let char_budget = cut.char_budget.unwrap_or(cut.limit);
        let (about, body) = content.rewrite(char_budget)?;
        let text = self.header.write(about, &self.hint.after_rewrite(), &quote_lookalikes(&body));
        // The budget was set for the original, and text without indentation takes more tokens.
        let token_budget = rules.result_tokens().and_then(|tokens| {
            tokens.saturating_mul(char_budget as u64).checked_div(cut.limit as u64)
        });
        let fits = char_count(&text) <= char_budget
            && token_budget.is_none_or(|tokens| rules.counter.text(&text) <= tokens);
        fits.then_some(text)
    }

    fn excerpt(&self, summary: Option<&Summary<'_>>) -> String {
        let Self { rules, cut, output, .. } = self;
        // The focus gives way to a small limit, and something is always left out.
        let limit = cut.limit.max(rules.head_chars.saturating_add(rules.tail_chars));
        let wanted = rules.excerpt_chars().min(limit).min(output.chars.saturating_sub(1));
        self.shrink_to_fit(wanted, cut.char_budget, rules.preview_tokens(), |chars| {
            let excerpt = Excerpt::new(rules, output, summary, chars);
            let next_step = self.hint.after_excerpt(excerpt.head);
            (self.header.write(IS_EXCERPT, &next_step, &excerpt.write()), excerpt.chars())
        })
    }

    /// As much of the start as fits.
    fn start_only(&self) -> String {
        let Self { rules, cut, output, .. } = self;
        let char_budget = cut.char_budget.unwrap_or(cut.limit);
        self.shrink_to_fit(char_budget, Some(char_budget), None, |chars| {
            let chars = chars.max(MIN_REREAD_CHARS).min(output.chars.saturating_sub(1));
            let excerpt = Excerpt::of_ends(rules, output, output.head(chars), "");
            let next_step = self.hint.after_reread(excerpt.head);
            (self.header.write(IS_REREAD, &next_step, &excerpt.write()), char_count(excerpt.head))
        })
    }

    /// `write` is told how much of the output to show, and returns a preview and how much it did show.
    /// It is asked for less until that is at most `wanted`, and the whole is within both budgets.
    fn shrink_to_fit(
        &self,
        wanted: usize,
        char_budget: Option<usize>,
        token_budget: Option<u64>,
        write: impl Fn(usize) -> (String, usize),
    ) -> String {
        let mut asked = wanted;
        loop {
            let (text, shown) = write(asked);
            let by_tokens =
                token_budget.and_then(|it| chars_if_over(self.rules.counter, it, &text));
            let most = char_budget.into_iter().chain(by_tokens).min().unwrap_or(usize::MAX);
            let excess = char_count(&text).saturating_sub(most).max(shown.saturating_sub(wanted));
            if excess == 0 || asked == 0 {
                return text;
            }
            asked = asked.min(shown).saturating_sub(excess).saturating_sub(SLACK_CHARS);
        }
    }
}
