//! What a looping model is told.

use serde::Serialize;

use crate::loops::{Fate, Pattern, Verdict};
use crate::options::Placement;
use crate::settings::Settings;
use crate::text::label;

const OPEN: &str = "<system-reminder>";
const CLOSE: &str = "</system-reminder>";

/// A tool's name in a reminder is shorter than this.
const NAME_BYTES: usize = 1_024;
/// A reminder in our own words is shorter than this, but for the name.
const TEXT_BYTES: usize = 1_024;

// Stored histories hold the texts of this file, and are read by them: add to them, but change none.

/// What a reminder opens with.
const OBSERVATIONS: [(Pattern, &str); 10] = [
    (Pattern::SameCall, "You have called {tool} {count} times in a row with the same arguments."),
    (
        Pattern::Cycle,
        "For {count} steps in a row, your calls (the latest to {tool}) have returned only what you \
         have already seen.",
    ),
    (
        Pattern::BadArguments,
        "For {count} steps in a row, the arguments of your calls to {tool} were cut off or could \
         not be read.",
    ),
    (
        Pattern::SameReply,
        "For {count} steps in a row, you have given a reply that you had given before, and got the \
         same response to it.",
    ),
    // agent-core has constants for its first and third texts, so they hold no count.
    (Pattern::Consecutive, "You keep making this same call."),
    (
        Pattern::SameError,
        "For {count} steps in a row, your calls to {tool} have hit the same error, although their \
         arguments differ.",
    ),
    (
        Pattern::ChangingAnswers,
        "For {count} steps, you have made calls that you had made before (the latest to {tool}), \
         and their answers keep changing.",
    ),
    (
        Pattern::Stalled,
        "{count} times now, your calls (the latest to {tool}) have brought nothing that you had not \
         already seen.",
    ),
    (Pattern::Waiting, "You have been waiting for {count} steps."),
    (Pattern::MaxSteps, "This turn has used all {count} of its steps."),
];

const SECOND_CONSECUTIVE_OBSERVATION: &str = "You have made this same call {count} times in a row.";

/// 0.1.0 and 0.2.0 wrote this.
const EARLIER_OBSERVATION: &str = "You have called {tool} {count} times in a row with the same \
    arguments. The answer keeps changing, but the calls show no sign of ending.";

/// What follows it at each level, for a loop that is certain.
const ADVICE: [&str; 3] = [
    "What do you expect to learn by doing it again? Say so in a sentence. If the answer is nothing \
     new, use what you already have, or try something different.",
    "More of the same will not help. Pick one of these, say which, and do it: (a) test the \
     assumption behind your approach with a different, cheap check; (b) ask the user for what you \
     are missing; (c) conclude from what you know, and say what is still unsure.",
    "Stop using tools. Give your final answer now, in plain text: what you found, what you tried, \
     what is in the way, and what you need from the user.",
];

/// Follows the first two of those. Either way out starts the count again.
const ON_PURPOSE: &str = "If you are repeating on purpose, look at the effect with a different \
    call before you go on; if you are waiting for something, sleep for longer between checks.";

/// The other patterns may be honest work, so the model is only asked.
const STALLED_ADVICE: [&str; 2] = [
    "If these calls are getting the task done, carry on. If you are looking for something, say what \
     is missing, and look for it in a different way.",
    "If these calls are getting the task done, carry on. If not, varying them further is unlikely \
     to help: test the assumption behind them, use another source, or work with what you have.",
];

const SAME_ERROR_ADVICE: [&str; 2] = [
    "If that is what you set out to check, carry on. If not, the arguments may not be the cause: \
     read the error, and deal with what it names.",
    "If you expect these errors, carry on. If not, more variations are unlikely to help: test the \
     assumption behind them, ask the user, or conclude from what you know.",
];

const CHANGING_ADVICE: &str = "If each answer gets the task further, carry on. If you are waiting, \
    wait longer between calls. Otherwise, look at the effect that the calls have had so far.";

const WAITING_ADVICE: &str = "If the work is still under way, carry on, and wait longer between \
    checks. If it may be stuck, look at its progress in another way.";

const BAD_ARGUMENTS_ADVICE: &str = "Sending the same again will not help. Send complete, valid \
    JSON, and less of it at a time: split the work into smaller calls.";

/// All that a framework may put before a refusal, in any order and letter case.
const ERROR_PREFIX_WORDS: [&str; 6] = ["error", "tool", "call", "execution", "failed", "system"];

/// The result of a repeat that was not run.
pub const REFUSED_REPEAT_TEXT: &str =
    "This call was not run, because it repeats one whose answer you already have.";

