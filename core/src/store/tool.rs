//! What a model is told about the paging tool.

use serde::Serialize;
use serde_json::{Value, json};

use crate::options::ReadTool;
use crate::preview::READ_SAVED_OUTPUT;

pub(super) const PATH: &str = "path";
pub(super) const LINE_OFFSET: &str = "line_offset";
pub(super) const N_LINES: &str = "n_lines";
pub(super) const CHAR_OFFSET: &str = "char_offset";
pub(super) const PATTERN: &str = "pattern";

/// The definition of the tool that [`read_saved_output`](crate::read_saved_output) implements.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SavedOutputTool {
    /// The name to register it under.
    pub name: &'static str,
    /// Its description for the model.
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// The value of [`Options::read_tool`](crate::Options) that makes previews name it.
    pub read_tool: ReadTool,
}

impl SavedOutputTool {
    /// The definition.
    #[must_use]
    pub fn new() -> Self {
        let name = READ_SAVED_OUTPUT;
        let field = |kind: &str, about: &str| json!({ "type": kind, "description": about });
        Self {
            name,
            description: "Reads a tool output that was too long to show and was saved at an \
                output_path. Pages by line or by character, or searches. Each answer says how to \
                get the next page.",
            parameters: json!({
                "type": "object",
                "properties": {
                    PATH: field("string", "The output_path of the saved output."),
                    LINE_OFFSET: field("integer", "First line, from 1. Negative counts from the end."),
                    N_LINES: field("integer", "Most lines to return. Default: as many as fit."),
                    CHAR_OFFSET: field(
                        "integer",
                        "First character, from 0, for very long lines. Negative counts from the end."
                    ),
                    PATTERN: field("string", "Return only what matches this regular expression."),
                },
                "required": [PATH],
                "additionalProperties": false,
            }),
            read_tool: ReadTool {
                name: name.to_owned(),
                path_arg: PATH.to_owned(),
                offset_arg: LINE_OFFSET.to_owned(),
                limit_arg: N_LINES.to_owned(),
                char_offset_arg: Some(CHAR_OFFSET.to_owned()),
                pattern_arg: Some(PATTERN.to_owned()),
            },
        }
    }
}

impl Default for SavedOutputTool {
    fn default() -> Self {
        Self::new()
    }
}
