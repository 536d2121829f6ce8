//! Keeps an LLM agent's turn from running away.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod error;
mod fields;

pub use error::{Error, ErrorCode};
pub use fields::Naming;
