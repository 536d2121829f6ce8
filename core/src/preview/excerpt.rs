//! The body of a preview that leaves something out: the two ends, and what matters in between.

use super::header::{LEFT_OUT, quote_lookalikes};
use super::input::ToolOutput;
use super::lines::LineEnds;
use super::picked::Gap;
use super::rules::PreviewRules;
use super::summary::{Emphasis, Summary};
use super::terminal::is_binary;
use crate::text::char_count;

const BINARY: &str = "[The output is binary. Only the text in it is shown.]\n";
/// Of binary output, each end shows no more than this.
const BINARY_END_CHARS: usize = 200;
/// What the words around the summary take.
const FRAME_CHARS: usize = 50;
const END_OF_GAP: &str = "[... end of the part left out ...]";

pub(super) struct Excerpt<'a> {
    output: &'a ToolOutput<'a>,
    /// How the model's reader counts lines.
    numbering: LineEnds,
    /// The two ends, exactly as they are in the text.
    pub(super) head: &'a str,
    tail: &'a str,
    /// The same as the model is shown them.
    shown_ends: [String; 2],
    /// What the output is, if it is not just lines.
    note: String,
    /// What is shown of the part between the ends.
    middle: String,
}

impl<'a> Excerpt<'a> {
    pub(super) fn of_ends(
        rules: &PreviewRules,
        output: &'a ToolOutput<'a>,
        head: &'a str,
        tail: &'a str,
    ) -> Self {
        let ends = output.line_ends;
        let tail_in_string =
            !tail.is_empty() && ends.ends_in_string(ends.whole_lines(output.before(tail)));
        let shown_ends = [ends.show(head, false), ends.show(tail, tail_in_string)];
        Self {
            output,
            numbering: rules.numbering(ends),
            head,
            tail,
            shown_ends: shown_ends.map(|end| quote_lookalikes(&end)),
            note: String::new(),
            middle: String::new(),
        }
    }

    /// About `chars` characters in all.
    pub(super) fn new(
        rules: &PreviewRules,
        output: &'a ToolOutput<'a>,
        summary: Option<&Summary<'_>>,
        chars: usize,
    ) -> Self {
        let is_binary = summary.map_or_else(|| is_binary(output.text), |it| it.is_binary);
        let most = if is_binary { BINARY_END_CHARS } else { usize::MAX };
        let (head_chars, tail_chars) = (rules.head_chars.min(most), rules.tail_chars.min(most));
        let with_ends = |head_chars, tail_chars| Self {
            note: if is_binary { BINARY.to_owned() } else { String::new() },
            ..Self::of_ends(rules, output, output.head(head_chars), output.tail(tail_chars))
        };
        let ends_alone = || {
            let both_fit = head_chars.saturating_add(tail_chars) <= chars;
            let tail_chars = if both_fit { tail_chars } else { tail_chars.min(chars / 3) };
            with_ends(head_chars.min(chars.saturating_sub(tail_chars)), tail_chars)
        };
        let Some(summary) = summary else { return ends_alone() };

        let (head_chars, tail_chars) = match summary.emphasis {
            _ if rules.has_given_head => (head_chars, tail_chars),
            Emphasis::Ends => (head_chars, tail_chars),
            Emphasis::Summary => (head_chars / 8, tail_chars / 2),
            Emphasis::SummaryAlone { closing_chars } => (0, tail_chars.min(closing_chars)),
        };
        let mut excerpt = match summary.emphasis {
            _ if chars >= rules.excerpt_chars() => with_ends(head_chars, tail_chars),
            Emphasis::Ends => with_ends(head_chars.min(chars / 3), tail_chars.min(chars / 6)),
            _ => with_ends(head_chars.min(chars / 10), tail_chars.min(chars / 5)),
        };
        let gap = Gap {
            bytes: excerpt.head.len()..output.before(excerpt.tail).len(),
            last_line: output.line_before(excerpt.tail, output.line_ends),
            is_numbered: excerpt.numbering == output.line_ends,
            shown_ends: &excerpt.shown_ends.concat(),
        };
        let chars_left = chars.saturating_sub(excerpt.chars()).saturating_sub(FRAME_CHARS);
        let [note, middle] = summary.write(&gap, chars_left).map(|it| quote_lookalikes(&it));
        if note.is_empty() && middle.is_empty() && summary.emphasis == Emphasis::Ends {
            return ends_alone();
        }
        excerpt.note.push_str(&note);
        Self { middle, ..excerpt }
    }

    /// Its length, apart from the lines that say what is left out.
    pub(super) fn chars(&self) -> usize {
        self.shown_ends.iter().chain([&self.note, &self.middle]).map(char_count).sum()
    }

    pub(super) fn write(&self) -> String {
        let [head, tail] = &self.shown_ends;
        let after_head = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
        let before_tail = if tail.is_empty() { "" } else { "\n" };
        let between = match (&*self.note, &*self.middle) {
            ("", "") => " ...]".to_owned(),
            (note, "") => format!(" ...]\n{note}{END_OF_GAP}"),
            (note, middle) => format!(", except these ...]\n{note}{middle}{END_OF_GAP}"),
        };
        format!("{head}{after_head}[... {}{between}{before_tail}{tail}", self.describe_gap())
    }

    fn describe_gap(&self) -> String {
        let Self { output, head, tail, numbering, .. } = *self;
        let chars = output.chars.saturating_sub(char_count(head)).saturating_sub(char_count(tail));
        let first = numbering.count_breaks(head).saturating_add(1);
        let last = output.line_before(tail, numbering);
        match last.saturating_sub(first).saturating_add(1) {
            1 => format!("{chars}{LEFT_OUT}, in line {first}"),
            lines => format!("{chars}{LEFT_OUT}, in {lines} lines ({first} to {last})"),
        }
    }
}
