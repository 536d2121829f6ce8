//! The step engine: decides what happens to each result of a step, and in which order.

mod budget;
mod plan;
mod reminder;
mod text_steps;
mod turn;

pub use plan::Plan;
pub use reminder::{LOST_RESULT_TEXT, REFUSED_REPEAT_TEXT, Reminder, STOPPED_TEXT};
pub(crate) use reminder::{fate_of, is_reminder, split_reminder};
pub(crate) use text_steps::TextSteps;
pub(crate) use turn::Turn;
