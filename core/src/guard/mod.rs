//! The library as Rust programs use it: a [`Turn`] with the I/O done, on `serde_json` values.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::content::{Finalized, ToolCall, ToolResult};
use crate::error::Error;
use crate::event::Event;
use crate::fields::Naming;
use crate::loops::{Action, CallHead, utf16};
use crate::offload::{Namer, Offload, Origin};
use crate::options::Options;
use crate::settings::Settings;
use crate::step::{Plan, Returned, Turn};

type Store = dyn FnMut(&str, &str) -> Result<String, String> + Send;
type Listener = dyn FnMut(&Event) + Send;

/// Finalizes one result for a host that counts repeats itself. `repeat_count` is 1 for a new call.
///
/// ```
/// use turnguard::{Options, ToolCall, ToolResult, finalize_tool_result};
///
/// let call = ToolCall::new("call_1", "Bash", r#"{"command": "ls"}"#);
/// let done = finalize_tool_result(&call, ToolResult::new("a.txt"), 3, Options::default())?;
/// assert_eq!(done.reminder.map(|reminder| reminder.level), Some(1));
/// # Ok::<(), turnguard::Error>(())
/// ```
///
/// # Errors
/// If an option is out of range, or `repeat_count` is 0.
pub fn finalize_tool_result(
    call: &ToolCall,
    result: ToolResult,
    repeat_count: u64,
    options: Options,
) -> Result<Finalized, Error> {
    let settings = Settings::new(options, Naming::Snake)?;
    let returned = result.returned();
    let (names, count) = ((&*call.name, &*call.id), &repeat_count.into());
    let plan =
        Plan::for_text(&settings, names, (returned.chars, &result.text()), count, Naming::Snake)?;
    let mut hooks = Hooks::default();
    let done = hooks.shorten(&settings, call, result, &returned, &plan);
    Ok(hooks.conclude(done, plan))
}

/// The results of one step.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StepResult {
    /// One for each call, in call order.
    pub results: Vec<Finalized>,
    /// The turn is to end.
    pub stop_turn: bool,
}

/// Guards one turn: the steps between two user messages.
///
/// ```
/// use turnguard::{Options, ToolCall, ToolResult, TurnGuard};
///
/// let mut guard = TurnGuard::new(Options::default())?;
/// let calls = [ToolCall::new("1", "Read", serde_json::json!({ "path": "a.log" }))];
/// let mut steps = 0;
/// while !guard.stopped() {
///     guard.run_step(&calls, |_call| ToolResult::new("the same text"));
///     steps += 1;
/// }
/// assert_eq!(steps, 12);
/// # Ok::<(), turnguard::Error>(())
/// ```
#[derive(Debug)]
pub struct TurnGuard {
    turn: Turn,
    hooks: Hooks,
    calls: Vec<ToolCall>,
    /// The step's results so far, without their reminders, for duplicates to share.
    shortened: Vec<Finalized>,
}

impl TurnGuard {
    /// A guard for a new turn.
    ///
    /// # Errors
    /// If an option is out of range.
    pub fn new(options: Options) -> Result<Self, Error> {
        Ok(Self::around(Turn::new(Arc::new(Settings::new(options, Naming::Snake)?))))
    }

    /// The guard of which [`TurnGuard::snapshot`] gave `snapshot`.
    ///
    /// # Errors
    /// If an option is out of range, or the snapshot is damaged or from a newer release.
    pub fn restore(snapshot: &str, options: Options) -> Result<Self, Error> {
        Turn::restore(snapshot, Arc::new(Settings::new(options, Naming::Snake)?)).map(Self::around)
    }

    fn around(turn: Turn) -> Self {
        Self { turn, hooks: Hooks::default(), calls: Vec::new(), shortened: Vec::new() }
    }

    /// Saves with `store(name, text)`, which returns the path, instead of in the output folder.
    #[must_use]
    pub fn with_store(
        mut self,
        store: impl FnMut(&str, &str) -> Result<String, String> + Send + 'static,
    ) -> Self {
        self.hooks.store = Some(Box::new(store));
        self
    }

    /// Reports each [`Event`] to `listener`.
    #[must_use]
    pub fn on_event(mut self, listener: impl FnMut(&Event) + Send + 'static) -> Self {
        self.hooks.listener = Some(Box::new(listener));
        self
    }

    /// The turn's counts and hashes as JSON.
    ///
    /// # Errors
    /// If a step is open.
    pub fn snapshot(&self) -> Result<String, Error> {
        self.turn.snapshot()
    }

    /// Whether the turn has been stopped. Further calls are refused.
    #[must_use]
    pub const fn stopped(&self) -> bool {
        self.turn.stopped()
    }

    /// Says that the model can no longer see the results so far, as after a compaction, so that
    /// fetching them again is no loop.
    pub fn forget(&mut self) {
        self.turn.forget();
    }

