//! A [`Turn`] with the results of its open step.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::finalizing::{Finalized, Finalizing, ResultSlot, origin_of};
use super::paging::PageRead;
use crate::content::{ToolCall, ToolResult};
use crate::error::Error;
use crate::event::Event;
use crate::fields::Naming;
use crate::loops::{Action, CallHead};
use crate::options::{Function, Options};
use crate::preview::Origin;
use crate::settings::Settings;
use crate::step::{Plan, Turn};
use crate::task::{self, StoreRequest};

type Store = dyn FnMut(&str, &str) -> Result<String, String> + Send;
type Load = dyn FnMut(&str) -> Result<Option<String>, String> + Send;
type Listener = dyn FnMut(&Event) + Send;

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
    calls: Vec<(Action, ResultSlot)>,
    /// How many of them have been planned one by one.
    planned: usize,
    callbacks: Callbacks,
}

impl TurnGuard {
    /// A guard for a new turn.
    ///
    /// # Errors
    /// If an option is out of range.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::with_settings(Settings::new(options, Naming::Snake)?.into(), None)
    }

    /// The guard of which [`TurnGuard::snapshot`] gave `snapshot`.
    ///
    /// # Errors
    /// If an option is out of range, or the snapshot is damaged or from a newer release.
    pub fn restore(snapshot: &str, options: Options) -> Result<Self, Error> {
        Self::with_settings(Settings::new(options, Naming::Snake)?.into(), Some(snapshot))
    }

    /// Saves with `store(name, text)`, which returns the path, instead of in the output folder.
    #[must_use]
    pub fn with_store(
        mut self,
        store: impl FnMut(&str, &str) -> Result<String, String> + Send + 'static,
    ) -> Self {
        self.turn.settings_mut().options.store = Some(Function);
        self.callbacks.store = Some(Box::new(store));
        self
    }

    /// Has [`TurnGuard::read_saved_output`] fetch with `load(name)` what the store was given.
    ///
    /// ```
    /// use std::{collections::HashMap, sync::{Arc, Mutex}};
    /// use turnguard::{Options, ToolCall, ToolResult, TurnGuard};
    ///
    /// let bucket = Arc::new(Mutex::new(HashMap::new()));
    /// let same_bucket = Arc::clone(&bucket);
    /// let mut guard = TurnGuard::new(Options::default())?
    ///     .with_store(move |name, text| {
    ///         bucket.lock().unwrap().insert(name.to_owned(), text.to_owned());
    ///         Ok(format!("s3://outputs/{name}"))
    ///     })
    ///     .with_load(move |name| Ok(same_bucket.lock().unwrap().get(name).cloned()));
    ///
    /// let step = guard.run_step(&[ToolCall::default()], |_| ToolResult::new("line\n".repeat(20_000)));
    /// let path = &step.results[0].saved.as_ref().unwrap().path;
    /// let page = guard.read_saved_output(&serde_json::json!({ "path": path, "line_offset": -1 }));
    /// assert!(page.starts_with("20000\tline"));
    /// # Ok::<(), turnguard::Error>(())
    /// ```
    #[must_use]
    pub fn with_load(
        mut self,
        load: impl FnMut(&str) -> Result<Option<String>, String> + Send + 'static,
    ) -> Self {
        self.turn.settings_mut().use_load();
        self.callbacks.load = Some(Box::new(load));
        self
    }

    /// Reports each [`Event`] to `listener`.
    #[must_use]
    pub fn on_event(mut self, listener: impl FnMut(&Event) + Send + 'static) -> Self {
        self.callbacks.listener = Some(Box::new(listener));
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
        for call in calls {
            let _ = self.check_tool_call(call);
        }
        for (call, (action, slot)) in calls.iter().zip(&self.calls) {
            if *action == Action::Run {
                slot.fill(execute(call));
            }
        }
        let tasks = self.plan_step();
        let results: Vec<_> = tasks.into_iter().map(|it| self.callbacks.finalize(it)).collect();
        let stop_turn = self.stopped() || results.iter().any(|done| done.stop_turn);
        StepResult { results, stop_turn }
    }

    /// Opens a step, and abandons any that is open.
    pub fn begin_step(&mut self) {
        self.turn.begin_step();
        self.calls.clear();
        self.planned = 0;
    }

    /// Adds `call` to the step, and says whether to run it.
    ///
    /// # Errors
    /// If no step is open.
    pub fn check_tool_call(&mut self, call: &ToolCall) -> Result<Action, Error> {
        let Origin { tool_name: name, tool_call_id: id, args } = origin_of(call);
        let head = CallHead { id, name, polling: call.polling, dedupe: call.dedupe };
        self.check(head, Some(args), call.cut_off)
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
        let index = self.claim(id, result.is_some())?;
        if let (Some(slot), Some(result)) = (self.slot(index), result) {
            slot.fill(result);
        }
        let task = self.plan_call(index)?;
        Ok(self.callbacks.finalize(task))
    }

    /// Closes the step.
    pub fn end_step(&mut self) {
        self.turn.end_step();
        // A binding may still be reading a result that it was given before the end.
        if self.planned == self.calls.len() && !self.turn.settings().repeats.as_agent_core {
            self.calls.clear();
        }
    }

    /// Answers a model's call to the [`SavedOutputTool`](crate::SavedOutputTool), from `load` or the output folder.
    pub fn read_saved_output(&mut self, args: &Value) -> String {
        let mut read = PageRead::new(Arc::clone(self.turn.settings()), args.clone());
        let page = task::finish(|answers| read.advance(answers), |it| self.callbacks.answer(it));
        self.callbacks.emit(&page.events);
        page.text
    }
}

