//! What a tool returned, read once.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use turnguard::parts::{self, Answer, AnswerReader, KeyWriter};

use crate::statics::names;
use crate::text::{lossy, read_slices};
use crate::walk::Walk;

#[derive(Debug)]
#[pyclass(frozen, module = "turnguard._native")]
pub struct Returned {
    #[pyo3(get)]
    result: Py<PyDict>,
    #[pyo3(get)]
    text: Py<PyString>,
    /// The output's content parts, if it is made of them.
    #[pyo3(get)]
    parts: Option<Py<PyAny>>,
    pub facts: parts::Returned,
}

#[pymethods]
impl Returned {
    /// `value` is a result if it has an `output`, and otherwise is the output.
    #[new]
    #[pyo3(signature = (value, /))]
    fn new(value: Bound<'_, PyAny>) -> PyResult<Self> {
        let py = value.py();
        let (result, output) = result_and_output(value)?;
        let (text, parts): (_, Option<Bound<'_, PyAny>>) = match output.cast_exact::<PyString>() {
            Ok(text) => (text.clone(), None),
            Err(_) => {
                py.import("turnguard._output")?.call_method1("measure", (output,))?.extract()?
            }
        };
        let flag = |name| Ok::<_, PyErr>(result.get_item(name)?.and_then(|it| it.extract().ok()));
        let digest = result.get_item(&names(py).digest)?.and_then(|it| it.cast_into().ok());
        let is_digested = digest.is_some();
        let mut reader = AnswerReader::default();
        let chars = read_slices(&text, false, |slice, last| {
            if !is_digested {
                reader.push(slice, last);
            }
        })?;
        let facts = parts::Returned {
            answer: Some(match digest {
                Some(digest) => Answer::from_digest(&lossy(&digest)?),
                None => reader.finish(parts.as_ref().map_or(Ok(0), media_hash)?),
            }),
            chars,
            is_digested,
            is_error: flag(&names(py).is_error)?,
            stop_turn: flag(&names(py).stop_turn)?.unwrap_or_default(),
        };
        Ok(Self {
            result: result.unbind(),
            text: text.unbind(),
            parts: parts.map(Bound::unbind),
            facts,
        })
    }

    #[getter]
    const fn chars(&self) -> usize {
        self.facts.chars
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

fn result_and_output(value: Bound<'_, PyAny>) -> PyResult<(Bound<'_, PyDict>, Bound<'_, PyAny>)> {
    let key = &names(value.py()).output;
    if let Ok(result) = value.cast::<PyDict>()
        && let Some(output) = result.get_item(key)?
    {
        return Ok((result.clone(), output));
    }
    let result = PyDict::new(value.py());
    result.set_item(key, &value)?;
    Ok((result, value))
}

fn media_hash(parts: &Bound<'_, PyAny>) -> PyResult<u128> {
    let media = parts.call_method0("media")?;
    if media.is_none() {
        return Ok(0);
    }
    let mut walk = Walk::default();
    let hash = KeyWriter::hash(|writer| walk.write(writer, &media)).unwrap_or_default();
    walk.interruption.map_or(Ok(hash), Err)
}
