//! Counts steps that have no calls: actions written as text, and an automatic "continue".
//!
//! A reply stands for the call, and the user text that follows it for the answer.

use twox_hash::XxHash3_128;

use super::answer::Answer;
use super::expressions::Expressions;
use super::ladder::{Ladder, Pattern, Verdict};
use super::seen::{Clock, Seen, pair};
use super::wording::{Failure, has_wait_command, says_still_running};

/// How a reply sets an action apart from its prose.
const ACTION_MARKS: [&str; 3] = ["```", "</", "Action:"];

static TIME: Expressions = Expressions::new(|| vec![r"\d:\d\d"]);

#[derive(Debug, Default)]
pub(crate) struct RepeatedReplies {
    seen: Seen<1_024>,
    /// The last step, if it was new.
    opening: Option<u64>,
    /// Steps in a row that are certainly a loop.
    repeats: u64,
    /// The last step that was new, and all after it.
    since_new: u64,
}

impl RepeatedReplies {
    pub(crate) fn judge(&mut self, ladder: Ladder, reply: &str, user_text: &str) -> Verdict {
        let is_action =
            reply.starts_with('{') || ACTION_MARKS.iter().any(|mark| reply.contains(mark));
        let answer = Answer::of(user_text, 0);
        let hash = match answer.failure {
            // A scheduler's message is new by its time alone.
            _ if !is_action && TIME.are_in(user_text) => XxHash3_128::oneshot(user_text.as_bytes()),
            Failure::ByExitCode => answer.stampless_hash,
            _ => answer.hash,
        };
        let exchange = pair(pair(0, Answer::of(reply, 0).hash), hash);
        let opening = self.opening.take();
        if !self.seen.add_is_known(exchange, Clock::default()) {
            (self.opening, self.repeats, self.since_new) = (Some(exchange), 1, 1);
            return Verdict::NONE;
        }
        self.since_new = self.since_new.saturating_add(1);
        // "The task is not finished" is a status only if it answers an action.
        if has_wait_command(reply) || is_action && says_still_running(user_text) {
            self.repeats = 0;
            let stop = ladder.doubtful_stop(Pattern::Waiting, self.since_new);
            let verdict = stop.or(ladder.reminder(Pattern::Waiting, self.since_new));
            return verdict.unwrap_or(Verdict::NONE);
        }
        // The step that was new is part of the loop only if it is what gets repeated.
        let is_other = opening.is_some_and(|opening| opening != exchange);
        self.repeats = if is_other { 1 } else { self.repeats.saturating_add(1) };
        let stop = ladder.doubtful_stop(Pattern::Waiting, self.since_new);
        let verdict = ladder.verdict(Pattern::SameReply, self.repeats);
        stop.filter(|_| !verdict.stop).unwrap_or(verdict)
    }
}
