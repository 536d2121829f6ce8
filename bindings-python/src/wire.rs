//! The wire guard. Bodies are read and edited with the GIL released.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyString;
use turnguard::Naming;
use turnguard::bindings::{self, Progress, Route, Stored};

use crate::convert::{options, plain, raised};
use crate::text::lossy;

/// A text's name, the path that the store returned, and why it failed, if it did.
type Outcomes<'py> = Vec<(String, Bound<'py, PyString>, Option<Bound<'py, PyString>>)>;

fn stored(outcomes: Outcomes<'_>) -> PyResult<Stored> {
    let read = |(name, path, error): (_, _, Option<_>)| {
        Ok((name, error.as_ref().map(lossy).transpose()?.map_or(Ok(lossy(&path)?), Err)))
    };
    outcomes.into_iter().map(read).collect()
}

fn with<S: Send, T: Send>(
    py: Python<'_>,
    state: &Mutex<S>,
    work: impl FnOnce(&mut S) -> T + Send,
) -> T {
    py.detach(|| work(&mut state.lock().unwrap_or_else(PoisonError::into_inner)))
}

fn each_plain<'py>(
    py: Python<'py>,
    events: &[turnguard::Event],
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    events.iter().map(|event| plain(py, event)).collect()
}

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct WireGuard(bindings::WireGuard);

#[pymethods]
impl WireGuard {
    #[new]
    #[pyo3(signature = (given, has_store, /))]
    fn new(given: &Bound<'_, PyAny>, has_store: bool) -> PyResult<Self> {
        let guard = bindings::WireGuard::from_json(options(given)?, Naming::Snake, has_store);
        guard.map(Self).map_err(raised)
    }

    #[pyo3(signature = (body, /))]
    fn prepare(&self, body: String) -> Preparation {
        Preparation((bindings::Preparation::new(&self.0), body).into())
    }

    /// `None` for a request that is not a model's.
    #[pyo3(signature = (method, url, headers, body, /))]
    fn exchange(
        &self,
        method: &str,
        url: &str,
        headers: Vec<(String, String)>,
        body: &[u8],
    ) -> Option<Exchange> {
        let route = Route::of(method, url, &headers)?;
        Some(Exchange(bindings::Exchange::new(&self.0, route, body).into()))
    }
}

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Preparation(Mutex<(bindings::Preparation, String)>);

#[pymethods]
impl Preparation {
    /// The changes, or a list of what the store must save first.
    #[pyo3(signature = (outcomes, /))]
    fn advance<'py>(
        &self,
        py: Python<'py>,
        outcomes: Outcomes<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let stored = stored(outcomes)?;
        let progress = with(py, &self.0, |(it, body)| it.advance(body, stored)).map_err(raised)?;
        let changes = plain(py, &progress)?;
        if let Progress::Done(done) = progress {
            changes.set_item("events", each_plain(py, &done.events)?)?;
        }
        Ok(changes)
    }
}

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Exchange(Mutex<bindings::Exchange>);

#[pymethods]
impl Exchange {
    /// What is next, or a list of what the store must save first.
    #[pyo3(signature = (outcomes, /))]
    fn advance<'py>(
        &self,
        py: Python<'py>,
        outcomes: Outcomes<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let stored = stored(outcomes)?;
        plain(py, &with(py, &self.0, |it| it.advance(stored)))
    }

    fn changed_body(&self, py: Python<'_>) -> Option<Vec<u8>> {
        with(py, &self.0, |it| it.changed_body().map(Vec::from))
    }

    #[pyo3(signature = (status, content_type, /))]
    fn receive(&self, py: Python<'_>, status: u16, content_type: &str) -> &'static str {
        with(py, &self.0, |it| it.receive(status, content_type)).as_str()
    }

    #[pyo3(signature = (body, /))]
    fn receive_body(&self, py: Python<'_>, body: &[u8]) {
        with(py, &self.0, |it| it.receive_body(body));
    }

    #[pyo3(signature = (chunk, /))]
    fn receive_chunk(&self, py: Python<'_>, chunk: &[u8]) -> Option<Vec<u8>> {
        with(py, &self.0, |it| it.receive_chunk(chunk))
    }

    fn end(&self, py: Python<'_>) {
        with(py, &self.0, bindings::Exchange::end);
    }

    fn take_events<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        each_plain(py, &with(py, &self.0, bindings::Exchange::take_events))
    }
}
