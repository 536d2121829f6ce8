//! Options and the paging tool.

use std::sync::Arc;

use pyo3::prelude::*;
use turnguard::bindings::PageRead;
use turnguard::{Naming, SavedOutputTool};

use crate::convert::{options, plain, raised};
use crate::task::Task;

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Settings(pub Arc<turnguard::Settings>);

#[pymethods]
impl Settings {
    #[new]
    #[pyo3(signature = (given, /))]
    fn new(given: &Bound<'_, PyAny>) -> PyResult<Self> {
        let settings = turnguard::Settings::from_json(&options(given)?, Naming::Snake);
        Ok(Self(settings.map_err(raised)?.into()))
    }

    #[pyo3(signature = (args, /))]
    fn read_page(&self, args: &Bound<'_, PyAny>) -> Task {
        let mut read = PageRead::new(Arc::clone(&self.0), options(args).unwrap_or_default());
        Task::with_io(move |answers| Ok(read.advance(answers)))
    }
}

#[pyfunction]
pub fn saved_output_tool(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    plain(py, &SavedOutputTool::new())
}

#[pyfunction]
#[pyo3(signature = (format, /))]
pub fn saved_output_tool_for<'py>(format: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let entry = SavedOutputTool::for_format_named(&options(format)?).map_err(raised)?;
    Ok(pythonize::pythonize(format.py(), &entry)?)
}
