//! One pass over a text that comes in slices, for all that a preview says of its middle.
//! Nothing here depends on where the slices end.

mod focus;
mod shape;
mod signs;
mod table;

use crate::offload::lines::{Breaks, Form, SAMPLE_BYTES};
use crate::offload::lines::{cleaned_and_red, is_binary, junk_in};
use crate::offload::rules::OffloadRules;
use crate::text::char_count;
pub(crate) use focus::{Focus, Place};
use shape::Shape;
use table::Table;

/// A longer line is looked at in pieces.
const PIECE_BYTES: usize = 1 << 14;
/// JSON is held until its end to be parsed, so a longer one shows no shape.
const MAX_JSON_CHARS: usize = 1 << 27;

#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub(crate) form: Form,
    /// The lines that have ended, by the text's own form.
    pub(crate) breaks: usize,
    pub(crate) focus: Option<Focus>,
    pub(crate) shape: Option<Shape>,
    pub(crate) table: Option<Table>,
    chars: usize,
    junk: usize,
    /// The start of the text, until there is enough to tell its form.
    sample: Option<String>,
    json: Option<String>,
    finder: Breaks,
    /// What there is of the next line or piece, and where it begins.
    piece: String,
    start: usize,
    is_rest: bool,
    in_string: bool,
}

impl Survey {
    pub(crate) fn new(rules: &OffloadRules, chars: usize) -> Self {
        let focus = (rules.focus_chars > 0).then(|| Focus::new(rules.shown_chars()));
        Self { focus, chars, sample: Some(String::new()), ..Self::default() }
    }

    pub(crate) const fn is_binary(&self) -> bool {
        is_binary(self.junk, self.chars)
    }

    pub(crate) fn push(&mut self, slice: &str, is_last: bool) {
        let (start, rest) = slice.split_at(boundary(slice, SAMPLE_BYTES.saturating_add(4)));
        match self.sample.take().map(|sample| sample + start) {
            Some(sample) if sample.len() < SAMPLE_BYTES && !is_last => self.sample = Some(sample),
            Some(sample) => {
                self.begin(&sample);
                self.read(&sample);
                self.read(rest);
            }
            None => self.read(slice),
        }
        if is_last {
            while !self.piece.is_empty() {
                self.end_piece(false);
            }
            self.focus.iter_mut().for_each(Focus::close);
            self.table.iter_mut().for_each(Table::close);
            self.shape = self.json.take().and_then(|json| Shape::of(&json));
        }
    }

    fn begin(&mut self, sample: &str) {
        self.form = Form::of(sample.as_bytes());
        self.finder = Breaks::new(self.form);
        if self.focus.is_some() && self.form == Form::Json {
            self.json = (self.chars <= MAX_JSON_CHARS).then(|| String::with_capacity(self.chars));
        } else if self.focus.is_some() {
            self.table = Table::like(sample.split_at(boundary(sample, SAMPLE_BYTES)).0);
        }
    }

    fn read(&mut self, mut text: &str) {
        self.json.iter_mut().for_each(|json| json.push_str(text));
        self.table.iter_mut().for_each(|table| table.push(text));
        while !text.is_empty() {
            let next =
                text.split_at(boundary(text, PIECE_BYTES.saturating_sub(self.piece.len()))).0;
            let end = self.finder.next(next.as_bytes());
            let taken;
            (taken, text) = text.split_at(end.unwrap_or(next.len()));
            self.piece.push_str(taken);
            if end.is_some() || !text.is_empty() {
                self.end_piece(end.is_some());
            }
        }
    }

    fn end_piece(&mut self, ends_line: bool) {
        // A long line that is redrawn is cut between two drawings, and any other between words.
        let is_full = !ends_line && self.piece.len().saturating_add(4) > PIECE_BYTES;
        let seam =
            |marks: &[char]| self.piece.rfind(marks).filter(|&at| is_full && at > PIECE_BYTES / 2);
        let redraw = seam(&['\r']);
        let length = redraw.or_else(|| seam(&[',', ' '])).unwrap_or(self.piece.len());
        let piece = self.piece.split_at(length).0;
        let end = self.start.saturating_add(length);
        let junk = junk_in(piece);
        self.junk = self.junk.saturating_add(junk);
        if let Some(focus) =
            self.focus.as_mut().filter(|_| junk < 8 || !is_binary(junk, char_count(piece)))
        {
            let unfolded = self.form.unfolded(piece, self.in_string);
            let (shown, is_red) = cleaned_and_red(&unfolded);
            for (index, line) in shown.lines().enumerate() {
                let place = Place { number: self.breaks.saturating_add(1), bytes: self.start..end };
                focus.add(line, place, is_red, self.is_rest && index == 0);
            }
        }
        self.in_string = self.form.ends_in_string(piece);
        self.is_rest = !ends_line && redraw.is_none();
        self.breaks = self.breaks.saturating_add(ends_line.into());
        self.start = end;
        self.piece.drain(..length);
    }
}

/// The last character boundary at or before `at`.
pub(crate) fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}