    /// Runs those of a step's `calls` that need running, in order, and finalizes them all.
    pub fn run_step(
        &mut self,
        calls: &[ToolCall],
        mut execute: impl FnMut(&ToolCall) -> ToolResult,
    ) -> StepResult {
        self.begin_step();
        // A check fails only outside a step.
        let actions: Vec<_> = calls.iter().flat_map(|call| self.check_tool_call(call)).collect();
        let mut outcomes = Vec::new();
        for (index, (call, action)) in calls.iter().zip(actions).enumerate() {
            let result = (action == Action::Run).then(|| execute(call));
            outcomes.push((action, self.judge(index, result)));
        }
        let planned = outcomes.into_iter().zip(self.turn.plan_step());
        let results: Vec<_> =
            planned.map(|((action, ran), plan)| self.carry_out(action, ran, plan)).collect();
        self.end_step();
        let stop_turn = self.stopped() || results.iter().any(|done| done.stop_turn);
        StepResult { results, stop_turn }
    }

    /// Opens a step, and abandons any that is open.
    pub fn begin_step(&mut self) {
        self.turn.begin_step();
        self.calls.clear();
        self.shortened.clear();
    }

    /// Adds `call` to the step, and says whether to run it.
    ///
    /// # Errors
    /// If no step is open.
    pub fn check_tool_call(&mut self, call: &ToolCall) -> Result<Action, Error> {
        let ToolCall { id, name, args, polling, dedupe, cut_off } = call;
        let head =
            CallHead { id: id.clone(), name: name.clone(), polling: *polling, dedupe: *dedupe };
        let action = match args {
            _ if *cut_off => self.turn.check_cut_off(head),
            Value::String(raw) => self.turn.check(head, |writer| writer.raw_arguments(&utf16(raw))),
            parsed => self.turn.check(head, |writer| writer.value(parsed)),
        }?;
        self.calls.push(call.clone());
        Ok(action)
    }

    /// Finalizes the step's next call, which must have this `id`. Only one that ran has a `result`.
    ///
    /// # Errors
    /// If another call is next, or the result is missing.
    pub fn finalize_tool_result(
        &mut self,
        id: &str,
        result: Option<ToolResult>,
    ) -> Result<Finalized, Error> {
        let (index, action) = self.turn.claim(id, result.is_some())?;
        let ran = self.judge(index, result.filter(|_| action == Action::Run));
        let plan = self.turn.plan_call(index);
        Ok(self.carry_out(action, ran, plan))
    }

    /// Closes the step.
    pub fn end_step(&mut self) {
        self.turn.end_step();
        self.calls.clear();
        self.shortened.clear();
    }

    fn judge(
        &mut self,
        index: usize,
        result: Option<ToolResult>,
    ) -> Option<(ToolResult, Returned)> {
        let returned = result.as_ref().map(ToolResult::returned);
        if let Some(result) = &result {
            self.turn.weigh(index, &result.text());
        }
        self.turn.judge(index, returned.as_ref());
        result.zip(returned)
    }

    fn carry_out(
        &mut self,
        action: Action,
        ran: Option<(ToolResult, Returned)>,
        plan: Plan,
    ) -> Finalized {
        let done = match (action, ran, self.calls.get(self.shortened.len())) {
            (Action::Reuse(original), ..) => {
                self.shortened.get(original).cloned().unwrap_or_default()
            }
            (_, Some((result, returned)), Some(call)) => {
                self.hooks.shorten(self.turn.settings(), call, result, &returned, &plan)
            }
            _ => Finalized { result: ToolResult::error(plan.refusal), ..Finalized::default() },
        };
        self.shortened.push(done.clone());
        self.hooks.conclude(done, plan)
    }
}

#[derive(Default)]
struct Hooks {
    store: Option<Box<Store>>,
    listener: Option<Box<Listener>>,
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hooks").finish_non_exhaustive()
    }
}

impl Hooks {
    fn shorten(
        &mut self,
        settings: &Settings,
        call: &ToolCall,
        mut result: ToolResult,
        returned: &Returned,
        plan: &Plan,
    ) -> Finalized {
        if plan.clean {
            result.clean();
        }
        let Some(cut) = plan.cut else { return Finalized { result, ..Finalized::default() } };
        let args = call.args.as_str().map_or_else(|| call.args.to_string(), str::to_owned);
        let origin = Origin { tool_name: call.name.clone(), tool_call_id: call.id.clone(), args };
        let mut offload = Offload::new(settings, origin, cut, self.store.is_some());
        let text = result.text();
        offload.push(&text, Namer::default().push(&text, true));
        if let (Some(name), Some(store)) = (offload.store_name(), &mut self.store) {
            let outcome = store(name, &text);
            offload.stored(outcome);
        }
        let offloaded = offload.finish();
        self.emit(Event::of_save(offload.origin(), &offloaded).as_slice());
        result.replace_text(offloaded.preview);
        let digest =
            result.digest.clone().or_else(|| returned.answer.as_ref().map(ToString::to_string));
        let (saved, save_error) = (offloaded.saved, offloaded.save_error);
        Finalized { result, saved, save_error, digest, ..Finalized::default() }
    }

    fn conclude(&mut self, mut done: Finalized, plan: Plan) -> Finalized {
        self.emit(&plan.events);
        done.result.surround(&plan.before, &plan.after);
        done.result.stop_turn |= plan.stop_turn;
        Finalized { stop_turn: done.result.stop_turn, reminder: plan.reminder, ..done }
    }

    fn emit(&mut self, events: &[Event]) {
        if let Some(listener) = &mut self.listener {
            events.iter().for_each(listener);
        }
    }
}
