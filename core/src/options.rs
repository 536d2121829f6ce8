//! What a caller may set. The defaults and checks are in `settings.rs`.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Error;
use crate::fields::{self, Naming, expecting};

/// Options for finalizing tool results. `None` takes the default.
///
/// ```
/// let mut options = turnguard::Options::default();
/// options.max_chars = Some(20_000);
/// assert!(turnguard::TurnGuard::new(options).is_ok());
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Options {
    /// Where oversized output is saved.
    #[serde(deserialize_with = "folder")]
    pub output_dir: Option<PathBuf>,
    /// Longer text is saved and previewed.
    #[serde(deserialize_with = "size")]
    pub max_chars: Option<usize>,
    /// How much of the start a preview shows.
    pub preview_head_chars: Option<usize>,
    /// How much of the end a preview shows.
    pub preview_tail_chars: Option<usize>,
    /// The counts from which reminders 1, 2 and 3 are sent.
    #[serde(skip)]
    pub remind_at: Option<[u64; 3]>,
    /// The count from which the turn is stopped.
    #[serde(skip)]
    pub stop_at: Option<u64>,
    /// Replacement reminder texts. `{count}` and `{tool}` are filled in.
    #[serde(deserialize_with = "three_texts")]
    pub reminders: Option<[String; 3]>,
    /// Where a reminder goes.
    pub reminder_placement: Option<Placement>,
    /// The paging tool that a preview names.
    pub read_tool: Option<ReadTool>,
    /// The quota on turnguard's own files in `output_dir`.
    pub max_saved_bytes: Option<u64>,
    /// The budget for one step's results together.
    #[serde(deserialize_with = "size")]
    pub max_step_chars: Option<usize>,
    /// Exceptions for single tools, by name.
    pub tools: HashMap<String, ToolPolicy>,
    /// From this count on, a repeat is not run.
    #[serde(deserialize_with = "repeat_count")]
    pub refuse_repeats: Option<u64>,
    /// What counts as a repeat.
    pub policy: Option<Policy>,
    /// Room in a preview for what matters in the part left out. 0 gives head and tail alone.
    pub preview_focus_chars: Option<usize>,
    /// Results that fit also lose colour codes, redraws and bytes that are not text.
    pub clean_output: bool,
    /// The context window, which size limits that are not given shrink to suit. 0 is unknown.
    pub max_context_tokens: Option<u64>,
    /// Events only: nothing is changed, saved, shared, refused or sent again.
    pub observe: bool,
    /// Which loops end a streamed reply.
    pub runaway: Option<Runaway>,
    /// After so many steps in a turn, the next is the last step.
    #[serde(deserialize_with = "step_count")]
    pub max_steps: Option<u64>,
    /// JSON's form of `remind_at` and `stop_at`.
    pub(crate) thresholds: Thresholds,
    // The rest concern the caller's functions, which stay in the binding.
    pub(crate) concurrent: bool,
    pub(crate) store: Option<Function>,
    pub(crate) load: Option<Function>,
    pub(crate) on_event: Option<Function>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Thresholds {
    #[serde(deserialize_with = "three_counts")]
    pub(crate) remind: Option<[u64; 3]>,
    pub(crate) stop: Option<u64>,
}

/// Stands for a function of the caller's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function;

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: serde::Deserializer<'de>>(given: D) -> Result<Self, D::Error> {
        expecting!(marker: Value, "a function", |it| fields::foreign_type(it) == Some("of type function"));
        marker(given).map(|_| Self)
    }
}

/// Which loops end a streamed reply. The event comes in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Runaway {
    /// Those in text or thinking.
    Text,
    /// Those in a call's arguments too.
    All,
    /// None.
    None,
}

/// Where a reminder goes in a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// First, where it survives a later head-only cut.
    Prepend,
    /// Last, after any preview.
    Append,
    /// Nowhere: the caller delivers it.
    Separate,
}

/// What counts as a repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    /// A step that brings no new information.
    Progress,
    /// The same call as the one before, whatever it returns. This is agent-core's rule.
    Consecutive,
}

/// Exceptions for one tool.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolPolicy {
    /// `Some(false)` runs every duplicate in a step.
    pub dedupe: Option<bool>,
    /// The tool changes nothing, so a result may be reused across a call to it.
    pub read_only: bool,
    /// The tool is meant to be called until its answer changes.
    pub polling: bool,
    /// Top-level arguments that do not make a call different.
    #[serde(deserialize_with = "names")]
    pub ignore_args: Vec<String>,
    /// Takes the place of [`Options::max_chars`] for this tool.
    #[serde(deserialize_with = "size")]
    pub max_chars: Option<usize>,
    /// Its results are instructions, such as a skill. They are shown whole, and never cleared.
    pub keep: bool,
}

/// The name and parameters of a tool that pages through a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReadTool {
    /// The tool's name.
    #[serde(deserialize_with = "name")]
    pub name: String,
    /// The parameter for the file.
    #[serde(deserialize_with = "name")]
    pub path_arg: String,
    /// The parameter for the first line, counted from 1.
    #[serde(deserialize_with = "name")]
    pub offset_arg: String,
    /// The parameter for the number of lines.
    #[serde(deserialize_with = "name")]
    pub limit_arg: String,
    /// The parameter for the first character, counted from 0, if there is one.
    #[serde(deserialize_with = "optional_name")]
    pub char_offset_arg: Option<String>,
    /// The parameter for a search pattern, if there is one.
    #[serde(deserialize_with = "optional_name")]
    pub pattern_arg: Option<String>,
}

/// agent-core's `Read` tool.
impl Default for ReadTool {
    fn default() -> Self {
        Self {
            name: "Read".to_owned(),
            path_arg: "path".to_owned(),
            offset_arg: "line_offset".to_owned(),
            limit_arg: "n_lines".to_owned(),
            char_offset_arg: None,
            pattern_arg: None,
        }
    }
}

impl Options {
    /// Reads options as the Node and Python packages take them.
    ///
    /// # Errors
    /// If an option is unknown or has the wrong type.
    pub fn from_json(json: &Value, naming: Naming) -> Result<Self, Error> {
        let options: Self = fields::read(json, naming, "")?;
        let Thresholds { remind: remind_at, stop: stop_at } = options.thresholds;
        Ok(Self { remind_at, stop_at, ..options })
    }
}

fn is_named(text: &str) -> bool {
    !text.trim().is_empty()
}

expecting!(name: String, "a name", |it| is_named(it));
expecting!(optional_name: Option<String>, "a name", |it| it.as_deref().is_none_or(is_named));
expecting!(names: Vec<String>, "a list of argument names", |it| it.iter().all(|it| is_named(it)));
expecting!(folder: Option<PathBuf>, "a folder's path", |it| {
    it.iter().all(|path| is_named(&path.to_string_lossy()))
});
expecting!(three_texts: Option<[String; 3]>, "three texts", |it| {
    it.iter().flatten().all(|text| is_named(text))
});
expecting!(three_counts: Option<[u64; 3]>, "three whole numbers");
expecting!(size: Option<usize>, "a whole number, 1 or more");
expecting!(step_count: Option<u64>, "a whole number, 1 or more");
expecting!(repeat_count: Option<u64>, "a whole number, 2 or more");
