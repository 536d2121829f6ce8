//! The native half of the Python package. `turnguard/_native.pyi` declares what it exports.

#![allow(clippy::needless_pass_by_value, reason = "pyo3 hands arguments over by value")]

mod cap;
mod conversation;
mod convert;
mod offload;
mod returned;
mod runaway;
mod settings;
mod statics;
mod text;
mod turn;
mod walk;
mod wire;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    statics::make_all(module.py())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("RUN", turn::RUN)?;
    module.add("REFUSE", turn::REFUSE)?;
    module.add("STEP_ABANDONED", turnguard::Error::step_abandoned().to_string())?;
    module.add("STOPPED_TEXT", turnguard::STOPPED_TEXT)?;
    module.add("LOST_RESULT_TEXT", turnguard::parts::LOST_RESULT_TEXT)?;
    module.add("OUTLINE_FIELDS", turnguard::bindings::OUTLINE_FIELDS)?;
    module.add("OUTLINE_WORDS", turnguard::bindings::OUTLINE_WORDS)?;
    module.add("OUTLINE_DEPTH", turnguard::bindings::OUTLINE_DEPTH)?;
    module.add("STORE_SECONDS", turnguard::bindings::STORE_SECONDS)?;
    module.add("STORE_TIMED_OUT", turnguard::bindings::STORE_TIMED_OUT)?;
    module.add_class::<conversation::Conversation>()?;
    module.add_class::<conversation::Setup>()?;
    module.add_class::<offload::Offload>()?;
    module.add_class::<runaway::RepetitionWatch>()?;
    module.add_class::<settings::Settings>()?;
    module.add_class::<returned::Returned>()?;
    module.add_class::<turn::Turn>()?;
    module.add_class::<wire::Exchange>()?;
    module.add_class::<wire::Preparation>()?;
    module.add_class::<wire::WireGuard>()?;
    module.add_function(wrap_pyfunction!(returned::clean, module)?)?;
    module.add_function(wrap_pyfunction!(returned::map_output, module)?)?;
    module.add_function(wrap_pyfunction!(settings::saved_output_tool, module)?)?;
    cap::register(module)?;
    // pyo3 lists every export there, which the stub would have to repeat.
    module.delattr("__all__")
}
