//! Options, constants, and the decisions that need no turn.

use std::sync::Arc;

use napi::bindgen_prelude::External;
use napi_derive::napi;
use serde_json::json;
use turnguard::bindings;
use turnguard::parts::{self, Plan};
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
        "storeSeconds": bindings::STORE_SECONDS,
        "storeTimedOut": bindings::STORE_TIMED_OUT,
        "outlineFields": bindings::OUTLINE_FIELDS,
        "outlineWords": bindings::OUTLINE_WORDS,
        "outlineDepth": bindings::OUTLINE_DEPTH,
        "resultFields": bindings::RESULT_FIELDS,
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
    sample: String,
    repeat_count: String,
) -> Result<String> {
    let (names, count) = ((&*tool_name, &*tool_call_id), parse(&repeat_count)?);
    let plan = Plan::for_text(settings, names, (chars as usize, &sample), &count, Naming::Camel);
    print(&plan.map_err(thrown)?)
}

#[napi(catch_unwind)]
pub fn cut_alone(settings: &SettingsHandle, chars: u32) -> Result<String> {
    print(&settings.cut_alone(chars as usize))
}

#[napi(catch_unwind)]
pub fn agent_core_suffix(settings: &SettingsHandle, level: u8, count: u32) -> String {
    Plan::agent_core_suffix(settings, level, count.into())
}
