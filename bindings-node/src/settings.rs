//! Options, constants, and the decisions that need no turn.

use std::sync::Arc;

use napi::bindgen_prelude::External;
use napi_derive::napi;
use serde_json::json;
use turnguard::parts::{self, Layout, Plan};
use turnguard::{Naming, Options, SavedOutputTool, Settings};

use crate::json::{Result, parse, print, thrown};

pub type SettingsHandle = External<Arc<Settings>>;

#[napi(catch_unwind)]
pub fn constants() -> Result<String> {
    print(&json!({
        "sliceChars": parts::SLICE_CHARS,
        "maxArgDepth": parts::MAX_ARG_DEPTH,
        "maxArgValues": parts::MAX_ARG_VALUES,
        "stoppedText": turnguard::STOPPED_TEXT,
        "refusedRepeatText": parts::REFUSED_REPEAT_TEXT,
        "lostResultText": parts::LOST_RESULT_TEXT,
        "stepAbandoned": turnguard::Error::step_abandoned().to_string(),
        "storeSeconds": turnguard::bindings::STORE_SECONDS,
        "storeTimedOut": turnguard::bindings::STORE_TIMED_OUT,
        "savedOutputTool": SavedOutputTool::new(),
    }))
}

#[napi(catch_unwind)]
pub fn new_settings(options: String, for_agent_core: bool) -> Result<SettingsHandle> {
    let check = if for_agent_core { Settings::for_agent_core } else { Settings::new };
    let options = Options::from_json(&parse(&options)?, Naming::Camel).map_err(thrown)?;
    Ok(External::new(Arc::new(check(options, Naming::Camel).map_err(thrown)?)))
}

#[napi(catch_unwind)]
pub fn describe_settings(settings: &SettingsHandle) -> Result<String> {
    let (remind, stop) = settings.thresholds();
    print(&json!({
        "maxChars": settings.max_chars(),
        "readsAnswers": settings.reads_answers(),
        "remind": remind,
        "stop": stop,
    }))
}

#[napi(catch_unwind)]
pub fn plan_for_count(
    settings: &SettingsHandle,
    tool_name: String,
    tool_call_id: String,
    chars: u32,
    repeat_count: String,
) -> Result<String> {
    let (names, count) = ((&*tool_name, &*tool_call_id), parse(&repeat_count)?);
    print(&Plan::for_count(settings, names, chars as usize, &count, Naming::Camel).map_err(thrown)?)
}

#[napi(catch_unwind)]
pub fn cut_alone(settings: &SettingsHandle, chars: u32) -> Result<String> {
    print(&settings.cut_alone(chars as usize))
}

#[napi(catch_unwind)]
pub fn agent_core_suffix(settings: &SettingsHandle, level: u8, count: u32) -> String {
    Plan::agent_core_suffix(settings, level, count.into())
}

#[napi(catch_unwind)]
pub fn layout_of(outline: String, known_to_be_parts: bool) -> Result<String> {
    let outline = parse(&outline)?;
    let items = outline.as_array().map_or(&[][..], Vec::as_slice);
    print(&if known_to_be_parts { Some(Layout::of_parts(items)) } else { Layout::of(items) })
}
