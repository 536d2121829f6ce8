//! Prepares one request's body, for a caller who sends it.

use serde::Serialize;

use super::WireGuard;
use super::editor::{Editor, Progress, Stored};
use super::formats::RequestFormat;
use super::json::Json;
use super::patch::Patch;
use crate::error::Error;
use crate::event::Event;
use crate::fields::Naming;
use crate::options::Options;

const A_REQUEST: &str = "a request for OpenAI's Chat Completions or Responses, Anthropic's \
    Messages or Gemini";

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

/// Gives the JSON `body` of a model's request its previews, its reminders and its last step, and
/// clears old results to fit a window. Without a `format`, the body's shape tells it.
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
    let guard = WireGuard::new(options, format, Naming::Snake, false)?;
    let json = parse(body)?;
    let Progress::Done(Changes { patch, stop_turn, events, .. }) =
        Preparation::new(&guard).advance_parsed(&json, Stored::new())?
    else {
        unreachable!("only a store leaves texts unsaved")
    };
    let body = if patch.is_empty() { body.to_owned() } else { patch.applied_to(&json) };
    Ok(PreparedRequest { body, stop_turn, events })
}

/// [`prepare_request`] for a binding, which may have a store, and patches the caller's objects.
#[derive(Debug)]
pub struct Preparation {
    guard: WireGuard,
    editor: Option<Editor>,
}

/// What a [`Preparation`] comes to.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    /// To the body.
    pub patch: Patch,
    /// This is the turn's last step.
    pub stop_turn: bool,
    /// Over the whole history.
    pub events: Vec<Event>,
    /// The events from this one on happened since the model last spoke.
    pub first_new_event: usize,
}

impl Preparation {
    /// For one body.
    #[must_use]
    pub fn new(guard: &WireGuard) -> Self {
        Self { guard: guard.clone(), editor: None }
    }

    /// # Errors
    /// If `body` is no request in a known format.
    pub fn advance(&mut self, body: &str, stored: Stored) -> Result<Progress<Changes>, Error> {
        self.advance_parsed(&parse(body)?, stored)
    }

    fn advance_parsed(
        &mut self,
        body: &Json<'_>,
        stored: Stored,
    ) -> Result<Progress<Changes>, Error> {
        let (format, setup) = (format_of(body, self.guard.format)?, &self.guard.setup);
        let editor = match &mut self.editor {
            Some(editor) => editor,
            unread => {
                let request = (format, body, &format.dialect().head(body));
                unread.insert(Editor::new(setup, request, setup.options().max_context_tokens)?)
            }
        };
        let (mut patch, request) = match editor.edit(body, stored, |_| false) {
            Ok(edited) => edited,
            Err(unsaved) => return Ok(Progress::Unsaved(unsaved)),
        };
        if request.forbids_calls {
            format.dialect().forbid_calls(body, &mut patch);
        }
        let (first_new_event, mut events) = (request.earlier_events.len(), request.earlier_events);
        events.extend(request.events);
        Ok(Progress::Done(Changes {
            patch,
            stop_turn: request.stop.is_some(),
            events,
            first_new_event,
        }))
    }
}

/// Its error says where the JSON breaks, and quotes none of it.
pub(super) fn parse(body: &str) -> Result<Json<'_>, Error> {
    let refused = |got: &str| Error::invalid_argument("body", A_REQUEST, got);
    if !body.trim_ascii_start().starts_with('{') {
        return Err(refused("no JSON object"));
    }
    Json::parse(body).map_err(|error| refused(&format!("not valid JSON: {error}")))
}

pub(super) fn format_of(
    body: &Json<'_>,
    given: Option<RequestFormat>,
) -> Result<RequestFormat, Error> {
    let refused = |got: &str| Error::invalid_argument("body", A_REQUEST, got);
    let format = given.or_else(|| RequestFormat::of(body));
    let format = format.ok_or_else(|| refused("in none of those shapes"))?;
    let key = format.dialect().history_key();
    // The others also take a text, or a stored prompt.
    if body
        .get(key)
        .map_or(format != RequestFormat::Responses, |it| key == "messages" && !it.is_list())
    {
        return Err(refused(&format!("without a list of \"{key}\"")));
    }
    Ok(format)
}
