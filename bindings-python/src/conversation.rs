//! An agent's run, for the adapters. Its work is done with the GIL released.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyString;
use serde_json::Value;
use turnguard::bindings::{self, AdapterRun, ServerLimits};
use turnguard::{CapRequest, Naming};

use crate::convert::{options, plain, raised};
use crate::settings::Settings;
use crate::task::Task;
use crate::text::lossy;

type Text<'py> = Bound<'py, PyString>;

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Setup(bindings::Setup, ServerLimits);

#[pymethods]
impl Setup {
    #[new]
    #[pyo3(signature = (settings, cap, /))]
    fn new(settings: &Settings, cap: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let read = |cap| CapRequest::from_json(&options(cap)?, Naming::Snake).map_err(raised);
        Ok(Self(bindings::Setup::new(&settings.0), ServerLimits::new(cap.map(read).transpose()?)))
    }

    #[pyo3(signature = (tools, /))]
    fn adds_reader_to(&self, tools: Vec<String>) -> bool {
        self.0.adds_reader_to(&tools)
    }
}

#[derive(Clone, Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Run(Arc<Mutex<AdapterRun>>);

impl Run {
    fn locked<T>(&self, work: impl FnOnce(&mut AdapterRun) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn detached<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut AdapterRun) -> T + Send,
    ) -> T {
        py.detach(|| self.locked(work))
    }
}

#[pymethods]
impl Run {
    #[new]
    #[pyo3(signature = (setup, /))]
    fn new(setup: &Setup) -> Self {
        Self(Arc::new(AdapterRun::new(&setup.0, &setup.1).into()))
    }

    /// Catches up with the history, and begins a model call.
    #[pyo3(signature = (unchanged, messages, request, call, /))]
    fn begin(
        &self,
        unchanged: usize,
        messages: Vec<Vec<Text<'_>>>,
        request: &Text<'_>,
        call: &Text<'_>,
    ) -> PyResult<()> {
        let messages = messages.iter().map(|parts| parts.iter().map(lossy).collect());
        let messages = messages.collect::<PyResult<_>>()?;
        let (py, request, call) = (request.py(), lossy(request)?, lossy(call)?);
        let begin = |run: &mut AdapterRun| {
            run.conversation().catch_up_json(unchanged, messages, &request);
            run.begin(&call)
        };
        self.detached(py, begin).map_err(raised)
    }

    fn next_request(&self) -> Task {
        let run = self.clone();
        Task::with_io(move |answers| Ok(run.locked(|it| it.next_request(answers))))
    }

    fn allow_calls(&self, py: Python<'_>) {
        self.detached(py, |it| it.conversation().allow_calls());
    }

    #[pyo3(signature = (call, /))]
    fn first_cap<'py>(&self, call: &Text<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (py, call) = (call.py(), lossy(call)?);
        plain(py, &self.detached(py, |it| it.first_cap(&call)).map_err(raised)?)
    }

    #[pyo3(signature = (part, piece, tool, id, /))]
    fn on_delta(
        &self,
        part: &str,
        piece: &Text<'_>,
        tool: &Text<'_>,
        id: &Text<'_>,
    ) -> PyResult<bool> {
        let (py, piece, tool, id) = (piece.py(), lossy(piece)?, lossy(tool)?, lossy(id)?);
        Ok(self.detached(py, |it| it.on_delta(part, &piece, &tool, &id)))
    }

    #[pyo3(signature = (reply, can_resend, /))]
    fn on_reply<'py>(&self, reply: &Text<'py>, can_resend: bool) -> PyResult<Bound<'py, PyAny>> {
        let (py, reply) = (reply.py(), lossy(reply)?);
        plain(py, &self.detached(py, |it| it.on_reply(&reply, can_resend)))
    }

    #[pyo3(signature = (error, can_resend, /))]
    fn on_error<'py>(&self, error: &Text<'py>, can_resend: bool) -> PyResult<Bound<'py, PyAny>> {
        let fields: Value = serde_json::from_str(&lossy(error)?).unwrap_or_default();
        plain(error.py(), &self.detached(error.py(), |it| it.on_error(&fields, can_resend)))
    }

    fn take_events<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.detached(py, AdapterRun::take_events))
    }

    /// `None` if the history does not hold the output.
    #[pyo3(signature = (args, /))]
    fn read_saved_output(&self, args: &Bound<'_, PyAny>) -> Option<String> {
        let request = options(args).unwrap_or_default();
        self.detached(args.py(), |it| it.conversation().read_saved_output(&request))
    }
}
