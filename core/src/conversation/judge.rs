//! Plays a history's steps to the [`Turn`] that they belong to.

use std::sync::Arc;

use super::edit::Stop;
use super::entry::{Body, Entry, Saying};
use super::outcome::{Edits, Form, Outcome};
use super::outline::Call;
use super::setup::Setup;
use crate::event::{Event, EventKind};
use crate::loops::{CallHead, Fate};
use crate::step::{Plan, Turn, fate_of};

const KEEPS_ITS_SHAPE: &str = "the result is too long, but must keep its shape";
const CANNOT_PAGE: &str = "the result is too long, but the model has no tool to read the rest with";

#[derive(Debug)]
pub(super) struct Judge {
    pub(super) turn: Turn,
    /// Counts the turns, so that a step of an earlier one is known as that.
    pub(super) turns: u64,
    stop: Option<Stop>,
    /// The model has called tools since the stop. We refused them, unless the framework or a
    /// person answered first.
    pub(super) was_refused: bool,
    /// The history holds our pointers, so an earlier pass has judged it with more to go on.
    was_cleared: bool,
}

impl Judge {
    pub(super) fn new(setup: &Setup) -> Self {
        let turn = Turn::new(Arc::clone(&setup.settings));
        Self { turn, turns: 0, stop: None, was_refused: false, was_cleared: false }
    }

    pub(super) fn stop(&self) -> Option<Stop> {
        self.stop.filter(|_| self.turn.stopped())
    }

    /// Counts what is new in a step, and gives its results their edits unless `is_sent`.
    pub(super) fn step(&mut self, setup: &Setup, step: &mut [Entry], is_sent: bool) -> Vec<Event> {
        self.was_cleared |= step.iter().any(|entry| {
            entry.saying() == Some(Saying::PointerToSteps)
                || entry.outcome().is_some_and(|it| it.form == Form::Pointer)
        });
        let events = self.results(setup, step, is_sent);
        // The model has spoken, unless what it did last was to call a tool for its result.
        let awaited = |it: &Outcome| !it.call.as_ref().is_some_and(|call| call.is_answer);
        let mut turn_is_over = step.iter().any(|entry| entry.body.is_of_reply())
            && !step.iter().filter_map(Entry::outcome).any(awaited);
        for entry in step {
            let Body::Said(said) = &mut entry.body else { continue };
            let was_heard = std::mem::replace(&mut said.is_heard, true);
            let Some(answer) = said.answer() else { continue };
            if std::mem::take(&mut turn_is_over) && !was_heard {
                let (turns, was_cleared) = (self.turns.saturating_add(1), self.was_cleared);
                *self = Self { turns, was_cleared, ..Self::new(setup) };
            }
            if !was_heard {
                self.turn.on_user_text(&answer);
            }
        }
        self.was_refused &= self.turn.stopped();
        events
    }

    fn results(&mut self, setup: &Setup, step: &mut [Entry], is_sent: bool) -> Vec<Event> {
        // One that has been cleared is too old for a reminder, and may have lost its own.
        let has_or_had = |it: &Outcome| it.has_reminder() || !it.is_there();
        let is_reminded = step.iter().any(|entry| {
            entry.saying() == Some(Saying::Reminder) || entry.outcome().is_some_and(has_or_had)
        });
        // What a framework says to the answer of a stopped turn is no news.
        for outcome in step.iter_mut().filter_map(Entry::outcome_mut) {
            if self.turn.stopped() && outcome.call.as_ref().is_some_and(|call| call.is_answer) {
                outcome.edits.get_or_insert_default();
                self.was_refused = true;
            }
        }
        let outcomes = step.iter_mut().filter_map(Entry::outcome_mut);
        let mut outcomes: Vec<_> = outcomes.filter(|outcome| outcome.edits.is_none()).collect();
        if outcomes.is_empty() {
            return Vec::new();
        }
        let mut events = Vec::new();
        for (outcome, mut plan) in self.plans(&outcomes).into_iter().enumerate() {
            let Some(outcome) = outcomes.get_mut(outcome) else { break };
            // A refusal was told when it was decided.
            events.extend(plan.events.drain(..).filter(|it| it.kind != EventKind::Refusal));
            // Without what was cleared, a run may seem to begin a step earlier than it did.
            let is_in_doubt =
                self.was_cleared && plan.reminder.as_ref().is_some_and(|it| it.level == 1);
            if is_reminded || is_in_doubt {
                (plan.before, plan.after, plan.reminder) = Default::default();
            }
            if plan.cut.is_some() && (outcome.is_fixed || !setup.may_shorten(outcome.tool())) {
                let reason = if outcome.is_fixed { KEEPS_ITS_SHAPE } else { CANNOT_PAGE };
                let passed = EventKind::PassedThrough { reason: reason.to_owned() };
                events.push(Event::new(passed, outcome.tool(), &outcome.id));
                plan.cut = None;
            }
            if plan.cut.is_some() && setup.observes() {
                events.push(Event::new(
                    EventKind::not_shortened(outcome.returned().chars),
                    outcome.tool(),
                    &outcome.id,
                ));
            }
            outcome.edits = Some(if is_sent { Edits::default() } else { edits(outcome, plan) });
        }
        for event in &events {
            if let EventKind::Repeat { pattern, count, stop_turn: true, .. } = event.kind {
                self.stop = Some(Stop { pattern, count });
            }
        }
        // An earlier pass saw these results whole, and forgot them when it cleared them.
        if outcomes.iter().any(|it| it.form == Form::Pointer) {
            self.turn.forget();
        }
        events
    }

    fn plans(&mut self, outcomes: &[&mut Outcome]) -> Vec<Plan> {
        let fates: Vec<_> = outcomes.iter().map(|outcome| outcome.fate()).collect();
        self.was_refused = self.turn.stopped();
        self.turn.begin_step();
        for (outcome, &fate) in outcomes.iter().zip(&fates) {
            // A result whose call the history lacks is like no other.
            let unknown = Call { args: [outcome.id.clone()].into(), ..Call::default() };
            let call = outcome.call.as_deref().unwrap_or(&unknown);
            let head = CallHead { id: outcome.id.clone(), ..head(call) };
            self.turn.recount(head, &crate::content::args_text(&call.args), fate);
        }
        for (index, (outcome, fate)) in outcomes.iter().zip(fates).enumerate() {
            self.turn.weigh(index, &outcome.own.text());
            self.turn.judge(index, (fate == Fate::Ran).then(|| outcome.returned()).as_ref());
        }
        self.turn.end_step();
        self.turn.plan_step()
    }
}

fn edits(outcome: &Outcome, plan: Plan) -> Edits {
    let Plan { refusal, cut, clean, before, mut after, reminder, .. } = plan;
    let reminder = reminder.map(|reminder| reminder.text);
    if outcome.is_fixed {
        return Edits { note: reminder, ..Edits::default() };
    }
    let note = reminder.filter(|_| before.is_empty() && after.is_empty());
    // The framework has answered a cut call in its own words, which don't name the cause.
    if let Some(cause) = refusal.filter(|_| fate_of(&outcome.own.text()) == Fate::Ran) {
        after = format!("\n\n{cause}{after}");
    }
    let chars = crate::text::char_count(&*outcome.own.text());
    let cut = cut.map(|it| crate::offload::Cut {
        chars,
        limit: it.limit,
        room: it.char_budget,
        step_limit: it.step_limit,
        step_began: None,
    });
    Edits { cut, cleans: clean, before, after, note }
}

pub(super) fn head(call: &Call) -> CallHead {
    CallHead { id: call.id.clone(), name: call.name.clone(), ..CallHead::default() }
}
