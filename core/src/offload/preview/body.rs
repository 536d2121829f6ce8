//! What a preview shows of the output: its two ends, and what matters in between.

use std::fmt::Write;

use super::excerpt::Excerpt;
use super::own::{LEFT_OUT, defused};
use crate::offload::lines::Form;
use crate::offload::rules::OffloadRules;
use crate::offload::survey::{Focus, Place};
use crate::text::{char_count, first_chars};

const BINARY: &str = "[The output is binary. Only the text in it is shown.]\n";
/// Of binary output, each end shows no more than this.
const BINARY_END_CHARS: usize = 200;
/// A table's summary is cut at this length.
const TABLE_CHARS: usize = 1_000;
/// What the words around the focus take.
const FOCUS_FRAME_CHARS: usize = 50;
const EXCEPT: &str = ", except these";
const END_OF_FOCUS: &str = "[... end of the part left out ...]";

pub(super) struct Body<'a> {
    excerpt: &'a Excerpt,
    /// How the model's paging tool counts lines.
    numbering: Form,
    /// The two ends, exactly as they are in the text.
    pub(super) head: &'a str,
    tail: &'a str,
    /// What the output is, if it is not just lines.
    note: String,
    focus: String,
}

impl<'a> Body<'a> {
    /// Only so many `chars` of the start.
    pub(super) fn start(rules: &OffloadRules, excerpt: &'a Excerpt, chars: usize) -> Self {
        let (numbering, head) = (rules.numbering(excerpt.survey.form), excerpt.head(chars));
        Self { excerpt, numbering, head, tail: "", note: String::new(), focus: String::new() }
    }

    /// About `room` characters in all.
    pub(super) fn new(rules: &OffloadRules, excerpt: &'a Excerpt, room: usize) -> Self {
        let is_binary = excerpt.survey.is_binary();
        let most = if is_binary { BINARY_END_CHARS } else { usize::MAX };
        let (head_chars, tail_chars) = (rules.head_chars.min(most), rules.tail_chars.min(most));
        let ends = |head_chars: usize, tail_chars| Self {
            tail: excerpt.tail(tail_chars),
            note: if is_binary { BINARY.to_owned() } else { String::new() },
            ..Self::start(rules, excerpt, head_chars)
        };
        let fits = head_chars.saturating_add(tail_chars) <= room;
        let plain_tail = if fits { tail_chars } else { tail_chars.min(room / 3) };
        let plain = ends(head_chars.min(room.saturating_sub(plain_tail)), plain_tail);
        let Some(focus) = &excerpt.survey.focus else { return plain };

        // A failure is what the model needs first, and it is seldom at the start.
        let has_failed = excerpt.survey.shape.is_none() && focus.has_failure();
        let gives_way = has_failed && rules.head_gives_way;
        let (head_chars, tail_chars) =
            if gives_way { (head_chars / 8, tail_chars / 2) } else { (head_chars, tail_chars) };
        let mut body = match (room >= rules.shown_chars(), has_failed) {
            (true, _) => ends(head_chars, tail_chars),
            (false, true) => ends(head_chars.min(room / 10), tail_chars.min(room / 5)),
            (false, false) => ends(head_chars.min(room / 3), tail_chars.min(room / 6)),
        };
        let left =
            |body: &Self| room.saturating_sub(body.chars()).saturating_sub(FOCUS_FRAME_CHARS);
        let note = body.structure(left(&body));
        body.note.push_str(&note);
        let bytes = body.head.len()..excerpt.bytes.saturating_sub(body.tail.len());
        let gap = Place { number: excerpt.line_before(body.tail, excerpt.survey.form), bytes };
        let is_numbered = body.numbering == excerpt.survey.form;
        body.focus =
            defused(&focus.lines(&gap, &body.shown_ends().concat(), left(&body), is_numbered));
        if note.is_empty() && body.focus.is_empty() && !has_failed { plain } else { body }
    }

    /// The shape of JSON or the summary of a table, in at most `room` characters.
    fn structure(&self, room: usize) -> String {
        let survey = &self.excerpt.survey;
        // A log inside JSON needs the room more than the shape around it does.
        let has_log = survey.focus.as_ref().is_some_and(Focus::has_failure);
        let room = (if has_log { room / 2 } else { room }).saturating_sub(FOCUS_FRAME_CHARS);
        let shape =
            survey.shape.as_ref().map(|shape| ("JSON in the shape ", shape.written(room), room));
        let table =
            || Some(("A table of ", survey.table.as_ref()?.summary()?, room.min(TABLE_CHARS)));
        let Some((kind, about, room @ 1..)) = shape.or_else(table) else { return String::new() };
        let shown = first_chars(&about, room);
        defused(&format!("[{kind}{shown}{}]\n", if shown.len() < about.len() { "…" } else { "" }))
    }

    fn shown_ends(&self) -> [String; 2] {
        let head = self.excerpt.survey.form.shown(self.head, false);
        [head, self.excerpt.shown_tail(self.tail)].map(|end| defused(&end))
    }

    /// Its length, apart from the lines that say what is left out.
    pub(super) fn chars(&self) -> usize {
        self.shown_ends().iter().chain([&self.note, &self.focus]).map(char_count).sum()
    }

    pub(super) fn written(&self) -> String {
        let [head, tail] = self.shown_ends();
        let line_end = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
        let mut text = format!("{head}{line_end}{}", self.gap());
        let _ = match (&*self.note, &*self.focus) {
            ("", "") => write!(text, " ...]"),
            (note, "") => write!(text, " ...]\n{note}{END_OF_FOCUS}"),
            (note, focus) => write!(text, "{EXCEPT} ...]\n{note}{focus}{END_OF_FOCUS}"),
        };
        text.extend([if tail.is_empty() { "" } else { "\n" }, &tail]);
        text
    }

    fn gap(&self) -> String {
        let Self { excerpt, head, tail, numbering, .. } = *self;
        let chars = excerpt.chars.saturating_sub(char_count(head)).saturating_sub(char_count(tail));
        let first = numbering.breaks_in(head).saturating_add(1);
        let last = excerpt.line_before(tail, numbering);
        match last.saturating_sub(first).saturating_add(1) {
            1 => format!("[... {chars}{LEFT_OUT}, in line {first}"),
            lines => format!("[... {chars}{LEFT_OUT}, in {lines} lines ({first} to {last})"),
        }
    }
}

/// The body of an earlier preview, which begins at byte `from` and stands for so many `chars`, in
/// about `room` characters. Its lines keep the numbers that they have.
pub(super) fn shortened(excerpt: &Excerpt, from: usize, chars: usize, room: usize) -> String {
    let gap = Place { number: usize::MAX, bytes: from..excerpt.bytes };
    let best = excerpt.survey.focus.as_ref().map(|it| it.lines(&gap, "", room, false));
    let start = || first_chars(excerpt.start.get(from..).unwrap_or_default(), room).to_owned();
    let shown = best.filter(|lines| !lines.is_empty()).unwrap_or_else(start);
    let shown = defused(&Form::Plain.shown(shown.trim_end(), false));
    format!("[... {chars}{LEFT_OUT}{EXCEPT} ...]\n{shown}\n{END_OF_FOCUS}")
}
