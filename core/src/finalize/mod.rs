//! Joins repeats and offload: decides what happens to each result, and in which order.

mod budget;
mod clean;
mod content;
mod event;
mod layout;
mod plan;
mod reminder;
mod text_map;
mod turn;

pub use clean::clean;
pub use content::{OUTLINE_DEPTH, OUTLINE_FIELDS, OUTLINE_WORDS, error_flag};
pub use event::{Event, EventKind, ReplyPart};
pub use layout::{Layout, TextPart};
pub use plan::Plan;
pub use reminder::{LOST_RESULT_TEXT, REFUSED_REPEAT_TEXT, Reminder, STOPPED_TEXT};
pub(crate) use reminder::{fate_of, is_reminder, split_reminder};
pub use text_map::{Place, TextMap};
pub use turn::{Returned, Turn};
