//! The default policy: count the steps for which the turn has learned nothing.
//!
//! A call is *news* unless this turn has seen the same call get the same answer, or the same tool
//! hit the same wall. News starts a new run; a step without news lengthens the run by one. Steps
//! are counted, not calls, since a model decides once per step and can heed a reminder only then.

use serde::{Deserialize, Serialize};

use super::ladder::{Doubt, Ladder, Pattern, Verdict};
use super::run::Run;
use super::seen::{Clock, Novelty, Seen};

/// What one call brought.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    /// `None` is a call that cannot be compared.
    pub(super) call: Option<u64>,
    pub(super) wall: Option<[u64; 2]>,
    pub(super) novelty: Novelty,
    pub(super) doubt: Doubt,
}

impl Sighting {
    pub(super) const fn of(call: Option<u64>, novelty: Novelty) -> Self {
        Self { call, wall: None, novelty, doubt: Doubt::None }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Progress {
    seen: Seen<8_192>,
    run: Run,
    /// The latest call, and for how many steps in a row it has been the only one.
    #[serde(with = "super::snapshot::hashes")]
    latest: Vec<u64>,
    latest_steps: u64,
    #[serde(default)]
    clock: Clock,
    #[serde(skip)]
    step: Step,
    #[serde(skip)]
    step_is_doubtful: bool,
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
        (self.step, self.step_is_doubtful) = (Step::Empty, false);
    }

    pub(super) const fn clock(&self) -> Clock {
        self.clock
    }

    pub(super) fn is_latest(&self, call: u64) -> bool {
        self.latest == [call]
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

    pub(super) fn has(&self, hash: u64) -> bool {
        self.seen.has(hash)
    }

    /// Remembers `hash`, and says what it was to the model.
    pub(super) fn recall(&mut self, hash: u64) -> Novelty {
        self.seen.recall(hash, self.clock)
    }

    /// Remembers something that losing sight of does not make news again, and says if it was new.
    pub(super) fn is_first_time(&mut self, hash: u64) -> bool {
        self.recall(hash) == Novelty::New
    }

    pub(super) fn count(&mut self, sighting: Sighting, ladder: Ladder) -> Verdict {
        let Sighting { call, wall, novelty, doubt } = sighting;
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
        if doubt != Doubt::None
            && self.step == Step::NoNews
            && !std::mem::replace(&mut self.step_is_doubtful, true)
        {
            self.run.doubt(ladder.delay(doubt));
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
