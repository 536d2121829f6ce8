//! The default policy: count the steps for which the turn has learned nothing.
//!
//! A call is *news* unless this turn has seen the same call get the same answer, or the same tool
//! hit the same wall. News starts a new run; a step without news lengthens the run by one. Steps
//! are counted, not calls, since a model decides once per step and can heed a reminder only then.

use serde::{Deserialize, Serialize};

use super::ladder::{Ladder, Pattern, Verdict};
use super::seen::Seen;

/// A run remembers this many of its calls, to name its pattern and to refuse them.
const RUN_CALLS: usize = 256;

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
    step: StepSoFar,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Run {
    steps: u64,
    #[serde(with = "super::snapshot::hashes")]
    calls: Vec<u64>,
    /// The wall that the run's news hit, so that hitting it again continues from there.
    #[serde(with = "super::snapshot::hashes")]
    opening_wall: Vec<u64>,
    only_walls: bool,
    /// No step has followed the news yet.
    fresh: bool,
    /// A step has begun with a call that the run already had.
    came_round: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct StepSoFar {
    counted: bool,
    had_news: bool,
}

impl Progress {
    pub(super) fn begin_step(&mut self) {
        self.step = StepSoFar::default();
    }

    /// The count that `call` would reach by repeating the current run, if it is part of it.
    pub(super) fn count_if_repeated(&self, call: u64) -> Option<u64> {
        let next = self.run.steps.saturating_add((!self.step.counted).into());
        self.run.calls.contains(&call).then_some(next)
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
        let first_in_step = !std::mem::replace(&mut self.step.counted, true);
        if is_news {
            self.start_run(wall);
        } else if first_in_step {
            self.lengthen_run(call, wall);
        }
        self.run.only_walls &= wall.is_some();
        if self.run.calls.len() < RUN_CALLS {
            self.run.calls.extend(call.filter(|call| !self.run.calls.contains(call)));
        }
        if call.is_some() && self.latest == call.as_slice() {
            self.latest_steps = self.latest_steps.saturating_add(first_in_step.into());
        } else {
            call.as_slice().clone_into(&mut self.latest);
            self.latest_steps = 1;
        }

        let mut no_news = ladder.verdict(self.run.pattern(), self.run.steps);
        // Going over a few old checks once each is how work is verified.
        if no_news.pattern == Pattern::Cycle && no_news.level == 1 && !self.run.came_round {
            no_news.level = 0;
        }
        let runaway = ladder.verdict(Pattern::ChangingAnswers, self.latest_steps);
        if runaway.severity() > no_news.severity() { runaway } else { no_news }
    }

    /// For news from a call that is itself not counted.
    pub(super) fn end_run(&mut self) {
        self.run = Run { only_walls: true, ..Run::default() };
    }

    fn start_run(&mut self, wall: Option<[u64; 2]>) {
        if !std::mem::replace(&mut self.step.had_news, true) {
            self.run.calls.clear();
        }
        self.run.steps = 1;
        self.run.fresh = true;
        self.run.came_round = false;
        self.run.only_walls = true;
        self.run.opening_wall.clear();
        self.run.opening_wall.extend(wall.into_iter().flatten());
    }

    /// The step that brought the news is part of the run only if it is what gets repeated.
    fn lengthen_run(&mut self, call: Option<u64>, wall: Option<[u64; 2]>) {
        let run = &mut self.run;
        run.came_round |= call.is_some_and(|call| run.calls.contains(&call));
        let repeats_run = run.came_round
            || wall.into_iter().flatten().any(|hash| run.opening_wall.contains(&hash));
        if std::mem::take(&mut run.fresh) && !repeats_run {
            self.end_run();
        }
        self.run.steps = self.run.steps.saturating_add(1);
    }
}

impl Run {
    fn pattern(&self) -> Pattern {
        match (self.calls.len(), self.only_walls) {
            (..=1, _) => Pattern::SameCall,
            (_, true) => Pattern::SameError,
            (_, false) => Pattern::Cycle,
        }
    }
}
