//! Tells a request's history to a conversation, and turns its edits into a patch.

use serde::Serialize;
use serde_json::{Value, json};

use super::formats::{Head, Place, RequestFormat};
use super::json::Json;
use super::patch::Patch;
use super::thinking;
use crate::call::cap::ContextUsage;
use crate::conversation::{Change, Conversation, Edit, Facts, Request, Setup, Unsaved};
use crate::error::Error;
use crate::offload::SavedOutputTool;

/// For each name that was to be stored, the path that the store returned, or why it failed.
pub type Stored = Vec<(String, Result<String, String>)>;

/// The outcome of work that may have to wait for the caller's store.
#[derive(Debug, Serialize)]
#[serde(untagged)]
#[must_use]
pub enum Progress<T> {
    /// Store these, and come back with the outcomes.
    Unsaved(Vec<Unsaved>),
    /// The work is done.
    Done(T),
}

#[derive(Debug)]
pub(super) struct Editor {
    format: RequestFormat,
    conversation: Conversation,
    /// Where each part of each message stands.
    places: Vec<Vec<Place>>,
    observes: bool,
    /// A conversation tells its edits once, and a request may be sent several times.
    edited: Option<(Patch, Request)>,
}

impl Editor {
    pub(super) fn new(
        setup: &Setup,
        (format, body, head): (RequestFormat, &Json<'_>, &Head),
        window: Option<u64>,
    ) -> Result<Self, Error> {
        let dialect = format.dialect();
        let pieces = dialect.read(body.list(dialect.history_key()));
        let (messages, places) = pieces.into_iter().map(|it| it.into_iter().unzip()).unzip();
        let offers_reader = names(&head.tools, &SavedOutputTool::new().read_tool.name);
        let mut conversation = Conversation::new(&setup.for_request(offers_reader, window)?);
        // Providers refuse a tool choice without tools.
        let has_tools = head.tools.as_array().is_some_and(|tools| !tools.is_empty());
        let facts = Facts {
            model: head.model.clone(),
            preamble: json!([head.system, head.tools]),
            calls_stay_allowed: head.choice_is_fixed || !has_tools,
            ..Facts::default()
        };
        conversation.catch_up(0, messages, facts);
        Ok(Self { format, conversation, places, observes: setup.options().observe, edited: None })
    }

    /// The patch to the history, and what else the conversation says of this request.
    pub(super) fn edit(
        &mut self,
        body: &Json<'_>,
        stored: Stored,
        is_stale: impl Fn(&str) -> bool,
    ) -> Result<(Patch, Request), Vec<Unsaved>> {
        for (name, outcome) in stored {
            self.conversation.stored(&name, outcome);
        }
        let (mut patch, request) = match self.edited.take() {
            Some(edited) => edited,
            None => self.edit_history(body)?,
        };
        self.edited = Some((patch.clone(), request.clone()));
        if self.format == RequestFormat::Anthropic && !self.observes {
            thinking::leave_out(body, is_stale, &mut patch);
        }
        Ok((patch, request))
    }

    fn edit_history(&mut self, body: &Json<'_>) -> Result<(Patch, Request), Vec<Unsaved>> {
        let mut request = self.conversation.before_request()?;
        let (key, mut patch) = (self.format.dialect().history_key(), Patch::default());
        for edit in request.edits.drain(..) {
            if let Some(message) = body.list(key).get(edit.message) {
                let patch = patch.at(key).item(edit.message);
                self.write(edit, message, patch);
            }
        }
        Ok((patch, request))
    }

    fn write(&self, edit: Edit, message: &Json<'_>, patch: &mut Patch) {
        let dialect = self.format.dialect();
        for note in &edit.notes {
            patch.follow_with(dialect.note(note));
        }
        if edit.is_gone {
            return patch.remove();
        }
        for (change, &place) in edit.changes.into_iter().zip(&self.places[edit.message]) {
            match (change, place.find(message)) {
                (Change::Remove, Some(_)) => place.patch(patch).remove(),
                (Change::Replace { output, .. }, Some(result)) => {
                    dialect.write_output(result, output, place.patch(patch));
                }
                _ => {}
            }
        }
    }

    /// Our count of the request as it is edited.
    pub(super) fn tokens(&mut self) -> u64 {
        self.conversation.tokens()
    }

    /// Its size for a cap to be cut by, which errs high.
    pub(super) fn usage(&mut self) -> ContextUsage {
        self.conversation.usage()
    }
}

/// Whether a list of tools, in any format, has one of this name.
fn names(tools: &Value, name: &str) -> bool {
    let holders = ["function", "functionDeclarations", "function_declarations"];
    match tools {
        Value::Array(tools) => tools.iter().any(|tool| names(tool, name)),
        Value::Object(_) => {
            tools["name"] == name || holders.iter().any(|it| names(&tools[it], name))
        }
        _ => false,
    }
}
