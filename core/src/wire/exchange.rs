//! One request and its response, as a transport sees them:
//!
//! 1. [`Exchange::advance`] says whether to send, and [`Exchange::changed_body`] what.
//! 2. [`Exchange::receive`] says how to handle the response. One that is read leads back to 1.
//! 3. [`Exchange::end`], however it went.
//!
//! Nothing here fails. What cannot be guarded goes on as it came, with an event.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde_json::Value;

use super::WireGuard;
use super::editor::{Progress, Stored};
use super::json::lossy;
use super::prepare::{format_of, parse};
use super::reply::Reply;
use super::route::Route;
use super::tries::Tries;
use crate::call::provider_errors::ProviderError;
use crate::event::{Event, EventKind};
use crate::options::Runaway;

/// Eight times what providers accept, since a history is kept whole and only cleared on its way.
const MAX_BODY_BYTES: usize = 256 << 20;

/// What a transport does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    /// Sends the request.
    Send,
    /// Hands over the last response that succeeded, or else the last.
    Deliver,
}

/// What a transport does with a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// Hands it over.
    Pass,
    /// Gives all of its body to [`Exchange::receive_body`], and advances.
    Read,
    /// Hands it over, and shows each chunk to [`Exchange::receive_chunk`] on its way.
    Watch,
}

impl Handling {
    /// Its name in the bindings.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Read => "read",
            Self::Watch => "watch",
        }
    }
}

/// One model call, from the caller's request to the response that it gets.
#[derive(Debug)]
pub struct Exchange {
    /// `None` once it has ended, or if it cannot be guarded.
    open: Option<Open>,
    has_sent: bool,
    events: Vec<Event>,
}

#[derive(Debug)]
struct Open {
    guard: WireGuard,
    route: Route,
    body: String,
    tries: Option<Tries>,
    status: u16,
    /// The body of a response that is yet to be judged.
    received: Option<Vec<u8>>,
    stream: Option<Reply>,
}

impl Exchange {
    /// Does no more than copy `body`.
    #[must_use]
    pub fn new(guard: &WireGuard, route: Route, body: &[u8]) -> Self {
        let mut exchange = Self { open: None, has_sent: false, events: Vec::new() };
        match (body.len() <= MAX_BODY_BYTES).then(|| str::from_utf8(body)) {
            Some(Ok(body)) => {
                let (guard, body) = (guard.clone(), body.to_owned());
                let (tries, received, stream) = (None, None, None);
                exchange.open =
                    Some(Open { guard, route, body, tries, status: 0, received, stream });
            }
            Some(Err(_)) => exchange.stand_aside("the request's body is not UTF-8".to_owned()),
            None => {
                exchange.stand_aside(format!("the request is over {} MiB", MAX_BODY_BYTES >> 20));
            }
        }
        exchange
    }

    /// The first step is always to send.
    pub fn advance(&mut self, stored: Stored) -> Progress<Next> {
        let progress = self.with_open(|open, events| open.advance(stored, events));
        match progress {
            Some(Ok(Progress::Unsaved(unsaved))) => return Progress::Unsaved(unsaved),
            Some(Ok(Progress::Done(next))) => {
                self.has_sent = true;
                return Progress::Done(next);
            }
            Some(Err(Some(reason))) => self.stand_aside(reason),
            Some(Err(None)) | None => self.open = None,
        }
        let has_sent = std::mem::replace(&mut self.has_sent, true);
        Progress::Done(if has_sent { Next::Deliver } else { Next::Send })
    }

    /// What to send, unless that is the request as it came.
    #[must_use]
    pub fn changed_body(&self) -> Option<&str> {
        self.open.as_ref()?.tries.as_ref()?.changed_body()
    }

    /// Takes the head of the response.
    pub fn receive(&mut self, status: u16, content_type: &str) -> Handling {
        self.with_open(|open, _| open.receive(status, content_type))
            .flatten()
            .unwrap_or(Handling::Pass)
    }

    /// Takes the body of a response that was to be read.
    pub fn receive_body(&mut self, body: &[u8]) {
        self.with_open(|open, _| open.received = Some(body.to_vec()));
    }

