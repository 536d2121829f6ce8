//! Options in, plain data and errors out.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use serde::Serialize;
use serde_json::{Map, Value};
use turnguard::Naming;

use crate::statics::TurnGuardError;

/// No option nests this deep, so a cyclic one ends here and fails core's checks.
const OPTION_DEPTH: u8 = 6;

/// Under these names is the caller's or the provider's data, whose keys are not ours to respell.
const DATA_FIELDS: &[&str] =
    &["args", "output", "parameters", "params", "patch", "patches", "value"];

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
    } else if value.is_callable() {
        serde_json::json!([["of type function"]])
    } else {
        unusable()
    })
}

/// A core value as dicts and lists, with its fields in snake case.
pub fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize::pythonize(py, &snake_json(value))?)
}

pub fn snake_json(value: &impl Serialize) -> Value {
    respelt(serde_json::to_value(value).unwrap_or_default())
}

fn respelt(json: Value) -> Value {
    let field = |(name, value): (String, Value)| {
        let value = if DATA_FIELDS.contains(&&*name) { value } else { respelt(value) };
        (Naming::Snake.spell(&name).into_owned(), value)
    };
    match json {
        Value::Array(items) => items.into_iter().map(respelt).collect(),
        Value::Object(fields) => fields.into_iter().map(field).collect(),
        scalar => scalar,
    }
}
