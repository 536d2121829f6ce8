//! Tells what kind of text an output is, and what to show of it for that kind.

use std::borrow::Cow;

use super::focus::Focus;
use super::header::{IS_COMPACT, IS_WEB_PAGE};
use super::html::page_text;
use super::input::ToolOutput;
use super::json::{JsonDocument, unescape, write_shape, write_whole};
use super::lines::{LineEnds, first_bytes};
use super::outline::{definitions, has_headings, sections};
use super::picked::{Gap, PickedLine, cut_to, write_best};
use super::rules::PreviewRules;
use super::table::describe_table;
use super::terminal::{cleaned, is_binary};
use super::terms::KeyTerms;
use crate::text::{char_count, last_chars};

const CUT_SHORT: &str = "[The JSON breaks off here, so its last value may be incomplete.]";
const SEQUENCE: &str = "[The original has one JSON value after another, not a list.]\n";
/// What the words around a note take.
const NOTE_FRAME_CHARS: usize = 50;
/// A table's description is cut at this length.
const TABLE_CHARS: usize = 1_000;
/// A tool's note under its output, such as where it put the rest, is no longer than this.
const CLOSING_NOTE_CHARS: usize = 600;
/// Key terms are taken from so much of a text's start and end.
const TERMS_START_BYTES: usize = 1 << 18;
const TERMS_END_CHARS: usize = 1 << 14;

/// What a text is, if it is more than lines.
pub(super) enum Content<'a> {
    Json(JsonDocument<'a>),
    /// The page's text, and what its tool says after it.
    WebPage(String, &'a str),
    Lines,
}

impl<'a> Content<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        let json = JsonDocument::parse(text);
        let page = json.as_ref().map_or(Some(text), JsonDocument::wrapped_text).and_then(page_text);
        match (page, json) {
            (Some(page), _) => Self::WebPage(page, closing_note(text)),
            (None, Some(json)) => Self::Json(json),
            (None, None) => Self::Lines,
        }
    }

    /// The whole in fewer characters, and what the header says of it, if it may fit `chars`.
    pub(super) fn rewrite(&self, chars: usize) -> Option<(&'static str, String)> {
        let may_fit = |text: &str| text.len() / 3 <= chars;
        match self {
            Self::WebPage(page, note) if may_fit(page) => {
                let note = if page.trim_end().ends_with(note.trim()) { "" } else { note };
                Some((IS_WEB_PAGE, [page, &*cleaned(note)].concat()))
            }
            Self::Json(json) if may_fit(&json.after) => {
                let body = match json.wrapped_text() {
                    Some(text) => (may_fit(text) && !is_binary(text)).then(|| cleaned(text))?,
                    None => write_whole(&json.root, chars)?.into(),
                };
                let sequence = if json.is_sequence { SEQUENCE } else { "" };
                let cut =
                    if json.is_cut_short { format!("\n{CUT_SHORT}\n") } else { String::new() };
                let (before, after) = (cleaned(json.before), cleaned(json.after.trim_end()));
                Some((IS_COMPACT, [sequence, &before, &body, &cut, &after].concat()))
            }
            _ => None,
        }
    }

    /// `text` is what this is the content of.
    fn key_terms(&self, text: &str) -> KeyTerms {
        let words = match self {
            Self::WebPage(page, note) => [page, *note].concat().into(),
            Self::Json(json) => {
                let mut values = format!("{}\n", json.before);
                json.root.list_values(&mut values, TERMS_START_BYTES);
                (values + &json.after).into()
            }
            Self::Lines => Cow::from(text),
        };
        let mut sample = sample_of(&words).into_owned();
        // Part of some JSON, such as a page of it, has escapes that would run into its words.
        for _ in 0..2 {
            if sample.contains("\\\":") {
                sample = unescape(&sample).into_owned();
            }
        }
        KeyTerms::of(&if is_binary(&sample) { closing_note(text).into() } else { cleaned(&sample) })
    }
}

/// The ids, names and numbers in `text` that a later call is likeliest to need, on one line of at
/// most `max_chars`. It has nothing but words, spaces and `_.@-='`, so it can stand in a line of ours.
pub(crate) fn key_terms(text: &str, max_chars: usize) -> String {
    Content::of(text).key_terms(text).write("", max_chars)
}

fn sample_of(text: &str) -> Cow<'_, str> {
    let start = first_bytes(text, TERMS_START_BYTES);
    if start.len() == text.len() {
        return text.into();
    }
    // Both cuts fall between words, since half an id is worse than none.
    let is_part = |it: char| it.is_alphanumeric() || "_.@-".contains(it);
    let end = last_chars(&text[start.len()..], TERMS_END_CHARS).trim_start_matches(is_part);
    [start.trim_end_matches(is_part), "\n", end].concat().into()
}

/// The last line of `text`, if it is words and not markup or code.
fn closing_note(text: &str) -> &str {
    let end = last_chars(text, CLOSING_NOTE_CHARS);
    let line = end.trim_end().rfind('\n').map_or("", |at| &end[at.saturating_add(1)..]);
    if line.contains(['<', '>', '{', '}', ';']) || is_binary(line) { "" } else { line }
}

