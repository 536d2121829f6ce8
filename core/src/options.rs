//! What a caller may set. The defaults and checks are in `settings.rs`.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use crate::error::Error;
use crate::fields::{Fields, Naming, count};

/// Options for finalizing tool results. `None` takes the default.
///
/// ```
/// let mut options = turnguard::Options::default();
/// options.max_chars = Some(20_000);
/// assert!(turnguard::TurnGuard::new(options).is_ok());
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where oversized output is saved.
    pub output_dir: Option<PathBuf>,
    /// Longer text is saved and previewed.
    pub max_chars: Option<usize>,
    /// How much of the start a preview shows.
    pub preview_head_chars: Option<usize>,
    /// How much of the end a preview shows.
    pub preview_tail_chars: Option<usize>,
    /// The counts from which reminders 1, 2 and 3 are sent.
    pub remind_at: Option<[u64; 3]>,
    /// The count from which the turn is stopped.
    pub stop_at: Option<u64>,
    /// Replacement reminder texts. `{count}` and `{tool}` are filled in.
    pub reminders: Option<[String; 3]>,
    /// Where a reminder goes.
    pub reminder_placement: Option<Placement>,
    /// The paging tool that a preview names.
    pub read_tool: Option<ReadTool>,
    /// The quota on turnguard's own files in `output_dir`.
    pub max_saved_bytes: Option<u64>,
    /// The budget for one step's results together.
    pub max_step_chars: Option<usize>,
    /// Exceptions for single tools, by name.
    pub tools: HashMap<String, ToolPolicy>,
    /// From this count on, a repeat is not run.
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
    pub max_steps: Option<u64>,
}

/// Which loops end a streamed reply. The event comes in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// First, where it survives a later head-only cut.
    Prepend,
    /// Last, after any preview.
    Append,
    /// Nowhere: the caller delivers it.
    Separate,
}

/// What counts as a repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// A step that brings no new information.
    Progress,
    /// The same call as the one before, whatever it returns. This is agent-core's rule.
    Consecutive,
}

/// Exceptions for one tool.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ToolPolicy {
    /// `Some(false)` runs every duplicate in a step.
    pub dedupe: Option<bool>,
    /// The tool changes nothing, so a result may be reused across a call to it.
    pub read_only: bool,
    /// The tool is meant to be called until its answer changes.
    pub polling: bool,
    /// Top-level arguments that do not make a call different.
    pub ignore_args: Vec<String>,
    /// Takes the place of [`Options::max_chars`] for this tool.
    pub max_chars: Option<usize>,
    /// Its results are instructions, such as a skill, and are never cleared.
    pub keep: bool,
}

/// The name and parameters of a tool that pages through a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReadTool {
    /// The tool's name.
    pub name: String,
    /// The parameter for the file.
    pub path_arg: String,
    /// The parameter for the first line, counted from 1.
    pub offset_arg: String,
    /// The parameter for the number of lines.
    pub limit_arg: String,
    /// The parameter for the first character, counted from 0, if there is one.
    pub char_offset_arg: Option<String>,
    /// The parameter for a search pattern, if there is one.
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
        Fields::read(json, naming, |fields| {
            let (remind_at, stop_at) = fields.nested("thresholds", thresholds)?.unwrap_or_default();
            let options = Self {
                output_dir: fields.get("outputDir", "a folder's path", name)?.map(PathBuf::from),
                max_chars: fields.get("maxChars", "a whole number, 1 or more", count)?,
                preview_head_chars: fields.count("previewHeadChars")?,
                preview_tail_chars: fields.count("previewTailChars")?,
                remind_at,
                stop_at,
                reminders: fields.get("reminders", "three texts", |it| three(it, name))?,
                reminder_placement: fields.choice("reminderPlacement", PLACEMENTS)?,
                read_tool: fields.nested("readTool", read_tool)?,
                max_saved_bytes: fields.count("maxSavedBytes")?,
                max_step_chars: fields.get("maxStepChars", "a whole number, 1 or more", count)?,
                tools: tools(fields)?,
                refuse_repeats: fields.get("refuseRepeats", "a whole number, 2 or more", count)?,
                policy: fields.choice("policy", POLICIES)?,
                preview_focus_chars: fields.count("previewFocusChars")?,
                clean_output: fields.flag("cleanOutput")?.unwrap_or_default(),
                max_context_tokens: fields.count("maxContextTokens")?,
                observe: fields.flag("observe")?.unwrap_or_default(),
                runaway: fields.choice("runaway", RUNAWAYS)?,
                max_steps: fields.get("maxSteps", "a whole number, 1 or more", count)?,
            };
            // The bindings act on these three, since they concern the caller's functions.
            fields.flag("concurrent")?;
            fields.get("store", "a function", |_| None::<()>)?;
            fields.get("onEvent", "a function", |_| None::<()>)?;
            Ok(options)
        })
    }
}

const PLACEMENTS: &[(&str, Placement)] = &[
    ("prepend", Placement::Prepend),
    ("append", Placement::Append),
    ("separate", Placement::Separate),
];

const POLICIES: &[(&str, Policy)] =
    &[("progress", Policy::Progress), ("consecutive", Policy::Consecutive)];

const RUNAWAYS: &[(&str, Runaway)] =
    &[("text", Runaway::Text), ("all", Runaway::All), ("none", Runaway::None)];

fn name(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned)
}

fn list<T>(value: &Value, item: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    value.as_array()?.iter().map(item).collect()
}

fn three<T>(value: &Value, item: impl Fn(&Value) -> Option<T>) -> Option<[T; 3]> {
    list(value, item)?.try_into().ok()
}

fn thresholds(fields: &mut Fields<'_>) -> Result<(Option<[u64; 3]>, Option<u64>), Error> {
    let remind = fields.get("remind", "three whole numbers", |it| three(it, count))?;
    Ok((remind, fields.count("stop")?))
}

fn read_tool(fields: &mut Fields<'_>) -> Result<ReadTool, Error> {
    let default = ReadTool::default();
    let mut field = |key| fields.get(key, "a name", name);
    Ok(ReadTool {
        name: field("name")?.unwrap_or(default.name),
        path_arg: field("pathArg")?.unwrap_or(default.path_arg),
        offset_arg: field("offsetArg")?.unwrap_or(default.offset_arg),
        limit_arg: field("limitArg")?.unwrap_or(default.limit_arg),
        char_offset_arg: field("charOffsetArg")?,
        pattern_arg: field("patternArg")?,
    })
}

fn tools(fields: &mut Fields<'_>) -> Result<HashMap<String, ToolPolicy>, Error> {
    let naming = fields.naming();
    let tools = fields.get("tools", "an object with an entry per tool name", Value::as_object)?;
    let entry = |(tool, policy): (&String, &Value)| {
        let policy = Fields::read_at(&format!("tools.{tool}"), policy, naming, tool_policy)?;
        Ok((tool.clone(), policy))
    };
    tools.into_iter().flatten().filter(|(_, policy)| !policy.is_null()).map(entry).collect()
}

fn tool_policy(fields: &mut Fields<'_>) -> Result<ToolPolicy, Error> {
    Ok(ToolPolicy {
        dedupe: fields.flag("dedupe")?,
        read_only: fields.flag("readOnly")?.unwrap_or_default(),
        polling: fields.flag("polling")?.unwrap_or_default(),
        ignore_args: fields
            .get("ignoreArgs", "a list of argument names", |it| list(it, name))?
            .unwrap_or_default(),
        max_chars: fields.get("maxChars", "a whole number, 1 or more", count)?,
        keep: fields.flag("keep")?.unwrap_or_default(),
    })
}
