//! Reads a `str`, which may hold lone surrogates.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// `text`, with U+FFFD for a lone surrogate.
pub fn lossy(text: &Bound<'_, PyString>) -> PyResult<String> {
    // `to_str` would leave a copy attached to a string that is not ASCII.
    if let Ok(bytes) = text.encode_utf8() {
        return Ok(String::from_utf8(bytes.as_bytes().to_vec())?);
    }
    let bytes = text.call_method1("encode", ("utf-16-le", "surrogatepass"))?;
    let pairs = bytes.cast::<PyBytes>()?.as_bytes().as_chunks().0;
    let units: Vec<_> = pairs.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
    Ok(String::from_utf16_lossy(&units))
}

/// An argument that is read with [`lossy`].
pub struct Lossy(pub String);

impl FromPyObject<'_, '_> for Lossy {
    type Error = PyErr;

    fn extract(text: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        lossy(&*text.cast::<PyString>()?).map(Self)
    }
}
