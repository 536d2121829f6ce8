//! The `turnguard` command, which is all in core.

use std::ffi::OsString;

use pyo3::prelude::*;

/// Prints to the process's own streams, and returns the exit status.
#[pyfunction]
pub fn run_command(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| turnguard::bindings::run_command(words))
}
