//! JSON as tools really return it: read leniently, and written in fewer characters.

mod parse;
mod write;

pub(super) use parse::{JsonDocument, unescape};
pub(super) use write::{write_shape, write_whole};
