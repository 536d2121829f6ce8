//! Finds the events in a stream's bytes. Unlike a client's parser it says where each ends, since a
//! stream can only be cut between two.

use std::mem::take;

#[derive(Debug, Default)]
pub(super) struct EventReader {
    line: Vec<u8>,
    data: Vec<u8>,
}

impl EventReader {
    /// Reads up to the end of the next event, and gives its data. Without one, it reads all.
    pub(super) fn next(&mut self, bytes: &mut &[u8]) -> Option<Vec<u8>> {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            let (line, rest) = bytes.split_at(end.saturating_add(1));
            *bytes = rest;
            self.line.extend(line);
            let line = take(&mut self.line);
            if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend(data);
            } else if line.trim_ascii().is_empty() && !self.data.is_empty() {
                return Some(take(&mut self.data));
            }
        }
        self.line.extend(take(bytes));
        None
    }

    /// The bytes of the unfinished event.
    pub(super) const fn pending(&self) -> usize {
        self.line.len().saturating_add(self.data.len())
    }
}
