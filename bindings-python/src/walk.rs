//! Writes a Python value to core's [`KeyWriter`].

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use turnguard::parts::{KeyWriter, Unkeyable};

use crate::text::read_utf16;

enum Stop {
    Unkeyable,
    Raised(PyErr),
}

impl From<Unkeyable> for Stop {
    fn from(_: Unkeyable) -> Self {
        Self::Unkeyable
    }
}

impl From<PyErr> for Stop {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

#[derive(Default)]
pub struct Walk {
    units: Vec<u16>,
    /// A `KeyboardInterrupt` or the like, which is the caller's to raise.
    pub interruption: Option<PyErr>,
}

impl Walk {
    /// Writes `value`. A string at the top is the provider's raw JSON.
    pub fn write(
        &mut self,
        writer: &mut KeyWriter,
        value: &Bound<'_, PyAny>,
    ) -> Result<(), Unkeyable> {
        let written = match value.cast::<PyString>() {
            Ok(raw) => self.utf16(raw).and_then(|units| Ok(writer.raw_arguments(units)?)),
            Err(_) => self.value(writer, value, true),
        };
        written.map_err(|stop| {
            if let Stop::Raised(error) = stop
                && !error.is_instance_of::<PyException>(value.py())
            {
                self.interruption = Some(error);
            }
            Unkeyable
        })
    }

    fn utf16(&mut self, text: &Bound<'_, PyString>) -> Result<&[u16], Stop> {
        read_utf16(text, &mut self.units)?;
        Ok(&self.units)
    }

    fn value(
        &mut self,
        writer: &mut KeyWriter,
        value: &Bound<'_, PyAny>,
        may_convert: bool,
    ) -> Result<(), Stop> {
        if let Ok(text) = value.cast::<PyString>() {
            writer.string(self.utf16(text)?)?;
        } else if let Ok(dict) = value.cast::<PyDict>() {
            writer.begin_object()?;
            // Of a copy, because converting a member runs code that could change the dict.
            for (key, member) in dict.copy()? {
                writer.member(self.utf16(&key.str()?)?);
                self.value(writer, &member, true)?;
            }
            writer.end_object();
        } else if value.is_none() {
            writer.null()?;
        } else if let Ok(flag) = value.cast::<PyBool>() {
            writer.bool(flag.is_true())?;
        } else if let Ok(integer) = value.cast::<PyInt>() {
            match integer.extract::<i32>() {
                Ok(small) => writer.number(small.into())?,
                Err(_) => writer.integer(integer.add(0)?.str()?.to_str()?)?,
            }
        } else if let Ok(float) = value.cast::<PyFloat>() {
            writer.number(float.value())?;
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            writer.begin_array()?;
            for item in value.try_iter()? {
                self.value(writer, &item?, true)?;
            }
            writer.end_array();
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            writer.binary(bytes.as_bytes())?;
        } else if may_convert {
            let as_data = value.py().import("turnguard._data")?.getattr("as_data")?;
            self.value(writer, &as_data.call1((value,))?, false)?;
        } else {
            return Err(Stop::Unkeyable);
        }
        Ok(())
    }
}
