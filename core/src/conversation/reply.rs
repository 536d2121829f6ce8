//! What follows from a model's reply: which of its calls run, and whether it ends the run.

use std::collections::HashMap;

use serde::Serialize;
use serde::de::IgnoredAny;

use super::edit::Stop;
use super::judge::{Judge, head};
use super::outline::{Call, Reply};
use crate::event::{Event, EventKind, ReplyPart};
use crate::loops::Action;
use crate::step::STOPPED_TEXT;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Ruling {
    /// One for each call.
    pub decisions: Vec<Decision>,
    /// The last call is refused, since the cap cut it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_cut_call: bool,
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
pub enum Decision {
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

impl Decision {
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

impl Judge {
    pub(super) fn rule(&mut self, reply: &Reply, calls_were_forbidden: bool) -> Ruling {
        let events = reply.cut_event().into_iter().collect();
        let calls_answer = reply.calls.iter().any(|call| call.is_answer);
        let is_answer = calls_answer || reply.says_something();
        // A model that could not be kept from calling is told once that it may not.
        let gets_warning = !reply.calls.is_empty() && !calls_were_forbidden && !self.was_refused;
        let ends = if reply.needs_call { calls_answer } else { is_answer || !gets_warning };
        let Some(stop) = self.stop().filter(|_| ends) else {
            let is_cut = reply.ends_in_cut_call();
            let decisions = self.decide(reply, is_cut);
            let has_cut_call = is_cut && matches!(decisions.last(), Some(Decision::Refuse { .. }));
            return Ruling { decisions, has_cut_call, events, ..Ruling::default() };
        };
        let decide = |call: &Call| if call.is_answer { Decision::Run } else { Decision::Drop };
        let decisions = reply.calls.iter().map(decide).collect();
        Ruling {
            decisions,
            has_cut_call: false,
            closing: (!is_answer).then_some(STOPPED_TEXT),
            stop: Some(stop),
            events,
        }
    }

    /// The step is only looked at here. It is counted when its results are in the history.
    fn decide(&mut self, reply: &Reply, is_cut: bool) -> Vec<Decision> {
        let cut = reply.calls.len().checked_sub(1).filter(|_| is_cut);
        self.turn.begin_step();
        let mut decisions = Vec::new();
        for (index, call) in reply.calls.iter().enumerate() {
            let action = if Some(index) == cut {
                self.turn.check_cut_off(head(call))
            } else {
                self.turn.check(head(call), Some(&crate::content::args_text(&call.args)))
            };
            let mut plan = self.turn.plan_call(index);
            let event = plan.events.drain(..).next().filter(|_| !call.is_answer);
            decisions.push(match (action, plan.refusal, event) {
                (Ok(Action::Reuse(original)), _, Some(event)) => {
                    Decision::Share { original, event }
                }
                (_, Some(text), Some(event)) => Decision::Refuse { text, event },
                _ => Decision::Run,
            });
        }
        run_where_ids_clash(&reply.calls, &mut decisions);
        decisions
    }
}

/// A framework tells calls apart by id alone, so those with one id must have one fate.
fn run_where_ids_clash(calls: &[Call], decisions: &mut [Decision]) {
    let fate = |index: usize, decision: &Decision| match decision {
        Decision::Share { original, .. } => Some(*original),
        Decision::Refuse { .. } => None,
        Decision::Run | Decision::Drop => Some(index),
    };
    let mut by_id = HashMap::new();
    for (index, (call, decision)) in calls.iter().zip(&*decisions).enumerate() {
        let (first, clashes) = by_id.entry(&call.id).or_insert((fate(index, decision), false));
        *clashes |= *first != fate(index, decision);
    }
    let clashes = |index: usize| {
        calls.get(index).and_then(|call| by_id.get(&call.id)).is_some_and(|&(_, clashes)| clashes)
    };
    for (index, decision) in decisions.iter_mut().enumerate() {
        if clashes(index) || fate(index, decision).is_some_and(clashes) {
            *decision = Decision::Run;
        }
    }
}
