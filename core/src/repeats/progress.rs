//! The default policy: count the steps for which the turn has learned nothing.
//!
//! A call is *news* unless this turn has seen the same call get the same answer, or the same tool
//! hit the same wall. News starts a new run; a step without news lengthens the run by one. Steps
//! are counted, not calls, since a model decides once per step and can heed a reminder only then.

use serde::{Deserialize, Serialize};

use super::ladder::{Ladder, Pattern, Verdict};
use super::run::Run;
use super::seen::{Clock, Novelty, Seen};

/// What one call brought, as hashes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    pub(super) call_and_answer: u64,
    pub(super) wall: Option<[u64; 2]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Progress {
    seen: Seen,
    run: Run,
    /// The latest call, and for how many steps in a row it has been the only one.
    #[serde(with = "super::snapshot::hashes")]
    latest: Vec<u64>,
    latest_steps: u64,
    #[serde(default)]
    clock: Clock,
    #[serde(skip)]
    step: Step,
}

/// What the open step has come to so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Step {
    #[default]
    Empty,
    NoNews,
    /// Its only news is what the model had lost.
    Refetch,
    News,
}

impl Progress {
    pub(super) fn begin_step(&mut self) {
        self.step = Step::Empty;
    }

    pub(super) const fn steps(&self) -> u64 {
        self.clock.step
    }

    /// Numbers the open step, as its first call is judged.
    pub(super) const fn number_step(&mut self) {
        self.clock.step = self.clock.step.saturating_add(1);
    }

    pub(super) fn forget_before(&mut self, steps: u64) {
        let next = steps.min(self.clock.step).saturating_add(1);
        self.clock.visible_from = self.clock.visible_from.max(next);
    }

    pub(super) const fn step_had_news(&self) -> bool {
        matches!(self.step, Step::Refetch | Step::News)
    }

    /// The count that `call` would reach by repeating the current run, if it is part of it and the
    /// model can still see all of that.
    pub(super) fn count_if_repeated(&self, call: u64) -> Option<u64> {
        let is_repeat = self.run.has(call) && self.run.began >= self.clock.visible_from;
        is_repeat.then(|| self.run.steps.saturating_add((self.step == Step::Empty).into()))
    }

    /// Remembers `sighting`, and says what it was to the model.
    pub(super) fn recall(&mut self, sighting: Sighting) -> Novelty {
        let hashes = sighting.wall.into_iter().flatten().chain([sighting.call_and_answer]);
        let mut previous = None;
        let distinct = hashes.filter(|&hash| previous.replace(hash) != Some(hash));
        distinct.map(|hash| self.seen.recall(hash, self.clock)).max().unwrap_or(Novelty::New)
    }

    /// Remembers something that losing sight of does not make news again, and says if it was new.
    pub(super) fn is_first_time(&mut self, hash: u64) -> bool {
        self.seen.recall(hash, self.clock) == Novelty::New
    }

    /// Counts a call. `None` is one that cannot be compared.
    pub(super) fn count(
        &mut self,
        call: Option<u64>,
        wall: Option<[u64; 2]>,
        novelty: Novelty,
        ladder: Ladder,
    ) -> Verdict {
        let (is_first, step) = (self.step == Step::Empty, self.clock.step);
        match novelty {
            Novelty::New => {
                self.run.restart(self.step != Step::News, call.is_some(), step);
                (self.step, self.clock.last_news) = (Step::News, step);
            }
            Novelty::Refetched if self.step != Step::News => {
                self.run.restart(self.step != Step::Refetch, call.is_some(), step);
                self.step = Step::Refetch;
            }
            Novelty::Known if is_first => {
                self.run.lengthen(call, wall, step);
                self.step = Step::NoNews;
            }
            _ => {}
        }
        self.run.add(call, wall, self.step_had_news());
        if call.is_some() && self.latest == call.as_slice() {
            self.latest_steps = self.latest_steps.saturating_add(is_first.into());
        } else {
            call.as_slice().clone_into(&mut self.latest);
            self.latest_steps = 1;
        }

        let no_news = self.run.verdict(ladder);
        let runaway = ladder.verdict(Pattern::ChangingAnswers, self.latest_steps);
        if runaway.severity() > no_news.severity() { runaway } else { no_news }
    }

    /// For news from a call that is itself not counted.
    pub(super) fn end_run(&mut self, novelty: Novelty) {
        (self.run, self.step) = (Run::beginning_at(self.clock.step), Step::News);
        if novelty == Novelty::New {
            self.clock.last_news = self.clock.step;
        }
    }

    /// For news between steps: every count starts again.
    pub(super) fn start_over(&mut self) {
        self.run = Run::beginning_at(self.clock.step.saturating_add(1));
        self.latest.clear();
        self.clock.last_news = self.clock.step;
    }
}
