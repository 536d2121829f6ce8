//! Core's state machine.

use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};
use turnguard::Action;
use turnguard::parts::{self, CallHead};

use crate::convert::{raised, wrong_type};
use crate::returned::Returned;
use crate::settings::{Settings, plan_dict};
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

    fn forget(&self) -> PyResult<()> {
        self.lock().map(|mut turn| turn.forget())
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
        let id = field("id")?;
        let head = CallHead {
            id: if id.is_none() { String::new() } else { string("call.id", &id)? },
            name: string("call.name", &field("name")?)?,
            polling: flag("call.polling", &field("polling")?)?,
            dedupe: flag("call.dedupe", &field("dedupe")?)?,
        };
        require_args(call)?;
        let (args, mut walk) = (field("args")?, Walk::default());
        let action = match flag("call.cut_off", &field("cut_off")?)? {
            Some(true) => self.lock()?.check_cut_off(head),
            _ => self.lock()?.check(head, |writer| walk.write(writer, &args)),
        };
        walk.interruption.map_or(Ok(()), Err)?;
        Ok(match action.map_err(raised)? {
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

    /// Judges one call, and returns its plan.
    #[pyo3(signature = (index, returned, /))]
    fn plan_call<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        returned: Option<&Returned>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let plan = self.lock().map(|mut turn| {
            judge(&mut turn, index, returned);
            turn.plan_call(index)
        })?;
        plan_dict(py, &plan)
    }

    /// Judges all calls, ends the step, and returns their plans.
    #[pyo3(signature = (returns, /))]
    fn plan_step<'py>(
        &self,
        py: Python<'py>,
        returns: Vec<Option<Bound<'py, Returned>>>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let plans = self.lock().map(|mut turn| {
            for (index, returned) in returns.iter().enumerate() {
                judge(&mut turn, index, returned.as_ref().map(Bound::get));
            }
            turn.end_step();
            turn.plan_step()
        })?;
        plans.iter().map(|plan| plan_dict(py, plan)).collect()
    }
}

fn judge(turn: &mut parts::Turn, index: usize, returned: Option<&Returned>) {
    if let Some(returned) = returned {
        turn.weigh(index, &returned.sample);
    }
    turn.judge(index, returned.map(|it| &it.facts));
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
    if call.contains("args")? {
        return Ok(());
    }
    let mut keys = call.keys().into_iter().map(|key| key.to_string());
    let Some(stray) =
        keys.find(|key| !matches!(&**key, "id" | "name" | "polling" | "dedupe" | "cut_off"))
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
