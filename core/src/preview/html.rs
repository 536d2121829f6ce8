//! A web page as its words, headings and links, in Markdown's notation.

use std::convert::Infallible;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use super::lines::first_bytes;

/// A page opens within this much of the text's start, after whatever its tool says first.
const OPENING_BYTES: usize = 1_000;
/// A longer address is tracking data or an inline file.
const MAX_LINK_BYTES: usize = 200;

/// A longer table cell lays out the page, and keeps its line breaks.
const MAX_CELL_BYTES: usize = 200;

/// What a fragment of a page may begin with.
const OPENINGS: &[&str] = &["<head", "<body", "<div", "<main", "<article", "<section", "<table"];
/// Elements whose content a reader does not see.
const HIDDEN: &[&str] = &["script", "style", "noscript", "template", "svg", "iframe"];
#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "address", "article", "aside", "blockquote", "body", "br", "caption", "dd", "details", "div", "dl",
    "dt", "figcaption", "footer", "form", "header", "hr", "li", "main", "nav", "ol", "option", "p",
    "pre", "section", "summary", "table", "tr", "ul",
];

/// The text of the page, if `text` is one.
pub(super) fn page_text(text: &str) -> Option<String> {
    let start = first_bytes(text, OPENING_BYTES).to_ascii_lowercase();
    let start = start.trim_start_matches('\u{feff}').trim_start();
    let opens_page = |line: &str| line.starts_with("<!doctype html") || line.starts_with("<html");
    let is_page = start.lines().map(str::trim_start).any(opens_page)
        || (start.starts_with('<') && start.contains("<html"))
        || OPENINGS.iter().any(|tag| start.starts_with(tag));
    // A log may begin with the error page that some request got.
    let last_tag = memchr::memrchr(b'<', text.as_bytes())?;
    if !is_page || (text[last_tag..].starts_with("</") && last_tag < text.len() / 2) {
        return None;
    }
    let mut page = PageWriter::default();
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        page.on_event(&event);
        None::<Infallible>
    });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(text, emitter).finish();
    page.end_line();
    Some(page.text)
}

#[derive(Default)]
struct PageWriter {
    text: String,
    /// The line under way, and the marks that go before it if it has any words.
    line: String,
    heading: usize,
    /// The start tag and the attribute that are being read.
    tag: String,
    attribute: String,
    /// Where in the line the open link's words begin, and its address.
    link: Option<(usize, String)>,
    /// The hidden element that is open.
    hidden: Option<String>,
    is_preformatted: bool,
    /// Where in the line the open table cell begins.
    cell: Option<usize>,
}

impl PageWriter {
    fn on_event(&mut self, event: &CallbackEvent<'_>) {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        match *event {
            CallbackEvent::EndTag { name } if self.hidden.is_some() => {
                self.hidden.take_if(|it| it.as_bytes() == name);
            }
            _ if self.hidden.is_some() => {}
            CallbackEvent::OpenStartTag { name } => {
                self.tag = text(name);
                self.on_tag(&text(name), true);
            }
            CallbackEvent::AttributeName { name } => self.attribute = text(name),
            CallbackEvent::AttributeValue { value }
                if self.tag == "a" && self.attribute == "href" =>
            {
                let leads_away = !value.starts_with(b"#") && !value.starts_with(b"javascript:");
                self.link = (leads_away && value.len() <= MAX_LINK_BYTES)
                    .then(|| (self.line.len(), text(value).split_whitespace().collect()));
            }
            CallbackEvent::CloseStartTag { self_closing: false }
                if HIDDEN.contains(&&*self.tag) =>
            {
                self.hidden = Some(self.tag.clone());
            }
            CallbackEvent::EndTag { name } => self.on_tag(&text(name), false),
            CallbackEvent::String { value } => self.on_words(&String::from_utf8_lossy(value)),
            _ => {}
        }
    }

    fn on_tag(&mut self, tag: &str, opens: bool) {
        let level = match tag.as_bytes() {
            b"title" => 1,
            [b'h', level @ b'1'..=b'6'] => level.saturating_sub(b'0'),
            _ => 0,
        };
        let is_in_short_cell = !matches!(tag, "tr" | "table" | "pre")
            && self
                .cell
                .is_some_and(|start| self.line.len().saturating_sub(start) < MAX_CELL_BYTES);
        if level > 0 {
            self.end_line();
            self.heading = if opens { level.into() } else { 0 };
        } else if BLOCKS.contains(&tag) && is_in_short_cell {
            self.on_words(" ");
        } else if BLOCKS.contains(&tag) {
            self.end_line();
            self.is_preformatted = if tag == "pre" { opens } else { self.is_preformatted };
        } else if tag == "a" {
            self.end_link();
        } else if matches!(tag, "td" | "th") && opens {
            self.on_words(" | ");
            self.cell = Some(self.line.len());
        } else {
            // Without their marks, 10⁶ would read as 106, and an old price as a part of the new.
            self.on_words(match tag {
                "sup" if opens => "^",
                "sub" if opens => "_",
                "del" | "s" | "strike" => "~~",
                _ => "",
            });
        }
    }

    fn on_words(&mut self, words: &str) {
        for letter in words.chars() {
            if self.is_preformatted && letter == '\n' {
                self.end_line();
            } else if letter.is_whitespace() {
                let follows_word = self.line.ends_with(|it| it != ' ');
                self.line.extend((follows_word || self.is_preformatted).then_some(' '));
            } else if !letter.is_control() {
                self.line.push(letter);
            }
        }
    }

    fn end_link(&mut self) {
        if let Some((start, address)) = self.link.take()
            && !self.line[start..].trim().is_empty()
        {
            let words = self.line.split_off(start);
            self.line.extend(["[", words.trim(), "](", &address, ")"]);
            self.line.extend(words.ends_with(' ').then_some(' '));
        }
    }

    fn end_line(&mut self) {
        // A link around whole blocks goes with the first that has words.
        match &mut self.link {
            Some((start, _)) if self.line[*start..].trim().is_empty() => *start = 0,
            _ => self.end_link(),
        }
        if self.line.contains(|it| !matches!(it, ' ' | '|')) {
            let space = if self.heading > 0 { " " } else { "" };
            self.text.extend([&"#".repeat(self.heading), space, self.line.trim_end(), "\n"]);
        }
        self.line.clear();
        self.cell = None;
    }
}

#[test]
fn a_value_keeps_its_column_and_its_meaning() {
    let page = "<table><tr><th>name<th>debit<th>credit<tr><td><td><td><p>50</p>\
        <tr><td>10<sup>6</sup><td><del>$99</del>$49<td></table>";
    let text = "| name | debit | credit\n| | | 50\n| 10^6 | ~~$99~~$49 |\n";
    assert_eq!(page_text(page).as_deref(), Some(text));
}
