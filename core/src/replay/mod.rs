//! `turnguard replay`: what the guard would have done to recorded conversations.
//!
//! ```text
//! command ─ records ─ log_file ─┬─ a request's body ──────────────────────┬─ ledger ─ report
//!                               ├─ litellm ───────────────────────────────┤
//!                               └─ claude_code, kimi_code ── transcript ──┘
//! ```
//!
//! Every kind of log becomes request bodies. A body holds its whole history, so nothing of one is
//! kept for the next but a key for each step.

mod arguments;
mod claude_code;
mod command;
mod console;
mod kimi_code;
mod ledger;
mod litellm;
mod log_file;
mod records;
mod report;
mod steps;
mod transcript;

pub use command::run_command;
