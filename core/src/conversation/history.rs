//! The caller's messages, grouped into steps, with each result paired with its call.
//!
//! A step is a reply and all that follows it until the next. Step 0 has no reply: it holds what
//! the conversation opens with.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::entry::{Entry, EntryKind};
use super::input::{Call, Message};
use super::result::{ResultEntry, ResultForm};
use crate::settings::Settings;

#[derive(Debug)]
pub(super) struct History {
    pub(super) entries: Vec<Entry>,
    /// Where each message begins in `entries`.
    message_starts: Vec<usize>,
    steps: Vec<Step>,
    /// Nothing has followed the latest reply yet, so more parts may belong to it.
    reply_is_open: bool,
    /// The calls whose results may come in later steps, each with its own step.
    open_calls: Vec<(usize, Arc<Call>)>,
    /// The names of the outputs that the history holds a preview of.
    previewed: HashSet<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Step {
    start: usize,
    pub(super) has_calls: bool,
    /// It is neither folded nor mended.
    pub(super) is_pinned: bool,
    /// Its calls that have no result, each with its index.
    pub(super) unanswered: Vec<(usize, Arc<Call>)>,
}

impl History {
    pub(super) fn new() -> Self {
        Self {
            entries: Vec::new(),
            message_starts: Vec::new(),
            steps: vec![Step::default()],
            reply_is_open: false,
            open_calls: Vec::new(),
            previewed: HashSet::new(),
        }
    }

    pub(super) fn push(&mut self, parts: Message, settings: &Settings) {
        let message = self.message_starts.len();
        self.message_starts.push(self.entries.len());
        let kinds: Vec<_> = parts.into_iter().map(|part| EntryKind::read(part, settings)).collect();
        // An unknown block that opens a reply belongs to its step, and not to the one before.
        let mut is_of_reply = kinds.iter().find_map(EntryKind::is_of_reply);
        for mut kind in kinds {
            if let EntryKind::Result(result) = &mut kind {
                self.identify_by_name(result);
            }
            is_of_reply = kind.is_of_reply().or(is_of_reply);
            if is_of_reply == Some(true) && !self.reply_is_open {
                self.steps.push(Step { start: self.entries.len(), ..Step::default() });
            }
            self.reply_is_open = is_of_reply.unwrap_or(self.reply_is_open);
            self.entries.push(Entry { kind, message, step: self.latest() });
        }
    }

    /// Each preview names its own call, so only the output's name shows that two are one answer,
    /// or that a later whole result is.
    fn identify_by_name(&mut self, result: &mut ResultEntry) {
        if let ResultForm::Preview(Some(name)) = &result.form {
            self.previewed.insert(name.clone());
            result.own.digest = Some(name.clone()).filter(|_| !result.has_media);
        } else if self.previewed.contains(&result.name) {
            result.own.digest = Some(result.name.clone());
        }
    }

    /// Keeps the first `messages`, and returns the entries of the others.
    pub(super) fn truncate(&mut self, messages: usize) -> Vec<Entry> {
        let Some(&end) = self.message_starts.get(messages) else { return Vec::new() };
        self.message_starts.truncate(messages);
        let removed = self.entries.split_off(end);
        self.steps.truncate(self.entries.last().map_or(0, |entry| entry.step).saturating_add(1));
        let mut latest_first = self.entries.iter().rev();
        self.reply_is_open = latest_first.find_map(|it| it.kind.is_of_reply()) == Some(true);
        removed
    }

    /// Gives the results from step `first` on their calls.
    pub(super) fn pair_from(&mut self, first: usize, needs_results_first: bool) {
        self.open_calls.retain(|(step, _)| *step < first);
        for step in first..=self.latest() {
            self.pair(step, needs_results_first);
        }
    }

    fn pair(&mut self, step: usize, needs_results_first: bool) {
        let mut waiting = VecDeque::<(usize, Arc<Call>)>::new();
        let mut paired = Step { start: self.steps[step].start, ..Step::default() };
        let range = self.step_range(step);
        for (index, entry) in range.clone().zip(&mut self.entries[range]) {
            match &mut entry.kind {
                EntryKind::Call { call, .. } if call.is_async => {
                    (paired.has_calls, paired.is_pinned) = (true, true);
                    self.open_calls.push((step, Arc::clone(call)));
                }
                EntryKind::Call { call, .. } => {
                    paired.has_calls = true;
                    paired.is_pinned |= call.is_hosted;
                    waiting.push_back((index, Arc::clone(call)));
                }
                EntryKind::Result(result) => {
                    // Ids that repeat, and results that have none, are paired in order.
                    let at =
                        waiting.iter().position(|it| it.1.id == result.id || result.id.is_empty());
                    let in_step = at.and_then(|at| waiting.remove(at)).map(|(_, call)| call);
                    let open = self.open_calls.iter().rfind(|(_, call)| call.id == result.id);
                    let open = open.map(|(_, call)| Arc::clone(call)).filter(|_| in_step.is_none());
                    // Without an id, its call may be there in a shape that we cannot read.
                    let is_in_doubt = in_step.is_none() && result.id.is_empty();
                    paired.is_pinned |= result.is_running || open.is_some() || is_in_doubt;
                    let running = in_step.clone().filter(|_| result.is_running);
                    self.open_calls.extend(running.map(|call| (step, call)));
                    result.call = in_step.or(open);
                }
                EntryKind::User(_) if needs_results_first => {
                    paired.unanswered.extend(waiting.drain(..));
                }
                EntryKind::Pin => paired.is_pinned = true,
                _ => {}
            }
        }
        paired.unanswered.extend(waiting);
        paired.is_pinned |=
            paired.unanswered.iter().any(|(_, it)| it.is_builtin || it.id.is_empty());
        self.steps[step] = paired;
    }

    pub(super) const fn latest(&self) -> usize {
        self.steps.len().saturating_sub(1)
    }

    pub(super) fn step(&self, step: usize) -> &Step {
        &self.steps[step]
    }

    /// The indices of a step's entries.
    pub(super) fn step_range(&self, step: usize) -> Range<usize> {
        let next = self.steps.get(step.saturating_add(1));
        self.steps[step].start..next.map_or(self.entries.len(), |next| next.start)
    }

    /// The indices of a message's entries.
    pub(super) fn message_range(&self, message: usize) -> Range<usize> {
        let next = self.message_starts.get(message.saturating_add(1));
        self.message_starts[message]..next.copied().unwrap_or(self.entries.len())
    }

    pub(super) fn step_entries(&self, step: usize) -> &[Entry] {
        &self.entries[self.step_range(step)]
    }

    pub(super) fn step_entries_mut(&mut self, step: usize) -> &mut [Entry] {
        let range = self.step_range(step);
        &mut self.entries[range]
    }

    /// The results of a step, each with its index.
    pub(super) fn results(
        &self,
        step: usize,
    ) -> impl DoubleEndedIterator<Item = (usize, &ResultEntry)> {
        self.step_range(step).filter_map(|index| Some((index, self.entries[index].result()?)))
    }
}
