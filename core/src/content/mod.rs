//! Finds, measures and replaces the text of a result.

mod clean;
mod layout;
mod output;
mod result;
mod shapes;
mod text_map;

pub use clean::clean;
pub use layout::{Layout, TextPart};
pub use result::{Finalized, RESULT_FIELDS, ToolCall, ToolResult};
pub use shapes::{OUTLINE_DEPTH, OUTLINE_FIELDS, OUTLINE_WORDS, error_flag};
pub use text_map::{Place, TextMap};
