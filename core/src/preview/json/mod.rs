//! JSON as tools really return it: read leniently, and written in fewer characters.

mod parse;
#[cfg(test)]
mod tests;
mod write;

pub(super) use parse::{JsonDocument, unescape};
pub(super) use write::{write_shape, write_whole};
