//! The caller's messages, as steps.
//!
//! A step is a reply and all that follows it until the next. The first has no reply: it holds what
//! the conversation opens with.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::entry::{Body, Entry};
use super::outcome::{Form, Outcome};
use super::outline::{Call, Message};
use crate::settings::Settings;

#[derive(Debug)]
pub(super) struct History {
    entries: Vec<Entry>,
    /// Where each message begins in `entries`.
    messages: Vec<usize>,
    steps: Vec<Step>,
    /// Nothing has followed the latest reply yet, so more parts may belong to it.
    reply_is_open: bool,
    /// The first digest that came with each saved file.
    digests: HashMap<String, Option<String>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    start: usize,
    pub(super) has_results: bool,
    /// It has calls, each with its result, and no other result.
    pub(super) is_paired: bool,
    /// How many steps its turn had judged once it was.
    pub(super) judged_as: u64,
}

impl History {
    pub(super) fn new() -> Self {
        let steps = vec![Step::default()];
        let (entries, messages, digests) = Default::default();
        Self { entries, messages, steps, reply_is_open: false, digests }
    }

    pub(super) fn push(&mut self, parts: Message, settings: &Settings) {
        let message = self.messages.len();
        self.messages.push(self.entries.len());
        for part in parts {
            let mut body = Body::read(part, settings);
            if let Body::Result(outcome) = &mut body {
                self.unify_digest(outcome);
            }
            if body.is_of_reply() && !self.reply_is_open {
                self.steps.push(Step { start: self.entries.len(), ..Step::default() });
            }
            self.reply_is_open = keeps_reply_open(&body).unwrap_or(self.reply_is_open);
            self.entries.push(Entry::new(body, message, self.latest()));
        }
    }

    /// Previews of one file are one answer, though a history may have kept only some digests.
    fn unify_digest(&mut self, outcome: &mut Outcome) {
        if let (Form::Preview(Some(path)), true) = (&outcome.form, outcome.is_text()) {
            let first = self.digests.entry(path.clone()).or_insert(outcome.own.digest.take());
            outcome.own.digest.clone_from(first);
        }
    }

    /// Keeps the first `messages`, and returns the entries of the others.
    pub(super) fn truncate(&mut self, messages: usize) -> Vec<Entry> {
        let Some(&end) = self.messages.get(messages) else { return Vec::new() };
        self.messages.truncate(messages);
        let removed = self.entries.split_off(end);
        self.steps.truncate(self.entries.last().map_or(0, |entry| entry.step).saturating_add(1));
        let mut latest_first = self.entries.iter().rev();
        self.reply_is_open = latest_first.find_map(|it| keeps_reply_open(&it.body)) == Some(true);
        removed
    }

    /// Gives each result of `step` its call. Ids that repeat are paired in order.
    pub(super) fn pair(&mut self, step: usize) {
        let mut waiting = HashMap::<String, VecDeque<Arc<Call>>>::new();
        let (mut has_results, mut has_stray) = (false, false);
        for entry in self.entries_mut(step) {
            match &mut entry.body {
                Body::Call(call) => {
                    waiting.entry(call.id.clone()).or_default().push_back(Arc::clone(call));
                }
                Body::Result(outcome) => {
                    outcome.call = waiting.get_mut(&outcome.id).and_then(VecDeque::pop_front);
                    (has_results, has_stray) = (true, has_stray || outcome.call.is_none());
                }
                _ => {}
            }
        }
        let is_paired = has_results && !has_stray && waiting.values().all(VecDeque::is_empty);
        if let Some(step) = self.steps.get_mut(step) {
            (step.has_results, step.is_paired) = (has_results, is_paired);
        }
    }

    pub(super) const fn latest(&self) -> usize {
        self.steps.len().saturating_sub(1)
    }

    pub(super) const fn message_count(&self) -> usize {
        self.messages.len()
    }

    pub(super) fn step(&self, step: usize) -> Step {
        self.steps.get(step).copied().unwrap_or_default()
    }

    pub(super) fn set_judged_as(&mut self, step: usize, judged_as: u64) {
        self.steps.get_mut(step).into_iter().for_each(|step| step.judged_as = judged_as);
    }

    pub(super) fn entries(&self, step: usize) -> &[Entry] {
        self.entries.get(self.range(step)).unwrap_or_default()
    }

    pub(super) fn entries_mut(&mut self, step: usize) -> &mut [Entry] {
        let range = self.range(step);
        self.entries.get_mut(range).unwrap_or_default()
    }

    pub(super) fn parts(&self, message: usize) -> &[Entry] {
        let start = |at: usize| self.messages.get(at).copied().unwrap_or(self.entries.len());
        self.entries.get(start(message)..start(message.saturating_add(1))).unwrap_or_default()
    }

    fn range(&self, step: usize) -> Range<usize> {
        let start = |at: usize| self.steps.get(at).map_or(self.entries.len(), |step| step.start);
        start(step)..start(step.saturating_add(1))
    }
}

/// `None` for a part that is on neither side.
const fn keeps_reply_open(body: &Body) -> Option<bool> {
    if matches!(body, Body::Other(_) | Body::Pin) { None } else { Some(body.is_of_reply()) }
}
