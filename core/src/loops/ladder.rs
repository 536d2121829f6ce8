//! From a count of repeats to a reminder level and a stop.

use serde::Serialize;

/// The kind of loop that was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pattern {
    /// One call, getting an answer that it got before.
    SameCall,
    /// Several calls, in any order, each getting an answer that it got before.
    Cycle,
    /// Different arguments that hit the same failure.
    SameError,
    /// One call, again and again, with a new answer each time.
    ChangingAnswers,
    /// One call several times in a row, under [`Policy::Consecutive`](crate::Policy).
    Consecutive,
    /// Different calls that bring nothing unseen. It only ever reminds.
    Stalled,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ladder {
    pub(crate) remind: [u64; 3],
    pub(crate) stop: u64,
}

/// How unsure it is that a call failed, or brought nothing, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    None,
    /// It has no flag, but the shell itself complains.
    Shell,
    /// Its wording announces a failure.
    Announced,
    /// Its wording only mentions one, as that of a success may. Or a counter may be its news.
    Mentioned,
}

/// What one call's repetition calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) struct Verdict {
    pub(crate) pattern: Pattern,
    pub(crate) count: u64,
    /// 0 for no reminder.
    pub(crate) level: u8,
    pub(crate) stop: bool,
}

impl Verdict {
    pub(crate) const NONE: Self =
        Self { pattern: Pattern::SameCall, count: 1, level: 0, stop: false };

    pub(crate) const fn severity(self) -> (bool, u8) {
        (self.stop, self.level)
    }
}

impl Ladder {
    pub(crate) fn verdict(self, pattern: Pattern, count: u64) -> Verdict {
        let rung = match pattern {
            // This is usually paging, so its climb begins only where another loop's would end.
            Pattern::ChangingAnswers => count.saturating_sub(self.stop),
            _ => count,
        };
        let level = self.remind.iter().map(|&from| u8::from(rung >= from)).sum();
        Verdict { pattern, count, level, stop: rung >= self.stop }
    }

    /// By how many steps, at most, guesses of this kind delay the stop.
    pub(super) const fn delay(self, doubt: Doubt) -> u64 {
        match doubt {
            Doubt::None => 0,
            Doubt::Shell => self.stop.div_ceil(3),
            Doubt::Announced => self.stop,
            Doubt::Mentioned => u64::MAX,
        }
    }

    /// A delay holds back the stop and the last reminder, but not the first two.
    pub(super) fn delayed_verdict(self, pattern: Pattern, count: u64, delay: u64) -> Verdict {
        let sure = self.verdict(pattern, count.saturating_sub(delay));
        let level = self.verdict(pattern, count).level.min(2).max(sure.level);
        Verdict { count, level, ..sure }
    }

    /// A stall is told one rung late, and now and then, since it may go on for long and be honest.
    /// It never gets the last reminder, which asks for the final answer.
    pub(super) fn stalled(self, count: u64) -> Option<Verdict> {
        let [_, first, again] = self.remind;
        let level = if count.is_multiple_of(again) { 2 } else { (count == first).into() };
        (count > 0 && level > 0).then_some(Verdict {
            pattern: Pattern::Stalled,
            count,
            level,
            stop: false,
        })
    }

    /// For calls that one step has made `rounds` times over.
    pub(super) fn stalled_in_step(self, rounds: u64) -> Option<Verdict> {
        let verdict = Verdict { pattern: Pattern::Stalled, count: rounds, level: 1, stop: false };
        (rounds >= self.remind[0]).then_some(verdict)
    }
}
