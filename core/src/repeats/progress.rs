//! The default policy: count the steps for which the turn has learned nothing.
//!
//! A call is *news* unless this turn has seen the same call get the same answer, or the same tool
//! hit the same wall. News starts a new run; a step without news lengthens the run by one. Steps
//! are counted, not calls, since a model decides once per step and can heed a reminder only then.

use serde::{Deserialize, Serialize};

use super::ladder::{Ladder, Pattern, Verdict};
use super::run::Run;
use super::seen::Seen;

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
    #[serde(skip)]
    step: Step,
}

/// What the open step has come to so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Step {
    #[default]
    Empty,
    NoNews,
    News,
}

impl Progress {
    pub(super) fn begin_step(&mut self) {
        self.step = Step::Empty;
    }

    pub(super) fn step_had_news(&self) -> bool {
        self.step == Step::News
    }

    /// The count that `call` would reach by repeating the current run, if it is part of it.
    pub(super) fn count_if_repeated(&self, call: u64) -> Option<u64> {
        self.run.has(call).then(|| self.run.steps.saturating_add((self.step == Step::Empty).into()))
    }

    /// Remembers `sighting`, and says whether it was news.
    pub(super) fn is_news(&mut self, sighting: Sighting) -> bool {
        let hashes = sighting.wall.into_iter().flatten().chain([sighting.call_and_answer]);
        let mut previous = None;
        let distinct = hashes.filter(|&hash| previous.replace(hash) != Some(hash));
        distinct.filter(|&hash| self.seen.recall(hash)).count() == 0
    }

    /// Counts a call. `None` is one that cannot be compared.
    pub(super) fn count(
        &mut self,
        call: Option<u64>,
        wall: Option<[u64; 2]>,
        is_news: bool,
        ladder: Ladder,
    ) -> Verdict {
        let is_first = self.step == Step::Empty;
        if is_news {
            self.run.restart(!self.step_had_news(), call.is_some());
            self.step = Step::News;
        } else if is_first {
            self.run.lengthen(call, wall);
            self.step = Step::NoNews;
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
    pub(super) fn end_run(&mut self) {
        (self.run, self.step) = (Run::default(), Step::News);
    }
}
