//! A conversation as core sees it, whatever framework or provider it comes from.

use serde::Deserialize;
use serde_json::Value;

/// The parts of one message or item of the caller's list, in order.
pub type Message = Vec<Part>;

/// A piece of a message. `content` is text, or content parts in any provider's shape.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Part {
    /// What is said in the user's role, by a person or by the host.
    User { content: Value },
    /// What the model said, and whatever else belongs to its reply.
    Text { content: Value },
    /// What the model thought.
    Thinking { content: Value },
    /// A call that the host is to answer.
    Call(Call),
    /// The answer to a call.
    Result(CallResult),
    /// The size that the provider reported for the request which this reply answers.
    Usage { input_tokens: u64 },
    /// Anything else, such as a system message. It is only measured.
    Other { content: Value },
    /// Stands for nothing. The provider needs this step where it is, so it is never folded away.
    Pin,
}

/// A model's call to a tool.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Call {
    /// It may repeat, or be empty.
    pub id: String,
    pub name: String,
    /// Parsed, or a string of JSON text.
    pub args: Value,
    /// That text is not the provider's own: a framework has parsed it, and may have repaired it.
    pub is_parsed: bool,
    /// The reply is known to have hit its cap inside this call.
    pub cut_off: bool,
    /// It is how the model gives its answer, as for structured output.
    pub is_answer: bool,
}

/// What a call got, from a tool, a person or the framework.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallResult {
    /// The call's id.
    pub id: String,
    /// Text, content parts, or data.
    pub output: Value,
    pub is_error: Option<bool>,
    /// Of the tool's own output, if `output` is its preview.
    pub digest: Option<String>,
    /// A framework or a provider reads it, so it is counted but never changed.
    pub is_fixed: bool,
}

/// What a request holds besides its messages.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Facts {
    /// The model's id.
    pub model: String,
    /// The system prompt and the tools, in any shape.
    pub preamble: Value,
    /// Calls cannot be forbidden: the provider has no way to, the user forced a tool choice, or the
    /// model answers by calling a tool.
    pub calls_stay_allowed: bool,
    /// Only what is new is sent, and a server holds the rest, so nothing can be cleared.
    pub server_keeps_history: bool,
}

/// A model's finished reply.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reply {
    pub text: String,
    /// It holds an answer that is not text, such as an image or a refusal.
    pub has_media: bool,
    pub calls: Vec<Call>,
    /// The framework fails the run if no call is left in it.
    pub needs_call: bool,
    /// Its finish reason says that it hit its cap.
    pub hit_cap: bool,
    /// The cap that the request carried.
    pub cap: Option<u64>,
    /// Cached tokens included.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}