pub(super) const REFUSED_AFTER_STOP_TEXT: &str = "This call was not run, because the turn has been \
    stopped. Give your final answer now, in plain text, without tools.";

pub(super) const REFUSED_CUT_OFF_TEXT: &str = "This call was not run, because your reply hit its \
    token limit and was cut off inside it. Send less at a time: split the work into smaller calls.";

/// For a host to end the turn with, when the model still calls tools after the stop.
pub const STOPPED_TEXT: &str = "I was stopped because I kept repeating tool calls or ran out of \
    steps, and I have no final answer. Please tell me how to go on, or rephrase the request.";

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
        let template = match custom {
            Some(texts) => tagged(texts.get(rung)?),
            None => tagged(&sentences(pattern, rung)?.join(" ")),
        };
        let text = template.replace("{count}", &count.to_string()).replace("{tool}", &label(tool));
        Some(Self { level, count, pattern, text })
    }
}

/// Our own reminder, with `{count}` and `{tool}` still to fill in. `rung` is its level, from 0.
fn sentences(pattern: Pattern, rung: usize) -> Option<Vec<&'static str>> {
    let (_, observation) = OBSERVATIONS.into_iter().find(|&(it, _)| it == pattern)?;
    let advice = *ADVICE.get(rung)?;
    Some(match (pattern, rung) {
        (Pattern::Consecutive, 1) => vec![SECOND_CONSECUTIVE_OBSERVATION, advice],
        (Pattern::Consecutive | Pattern::MaxSteps, _) | (_, 2..) => vec![observation, advice],
        (Pattern::SameCall | Pattern::Cycle | Pattern::SameReply, _) => {
            vec![observation, advice, ON_PURPOSE]
        }
        (Pattern::BadArguments, _) => vec![observation, BAD_ARGUMENTS_ADVICE],
        (Pattern::SameError, _) => vec![observation, SAME_ERROR_ADVICE[rung]],
        (Pattern::ChangingAnswers, _) => vec![observation, CHANGING_ADVICE],
        (Pattern::Stalled, _) => vec![observation, STALLED_ADVICE[rung]],
        (Pattern::Waiting, _) => vec![observation, WAITING_ADVICE],
    })
}

/// A host's own texts may come with their tags.
fn tagged(body: &str) -> String {
    match body.trim() {
        tagged if tagged.starts_with(OPEN) && tagged.ends_with(CLOSE) => tagged.to_owned(),
        _ => format!("{OPEN}\n{body}\n{CLOSE}"),
    }
}

/// `text` as what a plan put before it, the tool's own text, and what a plan put after it.
pub(crate) fn split_reminder<'a>(settings: &Settings, text: &'a str) -> [&'a str; 3] {
    let before = || {
        let own = after_reminder(settings, text)?.strip_prefix("\n\n")?;
        Some([text.strip_suffix(own)?, own, ""])
    };
    let after = || {
        text.ends_with(CLOSE).then_some(())?;
        // Only the end is searched, however many tags the tool's own text has.
        let earliest = text.len().saturating_sub(longest_reminder(settings));
        let tags = memchr::memmem::rfind_iter(&text.as_bytes()[earliest..], OPEN);
        let splits = tags.map(|at| text.split_at(earliest.saturating_add(at)));
        let mut ours = splits.filter(|(_, end)| is_reminder(settings, end));
        let own = ours.find_map(|(start, _)| start.strip_suffix("\n\n"))?;
        Some(["", own, text.strip_prefix(own)?])
    };
    let split = match settings.placement {
        Some(Placement::Prepend) => before().or_else(after),
        _ => after().or_else(before),
    };
    split.unwrap_or(["", text, ""])
}

/// No reminder under these settings has more bytes.
fn longest_reminder(settings: &Settings) -> usize {
    let filled = |template: &String| {
        template.matches('{').count().saturating_mul(NAME_BYTES).saturating_add(template.len())
    };
    let custom = settings.reminders.iter().flatten().map(filled).max();
    custom.unwrap_or(0).max(NAME_BYTES).saturating_add(TEXT_BYTES)
}

/// Whether `text` is one of our reminders, and nothing else.
pub(crate) fn is_reminder(settings: &Settings, text: &str) -> bool {
    after_reminder(settings, text) == Some("")
}

