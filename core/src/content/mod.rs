//! Finds, measures and replaces the text of a tool's output, in whichever shape it comes.

mod clean;
mod edit;
mod json;
mod media;
mod patch;
mod result;
mod shapes;
mod text_map;

pub(crate) use edit::Edited;
pub use json::{SentResult, holds_parts};
pub use patch::Patch;
pub(crate) use result::args_text;
pub use result::{Measured, RESULT_FIELDS, Returned, ToolCall, ToolResult};
pub(crate) use shapes::has_unknown_blocks;
pub(crate) use text_map::{has_media, text_of};
