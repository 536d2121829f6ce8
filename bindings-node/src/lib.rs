//! The native half of the Node package. The build makes its typings from the `#[napi]` items.

#![allow(clippy::needless_pass_by_value, reason = "napi hands arguments over by value")]
#![allow(clippy::missing_errors_doc, clippy::must_use_candidate, reason = "called from JavaScript")]

pub mod agent_core;
pub mod cap;
pub mod command;
pub mod conversation;
pub mod guard;
mod json;
pub mod runaway;
pub mod settings;
pub mod task;
pub mod wire;

/// By this, the JavaScript knows the addon that was built with it.
#[napi_derive::napi]
pub fn version_constants() -> String {
    serde_json::json!({ "version": env!("CARGO_PKG_VERSION") }).to_string()
}
