//! Calls and results as Rust holds them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::edit::Edited;
use super::shapes::error_flag;
use super::text_map::{TextMap, as_text, text_of};
use crate::loops::{Answer, hash_of_json};
use crate::text::char_count;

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
    /// Stands in for the output when repeats are judged. See [`Finalized`](crate::Finalized).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Any other fields, which pass through.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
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
        text_of(&self.output)
    }

    pub(crate) fn returned(&self) -> Returned {
        self.measure(&self.text(), true)
    }

    pub(crate) fn replace_text(&mut self, text: impl AsRef<str>) {
        self.output = Edited::new(&self.output).replace_text(text.as_ref()).output.into_owned();
    }

    fn measure(&self, text: &str, reads_answer: bool) -> Returned {
        let respelt = || self.extra.get("is_error").and_then(Value::as_bool);
        Returned {
            answer: reads_answer.then(|| self.answer(text)),
            chars: TextMap::of(&self.output).map_or_else(|| char_count(text), |map| map.chars()),
            is_digested: self.digest.is_some(),
            is_error: self.is_error.or_else(respelt).or_else(|| error_flag(&self.output)),
            stop_turn: self.stop_turn,
        }
    }

    fn answer(&self, text: &str) -> Answer {
        let read = || Answer::of(text, self.media_hash());
        self.digest.as_deref().map_or_else(read, Answer::from_digest)
    }

    /// Of what can be news besides the text, or 0. With no output, that is the other fields.
    fn media_hash(&self) -> u128 {
        let media = if self.output.is_null() {
            let data =
                self.extra.iter().filter(|(name, _)| !RESULT_FIELDS.contains(&name.as_str()));
            data.map(|(_, value)| value).collect()
        } else {
            TextMap::of(&self.output).map(|map| map.media).unwrap_or_default()
        };
        let json = (!media.is_empty()).then(|| serde_json::to_string(&media).ok()).flatten();
        json.and_then(|json| hash_of_json(&json)).unwrap_or_default()
    }
}

/// What a tool returned, as far as a decision depends on it.
#[derive(Clone, Debug, Default)]
pub struct Returned {
    /// `None` under a policy that reads no answers.
    pub(crate) answer: Option<Answer>,
    /// The length of its text.
    pub(crate) chars: usize,
    /// The answer came from the result's `digest`.
    pub(crate) is_digested: bool,
    /// The result's own flag, if it has one.
    pub(crate) is_error: Option<bool>,
    /// The tool itself asks to end the turn.
    pub(crate) stop_turn: bool,
}

/// A result whose text has been read, which takes long for a large one.
#[derive(Debug)]
pub struct Measured {
    pub(crate) result: ToolResult,
    pub(crate) returned: Returned,
    /// Unless the output is a string.
    text: Option<String>,
}

impl Measured {
    pub(crate) fn new(result: ToolResult, reads_answer: bool) -> Self {
        let text = result.text();
        let returned = result.measure(&text, reads_answer);
        let text = (!result.output.is_string()).then(|| text.into_owned());
        Self { result, returned, text }
    }

    pub(crate) fn text(&self) -> &str {
        self.text.as_deref().or(self.result.output.as_str()).unwrap_or_default()
    }

    /// What can stand in for the output when repeats are judged.
    pub(crate) fn digest(&self) -> String {
        let answer =
            || self.returned.answer.clone().unwrap_or_else(|| self.result.answer(self.text()));
        self.result.digest.clone().unwrap_or_else(|| answer().to_string())
    }
}

/// A call's arguments as JSON text. A string is the provider's own text.
pub(crate) fn args_text(args: &Value) -> Cow<'_, str> {
    as_text(args)
}
