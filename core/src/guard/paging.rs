//! The paging tool, on the output folder or on the caller's `load`.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::Error;
use crate::event::{Event, EventKind};
use crate::fields::{self, Naming};
use crate::preview::READ_SAVED_OUTPUT;
use crate::settings::Settings;
use crate::store::{self, SavedOutputTool};
use crate::task::{StoreAnswer, StoreRequest, TaskState};
use crate::wire::RequestFormat;

impl SavedOutputTool {
    /// The entry that offers this tool in the `tools` of a request of this `format`.
    #[must_use]
    pub fn for_format(format: RequestFormat) -> Value {
        let Self { name, description, parameters, .. } = Self::new();
        let tool = |key: &str| json!({ "name": name, "description": description, key: parameters });
        match format {
            RequestFormat::Chat => json!({ "type": "function", "function": tool("parameters") }),
            // Strict, which is the default there, would make every parameter required.
            RequestFormat::Responses => json!({
                "type": "function",
                "name": name,
                "description": description,
                "parameters": parameters,
                "strict": false,
            }),
            RequestFormat::Anthropic => tool("input_schema"),
            RequestFormat::Gemini => {
                json!({ "functionDeclarations": [tool("parametersJsonSchema")] })
            }
        }
    }

    /// The same, for a `format` as a binding's caller names it.
    #[doc(hidden)]
    pub fn for_format_named(format: &Value) -> Result<Value, Error> {
        fields::read(format, Naming::Camel, "format").map(Self::for_format)
    }
}

/// Answers a model's call to the [`SavedOutputTool`](crate::SavedOutputTool) with one page of a
/// saved file. A model supplies `args`, so a mistake in them gets a text answer, not an error.
///
/// ```
/// use turnguard::{Naming, Options, Settings, read_saved_output};
///
/// let settings = Settings::new(Options::default(), Naming::Snake)?;
/// let answer = read_saved_output(&settings, &serde_json::json!({ "path": "notes.txt" }));
/// assert!(answer.starts_with("Error: \"notes.txt\" is not a saved tool output."));
/// # Ok::<(), turnguard::Error>(())
/// ```
#[must_use]
pub fn read_saved_output(settings: &Settings, args: &Value) -> String {
    store::read_file(&settings.preview, &settings.output_dir, args)
}

/// The task of answering a call to the paging tool.
#[derive(Debug)]
pub struct PageRead {
    settings: Arc<Settings>,
    args: Value,
}

/// The paging tool's answer.
#[derive(Debug, Serialize)]
pub struct Page {
    /// For the model.
    pub text: String,
    /// To report.
    pub events: Vec<Event>,
}

impl PageRead {
    /// `args` is the model's: an object, or its JSON text.
    #[must_use]
    pub const fn new(settings: Arc<Settings>, args: Value) -> Self {
        Self { settings, args }
    }

    /// Goes on, with the `answers` to what it was waiting for.
    pub fn advance(&mut self, mut answers: Vec<StoreAnswer>) -> TaskState<Page> {
        let Self { settings, args } = self;
        let page = |loaded| store::read_text(&settings.preview, args, loaded);
        let (mut events, name) = (Vec::new(), store::requested_name(args));
        let loaded = answers.pop().map(|answer| answer.outcome);
        let text = match (&loaded, name) {
            (None, Some(name)) if settings.has_load() => {
                return TaskState::Waiting(vec![StoreRequest::load(name)]);
            }
            (Some(Ok(Some(text))), _) => page(Ok(Some(text))),
            // The model is not told why: the error may name a host or hold a password.
            (Some(Err(error)), _) => {
                let failed = EventKind::LoadFailed { error: error.clone() };
                events.push(Event::new(failed, READ_SAVED_OUTPUT, ""));
                page(Err("the store did not answer"))
            }
            // What the store lacks may have been saved before there was one.
            _ => read_saved_output(settings, args),
        };
        TaskState::Done(Page { text, events })
    }
}
