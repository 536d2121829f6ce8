//! Follows one reply, whole or as a stream, and cuts a stream that has become a loop.

use serde_json::Value;

use super::formats::{Listener, RequestFormat, Usage};
use super::heard::Heard;
use super::json::lossy;
use super::sse::EventReader;
use crate::event::ReplyPart;
use crate::options::Runaway;

/// Far more than any model writes. What lies beyond goes unwatched, so that memory is bounded.
const MAX_WATCHED_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub(super) struct Reply {
    listener: Box<dyn Listener>,
    events: EventReader,
    pub(super) heard: Heard,
    /// Some servers refuse a request after they have answered 200.
    pub(super) error: Option<Value>,
}

impl Reply {
    pub(super) fn new(format: RequestFormat) -> Self {
        let listener = format.dialect().listener();
        Self { listener, events: EventReader::default(), heard: Heard::default(), error: None }
    }

    pub(super) fn whole(&mut self, body: &[u8]) {
        if let Some(body) = self.read(body) {
            self.listener.whole(body, &mut self.heard);
        }
    }

    /// Takes the next bytes of a stream. If it is to end, gives how many of them still go out.
    pub(super) fn push(&mut self, bytes: &[u8], ends_for: Runaway) -> Option<usize> {
        if self.events.pending().max(self.heard.bytes()) > MAX_WATCHED_BYTES {
            return None;
        }
        let mut rest = bytes;
        while let Some(data) = self.events.next(&mut rest) {
            let Some(event) = self.read(&data) else { continue };
            let known = self.heard.loops().len();
            self.listener.event(event, &mut self.heard);
            let ends = self.heard.loops()[known..].iter().any(|(part, _)| match ends_for {
                Runaway::All => true,
                Runaway::Text => *part != ReplyPart::Call,
                Runaway::None => false,
            });
            if ends && !self.heard.is_finished() {
                return Some(bytes.len().saturating_sub(rest.len()));
            }
        }
        None
    }

    pub(super) fn ending(&mut self, input_tokens: u64) -> String {
        self.listener.ending(Usage::new(input_tokens, self.heard.output_tokens()))
    }

    fn read(&mut self, json: &[u8]) -> Option<Value> {
        let value: Value = lossy(&String::from_utf8_lossy(json))?;
        let errors = [&value["error"], &value["response"]["error"]];
        let error = errors.into_iter().find(|error| !error.is_null());
        if let Some(error) = error.or((value["type"] == "error").then_some(&value)) {
            self.error = Some(error.clone());
        }
        Some(value)
    }
}
