//! The steps since the turn last learned something.

use serde::{Deserialize, Serialize};

use super::ladder::{Ladder, Pattern, Verdict};

/// A run remembers this many of its calls, to name its pattern and to refuse them.
const RUN_CALLS: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Run {
    pub(super) steps: u64,
    /// The calls and walls of the step that brought the news, until another step follows.
    #[serde(with = "super::snapshot::hashes")]
    opening: Vec<u64>,
    /// The calls made from the news on, whose answers nothing is known to have changed since.
    #[serde(with = "super::snapshot::hashes")]
    calls: Vec<u64>,
    had_success: bool,
    /// A step has begun with a call that the run already had.
    came_round: bool,
    /// The number of its first step.
    #[serde(default)]
    pub(super) began: u64,
    /// By how many steps its guesses delay the stop.
    #[serde(default)]
    delay: u64,
}

impl Run {
    /// An empty run, for the steps from `began` on.
    pub(super) fn beginning_at(began: u64) -> Self {
        Self { began, ..Self::default() }
    }

    /// Starts again at a call that brought news.
    pub(super) fn restart(&mut self, is_first_news_of_step: bool, is_keyed: bool, step: u64) {
        (self.began, self.delay) = (step, 0);
        if is_first_news_of_step {
            self.opening.clear();
        }
        self.calls.clear();
        (self.steps, self.had_success, self.came_round) = (is_keyed.into(), false, false);
    }

    /// Adds a step that begins with no news. The step that brought the news stays part of the run
    /// only if it is what gets repeated.
    pub(super) fn lengthen(&mut self, call: Option<u64>, wall: Option<[u64; 2]>, step: u64) {
        let opening = std::mem::take(&mut self.opening);
        let is_known = |hash: u64| opening.contains(&hash) || self.has(hash);
        let (came_round, same_wall) =
            (call.is_some_and(is_known), wall.into_iter().flatten().any(is_known));
        if !opening.is_empty() && !came_round && !same_wall {
            *self = Self::beginning_at(step);
        }
        self.came_round |= came_round;
        self.steps = self.steps.saturating_add(1);
    }

    pub(super) fn add(&mut self, call: Option<u64>, wall: Option<[u64; 2]>, in_opening: bool) {
        self.had_success |= wall.is_none();
        if self.calls.len() < RUN_CALLS {
            self.calls.extend(call.filter(|&call| !self.has(call)));
        }
        if in_opening && self.opening.len() < RUN_CALLS {
            self.opening.extend(wall.into_iter().flatten().chain(call));
        }
    }

    /// Notes a step that is a repeat only by a guess, which may delay the stop by `most` steps.
    pub(super) fn doubt(&mut self, most: u64) {
        self.delay = self.delay.saturating_add((self.delay < most).into());
    }

    pub(super) fn has(&self, call: u64) -> bool {
        self.calls.contains(&call)
    }

    pub(super) fn verdict(&self, ladder: Ladder) -> Verdict {
        let pattern = match (self.calls.len() <= 1, self.had_success) {
            (true, _) => Pattern::SameCall,
            (false, false) => Pattern::SameError,
            (false, true) => Pattern::Cycle,
        };
        let verdict = ladder.delayed_verdict(pattern, self.steps, self.delay);
        // Going over a few old checks once each is how work is verified.
        let is_verifying = pattern == Pattern::Cycle && verdict.level == 1 && !self.came_round;
        if is_verifying { Verdict { level: 0, ..verdict } } else { verdict }
    }
}
