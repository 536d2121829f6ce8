//! Drives a [`ModelCall`] over HTTP: writes its requests as bodies, and tells it of the responses.

use serde::Serialize;
use serde_json::Value;

use super::guard::WireGuard;
use super::json::{Json, lossy};
use super::reply::{Framing, Relay, ReplyOutcome, reply_format};
use super::request::{RequestBody, RequestFormat, parse};
use super::route::Route;
use crate::call::provider_errors::ProviderError;
use crate::call::{Attempt, CallInfo, ModelCall, NextMove};
use crate::conversation::Conversation;
use crate::event::Event;
use crate::task::{StoreAnswer, TaskState};

/// What a transport does next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum TransportStep {
    /// Sends the request.
    Send {
        /// To replace the caller's of these names.
        headers: Vec<(String, String)>,
    },
    /// Sends nothing, and answers by itself.
    Refuse {
        /// One that no SDK retries.
        status: u16,
        /// JSON, in the provider's shape.
        body: String,
    },
    /// Hands over the rest of the output, or else the latest error.
    Finish,
}

/// What a transport does with a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// Hands it over as it is.
    Pass,
    /// Gives a copy of its body to `on_error_body`, and advances.
    Read,
    /// Gives its chunks to `on_chunk`, and then advances. The caller gets the head of the first such
    /// response, with the exchange's output as its body.
    Relay,
}

impl Handling {
    /// Its name in the bindings.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Read => "read",
            Self::Relay => "relay",
        }
    }
}

/// What waits for the transport to take it.
#[derive(Debug, Default)]
pub(super) struct Outbox {
    pub(super) body: Option<String>,
    pub(super) output: Vec<u8>,
    pub(super) events: Vec<Event>,
}

/// The response to the latest request, until it has been judged.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one, inside a boxed request")]
enum Response {
    Error(ProviderError),
    Success(Relay),
}

#[derive(Debug)]
pub(super) struct GuardedRequest {
    guard: WireGuard,
    route: Route,
    body: String,
    /// `body` is not the caller's own, since that named what the server has not stored.
    is_restored: bool,
    request: RequestBody,
    conversation: Conversation,
    call: ModelCall,
    requests_sent: usize,
    is_last_step: bool,
    response: Option<Response>,
    /// What the caller gets unless a later try does better. None of it has been handed over.
    fallback: Option<Relay>,
}

impl GuardedRequest {
    /// # Errors
    /// Why it cannot be guarded, and `body` again.
    pub(super) fn new(
        guard: &WireGuard,
        route: &Route,
        body: String,
    ) -> Result<Self, (String, String)> {
        match Self::read(guard, route, &body, !guard.setup.observes()) {
            Ok(request) if request.is_restored => Ok(request),
            Ok(request) => Ok(Self { body, ..request }),
            Err(reason) => Err((reason, body)),
        }
    }

    fn read(guard: &WireGuard, route: &Route, body: &str, restores: bool) -> Result<Self, String> {
        let json = parse(body).map_err(|error| error.to_string())?;
        let format = guard.format.map_or_else(|| route.format(&json), Ok)?;
        let restores = restores && format == RequestFormat::Responses;
        if let Some(body) = restores.then(|| guard.unstored.restore(&json)).flatten() {
            let request = Self::read(guard, route, &body, false)?;
            return Ok(Self { body, is_restored: true, ..request });
        }
        let (request, messages, info) = RequestBody::read(&json, Some(format), route.model())
            .map_err(|error| error.to_string())?;
        let mut conversation = Conversation::new(&guard.setup);
        conversation.catch_up(0, messages, info);
        let call =
            ModelCall::new(&guard.limits, &mut conversation, call_info(route, &request, &json));
        Ok(Self {
            guard: guard.clone(),
            route: route.clone(),
            body: String::new(),
            is_restored: false,
            request,
            conversation,
            call,
            requests_sent: 0,
            is_last_step: false,
            response: None,
            fallback: None,
        })
    }

