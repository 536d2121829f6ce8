//! Splits a file into its JSON objects, and holds only one at a time. They may stand one a line,
//! span many lines, or be the items of a list.

use std::io::{self, Read};

use serde::de::IgnoredAny;

/// Providers take requests of up to 32 MB, and a log may hold a request twice.
const MAX_RECORD_BYTES: usize = 256 << 20;
const READ_BYTES: usize = 1 << 20;

/// What may stand between two objects. The last three bytes are a byte order mark.
const SEPARATORS: &[u8] = b" \t\r\n[],\xEF\xBB\xBF";

/// One object, or the lines that were passed over in search of the next.
pub(super) struct Record {
    pub(super) first_line: u64,
    pub(super) last_line: u64,
    /// Valid JSON, or why not.
    pub(super) text: Result<String, String>,
}

pub(super) struct Records<R> {
    input: R,
    buffer: Vec<u8>,
    /// The first byte of `buffer` that is still to be read, and where it stands in the file.
    start: usize,
    line: u64,
    column: usize,
    bytes_read: u64,
}

#[expect(clippy::arithmetic_side_effects, reason = "all are positions in one file")]
impl<R: Read> Records<R> {
    pub(super) const fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), start: 0, line: 1, column: 0, bytes_read: 0 }
    }

    pub(super) const fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Record>> {
        if self.skip_while(|byte| SEPARATORS.contains(&byte))?.is_none() {
            return Ok(None);
        }
        let first_line = self.line;
        let (text, last_line) = match self.object_length()? {
            Ok(length) => {
                let text = String::from_utf8(self.rest()[..length].to_vec());
                self.consume(length);
                (text.map_err(|_| NOT_UTF8.to_owned()), self.line)
            }
            Err(reason) => (Err(reason), self.skip_broken()?),
        };
        Ok(Some(Record { first_line, last_line, text }))
    }

    /// The length of the object that begins here, or why there is none.
    fn object_length(&mut self) -> io::Result<Result<usize, String>> {
        let reason = loop {
            if !self.rest().starts_with(b"{") {
                break "not a JSON object".to_owned();
            }
            let mut values = serde_json::Deserializer::from_slice(self.rest()).into_iter();
            let Some(Err::<IgnoredAny, _>(error)) = values.next() else {
                return Ok(Ok(values.byte_offset()));
            };
            // A number that the buffer cuts short is reported as invalid, so any error may be early.
            if !error.is_eof() && !self.ends_at(&error) {
                let (message, line) = (error.to_string(), self.line + error.line() as u64 - 1);
                let fault = message.split(" at line").next().unwrap_or_default();
                break format!("not valid JSON ({fault}, on line {line})");
            } else if self.rest().len() > MAX_RECORD_BYTES {
                break format!("larger than {} MB", MAX_RECORD_BYTES >> 20);
            } else if !self.fill()? {
                break "not valid JSON (it is cut short)".to_owned();
            }
        };
        let start = self.rest().split(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_binary = str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
        Ok(Err(if is_binary || start.contains(&0) { NOT_UTF8.to_owned() } else { reason }))
    }

    /// Whether the parser had come to the end of the buffer when it failed.
    fn ends_at(&self, error: &serde_json::Error) -> bool {
        let mut lines = self.rest().split(|&byte| byte == b'\n').skip(error.line() - 1);
        lines.next().is_some_and(|line| line.len() <= error.column()) && lines.next().is_none()
    }

    /// Moves to the next line that opens an object or a list, and is not indented further than the
    /// broken one. Returns the last line that it passed and that is not blank.
    fn skip_broken(&mut self) -> io::Result<u64> {
        let indent = self.column;
        loop {
            let last_line = self.line;
            self.skip_while(|byte| byte != b'\n')?;
            match self.skip_while(|byte| byte.is_ascii_whitespace())? {
                None => return Ok(last_line),
                Some(b'{' | b'[') if self.column <= indent => return Ok(last_line),
                Some(_) => {}
            }
        }
    }

    /// Returns the byte that it stops at.
    fn skip_while(&mut self, is_skipped: impl Fn(u8) -> bool) -> io::Result<Option<u8>> {
        loop {
            self.consume(self.rest().iter().take_while(|&&byte| is_skipped(byte)).count());
            if !self.rest().is_empty() || !self.fill()? {
                return Ok(self.rest().first().copied());
            }
        }
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    fn consume(&mut self, length: usize) {
        let consumed = &self.buffer[self.start..][..length];
        self.line += memchr::memchr_iter(b'\n', consumed).count() as u64;
        self.column =
            memchr::memrchr(b'\n', consumed).map_or(self.column + length, |at| length - at - 1);
        self.start += length;
        self.bytes_read += length as u64;
    }

    /// Reads as much again as is held, so that a long object is parsed only a few times. `false` at
    /// the end of the file.
    fn fill(&mut self) -> io::Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        let wanted = self.buffer.len().max(READ_BYTES) as u64;
        Ok(self.input.by_ref().take(wanted).read_to_end(&mut self.buffer)? > 0)
    }
}

const NOT_UTF8: &str = "not UTF-8 text; it may be compressed, or saved in another encoding";

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: &[u8]) -> Vec<String> {
        let mut records = Records::new(file);
        let shown = |Record { first_line, last_line, text }| {
            let text = text.unwrap_or_else(|reason| reason.split([';', '(']).take(1).collect());
            format!("{first_line}-{last_line} {}", text.replace(char::is_whitespace, ""))
        };
        std::iter::from_fn(|| records.next().ok()?).map(shown).collect()
    }

    #[test]
    fn objects_stand_one_a_line_or_span_lines_or_fill_a_list() {
        assert_eq!(read(b"\xEF\xBB\xBF{}\r\n\r\n{}"), ["1-1 {}", "3-3 {}"]);
        assert_eq!(read(b"[{},{\"a\":[\n{}\n]}]\n[]"), ["1-1 {}", "1-3 {\"a\":[{}]}"]);
    }

    #[test]
    fn a_broken_object_does_not_take_the_next_with_it() {
        assert_eq!(read(b"{\"a\":[\n{}\n{}"), ["1-1 notvalidJSON", "2-2 {}", "3-3 {}"]);
        assert_eq!(read(b"{\"a\":\"b\n{}"), ["1-1 notvalidJSON", "2-2 {}"]);
        assert_eq!(read(b"[\n {\n  a: [\n  {}]\n },\n {}\n]"), ["2-5 notvalidJSON", "6-6 {}"]);
        assert_eq!(read(b"INFO\nINFO\n\n{}"), ["1-2 notaJSONobject", "4-4 {}"]);
    }

    #[test]
    fn another_encoding_is_named() {
        assert_eq!(read(b"\xFF\xFE{\0}\0\n\0{\0}\0"), ["1-2 notUTF-8text"]);
        assert_eq!(read(b"{\"a\":\"\xE9\"}\n{}"), ["1-1 notUTF-8text", "2-2 {}"]);
    }

    #[test]
    fn an_object_may_straddle_a_read_at_any_byte() {
        let object = r#"{"a":[-1.5e+3,true,"\ud83d\ude00é"]}"#;
        for before in 1..object.len() {
            let file = " ".repeat(READ_BYTES.saturating_sub(before)) + object;
            assert_eq!(read(file.as_bytes()), [format!("1-1 {object}")]);
        }
    }
}
