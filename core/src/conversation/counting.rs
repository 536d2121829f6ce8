//! Counts a history's steps with the step engine, and knows where one turn ends and the next begins.

use std::sync::Arc;

use super::edits::Stop;
use super::entry::{Entry, EntryKind, UserEntry, UserForm};
use super::input::Call;
use super::result::{Counted, ResultEntry, ResultForm};
use super::setup::RequestRules;
use crate::content::{self, ToolResult};
use crate::event::{Event, EventKind};
use crate::loops::{Answer, CallHead, Fate};
use crate::settings::Settings;
use crate::step::{Plan, TextSteps, Turn, fate_of};
use crate::window::Density;

/// A server that clears old results by itself keeps the latest three by default.
const STEPS_THAT_A_SERVER_KEEPS: u64 = 3;

/// What came of a step that the model took after the stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AfterStop {
    /// Its calls were refused.
    Refused,
    /// The caller went on with the loop.
    Ignored,
}

#[derive(Debug)]
pub(super) struct StepCounter {
    settings: Arc<Settings>,
    pub(super) turn: Turn,
    /// How many turns came before this one.
    turn_number: u64,
    /// A loop of replies without calls looks like many turns, so it is counted across them.
    text_steps: TextSteps,
    stop: Option<Stop>,
    pub(super) after_stop: Option<AfterStop>,
    /// Another guard has cleared or mended the history, so not all that happened is in it.
    is_second_guard: bool,
}

impl StepCounter {
    pub(super) fn new(settings: &Arc<Settings>) -> Self {
        Self {
            settings: Arc::clone(settings),
            turn: Turn::new(Arc::clone(settings)),
            turn_number: 0,
            text_steps: TextSteps::default(),
            stop: None,
            after_stop: None,
            is_second_guard: false,
        }
    }

    pub(super) const fn stop(&self) -> Option<Stop> {
        self.stop
    }

    /// Says that the model can no longer see the result that was `counted`, nor any before it.
    pub(super) fn forget_through(&mut self, counted: &Counted) {
        let (turn_number, steps) = counted.turn;
        if turn_number == self.turn_number {
            self.turn.forget_before(steps);
        }
    }

    /// Says that steps with calls may be missing before the next one.
    pub(super) fn note_gap(&mut self) {
        self.text_steps.on_calls();
    }

    /// Counts what has not been counted in `step`, and gives it its plans. Returns the events, or
    /// `None` if there was nothing to count.
    pub(super) fn count(&mut self, rules: &RequestRules, step: &mut [Entry]) -> Option<Vec<Event>> {
        let is_new = |entry: &Entry| {
            entry.result().is_some_and(|it| it.counted.is_none())
                || entry.user().is_some_and(|it| it.plan.is_none())
        };
        step.iter().any(is_new).then_some(())?;
        if step.iter().any(|entry| matches!(entry.kind, EntryKind::Compaction(_))) {
            self.turn.forget();
        }
        self.is_second_guard |= step.iter().any(Entry::shows_a_removal);
        let mut events = self.count_results(rules, step);
        events.extend(self.count_user_text(step));
        if rules.server_clears_results {
            self.turn.forget_before(self.turn.steps().saturating_sub(STEPS_THAT_A_SERVER_KEEPS));
        }
        Some(events)
    }

    fn count_results(&mut self, rules: &RequestRules, step: &mut [Entry]) -> Vec<Event> {
        // A result that has been cleared may have lost its reminder, and is too old for another.
        let is_reminded = step.iter().any(|entry| {
            entry.user().is_some_and(|it| it.has_reminder)
                || entry.result().is_some_and(|it| it.has_earlier_notes() || it.is_cleared())
        });
        let was_stopped = self.turn.stopped();
        let mut results = Vec::new();
        for result in
            step.iter_mut().filter_map(Entry::result_mut).filter(|it| it.counted.is_none())
        {
            // What a framework says to the answer of a stopped turn is nothing new.
            let is_last_answer = was_stopped && result.call.as_ref().is_some_and(|it| it.is_answer);
            if is_last_answer {
                self.after_stop = Some(AfterStop::Refused);
            }
            if is_last_answer || result.is_hosted() {
                result.counted = Some(Counted::default());
            } else {
                results.push(result);
            }
        }
        if results.is_empty() {
            return Vec::new();
        }
        self.text_steps.on_calls();
        let has_pointer = results.iter().any(|it| it.form == ResultForm::Pointer);

        let mut events = Vec::new();
        let plans = self.run_engine(rules, &results);
        let has_run = results.iter().any(|it| it.fate() == Fate::Ran);
        for (result, mut plan) in results.into_iter().zip(plans) {
            // A refusal was told when it was decided.
            events.extend(plan.events.drain(..).filter(|it| it.kind != EventKind::Refusal));
            // Our count is off then, and the first guard has given the reminders. Only a loop that
            // goes on to the last one is certain.
            let is_in_doubt =
                self.is_second_guard && plan.reminder.as_ref().is_some_and(|it| it.level < 3);
            if is_reminded || is_in_doubt {
                (plan.before, plan.after, plan.reminder) = Default::default();
            }
            let plan = suited_to(result, plan);
            result.counted = Some(Counted { plan, turn: (self.turn_number, self.turn.steps()) });
        }
        self.stop = stop_in(&events).or(self.stop).filter(|_| self.turn.stopped());
        let after_stop = if has_run { AfterStop::Ignored } else { AfterStop::Refused };
        self.after_stop = (was_stopped && self.turn.stopped()).then_some(after_stop);
        // The guard that cleared them forgot them then.
        if has_pointer {
            self.turn.forget();
        }
        events
    }

