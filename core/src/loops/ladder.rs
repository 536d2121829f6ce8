//! From a count of steps to a reminder level and a stop.

use serde::Serialize;

/// Steps that may all be honest end the turn only after this many in a row. At a check a minute,
/// that is five hours of waiting.
pub(super) const MAX_DOUBTFUL_STEPS: u64 = 300;

/// A `stop` above the default of 12 raises that limit in proportion.
const DOUBTFUL_STEPS_PER_CERTAIN: u64 = 25;

/// The kind of loop that was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pattern {
    /// One call, getting an answer that it got before.
    SameCall,
    /// Several calls, in any order, each getting an answer that it got before.
    Cycle,
    /// Calls whose arguments were cut off, or could not be read.
    BadArguments,
    /// Replies with no calls, each followed by the user text that followed it before.
    SameReply,
    /// One call several times in a row, under [`Policy::Consecutive`](crate::Policy).
    Consecutive,
    /// Different arguments that meet the same failure. It may be honest work.
    SameError,
    /// One call, again and again, with a new answer each time. It may be honest work.
    ChangingAnswers,
    /// Different calls that bring nothing unseen. It may be honest work.
    Stalled,
    /// Sleeping, or asking after work that is still running. It may be honest work.
    Waiting,
    /// The turn has had its `maxSteps`.
    MaxSteps,
}

impl Pattern {
    /// Whether it may be honest work.
    pub(super) const fn is_doubtful(self) -> bool {
        matches!(self, Self::SameError | Self::ChangingAnswers | Self::Stalled | Self::Waiting)
    }
}

/// What a step calls for.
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

    /// A stop comes with the reminder that asks for the final answer.
    pub(super) const fn stop(pattern: Pattern, count: u64) -> Self {
        Self { pattern, count, level: 3, stop: true }
    }

    pub(crate) const fn severity(self) -> (bool, u8) {
        (self.stop, self.level)
    }
}

/// The counts from which reminders 1, 2 and 3 are sent, and the turn is stopped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ladder {
    pub(crate) remind: [u64; 3],
    pub(crate) stop: u64,
}

impl Ladder {
    /// For `count` steps that are certainly a loop.
    pub(crate) fn verdict(self, pattern: Pattern, count: u64) -> Verdict {
        let level = self.remind.iter().map(|&from| u8::from(count >= from)).sum();
        Verdict { pattern, count, level, stop: count >= self.stop }
    }

    /// For `count` steps that may be honest: reminder 1 once, and reminder 2 each time that the
    /// count has doubled. The likelier a pattern is to be honest, the later it starts.
    pub(super) fn reminder(self, pattern: Pattern, count: u64) -> Option<Verdict> {
        let [first, second, third] = self.remind;
        let [once, again] = match pattern {
            Pattern::SameError => [first, second],
            Pattern::ChangingAnswers => [first, second].map(|it| it.saturating_add(self.stop)),
            _ => [second, third],
        };
        let has_doubled = count.is_multiple_of(again)
            && count.checked_div(again).is_some_and(u64::is_power_of_two);
        let level = if has_doubled { 2 } else { u8::from(count == once) };
        (level > 0).then_some(Verdict { pattern, count, level, stop: false })
    }

    /// The stop, if `count` steps in a row that may be honest are too many.
    pub(super) fn doubtful_stop(self, pattern: Pattern, count: u64) -> Option<Verdict> {
        let limit = self.stop.saturating_mul(DOUBTFUL_STEPS_PER_CERTAIN).max(MAX_DOUBTFUL_STEPS);
        (count >= limit).then_some(Verdict::stop(pattern, count))
    }
}