    /// Takes the next bytes of a stream. If it is to be hung up on, gives what goes out in their place.
    pub fn receive_chunk(&mut self, chunk: &[u8]) -> Option<Vec<u8>> {
        self.with_open(|open, events| open.receive_chunk(chunk, events)).flatten()
    }

    /// Judges a stream as far as it came, and frees the request.
    pub fn end(&mut self) {
        self.with_open(|open, events| {
            if let (Some(reply), Some(tries)) = (open.stream.take(), &mut open.tries) {
                // A stream that has begun is not sent again, but its lesson serves the next request.
                if tries.improves_on(&open.body, reply, false, events) {
                    tries.keep_lesson();
                }
            }
        });
        self.open = None;
    }

    /// The events that have not been taken yet.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    fn with_open<T>(&mut self, work: impl FnOnce(&mut Open, &mut Vec<Event>) -> T) -> Option<T> {
        let open = self.open.as_mut()?;
        let done = catch_unwind(AssertUnwindSafe(|| work(open, &mut self.events)));
        done.map_err(|_| self.stand_aside("turnguard panicked; please report this".to_owned())).ok()
    }

    fn stand_aside(&mut self, reason: String) {
        self.open = None;
        self.events.push(EventKind::PassedThrough { reason }.into());
    }
}

impl Open {
    /// Fails with the reason why the request cannot be guarded, or none if it is not a model's.
    fn advance(
        &mut self,
        stored: Stored,
        events: &mut Vec<Event>,
    ) -> Result<Progress<Next>, Option<String>> {
        if self.received.take().is_some_and(|received| !self.is_worth_another(&received, events)) {
            return Ok(Progress::Done(Next::Deliver));
        }
        let body = parse(&self.body).map_err(|error| error.to_string())?;
        let format =
            format_of(&body, self.guard.format.or(Some(self.route.format))).or(Err(None))?;
        let tries =
            self.tries.get_or_insert_with(|| Tries::new(&self.guard, &self.route, format, &body));
        Ok(tries.next(&body, stored, events).map_err(|error| error.to_string())?)
    }

    fn is_worth_another(&mut self, received: &[u8], events: &mut Vec<Event>) -> bool {
        let Some(tries) = &mut self.tries else { return false };
        if self.status >= 400 {
            let text = String::from_utf8_lossy(received);
            let body = lossy(&text).unwrap_or_else(|| Value::from(text));
            let error =
                ProviderError { status: Some(self.status), ..ProviderError::from_json(&body) };
            return tries.cures(&self.body, &error, events);
        }
        let mut reply = Reply::new(tries.format);
        reply.whole(received);
        events.extend(reply.heard.loops().iter().map(|(_, event)| event.clone()));
        tries.improves_on(&self.body, reply, true, events)
    }

    fn receive(&mut self, status: u16, content_type: &str) -> Option<Handling> {
        let tries = self.tries.as_mut()?;
        self.status = status;
        if !(200..300).contains(&status) {
            return (status >= 400).then_some(Handling::Read);
        }
        tries.keep_lesson();
        let content_type = content_type.to_ascii_lowercase();
        if content_type.contains("text/event-stream") {
            self.stream = Some(Reply::new(tries.format));
            return Some(Handling::Watch);
        }
        (content_type.contains("json") && !tries.head.is_streamed).then_some(Handling::Read)
    }

    fn receive_chunk(&mut self, chunk: &[u8], events: &mut Vec<Event>) -> Option<Vec<u8>> {
        let (reply, tries) = (self.stream.as_mut()?, self.tries.as_mut()?);
        // The other replies of a request for several may be sound.
        let may_end = !self.guard.setup.options().observe && !tries.head.has_alternatives;
        let ends_for = if may_end { self.guard.setup.settings().runaway } else { Runaway::None };
        let known = reply.heard.loops().len();
        let kept = reply.push(chunk, ends_for);
        events.extend(reply.heard.loops()[known..].iter().map(|(_, event)| event.clone()));
        let last = [&chunk[..kept?], reply.ending(tries.prompt_tokens()).as_bytes()].concat();
        self.stream = None;
        Some(last)
    }
}
