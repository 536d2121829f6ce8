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
}
