//! Core's `TurnGuard`, and finalizing without one.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyString;
use turnguard::bindings::{CallHead, Finalizing, Origin, ResultSlot, SentResult, TaskState};
use turnguard::{Action, TurnGuard};

use crate::convert::{options, raised};
use crate::settings::Settings;
use crate::task::Task;
use crate::text::Lossy;

/// What `check` returns when it is not the index of a call to reuse.
pub const RUN: isize = -1;
pub const REFUSE: isize = -2;

/// A call's id and name, and its arguments as JSON text, unless they cannot be written as that.
type Call = (Lossy, Lossy, Option<String>);
/// The fields of core's `SentResult`.
type Sent = (Lossy, bool, Lossy);

fn sent((Lossy(output), is_json, Lossy(fields)): Sent) -> SentResult {
    SentResult { output, is_json, fields }
}

/// Its methods hold the GIL and run no Python code, so nobody waits for its lock.
#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Guard(Mutex<TurnGuard>);

impl Guard {
    fn lock(&self) -> MutexGuard<'_, TurnGuard> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Guard {
    #[new]
    #[pyo3(signature = (settings, snapshot = None, /))]
    fn new(settings: &Settings, snapshot: Option<Lossy>) -> PyResult<Self> {
        let snapshot = snapshot.as_ref().map(|it| &*it.0);
        let guard = TurnGuard::with_settings(Arc::clone(&settings.0), snapshot);
        Ok(Self(guard.map_err(raised)?.into()))
    }

    fn snapshot(&self) -> PyResult<String> {
        self.lock().snapshot().map_err(raised)
    }

    fn stopped(&self) -> bool {
        self.lock().stopped()
    }

    fn forget(&self) {
        self.lock().forget();
    }

    fn begin_step(&self) {
        self.lock().begin_step();
    }

    fn end_step(&self) {
        self.lock().end_step();
    }

    #[pyo3(signature = (call, polling, dedupe, cut_off, /))]
    fn check(
        &self,
        call: Call,
        polling: Option<bool>,
        dedupe: Option<bool>,
        cut_off: Option<bool>,
    ) -> PyResult<isize> {
        let (Lossy(id), Lossy(name), args) = call;
        let head = CallHead { id, name, polling, dedupe };
        Ok(match self.lock().check(head, args, cut_off == Some(true)).map_err(raised)? {
            Action::Run => RUN,
            Action::Refuse => REFUSE,
            Action::Reuse(original) => original.cast_signed(),
        })
    }

    #[pyo3(signature = (id, has_result, /))]
    fn claim(&self, id: Lossy, has_result: bool) -> PyResult<usize> {
        self.lock().claim(&id.0, has_result).map_err(raised)
    }

    /// Reads the result of call `index`, which can be planned when that is done.
    #[pyo3(signature = (index, result, /))]
    fn give(&self, index: usize, result: Sent) -> Task {
        let (bytes, mut given) = (result.0.0.len(), self.lock().slot(index).zip(Some(result)));
        Task::new(bytes, move |_| {
            Ok(TaskState::Done(given.take().map(|(slot, result)| slot.fill_from(sent(result)))))
        })
    }

    #[pyo3(signature = (index, /))]
    fn plan_call(&self, index: usize) -> PyResult<Task> {
        self.lock().plan_call(index).map(carry_out).map_err(raised)
    }

    fn plan_step(&self) -> Vec<Task> {
        self.lock().plan_step().into_iter().map(carry_out).collect()
    }
}

fn carry_out(mut work: Finalizing) -> Task {
    let is_quick = work.workload().is_none();
    let advance = move |answers| Ok(work.advance(answers));
    if is_quick { Task::new(0, advance) } else { Task::with_io(advance) }
}

#[pyfunction]
#[pyo3(signature = (settings, call, result, repeat_count, /))]
pub fn finalize_counted(
    settings: &Settings,
    call: Call,
    result: Sent,
    repeat_count: &Bound<'_, PyAny>,
) -> PyResult<Task> {
    let (Lossy(tool_call_id), Lossy(tool_name), args) = call;
    let origin = Origin { tool_name, tool_call_id, args: args.unwrap_or_default() };
    let slot = ResultSlot::new(&settings.0, origin);
    let count = options(repeat_count)?;
    Ok(Task::with_io(Finalizing::for_count_later(slot, move || sent(result), count)))
}

#[pyfunction]
#[pyo3(signature = (json, /))]
pub fn holds_parts(json: &Bound<'_, PyString>) -> bool {
    turnguard::bindings::holds_parts(&json.to_string_lossy())
}
