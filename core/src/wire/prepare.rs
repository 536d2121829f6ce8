//! Prepares one request's body, for a caller who sends it.

use std::sync::Arc;

use serde::Serialize;

use super::json::Json;
use super::request::{RequestBody, RequestFormat, parse};
use crate::content::Patch;
use crate::conversation::{Conversation, Setup};
use crate::error::Error;
use crate::event::Event;
use crate::fields::Naming;
use crate::options::Options;
use crate::settings::Settings;
use crate::task::{StoreAnswer, TaskState};

/// What [`prepare_request`] returns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PreparedRequest {
    /// The JSON to send.
    pub body: String,
    /// The turn has been stopped, so this is its last step.
    pub stop_turn: bool,
    /// What happened, over the whole history.
    pub events: Vec<Event>,
}

/// Gives the JSON `body` of a model's request its previews, its reminders and its last step, mends
/// its history, and clears old results to fit a window. Without a `format`, its shape tells that.
///
/// ```
/// let step = r#"
///     {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "ls", "input": {}}]},
///     {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "a.txt"}]}"#;
/// let body = format!(r#"{{"messages": [{step}, {step}, {step}]}}"#);
///
/// let prepared = turnguard::prepare_request(&body, None, turnguard::Options::default())?;
/// assert!(prepared.body.contains("<system-reminder>"));
/// # Ok::<(), turnguard::Error>(())
/// ```
///
/// # Errors
/// If an option is out of range, or the body is no such request.
pub fn prepare_request(
    body: &str,
    format: Option<RequestFormat>,
    options: Options,
) -> Result<PreparedRequest, Error> {
    let settings = Arc::new(Settings::new(options, Naming::Snake)?);
    let json = parse(body)?;
    let mut preparing = Preparing::read(&Setup::new(&settings), &json, format)?;
    let advance = |answers| preparing.advance(&json, answers);
    // Rust's options hold no store, so nothing is ever asked of one.
    let BodyChanges { patch, stop_turn, events, .. } = crate::task::finish(advance, |_| Ok(None));
    let body = if patch.is_empty() { body.to_owned() } else { patch.applied_to(&json) };
    Ok(PreparedRequest { body, stop_turn, events })
}

/// [`prepare_request`] for a binding, which awaits the caller's store and patches the caller's objects.
#[derive(Debug)]
pub struct Preparation {
    setup: Setup,
    format: Option<RequestFormat>,
    preparing: Option<Preparing>,
}

/// What a [`Preparation`] comes to.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BodyChanges {
    /// To the body.
    pub patch: Patch,
    /// This is the turn's last step.
    pub stop_turn: bool,
    /// Over the whole history.
    pub events: Vec<Event>,
    /// The events from this one on are new in this request.
    pub first_new_event: usize,
}

impl Preparation {
    /// For one body.
    #[must_use]
    pub fn new(setup: &Setup, format: Option<RequestFormat>) -> Self {
        Self { setup: setup.clone(), format, preparing: None }
    }

    /// `body` must be the same each time.
    ///
    /// # Errors
    /// If it is no request in a known format.
    pub fn advance(
        &mut self,
        body: &str,
        answers: Vec<StoreAnswer>,
    ) -> Result<TaskState<BodyChanges>, Error> {
        let json = parse(body)?;
        let preparing = match &mut self.preparing {
            Some(preparing) => preparing,
            unread => unread.insert(Preparing::read(&self.setup, &json, self.format)?),
        };
        Ok(preparing.advance(&json, answers))
    }
}

#[derive(Debug)]
struct Preparing {
    request: RequestBody,
    conversation: Conversation,
}

impl Preparing {
    fn read(setup: &Setup, body: &Json<'_>, format: Option<RequestFormat>) -> Result<Self, Error> {
        let (request, messages, info) = RequestBody::read(body, format, "")?;
        let mut conversation = Conversation::new(setup);
        conversation.catch_up(0, messages, info);
        Ok(Self { request, conversation })
    }

    fn advance(&mut self, body: &Json<'_>, answers: Vec<StoreAnswer>) -> TaskState<BodyChanges> {
        self.conversation.before_request(answers).map(|edits| {
            let patch = self.request.patch(body, &edits, None);
            let (first_new_event, mut events) = (edits.earlier_events.len(), edits.earlier_events);
            events.extend(edits.events);
            let (model, id) = (&self.request.head.model, self.conversation.id());
            for event in &mut events {
                event.model = Some(model.clone()).filter(|model| !model.is_empty());
                event.conversation_id = Some(id.clone());
            }
            BodyChanges { patch, stop_turn: edits.stop.is_some(), events, first_new_event }
        })
    }
}
