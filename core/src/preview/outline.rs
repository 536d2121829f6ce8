//! Ranks the lines that show how a text is built: a source file's definitions, or a document's
//! headings.
//!
//! No language is parsed. A definition is a line that has a defining keyword, or that opens an
//! indented block and is no control statement. The least indented come first.

use super::lines::{LineEnds, ShownLine, first_bytes, split_line_number};
use super::picked::{PickedLine, cut_to};
use crate::text::char_count;

/// A text is read to its end only if this much of its start looks like source.
const SAMPLE_BYTES: usize = 1 << 15;
const MIN_DEFINITIONS: usize = 5;
const MAX_LINES_PER_DEFINITION: usize = 400;
/// So many lines such as `sub name {` make a text source, whatever stands between them.
const MAX_LINES_PER_BLOCK: usize = 100;
/// Far more lines than a preview can show, which bounds the memory for a huge text.
const MAX_RANKED: usize = 1 << 14;
const DEFINITION_CHARS: usize = 120;
const PARAGRAPH_CHARS: usize = 300;

#[rustfmt::skip]
const DEFINING: &[&str] = &[
    "class", "def", "defmodule", "defn", "defp", "defun", "enum", "fn", "fun", "func", "function",
    "impl", "interface", "macro_rules", "mod", "module", "namespace", "object", "proc", "procedure",
    "protocol", "record", "struct", "sub", "trait", "type", "typedef", "union",
];
/// Words that may stand before a defining one.
#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "abstract", "async", "const", "crate", "data", "declare", "default", "export", "extern", "final",
    "inline", "internal", "local", "open", "override", "private", "protected", "pub", "public",
    "sealed", "static", "super", "suspend", "unsafe",
];
#[rustfmt::skip]
const CONTROL: &[&str] = &[
    "case", "catch", "do", "elif", "else", "elsif", "except", "finally", "for", "foreach", "from", "if",
    "import", "let", "loop", "match", "return", "switch", "try", "unless", "use", "using", "where",
    "while", "with",
];
/// How a comment, a directive, a decorator or the end of a block begins.
const CODE_STARTS: &[&str] =
    &["#", "//", "/*", "*", "-- ", ";", "@", "\"\"\"", "end", "import ", "from "];

/// The definitions of a source file, best first, if `text` is one. They are to fit `chars`.
pub(super) fn definitions(text: &str, ends: LineEnds, chars: usize) -> Option<Vec<PickedLine<'_>>> {
    SourceScan::of(first_bytes(text, SAMPLE_BYTES), ends).looks_like_code().then_some(())?;
    let scan = SourceScan::of(text, ends);
    let enough = (scan.lines / MAX_LINES_PER_DEFINITION).clamp(MIN_DEFINITIONS, MAX_RANKED);
    (scan.looks_like_code() && scan.definitions.len() >= enough).then_some(())?;
    let mut definitions = scan.definitions;
    definitions.sort_by_key(|(rank, _)| *rank);
    let total: usize = definitions.iter().map(|(_, line)| char_count(&*line.text)).sum();
    let shorten = |(_, line): (_, PickedLine<'_>)| {
        // If not all fit, more names are worth more than their parameters.
        let name_end = line.text.rfind('(').filter(|_| total > chars);
        let chars = name_end.map_or(usize::MAX, |at| char_count(&line.text[..=at]));
        PickedLine { text: cut_to(&line.text, chars.min(DEFINITION_CHARS)).into(), ..line }
    };
    Some(definitions.into_iter().map(shorten).collect())
}

