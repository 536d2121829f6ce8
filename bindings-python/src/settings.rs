//! Options, constants, and the decisions that need no turn.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::Serialize;
use turnguard::parts::Plan;
use turnguard::{Naming, Options, SavedOutputTool};

use crate::convert::{options, plain, raised};
use crate::returned::Returned;
use crate::text::lossy;

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Settings(pub Arc<turnguard::Settings>);

#[pymethods]
impl Settings {
    #[new]
    #[pyo3(signature = (given, /))]
    fn new(given: &Bound<'_, PyAny>) -> PyResult<Self> {
        let options = Options::from_json(&options(given)?, Naming::Snake).map_err(raised)?;
        Ok(Self(Arc::new(turnguard::Settings::new(options, Naming::Snake).map_err(raised)?)))
    }

    #[pyo3(signature = (tool_name, tool_call_id, returned, repeat_count, /))]
    fn plan_for_count<'py>(
        &self,
        tool_name: &Bound<'py, PyString>,
        tool_call_id: &Bound<'py, PyString>,
        returned: &Returned,
        repeat_count: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (name, id, count) = (lossy(tool_name)?, lossy(tool_call_id)?, options(repeat_count)?);
        let text = (returned.facts.chars, &*returned.sample);
        let plan = Plan::for_text(&self.0, (&name, &id), text, &count, Naming::Snake);
        plan_dict(tool_name.py(), &plan.map_err(raised)?)
    }

    #[pyo3(signature = (args, /))]
    fn read_saved_output(&self, args: &Bound<'_, PyAny>) -> String {
        let request = options(args).unwrap_or_default();
        args.py().detach(|| turnguard::read_saved_output(&self.0, &request))
    }
}

pub fn plan_dict<'py>(py: Python<'py>, plan: &Plan) -> PyResult<Bound<'py, PyAny>> {
    let dict = plain(py, plan)?;
    dict.set_item("events", each_plain(py, &plan.events)?)?;
    Ok(dict)
}

fn each_plain<'py>(py: Python<'py>, items: &[impl Serialize]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    items.iter().map(|item| plain(py, item)).collect()
}

#[pyfunction]
pub fn saved_output_tool(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let tool = SavedOutputTool::new();
    let dict = plain(py, &tool)?;
    dict.set_item("read_tool", plain(py, &tool.read_tool)?)?;
    Ok(dict)
}
