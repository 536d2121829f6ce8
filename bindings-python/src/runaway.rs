//! The watch for text that loops.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

use crate::convert::wrong_type;
use crate::text::lossy;

/// Watches one stream of text for a loop: one passage, written over and over.
#[pyclass(frozen, module = "turnguard")]
#[derive(Debug, Default)]
pub struct RepetitionWatch(Mutex<turnguard::RepetitionWatch>);

#[pymethods]
impl RepetitionWatch {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Takes the next piece of the text. True once the text has become a loop, and from then on.
    fn push(&self, text: &Bound<'_, PyAny>) -> PyResult<bool> {
        let text = lossy(text.cast().map_err(|_| wrong_type("text", "a string", text))?)?;
        Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).push(&text))
    }
}
