//! Text as a terminal would show it.

use std::borrow::Cow;
use std::collections::VecDeque;

use anstyle_parse::{Params, Parser, Perform};

use crate::text::char_count;

/// Text with more than one part in this many that is not text is binary.
const BINARY_SHARE: usize = 10;
/// A few stray bytes do not make a short line binary.
const MIN_JUNK: usize = 8;
/// No terminal has more rows, so the cursor goes no further up.
const SCREEN_ROWS: usize = 100;

/// `text` without colour codes, redraws and bytes that are not text. LF and CRLF stay as they are.
pub(crate) fn cleaned(text: &str) -> Cow<'_, str> {
    if is_plain(text) { text.into() } else { Screen::of(text).into_text().into() }
}

/// As [`cleaned`], and whether any of it was written in red.
pub(super) fn cleaned_and_red(text: &str) -> (Cow<'_, str>, bool) {
    if is_plain(text) {
        return (text.into(), false);
    }
    let screen = Screen::of(text);
    let has_red = screen.has_red;
    (screen.into_text().into(), has_red)
}

/// Whether much of `text` is control characters that no terminal program writes, or bytes that were
/// not UTF-8.
pub(super) fn is_binary(text: &str) -> bool {
    let is_junk = |byte: &u8| matches!(byte, 0..=6 | 0x10..=0x1a | 0x1c..=0x1f);
    // Sums that fit a byte let the compiler vectorise this.
    let count = |chunk: &[u8]| chunk.iter().map(|byte| u8::from(is_junk(byte))).sum::<u8>();
    let controls: usize = text.as_bytes().chunks(128).map(|chunk| usize::from(count(chunk))).sum();
    // Latin-1 that was read as UTF-8 has lone replacement characters, and is still text.
    let undecoded = memchr::memmem::find_iter(text.as_bytes(), "\u{fffd}").count() / 3;
    let junk = controls.saturating_add(undecoded);
    junk >= MIN_JUNK && junk > char_count(text) / BINARY_SHARE
}

/// Where the escape sequence begins that `text` ends inside, if it does.
pub(crate) fn unfinished_escape(text: &str) -> Option<usize> {
    let before = text.trim_end_matches(|it: char| it.is_ascii_digit() || "[;?".contains(it));
    before.strip_suffix('\x1b').map(str::len)
}

