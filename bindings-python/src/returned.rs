//! What a tool returned, read once.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use turnguard::bindings::{self, RESULT_FIELDS, TextMap};
use turnguard::parts::{self, Answer, AnswerReader, KeyWriter, SLICE_CHARS};

use crate::convert::{outline, plain};
use crate::text::{lossy, read_slices};
use crate::walk::Walk;

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Returned {
    #[pyo3(get)]
    result: Py<PyDict>,
    /// A `turnguard._output.Output`.
    #[pyo3(get)]
    output: Py<PyAny>,
    pub facts: parts::Returned,
    /// The start of its text.
    pub sample: String,
}

#[pymethods]
impl Returned {
    /// With `is_result`, `value` is a dict with an `output`. Without, it may be the output itself.
    #[new]
    #[pyo3(signature = (value, is_result = false, /))]
    fn new(value: Bound<'_, PyAny>, is_result: bool) -> PyResult<Self> {
        let py = value.py();
        let (result, given) = result_and_output(value, is_result)?;
        let output = py.import("turnguard._output")?.call_method1("Output", (&given,))?;
        // With no output, the other fields are all that can be news.
        if given.is_none() {
            output.setattr("media", other_fields(&result))?;
        }
        let flag = |name| result.get_item(name).ok()??.extract::<bool>().ok();
        let digest = result.get_item("digest")?.and_then(|it| it.cast_into().ok());
        let is_digested = digest.is_some();
        let (mut reader, mut sample) = (AnswerReader::default(), None);
        let chars = read_slices(output.getattr("text")?.cast()?, false, |slice, last| {
            // Only ASCII comes in longer slices.
            let start = slice.get(..SLICE_CHARS).filter(|_| slice.is_ascii());
            sample.get_or_insert_with(|| start.unwrap_or(slice).to_owned());
            if !is_digested {
                reader.push(slice, last);
            }
        })?;
        let own_flag = output.getattr("is_error")?.extract()?;
        let facts = parts::Returned {
            answer: Some(match digest {
                Some(digest) => Answer::from_digest(&lossy(&digest)?),
                None => reader.finish(media_hash(&output)?),
            }),
            chars,
            is_digested,
            is_error: flag("is_error").or_else(|| flag("isError")).or(own_flag),
            stop_turn: flag("stop_turn").unwrap_or_default(),
        };
        let sample = sample.unwrap_or_default();
        Ok(Self { result: result.unbind(), output: output.unbind(), facts, sample })
    }

    #[getter]
    const fn stop_turn(&self) -> bool {
        self.facts.stop_turn
    }

    #[getter]
    fn digest(&self) -> String {
        self.facts.answer.as_ref().map(ToString::to_string).unwrap_or_default()
    }
}

fn result_and_output(
    value: Bound<'_, PyAny>,
    is_result: bool,
) -> PyResult<(Bound<'_, PyDict>, Bound<'_, PyAny>)> {
    if let Ok(result) = value.cast::<PyDict>()
        && let Some(output) = result.get_item("output")?
        && (is_result || !output.is_none() || other_fields(result).is_empty())
    {
        return Ok((result.clone(), output));
    }
    let result = PyDict::new(value.py());
    result.set_item("output", &value)?;
    Ok((result, value))
}

fn other_fields<'py>(result: &Bound<'py, PyDict>) -> Vec<Bound<'py, PyAny>> {
    let is_known =
        |name: &Bound<'_, PyAny>| name.extract().is_ok_and(|it: &str| RESULT_FIELDS.contains(&it));
    result.iter().filter(|(name, _)| !is_known(name)).map(|(_, value)| value).collect()
}

fn media_hash(output: &Bound<'_, PyAny>) -> PyResult<u128> {
    let media = output.getattr("media")?;
    if media.cast::<PyList>()?.is_empty() {
        return Ok(0);
    }
    let mut walk = Walk::default();
    let mut hash = |value| KeyWriter::hash(|writer| walk.write(writer, &value));
    let hash = match hash(media) {
        Ok(hash) => hash,
        Err(_) => hash(output.call_method0("media_text")?).unwrap_or_default(),
    };
    walk.interruption.map_or(Ok(hash), Err)
}

/// The output's map and its own error flag. Either may be `None`.
#[pyfunction]
#[pyo3(signature = (shape, /))]
pub fn map_output<'py>(shape: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyAny>, Option<bool>)> {
    let json = outline(shape)?;
    Ok((plain(shape.py(), &TextMap::of(&json))?, bindings::error_flag(&json)))
}

#[pyfunction]
#[pyo3(signature = (text, /))]
pub fn clean(text: &Bound<'_, PyString>) -> PyResult<Option<String>> {
    Ok(bindings::clean(&lossy(text)?))
}
