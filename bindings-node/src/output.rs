//! Reading what a tool returned.

use napi::bindgen_prelude::{External, Utf16String};
use napi_derive::napi;
use turnguard::bindings::{self, TextMap};
use turnguard::parts::{AnswerReader, KeyWriter};

use crate::json::{Result, parse, print};
use crate::tape::replay;
use crate::utf8::with_utf8;

/// The output's map and its own error flag. Either may be null.
#[napi(catch_unwind)]
pub fn map_output(outline: String, known_to_be_parts: bool) -> Result<String> {
    let outline = parse(&outline)?;
    let parts = outline.as_array().filter(|_| known_to_be_parts);
    let map = parts.map(|parts| TextMap::of_parts(parts)).or_else(|| TextMap::of(&outline));
    print(&(map, bindings::error_flag(&outline)))
}

/// A byte that is not UTF-8 is written `\xff`, as Python's `backslashreplace` does.
#[napi(catch_unwind)]
pub fn text_of_bytes(bytes: &[u8]) -> String {
    bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
        text
    })
}

#[napi(catch_unwind)]
pub fn clean(text: String) -> Option<String> {
    bindings::clean(&text)
}

#[napi(catch_unwind)]
pub fn hash_media(tape: Utf16String) -> String {
    KeyWriter::hash(|writer| replay(&tape, writer)).unwrap_or_default().to_string()
}

pub(crate) fn media_hash(printed: Option<&str>) -> u128 {
    printed.and_then(|hash| hash.parse().ok()).unwrap_or_default()
}

#[napi(catch_unwind)]
pub fn new_answer() -> External<AnswerReader> {
    External::new(AnswerReader::default())
}

#[napi(catch_unwind)]
pub fn read_answer(reader: &mut External<AnswerReader>, slice: Utf16String, last: bool) {
    with_utf8(&slice, |slice| reader.push(slice, last));
}

#[napi(catch_unwind)]
pub fn digest_answer(reader: &mut External<AnswerReader>, media: Option<String>) -> String {
    std::mem::take(&mut **reader).finish(media_hash(media.as_deref())).to_string()
}
