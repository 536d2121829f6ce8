//! Keeps an LLM agent's turn from running away.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod call;
mod content;
mod conversation;
mod error;
mod event;
mod fields;
mod guard;
mod kimi;
mod loops;
mod options;
mod preview;
mod replay;
mod settings;
mod step;
mod store;
mod task;
mod text;
mod tokens;
mod window;
mod wire;

pub use call::cap::{
    CAP_ENV_VARS, CapAttempt, CapField, CapGuard, CapReason, CapRequest, CompletionCap,
    ContextOverflow, ContextUsage, Provider, compute_completion_cap,
};
pub use call::provider_errors::{
    ProviderError, ProviderErrorAction, ProviderErrorKind, ProviderErrorVerdict,
    classify_provider_error,
};
pub use call::runaway::RepetitionWatch;
pub use content::{ToolCall, ToolResult};
pub use error::{Error, ErrorCode};
pub use event::{Event, EventKind, HistoryFault, ReplyPart};
pub use fields::Naming;
pub use guard::{Finalized, StepResult, TurnGuard, finalize_tool_result, read_saved_output};
pub use loops::{Action, Pattern};
pub use options::{Options, Placement, Policy, ReadTool, Runaway, ToolPolicy};
pub use settings::Settings;
pub use step::{Reminder, STOPPED_TEXT};
pub use store::{Saved, SavedOutputTool};
pub use tokens::{TokenCounter, estimate_tokens};
pub use wire::{PreparedRequest, RequestFormat, prepare_request};

/// What only turnguard's own bindings use. It may change in any release.
#[doc(hidden)]
pub mod bindings {
    pub use crate::call::*;
    pub use crate::content::*;
    pub use crate::conversation::*;
    pub use crate::guard::*;
    pub use crate::kimi::*;
    pub use crate::loops::{CallHead, MAX_ARG_DEPTH, MAX_ARG_VALUES};
    pub use crate::preview::Origin;
    pub use crate::replay::*;
    pub use crate::step::*;
    pub use crate::task::*;
    pub use crate::wire::*;
}
