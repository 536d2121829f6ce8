//! What a looping model is told.

use serde::Serialize;

use crate::repeats::{Pattern, Verdict};
use crate::text::label;

const OPEN: &str = "<system-reminder>";
const CLOSE: &str = "</system-reminder>";

const ADVICE: [&str; 3] = [
    "What do you expect to learn by doing it again? Say so in a sentence. If the answer is nothing \
     new, use what you already have, or try something different.",
    "More of the same will not help. Pick one of these, say which, and do it: (a) test the \
     assumption behind your approach with a different, cheap check; (b) ask the user for what you \
     are missing; (c) conclude from what you know, and say what is still unsure.",
    "Stop using tools. Give your final answer now, in plain text: what you found, what you tried, \
     what is in the way, and what you need from the user.",
];

/// The result of a repeat that was not run.
pub const REFUSED_REPEAT_TEXT: &str =
    "This call was not run, because it repeats one whose answer you already have.";

pub(super) const REFUSED_AFTER_STOP_TEXT: &str = "This call was not run, because the turn has been \
    stopped. Give your final answer now, in plain text, without tools.";

/// For a host to end the turn with, when the model still calls tools after the stop.
pub const STOPPED_TEXT: &str = "I was stopped because I kept repeating tool calls without getting \
    anywhere, and I have no final answer. Please tell me how to go on, or rephrase the request.";

/// For a duplicate whose step was abandoned before its original had a result.
pub const LOST_RESULT_TEXT: &str =
    "This call duplicates another in the same step, which never returned a result.";

/// A message that tells the model that it is looping.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reminder {
    /// 1 asks a question, 2 forces a choice, and 3 asks for the final answer.
    pub level: u8,
    /// How long the loop is.
    pub count: u64,
    /// The kind of loop.
    pub pattern: Pattern,
    /// The message, in `<system-reminder>` tags.
    pub text: String,
}

impl Reminder {
    pub(super) fn new(verdict: Verdict, tool: &str, custom: Option<&[String; 3]>) -> Option<Self> {
        let Verdict { level, count, pattern, .. } = verdict;
        let rung = usize::from(level).checked_sub(1)?;
        let tool = label(tool);
        let body = match custom {
            Some(texts) => {
                texts.get(rung)?.replace("{count}", &count.to_string()).replace("{tool}", &tool)
            }
            None => format!("{} {}", observation(verdict, &tool), ADVICE.get(rung)?),
        };
        // A host's own texts come with their tags.
        let text = match body.trim() {
            tagged if tagged.starts_with(OPEN) && tagged.ends_with(CLOSE) => tagged.to_owned(),
            _ => format!("{OPEN}\n{body}\n{CLOSE}"),
        };
        Some(Self { level, count, pattern, text })
    }
}

fn observation(Verdict { pattern, count, level, .. }: Verdict, tool: &str) -> String {
    match pattern {
        Pattern::SameCall => {
            format!("You have called {tool} {count} times in a row with the same arguments.")
        }
        Pattern::Cycle => format!(
            "For {count} steps in a row, your calls (the latest to {tool}) have returned only what \
             you have already seen."
        ),
        Pattern::SameError => format!(
            "For {count} steps in a row, your calls to {tool} have hit the same error, although \
             their arguments differ."
        ),
        Pattern::ChangingAnswers => format!(
            "You have called {tool} {count} times in a row with the same arguments. The answer \
             keeps changing, but the calls show no sign of ending."
        ),
        // agent-core has constants for the first and third texts, so they cannot vary.
        Pattern::Consecutive if level == 2 => {
            format!("You have made this same call {count} times in a row.")
        }
        Pattern::Consecutive => "You keep making this same call.".to_owned(),
    }
}