/// How an excerpt's room is shared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Emphasis {
    /// The two ends are as telling as any part.
    Ends,
    /// A failure, a shape or an outline tells more, so the ends shrink.
    Summary,
    /// The ends are markup. Only so much of the end is the tool's own words.
    SummaryAlone { closing_chars: usize },
}

/// All that can be shown of the part between an excerpt's ends, at any size.
pub(super) struct Summary<'a> {
    pub(super) emphasis: Emphasis,
    pub(super) is_binary: bool,
    overview: Overview<'a>,
    /// Best first.
    lines: Vec<PickedLine<'a>>,
    has_failure: bool,
    terms: Option<KeyTerms>,
}

/// What is said of the text as a whole.
enum Overview<'a> {
    Json(JsonDocument<'a>),
    Table(String),
    Source,
    WebPage,
    None,
}

impl<'a> Summary<'a> {
    pub(super) fn new(content: Content<'a>, output: &ToolOutput<'a>, rules: &PreviewRules) -> Self {
        let ToolOutput { text, line_ends, .. } = *output;
        let json = if let Content::Json(json) = &content { Some(json) } else { None };
        let wrapped = json.and_then(JsonDocument::wrapped_text);
        let is_data = json.is_some() && wrapped.is_none();
        let is_binary = is_binary(wrapped.unwrap_or(text));
        let outlined = |overview, lines, emphasis, terms| Self {
            emphasis,
            is_binary,
            overview,
            lines,
            has_failure: false,
            terms,
        };
        if let Content::WebPage(page, note) = &content {
            let emphasis = Emphasis::SummaryAlone { closing_chars: char_count(note) };
            let terms = Some(content.key_terms(text));
            return outlined(Overview::WebPage, sections(page, LineEnds::Lf), emphasis, terms);
        }
        if let Some(lines) =
            (!is_data).then(|| definitions(text, line_ends, rules.focus_chars)).flatten()
        {
            return outlined(Overview::Source, lines, Emphasis::Summary, None);
        }
        let Focus { mut lines, has_failure, is_stamped } = Focus::of(output, rules.excerpt_chars());
        let is_log = !is_data && (has_failure || is_stamped);
        let terms = (!is_log && !is_binary).then(|| content.key_terms(text));
        if !is_log && !is_data && has_headings(text, line_ends) {
            lines = sections(text, line_ends);
        }
        let table = describe_table(wrapped.unwrap_or(text)).filter(|_| !is_data);
        let overview = match content {
            Content::Json(json) if is_data => Overview::Json(json),
            _ => table.map_or(Overview::None, Overview::Table),
        };
        let emphasis = if has_failure || is_data { Emphasis::Summary } else { Emphasis::Ends };
        Self { emphasis, is_binary, overview, lines, has_failure, terms }
    }

    /// A note on the whole text, and what is shown of `gap`, in at most `chars` together.
    pub(super) fn write(&self, gap: &Gap<'_>, chars: usize) -> [String; 2] {
        let terms_chars = if self.terms.is_some() { chars / 5 } else { 0 };
        let chars_left = chars.saturating_sub(terms_chars);
        // A log inside JSON needs the room more than the shape around it does.
        let note = self.write_overview(if self.has_failure { chars_left / 2 } else { chars_left });
        let lines_chars = chars_left.saturating_sub(char_count(&note));
        let mut middle = match self.overview {
            // The page's lines are not the original's, so they have no numbers.
            Overview::WebPage => {
                let whole = Gap { bytes: 0..usize::MAX, is_numbered: false, ..*gap };
                write_best(&self.lines, &whole, lines_chars)
            }
            // A shape that takes much of the room says more than the JSON's own lines would.
            Overview::Json(_) if !self.has_failure && note.len() > chars_left / 3 => String::new(),
            _ => write_best(&self.lines, gap, lines_chars),
        };
        if let Some(terms) = &self.terms {
            let shown = [gap.shown_ends, &note, &middle].concat();
            let terms = terms.write(&shown, terms_chars.saturating_sub(NOTE_FRAME_CHARS));
            if !terms.is_empty() {
                middle.extend(["[It also has: ", &terms, "]\n"]);
            }
        }
        [note, middle]
    }

    fn write_overview(&self, chars: usize) -> String {
        let chars = chars.saturating_sub(NOTE_FRAME_CHARS);
        let about = match &self.overview {
            Overview::Json(json) if chars > 0 => {
                let kind = match (json.is_sequence, json.is_cut_short) {
                    (true, _) => "JSON values, one after another,",
                    (false, true) => "JSON that breaks off,",
                    (false, false) => "JSON",
                };
                format!("{kind} in the shape {}", cut_to(&write_shape(&json.root, chars), chars))
            }
            Overview::Table(table) if chars > 0 => {
                format!("A table of {}", cut_to(table, chars.min(TABLE_CHARS)))
            }
            Overview::Source if chars > 0 => "Source code, in outline".to_owned(),
            Overview::WebPage if chars > 0 => "A web page, without its markup".to_owned(),
            _ => return String::new(),
        };
        format!("[{about}]\n")
    }
}
