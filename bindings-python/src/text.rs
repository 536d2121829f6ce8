//! Reads a `str` as core counts it: in UTF-16 code units, lone surrogates and all.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PySlice, PyString};
use turnguard::parts::SLICE_CHARS;

/// Shorter text is dealt with before another thread could make use of the GIL.
const DETACH_CHARS: usize = 1 << 15;

/// ASCII text is borrowed. Asking for any other as UTF-8 would fail on a lone surrogate, and leave
/// a copy attached to the string.
fn as_ascii<'a>(text: &'a Bound<'_, PyString>) -> PyResult<Option<&'a str>> {
    let is_ascii = text.call_method0("isascii")?.is_truthy()?;
    is_ascii.then(|| text.to_str()).transpose()
}

/// Replaces the contents of `units` with `text`.
pub fn read_utf16(text: &Bound<'_, PyString>, units: &mut Vec<u16>) -> PyResult<()> {
    units.clear();
    if let Some(ascii) = as_ascii(text)? {
        units.extend(ascii.bytes().map(u16::from));
    } else {
        append_utf16(text, units)?;
    }
    Ok(())
}

fn append_utf16(text: &Bound<'_, PyAny>, units: &mut Vec<u16>) -> PyResult<()> {
    let bytes = text.call_method1("encode", ("utf-16-le", "surrogatepass"))?;
    let pairs = bytes.cast::<PyBytes>()?.as_bytes().as_chunks().0;
    units.extend(pairs.iter().map(|&pair| u16::from_le_bytes(pair)));
    Ok(())
}

/// A name or an id, with U+FFFD for a lone surrogate.
pub fn lossy(text: &Bound<'_, PyString>) -> PyResult<String> {
    if let Ok(valid) = text.to_str() {
        return Ok(valid.to_owned());
    }
    let mut units = Vec::new();
    append_utf16(text, &mut units)?;
    Ok(String::from_utf16_lossy(&units))
}

/// Gives `sink` the text a slice at a time, saying which is the last, and returns its length.
/// The GIL is released around `sink` if it `does_io`, or if the text is long.
pub fn read_slices(
    text: &Bound<'_, PyString>,
    does_io: bool,
    mut sink: impl FnMut(&str, bool) + Send,
) -> PyResult<usize> {
    let (py, code_points) = (text.py(), text.len()?);
    let mut give = |slice: &str, last| {
        if does_io || code_points > DETACH_CHARS {
            py.detach(|| sink(slice, last));
        } else {
            sink(slice, last);
        }
    };
    if let Some(ascii) = as_ascii(text)? {
        give(ascii, true);
        return Ok(ascii.len());
    }
    let (mut units, mut utf8, mut chars) = (Vec::new(), String::new(), 0_usize);
    for start in (0..code_points).step_by(SLICE_CHARS) {
        let end = start.saturating_add(SLICE_CHARS);
        let slice = PySlice::new(py, start.cast_signed(), end.cast_signed(), 1);
        append_utf16(&text.get_item(slice)?, &mut units)?;
        // A pair that Python holds as two code points may straddle the cut.
        let last = end >= code_points;
        let held = units.pop_if(|unit| !last && (0xD800..0xDC00).contains(unit));
        if utf8.len() < units.len().saturating_mul(3) {
            utf8 = "\0".repeat(units.len().saturating_mul(3));
        }
        let written = encoding_rs::mem::convert_utf16_to_str(&units, &mut utf8);
        give(utf8.split_at(written).0, last);
        chars = chars.saturating_add(units.len());
        units.clear();
        units.extend(held);
    }
    Ok(chars)
}
