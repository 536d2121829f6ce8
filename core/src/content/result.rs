//! Calls and results as Rust holds them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::output;
use crate::content::error_flag;
use crate::loops::Answer;
use crate::offload::Saved;
use crate::step::{Reminder, Returned};
use crate::text::Text;

/// The fields of a result, in either spelling. Beside a null `output`, any other is data.
pub const RESULT_FIELDS: &[&str] =
    &["output", "isError", "is_error", "stopTurn", "stop_turn", "truncated", "digest"];

/// A model's call to a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolCall {
    /// The provider's id for it. It may repeat, or be empty.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The parsed arguments, or a string with the provider's raw JSON text.
    #[serde(default)]
    pub args: Value,
    /// Overrides the tool's [`ToolPolicy::polling`](crate::ToolPolicy).
    pub polling: Option<bool>,
    /// Overrides the tool's [`ToolPolicy::dedupe`](crate::ToolPolicy).
    pub dedupe: Option<bool>,
    /// The reply hit its cap inside this call, so it is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

impl ToolCall {
    /// A call with no overrides.
    pub fn new(id: impl Into<String>, name: impl Into<String>, args: impl Into<Value>) -> Self {
        Self { id: id.into(), name: name.into(), args: args.into(), ..Self::default() }
    }
}

/// What a tool returned, or what the model gets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolResult {
    /// Text, content parts (alone or in a result such as MCP's), or data, measured as its JSON text.
    pub output: Value,
    /// Whether the tool failed. If `None`, the output's own flag decides, or else its wording.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_error: Option<bool>,
    /// The turn is to end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stop_turn: bool,
    /// Stands in for the output when repeats are judged. See [`Finalized::digest`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Any other fields, which pass through.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// A result as the model is to get it, and what was done to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finalized {
    /// What the model gets.
    pub result: ToolResult,
    /// The turn is to end after this step.
    pub stop_turn: bool,
    /// The reminder, which is also in `result` unless its placement is separate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reminder: Option<Reminder>,
    /// Where the whole output is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
    /// Why it could not be saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub save_error: Option<String>,
    /// The digest of the tool's own output, if that was replaced by a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

impl ToolResult {
    /// A result with no error flag.
    pub fn new(output: impl Into<Value>) -> Self {
        Self { output: output.into(), ..Self::default() }
    }

    /// A failure.
    pub fn error(output: impl Into<Value>) -> Self {
        Self { is_error: Some(true), ..Self::new(output) }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        output::text(&self.output)
    }

    pub(crate) fn returned(&self) -> Returned {
        let text = self.text();
        let read = || Answer::of(&&*text, self.media_hash());
        let respelt = || self.extra.get("is_error").and_then(Value::as_bool);
        Returned {
            answer: Some(self.digest.as_deref().map_or_else(read, Answer::from_digest)),
            chars: (&*text).char_count(),
            is_digested: self.digest.is_some(),
            is_error: self.is_error.or_else(respelt).or_else(|| error_flag(&self.output)),
            stop_turn: self.stop_turn,
        }
    }

    /// With no output, the other fields are all that can be news.
    fn media_hash(&self) -> u128 {
        if !self.output.is_null() {
            return output::media_hash(&self.output);
        }
        let data = self.extra.iter().filter(|(name, _)| !RESULT_FIELDS.contains(&name.as_str()));
        output::hash_of(data.map(|(_, value)| value))
    }

    pub(crate) fn replace_text(&mut self, preview: String) {
        output::replace_text(&mut self.output, preview);
    }

    /// Carries out [`Plan::clean`](crate::parts::Plan::clean).
    pub(crate) fn clean(&mut self) {
        output::clean_text(&mut self.output);
    }

    pub(crate) fn surround(&mut self, before: &str, after: &str) {
        if !before.is_empty() || !after.is_empty() {
            output::surround(&mut self.output, before, after);
        }
    }
}
