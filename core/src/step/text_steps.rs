//! Plans for steps that have no calls.

use super::plan::Plan;
use super::reminder::Reminder;
use crate::loops::RepeatedReplies;
use crate::options::Policy;
use crate::settings::Settings;

/// Counts the replies without calls that user text follows. A loop of them looks like many turns,
/// so a conversation has one of these throughout.
#[derive(Debug, Default)]
pub(crate) struct TextSteps {
    replies: RepeatedReplies,
    is_stopped: bool,
}

impl TextSteps {
    /// Counts a step. The plan's reminder is to follow `user_text`, and its stop holds only until
    /// the next step.
    pub(crate) fn count(&mut self, settings: &Settings, reply: &str, user_text: &str) -> Plan {
        let mut plan = Plan::default();
        if settings.repeats.policy == Policy::Consecutive {
            return plan;
        }
        let verdict = self.replies.judge(settings.repeats.ladder, reply, user_text);
        let was_stopped = std::mem::replace(&mut self.is_stopped, verdict.stop);
        plan.report(verdict, verdict.stop && !was_stopped, ("", ""));
        if !settings.observe {
            plan.stop_turn = verdict.stop;
            plan.reminder = Reminder::new(verdict, "", settings.reminders.as_ref());
        }
        plan
    }

    /// A step with calls came between, so the count starts again.
    pub(crate) fn on_calls(&mut self) {
        *self = Self::default();
    }
}
