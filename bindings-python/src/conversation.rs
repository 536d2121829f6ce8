//! Core's conversation, for the adapters. Its work is done with the GIL released.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::Serialize;
use turnguard::bindings::{self, Host};
use turnguard::{Event, Naming, Options};

use crate::cap::provider_error;
use crate::convert::{options, plain, raised};
use crate::text::lossy;

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Setup(bindings::Setup);

#[pymethods]
impl Setup {
    #[new]
    #[pyo3(signature = (given, has_store, /))]
    fn new(given: &Bound<'_, PyAny>, has_store: bool) -> PyResult<Self> {
        let options = Options::from_json(&options(given)?, Naming::Snake).map_err(raised)?;
        let host = Host::EditsRequests;
        bindings::Setup::new(options, Naming::Snake, host, has_store).map(Self).map_err(raised)
    }

    #[pyo3(signature = (tools, /))]
    fn adds_reader_to(&self, tools: Vec<String>) -> bool {
        self.0.adds_reader_to(&tools)
    }

    #[pyo3(signature = (args, /))]
    fn read_saved_output(&self, args: &Bound<'_, PyAny>) -> String {
        let request = options(args).unwrap_or_default();
        args.py().detach(|| turnguard::read_saved_output(self.0.settings(), &request))
    }
}

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Conversation(Mutex<bindings::Conversation>);

impl Conversation {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut bindings::Conversation) -> T + Send,
    ) -> T {
        py.detach(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Conversation {
    #[new]
    #[pyo3(signature = (setup, /))]
    fn new(setup: &Setup) -> Self {
        Self(bindings::Conversation::new(&setup.0).into())
    }

    #[pyo3(signature = (unchanged, messages, facts, /))]
    fn catch_up(
        &self,
        unchanged: usize,
        messages: Vec<Vec<Bound<'_, PyString>>>,
        facts: &Bound<'_, PyString>,
    ) -> PyResult<()> {
        let messages = messages.iter().map(|parts| parts.iter().map(lossy).collect());
        let (messages, json) = (messages.collect::<PyResult<_>>()?, lossy(facts)?);
        self.with(facts.py(), |it| it.catch_up_json(unchanged, messages, &json));
        Ok(())
    }

    /// The request, or a list of what the store must save first.
    fn before_request<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.with(py, bindings::Conversation::before_request) {
            Ok(request) => with_events(py, &request, &request.events),
            Err(unsaved) => plain(py, &unsaved),
        }
    }

    #[pyo3(signature = (name, path, error, /))]
    fn stored(
        &self,
        name: &str,
        path: &Bound<'_, PyString>,
        error: Option<&Bound<'_, PyString>>,
    ) -> PyResult<()> {
        let outcome = error.map(lossy).transpose()?.map_or(Ok(lossy(path)?), Err);
        self.with(path.py(), |it| it.stored(name, outcome));
        Ok(())
    }

    /// The tokens that the provider has counted, and an estimate of the rest.
    fn usage(&self, py: Python<'_>) -> (Option<u64>, Option<u64>) {
        let usage = self.with(py, bindings::Conversation::usage);
        (usage.used_context_tokens, usage.estimated_tail_tokens)
    }

    #[pyo3(signature = (reply, /))]
    fn after_reply<'py>(&self, reply: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        let json = lossy(reply)?;
        let ruling = self.with(reply.py(), |it| it.after_reply_json(&json));
        let dict = with_events(reply.py(), &ruling, &ruling.events)?;
        for (index, decision) in ruling.decisions.iter().enumerate() {
            if let Some(event) = decision.event() {
                dict.get_item("decisions")?
                    .get_item(index)?
                    .set_item("event", plain(reply.py(), event)?)?;
            }
        }
        Ok(dict)
    }

    /// The event and whether the reply is to end, once a part has become a loop.
    #[pyo3(signature = (part, piece, tool, id, /))]
    fn hear<'py>(
        &self,
        part: &str,
        piece: &Bound<'py, PyString>,
        tool: &Bound<'py, PyString>,
        id: &Bound<'py, PyString>,
    ) -> PyResult<Option<(Bound<'py, PyAny>, bool)>> {
        let Ok(part) = serde_json::from_value(part.into()) else { return Ok(None) };
        let (py, piece, tool, id) = (piece.py(), lossy(piece)?, lossy(tool)?, lossy(id)?);
        let looped = self.with(py, |it| it.hear(part, &piece, &tool, &id));
        looped.map(|it| Ok((plain(py, &it.event)?, it.ends))).transpose()
    }

    #[pyo3(signature = (error, /))]
    fn cures(&self, error: &Bound<'_, PyString>) -> bool {
        let read = provider_error(error);
        self.with(error.py(), |it| it.cures(&read))
    }
}

/// An event's keys are a dataclass's fields, so they are in snake case wherever it stands.
fn with_events<'py>(
    py: Python<'py>,
    value: &impl Serialize,
    events: &[Event],
) -> PyResult<Bound<'py, PyAny>> {
    let dict = plain(py, value)?;
    let events = events.iter().map(|event| plain(py, event));
    dict.set_item("events", events.collect::<PyResult<Vec<_>>>()?)?;
    Ok(dict)
}
