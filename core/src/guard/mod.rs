//! `TurnGuard` and `finalize_tool_result`, for a caller that runs its own loop and keeps no history
//! with us. Rust programs and both bindings use the same ones.

mod drop_in;
mod finalizing;
mod paging;
mod turn_guard;

pub use drop_in::{Budgeted, Budgeting, DeferredCut, HostSpill};
pub use finalizing::{Finalized, Finalizing, Finished, ResultSlot, finalize_tool_result};
pub use paging::{Page, PageRead, read_saved_output};
pub use turn_guard::{StepResult, TurnGuard};
