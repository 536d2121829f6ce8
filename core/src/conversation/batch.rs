//! Makes room when a request nears a limit.
//!
//! Every batch breaks the provider's cache, so one comes only when the request nears its limit, and
//! then leaves plenty of room. It takes, each time from the oldest on, and only as much as it needs:
//!
//! 1. results, which become pointers;
//! 2. the reasoning of earlier turns;
//! 3. whole steps, which are folded behind one note;
//! 4. the images and files in the user's role.
//!
//! The last cannot be read back, so they go only if the request cannot be sent as it is. Many
//! screenshots then go first of all. Any batch also drops the citations and the signed thinking that
//! it has made invalid, those of the latest step too.
//!
//! A batch depends on nothing but the history up to its request, so any process that reads the same
//! history clears at the same places.

use std::collections::VecDeque;

use super::clearing::{Candidates, Clearing};
use super::entry::EntryKind;
use super::history::History;
use super::layout::{Fold, RequestLayout, Shown, as_preview};
use super::mending::measure_mended;
use super::result::ResultEntry;
use super::setup::{ReadBack, RequestRules};
use super::size::RequestSize;
use super::stand_in::{self, is_folded_with_step};
use crate::store::output_name;

/// A load is a size in thousandths of its limit.
const FULL: u64 = 1_000;
/// Above this a batch is due. The rest is for the reply, and for the error of our count.
const NEARLY_FULL: u64 = 850;
/// A batch that frees less is not worth a cold cache, unless the request would not fit without it.
const LEAST_FREED: u64 = 50;
/// Images that follow results and take more than this are a host's screenshots, not a person's.
const MANY_SCREENSHOTS: u64 = 250;
/// So many of the latest stay in any case.
const KEPT_SCREENSHOTS: usize = 2;

// In percent of the room that is left beside what cannot be cleared:
/// What a batch leaves in use.
const AFTER_POINTERS: u64 = 35;
/// If the old steps still take more, pointers were not enough.
const FOLD_FROM: u64 = 50;
/// What they then keep.
const AFTER_FOLDING: u64 = 20;

/// What a batch did.
pub(super) struct Batch {
    pub(super) before: RequestSize,
    pub(super) after: RequestSize,
    /// The index of the latest result that went.
    pub(super) last_result: Option<usize>,
}

/// One of the things that a provider limits.
#[derive(Clone, Copy)]
struct Gauge {
    read: fn(RequestSize) -> u64,
    limit: u64,
    /// The load above which a batch is due.
    due: u64,
}

/// Clears a batch, if the request that ends with the latest step needs one.
pub(super) fn make_room(
    state: &mut Clearing,
    rules: &RequestRules,
    history: &History,
    layout: &mut RequestLayout,
) -> Option<Batch> {
    let mut clearer =
        Clearer { state, rules, history, layout, last_result: None, has_cleared: false };
    let mut before = None;
    for gauge in gauges(rules) {
        if clearer.load(gauge, clearer.total()) > gauge.due {
            clearer.prepare_latest_step(gauge);
            before.get_or_insert(clearer.total());
            clearer.clear(gauge);
        }
    }
    let before = before.filter(|_| clearer.has_cleared)?;
    for index in std::mem::take(&mut clearer.state.candidates.dropped_by_any_batch) {
        if clearer.layout.shown[index] == Shown::Whole {
            clearer.show(index, Shown::Dropped);
        }
    }
    let meter = &mut clearer.state.meter;
    meter.report = None;
    let [before, after] = [before, meter.total].map(|size| meter.calibrated(size));
    Some(Batch { before, after, last_result: clearer.last_result })
}

fn gauges(rules: &RequestRules) -> impl Iterator<Item = Gauge> + use<> {
    // What the model cannot read back stays for as long as it fits.
    let due = if rules.read_back == ReadBack::Nowhere { FULL } else { NEARLY_FULL };
    let limits = rules.limits;
    let tokens = limits.tokens.map(|limit| Gauge { read: |size| size.tokens, limit, due });
    let bytes = limits.bytes.map(|limit| Gauge { read: |size| size.bytes, limit, due });
    let images = limits.images.map(|limit| Gauge { read: |size| size.images, limit, due: FULL });
    [tokens, bytes, images].into_iter().flatten()
}

/// One batch, while it is cleared.
struct Clearer<'a> {
    state: &'a mut Clearing,
    rules: &'a RequestRules,
    history: &'a History,
    layout: &'a mut RequestLayout,
    last_result: Option<usize>,
    has_cleared: bool,
}

