//! The native half of the Python package. `turnguard/_native.pyi` declares what it exports.

#![allow(clippy::needless_pass_by_value, reason = "pyo3 hands arguments over by value")]

mod cap;
mod convert;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    cap::register(module)?;
    // pyo3 lists every export there, which the stub would have to repeat.
    module.delattr("__all__")
}
