use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Debug;
use std::fmt::Display;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use turnguard::{
    Error, ErrorCode, Naming, Options, Placement, Policy, ReadTool, Settings, ToolPolicy, parts,
};

use super::Auto;

implements!(Error: Clone + Debug + Eq + std::error::Error + Display + Auto);
fn error_invalid_argument(name: &str, allowed: impl Display, got: impl Display) -> Error {
    Error::invalid_argument(name, allowed, got)
}
fn error_guard_in_use() -> Error {
    Error::guard_in_use()
}
fn error_step_abandoned() -> Error {
    Error::step_abandoned()
}
const fn error_code(it: &Error) -> ErrorCode {
    Error::code(it)
}

implements!(ErrorCode: Copy + Debug + Eq + Auto);
fn match_error_code(it: ErrorCode) {
    match it {
        ErrorCode::UnknownOption => {}
        ErrorCode::InvalidOption => {}
        ErrorCode::InvalidArgument => {}
        ErrorCode::UnknownProvider => {}
        ErrorCode::WrongOrder => {}
        ErrorCode::InvalidSnapshot => {}
        ErrorCode::UnsupportedSnapshot => {}
        _ => {}
    }
}
const fn error_code_as_str(it: ErrorCode) -> &'static str {
    ErrorCode::as_str(it)
}

implements!(Naming: Copy + Debug + Eq + Auto);
fn match_naming(it: Naming) {
    match it {
        Naming::Camel => {}
        Naming::Snake => {}
    }
}
fn naming_spell(it: Naming, name: &str) -> Cow<'_, str> {
    Naming::spell(it, name)
}

implements!(Options: Clone + Debug + Default + Auto);
fn read_options(it: Options) {
    let _: Option<PathBuf> = it.output_dir;
    let _: Option<usize> = it.max_chars;
    let _: Option<usize> = it.preview_head_chars;
    let _: Option<usize> = it.preview_tail_chars;
    let _: Option<[u64; 3]> = it.remind_at;
    let _: Option<u64> = it.stop_at;
    let _: Option<[String; 3]> = it.reminders;
    let _: Option<Placement> = it.reminder_placement;
    let _: Option<ReadTool> = it.read_tool;
    let _: Option<u64> = it.max_saved_bytes;
    let _: Option<usize> = it.max_step_chars;
    let _: HashMap<String, ToolPolicy> = it.tools;
    let _: Option<u64> = it.refuse_repeats;
    let _: Option<Policy> = it.policy;
}
fn options_from_json(json: &Value, naming: Naming) -> Result<Options, Error> {
    Options::from_json(json, naming)
}

implements!(Placement: Copy + Debug + Eq + Auto);
fn match_placement(it: Placement) {
    match it {
        Placement::Prepend => {}
        Placement::Append => {}
        Placement::Separate => {}
    }
}

implements!(Policy: Copy + Debug + Eq + Auto);
fn match_policy(it: Policy) {
    match it {
        Policy::Progress => {}
        Policy::Consecutive => {}
    }
}

implements!(ReadTool: Clone + Debug + Eq + Serialize + Default + Auto);
fn read_read_tool(it: ReadTool) {
    let _: String = it.name;
    let _: String = it.path_arg;
    let _: String = it.offset_arg;
    let _: String = it.limit_arg;
    let _: Option<String> = it.char_offset_arg;
    let _: Option<String> = it.pattern_arg;
}

implements!(ToolPolicy: Clone + Debug + Default + Auto);
fn read_tool_policy(it: ToolPolicy) {
    let _: Option<bool> = it.dedupe;
    let _: bool = it.read_only;
    let _: bool = it.polling;
    let _: Vec<String> = it.ignore_args;
}

implements!(Settings: Clone + Debug + Auto);
fn settings_cut_alone(it: &Settings, chars: usize) -> Option<parts::Cut> {
    Settings::cut_alone(it, chars)
}
fn settings_new(options: Options, naming: Naming) -> Result<Settings, Error> {
    Settings::new(options, naming)
}
fn settings_for_agent_core(options: Options, naming: Naming) -> Result<Settings, Error> {
    Settings::for_agent_core(options, naming)
}
fn settings_or_output_dir(it: Settings, dir: PathBuf) -> Settings {
    Settings::or_output_dir(it, dir)
}
const fn settings_max_chars(it: &Settings) -> usize {
    Settings::max_chars(it)
}
fn settings_reads_answers(it: &Settings) -> bool {
    Settings::reads_answers(it)
}
const fn settings_thresholds(it: &Settings) -> ([u64; 3], u64) {
    Settings::thresholds(it)
}
