//! The native half of the Python package. `turnguard/_native.pyi` declares what it exports.

#![allow(clippy::needless_pass_by_value, reason = "pyo3 hands arguments over by value")]

mod cap;
mod command;
mod conversation;
mod convert;
mod guard;
mod runaway;
mod settings;
mod statics;
mod task;
mod text;
mod wire;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    statics::make_all(module.py())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("RUN", guard::RUN)?;
    module.add("REFUSE", guard::REFUSE)?;
    module.add("STEP_ABANDONED", turnguard::Error::step_abandoned().to_string())?;
    module.add("STOPPED_TEXT", turnguard::STOPPED_TEXT)?;
    module.add("MAX_ARG_VALUES", turnguard::bindings::MAX_ARG_VALUES)?;
    module.add("RESULT_FIELDS", turnguard::bindings::RESULT_FIELDS)?;
    module.add("STORE_SECONDS", turnguard::bindings::STORE_SECONDS)?;
    module.add("STORE_TIMED_OUT", turnguard::bindings::STORE_TIMED_OUT)?;
    module.add_class::<conversation::Run>()?;
    module.add_class::<conversation::Setup>()?;
    module.add_class::<guard::Guard>()?;
    module.add_class::<runaway::RepetitionWatch>()?;
    module.add_class::<settings::Settings>()?;
    module.add_class::<task::Task>()?;
    module.add_class::<wire::Exchange>()?;
    module.add_class::<wire::WireGuard>()?;
    module.add_function(wrap_pyfunction!(command::run_command, module)?)?;
    module.add_function(wrap_pyfunction!(guard::finalize_counted, module)?)?;
    module.add_function(wrap_pyfunction!(guard::holds_parts, module)?)?;
    module.add_function(wrap_pyfunction!(settings::saved_output_tool, module)?)?;
    module.add_function(wrap_pyfunction!(settings::saved_output_tool_for, module)?)?;
    module.add_function(wrap_pyfunction!(task::panic_for_test, module)?)?;
    cap::register(module)?;
    // pyo3 lists every export there, which the stub would have to repeat.
    module.delattr("__all__")
}
