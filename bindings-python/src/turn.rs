//! Core's state machine, and what it is told of a result.

use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};
use turnguard::Action;
use turnguard::parts::{self, Answer, AnswerReader, CallHead, KeyWriter, Plan};

use crate::convert::{raised, wrong_type};
use crate::settings::{Settings, plan_dict};
use crate::text::{lossy, read_slices};
use crate::walk::Walk;

/// What `check` returns when it is not the index of a call to reuse.
pub const RUN: isize = -1;
pub const REFUSE: isize = -2;

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Returned(parts::Returned);

#[pymethods]
impl Returned {
    /// Reads `result`, whose output has this `text` and these other parts.
    #[new]
    #[pyo3(signature = (result, text, media, /))]
    fn new(
        result: &Bound<'_, PyDict>,
        text: &Bound<'_, PyString>,
        media: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let py = result.py();
        let flag = |name| Ok::<_, PyErr>(result.get_item(name)?.and_then(|it| it.extract().ok()));
        let digest = result.get_item(intern!(py, "digest"))?.and_then(|it| it.cast_into().ok());
        let mut reader = AnswerReader::default();
        let is_digested = digest.is_some();
        let chars = read_slices(text, false, |slice, last| {
            if !is_digested {
                reader.push(slice, last);
            }
        })?;
        let media =
            media.and_then(|parts| KeyWriter::hash(|to| Walk::default().write(to, parts)).ok());
        Ok(Self(parts::Returned {
            answer: Some(match digest {
                Some(digest) => Answer::from_digest(&lossy(&digest)?),
                None => reader.finish(media.unwrap_or_default()),
            }),
            chars,
            is_digested,
            is_error: flag(intern!(py, "is_error"))?,
            stop_turn: flag(intern!(py, "stop_turn"))?.unwrap_or_default(),
        }))
    }

    #[getter]
    const fn chars(&self) -> usize {
        self.0.chars
    }

    #[getter]
    fn digest(&self) -> String {
        self.0.answer.as_ref().map(ToString::to_string).unwrap_or_default()
    }
}

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Turn(Mutex<parts::Turn>);

#[pymethods]
impl Turn {
    #[new]
    #[pyo3(signature = (settings, snapshot = None, /))]
    fn new(settings: &Settings, snapshot: Option<&Bound<'_, PyString>>) -> PyResult<Self> {
        let settings = Arc::clone(&settings.0);
        Ok(Self(Mutex::new(match snapshot {
            Some(snapshot) => parts::Turn::restore(&lossy(snapshot)?, settings).map_err(raised)?,
            None => parts::Turn::new(settings),
        })))
    }

    fn snapshot(&self) -> PyResult<String> {
        self.lock()?.snapshot().map_err(raised)
    }

    fn stopped(&self) -> PyResult<bool> {
        Ok(self.lock()?.stopped())
    }

    fn begin_step(&self) -> PyResult<()> {
        self.lock().map(|mut turn| turn.begin_step())
    }

    fn end_step(&self) -> PyResult<()> {
        self.lock().map(|mut turn| turn.end_step())
    }

    #[pyo3(signature = (call, /))]
    fn check(&self, call: &Bound<'_, PyAny>) -> PyResult<isize> {
        let py = call.py();
        let call = call.cast::<PyDict>().map_err(|_| wrong_type("call", "a dict", call))?;
        let field = |name| Ok::<_, PyErr>(call.get_item(name)?.unwrap_or(py.None().into_bound(py)));
        let id = field(intern!(py, "id"))?;
        let head = CallHead {
            id: if id.is_none() { String::new() } else { string("call.id", &id)? },
            name: string("call.name", &field(intern!(py, "name"))?)?,
            polling: flag("call.polling", &field(intern!(py, "polling"))?)?,
            dedupe: flag("call.dedupe", &field(intern!(py, "dedupe"))?)?,
        };
        let (args, mut walk) = (field(intern!(py, "args"))?, Walk::default());
        let action =
            self.lock()?.check(head, |writer| walk.write(writer, &args)).map_err(raised)?;
        walk.interruption.map_or(Ok(()), Err)?;
        Ok(match action {
            Action::Run => RUN,
            Action::Refuse => REFUSE,
            Action::Reuse(original) => original.cast_signed(),
        })
    }

    #[pyo3(signature = (id, has_result, /))]
    fn claim(&self, id: &Bound<'_, PyAny>, has_result: bool) -> PyResult<usize> {
        let id = string("id", id)?;
        Ok(self.lock()?.claim(&id, has_result).map_err(raised)?.0)
    }

    /// Judges one call, and returns its plan unless there is nothing to do.
    #[pyo3(signature = (index, returned, /))]
    fn plan_call<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        returned: Option<&Returned>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let plan = self.lock().map(|mut turn| {
            turn.judge(index, returned.map(|it| &it.0));
            turn.plan_call(index)
        })?;
        (!plan.is_empty()).then(|| plan_dict(py, &plan)).transpose()
    }

    /// Judges all calls and ends the step. Returns their plans unless there is nothing to do.
    #[pyo3(signature = (returns, /))]
    fn plan_step<'py>(
        &self,
        py: Python<'py>,
        returns: Vec<Option<Bound<'py, Returned>>>,
    ) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let plans = self.lock().map(|mut turn| {
            for (index, returned) in returns.iter().enumerate() {
                turn.judge(index, returned.as_ref().map(|it| &it.get().0));
            }
            turn.end_step();
            turn.plan_step()
        })?;
        let dicts = || plans.iter().map(|plan| plan_dict(py, plan)).collect();
        (!plans.iter().all(Plan::is_empty)).then(dicts).transpose()
    }
}

impl Turn {
    /// The lock is held only while arguments are read. Waiting for it could deadlock on the GIL.
    fn lock(&self) -> PyResult<MutexGuard<'_, parts::Turn>> {
        match self.0.try_lock() {
            Ok(turn) => Ok(turn),
            Err(TryLockError::Poisoned(turn)) => Ok(turn.into_inner()),
            Err(TryLockError::WouldBlock) => Err(raised(turnguard::Error::guard_in_use())),
        }
    }
}

fn string(name: &str, value: &Bound<'_, PyAny>) -> PyResult<String> {
    lossy(value.cast().map_err(|_| wrong_type(name, "a string", value))?)
}

fn flag(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Option<bool>> {
    if value.is_none() {
        return Ok(None);
    }
    Ok(Some(value.cast::<PyBool>().map_err(|_| wrong_type(name, "a boolean", value))?.is_true()))
}