    pub(super) const fn has_sent(&self) -> bool {
        self.requests_sent > 0
    }

    pub(super) fn advance(
        &mut self,
        answers: Vec<StoreAnswer>,
        outbox: &mut Outbox,
    ) -> TaskState<TransportStep> {
        if self.response.is_some() && !self.judge(!self.route.is_gateway, outbox) {
            return TaskState::Done(TransportStep::Finish);
        }
        let attempt = self.call.next_request(&mut self.conversation, answers);
        attempt.map(|attempt| self.write_request(&attempt, outbox))
    }

    fn write_request(&mut self, attempt: &Attempt, outbox: &mut Outbox) -> TransportStep {
        if let Some(message) = attempt.refusal {
            let body = reply_format(self.request.format).error_body(message).to_string();
            return TransportStep::Refuse { status: 400, body };
        }
        // The call that the caller forces may be how the model gives its answer.
        let forces_call = self.request.head.forces_call;
        self.call.reply().set_needs_call(forces_call);
        self.is_last_step = attempt.request.stop.is_some() && !forces_call;

        let has_changes = !attempt.request.edits.is_empty()
            || attempt.request.forbids_calls
            || attempt.cap.is_some();
        let changed =
            has_changes.then(|| Json::parse(&self.body).ok()).flatten().and_then(|json| {
                let patch = self.request.patch(&json, &attempt.request, attempt.cap);
                (!patch.is_empty()).then(|| patch.applied_to(&json))
            });
        outbox.body = changed.or_else(|| self.is_restored.then(|| self.body.clone()));
        let headers = self.route.headers_for(outbox.body.as_deref(), self.requests_sent);
        self.requests_sent = self.requests_sent.saturating_add(1);
        TransportStep::Send { headers }
    }

    pub(super) fn on_response(&mut self, status: u16, content_type: &str) -> Handling {
        let is_success = (200..300).contains(&status);
        // The caller may have the head of an earlier response, which the body must match.
        let promised = self.fallback.as_ref().map(Relay::framing);
        let framing = self.framing(content_type).filter(|it| promised.is_none_or(|p| p == *it));
        if let Some(framing) = framing.filter(|_| is_success) {
            let relay = Relay::new(reply_format(self.request.format), framing, self.is_last_step);
            self.response = Some(Response::Success(relay));
            return Handling::Relay;
        }
        if status < 400 && promised.is_none() {
            return Handling::Pass;
        }
        self.response = Some(Response::Error(with_status(status)));
        Handling::Read
    }

    /// Some servers label a stream wrongly, or not at all.
    fn framing(&self, content_type: &str) -> Option<Framing> {
        let content_type = content_type.to_ascii_lowercase();
        let asks_for_stream = self.request.head.is_streamed || self.route.is_streamed();
        if asks_for_stream || content_type.contains("text/event-stream") {
            return Some(Framing::Events);
        }
        content_type.contains("json").then_some(Framing::Whole)
    }

    pub(super) fn on_error_body(&mut self, body: &[u8]) {
        let Some(Response::Error(error)) = &mut self.response else { return };
        let text = String::from_utf8_lossy(body);
        let body = lossy(&text).unwrap_or_else(|| Value::from(text));
        *error = ProviderError { status: error.status, ..ProviderError::from_json(&body) };
    }

    pub(super) fn on_chunk(&mut self, chunk: &[u8], outbox: &mut Outbox) -> bool {
        let Some(Response::Success(relay)) = &mut self.response else { return false };
        let wants_more =
            relay.on_chunk(chunk, self.call.reply(), || self.conversation.size().tokens);
        let hung_up_on = relay.own_last_event().and_then(|event| event.get("response"));
        if let Some((response, body)) =
            hung_up_on.and_then(|it| Some((it, parse(&self.body).ok()?)))
        {
            self.guard.unstored.insert(&body, response);
        }
        outbox.output.extend(relay.take_ready());
        if !relay.is_replaceable() {
            self.fallback = None;
        }
        wants_more
    }

