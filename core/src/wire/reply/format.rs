//! What each format must translate.

use std::fmt::Debug;

use serde_json::{Map, Value, json};

use crate::call::ReplyState;

/// Reads and rewrites one reply. It decides nothing.
///
/// A server may send JSON of any shape, and assigning to `value[key]` panics unless `value` is an
/// object. So what came from the server is changed through [`set`].
pub(in crate::wire) trait ReplyFormat: Debug + Send + Sync {
    /// Whether `body` is a finished reply in this format, and so has been read.
    fn read_whole(&mut self, body: &Value, state: &mut ReplyState) -> bool;

    fn read_event(&mut self, event: &Value, state: &mut ReplyState);

    /// The events with which the provider would end the stream here, had it hit its cap.
    fn cut_short(&mut self, usage: TokenUsage) -> Vec<Value>;

    /// Makes a whole reply the last of its turn.
    fn end_whole(&self, body: &mut Value, ending: TurnEnding);

    /// Makes a finished stream the last of its turn.
    fn end_stream(&self, events: Vec<Value>, ending: TurnEnding) -> Vec<Value>;

    /// Whether `[DONE]` follows the last event.
    fn has_terminator(&self) -> bool {
        false
    }

    /// The body of a 400.
    fn error_body(&self, message: &str) -> Value {
        let kind = "invalid_request_error";
        json!({ "error": { "message": message, "type": kind, "param": null, "code": "turn_stopped" } })
    }
}

/// How a reply changes, besides losing its calls.
#[derive(Clone, Copy, Debug)]
pub(in crate::wire) struct TurnEnding {
    pub(super) drops_text: bool,
    /// Text to add.
    pub(super) closing: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::wire) struct TokenUsage {
    pub(super) input: u64,
    pub(super) output: u64,
}

impl TokenUsage {
    pub(super) const fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

/// The items of a list. Anything else has none.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Takes the items out of the list at `key`.
pub(super) fn take_items(holder: &mut Value, key: &str) -> Vec<Value> {
    holder.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
}

/// The text of a string. Anything else has none.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether a field holds something. Servers write "nothing" as null, false or an empty value.
pub(super) fn is_filled(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(is_filled),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether this is the first of the replies that a request may ask for. Only that one is followed.
pub(super) fn is_first(alternative: &Value) -> bool {
    alternative["index"].as_u64().unwrap_or(0) == 0
}

/// The fields of `value`, which becomes an object if it is none.
pub(super) fn fields(value: &mut Value) -> &mut Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        other => {
            *other = json!({});
            fields(other)
        }
    }
}

pub(super) fn set(object: &mut Value, key: &str, value: impl Into<Value>) {
    fields(object).insert(key.to_owned(), value.into());
}

/// The sum of the counts at `keys`, if there is one.
pub(super) fn sum(usage: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter().filter_map(|key| usage[key].as_u64()).reduce(u64::saturating_add)
}
