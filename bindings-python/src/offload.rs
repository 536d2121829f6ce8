//! Saving, with the GIL released.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use turnguard::Event;
use turnguard::parts::{self, Namer, Origin};

use crate::convert::{options, plain};
use crate::settings::Settings;
use crate::text::{lossy, read_slices};

#[derive(Debug)]
#[pyclass(module = "turnguard._native")]
pub struct Offload(parts::Offload);

#[pymethods]
impl Offload {
    /// `origin` is the tool's name, the call's id, and its arguments as JSON text.
    #[new]
    #[pyo3(signature = (settings, origin, cut, to_store, /))]
    fn new(
        settings: &Settings,
        origin: [Bound<'_, PyString>; 3],
        cut: &Bound<'_, PyAny>,
        to_store: bool,
    ) -> PyResult<Self> {
        let [name, id, args] = origin.each_ref().map(lossy);
        let origin = Origin { tool_name: name?, tool_call_id: id?, args: args? };
        let cut = serde_json::from_value(options(cut)?);
        let cut = cut.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok(Self(parts::Offload::new(&settings.0, origin, cut, to_store)))
    }

    /// Returns the name for the caller's store, if that is to be called.
    #[pyo3(signature = (text, /))]
    fn write(&mut self, text: &Bound<'_, PyString>) -> PyResult<Option<&str>> {
        let mut namer = Namer::default();
        read_slices(text, true, |slice, last| self.0.push(slice, namer.push(slice, last)))?;
        Ok(self.0.store_name())
    }

    #[pyo3(signature = (path, error, /))]
    fn stored(&mut self, path: String, error: Option<String>) {
        self.0.stored(error.map_or(Ok(path), Err));
    }

    /// The preview with the outcome of the save, and the event to report.
    fn finish<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let offloaded = self.0.finish();
        Ok((plain(py, &offloaded)?, plain(py, &Event::of_save(self.0.origin(), &offloaded))?))
    }
}
