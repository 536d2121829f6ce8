//! A result as a binding sends it: its output as text or as JSON text.

use std::borrow::Cow;
use std::collections::HashMap;

use once_cell::race::OnceBox;
use regex::Regex;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::result::ToolResult;
use super::shapes::{ERROR_FLAGS, error_flag, is_known_part};
use super::text_map::TextMap;
use crate::loops::decode_string;

/// An object with none of these fields is data, and has no error flag.
#[rustfmt::skip]
const TELLING_FIELDS: &[&str] = &[
    "type", "isError", "is_error", "content", "parts", "document", "searchResult", "image", "audio",
    "video", "inlineData", "inline_data", "fileData", "file_data",
];

/// A tool's result, from JavaScript or Python.
#[derive(Debug, Default)]
pub struct SentResult {
    /// The output's own text, or its JSON text.
    pub output: String,
    /// Which of the two that is.
    pub is_json: bool,
    /// A JSON object of the result's flags, and of all its other fields if the output is null.
    pub fields: String,
}

impl SentResult {
    /// Data becomes its text, exactly as the caller's language wrote it, unless `keeps_data`.
    pub(crate) fn read(self, keeps_data: bool) -> ToolResult {
        let extra: Map<_, _> = parse(&self.fields).unwrap_or_default();
        let flag = |name: &str| extra.get(name)?.as_bool();
        let may_matter = self.is_json && (keeps_data || !is_surely_data(&self.output));
        let parsed: Option<Value> = may_matter.then(|| parse(&self.output)).flatten();
        let is_error = ERROR_FLAGS.into_iter().find_map(flag);
        let is_error = is_error.or_else(|| error_flag(parsed.as_ref()?));
        let is_kept = |output: &Value| {
            output.is_null() || keeps_data && !output.is_string() || TextMap::of(output).is_some()
        };
        ToolResult {
            output: parsed.filter(is_kept).unwrap_or_else(|| self.output.into()),
            is_error,
            stop_turn: flag("stopTurn").or_else(|| flag("stop_turn")).unwrap_or_default(),
            digest: extra.get("digest").and_then(Value::as_str).map(str::to_owned),
            extra,
        }
    }
}

/// Whether `json` is a result of another's making, such as MCP's, and not a list or plain data.
#[must_use]
pub fn holds_parts(json: &str) -> bool {
    parse::<Value>(json).is_some_and(|it| it.is_object() && TextMap::of(&it).is_some())
}

/// Spares most large data a parse, which takes ten times its size in memory.
fn is_surely_data(json: &str) -> bool {
    if json.starts_with('[') {
        let is_row = |item: &&RawValue| {
            serde_json::from_str(item.get()).is_ok_and(|item| !is_known_part(&item))
        };
        serde_json::from_str::<Vec<&RawValue>>(json).is_ok_and(|items| items.iter().all(is_row))
    } else {
        serde_json::from_str::<HashMap<String, &RawValue>>(json)
            .is_ok_and(|fields| !TELLING_FIELDS.iter().any(|&name| fields.contains_key(name)))
    }
}

/// Python writes `NaN`, and integers of any length. Those become strings, so that no digit is lost.
/// JavaScript writes lone surrogates, which become U+FFFD.
fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Option<T> {
    let readable = |scalar: &str| {
        if scalar.starts_with('"') {
            let units = scalar.contains("\\ud").then(|| decode_string(scalar))??;
            return serde_json::to_string(&String::from_utf16_lossy(&units)).ok();
        }
        let is_long = scalar.len() > 18 && !scalar.contains(['.', 'e', 'E']);
        let is_lost = is_long && scalar.parse::<i64>().is_err() && scalar.parse::<u64>().is_err();
        (is_lost || matches!(scalar, "NaN" | "Infinity" | "-Infinity"))
            .then(|| format!("\"{scalar}\""))
    };
    (!json.is_empty()).then(|| serde_json::from_str(&map_scalars(json, readable)).ok())?
}

/// `json`, with each string or number replaced if `change` gives something in its place.
pub(super) fn map_scalars(json: &str, change: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    static SCALAR: OnceBox<Regex> = OnceBox::new();
    #[expect(clippy::expect_used, reason = "the pattern is a constant")]
    let scalar = SCALAR.get_or_init(|| {
        let pattern = r#""(?:[^"\\]|\\.)*"|NaN|-?Infinity|-?[0-9][0-9.eE+-]*"#;
        Regex::new(pattern).expect("it is valid").into()
    });
    let (mut changed, mut copied) = (String::new(), 0);
    for found in scalar.find_iter(json) {
        if let Some(new) = change(found.as_str()) {
            changed.extend([&json[copied..found.start()], &new]);
            copied = found.end();
        }
    }
    if copied == 0 { json.into() } else { (changed + &json[copied..]).into() }
}
