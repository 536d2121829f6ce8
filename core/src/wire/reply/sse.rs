//! Server-sent events. Unlike a client's parser this one says where each event ends, since a stream
//! can only be cut between two.

use std::mem::take;

use serde_json::Value;

#[derive(Debug, Default)]
pub(super) struct EventReader {
    line: Vec<u8>,
    data: Vec<u8>,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    follows_cr: bool,
    has_seen_field: bool,
}

impl EventReader {
    /// Reads up to the end of the next event, and gives its data. Without one, it reads all.
    pub(super) fn next(&mut self, bytes: &mut &[u8]) -> Option<Vec<u8>> {
        self.skip_lf(bytes);
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let (line, rest) = bytes.split_at(end.saturating_add(1));
            *bytes = rest;
            self.follows_cr = line.ends_with(b"\r");
            self.skip_lf(bytes);
            self.line.extend(line);
            let line = take(&mut self.line);
            let is_blank = line.trim_ascii().is_empty();
            self.has_seen_field |= !is_blank && !line.starts_with(b":");
            if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend(data);
            } else if is_blank && !self.data.is_empty() {
                return Some(take(&mut self.data));
            }
        }
        self.line.extend(take(bytes));
        None
    }

    fn skip_lf(&mut self, bytes: &mut &[u8]) {
        if !bytes.is_empty() && take(&mut self.follows_cr) {
            *bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
        }
    }

    /// The data of a last event that no blank line followed. Clients read that too.
    pub(super) fn last(&mut self) -> Option<Vec<u8>> {
        self.next(&mut &b"\n\n\n"[..])
    }

    /// Whether anything has come but whole comments, which servers send to keep a connection open.
    pub(super) const fn has_begun(&self) -> bool {
        self.has_seen_field || !self.line.is_empty()
    }

    /// The size of the unfinished event.
    pub(super) const fn pending_bytes(&self) -> usize {
        self.line.len().saturating_add(self.data.len())
    }
}

/// The data of each event in a whole stream.
pub(super) fn split(mut stream: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut reader = EventReader::default();
    std::iter::from_fn(move || reader.next(&mut stream).or_else(|| reader.last()))
}

/// Writes events, each named by its type if it has one.
pub(super) fn join(events: &[Value]) -> String {
    let write = |event: &Value| match event["type"].as_str() {
        Some(name) if !name.contains(['\n', '\r']) => format!("event: {name}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    events.iter().map(write).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_gives_the_same_events_however_the_bytes_are_split() {
        for end in ["\n", "\r\n", "\r"] {
            let stream =
                ": hi\n\nevent: a\ndata: [1,\ndata: 2]\n\ndata:3\n\ndata: 4".replace('\n', end);
            for size in 1..=stream.len() {
                let (mut reader, mut found) = (EventReader::default(), Vec::new());
                for mut chunk in stream.as_bytes().chunks(size) {
                    found.extend(std::iter::from_fn(|| reader.next(&mut chunk)));
                }
                found.extend(reader.last());
                let parse = |data: Vec<u8>| serde_json::from_slice(&data).unwrap();
                let found: Value = found.into_iter().map::<Value, _>(parse).collect();
                assert_eq!(found, serde_json::json!([[1, 2], 3, 4]), "{end:?} in {size}s");
            }
        }
    }
}
