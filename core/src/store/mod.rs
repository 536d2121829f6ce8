//! Saves outputs in files, and pages and searches them, from a file or from memory.

mod dir;
mod fork_safe;
mod page;
mod pattern;
mod platform;
mod quota;
mod read;
mod request;
mod reread;
mod saved;
mod search;
#[cfg(test)]
mod tests;
mod tool;

pub(crate) use crate::preview::output_name;
pub(crate) use dir::OutputDir;
pub(crate) use fork_safe::ForkSafeMutex;
pub(crate) use read::{read_file, read_text, requested_name};
pub(crate) use reread::reread_path;
pub use saved::Saved;
pub(crate) use saved::checked_store_path;
pub use tool::SavedOutputTool;