    fn run_engine(&mut self, rules: &RequestRules, results: &[&mut ResultEntry]) -> Vec<Plan> {
        let fates: Vec<_> = results.iter().map(|result| result.fate()).collect();
        self.turn.begin_step();
        for (result, &fate) in results.iter().zip(&fates) {
            let head = CallHead {
                id: result.id.clone(),
                name: result.tool().into(),
                ..CallHead::default()
            };
            // Nothing is known of a call that the history lacks, so its result is always new.
            let args = result.call.as_deref().map(Call::args_text).unwrap_or_default();
            self.turn.recount(head, &args, fate);
        }
        for (index, (result, fate)) in results.iter().zip(fates).enumerate() {
            let mut returned = result.returned();
            returned.answer.take_if(|_| result.call.is_none());
            let size = rules.limits.tokens.map(|_| result.text_size(rules.token_counter));
            let density = size.map(|size| Density { chars: returned.chars, tokens: size.tokens });
            self.turn.weigh(index, result.text(), density);
            self.turn.judge(index, Some(&returned).filter(|_| fate == Fate::Ran));
        }
        self.turn.end_step();
        self.turn.plan_step()
    }

    /// User text after a reply that awaits nothing begins a turn. After results it is part of the step.
    fn count_user_text(&mut self, step: &mut [Entry]) -> Vec<Event> {
        let awaits = |it: &ResultEntry| !it.call.as_ref().is_some_and(|call| call.is_answer);
        let has_reply = step.iter().any(|entry| entry.kind.is_of_reply() == Some(true));
        let is_new = |it: &UserEntry| it.plan.is_none() && it.form != UserForm::Note;
        let first_words = step.iter().filter_map(Entry::user).find(|it| it.form != UserForm::Note);
        let begins_turn = has_reply
            && !step.iter().filter_map(Entry::result).any(awaits)
            && first_words.is_some_and(is_new);
        let mut plan = Plan::default();
        if begins_turn {
            self.turn = Turn::new(Arc::clone(&self.settings));
            self.turn_number = self.turn_number.saturating_add(1);
            plan = self.count_text_step(step);
        }
        let mut last_words = None;
        for user in step.iter_mut().filter_map(Entry::user_mut).filter(|it| it.plan.is_none()) {
            user.plan = Some(Plan::default());
            if let Some(answer) = answer_in(user) {
                self.turn.on_user_text(&answer);
                last_words = Some(user);
            }
        }
        let Some(user) = last_words else { return Vec::new() };
        if !self.turn.stopped() {
            // A stop that stood, and that a text step confirms, has been ignored.
            self.after_stop = (plan.stop_turn && self.stop.is_some()).then_some(AfterStop::Ignored);
            self.stop = stop_in(&plan.events).filter(|_| plan.stop_turn);
        }
        let events = std::mem::take(&mut plan.events);
        user.plan = Some(plan);
        events
    }

    /// Counts a reply that has no calls, with what the user said to it.
    fn count_text_step(&mut self, step: &[Entry]) -> Plan {
        let (mut reply, mut said) = (String::new(), String::new());
        for entry in step {
            match &entry.kind {
                EntryKind::Text(text) => reply.push_str(&content::text_of(text)),
                EntryKind::Call { call, .. } => reply.push_str(&call.args_text()),
                EntryKind::User(user) if user.form == UserForm::Words => said.push_str(&user.words),
                _ => {}
            }
            // Two images differ, though their texts do not.
            if let Some(user) = entry.user().filter(|it| content::has_media(&it.content)) {
                said.extend(answer_in(user).map(|answer| answer.to_string()));
            }
        }
        let mut plan = self.text_steps.count(&self.settings, &reply, &said);
        plan.reminder.take_if(|_| step.iter().filter_map(Entry::user).any(|it| it.has_reminder));
        plan
    }
}

/// What a user's entry tells the model, unless it is only about the conversation.
fn answer_in(user: &UserEntry) -> Option<Answer> {
    match user.form {
        UserForm::Note => None,
        _ if content::has_media(&user.content) => {
            ToolResult::new(user.content.clone()).returned().answer
        }
        _ => ToolResult::new(user.words.as_str()).returned().answer,
    }
}

fn stop_in(events: &[Event]) -> Option<Stop> {
    events.iter().rev().find_map(|event| match event.kind {
        EventKind::Repeat { pattern, count, stop_turn: true, .. }
        | EventKind::Stop { pattern, count } => Some(Stop { pattern, count }),
        _ => None,
    })
}

/// A plan is made for a call that is yet to be answered. This one has its result.
fn suited_to(result: &ResultEntry, mut plan: Plan) -> Plan {
    // The framework has answered a cut call in its own words, which don't name the cause.
    if let Some(cause) = plan.refusal.take().filter(|_| fate_of(result.text()) == Fate::Ran) {
        plan.after = format!("\n\n{cause}{}", plan.after);
    }
    if result.is_fixed {
        (plan.clean, plan.before, plan.after) = Default::default();
    }
    plan
}
