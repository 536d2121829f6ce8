//! One HTTP request and its response, as a transport sees them:
//!
//! 1. [`Exchange::push_body`] takes the caller's body.
//! 2. [`Exchange::advance`] says what to do, and [`Exchange::take_body`] what to send.
//! 3. [`Exchange::on_response`] says how to handle the response. Once it is read, go back to 2.
//! 4. [`Exchange::end`], however it went.
//!
//! Nothing here fails. What cannot be guarded goes on as it came, with an event.

use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::guard::WireGuard;
use super::guarded::{GuardedRequest, Handling, Outbox, TransportStep};
use super::json::Json;
use super::request::parse;
use super::route::Route;
use crate::event::{Event, EventKind};
use crate::task::{StoreAnswer, TaskState};

/// Eight times what providers accept, since a history is kept whole and only cleared on its way.
const MAX_BODY_BYTES: usize = 256 << 20;

/// How long a transport waits for an error's body. It comes with the status or just after it, and
/// a client that retries on the status alone must not be kept waiting.
pub const ERROR_BODY_SECONDS: u32 = 2;
/// How much of it a transport reads. Some servers repeat the whole request after their message.
pub const ERROR_BODY_BYTES: u32 = 1 << 20;

/// One model call, from the caller's request to the response that it gets.
#[derive(Debug)]
pub struct Exchange {
    state: ExchangeState,
    body_bytes: usize,
    outbox: Outbox,
}

#[derive(Debug)]
enum ExchangeState {
    Unread {
        guard: WireGuard,
        route: Route,
        body: Vec<u8>,
    },
    Guarded(Box<GuardedRequest>),
    /// It has ended, or it cannot be guarded.
    Aside,
}

impl Exchange {
    /// For one request.
    #[must_use]
    pub fn new(guard: &WireGuard, route: Route) -> Self {
        let state = ExchangeState::Unread { guard: guard.clone(), route, body: Vec::new() };
        Self { state, body_bytes: 0, outbox: Outbox::default() }
    }

    /// Takes the next bytes of the request's body. One that is itself a stream is not given.
    pub fn push_body(&mut self, bytes: &[u8]) {
        self.body_bytes = self.body_bytes.saturating_add(bytes.len());
        match &mut self.state {
            ExchangeState::Unread { body, .. } if self.body_bytes <= MAX_BODY_BYTES => {
                body.extend(bytes);
            }
            _ => {}
        }
    }

    /// The size of the request, by which a binding decides where to run [`Exchange::advance`].
    #[must_use]
    pub const fn body_bytes(&self) -> usize {
        self.body_bytes
    }

    /// The first step is never to finish.
    pub fn advance(&mut self, answers: Vec<StoreAnswer>) -> TaskState<TransportStep> {
        let has_sent = match &self.state {
            ExchangeState::Unread { .. } => false,
            ExchangeState::Guarded(request) => request.has_sent(),
            ExchangeState::Aside => true,
        };
        self.contained(Self::read_request);
        self.with_request(|request, outbox| request.advance(answers, outbox)).unwrap_or_else(|| {
            let as_it_came = TransportStep::Send { headers: Vec::new() };
            TaskState::Done(if has_sent { TransportStep::Finish } else { as_it_came })
        })
    }

    /// What to send, unless that is the body as it came.
    pub const fn take_body(&mut self) -> Option<String> {
        self.outbox.body.take()
    }

    /// Takes the head of a response.
    pub fn on_response(&mut self, status: u16, content_type: &str) -> Handling {
        let handling = self.with_request(|request, _| request.on_response(status, content_type));
        handling.unwrap_or(Handling::Pass)
    }

    /// Takes the body of a response that was to be read, or nothing if it did not come in time.
    pub fn on_error_body(&mut self, body: &[u8]) {
        self.with_request(|request, _| request.on_error_body(body));
    }

    /// Takes the next bytes of a response that is relayed. `false` means to hang up.
    pub fn on_chunk(&mut self, chunk: &[u8]) -> bool {
        if matches!(self.state, ExchangeState::Aside) {
            self.outbox.output.extend(chunk);
        }
        self.with_request(|request, outbox| request.on_chunk(chunk, outbox)).unwrap_or(true)
    }

    /// The network failed, or the caller's time ran out. `true` means that an earlier reply stands,
    /// and is now the output. Otherwise the failure is the caller's.
    pub fn on_failure(&mut self) -> bool {
        self.with_request(GuardedRequest::on_failure).unwrap_or(false)
    }

    /// The next bytes of the body that the caller reads.
    pub fn take_output(&mut self) -> Vec<u8> {
        take(&mut self.outbox.output)
    }

    /// The events that have not been taken yet.
    pub fn take_events(&mut self) -> Vec<Event> {
        take(&mut self.outbox.events)
    }

    /// Frees the request. Clients close a stream at its last event, so that may yet be unjudged.
    pub fn end(&mut self) {
        self.with_request(GuardedRequest::on_close);
        self.state = ExchangeState::Aside;
    }

    fn read_request(&mut self) {
        let ExchangeState::Unread { guard, route, body } = &mut self.state else { return };
        let text = match self.body_bytes {
            0 => Err("the request's body is empty, or is a stream".to_owned()),
            1..=MAX_BODY_BYTES => String::from_utf8(take(body))
                .map_err(|_| "the request's body is not UTF-8".to_owned()),
            _ => Err(format!("the request is over {} MiB", MAX_BODY_BYTES >> 20)),
        };
        let (text, unreadable) =
            text.map_or_else(|why| (String::new(), Some(why)), |it| (it, None));
        let read = match route.sealed_because().or(unreadable) {
            Some(reason) => Err((reason, text)),
            None => GuardedRequest::new(guard, route, text),
        };
        self.state = match read {
            Ok(request) => ExchangeState::Guarded(request.into()),
            Err((reason, text)) => {
                self.outbox.events.extend(unguarded(route, parse(&text).ok().as_ref(), reason));
                ExchangeState::Aside
            }
        };
    }

    fn with_request<T>(
        &mut self,
        work: impl FnOnce(&mut GuardedRequest, &mut Outbox) -> T,
    ) -> Option<T> {
        self.contained(|exchange| {
            let ExchangeState::Guarded(request) = &mut exchange.state else { return None };
            let done = work(request, &mut exchange.outbox);
            exchange.outbox.events.extend(request.take_events());
            Some(done)
        })?
    }

    /// A fault of ours must not fail the caller's request, nor lose a reply that we hold.
    fn contained<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let done = catch_unwind(AssertUnwindSafe(|| work(self))).ok();
        if done.is_none() {
            if let ExchangeState::Guarded(request) = &mut self.state {
                self.outbox.output.extend(request.take_held());
            }
            (self.state, self.outbox.body) = (ExchangeState::Aside, None);
            let reason = "turnguard panicked; please report this".to_owned();
            self.outbox.events.push(EventKind::PassedThrough { reason }.into());
        }
        done
    }
}

/// The event for a request that cannot be guarded, unless it is no model's.
fn unguarded(route: &Route, body: Option<&Json<'_>>, reason: String) -> Option<Event> {
    let named = body.and_then(|body| body.get("model")?.string());
    let model = Some(named.as_deref().unwrap_or(route.model())).filter(|it| !it.is_empty());
    let event =
        Event { model: model.map(Into::into), ..EventKind::PassedThrough { reason }.into() };
    route.is_for_model(body).then_some(event)
}
