//! What follows from a model's reply: which of its calls run, and whether it ends the run.

use std::collections::HashMap;

use serde::Serialize;
use serde::de::IgnoredAny;

use super::counting::StepCounter;
use super::edits::Stop;
use super::input::{Call, Reply};
use super::markup::is_call_markup;
use crate::event::{Event, EventKind, ReplyPart};
use crate::loops::{Action, CallHead};
use crate::step::STOPPED_TEXT;

/// What is to be done with a reply.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Ruling {
    /// One for each call.
    pub decisions: Vec<CallDecision>,
    /// The last call is refused, since the cap cut it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_cut_call: bool,
    /// Its text is only a call's markup, and is taken out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drops_text: bool,
    /// Text to add, since the run must end and the model gave no answer.
    pub closing: Option<&'static str>,
    /// Set if the reply ends a stopped turn.
    pub stop: Option<Stop>,
    pub events: Vec<Event>,
}

/// What becomes of one call. `event` is to be reported once that has happened: a call that pauses
/// for a person, or whose arguments the framework rejects, may never get there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum CallDecision {
    Run,
    /// It has one outcome with the call at index `original`. Whichever comes first may run.
    Share {
        original: usize,
        event: Event,
    },
    /// It fails with `text`, and is not run.
    Refuse {
        text: &'static str,
        event: Event,
    },
    /// It is taken out of the reply.
    Drop,
}

impl CallDecision {
    #[must_use]
    pub const fn event(&self) -> Option<&Event> {
        match self {
            Self::Share { event, .. } | Self::Refuse { event, .. } => Some(event),
            Self::Run | Self::Drop => None,
        }
    }
}

impl Reply {
    /// Whether its last call is unfinished because of the cap. Some servers don't say that they cut
    /// it, and some frameworks hand over arguments that they have repaired.
    fn ends_in_cut_call(&self) -> bool {
        let Some(call) = self.calls.last() else { return false };
        let raw = call.args.as_str().filter(|_| !call.is_parsed);
        let parsed = raw.map(serde_json::from_str::<IgnoredAny>);
        let is_unfinished =
            parsed.as_ref().is_some_and(|it| it.as_ref().is_err_and(serde_json::Error::is_eof));
        let used_cap = self.cap.is_some() && self.output_tokens >= self.cap;
        let is_whole = parsed.is_some_and(|it| it.is_ok());
        call.cut_off || self.hit_cap && !is_whole || used_cap && is_unfinished
    }

    /// Where it hit its cap, if it did.
    #[must_use]
    pub fn cut_part(&self) -> Option<ReplyPart> {
        if self.ends_in_cut_call() {
            return Some(ReplyPart::Call);
        }
        // A provider may hide its thinking, so a cap spent on nothing was spent on that.
        let is_empty = !self.says_something() && self.calls.is_empty();
        self.hit_cap.then_some(if is_empty { ReplyPart::Thinking } else { ReplyPart::Text })
    }

    fn says_something(&self) -> bool {
        self.has_media || !self.text.trim().is_empty()
    }

    /// The `cut_off` event, if it is due.
    #[must_use]
    pub fn cut_event(&self) -> Option<Event> {
        let part = self.cut_part()?;
        let call = self.calls.last().filter(|_| part == ReplyPart::Call);
        let (name, id) = call.map_or(("", ""), |call| (&call.name, &call.id));
        Some(Event::new(EventKind::CutOff { part }, name, id))
    }
}

impl StepCounter {
    /// `may_refuse` is set if calls could not be forbidden in the request, and can be refused now.
    pub(super) fn rule_on(&mut self, reply: &Reply, may_refuse: bool) -> Ruling {
        let events = reply.cut_event().into_iter().collect();
        let calls_answer = reply.calls.iter().any(|call| call.is_answer);
        let drops_text = self.stop().is_some() && is_call_markup(&reply.text);
        // Beside a call, what is not text may be only a server's own search.
        let has_other_answer = reply.has_media && reply.calls.is_empty();
        let is_answer =
            calls_answer || has_other_answer || !reply.text.trim().is_empty() && !drops_text;
        // A model that could not be kept from calling is told once that it may not.
        let gets_warning = !reply.calls.is_empty() && may_refuse && self.after_stop.is_none();
        let ends = if reply.needs_call { calls_answer } else { is_answer || !gets_warning };
        let Some(stop) = self.stop().filter(|_| ends) else {
            let is_cut = reply.ends_in_cut_call();
            let decisions = self.decide(reply, is_cut);
            let has_cut_call =
                is_cut && matches!(decisions.last(), Some(CallDecision::Refuse { .. }));
            return Ruling { decisions, has_cut_call, events, ..Ruling::default() };
        };
        let decide =
            |call: &Call| if call.is_answer { CallDecision::Run } else { CallDecision::Drop };
        Ruling {
            decisions: reply.calls.iter().map(decide).collect(),
            has_cut_call: false,
            drops_text,
            closing: (!is_answer).then_some(STOPPED_TEXT),
            stop: Some(stop),
            events,
        }
    }

    /// The step is only looked at here. It is counted when its results are in the history.
    fn decide(&mut self, reply: &Reply, is_cut: bool) -> Vec<CallDecision> {
        let cut = reply.calls.len().checked_sub(1).filter(|_| is_cut);
        self.turn.begin_step();
        let mut decisions = Vec::new();
        for (index, call) in reply.calls.iter().enumerate() {
            // Code that calls a tool twice means it.
            let dedupe = call.is_hosted.then_some(false);
            let head =
                CallHead { id: call.id.clone(), name: call.name.clone(), dedupe, polling: None };
            let action = if Some(index) == cut {
                self.turn.check_cut_off(head)
            } else {
                self.turn.check(head, Some(&call.args_text()))
            };
            let mut plan = self.turn.plan_call(index);
            let event = plan.events.drain(..).next().filter(|_| !call.is_answer);
            decisions.push(match (action, plan.refusal, event) {
                (Ok(Action::Reuse(original)), _, Some(event)) => {
                    CallDecision::Share { original, event }
                }
                (_, Some(text), Some(event)) => CallDecision::Refuse { text, event },
                _ => CallDecision::Run,
            });
        }
        run_where_ids_clash(&reply.calls, &mut decisions);
        decisions
    }
}

/// A framework tells calls apart by id alone, so those with one id must share one result.
fn run_where_ids_clash(calls: &[Call], decisions: &mut [CallDecision]) {
    let source = |index: usize, decision: &CallDecision| match decision {
        CallDecision::Share { original, .. } => Some(*original),
        CallDecision::Refuse { .. } => None,
        CallDecision::Run | CallDecision::Drop => Some(index),
    };
    let mut by_id = HashMap::new();
    for (index, (call, decision)) in calls.iter().zip(&*decisions).enumerate() {
        let (first, clashes) = by_id.entry(&call.id).or_insert((source(index, decision), false));
        *clashes |= *first != source(index, decision);
    }
    let clashes = |index: usize| {
        calls.get(index).and_then(|call| by_id.get(&call.id)).is_some_and(|&(_, clashes)| clashes)
    };
    for (index, decision) in decisions.iter_mut().enumerate() {
        if clashes(index) || source(index, decision).is_some_and(clashes) {
            *decision = CallDecision::Run;
        }
    }
}
