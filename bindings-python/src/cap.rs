//! The completion cap, provider errors and the token estimate.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyString;
use turnguard::{CapRequest, ContextOverflow, ContextUsage, Naming, ProviderError};

use crate::convert::{self, plain, raised};
use crate::statics::ContextOverflowError;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("CAP_ENV_VARS", turnguard::CAP_ENV_VARS)?;
    module.add("ERROR_FIELDS", ProviderError::FIELDS)?;
    module.add("ERROR_DEPTH", ProviderError::MAX_DEPTH)?;
    module.add("ERROR_VALUES", ProviderError::MAX_VALUES)?;
    module.add_function(wrap_pyfunction!(compute_completion_cap, module)?)?;
    module.add_function(wrap_pyfunction!(classify_provider_error, module)?)?;
    module.add_function(wrap_pyfunction!(estimate_tokens, module)?)?;
    module.add_class::<CapGuard>()?;
    module.add_class::<CapAttempt>()
}

fn request(options: &Bound<'_, PyAny>) -> PyResult<CapRequest> {
    CapRequest::from_json(&convert::options(options)?, Naming::Snake).map_err(raised)
}

fn context_usage(usage: &Bound<'_, PyAny>) -> PyResult<ContextUsage> {
    ContextUsage::from_json(&convert::options(usage)?, Naming::Snake).map_err(raised)
}

pub fn provider_error(json: &Bound<'_, PyString>) -> ProviderError {
    ProviderError::from_json(&serde_json::from_str(&json.to_string_lossy()).unwrap_or_default())
}

fn overflow_error(overflow: ContextOverflow) -> PyErr {
    ContextOverflowError::new_err((overflow.to_string(), overflow.window, overflow.prompt_tokens))
}

#[pyfunction]
fn compute_completion_cap<'py>(options: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    plain(options.py(), &turnguard::compute_completion_cap(&request(options)?))
}

#[pyfunction]
fn classify_provider_error<'py>(
    error: &Bound<'py, PyString>,
    sent: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let cap = turnguard::bindings::sent_cap_from_json(&convert::options(sent)?, Naming::Snake);
    let cap = cap.map_err(raised)?;
    plain(error.py(), &turnguard::classify_provider_error(&provider_error(error), cap))
}

#[pyfunction]
fn estimate_tokens(request: &Bound<'_, PyString>, model: &Bound<'_, PyString>) -> PyResult<u64> {
    let counter = turnguard::TokenCounter::for_model(&model.to_string_lossy());
    counter.json(&request.to_string_lossy()).map_err(raised)
}

#[pyclass(frozen, module = "turnguard._native")]
struct CapGuard(turnguard::CapGuard);

#[pymethods]
impl CapGuard {
    #[new]
    fn new(options: &Bound<'_, PyAny>) -> PyResult<Self> {
        request(options).map(turnguard::CapGuard::new).map(Self)
    }

    fn begin(&self, usage: &Bound<'_, PyAny>) -> PyResult<CapAttempt> {
        Ok(CapAttempt(self.0.begin(context_usage(usage)?).into()))
    }

    fn begin_unverified(&self, usage: &Bound<'_, PyAny>) -> PyResult<CapAttempt> {
        Ok(CapAttempt(self.0.begin_unverified(context_usage(usage)?).into()))
    }
}

#[pyclass(frozen, module = "turnguard._native")]
struct CapAttempt(Mutex<turnguard::CapAttempt>);

impl CapAttempt {
    fn lock(&self) -> MutexGuard<'_, turnguard::CapAttempt> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl CapAttempt {
    fn cap<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        // Making Python objects can switch threads, so the lock is let go first.
        let cap = self.lock().cap().clone();
        plain(py, &cap)
    }

    fn overflow(&self) -> Option<PyErr> {
        self.lock().overflow().map(overflow_error)
    }

    fn retry(&self, error: &Bound<'_, PyString>) -> PyResult<bool> {
        let error = provider_error(error);
        self.lock().retry(&error).map_err(overflow_error)
    }
}
