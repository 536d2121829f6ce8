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
/// The most that a framework puts before a refusal, such as `Error: `.
const PREFIX_BYTES: usize = 64;

// Stored histories hold these texts, and are read by them: add to them, but change none.
const ADVICE: [&str; 3] = [
    "What do you expect to learn by doing it again? Say so in a sentence. If the answer is nothing \
     new, use what you already have, or try something different.",
    "More of the same will not help. Pick one of these, say which, and do it: (a) test the \
     assumption behind your approach with a different, cheap check; (b) ask the user for what you \
     are missing; (c) conclude from what you know, and say what is still unsure.",
    "Stop using tools. Give your final answer now, in plain text: what you found, what you tried, \
     what is in the way, and what you need from the user.",
];

/// A stall may be honest work, so the model is only asked.
const STALLED_ADVICE: [&str; 2] = [
    "If these calls are getting the task done, carry on. If you are looking for something, say what \
     is missing, and look for it in a different way.",
    "If these calls are getting the task done, carry on. If not, varying them further is unlikely \
     to help: test the assumption behind them, use another source, or work with what you have.",
];

const PATTERNS: [Pattern; 6] = [
    Pattern::SameCall,
    Pattern::Cycle,
    Pattern::SameError,
    Pattern::ChangingAnswers,
    Pattern::Consecutive,
    Pattern::Stalled,
];

/// The result of a repeat that was not run.
pub const REFUSED_REPEAT_TEXT: &str =
    "This call was not run, because it repeats one whose answer you already have.";

pub(super) const REFUSED_AFTER_STOP_TEXT: &str = "This call was not run, because the turn has been \
    stopped. Give your final answer now, in plain text, without tools.";

pub(super) const REFUSED_CUT_OFF_TEXT: &str = "This call was not run, because your reply hit its \
    token limit and was cut off inside it. Send less at a time: split the work into smaller calls.";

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
        let text = template(pattern, usize::from(level).checked_sub(1)?, custom)?
            .replace("{count}", &count.to_string())
            .replace("{tool}", &label(tool));
        Some(Self { level, count, pattern, text })
    }
}

/// A reminder in its tags, with `{count}` and `{tool}` still to fill in.
fn template(pattern: Pattern, rung: usize, custom: Option<&[String; 3]>) -> Option<String> {
    let advice: &[_] = if pattern == Pattern::Stalled { &STALLED_ADVICE } else { &ADVICE };
    let body = match custom {
        Some(texts) => texts.get(rung)?.clone(),
        None => format!("{} {}", observation(pattern, rung), advice.get(rung)?),
    };
    // A host's own texts come with their tags.
    Some(match body.trim() {
        tagged if tagged.starts_with(OPEN) && tagged.ends_with(CLOSE) => tagged.to_owned(),
        _ => format!("{OPEN}\n{body}\n{CLOSE}"),
    })
}

const fn observation(pattern: Pattern, rung: usize) -> &'static str {
    match pattern {
        Pattern::SameCall => {
            "You have called {tool} {count} times in a row with the same arguments."
        }
        Pattern::Cycle => {
            "For {count} steps in a row, your calls (the latest to {tool}) have returned only what \
             you have already seen."
        }
        Pattern::SameError => {
            "For {count} steps in a row, your calls to {tool} have hit the same error, although \
             their arguments differ."
        }
        Pattern::ChangingAnswers => {
            "You have called {tool} {count} times in a row with the same arguments. The answer \
             keeps changing, but the calls show no sign of ending."
        }
        // agent-core has constants for the first and third texts, so they cannot vary.
        Pattern::Consecutive if rung == 1 => "You have made this same call {count} times in a row.",
        Pattern::Consecutive => "You keep making this same call.",
        Pattern::Stalled => {
            "{count} times now, your calls (the latest to {tool}) have brought nothing that you had \
             not already seen."
        }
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
        let splits = text.rmatch_indices(OPEN).map(|(at, _)| text.split_at(at));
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

/// Whether `text` is one of our reminders, and nothing else.
pub(crate) fn is_reminder(settings: &Settings, text: &str) -> bool {
    after_reminder(settings, text) == Some("")
}

/// What became of the call whose result is `text`.
pub(crate) fn fate_of(text: &str) -> Fate {
    let is = |refusal| {
        let prefix = text.trim_end().strip_suffix(refusal);
        prefix.is_some_and(|prefix: &str| {
            prefix.len() <= PREFIX_BYTES && !prefix.trim().contains('\n')
        })
    };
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
    text.starts_with(OPEN).then_some(())?;
    let customs = settings.reminders.iter().map(|texts| (Pattern::SameCall, Some(texts)));
    let ladders = customs.chain(PATTERNS.map(|pattern| (pattern, None)));
    let rungs = |(pattern, texts)| (0..3).filter_map(move |rung| template(pattern, rung, texts));
    ladders.flat_map(rungs).find_map(|template| after_filled(&template, text, None))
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
