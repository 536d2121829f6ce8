//! Counts the steps of each kind of loop.
//!
//! Steps are counted, not calls, since a model decides once a step and can heed a reminder only
//! then. A step is as good as its best call.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::ladder::{Ladder, Pattern, Verdict};
use super::seen::hex_list;

/// A run remembers this many of its calls, to name its pattern and to refuse them.
const MAX_RUN_CALLS: usize = 256;

/// The key of every call whose arguments were cut off or could not be read.
pub(super) const BAD_ARGUMENTS: u64 = u64::from_be_bytes(*b"cut off.");

/// What a call brought, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gain {
    /// Nothing, or only a changed answer, from a call that is declared to poll.
    #[default]
    Poll,
    /// An answer that this call had got before.
    Repeat,
    /// A failure that other arguments had met before.
    SameError,
    /// Only what other calls had brought before.
    Stale,
    /// A new answer to a call that was just made, or one that differs only in its stamps.
    Changed,
    /// Anything else that is new, useful or not.
    Progress,
}

/// What was found out about one call.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(super) struct Finding {
    /// `None` is a call that cannot be compared.
    pub(super) key: Option<u64>,
    pub(super) gain: Gain,
    /// The model had not had this answer to this call, or had lost it.
    pub(super) is_new: bool,
    pub(super) is_failure: bool,
    /// It slept, or was told that work is still running.
    pub(super) waits: bool,
    /// It changed nothing, so it is no reason to try a failed call again.
    pub(super) only_looks: bool,
    /// Making it twice in a step is not meant.
    pub(super) dedupe: bool,
}

/// The findings of the open step, taken together.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(super) struct Findings {
    /// How many calls it has had.
    judged: usize,
    gain: Gain,
    pub(super) has_new: bool,
    waits: bool,
    has_known_failure: bool,
    has_new_failure: bool,
    may_have_changed_something: bool,
    last_call: Option<u64>,
    calls: Vec<u64>,
    /// The last call that had a new answer, and those after it.
    calls_since_new: Vec<u64>,
    /// How often each of `calls_since_new` was made.
    rounds: HashMap<u64, u64>,
    most_rounds: u64,
}

impl Findings {
    pub(super) const fn is_empty(&self) -> bool {
        self.judged == 0
    }

    pub(super) fn add(&mut self, finding: Finding) {
        let Finding { key, gain, is_new, is_failure, waits, only_looks, dedupe } = finding;
        self.judged = self.judged.saturating_add(1);
        self.gain = self.gain.max(gain);
        self.has_new |= is_new;
        self.waits |= waits;
        self.has_known_failure |= is_failure && matches!(gain, Gain::Repeat | Gain::SameError);
        self.has_new_failure |= is_failure && gain > Gain::SameError;
        self.may_have_changed_something |= gain >= Gain::Changed && !only_looks;
        self.last_call = key;
        if is_new {
            (self.calls_since_new, self.rounds) = Default::default();
        }
        let Some(key) = key.filter(|_| gain != Gain::Poll && !waits) else { return };
        remember(&mut self.calls, key);
        remember(&mut self.calls_since_new, key);
        if dedupe {
            let rounds = self.rounds.entry(key).or_default();
            *rounds = rounds.saturating_add(1);
            self.most_rounds = self.most_rounds.max(*rounds);
        }
    }
}

fn remember(calls: &mut Vec<u64>, key: u64) {
    if calls.len() < MAX_RUN_CALLS && !calls.contains(&key) {
        calls.push(key);
    }
}

/// The steps in a row that are certainly a loop: each call got an answer that it had got before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Run {
    pub(super) steps: u64,
    /// The number of its first step.
    pub(super) began: u64,
    /// Its calls, whose answers nothing is known to have changed since.
    #[serde(with = "hex_list")]
    pub(super) calls: Vec<u64>,
    /// While its only step is one that had a new answer, all the calls of that step.
    #[serde(with = "hex_list")]
    opening: Vec<u64>,
    /// A step has begun with a call that the run already had.
    came_round: bool,
}

impl Run {
    fn after(mut self, step: &Findings, number: u64) -> Self {
        let empty = Self { began: number, ..Self::default() };
        // Once time has passed, the same question is worth asking again.
        if step.waits {
            return empty;
        }
        if step.has_new {
            let (calls, opening) = (step.calls_since_new.clone(), step.calls.clone());
            return Self { steps: (!opening.is_empty()).into(), calls, opening, ..empty };
        }
        let Some(first) = step.calls.first() else { return self };
        let comes_round = self.opening.contains(first) || self.calls.contains(first);
        // The step that had a new answer is part of the loop only if it is what gets repeated.
        if !self.opening.is_empty() && !comes_round {
            self = empty;
        }
        self.opening.clear();
        self.came_round |= comes_round;
        self.steps = self.steps.saturating_add(1);
        step.calls.iter().for_each(|&key| remember(&mut self.calls, key));
        self
    }

