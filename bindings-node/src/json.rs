//! Everything off the hot path crosses the boundary as JSON text.

use serde::Serialize;
use serde_json::Value;

/// The status of the error becomes its `code` in JavaScript.
pub type Result<T> = napi::Result<T, &'static str>;

pub fn thrown(error: turnguard::Error) -> napi::Error<&'static str> {
    napi::Error::new(error.code().as_str(), error)
}

pub fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json)
        .map_err(|error| thrown(turnguard::Error::invalid_argument("options", "plain data", error)))
}

pub fn print(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| napi::Error::new("internal", error))
}
