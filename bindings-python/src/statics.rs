//! Values that are made once. All are made at import, because pyo3 lets go of the GIL with one half
//! made, and a child that another thread forks at that moment would wait for it forever.

use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyMapping, PySequence, PyString};

pyo3::import_exception!(turnguard._errors, ContextOverflowError);
pyo3::import_exception!(turnguard._errors, TurnGuardError);

/// The strings that every call looks up.
pub struct Names {
    pub args: Py<PyString>,
    pub dedupe: Py<PyString>,
    pub digest: Py<PyString>,
    pub encode: Py<PyString>,
    pub id: Py<PyString>,
    pub is_error: Py<PyString>,
    pub isascii: Py<PyString>,
    pub name: Py<PyString>,
    pub output: Py<PyString>,
    pub polling: Py<PyString>,
    pub stop_turn: Py<PyString>,
    pub surrogatepass: Py<PyString>,
    pub utf_16_le: Py<PyString>,
}

pub fn names(py: Python<'_>) -> &'static Names {
    static NAMES: PyOnceLock<Names> = PyOnceLock::new();
    let intern = |text| PyString::intern(py, text).unbind();
    NAMES.get_or_init(py, || Names {
        args: intern("args"),
        dedupe: intern("dedupe"),
        digest: intern("digest"),
        encode: intern("encode"),
        id: intern("id"),
        is_error: intern("is_error"),
        isascii: intern("isascii"),
        name: intern("name"),
        output: intern("output"),
        polling: intern("polling"),
        stop_turn: intern("stop_turn"),
        surrogatepass: intern("surrogatepass"),
        utf_16_le: intern("utf-16-le"),
    })
}

/// Makes our own values, and those that pyo3 keeps for the operations that we use.
pub fn make_all(py: Python<'_>) -> PyResult<()> {
    // Python imports a codec at its first use, under a lock that a child would inherit too.
    PyString::new(py, "").call_method1("encode", (&names(py).utf_16_le,))?;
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