    pub(super) fn on_failure(&mut self, outbox: &mut Outbox) -> bool {
        let has_fallback = self.fallback.is_some();
        if has_fallback {
            // Like a busy server, it says nothing about the request.
            self.response = Some(Response::Error(with_status(503)));
            self.judge(false, outbox);
        }
        has_fallback
    }

    /// A stream that the caller left before its end is not judged.
    pub(super) fn on_close(&mut self, outbox: &mut Outbox) {
        let Some(Response::Success(relay)) = &self.response else { return };
        if self.call.reply().is_finished() || relay.has_error() || relay.own_last_event().is_some()
        {
            self.judge(false, outbox);
        }
    }

    /// Tells the call of the response, and returns whether to send again. If not, what was held
    /// back goes out.
    fn judge(&mut self, can_resend: bool, outbox: &mut Outbox) -> bool {
        let (call, conversation) = (&mut self.call, &mut self.conversation);
        let next_move = match &mut self.response {
            Some(Response::Error(error)) => Some(call.on_error(conversation, error, can_resend)),
            Some(Response::Success(relay)) => {
                let outcome = relay.on_end(call.reply());
                let can_resend = can_resend && relay.is_replaceable();
                let replaces_fallback = matches!(outcome, ReplyOutcome::Reply)
                    || self.fallback.as_ref().is_none_or(Relay::has_error);
                if let Some(Response::Success(relay)) = self.response.take_if(|_| replaces_fallback)
                {
                    self.fallback = Some(relay);
                }
                match outcome {
                    ReplyOutcome::Reply => Some(call.on_reply(conversation, can_resend)),
                    ReplyOutcome::Error(error) => {
                        let error = ProviderError::from_json(&error);
                        Some(call.on_error(conversation, &error, can_resend))
                    }
                    ReplyOutcome::Unknown => None,
                }
            }
            None => None,
        };
        self.response = None;
        match (next_move, &mut self.fallback) {
            (Some(NextMove::Resend), _) => return true,
            (Some(NextMove::Deliver(ruling)), Some(relay)) => relay.apply(&ruling),
            _ => {}
        }
        outbox.output.extend(self.take_held());
        false
    }

    /// The reply that is under way, or else the one that stands.
    pub(super) fn take_held(&mut self) -> Vec<u8> {
        let relay = match self.response.take() {
            Some(Response::Success(relay)) => Some(relay),
            _ => self.fallback.take(),
        };
        relay.map(|mut relay| relay.take_all()).unwrap_or_default()
    }

    pub(super) fn take_events(&mut self) -> Vec<Event> {
        self.call.take_events()
    }
}

fn with_status(status: u16) -> ProviderError {
    ProviderError { status: Some(status), ..ProviderError::default() }
}

fn call_info(route: &Route, request: &RequestBody, body: &Json<'_>) -> CallInfo {
    let head = &request.head;
    // Its caller counts on the server to store the reply, which it does only for a finished one.
    let is_stored = request.format == RequestFormat::Responses
        && (head.refers_to_items
            || ["store", "background"].iter().any(|it| body.field(it) == true));
    CallInfo {
        endpoint: route.endpoint.clone(),
        model: head.model.clone(),
        cap_tokens: head.cap.as_ref().and_then(|(_, cap)| whole_number(cap)),
        thinking_budget_tokens: head.thinking_budget.and_then(|it| it.try_into().ok()),
        // A gateway keeps no account of a stream that a hook has ended.
        must_finish: head.has_alternatives || is_stored || route.is_gateway,
        wire: Some((request.format.provider(), head.cap.as_ref().map(|(field, _)| *field))),
        ..CallInfo::default()
    }
}

/// Python writes a cap that was worked out by division as `4096.0`.
fn whole_number(number: &Value) -> Option<i64> {
    number.to_string().trim_end_matches(".0").parse().ok()
}
