//! Follows a host that changes its history between requests, as by compacting it.
//!
//! The messages from the first changed one on are read anew. What had been counted in them must not
//! be counted twice, and what the model can no longer see must be forgotten.

use std::collections::{HashMap, VecDeque};

use super::entry::{Entry, EntryKind};
use super::result::{ResultEntry, ResultForm};
use crate::step::Plan;

/// What had been counted in the messages that the host has taken back.
#[derive(Default)]
pub(super) struct Rewrite {
    results: HashMap<ResultIdentity, VecDeque<Box<ResultEntry>>>,
    /// By what was said.
    user_plans: HashMap<String, VecDeque<Plan>>,
    has_lost_a_result: bool,
}

/// Ids may repeat, so the call is part of it.
#[derive(PartialEq, Eq, Hash)]
struct ResultIdentity {
    id: String,
    tool: String,
    args: String,
}

impl ResultIdentity {
    fn of(result: &ResultEntry) -> Self {
        let args = result.call.as_ref().map(|call| call.args_text().into_owned());
        Self {
            id: result.id.clone(),
            tool: result.tool().to_owned(),
            args: args.unwrap_or_default(),
        }
    }
}

impl Rewrite {
    pub(super) fn of(removed: Vec<Entry>) -> Self {
        let mut rewrite = Self::default();
        for entry in removed {
            match entry.kind {
                EntryKind::Result(result) if result.counted.is_some() => {
                    rewrite
                        .results
                        .entry(ResultIdentity::of(&result))
                        .or_default()
                        .push_back(result);
                }
                EntryKind::User(user) => {
                    rewrite
                        .user_plans
                        .entry(user.content.to_string())
                        .or_default()
                        .extend(user.plan);
                }
                _ => {}
            }
        }
        rewrite
    }

    /// Marks those of the `entries` that are back again as counted. Returns whether any result is
    /// not back, or not as it was.
    pub(super) fn carry_over(mut self, entries: &mut [Entry], max_chars: usize) -> bool {
        if self.results.is_empty() && self.user_plans.is_empty() {
            return false;
        }
        for entry in entries {
            match &mut entry.kind {
                EntryKind::Result(new) if new.counted.is_none() => {
                    self.carry_result(new, max_chars);
                }
                EntryKind::User(user) if user.plan.is_none() => {
                    let plans = self.user_plans.get_mut(&user.content.to_string());
                    user.plan = plans.and_then(VecDeque::pop_front);
                }
                _ => {}
            }
        }
        self.has_lost_a_result || self.results.values().any(|left| !left.is_empty())
    }

    fn carry_result(&mut self, new: &mut Box<ResultEntry>, max_chars: usize) {
        // A host shortens or marks a result. One that grew by more than a result may take is
        // another that has the same id.
        let bytes = new.text().len();
        let is_same =
            |old: &mut Box<ResultEntry>| bytes <= old.text().len().saturating_add(max_chars);
        let olds = self.results.get_mut(&ResultIdentity::of(new));
        let Some(old) = olds
            .and_then(|olds| olds.front_mut().is_some_and(is_same).then(|| olds.pop_front())?)
        else {
            return;
        };
        if old.form == ResultForm::Page && !new.is_cleared() {
            *new = old;
            return;
        }
        let mut counted = old.counted.unwrap_or_default();
        let holds_our_edits = new.has_earlier_notes() || matches!(new.form, ResultForm::Preview(_));
        if holds_our_edits || new.name != old.name {
            self.has_lost_a_result |= !holds_our_edits;
            counted.plan = Plan::default();
        }
        new.counted = Some(counted);
    }
}
