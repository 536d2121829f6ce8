//! Work that is done with the GIL released. `Config.finish` and `Config.afinish` drive it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::Serialize;
use serde_json::Value;
use turnguard::Error;
use turnguard::bindings::{StoreAnswer, TaskState};

use crate::convert::{raised, snake_json};
use crate::text::lossy;

/// Less input is dealt with before another thread could make use of the GIL.
const QUICK_BYTES: usize = 1 << 15;

type Advance = Box<dyn FnMut(Vec<StoreAnswer>) -> Result<TaskState<Value>, Error> + Send>;
/// A name, and the text for `store`, or `None` for `load`.
type Request = (String, Option<String>);
/// A name, the text that the function returned, and why it failed, if it did.
type Reply<'py> = (String, Option<Bound<'py, PyString>>, Option<Bound<'py, PyString>>);
/// What a task waits for, or else its value.
type Step<'py> = (Option<Vec<Request>>, Option<Bound<'py, PyAny>>);

#[expect(missing_debug_implementations, reason = "it holds a closure")]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Task {
    /// It is not worth a thread.
    #[pyo3(get)]
    is_quick: bool,
    advance: Mutex<Option<Advance>>,
}

impl Task {
    /// Work on an input of so many `bytes`.
    pub fn new<T: Serialize>(
        bytes: usize,
        mut advance: impl FnMut(Vec<StoreAnswer>) -> Result<TaskState<T>, Error> + Send + 'static,
    ) -> Self {
        let step: Advance =
            Box::new(move |answers| Ok(advance(answers)?.map(|it| snake_json(&it))));
        Self { is_quick: bytes <= QUICK_BYTES, advance: Some(step).into() }
    }

    /// Work that reads or writes a file, which takes an unknown time.
    pub fn with_io<T: Serialize>(
        advance: impl FnMut(Vec<StoreAnswer>) -> Result<TaskState<T>, Error> + Send + 'static,
    ) -> Self {
        Self::new(usize::MAX, advance)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Advance>> {
        self.advance.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Task {
    #[pyo3(signature = (replies, /))]
    fn advance<'py>(&self, py: Python<'py>, replies: Vec<Reply<'py>>) -> PyResult<Step<'py>> {
        let answer = |(name, text, error): Reply<'_>| {
            let [text, error] = [text, error].map(|it| it.as_ref().map(lossy).transpose());
            Ok(StoreAnswer { name, outcome: error?.map_or(Ok(text?), Err) })
        };
        let answers = replies.into_iter().map(answer).collect::<PyResult<Vec<_>>>()?;
        let mut advance =
            self.lock().take().ok_or_else(|| PyRuntimeError::new_err("the task is over"))?;
        // pyo3 would raise a `BaseException`, which `except Exception` lets end the program.
        let run = || catch_unwind(AssertUnwindSafe(|| advance(answers)));
        let state = if self.is_quick { run() } else { py.detach(run) };
        match state
            .map_err(|_| PyRuntimeError::new_err("turnguard panicked; please report this"))?
        {
            Ok(TaskState::Waiting(requests)) => {
                *self.lock() = Some(advance);
                Ok((Some(requests.into_iter().map(|it| (it.name, it.text)).collect()), None))
            }
            Ok(TaskState::Done(value)) => Ok((None, Some(pythonize::pythonize(py, &value)?))),
            Err(error) => Err(raised(error)),
        }
    }
}

/// For the test that a panic, here or in a task, becomes an exception.
#[pyfunction]
#[pyo3(signature = (in_task, /))]
#[expect(clippy::panic, reason = "that is its job")]
pub fn panic_for_test(in_task: bool) -> Task {
    assert!(in_task, "as asked");
    Task::with_io::<()>(|_| panic!("as asked"))
}