#[derive(Default)]
struct SourceScan<'a> {
    /// Each with its indentation, and whether it lacks a keyword.
    definitions: Vec<((usize, bool), PickedLine<'a>)>,
    /// The last line, with its indentation, if it is a definition provided that a block follows.
    pending: Option<(usize, PickedLine<'a>)>,
    lines: usize,
    indented: usize,
    /// The lines that read as code, and those of them that are not indented.
    code: usize,
    code_at_margin: usize,
    /// Definitions with a keyword that open a block and are not indented.
    blocks_at_margin: usize,
    /// What a reader that numbers lines puts between the number and the line.
    margin: Option<usize>,
}

impl<'a> SourceScan<'a> {
    fn of(text: &'a str, ends: LineEnds) -> Self {
        let mut scan = Self::default();
        ends.for_each_shown(text, |line| scan.add(line));
        scan
    }

    /// Logs quote code too, but have their own words at the margin. A part of a file may have no
    /// line there at all.
    fn looks_like_code(&self) -> bool {
        // Documentation may fill the margin, as in Perl.
        if self.blocks_at_margin >= MIN_DEFINITIONS.max(self.lines / MAX_LINES_PER_BLOCK) {
            return true;
        }
        match self.lines.saturating_sub(self.indented) {
            ..MIN_DEFINITIONS => self.code > self.lines / 4,
            at_margin => self.indented >= self.lines / 8 && self.code_at_margin > at_margin / 2,
        }
    }

    fn add(&mut self, shown: ShownLine<'a>) {
        let numbered = split_line_number(&shown.text);
        let line = numbered.map_or(&*shown.text, |(_, line)| line).trim_start_matches('\u{feff}');
        let code = line.trim_start();
        if code.is_empty() {
            return;
        }
        let mut indent = line.len().saturating_sub(code.len());
        if numbered.is_some() {
            let margin = self.margin.map_or(indent.min(1), |it| it.min(indent));
            (self.margin, indent) = (Some(margin), indent.saturating_sub(margin));
        }
        let opens_block = |(outer, _): &(usize, _)| code == "{" || (indent > *outer && *outer == 0);
        if let Some((indent, line)) = self.pending.take().filter(opens_block) {
            self.define(indent, false, line);
        }
        let mut words =
            code.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty());
        let first = words.clone().next().unwrap_or_default();
        let starts_with_word = !first.is_empty() && code.trim_start_matches('(').starts_with(first);
        let has_keyword = starts_with_word
            && words.find(|it| !MODIFIERS.contains(it)).is_some_and(|word| is_defining(word, code));

        self.lines = self.lines.saturating_add(1);
        let is_code = has_keyword || reads_as_code(code);
        self.indented = self.indented.saturating_add((indent > 0).into());
        self.code = self.code.saturating_add(is_code.into());
        self.code_at_margin = self.code_at_margin.saturating_add((is_code && indent == 0).into());
        let is_block = has_keyword && indent == 0 && code.ends_with(['{', ':']);
        self.blocks_at_margin = self.blocks_at_margin.saturating_add(is_block.into());
        let may_define =
            starts_with_word && !CONTROL.contains(&first) && !code.ends_with([';', '.']);
        let has_signature = may_define && code.contains('(') && !code.starts_with("self.");
        let is_certain = has_keyword || (has_signature && code.ends_with('{'));
        let may_open_block = has_signature || (may_define && indent == 0 && is_code);
        if !is_certain && !may_open_block {
            return;
        }
        let has_own_number = numbered.is_some_and(|(number, _)| number == shown.number);
        let ShownLine { text, number, bytes, .. } = shown;
        let line = PickedLine {
            text,
            index: self.lines,
            number,
            bytes,
            has_own_number,
            ..PickedLine::default()
        };
        if is_certain {
            self.define(indent, has_keyword, line);
        } else {
            self.pending = Some((indent, line));
        }
    }

    fn define(&mut self, indent: usize, has_keyword: bool, line: PickedLine<'a>) {
        if self.definitions.len() < MAX_RANKED {
            self.definitions.push(((indent, !has_keyword), line));
        }
    }
}

/// `type Id = …` defines, but `type = 3` and `type of the value to use` do not.
fn is_defining(word: &str, code: &str) -> bool {
    let rest = code.split_once(word).map_or("", |(_, rest)| rest);
    let is_sentence = rest.split(' ').count() > 4 && !rest.contains(['(', '{', '=', '<', ':']);
    DEFINING.contains(&word)
        && rest.starts_with([' ', '<', '!', '*'])
        && !rest.trim_start().starts_with(['=', ':'])
        && !is_sentence
}

fn reads_as_code(line: &str) -> bool {
    CODE_STARTS.iter().any(|start| line.starts_with(start))
        || (!line.starts_with(['+', '-', '>', '['])
            && (line.ends_with(['{', '}', '(', '[', ';', '\\'])
                || line.contains(" = ")
                || line.len() == 1))
}

/// The level of a Markdown heading.
fn heading_level(line: &str) -> Option<usize> {
    let title = line.trim_start_matches('#');
    let level = line.len().saturating_sub(title.len());
    ((1..=6).contains(&level) && title.starts_with(' ')).then_some(level)
}

/// Whether `text` is a Markdown document with sections.
pub(super) fn has_headings(text: &str, ends: LineEnds) -> bool {
    let subheadings = ends.split(text).filter(|line| heading_level(line) > Some(1));
    text.contains("## ") && subheadings.take(MIN_DEFINITIONS).count() == MIN_DEFINITIONS
}

/// The lines of a document, best first: its headings, then each section's first line, and so on.
pub(super) fn sections(text: &str, ends: LineEnds) -> Vec<PickedLine<'static>> {
    /// After every heading.
    const FIRST_LINE: usize = 7;
    /// Menus are lists of links, which come after the sections' first paragraphs.
    const LINK_PENALTY: usize = 8;
    let (mut ranked, mut index, mut next_rank) = (Vec::new(), 0_usize, FIRST_LINE);
    ends.for_each_shown(text, |ShownLine { text, number, bytes, .. }| {
        if text.is_empty() || ranked.len() == MAX_RANKED {
            return;
        }
        index = index.saturating_add(1);
        let is_link = text.starts_with('[') && text.ends_with(')');
        let heading = heading_level(&text);
        let rank =
            heading.unwrap_or(next_rank.saturating_add(if is_link { LINK_PENALTY } else { 0 }));
        next_rank = if heading.is_some() { FIRST_LINE } else { next_rank.saturating_add(1) };
        let text = cut_to(&text, PARAGRAPH_CHARS).into();
        ranked.push((rank, PickedLine { text, index, number, bytes, ..PickedLine::default() }));
    });
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, line)| line).collect()
}
