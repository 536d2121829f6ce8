//! Calls and results as Rust holds them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::finalize::{Layout, Reminder, Returned, TextPart};
use crate::offload::Saved;
use crate::repeats::{Answer, KeyWriter};
use crate::text::Text;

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
    /// Text, a list of content parts, or any other value, which is measured as its JSON text.
    pub output: Value,
    /// Whether the tool failed. If `None`, the start of the text decides what counts as a failure.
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

    fn layout(&self) -> Option<Layout> {
        Layout::of(self.output.as_array()?)
    }

    fn parts(&self) -> Option<(&Vec<Value>, Layout)> {
        self.output.as_array().zip(self.layout())
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        if let Some((parts, layout)) = self.parts() {
            let text = |part: &TextPart| parts.get(part.index)?.pointer(pointer(*part))?.as_str();
            return layout.texts.iter().filter_map(text).collect::<String>().into();
        }
        self.output.as_str().map_or_else(|| self.output.to_string().into(), Cow::from)
    }

    pub(crate) fn returned(&self) -> Returned {
        let text = self.text();
        let read = || Answer::of(&&*text, self.media_hash());
        Returned {
            answer: Some(self.digest.as_deref().map_or_else(read, Answer::from_digest)),
            chars: (&*text).char_count(),
            is_digested: self.digest.is_some(),
            is_error: self.is_error,
            stop_turn: self.stop_turn,
        }
    }

    fn media_hash(&self) -> u128 {
        let Some((parts, layout)) = self.parts() else { return 0 };
        if layout.texts.len() == parts.len() {
            return 0;
        }
        let mut media = parts.iter().enumerate().filter(|(index, _)| !layout.is_text(*index));
        let hash = KeyWriter::hash(|writer| media.try_for_each(|(_, part)| writer.value(part)));
        hash.unwrap_or_default()
    }

    pub(crate) fn replace_text(&mut self, preview: String) {
        let (Some(layout), Value::Array(parts)) = (self.layout(), &mut self.output) else {
            self.output = preview.into();
            return;
        };
        let Some(&first) = layout.texts.first() else { return };
        edit_text(parts, first, |text| *text = preview);
        let kept = |&(index, _): &(usize, Value)| index == first.index || !layout.is_text(index);
        *parts = parts.drain(..).enumerate().filter(kept).map(|(_, part)| part).collect();
    }

    /// Carries out [`Plan::clean`](crate::parts::Plan::clean).
    pub(crate) fn clean(&mut self) {
        if let Some(text) = self.output.as_str().and_then(crate::finalize::clean) {
            self.output = text.into();
        }
    }

    pub(crate) fn surround(&mut self, before: &str, after: &str) {
        if before.is_empty() && after.is_empty() {
            return;
        }
        let (Some(layout), Value::Array(parts)) = (self.layout(), &mut self.output) else {
            self.output = [before, &self.text(), after].concat().into();
            return;
        };
        let new_part = |text: &str| json!({ "type": layout.text_type, "text": text });
        match (layout.texts.first(), layout.ending(parts.len())) {
            (Some(&first), _) if after.is_empty() => {
                edit_text(parts, first, |it| it.insert_str(0, before));
            }
            (None, _) if after.is_empty() => parts.insert(0, new_part(before)),
            (_, Some(last)) => edit_text(parts, last, |text| text.push_str(after)),
            (_, None) => parts.push(new_part(after)),
        }
    }
}

const fn pointer(part: TextPart) -> &'static str {
    if part.in_resource { "/resource/text" } else { "/text" }
}

fn edit_text(parts: &mut [Value], part: TextPart, edit: impl FnOnce(&mut String)) {
    let text = parts.get_mut(part.index).and_then(|it| it.pointer_mut(pointer(part)));
    if let Some(Value::String(text)) = text {
        edit(text);
    }
}
