//! One turn's decisions, without its I/O.

use std::collections::HashMap;
use std::sync::Arc;

use super::budget::{Size, Spent};
use super::plan::Plan;
use super::reminder::{REFUSED_AFTER_STOP_TEXT, REFUSED_CUT_OFF_TEXT, REFUSED_REPEAT_TEXT};
use crate::content::Returned;
use crate::error::{Error, ErrorCode};
use crate::event::{Event, EventKind};
use crate::loops::{Action, Answer, CallHead, Fate, Repeats};
use crate::preview::Cut;
use crate::settings::Settings;
use crate::text::label;
use crate::window::Density;

/// The state machine under [`TurnGuard`](crate::TurnGuard) and a conversation. It only decides.
///
/// A step is `begin_step`, then `check` and `judge` for each call, a [`Plan`] for each call from
/// `plan_call` or for all from `plan_step`, and `end_step`. Calls are known by their index.
#[derive(Debug)]
pub(crate) struct Turn {
    settings: Arc<Settings>,
    observes: bool,
    repeats: Repeats,
    sizes: Vec<Size>,
    is_open: bool,
    claimed: usize,
    spent: Spent,
    /// The step began unstopped, and none of its plans has had the `stop` event.
    may_report_stop: bool,
}

impl Turn {
    /// A turn in which nothing has happened.
    pub(crate) fn new(settings: Arc<Settings>) -> Self {
        Self {
            observes: settings.observe,
            settings,
            repeats: Repeats::default(),
            sizes: Vec::new(),
            is_open: false,
            claimed: 0,
            spent: Spent::default(),
            may_report_stop: true,
        }
    }

    /// The turn of which [`Turn::snapshot`] gave `snapshot`.
    pub(crate) fn restore(snapshot: &str, settings: Arc<Settings>) -> Result<Self, Error> {
        Ok(Self { repeats: Repeats::restore(snapshot)?, ..Self::new(settings) })
    }

    /// The turn's counts and hashes as JSON. It holds no text of any call or result.
    pub(crate) fn snapshot(&self) -> Result<String, Error> {
        if self.is_open {
            return Err(wrong_order(
                "a snapshot is taken between steps, but a step is open".into(),
            ));
        }
        Ok(self.repeats.snapshot())
    }

    /// The settings that it was made with.
    pub(crate) const fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// For what is only known of the caller after the turn is made, such as its `store`.
    pub(crate) fn settings_mut(&mut self) -> &mut Settings {
        Arc::make_mut(&mut self.settings)
    }

    /// Whether the turn has been stopped. Under `observe` it never is.
    pub(crate) const fn stopped(&self) -> bool {
        self.repeats.stopped() && !self.observes
    }

    /// Says that the model can no longer see the results so far, as after a compaction. Fetching
    /// one again is then news, twice; the two start again after any other news.
    pub(crate) fn forget(&mut self) {
        self.forget_before(self.steps());
    }

    /// How many steps have had a call judged.
    pub(crate) const fn steps(&self) -> u64 {
        self.repeats.steps()
    }

    /// As [`Turn::forget`], for what was last seen in the first `steps` steps.
    pub(crate) fn forget_before(&mut self, steps: u64) {
        self.repeats.forget_before(steps);
    }

    /// Takes user-role text between steps. Unless the turn has had it before, it is news: every
    /// count starts again, and a stop is lifted.
    pub(crate) fn on_user_text(&mut self, text: &Answer) {
        self.repeats.on_user_text(text);
    }

    /// Opens a step, and abandons any that is open.
    pub(crate) fn begin_step(&mut self) {
        self.repeats.begin_step();
        self.sizes.clear();
        (self.is_open, self.claimed, self.spent) = (true, 0, Spent::default());
        self.may_report_stop = !self.repeats.stopped();
    }

    /// Closes the step. Calls that were not judged are dropped.
    pub(crate) fn end_step(&mut self) {
        if std::mem::take(&mut self.is_open) || self.settings.repeats.as_agent_core {
            self.repeats.end_step();
        }
    }

    /// Adds a call to the step, and says whether to run it. `args` is JSON text, or `None` for
    /// arguments that could not be written as that.
    pub(crate) fn check(&mut self, head: CallHead, args: Option<&str>) -> Result<Action, Error> {
        self.require_step()?;
        // An observed turn goes on after its stop, which news then lifts.
        let fate = (self.observes && self.repeats.stopped()).then_some(Fate::Ran);
        Ok(self.add(head, args, fate))
    }

    /// Adds a call inside which the reply hit its cap. It is refused, and steps of such calls count
    /// as one failure repeated.
    pub(crate) fn check_cut_off(&mut self, head: CallHead) -> Result<Action, Error> {
        self.require_step()?;
        Ok(self.add(head, None, Some(Fate::CutOff)))
    }

    /// Adds to the open step a call from a history, whose `fate` is a fact. One that ran is judged
    /// on its answer even after a stop, which news lifts. With no answer, it is news.
    pub(crate) fn recount(&mut self, head: CallHead, args: &str, fate: Fate) {
        let _ = self.add(head, Some(args), Some(fate));
    }

    fn require_step(&self) -> Result<(), Error> {
        if self.is_open || self.settings.repeats.as_agent_core {
            return Ok(());
        }
        Err(wrong_order("a call was checked outside a step: begin one first".into()))
    }

    fn add(&mut self, head: CallHead, args: Option<&str>, fate: Option<Fate>) -> Action {
        self.sizes.push(self.settings.size_for(&head.name));
        let action = self.repeats.check(&self.settings.repeats, head, args, fate);
        self.for_caller(action)
    }

