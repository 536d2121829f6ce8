//! Carries the body of one successful response to the caller, and reads it on the way.
//!
//! A stream goes on chunk by chunk. Only these are held back until they end, since they may yet be
//! changed or replaced: a whole reply, the stream of a turn's last step, and a stream that is over
//! before it has said anything.

use std::mem::take;

use serde_json::Value;

use super::format::{ReplyFormat, TokenUsage, TurnEnding, is_filled};
use super::sse::{self, EventReader};
use crate::call::ReplyState;
use crate::conversation::{CallDecision, Ruling};
use crate::wire::json::lossy;

/// Far more than any model writes. A larger reply goes on unread, so that memory is bounded.
const MAX_READ_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::wire) enum Framing {
    Whole,
    Events,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flow {
    /// Nothing but comments has come.
    Waiting,
    Held,
    Forwarded,
    Unread,
}

/// What a body turned out to be.
#[derive(Debug)]
pub(in crate::wire) enum ReplyOutcome {
    Reply,
    /// Some servers refuse a request after they have answered 200.
    Error(Value),
    Unknown,
}

#[derive(Debug)]
pub(in crate::wire) struct Relay {
    format: Box<dyn ReplyFormat>,
    framing: Framing,
    flow: Flow,
    events: EventReader,
    /// What has come and has not been taken.
    bytes: Vec<u8>,
    has_events: bool,
    has_terminator: bool,
    error: Option<Value>,
    /// The last event of the ending that we wrote, if we hung up.
    own_last_event: Option<Value>,
}

impl Relay {
    pub(in crate::wire) fn new(
        format: Box<dyn ReplyFormat>,
        framing: Framing,
        is_last_step: bool,
    ) -> Self {
        let is_held = is_last_step || framing == Framing::Whole;
        Self {
            format,
            framing,
            flow: if is_held { Flow::Held } else { Flow::Waiting },
            events: EventReader::default(),
            bytes: Vec::new(),
            has_events: false,
            has_terminator: false,
            error: None,
            own_last_event: None,
        }
    }

    /// Whether the caller has seen none of it, so that another reply could take its place.
    pub(in crate::wire) const fn is_replaceable(&self) -> bool {
        matches!(self.flow, Flow::Waiting | Flow::Held)
    }

    pub(in crate::wire) const fn framing(&self) -> Framing {
        self.framing
    }

    pub(in crate::wire) const fn has_error(&self) -> bool {
        self.error.is_some()
    }

    pub(in crate::wire) const fn own_last_event(&self) -> Option<&Value> {
        self.own_last_event.as_ref()
    }

    /// Takes the next bytes, and says whether more are wanted. `input_tokens` is for the usage in an
    /// ending that we write.
    pub(in crate::wire) fn on_chunk(
        &mut self,
        chunk: &[u8],
        state: &mut ReplyState,
        input_tokens: impl FnOnce() -> u64,
    ) -> bool {
        self.bytes.extend(chunk);
        if self.bytes.len().max(self.events.pending_bytes()).max(state.bytes()) > MAX_READ_BYTES {
            self.flow = Flow::Unread;
        }
        if self.flow == Flow::Unread || self.framing == Framing::Whole {
            return true;
        }
        let mut rest = chunk;
        while let Some(data) = self.events.next(&mut rest) {
            self.read_event(&data, state);
            if state.should_hang_up() {
                self.bytes.truncate(self.bytes.len().saturating_sub(rest.len()));
                self.cut_short(TokenUsage { input: input_tokens(), output: state.output_tokens() });
                break;
            }
        }
        if self.flow == Flow::Waiting && self.events.has_begun() {
            let is_over = self.has_error() || state.is_finished();
            self.flow = if is_over && !state.has_content() { Flow::Held } else { Flow::Forwarded };
        }
        // A client stops reading at the terminator, so a server need not close after it.
        self.own_last_event.is_none() && !(self.has_terminator && self.flow == Flow::Held)
    }

    fn read_event(&mut self, data: &[u8], state: &mut ReplyState) {
        if data.trim_ascii() == b"[DONE]" {
            self.has_terminator = true;
            // Some servers give no finish reason.
            if !state.is_finished() {
                state.on_finish("stop");
            }
        } else if let Some(event) = parse(data) {
            self.has_events = true;
            self.error = self.error.take().or_else(|| error_in(&event));
            self.format.read_event(&event, state);
        }
    }

    fn cut_short(&mut self, usage: TokenUsage) {
        // Half of a CRLF would hide the end of the last event from some clients.
        if self.bytes.ends_with(b"\r") {
            self.bytes.push(b'\n');
        }
        let mut ending = self.format.cut_short(usage);
        self.has_terminator = self.format.has_terminator();
        self.bytes.extend(self.as_stream(&ending).bytes());
        self.own_last_event = ending.pop();
    }

    fn as_stream(&self, last_events: &[Value]) -> String {
        sse::join(last_events) + if self.has_terminator { "data: [DONE]\n\n" } else { "" }
    }

    /// Reads what is left, now that no more will come.
    pub(in crate::wire) fn on_end(&mut self, state: &mut ReplyState) -> ReplyOutcome {
        let is_reply = match (self.flow, self.framing) {
            (Flow::Unread, _) => false,
            (_, Framing::Events) => {
                if let Some(data) = self.events.last() {
                    self.read_event(&data, state);
                }
                self.has_events || self.has_terminator || !self.events.has_begun()
            }
            (_, Framing::Whole) => parse(&self.bytes).is_some_and(|body| {
                self.error = error_in(&body);
                self.format.read_whole(&body, state)
            }),
        };
        let outcome = if is_reply { ReplyOutcome::Reply } else { ReplyOutcome::Unknown };
        self.error.clone().map_or(outcome, ReplyOutcome::Error)
    }

    /// The bytes that may go on now.
    pub(in crate::wire) fn take_ready(&mut self) -> Vec<u8> {
        if self.flow == Flow::Held { Vec::new() } else { self.take_all() }
    }

    pub(in crate::wire) fn take_all(&mut self) -> Vec<u8> {
        take(&mut self.bytes)
    }

    /// Makes a held reply end its turn, if `ruling` says that it must and it does not.
    pub(in crate::wire) fn apply(&mut self, ruling: &Ruling) {
        let changes = ruling.closing.is_some() || ruling.decisions.contains(&CallDecision::Drop);
        if !changes || self.flow != Flow::Held {
            return;
        }
        let ending = TurnEnding { drops_text: ruling.drops_text, closing: ruling.closing };
        let rewritten = match self.framing {
            Framing::Whole => {
                let Some(mut body) = parse(&self.bytes) else { return };
                self.format.end_whole(&mut body, ending);
                body.to_string()
            }
            Framing::Events => {
                let events = sse::split(&self.bytes).filter_map(|data| parse(&data)).collect();
                self.as_stream(&self.format.end_stream(events, ending))
            }
        };
        self.bytes = rewritten.into_bytes();
    }
}

fn parse(json: &[u8]) -> Option<Value> {
    lossy(&String::from_utf8_lossy(json)).filter(Value::is_object)
}

/// The error that a body or an event reports, wherever servers put one.
fn error_in(value: &Value) -> Option<Value> {
    let nested = [&value["error"], &value["response"]["error"], &value["choices"][0]["error"]];
    let is_error = value["type"] == "error" || value["object"] == "error";
    nested.into_iter().find(|it| is_filled(it)).or(is_error.then_some(value)).cloned()
}