impl Clearer<'_> {
    const fn total(&self) -> RequestSize {
        self.state.meter.total
    }

    fn load(&self, gauge: Gauge, size: RequestSize) -> u64 {
        let amount = (gauge.read)(self.state.meter.calibrated(size));
        amount.saturating_mul(FULL).div_ceil(gauge.limit.max(1))
    }

    fn sum(&self, entries: impl Iterator<Item = usize>) -> RequestSize {
        entries.map(|index| self.state.meter.sizes[index]).sum()
    }

    const fn latest(&self) -> usize {
        self.state.steps.saturating_sub(1)
    }

    fn show(&mut self, index: usize, shown: Shown) {
        self.state.resize(index, measure_mended(self.rules, self.history, index, shown));
        self.layout.shown[index] = shown;
    }

    /// The latest step's results give way only if they are too large for any room that can be made.
    /// But an earlier result that one of them refers to may be cleared.
    fn prepare_latest_step(&mut self, gauge: Gauge) {
        let (rules, mut results) =
            (self.rules, self.history.results(self.latest()).collect::<Vec<_>>());
        for &(index, result) in &results {
            if matches!(self.layout.shown[index], Shown::SameAs(_)) {
                self.layout.show_again(rules, result, index);
                self.show(index, self.layout.shown[index]);
            }
        }
        let least = |it: &Self| it.total().minus(it.state.clearable).minus(it.user_media());
        let without_results = least(self).minus(self.sum(results.iter().map(|it| it.0)));
        if self.load(gauge, without_results) >= FULL {
            return;
        }
        results.retain(|(index, result)| {
            let is_cut_anyway = result.plan().is_some_and(|plan| plan.cut.is_some());
            matches!(self.layout.shown[*index], Shown::Whole | Shown::Preview(_))
                && result.may_change()
                && (is_cut_anyway || !result.is_kept(&rules.settings))
        });
        let size = |it: &Self, index: usize| (gauge.read)(it.state.meter.sizes[index]);
        let is_over = |it: &Self| it.load(gauge, least(it)) > FULL;
        results.sort_by_key(|(index, _)| std::cmp::Reverse(size(self, *index)));
        for &(index, result) in &results {
            if is_over(self) && self.layout.shown[index] == Shown::Whole {
                let quarter = || rules.settings.cut_to(result.text().len() / 4);
                let cut = result.plan().and_then(|plan| plan.cut).unwrap_or_else(quarter);
                self.show(index, as_preview(rules, result, cut));
            }
        }
        // Of very many results, even the previews may be too much. A pointer carries no reminder.
        for (index, result) in results {
            if is_over(self)
                && rules.read_back != ReadBack::Nowhere
                && !result.has_media
                && result.notes().all(str::is_empty)
                && result.separate_reminder().is_none()
                && size(self, index) > (gauge.read)(self.state.pointer).saturating_mul(2)
            {
                self.show(index, Shown::Pointer);
            }
        }
    }

    fn user_media(&self) -> RequestSize {
        let Candidates { screenshots, attachments, .. } = &self.state.candidates;
        self.sum(screenshots.iter().chain(attachments).copied())
    }

    fn clear(&mut self, gauge: Gauge) {
        if self.load(gauge, self.total()) <= gauge.due {
            return;
        }
        if self.load(gauge, self.total()) > FULL {
            self.clear_screenshots(gauge);
        }
        let clearable = self.load(gauge, self.state.clearable);
        if self.has_cleared
            || clearable >= LEAST_FREED
            || clearable > 0 && self.load(gauge, self.total()) > FULL
        {
            self.clear_old_steps(gauge);
        }
        if self.load(gauge, self.total()) > FULL {
            let target = gauge.due.saturating_mul(3) / 4;
            let is_over = |it: &Self| it.load(gauge, it.total()) > target;
            self.take_while(gauge, |it| &mut it.screenshots, is_over);
            self.take_while(gauge, |it| &mut it.attachments, is_over);
        }
    }

    fn clear_screenshots(&mut self, gauge: Gauge) {
        let screenshots = &self.state.candidates.screenshots;
        let older = screenshots.len().saturating_sub(KEPT_SCREENSHOTS);
        if self.load(gauge, self.sum(screenshots.iter().copied())) > MANY_SCREENSHOTS && older > 0 {
            let is_over = |it: &Self| it.state.candidates.screenshots.len() > KEPT_SCREENSHOTS;
            self.take_while(gauge, |it| &mut it.screenshots, is_over);
        }
    }

    fn clear_old_steps(&mut self, gauge: Gauge) {
        let latest = self.sum(self.history.step_range(self.latest()));
        let unclearable = self.load(gauge, self.total().minus(self.state.clearable).minus(latest));
        let room = gauge.due.saturating_sub(unclearable);
        let share = |percent| unclearable.saturating_add(room.saturating_mul(percent) / 100);
        let old_steps_exceed = |it: &Self, percent| {
            it.load(gauge, it.total().minus(latest)) > share(percent)
                || it.load(gauge, it.total()) > gauge.due
        };

        self.take_while(
            gauge,
            |it| &mut it.results,
            |it| it.load(gauge, it.total()) > share(AFTER_POINTERS),
        );
        if old_steps_exceed(self, FOLD_FROM) {
            self.take_while(
                gauge,
                |it| &mut it.reasoning,
                |it| old_steps_exceed(it, AFTER_FOLDING),
            );
        }
        if old_steps_exceed(self, FOLD_FROM) {
            self.fold_while(gauge, |it| old_steps_exceed(it, AFTER_FOLDING));
            // The note takes room too.
            while self.fold_while(gauge, |it| it.load(gauge, it.total()) > gauge.due) {}
        }
    }

    /// Clears the oldest of one kind of candidate. Those that take none of what `gauge` reads stay.
    fn take_while(
        &mut self,
        gauge: Gauge,
        queue: fn(&mut Candidates) -> &mut VecDeque<usize>,
        is_over: impl Fn(&Self) -> bool,
    ) {
        let mut spared = Vec::new();
        while is_over(self)
            && let Some(index) = queue(&mut self.state.candidates).pop_front()
        {
            let entry = &self.history.entries[index];
            if matches!(self.layout.shown[index], Shown::Folded | Shown::Dropped) {
                continue;
            }
            if (gauge.read)(self.state.meter.sizes[index]) == 0 {
                spared.push(index);
                continue;
            }
            let step_start = self.history.step_range(entry.step).start;
            self.show(
                index,
                match entry.kind {
                    EntryKind::Thinking(_) => Shown::Dropped,
                    _ if self.layout.shown[step_start] == Shown::Folded => Shown::Folded,
                    _ => Shown::Pointer,
                },
            );
            self.last_result = self.last_result.max(entry.result().map(|_| index));
            self.has_cleared = true;
        }
        spared.into_iter().rev().for_each(|it| queue(&mut self.state.candidates).push_front(it));
    }

    /// Returns whether it folded any step.
    fn fold_while(&mut self, gauge: Gauge, is_over: impl Fn(&Self) -> bool) -> bool {
        let (history, previous) = (self.history, self.layout.current_fold());
        // A note for a few small steps would take more than they do.
        let too_small = (gauge.read)(self.state.pointer).saturating_mul(4);
        if previous.is_none() && (gauge.read)(self.state.clearable) <= too_small {
            return false;
        }
        let mut steps = Vec::new();
        while is_over(self)
            && (gauge.read)(self.state.clearable) > 0
            && let Some(step) = self.state.candidates.steps.pop_front()
        {
            for index in history.step_range(step) {
                if is_folded_with_step(&history.entries[index])
                    || self.layout.shown[index] == Shown::Pointer
                {
                    self.show(index, Shown::Folded);
                }
            }
            self.last_result =
                self.last_result.max(history.results(step).next_back().map(|it| it.0));
            steps.push(step);
        }
        let Some(&last) = steps.last() else { return false };
        if let Some(previous) = previous {
            self.layout.folds[previous].note_at = None;
        }
        let mut names = stand_in::fold_names(history, self.layout.folds.last());
        let name = names.find(|it| it.0 == last).map(|it| it.1).unwrap_or_default();
        let earlier = previous.map(|previous| &self.layout.folds[previous].terms_key);
        let terms_key = output_name(&format!("{name} {steps:?} {earlier:?}"));
        let note_at = Some(self.place_for_note(last));
        let (number, path) = (self.layout.folds.len(), self.rules.planned_path(&name));
        self.layout.folds.push(Fold { steps, previous, name, terms_key, note_at });
        let note =
            stand_in::for_folds(self.rules, history, &self.layout.folds, number, path.as_deref());
        let note = RequestSize::of_text(self.rules.token_counter, &note).plus(RequestSize::FRAME);
        self.state.meter.total = self.total().minus(self.state.note).plus(note);
        self.state.note = note;
        self.has_cleared = true;
        true
    }

    /// The note joins the first result after the folded steps. A message of its own would put two
    /// user messages in a row, or one after a result, and some providers refuse both.
    fn place_for_note(&self, last_folded: usize) -> usize {
        let later = self.history.step_range(last_folded).end..self.layout.shown.len();
        let takes_note = |result: &ResultEntry| result.may_change() && result.call.is_some();
        let is_result =
            |&index: &usize| self.history.entries[index].result().is_some_and(takes_note);
        later.clone().find(is_result).unwrap_or(later.end.saturating_sub(1))
    }
}
