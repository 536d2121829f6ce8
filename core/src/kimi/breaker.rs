//! The repeat breaker of kimi-code 2.1.0: what follows a stop, and what it reports of a turn.

use std::collections::HashMap;

use twox_hash::XxHash3_128;

/// The variable that turns off reminders and the stop.
pub const BREAKER_ENV_VAR: &str = "KIMI_CODE_REPEAT_BREAKER";

/// The `stopTurnReason` by which the host tells a parent agent why its subagent ended.
pub const BREAKER_STOP_REASON: &str = "repeat_breaker";

/// The result of any call in the answer step.
pub const ANSWER_STEP_TEXT: &str = "This call was not run: the repeat breaker has stopped the turn, \
    and this last step is for your answer alone. Say in plain text what you found, what is in the \
    way, and what you need.";

/// As the host reads its switches. Any other value leaves the breaker on.
pub(super) fn is_switched_off(value: &str) -> bool {
    ["0", "false", "no", "off"].iter().any(|word| value.trim().eq_ignore_ascii_case(word))
}

/// What the model did with its answer step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnswerOutcome {
    /// It answered.
    Text,
    /// It called a tool, which was refused.
    Vetoed,
}

impl AnswerOutcome {
    /// Its name in the host's telemetry.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Vetoed => "vetoed",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Running,
    /// A call of the open step has stopped the turn.
    Stopping,
    /// The host's loop has been asked for the answer step.
    Asked,
    Answering(AnswerOutcome),
    /// A turn gets one answer step, however it goes on.
    Spent,
}

/// One turn's breaker. After a stop, the model gets one more step, in which no tool runs, so that
/// the turn ends with an answer.
#[derive(Debug, Default)]
pub struct Breaker {
    phase: Phase,
    last_step_of_call: HashMap<u128, u64>,
    repeats: u32,
}

impl Breaker {
    /// A stop in a step that never finished is void.
    pub fn begin_step(&mut self) {
        match self.phase {
            Phase::Stopping => self.phase = Phase::Running,
            Phase::Answering(_) => self.phase = Phase::Answering(AnswerOutcome::Text),
            _ => {}
        }
    }

    /// Takes a call, as canonical text, that is made in `step`. If an earlier step of the turn made
    /// it too, returns how many such repeats the turn has had.
    pub fn count_call(&mut self, call: &str, step: u64) -> Option<u32> {
        let key = XxHash3_128::oneshot(call.as_bytes());
        self.last_step_of_call.insert(key, step).filter(|&last| last != step)?;
        self.repeats = self.repeats.saturating_add(1);
        Some(self.repeats)
    }

    /// Says that a call of the open step has stopped the turn.
    pub fn stop(&mut self) {
        if self.phase == Phase::Running {
            self.phase = Phase::Stopping;
        }
    }

    /// Whether to ask the loop for the answer step, now that a step has finished.
    #[must_use]
    pub fn asks_for_answer(&mut self) -> bool {
        let asks = self.phase == Phase::Stopping;
        if asks {
            self.phase = Phase::Asked;
        }
        asks
    }

    /// Takes the loop's reply: the answer step begins, or it will never come.
    pub fn loop_replied(&mut self, granted: bool) {
        self.phase = if granted { Phase::Answering(AnswerOutcome::Text) } else { Phase::Spent };
    }

    /// Whether a call that is made now is refused with [`ANSWER_STEP_TEXT`].
    #[must_use]
    pub fn refuses_call(&mut self) -> bool {
        let Phase::Answering(outcome) = &mut self.phase else { return false };
        *outcome = AnswerOutcome::Vetoed;
        true
    }

    /// How the step that has finished went, if it was the answer step.
    #[must_use]
    pub fn end_answer(&mut self) -> Option<AnswerOutcome> {
        let Phase::Answering(outcome) = self.phase else { return None };
        self.phase = Phase::Spent;
        Some(outcome)
    }
}
