//! Follows a host that changes its history, so that no result is counted twice and what the model
//! can no longer see is forgotten.

use std::collections::{HashMap, HashSet, VecDeque};

use super::entry::{Body, Entry};
use super::history::History;
use super::outcome::{Edits, Form, Outcome, args_text};
use crate::text::char_count;

/// What had been counted in the messages that the host has taken back.
#[derive(Default)]
pub(super) struct Rewrite {
    results: HashMap<[String; 3], VecDeque<(Box<Outcome>, Place)>>,
    heard: HashSet<String>,
    lost: Option<Place>,
}

/// A step, and how many steps its turn had judged once it was.
pub(super) type Place = (usize, u64);

impl Rewrite {
    /// Takes all but the first `unchanged` messages out of `history`.
    pub(super) fn begin(history: &mut History, unchanged: usize) -> Self {
        let steps = (unchanged..history.message_count()).flat_map(|at| history.parts(at));
        let places: Vec<_> = steps.map(|it| (it.step, history.step(it.step).judged_as)).collect();
        let mut rewrite = Self::default();
        for (Entry { body, .. }, place) in history.truncate(unchanged).into_iter().zip(places) {
            match body {
                Body::Result(it) => {
                    rewrite.results.entry(identity(&it)).or_default().push_back((it, place));
                }
                Body::Said(said) => drop(rewrite.heard.insert(said.content.output.to_string())),
                _ => {}
            }
        }
        rewrite
    }

    /// Marks what `step` holds again as counted.
    pub(super) fn recognise(&mut self, history: &mut History, step: usize, max_chars: usize) {
        if self.results.is_empty() && self.heard.is_empty() {
            return;
        }
        let mut judged_as = None;
        for entry in history.entries_mut(step) {
            match &mut entry.body {
                Body::Result(new) if new.edits.is_none() => {
                    judged_as = self.carry_over(new, max_chars).or(judged_as);
                }
                Body::Said(said) => {
                    said.is_heard |= self.heard.contains(&said.content.output.to_string());
                }
                _ => {}
            }
        }
        if let Some(judged_as) = judged_as {
            history.set_judged_as(step, judged_as);
        }
    }

    fn carry_over(&mut self, new: &mut Outcome, max_chars: usize) -> Option<u64> {
        // A host shortens or marks a result. One that grew this much is another with the same id.
        let most = |old: &Outcome| char_count(&*old.own.text()).saturating_add(max_chars);
        let olds = self.results.get_mut(&identity(new))?;
        olds.front().filter(|(old, _)| char_count(&*new.own.text()) <= most(old))?;
        let (old, place) = olds.pop_front()?;
        let mut edits = old.edits.unwrap_or_default();
        let holds_our_edits = new.has_reminder() || matches!(new.form, Form::Preview(_));
        if new.name != old.name {
            self.lost = self.lost.max(Some(place).filter(|_| !holds_our_edits));
            edits = Edits { note: edits.note, ..Edits::default() };
        } else if holds_our_edits {
            (edits.before, edits.after) = Default::default();
        }
        new.edits = Some(edits);
        Some(place.1)
    }

    /// The latest place at which a result was replaced or left out.
    pub(super) fn lost(self) -> Option<Place> {
        let left_out = self.results.into_values().flatten().map(|(_, place)| place);
        left_out.chain(self.lost).max_by_key(|&(step, judged_as)| (step, judged_as))
    }
}

/// Ids may repeat, so the call is part of it.
fn identity(outcome: &Outcome) -> [String; 3] {
    let args = outcome.call.as_ref().map(|call| args_text(call).into_owned());
    [outcome.id.clone(), outcome.tool().to_owned(), args.unwrap_or_default()]
}
