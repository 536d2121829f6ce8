//! What a conversation is told, in no provider's or framework's format.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

/// The parts of one message or item of the caller's list, in order.
pub type Message = Vec<Part>;

/// A piece of a message. `content` is text, or content blocks in any provider's shape.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Part {
    /// What is said in the user's role, by a person or by the host.
    User {
        content: Value,
    },
    /// What the model said, and whatever else belongs to its reply.
    Text {
        content: Value,
    },
    /// The citations of the text before it. They name their sources by position.
    Citations,
    Thinking(Thinking),
    Call(Call),
    Result(CallResult),
    /// The server's summary. The server drops all that comes before it.
    Compaction {
        content: Value,
    },
    /// The size that the provider reported for the request which this reply answers.
    Usage {
        input_tokens: u64,
    },
    /// Anything else, such as a system message. It is only measured.
    Other {
        content: Value,
    },
    /// Stands for nothing, but keeps its step from being folded or mended: the step holds a kind
    /// of block that we don't know, or one that the provider needs where it is.
    Pin,
}

/// What the model thought.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Thinking {
    pub content: Value,
    /// The provider refuses the rest of the reply without it.
    pub is_required: bool,
    /// We hung up before its signature came, so the provider would refuse it.
    pub is_unsigned: bool,
}

/// A model's call to a tool that the host runs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "unrelated facts")]
pub struct Call {
    /// It may repeat, or be empty.
    pub id: String,
    pub name: String,
    /// Parsed, or a string of JSON text.
    pub args: Value,
    /// That text is not the provider's own: a framework has parsed it, and may have repaired it.
    pub is_parsed: bool,
    /// Its tool takes any text, so the arguments need not be JSON.
    pub is_free_text: bool,
    /// The reply is known to have hit its cap inside this call.
    pub cut_off: bool,
    /// It is how the model gives its answer, as for structured output.
    pub is_answer: bool,
    /// Code that the provider runs made it. That code parses the result, and the model never sees it.
    pub is_hosted: bool,
    /// Its result may come in a later step.
    pub is_async: bool,
    /// Its result has a shape that the provider defines, so we cannot write one.
    pub is_builtin: bool,
}

impl Call {
    pub(crate) fn args_text(&self) -> Cow<'_, str> {
        crate::content::args_text(&self.args)
    }
}

/// What a call got, from a tool, a person or the framework.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallResult {
    /// The call's id.
    pub id: String,
    /// Text, content blocks, or data.
    pub output: Value,
    pub is_error: Option<bool>,
    /// A framework or a provider reads it, so it is counted but never changed.
    pub is_fixed: bool,
    /// More results for its call follow in later steps.
    pub is_running: bool,
}

/// What a request holds besides its messages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "unrelated facts")]
pub struct RequestInfo {
    pub model: String,
    /// The system prompt, in any shape.
    pub system: Value,
    /// The tools that it offers, in any provider's shape.
    pub tools: Value,
    /// Calls cannot be forbidden: the user forced a tool choice, or the model answers by a tool.
    pub calls_stay_allowed: bool,
    /// Whoever sends it runs no tools, and so cannot refuse a call.
    pub cannot_refuse_calls: bool,
    /// Only what is new is sent, and the server holds the rest.
    pub server_keeps_history: bool,
    /// The server drops old results by itself, and does not say which.
    pub server_clears_results: bool,
    /// The provider refuses a user's text between a call and its result.
    pub needs_results_first: bool,
}

/// A model's finished reply.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reply {
    pub text: String,
    /// It holds an answer that is not text, such as an image or a refusal.
    pub has_media: bool,
    pub calls: Vec<Call>,
    /// The caller fails the run if no call is left in it.
    pub needs_call: bool,
    /// Its finish reason says that it hit its cap.
    pub hit_cap: bool,
    /// The cap that the request carried.
    pub cap: Option<u64>,
    /// Cached tokens included.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}
