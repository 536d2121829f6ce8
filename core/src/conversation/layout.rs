//! How each entry of a history is shown in the request.

use std::collections::HashMap;

use super::entry::EntryKind;
use super::history::History;
use super::result::ResultEntry;
use super::setup::{ReadBack, RequestRules};
use crate::event::{Event, EventKind};
use crate::preview::Cut;

/// A shorter result costs little more than the line that would stand for it.
const MIN_REPEATED_BYTES: usize = 1_500;
/// So many copies of a result are shown, since a model that asks again may have lost sight of the first.
const TIMES_SHOWN: usize = 2;

const KEEPS_ITS_SHAPE: &str = "the result is too long, but must keep its shape";
const CANNOT_PAGE: &str = "the result is too long, but the model has no tool to read the rest with";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shown {
    Whole,
    Preview(Cut),
    /// As a line which says that it equals the result at this index.
    SameAs(usize),
    /// As a line which says that it was cleared.
    Pointer,
    /// Not at all: a note stands for its whole step.
    Folded,
    /// Not at all. Only thinking and citations go this way.
    Dropped,
}

/// The steps that one batch has folded.
#[derive(Debug)]
pub(super) struct Fold {
    pub(super) steps: Vec<usize>,
    /// The index of the fold before it, for which its note stands too.
    pub(super) previous: Option<usize>,
    /// Made from the history through its last step, so it is found again under any limits.
    pub(super) name: String,
    /// Made from that, and from which steps each fold so far took.
    pub(super) terms_key: String,
    /// The entry that its note is added to. `None` once a later note stands for it.
    pub(super) note_at: Option<usize>,
}

impl Fold {
    pub(super) fn last_step(&self) -> usize {
        self.steps.last().copied().unwrap_or_default()
    }
}

/// The decisions for the first `steps` steps of a history. They follow from those steps alone.
#[derive(Debug, Default)]
pub(super) struct RequestLayout {
    pub(super) steps: usize,
    /// One for each entry.
    pub(super) shown: Vec<Shown>,
    pub(super) folds: Vec<Fold>,
    /// The server has compacted all that lies before this entry.
    pub(super) first_in_view: usize,
    /// For each long result, by name, how often it came and where it was last shown.
    repeats: HashMap<String, (usize, usize)>,
}

impl RequestLayout {
    /// Decides how the next step is first shown, and says what there is to report of that.
    pub(super) fn add_step(&mut self, rules: &RequestRules, history: &History) -> Vec<Event> {
        let step = self.steps;
        self.steps = step.saturating_add(1);
        let mut events = Vec::new();
        for index in history.step_range(step) {
            let is_stale = step < rules.limits.stale_thinking_steps;
            let shown = match &history.entries[index].kind {
                EntryKind::Thinking(thinking) if is_stale || thinking.is_unsigned => Shown::Dropped,
                EntryKind::Result(result) => {
                    events.extend(why_too_long(rules, result));
                    self.same_as(rules, result, index).unwrap_or_else(|| on_its_own(rules, result))
                }
                EntryKind::Compaction(_) => {
                    self.first_in_view = index;
                    Shown::Whole
                }
                _ => Shown::Whole,
            };
            self.shown.push(shown);
        }
        events
    }

    fn same_as(
        &mut self,
        rules: &RequestRules,
        result: &ResultEntry,
        index: usize,
    ) -> Option<Shown> {
        let is_plain = result.may_change() && result.call.is_some() && !result.has_media;
        if !is_plain || rules.server_clears_results || result.text().len() < MIN_REPEATED_BYTES {
            return None;
        }
        let (times, shown_at) = self.repeats.entry(result.name.clone()).or_insert((0, index));
        *times = times.saturating_add(1);
        let is_in_view = *shown_at >= self.first_in_view
            && matches!(self.shown.get(*shown_at), Some(Shown::Whole | Shown::Preview(_)));
        if *times > TIMES_SHOWN && is_in_view {
            return Some(Shown::SameAs(*shown_at));
        }
        *shown_at = index;
        None
    }

    /// Shows the result at `index` as it would be if no other were like it.
    pub(super) fn show_again(&mut self, rules: &RequestRules, result: &ResultEntry, index: usize) {
        self.shown[index] = on_its_own(rules, result);
        self.repeats.entry(result.name.clone()).and_modify(|(_, shown_at)| *shown_at = index);
    }

    /// The fold whose note is in view, if there is one.
    pub(super) fn current_fold(&self) -> Option<usize> {
        let last = self.folds.len().checked_sub(1)?;
        (self.folds[last].note_at >= Some(self.first_in_view)).then_some(last)
    }
}

fn on_its_own(rules: &RequestRules, result: &ResultEntry) -> Shown {
    let cut = result.plan().and_then(|plan| plan.cut).filter(|_| may_shorten(rules, result));
    cut.map_or(Shown::Whole, |cut| as_preview(rules, result, cut))
}

/// A preview, unless that would save too little.
pub(super) fn as_preview(rules: &RequestRules, result: &ResultEntry, cut: Cut) -> Shown {
    let preview = result.preview(rules, cut, rules.planned_path(&result.text_name));
    preview.map_or(Shown::Whole, |_| Shown::Preview(cut))
}

/// What the model cannot read back is shortened only if a limit was asked for.
fn may_shorten(rules: &RequestRules, result: &ResultEntry) -> bool {
    result.may_change()
        && (rules.read_back != ReadBack::Nowhere || rules.settings.has_given_limit(result.tool()))
}

fn why_too_long(rules: &RequestRules, result: &ResultEntry) -> Option<Event> {
    result.plan()?.cut.filter(|_| !may_shorten(rules, result))?;
    let reason = if result.is_fixed { KEEPS_ITS_SHAPE } else { CANNOT_PAGE }.to_owned();
    Some(Event::new(EventKind::PassedThrough { reason }, result.tool(), &result.id))
}