    fn verdict(&self, ladder: Ladder) -> Verdict {
        let pattern = match self.calls[..] {
            [BAD_ARGUMENTS] => Pattern::BadArguments,
            [] | [_] => Pattern::SameCall,
            _ => Pattern::Cycle,
        };
        let verdict = ladder.verdict(pattern, self.steps);
        // Going over a few old checks once each is how work is verified.
        let is_verifying = pattern == Pattern::Cycle && verdict.level == 1 && !self.came_round;
        if is_verifying { Verdict { level: 0, ..verdict } } else { verdict }
    }
}

/// Each count is of steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Counts {
    pub(super) run: Run,
    /// The last step that made progress, and all after it.
    pub(super) since_progress: u64,
    /// Those that met a failure, new at first and then known, with no new answer of another kind between.
    pub(super) errors: u64,
    /// The same, but there may be new answers between, from calls that only look.
    pub(super) errors_since_change: u64,
    /// Those that brought nothing unseen.
    pub(super) stalls: u64,
    /// Those that got a changed answer, with the step that first made the call.
    pub(super) changes: u64,
    pub(super) waits: u64,
    /// The call that the last step ended with, if it can be compared.
    #[serde(with = "hex_list")]
    pub(super) last_call: Vec<u64>,
}

impl Counts {
    /// The counts after one more step, whose number is `number`.
    pub(super) fn after(&self, step: &Findings, number: u64) -> Self {
        let plus = |count: u64, counts: bool| count.saturating_add(counts.into());
        let is_progress = step.gain == Gain::Progress;
        let is_unseen = step.gain >= Gain::Changed;
        let is_stall = !is_unseen && step.gain != Gain::Poll;
        let is_wait = step.waits && step.gain == Gain::Repeat;
        let failures = |count: u64, starts_again: bool| {
            if step.has_new_failure || starts_again || is_wait {
                step.has_new_failure.into()
            } else {
                plus(count, step.has_known_failure)
            }
        };
        Self {
            run: self.run.clone().after(step, number),
            since_progress: if is_progress { 1 } else { plus(self.since_progress, true) },
            errors: failures(self.errors, step.gain > Gain::SameError),
            errors_since_change: failures(
                self.errors_since_change,
                step.may_have_changed_something,
            ),
            stalls: if is_unseen || is_wait { 0 } else { plus(self.stalls, is_stall) },
            changes: if is_progress { 1 } else { plus(self.changes, step.gain == Gain::Changed) },
            waits: if is_unseen { step.waits.into() } else { plus(self.waits, is_wait) },
            last_call: step.last_call.into_iter().collect(),
        }
    }

    /// The verdict on `step`, which these counts include.
    pub(super) fn verdict(&self, step: &Findings, ladder: Ladder) -> Verdict {
        let is_certain = step.gain == Gain::Repeat && !step.waits && !step.has_new;
        let certain = if is_certain { self.run.verdict(ladder) } else { Verdict::NONE };
        let (pattern, count) = self.doubt(step);
        match ladder.doubtful_stop(pattern, self.since_progress) {
            Some(verdict) if !certain.stop => verdict,
            _ if certain.level > 0 => certain,
            _ => ladder
                .reminder(pattern, count)
                .or(self.other_stall(step, ladder))
                .unwrap_or(certain),
        }
    }

    /// The kind of doubt that `step` adds to, with its count. A count of 0 is never told.
    const fn doubt(&self, step: &Findings) -> (Pattern, u64) {
        match step.gain {
            Gain::Poll => (Pattern::Waiting, 0),
            Gain::Repeat if step.waits => (Pattern::Waiting, self.waits),
            Gain::Repeat | Gain::SameError if step.has_known_failure => {
                (Pattern::SameError, self.errors)
            }
            Gain::Repeat | Gain::SameError | Gain::Stale => (Pattern::Stalled, self.stalls),
            Gain::Changed => (Pattern::ChangingAnswers, self.changes),
            Gain::Progress => (Pattern::Stalled, 0),
        }
    }

    /// Two more kinds of stall: a known failure among other steps, and a batch of calls that one
    /// step makes several times over.
    fn other_stall(&self, step: &Findings, ladder: Ladder) -> Option<Verdict> {
        let [first, ..] = ladder.remind;
        if step.most_rounds >= first {
            let count = step.most_rounds;
            return Some(Verdict { pattern: Pattern::Stalled, count, level: 1, stop: false });
        }
        // Many errors in a row have reminders of their own.
        let is_among_others = self.doubt(step).0 == Pattern::SameError && self.errors < first;
        let mut counts =
            [self.stalls, self.errors_since_change].into_iter().filter(|_| is_among_others);
        counts.find_map(|count| ladder.reminder(Pattern::Stalled, count))
    }
}
