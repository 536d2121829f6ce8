//! Splits a history into the requests that led to it, and gives each a key by which it is known in
//! the conversation's other requests.

use std::hash::{Hash, Hasher};

use serde_json::Value;
use twox_hash::XxHash3_64;

use crate::conversation::{Call, Message, Part};

/// Providers' ids are at least this long, and random.
const MIN_UNIQUE_ID_CHARS: usize = 20;

/// What one request adds to the one before: a reply, and all that follows it.
pub(super) struct LoggedStep {
    pub(super) key: u64,
    pub(super) messages: Vec<Message>,
}

/// `system` tells apart conversations that begin with the same words.
pub(super) fn split(system: &Value, history: Vec<Message>) -> Vec<LoggedStep> {
    let mut steps: Vec<Vec<Message>> = Vec::new();
    let mut was_reply = false;
    for message in history {
        let begins_step = is_reply(&message) && !was_reply;
        was_reply = is_reply(&message);
        match steps.last_mut() {
            Some(step) if !begins_step => step.push(message),
            _ => steps.push(vec![message]),
        }
    }
    // A saved conversation ends with an answer, which led to no request.
    let is_call = |part: &Part| matches!(part, Part::Call(_));
    steps.pop_if(|last| was_reply && !last.iter().flatten().any(is_call));

    let mut key = hash_of(&without_digits(system));
    let keyed = |messages: Vec<Message>| {
        key = key_of(key, &messages);
        LoggedStep { key, messages }
    };
    steps.into_iter().map(keyed).collect()
}

fn is_reply(message: &Message) -> bool {
    message.iter().any(|it| matches!(it, Part::Text { .. } | Part::Thinking { .. } | Part::Call(_)))
}

/// Agents clear old results and drop old steps, so a call's id is the surest key.
/// Without one, a step is known by its content and by all that came before.
fn key_of(previous: u64, step: &[Message]) -> u64 {
    let mut hasher = XxHash3_64::new();
    previous.hash(&mut hasher);
    for part in step.iter().flatten() {
        match part {
            Part::Call(call) if has_unique_id(call) => return hash_of(&(&call.id, &call.name)),
            Part::Call(call) => (&call.id, &call.name, &call.args).hash(&mut hasher),
            Part::Result(result) => result.output.hash(&mut hasher),
            Part::User { content } | Part::Text { content } => content.hash(&mut hasher),
            Part::Other { content } => without_digits(content).hash(&mut hasher),
            // Such as thinking, which clients drop once it is old.
            _ => {}
        }
    }
    hasher.finish()
}

/// A system prompt may hold a clock.
fn without_digits(prompt: &Value) -> String {
    prompt.to_string().replace(|letter: char| letter.is_ascii_digit(), "")
}

/// Kimi's ids are the tool's name and a count.
fn has_unique_id(call: &Call) -> bool {
    call.id.len() >= MIN_UNIQUE_ID_CHARS && !call.id.contains(&call.name)
}

fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = XxHash3_64::new();
    value.hash(&mut hasher);
    hasher.finish()
}
