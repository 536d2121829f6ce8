//! Values that are made once. All are made at import, because pyo3 lets go of the GIL with one half
//! made, and a child that another thread forks at that moment would wait for it forever.

use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyMapping, PySequence, PyString};

pyo3::import_exception!(turnguard._errors, ContextOverflowError);
pyo3::import_exception!(turnguard._errors, TurnGuardError);

/// Makes our own values, and those that pyo3 keeps for the operations that we use.
pub fn make_all(py: Python<'_>) -> PyResult<()> {
    // Python imports a codec at its first use, under a lock that a child would inherit too.
    PyString::new(py, "").call_method1("encode", ("utf-16-le",))?;
    py.get_type::<ContextOverflowError>();
    py.get_type::<TurnGuardError>();
    py.get_type::<PanicException>();
    py.get_type::<PySequence>();
    let mapping = py.get_type::<PyMapping>();
    mapping.name()?;
    mapping.fully_qualified_name()?;
    mapping.extract::<bool>().ok();
    PyList::empty(py).try_iter()?.size_hint();
    py.detach(|| Python::attach(|_| ()));
    Ok(())
}
