//! The `turnguard` command, which is all in core.

use napi_derive::napi;

/// Prints to the process's own streams, and returns the exit status.
#[napi(catch_unwind)]
pub fn run_command(words: Vec<String>) -> u8 {
    turnguard::bindings::run_command(words.into_iter().map(Into::into).collect())
}
