//! A place in a file of any size, in lines and characters.

use std::io::{self, BufRead, BufReader, Read, Seek};

use super::request::Start;
use crate::offload::lines::{Breaks, Form, SAMPLE_BYTES};
use crate::text::{char_count, chars_begun_by};

pub(super) struct Cursor {
    reader: BufReader<io::Cursor<Vec<u8>>>,
    /// The characters and the line breaks passed.
    pub(super) chars: usize,
    breaks: usize,
    mid_line: bool,
    pub(super) form: Form,
    finder: Breaks,
}

impl Cursor {
    pub(super) fn new(mut source: impl Read) -> io::Result<Self> {
        let mut file = io::Cursor::new(Vec::new());
        source.read_to_end(file.get_mut())?;
        let mut sample = Vec::new();
        file.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut sample)?;
        file.rewind()?;
        let (reader, form) = (BufReader::with_capacity(1 << 16, file), Form::of(&sample));
        Ok(Self { reader, chars: 0, breaks: 0, mid_line: false, form, finder: Breaks::new(form) })
    }

    /// Whether the line that comes next or is under way began inside a JSON string.
    pub(super) const fn in_string(&self) -> bool {
        self.finder.in_string
    }

    /// The line that comes next or is under way, counted from 1.
    pub(super) const fn line(&self) -> usize {
        self.breaks.saturating_add(1)
    }

    pub(super) fn lines_passed(&self) -> usize {
        self.breaks.saturating_add(self.mid_line.into())
    }

    pub(super) fn is_at_end(&mut self) -> io::Result<bool> {
        Ok(self.reader.fill_buf()?.is_empty())
    }

    pub(super) fn seek(&mut self, start: Start) -> io::Result<()> {
        let (Start::Line(offset) | Start::Char(offset)) = start;
        let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
        let (lines, chars) = if offset < 0 { self.measure()? } else { (0, 0) };
        match start {
            Start::Line(..0) => self.pass_lines(lines.saturating_sub(distance)),
            Start::Line(_) => self.pass_lines(distance.saturating_sub(1)),
            Start::Char(..0) => self.pass_chars(chars.saturating_sub(distance), false, |_| {}),
            Start::Char(_) => self.pass_chars(distance, false, |_| {}),
        }
    }

    /// Appends up to `chars` whole characters to `out`, and with `one_line` no more than a line.
    pub(super) fn read(
        &mut self,
        chars: usize,
        one_line: bool,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        self.pass_chars(chars, one_line, |bytes| out.extend_from_slice(bytes))
    }

    fn measure(&mut self) -> io::Result<(usize, usize)> {
        self.pass_lines(usize::MAX)?;
        let size = (self.lines_passed(), self.chars);
        self.reader.rewind()?;
        (self.chars, self.breaks, self.mid_line) = (0, 0, false);
        self.finder = Breaks::new(self.form);
        Ok(size)
    }

    fn pass_lines(&mut self, lines: usize) -> io::Result<()> {
        while let Some(more) = lines.checked_sub(self.line())
            && !self.is_at_end()?
        {
            let (buffer, mut finder) = (self.reader.buffer(), self.finder);
            let mut rest = buffer;
            let last = std::iter::from_fn(|| rest.split_off(..finder.next(rest)?)).nth(more);
            self.pass(buffer.len().saturating_sub(last.map_or(0, |_| rest.len())));
        }
        Ok(())
    }

    fn pass_chars(
        &mut self,
        chars: usize,
        one_line: bool,
        mut sink: impl FnMut(&[u8]),
    ) -> io::Result<()> {
        let goal = self.chars.saturating_add(chars);
        // Only a file that someone overwrote with binary has more bytes than this per character.
        let mut bytes_left = chars.saturating_mul(4);
        while !self.is_at_end()? {
            let buffer = self.reader.buffer();
            let line_end = one_line.then(|| { self.finder }.next(buffer)).flatten();
            let wanted = buffer.split_at(line_end.unwrap_or(buffer.len())).0;
            let length = bytes_within(wanted, goal.saturating_sub(self.chars)).min(bytes_left);
            let is_done = line_end.is_some() || length < buffer.len();
            sink(buffer.split_at(length).0);
            bytes_left = bytes_left.saturating_sub(length);
            self.pass(length);
            if is_done {
                break;
            }
        }
        Ok(())
    }

    fn pass(&mut self, length: usize) {
        let passed = self.reader.buffer().split_at(length).0;
        self.chars = self.chars.saturating_add(char_count(passed));
        let (before, last) = passed.split_at(length.saturating_sub(1));
        let [before, last] = [before, last].map(|bytes| self.finder.count(bytes));
        self.breaks = self.breaks.saturating_add(before).saturating_add(last);
        self.mid_line = if length == 0 { self.mid_line } else { last == 0 };
        self.reader.consume(length);
    }
}

/// How many of `bytes` come before the first character that is past `room`.
fn bytes_within(bytes: &[u8], mut room: usize) -> usize {
    if bytes.len() < room || char_count(bytes) <= room {
        return bytes.len();
    }
    let fits = |byte: &&u8| {
        room.checked_sub(chars_begun_by(**byte).into()).map(|left| room = left).is_some()
    };
    bytes.iter().take_while(fits).count()
}