/// Whether a terminal would show `text` as it is.
pub(crate) fn is_plain(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_control =
        |byte: u8| (byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r')) || byte == 0x7f;
    let next = |at: usize| bytes.get(at.saturating_add(1));
    // Without an early exit, the compiler vectorises this.
    !bytes.iter().fold(false, |found, &byte| found | is_control(byte))
        && memchr::memchr2_iter(b'\r', 0xc2, bytes).all(|at| {
            matches!(
                (bytes.get(at), next(at)),
                (Some(b'\r'), Some(b'\n')) | (Some(0xc2), Some(0xa0..))
            )
        })
}

/// One line of the input. What is drawn over it replaces it only if the two are alike: otherwise
/// the carriage return was a line end.
#[derive(Default)]
struct Row {
    /// The lines that ended so.
    ended: String,
    drawn: String,
    /// What is being drawn since the cursor last went to the start of the row.
    drawing: String,
    end: &'static str,
}

impl Row {
    fn return_to_start(&mut self) {
        if !self.drawing.trim().is_empty() {
            if !self.drawn.is_empty() && !is_redraw(&self.drawn, &self.drawing) {
                self.ended.extend([&self.drawn, "\n"]);
            }
            std::mem::swap(&mut self.drawn, &mut self.drawing);
        } else if self.drawn.chars().nth(self.drawing.len()).is_none() {
            // Spaces are the oldest way to erase a line.
            self.drawn.clear();
        }
        self.drawing.clear();
    }
}

/// Lines are alike if they differ only in numbers and bars, or are both progress of one kind. Rows
/// of a table are never taken for drawings.
fn is_redraw(old: &str, new: &str) -> bool {
    let letters = |text| str::chars(text).filter(|it| it.is_alphabetic());
    let is_bar =
        |text: &str| text.contains(['█', '━']) || text.contains("=>") && text.contains("==");
    let is_row = new.split([',', ';', '\t']).skip(1).any(|cell| !cell.starts_with(' '));
    let are_progress = old.contains('%') && new.contains('%') && {
        let [old, new] = [old, new].map(|text| letters(text.split('%').next().unwrap_or(text)));
        old.eq(new)
    };
    (is_bar(old) && is_bar(new)) || (!is_row && (are_progress || letters(old).eq(letters(new))))
}

#[derive(Default)]
struct Screen {
    /// What has scrolled out of the cursor's reach.
    scrolled: String,
    above: VecDeque<Row>,
    row: Row,
    /// The nearest is last.
    below: Vec<Row>,
    is_red: bool,
    has_red: bool,
}

impl Screen {
    fn of(text: &str) -> Self {
        let mut screen = Self::default();
        for line in text.split_inclusive('\n') {
            // An escape sequence that is never closed takes no more than its line with it.
            let mut parser = <Parser>::new();
            let body = line.strip_suffix('\n');
            body.unwrap_or(line).bytes().for_each(|byte| parser.advance(&mut screen, byte));
            if body.is_some() {
                screen.row.end = if line.ends_with("\r\n") { "\r\n" } else { "\n" };
                screen.down();
            }
        }
        screen
    }

    fn down(&mut self) {
        self.row.return_to_start();
        let next = self.below.pop().unwrap_or_default();
        self.above.push_back(std::mem::replace(&mut self.row, next));
        if self.above.len() > SCREEN_ROWS
            && let Some(row) = self.above.pop_front()
        {
            self.scrolled.extend([&row.ended, &row.drawn, row.end]);
        }
    }

    fn up(&mut self) {
        self.row.return_to_start();
        if let Some(row) = self.above.pop_back() {
            self.below.push(std::mem::replace(&mut self.row, row));
        }
    }

    fn into_text(mut self) -> String {
        self.row.return_to_start();
        let below =
            self.below.iter().rev().filter(|row| !row.drawn.is_empty() || !row.ended.is_empty());
        for row in self.above.iter().chain([&self.row]).chain(below) {
            self.scrolled.extend([&row.ended, &row.drawn, row.end]);
        }
        self.scrolled
    }
}

impl Perform for Screen {
    fn print(&mut self, letter: char) {
        if !letter.is_control() {
            self.row.drawing.push(letter);
            self.has_red |= self.is_red;
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.row.drawing.push('\t'),
            b'\r' => self.row.return_to_start(),
            0x08 => drop(self.row.drawing.pop()),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        let numbers = params.iter().flatten().copied();
        let first = params.iter().flatten().next().copied().unwrap_or(0);
        let rows = usize::from(first).clamp(1, SCREEN_ROWS);
        match action {
            b'A' | b'F' => (0..rows).for_each(|_| self.up()),
            b'B' | b'E' => (0..rows.min(self.below.len())).for_each(|_| self.down()),
            b'C' => self.row.drawing.push(' '),
            b'G' if first <= 1 => self.row.return_to_start(),
            b'K' | b'J' => {
                self.row.drawn.clear();
                match (action, first) {
                    (b'K', 1..) => self.row.drawing.clear(),
                    (b'J', 0) => self.below.clear(),
                    _ => {}
                }
            }
            b'm' => {
                // After 38 or 48 come the numbers of one colour, not more codes.
                for code in numbers.take_while(|code| !matches!(code, 38 | 48)) {
                    if matches!(code, 0 | 30..=39 | 41 | 90..=97) {
                        self.is_red = matches!(code, 31 | 41 | 91);
                    }
                }
            }
            _ => {}
        }
    }
}
