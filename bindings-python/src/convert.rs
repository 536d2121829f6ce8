//! Options in, plain data and errors out.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use serde::Serialize;
use serde_json::{Map, Value};
use turnguard::Naming;

use crate::statics::TurnGuardError;

/// No option nests this deep, so a cyclic one ends here and fails core's checks.
const OPTION_DEPTH: u8 = 6;

pub fn raised(error: turnguard::Error) -> PyErr {
    TurnGuardError::new_err((error.code().as_str(), error.to_string()))
}

/// The error for an argument of the wrong type.
pub fn wrong_type(name: &str, allowed: &str, got: &Bound<'_, PyAny>) -> PyErr {
    raised(turnguard::Error::invalid_argument(name, allowed, type_name(got)))
}

fn type_name(value: &Bound<'_, PyAny>) -> String {
    value.get_type().name().map_or_else(|_| "unknown".to_owned(), |name| format!("of type {name}"))
}

/// Options as JSON. What JSON cannot hold becomes a value that no option accepts.
pub fn options(value: &Bound<'_, PyAny>) -> PyResult<Value> {
    option(value, OPTION_DEPTH)
}

/// An output's outline as JSON.
pub fn outline(value: &Bound<'_, PyAny>) -> PyResult<Value> {
    option(value, u8::MAX)
}

fn option(value: &Bound<'_, PyAny>, depth: u8) -> PyResult<Value> {
    let unusable = || Value::Array(vec![Value::Array(vec![type_name(value).into()])]);
    let Some(depth) = depth.checked_sub(1) else { return Ok(unusable()) };
    Ok(if value.is_none() {
        Value::Null
    } else if let Ok(flag) = value.cast::<PyBool>() {
        flag.is_true().into()
    } else if let Ok(text) = value.cast::<PyString>() {
        text.to_string_lossy().into()
    } else if let Ok(float) = value.cast::<PyFloat>() {
        let number = float.value();
        if number.is_finite() { number.into() } else { number.to_string().into() }
    } else if let Ok(integer) = value.extract::<i64>() {
        integer.into()
    } else if value.is_instance_of::<PyInt>() {
        value.extract::<f64>().unwrap_or(f64::MAX).into()
    } else if let Ok(mapping) = value.cast::<PyMapping>() {
        let mut object = Map::new();
        for item in mapping.items()? {
            let (key, member): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
            object.insert(key.str()?.to_string_lossy().into_owned(), option(&member, depth)?);
        }
        object.into()
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        value.try_iter()?.map(|item| option(&item?, depth)).collect::<PyResult<_>>()?
    } else if let Ok(path) = value.extract::<std::path::PathBuf>() {
        path.to_string_lossy().into()
    } else {
        unusable()
    })
}

/// A core value as dicts and lists. Its own keys are put in snake case; nested ones stay.
pub fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    let json = serde_json::to_value(value).map_err(|e| PyRuntimeError::new_err(e.to_string()))?;
    from_json(py, &json, Naming::Snake)
}

fn from_json<'py>(py: Python<'py>, json: &Value, naming: Naming) -> PyResult<Bound<'py, PyAny>> {
    Ok(match json {
        Value::Null => py.None().into_bound(py),
        Value::Bool(flag) => PyBool::new(py, *flag).to_owned().into_any(),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => integer.into_pyobject(py)?.into_any(),
            None => number.as_f64().into_pyobject(py)?,
        },
        Value::String(text) => PyString::new(py, text).into_any(),
        Value::Array(items) => {
            let items = items.iter().map(|item| from_json(py, item, naming));
            PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any()
        }
        Value::Object(object) => {
            let dict = PyDict::new(py);
            for (key, member) in object {
                dict.set_item(naming.spell(key), from_json(py, member, Naming::Camel)?)?;
            }
            dict.into_any()
        }
    })
}
