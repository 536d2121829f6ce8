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
mod offload;
mod options;
mod preview;
mod settings;
mod step;
mod store;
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
pub use content::{Finalized, ToolCall, ToolResult};
pub use error::{Error, ErrorCode};
pub use event::{Event, EventKind, HistoryFault, ReplyPart};
pub use fields::Naming;
pub use guard::{StepResult, TurnGuard, finalize_tool_result};
pub use loops::{Action, Pattern};
pub use offload::{Saved, SavedOutputTool, read_saved_output};
pub use options::{Options, Placement, Policy, ReadTool, Runaway, ToolPolicy};
pub use settings::Settings;
pub use step::{Reminder, STOPPED_TEXT};
pub use tokens::{TokenCounter, estimate_text_tokens, estimate_tokens};
pub use wire::{PreparedRequest, RequestFormat, prepare_request};

/// The parts that [`TurnGuard`] is made of, for bindings and async hosts. Start at [`parts::Turn`].
pub mod parts {
    pub use crate::call::cap::CapSetting;
    pub use crate::call::provider_errors::sent_cap_from_json;
    pub use crate::content::{Layout, TextPart};
    pub use crate::loops::{
        Answer, AnswerReader, CallHead, KeyWriter, MAX_ARG_DEPTH, MAX_ARG_VALUES, Unkeyable,
    };
    pub use crate::offload::{Cut, FileName, Namer, Offload, Offloaded, Origin};
    pub use crate::step::{LOST_RESULT_TEXT, Plan, REFUSED_REPEAT_TEXT, Returned, Turn};
    pub use crate::text::{SLICE_CHARS, Text};
    pub use crate::tokens::estimate_json_tokens;
}

/// What only turnguard's own bindings use. It may change in any release.
#[doc(hidden)]
pub mod bindings {
    pub use crate::call::*;
    pub use crate::content::*;
    pub use crate::conversation::*;
    pub use crate::kimi::*;
    pub use crate::settings::*;
    pub use crate::wire::*;
}
