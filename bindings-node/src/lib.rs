//! The native half of the Node package. The build makes its typings from the `#[napi]` items.

#![allow(clippy::needless_pass_by_value, reason = "napi hands arguments over by value")]
#![allow(clippy::missing_errors_doc, clippy::must_use_candidate, reason = "called from JavaScript")]

pub mod agent_core;
pub mod cap;
pub mod conversation;
mod json;
pub mod offload;
pub mod output;
pub mod runaway;
pub mod settings;
mod tape;
pub mod turn;
mod utf8;
pub mod wire;

/// By this, the JavaScript knows the addon that was built with it.
#[napi_derive::napi]
pub fn version_constants() -> String {
    serde_json::json!({ "version": env!("CARGO_PKG_VERSION") }).to_string()
}