    /// An observed turn is counted as any other, but all its calls run.
    const fn for_caller(&self, action: Action) -> Action {
        if self.observes { Action::Run } else { action }
    }

    /// Whether call `index` is the one that the previous step ended with.
    pub(crate) fn follows_itself(&self, index: usize) -> bool {
        self.repeats.follows_itself(index)
    }

    /// The index and action of the next call to finalize, which must have this `id`, and a result
    /// if it ran.
    pub(crate) fn claim(&mut self, id: &str, has_result: bool) -> Result<(usize, Action), Error> {
        let index = self.claimed;
        let waiting = self.repeats.calls().get(index).filter(|_| self.is_open);
        let Some(call) = waiting.filter(|call| call.head.id == id) else {
            let next = waiting.map_or_else(
                || "no checked call is waiting".to_owned(),
                |call| format!("\"{}\" is next", label(&call.head.id)),
            );
            let id = label(id);
            return Err(wrong_order(format!(
                "results are finalized in call order: got \"{id}\", but {next}"
            )));
        };
        let action = self.for_caller(call.action);
        if action == Action::Run && !has_result {
            return Err(Error::invalid_argument("result", "given for a call that ran", "missing"));
        }
        self.claimed = index.saturating_add(1);
        Ok((index, action))
    }

    /// Suits the limits of call `index` to its text, before it is judged.
    pub(crate) fn weigh(&mut self, index: usize, text: &str, density: Option<Density>) {
        if let Some(size) = self.sizes.get_mut(index) {
            *size = self.settings.weighed(*size, text, density);
        }
    }

    /// Counts call `index`. `returned` is `None` for a call that did not run.
    pub(crate) fn judge(&mut self, index: usize, returned: Option<&Returned>) {
        let answer = returned.and_then(|returned| returned.answer.as_ref());
        // Oversized text is judged as its digest is, so that a replayed step gets the same verdict.
        let is_oversized = returned.is_some_and(|it| it.chars > self.size_of(index).limit);
        let digested = answer.filter(|_| is_oversized).map(Answer::digested);
        let answer = digested.as_ref().or(answer);
        let is_error = returned.and_then(|returned| returned.is_error);
        self.repeats.judge(&self.settings.repeats, index, answer, is_error);
        if returned.is_some_and(|returned| returned.stop_turn) && !self.observes {
            self.repeats.stop();
        }
        let source = self.source_of(index);
        if let Some(size) = self.sizes.get_mut(source) {
            size.copies = size.copies.saturating_add(1);
            if let Some(returned) = returned {
                size.chars = returned.chars;
                size.may_be_preview |= returned.is_digested;
            }
        }
    }

    /// The plan for one judged call, when the rest of its step is not known yet.
    pub(crate) fn plan_call(&mut self, index: usize) -> Plan {
        let cut = self.settings.cut_next(self.size_of(index), &mut self.spent);
        self.plan(index, cut.filter(|_| self.source_of(index) == index), true)
    }

    /// The plans for a step whose calls are all judged. It gets one reminder, the gravest.
    pub(crate) fn plan_step(&mut self) -> Vec<Plan> {
        self.repeats.reconsider_step();
        let calls = self.repeats.calls().iter().enumerate();
        let gravest = calls.rev().max_by_key(|(_, call)| call.verdict.severity()).map(|it| it.0);
        let mut cuts: HashMap<_, _> = self.settings.cut_step(&self.sizes).into_iter().collect();
        let indices = 0..self.sizes.len();
        indices.map(|index| self.plan(index, cuts.remove(&index), gravest == Some(index))).collect()
    }

    fn plan(&mut self, index: usize, cut: Option<Cut>, may_remind: bool) -> Plan {
        let calls = self.repeats.calls();
        let Some(call) = calls.get(index) else { return Plan::default() };
        let CallHead { id, name, .. } = &call.head;
        let mut plan = Plan { stop_turn: call.verdict.stop, ..Plan::default() };
        let event = match call.action {
            Action::Run => (!call.is_keyed()).then_some(EventKind::UnkeyableArgs),
            Action::Reuse(original) => {
                calls.get(original).map(|it| EventKind::Reuse { original_id: it.head.id.clone() })
            }
            Action::Refuse => {
                plan.refusal = Some(if call.after_stop {
                    REFUSED_AFTER_STOP_TEXT
                } else if call.is_cut_off {
                    REFUSED_CUT_OFF_TEXT
                } else {
                    REFUSED_REPEAT_TEXT
                });
                Some(EventKind::Refusal)
            }
        };
        plan.events.extend(event.map(|kind| Event::new(kind, name, id)));
        if self.source_of(index) == index {
            let is_new_stop = call.verdict.stop && std::mem::take(&mut self.may_report_stop);
            plan.report(call.verdict, is_new_stop, (name, id));
        }
        if may_remind {
            plan.remind(&self.settings, call.verdict, name, self.size_of(index).chars);
        }
        plan.with_cut(&self.settings, cut, (name, id), self.size_of(index).chars)
    }

    /// The call whose result call `index` gets.
    fn source_of(&self, index: usize) -> usize {
        match self.repeats.calls().get(index).map(|call| call.action) {
            Some(Action::Reuse(original)) => original,
            _ => index,
        }
    }

    fn size_of(&self, index: usize) -> Size {
        self.sizes.get(self.source_of(index)).copied().unwrap_or_default()
    }
}

fn wrong_order(message: String) -> Error {
    Error::new(ErrorCode::WrongOrder, message)
}
