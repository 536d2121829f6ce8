//! The wire guard. Large bodies are read and edited with the GIL released.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use turnguard::bindings::{self, Route};

use crate::convert::{options, plain, raised};
use crate::settings::Settings;
use crate::task::Task;

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct WireGuard(bindings::WireGuard);

#[pymethods]
impl WireGuard {
    /// `same_store` is an earlier guard that was given the same `store` function.
    #[new]
    #[pyo3(signature = (settings, format, same_store, /))]
    fn new(
        settings: &Settings,
        format: &Bound<'_, PyAny>,
        same_store: Option<&Self>,
    ) -> PyResult<Self> {
        let guard = bindings::WireGuard::new(&settings.0, &options(format)?).map_err(raised)?;
        Ok(Self(match same_store {
            Some(earlier) => guard.sharing_store_with(&earlier.0),
            None => guard,
        }))
    }

    #[pyo3(signature = (body, /))]
    fn prepare(&self, body: PyBackedStr) -> Task {
        let mut preparation = self.0.preparation();
        Task::new(body.len(), move |answers| preparation.advance(&body, answers))
    }

    /// `None` for a request that is not a model's.
    #[pyo3(signature = (method, url, headers, /))]
    fn exchange(
        &self,
        method: &str,
        url: &str,
        headers: Vec<(String, String)>,
    ) -> Option<Exchange> {
        Some(self.exchange_on(Route::of(method, url, &headers)?))
    }

    #[pyo3(signature = (format, /))]
    fn gateway_exchange(&self, format: &Bound<'_, PyAny>) -> PyResult<Exchange> {
        Ok(self.exchange_on(Route::in_gateway(pythonize::depythonize(format)?)))
    }
}

impl WireGuard {
    fn exchange_on(&self, route: Route) -> Exchange {
        Exchange(Arc::new(bindings::Exchange::new(&self.0, route).into()))
    }
}

#[derive(Clone, Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Exchange(Arc<Mutex<bindings::Exchange>>);

impl Exchange {
    fn with<T>(&self, work: impl FnOnce(&mut bindings::Exchange) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[pymethods]
impl Exchange {
    #[classattr]
    const ERROR_BODY_SECONDS: u32 = bindings::ERROR_BODY_SECONDS;
    #[classattr]
    const ERROR_BODY_BYTES: u32 = bindings::ERROR_BODY_BYTES;

    #[pyo3(signature = (bytes, /))]
    fn push_body(&self, bytes: &[u8]) {
        self.with(|it| it.push_body(bytes));
    }

    fn advance(&self) -> Task {
        let (bytes, exchange) = (self.with(|it| it.body_bytes()), self.clone());
        Task::new(bytes, move |answers| Ok(exchange.with(|it| it.advance(answers))))
    }

    fn take_body(&self) -> Option<Vec<u8>> {
        self.with(bindings::Exchange::take_body).map(Vec::from)
    }

    #[pyo3(signature = (status, content_type, /))]
    fn on_response(&self, status: u16, content_type: &str) -> &'static str {
        self.with(|it| it.on_response(status, content_type)).as_str()
    }

    #[pyo3(signature = (body, /))]
    fn on_error_body(&self, body: &[u8]) {
        self.with(|it| it.on_error_body(body));
    }

    #[pyo3(signature = (chunk, /))]
    fn on_chunk(&self, chunk: &[u8]) -> bool {
        self.with(|it| it.on_chunk(chunk))
    }

    fn on_failure(&self) -> bool {
        self.with(bindings::Exchange::on_failure)
    }

    fn take_output(&self) -> Vec<u8> {
        self.with(bindings::Exchange::take_output)
    }

    fn take_events<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.with(bindings::Exchange::take_events))
    }

    fn end(&self) {
        self.with(bindings::Exchange::end);
    }
}
