//! The tool with which the model reads a saved output: ours, or one of the host's.

use serde_json::{Map, Value};

use crate::options::ReadTool;
use crate::text::{inert, label};

/// The name of our own paging tool.
pub(crate) const READ_SAVED_OUTPUT: &str = "read_saved_output";

/// A [`ReadTool`] with only the parameters that it is known to take.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ReaderTool {
    pub(crate) name: String,
    pub(crate) path_arg: Option<String>,
    pub(super) offset_arg: Option<String>,
    pub(super) limit_arg: Option<String>,
    pub(super) char_offset_arg: Option<String>,
    pub(super) pattern_arg: Option<String>,
}

impl From<ReadTool> for ReaderTool {
    fn from(tool: ReadTool) -> Self {
        Self {
            name: tool.name,
            path_arg: Some(tool.path_arg),
            offset_arg: Some(tool.offset_arg),
            limit_arg: Some(tool.limit_arg),
            char_offset_arg: tool.char_offset_arg,
            pattern_arg: tool.pattern_arg,
        }
    }
}

impl ReaderTool {
    /// Drops the parameters that the tool's JSON Schema lacks. A schema that lists no
    /// `properties` rules nothing out.
    pub(crate) fn narrow_to(&mut self, schema: &Value) {
        let Some(properties) = schema["properties"].as_object().filter(|it| !it.is_empty()) else {
            return;
        };
        let Self { path_arg, offset_arg, limit_arg, char_offset_arg, pattern_arg, .. } = self;
        for arg in [path_arg, offset_arg, limit_arg, char_offset_arg, pattern_arg] {
            arg.take_if(|name| !properties.contains_key(name));
        }
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.name == READ_SAVED_OUTPUT
    }

    /// A call as a model would write it, if the tool takes a path. JSON keeps any path on one line.
    pub(crate) fn call(&self, path: &str, args: &[(&str, Value)]) -> Option<String> {
        let mut all = Map::from_iter([(self.path_arg.clone()?, path.into())]);
        all.extend(args.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
        Some(format!("{}({})", label(&self.name), inert(&Value::Object(all).to_string())))
    }
}