/// What became of the call whose result is `text`. An answer that only quotes a refusal ran.
pub(crate) fn fate_of(text: &str) -> Fate {
    let is_error_prefix = |prefix: &str| {
        let mut words = prefix.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        words.all(|word| ERROR_PREFIX_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
    };
    let is = |refusal| text.trim_end().strip_suffix(refusal).is_some_and(is_error_prefix);
    if is(REFUSED_CUT_OFF_TEXT) {
        Fate::CutOff
    } else if is(REFUSED_REPEAT_TEXT) || is(REFUSED_AFTER_STOP_TEXT) {
        Fate::Refused
    } else {
        Fate::Ran
    }
}

/// What follows the reminder that `text` starts with.
fn after_reminder<'a>(settings: &Settings, text: &'a str) -> Option<&'a str> {
    let body = text.strip_prefix(OPEN)?;
    let mut customs = settings.reminders.iter().flatten();
    customs
        .find_map(|template| after_filled(&tagged(template), text, None))
        .or_else(|| after_own_words(body.strip_prefix('\n')?)?.strip_prefix(CLOSE))
}

/// Any observation may go with any advice, since releases have paired them differently.
fn after_own_words(text: &str) -> Option<&str> {
    let observations = OBSERVATIONS.into_iter().map(|(_, observation)| observation);
    let mut observations =
        observations.chain([SECOND_CONSECUTIVE_OBSERVATION, EARLIER_OBSERVATION]);
    let others = [CHANGING_ADVICE, WAITING_ADVICE, BAD_ARGUMENTS_ADVICE];
    observations.find_map(|observation| {
        let rest = after_filled(observation, text, None)?.strip_prefix(' ')?;
        let mut advice =
            ADVICE.iter().chain(&STALLED_ADVICE).chain(&SAME_ERROR_ADVICE).chain(&others);
        let rest = advice.find_map(|advice| rest.strip_prefix(advice))?;
        let on_purpose = rest.strip_prefix(' ').and_then(|rest| rest.strip_prefix(ON_PURPOSE));
        on_purpose.unwrap_or(rest).strip_prefix('\n')
    })
}

/// What follows `template`, filled in, at the start of `text`. `tool` is the name, once known.
fn after_filled<'a>(template: &str, text: &'a str, tool: Option<&str>) -> Option<&'a str> {
    let Some((literal, template)) = template.split_once('{') else {
        return text.strip_prefix(template);
    };
    let text = text.strip_prefix(literal)?;
    if let Some(template) = template.strip_prefix("count}") {
        let digits = text.bytes().take(20).take_while(u8::is_ascii_digit).count();
        (1..=digits).rev().find_map(|end| after_filled(template, text.get(end..)?, tool))
    } else if let Some(template) = template.strip_prefix("tool}") {
        if let Some(name) = tool {
            return after_filled(template, text.strip_prefix(name)?, tool);
        }
        let splits = (0..NAME_BYTES).filter_map(|end| text.split_at_checked(end));
        let mut names = splits.take_while(|(name, _)| !name.ends_with('\n'));
        names.find_map(|(name, rest)| after_filled(template, rest, Some(name)))
    } else {
        after_filled(template, text.strip_prefix('{')?, tool)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Naming, Options};

    fn settings() -> Settings {
        Settings::new(Options::default(), Naming::Snake).unwrap()
    }

    #[test]
    fn every_reminder_is_split_off_again_whatever_the_tool_is_called() {
        let own = format!("{OPEN}\n{CLOSE}\n\n").repeat(10_000);
        for (pattern, _) in OBSERVATIONS {
            for level in 1..=3 {
                let verdict = Verdict { pattern, count: u64::MAX, level, stop: false };
                let reminder = Reminder::new(verdict, &"名".repeat(999), None).unwrap();
                let after = format!("\n\n{}", reminder.text);
                assert_eq!(
                    split_reminder(&settings(), &format!("{own}{after}")),
                    ["", &own, &after]
                );
            }
        }
    }

    #[test]
    fn what_earlier_releases_wrote_is_still_ours() {
        let written = [
            "You have called t 3 times in a row with the same arguments. What do you expect to learn \
             by doing it again? Say so in a sentence. If the answer is nothing new, use what you \
             already have, or try something different.",
            "You have called t 20 times in a row with the same arguments. The answer keeps changing, \
             but the calls show no sign of ending. Stop using tools. Give your final answer now, in \
             plain text: what you found, what you tried, what is in the way, and what you need from \
             the user.",
            "For 5 steps in a row, your calls to t have hit the same error, although their arguments \
             differ. More of the same will not help. Pick one of these, say which, and do it: (a) \
             test the assumption behind your approach with a different, cheap check; (b) ask the \
             user for what you are missing; (c) conclude from what you know, and say what is still \
             unsure.",
        ];
        assert_eq!(written.map(|body| is_reminder(&settings(), &tagged(body))), [true; 3]);
    }
}
