//! Keeps an LLM agent's turn from running away.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod agent_core;
mod cap;
mod conversation;
mod error;
mod estimate;
mod fields;
mod finalize;
mod guard;
mod offload;
mod options;
mod provider_errors;
mod repeats;
mod runaway;
mod settings;
mod text;
mod window;
mod wire;

pub use cap::{
    CAP_ENV_VARS, CapAttempt, CapField, CapGuard, CapReason, CapRequest, CompletionCap,
    ContextOverflow, ContextUsage, Provider, compute_completion_cap,
};
pub use error::{Error, ErrorCode};
pub use estimate::{estimate_text_tokens, estimate_tokens};
pub use fields::Naming;
pub use finalize::{Event, EventKind, Reminder, ReplyPart, STOPPED_TEXT};
pub use guard::{Finalized, StepResult, ToolCall, ToolResult, TurnGuard, finalize_tool_result};
pub use offload::{Saved, SavedOutputTool, read_saved_output};
pub use options::{Options, Placement, Policy, ReadTool, Runaway, ToolPolicy};
pub use provider_errors::{
    ProviderError, ProviderErrorAction, ProviderErrorKind, ProviderErrorVerdict,
    classify_provider_error,
};
pub use repeats::{Action, Pattern};
pub use runaway::RepetitionWatch;
pub use settings::Settings;
pub use wire::{PreparedRequest, RequestFormat, prepare_request};

/// The parts that [`TurnGuard`] is made of, for bindings and async hosts. Start at [`parts::Turn`].
pub mod parts {
    pub use crate::agent_core::{HostCap, HostCapRequest, HostEngine};
    pub use crate::cap::CapSetting;
    pub use crate::estimate::estimate_json_tokens;
    pub use crate::finalize::{
        LOST_RESULT_TEXT, Layout, Plan, REFUSED_REPEAT_TEXT, Returned, TextPart, Turn,
    };
    pub use crate::offload::{Cut, FileName, Namer, Offload, Offloaded, Origin};
    pub use crate::provider_errors::sent_cap_from_json;
    pub use crate::repeats::{
        Answer, AnswerReader, CallHead, KeyWriter, MAX_ARG_DEPTH, MAX_ARG_VALUES, Unkeyable,
    };
    pub use crate::text::{SLICE_CHARS, Text};
}

/// What only turnguard's own bindings use. It may change in any release.
#[doc(hidden)]
pub mod bindings {
    pub use crate::agent_core::{
        ANSWER_STEP_TEXT, AnswerOutcome, BREAKER_ENV_VAR, BREAKER_STOP_REASON, Breaker, Spill,
        with_breaker,
    };
    pub use crate::cap::{CapChange, CapFacts, CappedCall, Caps};
    pub use crate::conversation::{
        Call, CallResult, Change, Conversation, Decision, Edit, Facts, Host, Message, Part, Reply,
        Request, Ruling, Setup, Stop, Unsaved,
    };
    pub use crate::finalize::{
        OUTLINE_DEPTH, OUTLINE_FIELDS, OUTLINE_WORDS, TextMap, clean, error_flag,
    };
    pub use crate::guard::RESULT_FIELDS;
    pub use crate::settings::{STORE_SECONDS, STORE_TIMED_OUT};
    pub use crate::wire::{
        Changes, Exchange, Handling, Next, Preparation, Progress, Route, Stored, WireGuard,
    };
}
