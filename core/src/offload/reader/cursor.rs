//! A place in a file of any size, in lines and characters.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};

use super::request::Start;
use crate::text::{char_count, chars_begun_by, line_breaks};

pub(super) struct Cursor {
    reader: BufReader<File>,
    /// The characters and the line breaks passed.
    pub(super) chars: usize,
    breaks: usize,
    mid_line: bool,
}

impl Cursor {
    pub(super) fn new(file: File) -> Self {
        let reader = BufReader::with_capacity(1 << 16, file);
        Self { reader, chars: 0, breaks: 0, mid_line: false }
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
        Ok(size)
    }

    fn pass_lines(&mut self, lines: usize) -> io::Result<()> {
        while let Some(more) = lines.checked_sub(self.line())
            && !self.is_at_end()?
        {
            let buffer = self.reader.buffer();
            let last =
                (line_breaks(buffer) > more).then(|| memchr::memchr_iter(b'\n', buffer).nth(more));
            self.pass(last.flatten().map_or(buffer.len(), |at| at.saturating_add(1)));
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
            let line_end = one_line.then(|| memchr::memchr(b'\n', buffer)).flatten();
            let wanted =
                buffer.split_at(line_end.map_or(buffer.len(), |at| at.saturating_add(1))).0;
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
        self.breaks = self.breaks.saturating_add(line_breaks(passed));
        self.mid_line = passed.last().map_or(self.mid_line, |&byte| byte != b'\n');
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
