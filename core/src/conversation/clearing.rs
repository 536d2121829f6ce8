//! Keeps track of what could be cleared from a request, as its history grows. `batch.rs` clears it.

use std::collections::VecDeque;

use super::entry::{Entry, EntryKind, UserForm};
use super::history::History;
use super::layout::RequestLayout;
use super::mending::measure_mended;
use super::meter::Meter;
use super::notes;
use super::result::ResultEntry;
use super::setup::RequestRules;
use super::size::RequestSize;
use super::stand_in::is_folded_with_step;
use crate::store::output_name;

/// The size of the request so far, and what could be cleared from it.
#[derive(Debug)]
pub(super) struct Clearing {
    pub(super) meter: Meter,
    /// How many steps have been measured.
    pub(super) steps: usize,
    preamble: RequestSize,
    /// What a pointer takes without its key terms.
    pub(super) pointer: RequestSize,
    /// What the note for folded steps takes now.
    pub(super) note: RequestSize,
    /// What a batch could free at most. It is kept as a sum, so that a request which is nearly
    /// full of what must stay costs no search at every step.
    pub(super) clearable: RequestSize,
    /// Each entry's part of that.
    clearable_parts: Vec<RequestSize>,
    pub(super) candidates: Candidates,
}

/// Indices of what is not cleared yet and could be, the oldest first.
#[derive(Debug, Default)]
pub(super) struct Candidates {
    pub(super) results: VecDeque<usize>,
    pub(super) reasoning: VecDeque<usize>,
    pub(super) steps: VecDeque<usize>,
    /// Media in the user's role, in a step with calls.
    pub(super) screenshots: VecDeque<usize>,
    /// The same, anywhere else.
    pub(super) attachments: VecDeque<usize>,
    /// Citations, and thinking that is signed: they are valid only while nothing before them changes.
    pub(super) dropped_by_any_batch: Vec<usize>,
}

impl Clearing {
    pub(super) fn new(rules: &RequestRules, preamble: RequestSize) -> Self {
        let path = rules.planned_path(&output_name(""));
        let pointer = notes::pointer(rules.reader(), path.as_deref(), "");
        Self {
            meter: Meter::new(preamble),
            steps: 0,
            preamble,
            pointer: RequestSize::of_text(rules.token_counter, &pointer).plus(RequestSize::FRAME),
            note: RequestSize::default(),
            clearable: RequestSize::default(),
            clearable_parts: Vec::new(),
            candidates: Candidates::default(),
        }
    }

    /// Measures the next step. The one before it is then old enough to be cleared.
    pub(super) fn add_step(
        &mut self,
        rules: &RequestRules,
        history: &History,
        layout: &RequestLayout,
    ) {
        let step = self.steps;
        self.steps = step.saturating_add(1);
        if let Some(old) = step.checked_sub(1) {
            self.offer_step(rules, history, old);
        }
        let usage = history.step_entries(step).iter().find_map(|entry| match entry.kind {
            EntryKind::Usage(tokens) => Some(tokens),
            _ => None,
        });
        if let Some(tokens) = usage {
            self.meter.calibrate(tokens);
        }
        for index in history.step_range(step) {
            match history.entries[index].kind {
                EntryKind::Compaction(_) => {
                    (self.meter.total, self.meter.report) = (self.preamble, None);
                    (self.clearable, self.note, self.candidates) = Default::default();
                }
                EntryKind::Citations => self.candidates.dropped_by_any_batch.push(index),
                EntryKind::Thinking(_) if rules.binds_thinking => {
                    self.candidates.dropped_by_any_batch.push(index);
                }
                _ => {}
            }
            self.meter.sizes.push(RequestSize::default());
            self.clearable_parts.push(RequestSize::default());
            self.meter.resize(index, measure_mended(rules, history, index, layout.shown[index]));
        }
    }

    fn offer_step(&mut self, rules: &RequestRules, history: &History, step: usize) {
        let (settings, info) = (&rules.settings, history.step(step));
        let is_summary = |entry: &Entry| matches!(entry.kind, EntryKind::Compaction(_));
        let stays = info.is_pinned || history.step_entries(step).iter().any(is_summary);
        let may_fold = info.has_calls
            && !stays
            && !history.results(step).any(|(_, result)| result.is_kept(settings));
        self.candidates.steps.extend(may_fold.then_some(step));
        for index in history.step_range(step) {
            let (entry, size) = (&history.entries[index], self.meter.sizes[index]);
            let mut freed = RequestSize::default();
            match &entry.kind {
                EntryKind::Result(result) if self.is_worth_a_pointer(rules, result, size) => {
                    self.candidates.results.push_back(index);
                    freed = size.minus(self.pointer);
                }
                // Some providers refuse a call that comes without its reasoning.
                EntryKind::Thinking(it) if !info.has_calls && !stays && !it.is_required => {
                    self.candidates.reasoning.push_back(index);
                    freed = size;
                }
                EntryKind::User(user) if user.form == UserForm::Media => {
                    let Candidates { screenshots, attachments, .. } = &mut self.candidates;
                    if info.has_calls { screenshots } else { attachments }.push_back(index);
                }
                _ => {}
            }
            self.clearable_parts[index] =
                if may_fold && is_folded_with_step(entry) { size } else { freed };
            self.clearable = self.clearable.plus(self.clearable_parts[index]);
        }
    }

    fn is_worth_a_pointer(
        &self,
        rules: &RequestRules,
        result: &ResultEntry,
        size: RequestSize,
    ) -> bool {
        result.may_change()
            && !result.is_cleared()
            // An earlier guard's note is the only way back to the steps that it folded.
            && !result.has_fold_note()
            && !result.is_kept(&rules.settings)
            && size.tokens > self.pointer.tokens.saturating_mul(2)
    }

    /// The entry at `index` now takes `size`.
    pub(super) fn resize(&mut self, index: usize, size: RequestSize) {
        // An entry that could go whole still can, with its step. Any other has now become a pointer,
        // and has nothing more to give.
        let can_go_whole = self.clearable_parts[index] == self.meter.sizes[index];
        let freed = if can_go_whole { size } else { RequestSize::default() };
        self.clearable = self.clearable.minus(self.clearable_parts[index]).plus(freed);
        self.clearable_parts[index] = freed;
        self.meter.resize(index, size);
    }
}
