use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Map;
use serde_json::Value;
use turnguard::{
    Action, Error, Event, EventKind, Finalized, Options, Pattern, Reminder, STOPPED_TEXT, Saved,
    StepResult, ToolCall, ToolResult, TurnGuard, finalize_tool_result, parts,
};

use super::Auto;

implements!(Event: Clone + Debug + Eq + Serialize + Auto);
fn read_event(it: Event) {
    let _: EventKind = it.kind;
    let _: String = it.tool_name;
    let _: String = it.tool_call_id;
}
fn event_of_save(origin: &parts::Origin, offloaded: &parts::Offloaded) -> Option<Event> {
    Event::of_save(origin, offloaded)
}

implements!(EventKind: Clone + Debug + Eq + Serialize + Auto);
fn match_event_kind(it: EventKind) {
    match it {
        EventKind::Repeat { pattern, count, level, stop_turn } => {
            let _: Pattern = pattern;
            let _: u64 = count;
            let _: u8 = level;
            let _: bool = stop_turn;
        }
        EventKind::Reuse { original_id } => {
            let _: String = original_id;
        }
        EventKind::Refusal => {}
        EventKind::UnkeyableArgs => {}
        EventKind::Save(field0) => {
            let _: Saved = field0;
        }
        EventKind::SaveFailed { error } => {
            let _: String = error;
        }
        _ => {}
    }
}

implements!(Reminder: Clone + Debug + Eq + Serialize + Auto);
fn read_reminder(it: Reminder) {
    let _: u8 = it.level;
    let _: u64 = it.count;
    let _: Pattern = it.pattern;
    let _: String = it.text;
}

const _: &str = STOPPED_TEXT;

implements!(Finalized: Clone + Debug + Default + Eq + Serialize + Auto);
fn read_finalized(it: Finalized) {
    let _: ToolResult = it.result;
    let _: bool = it.stop_turn;
    let _: Option<Reminder> = it.reminder;
    let _: Option<Saved> = it.saved;
    let _: Option<String> = it.save_error;
    let _: Option<String> = it.digest;
}

implements!(StepResult: Clone + Debug + Eq + Serialize + Auto);
fn read_step_result(it: StepResult) {
    let _: Vec<Finalized> = it.results;
    let _: bool = it.stop_turn;
}

implements!(ToolCall: Clone + Debug + Default + Eq + Serialize + DeserializeOwned + Auto);
fn read_tool_call(it: ToolCall) {
    let _: String = it.id;
    let _: String = it.name;
    let _: Value = it.args;
    let _: Option<bool> = it.polling;
    let _: Option<bool> = it.dedupe;
}
fn tool_call_new(
    id: impl Into<String>,
    name: impl Into<String>,
    args: impl Into<Value>,
) -> ToolCall {
    ToolCall::new(id, name, args)
}

implements!(ToolResult: Clone + Debug + Default + Eq + Serialize + DeserializeOwned + Auto);
fn read_tool_result(it: ToolResult) {
    let _: Value = it.output;
    let _: Option<bool> = it.is_error;
    let _: bool = it.stop_turn;
    let _: Option<String> = it.digest;
    let _: Map<String, Value> = it.extra;
}
fn tool_result_new(output: impl Into<Value>) -> ToolResult {
    ToolResult::new(output)
}
fn tool_result_error(output: impl Into<Value>) -> ToolResult {
    ToolResult::error(output)
}

implements!(TurnGuard: Send + Unpin + Debug);
fn turn_guard_new(options: Options) -> Result<TurnGuard, Error> {
    TurnGuard::new(options)
}
fn turn_guard_restore(snapshot: &str, options: Options) -> Result<TurnGuard, Error> {
    TurnGuard::restore(snapshot, options)
}
fn turn_guard_with_store(
    it: TurnGuard,
    store: impl FnMut(&str, &str) -> Result<String, String> + Send + 'static,
) -> TurnGuard {
    TurnGuard::with_store(it, store)
}
fn turn_guard_on_event(it: TurnGuard, listener: impl FnMut(&Event) + Send + 'static) -> TurnGuard {
    TurnGuard::on_event(it, listener)
}
fn turn_guard_snapshot(it: &TurnGuard) -> Result<String, Error> {
    TurnGuard::snapshot(it)
}
const fn turn_guard_stopped(it: &TurnGuard) -> bool {
    TurnGuard::stopped(it)
}
fn turn_guard_run_step(
    it: &mut TurnGuard,
    calls: &[ToolCall],
    execute: impl FnMut(&ToolCall) -> ToolResult,
) -> StepResult {
    TurnGuard::run_step(it, calls, execute)
}
fn turn_guard_begin_step(it: &mut TurnGuard) {
    TurnGuard::begin_step(it)
}
fn turn_guard_check_tool_call(it: &mut TurnGuard, call: &ToolCall) -> Result<Action, Error> {
    TurnGuard::check_tool_call(it, call)
}
fn turn_guard_finalize_tool_result(
    it: &mut TurnGuard,
    id: &str,
    result: Option<ToolResult>,
) -> Result<Finalized, Error> {
    TurnGuard::finalize_tool_result(it, id, result)
}
fn turn_guard_end_step(it: &mut TurnGuard) {
    TurnGuard::end_step(it)
}

fn call_finalize_tool_result(
    call: &ToolCall,
    result: ToolResult,
    repeat_count: u64,
    options: Options,
) -> Result<Finalized, Error> {
    finalize_tool_result(call, result, repeat_count, options)
}

implements!(Action: Copy + Debug + Eq + Auto);
fn match_action(it: Action) {
    match it {
        Action::Run => {}
        Action::Reuse(field0) => {
            let _: usize = field0;
        }
        Action::Refuse => {}
    }
}

implements!(Pattern: Copy + Debug + Eq + Serialize + Auto);
fn match_pattern(it: Pattern) {
    match it {
        Pattern::SameCall => {}
        Pattern::Cycle => {}
        Pattern::SameError => {}
        Pattern::ChangingAnswers => {}
        Pattern::Consecutive => {}
        _ => {}
    }
}
