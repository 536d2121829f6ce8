//! Options, constants and the paging tool.

use std::sync::Arc;

use napi::bindgen_prelude::External;
use napi_derive::napi;
use serde_json::json;
use turnguard::bindings::{self, PageRead, Plan};
use turnguard::{Naming, Options, SavedOutputTool, Settings};

use crate::json::{Result, parse, print, thrown};
use crate::task::{Work, start};

pub type SettingsHandle = External<Arc<Settings>>;

#[napi(catch_unwind)]
pub fn constants() -> Result<String> {
    print(&json!({
        "maxArgDepth": bindings::MAX_ARG_DEPTH,
        "maxArgValues": bindings::MAX_ARG_VALUES,
        "stoppedText": turnguard::STOPPED_TEXT,
        "refusedRepeatText": bindings::REFUSED_REPEAT_TEXT,
        "lostResultText": bindings::LOST_RESULT_TEXT,
        "stepAbandoned": turnguard::Error::step_abandoned().to_string(),
        "storeSeconds": bindings::STORE_SECONDS,
        "storeTimedOut": bindings::STORE_TIMED_OUT,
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
pub fn max_chars(settings: &SettingsHandle) -> i64 {
    settings.max_chars().try_into().unwrap_or(i64::MAX)
}

#[napi(catch_unwind)]
pub fn read_page(settings: &SettingsHandle, args: String) -> Result<Work> {
    let mut read = PageRead::new(Arc::clone(settings), parse(&args).unwrap_or_default());
    start(0, move |answers| Ok(read.advance(answers)))
}

#[napi(catch_unwind)]
pub fn saved_output_tool(format: String) -> Result<String> {
    print(&SavedOutputTool::for_format_named(&parse(&format)?).map_err(thrown)?)
}

#[napi(catch_unwind)]
pub fn agent_core_suffix(settings: &SettingsHandle, level: u8, count: u32) -> String {
    Plan::agent_core_suffix(settings, level, count.into())
}