/// The same work in pieces, for a binding, which awaits between them: it checks each call, fills
/// the slots of those that ran, has them planned, and advances each [`Finalizing`].
#[doc(hidden)]
impl TurnGuard {
    pub fn with_settings(settings: Arc<Settings>, snapshot: Option<&str>) -> Result<Self, Error> {
        let turn = match snapshot {
            Some(snapshot) => Turn::restore(snapshot, settings)?,
            None => Turn::new(settings),
        };
        Ok(Self { turn, calls: Vec::new(), planned: 0, callbacks: Callbacks::default() })
    }

    /// `args` is JSON text, or `None` for arguments that could not be written as that.
    pub fn check(
        &mut self,
        head: CallHead,
        args: Option<String>,
        is_cut_off: bool,
    ) -> Result<Action, Error> {
        let (tool_name, tool_call_id) = (head.name.clone(), head.id.clone());
        let action = if is_cut_off {
            self.turn.check_cut_off(head)
        } else {
            self.turn.check(head, args.as_deref())
        }?;
        let origin = Origin { tool_name, tool_call_id, args: args.unwrap_or_default() };
        self.calls.push((action, ResultSlot::new(self.turn.settings(), origin)));
        Ok(action)
    }

    /// Whether call `index` is the one that the previous step ended with.
    #[must_use]
    pub fn follows_itself(&self, index: usize) -> bool {
        self.turn.follows_itself(index)
    }

    /// The index of the next call to finalize, which must have this `id`, and a result if it ran.
    pub fn claim(&mut self, id: &str, has_result: bool) -> Result<usize, Error> {
        self.turn.claim(id, has_result).map(|(index, _)| index)
    }

    /// Where the result of call `index` goes, if that call is to run.
    #[must_use]
    pub fn slot(&self, index: usize) -> Option<ResultSlot> {
        self.calls.get(index).filter(|(action, _)| *action == Action::Run).map(|it| it.1.clone())
    }

    /// Judges one call, when the rest of its step is not known yet.
    pub fn plan_call(&mut self, index: usize) -> Result<Finalizing, Error> {
        self.judge(index);
        self.planned = self.planned.saturating_add(1);
        let plan = self.turn.plan_call(index);
        self.finalizing(index, plan).ok_or_else(Error::step_abandoned)
    }

    /// Judges all the step's calls, and closes it.
    pub fn plan_step(&mut self) -> Vec<Finalizing> {
        (0..self.calls.len()).for_each(|index| self.judge(index));
        self.turn.end_step();
        let plans = self.turn.plan_step().into_iter().enumerate();
        let tasks = plans.filter_map(|(index, plan)| self.finalizing(index, plan)).collect();
        self.calls.clear();
        tasks
    }

    fn judge(&mut self, index: usize) {
        let measured = self.calls.get(index).and_then(|(_, slot)| slot.measured());
        if let Some(measured) = measured {
            self.turn.weigh(index, measured.text(), None);
        }
        self.turn.judge(index, measured.map(|it| &it.returned));
    }

    fn finalizing(&self, index: usize, plan: Plan) -> Option<Finalizing> {
        let source =
            if let Action::Reuse(original) = self.calls.get(index)?.0 { original } else { index };
        Some(Finalizing {
            plan,
            source,
            slot: self.calls.get(source)?.1.clone(),
            is_duplicate: source != index,
        })
    }
}

/// A Rust caller's functions.
#[derive(Default)]
struct Callbacks {
    store: Option<Box<Store>>,
    load: Option<Box<Load>>,
    listener: Option<Box<Listener>>,
}

impl fmt::Debug for Callbacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Callbacks").finish_non_exhaustive()
    }
}

impl Callbacks {
    fn finalize(&mut self, mut work: Finalizing) -> Finalized {
        let finished = task::finish(|answers| work.advance(answers), |it| self.answer(it));
        self.emit(&finished.events);
        work.apply(finished)
    }

    fn answer(
        &mut self,
        StoreRequest { name, text }: &StoreRequest,
    ) -> Result<Option<String>, String> {
        match text {
            Some(text) => self.store.as_mut().map(|store| store(name, text)).transpose(),
            None => self.load.as_mut().map_or(Ok(None), |load| load(name)),
        }
    }

    fn emit(&mut self, events: &[Event]) {
        if let Some(listener) = &mut self.listener {
            events.iter().for_each(listener);
        }
    }
}
