//! Core's state machine.

use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyString};
use turnguard::Action;
use turnguard::parts::{self, CallHead, Plan};

use crate::convert::{raised, wrong_type};
use crate::returned::Returned;
use crate::settings::{Settings, plan_dict};
use crate::statics::names;
use crate::text::lossy;
use crate::walk::Walk;

/// What `check` returns when it is not the index of a call to reuse.
pub const RUN: isize = -1;
pub const REFUSE: isize = -2;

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
        let id = field(&names(py).id)?;
        let head = CallHead {
            id: if id.is_none() { String::new() } else { string("call.id", &id)? },
            name: string("call.name", &field(&names(py).name)?)?,
            polling: flag("call.polling", &field(&names(py).polling)?)?,
            dedupe: flag("call.dedupe", &field(&names(py).dedupe)?)?,
        };
        require_args(call)?;
        let (args, mut walk) = (field(&names(py).args)?, Walk::default());
        let action =
            self.lock()?.check(head, |writer| walk.write(writer, &args)).map_err(raised)?;
        walk.interruption.map_or(Ok(()), Err)?;
        Ok(match action {
            Action::Run => RUN,
            Action::Refuse => REFUSE,
            Action::Reuse(original) => original.cast_signed(),
        })
    }

    /// Begins a step and checks all its calls. A call of the wrong shape ends the step.
    #[pyo3(signature = (calls, /))]
    fn check_step(&self, calls: &Bound<'_, PyList>) -> PyResult<Vec<isize>> {
        self.begin_step()?;
        let actions = calls.iter().map(|call| self.check(&call)).collect::<PyResult<_>>();
        actions.or_else(|error| self.end_step().and(Err(error)))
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
            turn.judge(index, returned.map(|it| &it.facts));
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
                turn.judge(index, returned.as_ref().map(|it| &it.get().facts));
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

/// With its arguments under another name, every call to a tool would be taken for one.
fn require_args(call: &Bound<'_, PyDict>) -> PyResult<()> {
    if call.contains(&names(call.py()).args)? {
        return Ok(());
    }
    let mut keys = call.keys().into_iter().map(|key| key.to_string());
    let Some(stray) = keys.find(|key| !matches!(&**key, "id" | "name" | "polling" | "dedupe"))
    else {
        return Ok(());
    };
    let allowed = format!("given in place of \"{stray}\"");
    Err(raised(turnguard::Error::invalid_argument("call.args", allowed, "missing")))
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
