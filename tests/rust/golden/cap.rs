use serde_json::{Value, json};
use turnguard::{CapGuard, CapRequest, ContextUsage, Error, Naming, ProviderError};

use crate::only;

pub fn compute(input: &Value) -> Result<Value, Error> {
    Ok(json!(turnguard::compute_completion_cap(&CapRequest::from_json(input, Naming::Camel)?)))
}

pub fn classify(input: &Value) -> Result<Value, Error> {
    let error = ProviderError::from_json(&only(input, &["error", "cap"])["error"]);
    let cap =
        turnguard::bindings::sent_cap_from_json(&json!({ "cap": input["cap"] }), Naming::Camel)?;
    Ok(json!(turnguard::classify_provider_error(&error, cap)))
}

pub fn guard(input: &Value) -> Result<Value, Error> {
    let options = &only(input, &["options", "sends"])["options"];
    let guard = CapGuard::new(CapRequest::from_json(options, Naming::Camel)?);
    input["sends"].as_array().unwrap().iter().map(|script| send(&guard, script)).collect()
}

pub fn begin_unverified(input: &Value) -> Result<Value, Error> {
    let options = &only(input, &["options", "usage"])["options"];
    let guard = CapGuard::new(CapRequest::from_json(options, Naming::Camel)?);
    let attempt = guard.begin_unverified(ContextUsage::from_json(&input["usage"], Naming::Camel)?);
    Ok(json!({ "params": attempt.cap().params, "overflows": attempt.overflow().is_some() }))
}

/// The server gives the script's errors in turn, and then answers.
fn send(guard: &CapGuard, script: &Value) -> Result<Value, Error> {
    let usage = &only(script, &["usage", "errors"])["usage"];
    let mut attempt = guard.begin(ContextUsage::from_json(usage, Naming::Camel)?);
    let mut errors = script["errors"].as_array().unwrap().iter();
    let mut sent = Vec::new();
    let mut again = attempt.overflow().map_or(Ok(true), Err);
    while again == Ok(true) {
        sent.push(attempt.cap().params.clone());
        let Some(error) = errors.next() else {
            return Ok(json!({ "sent": sent, "outcome": "answered" }));
        };
        again = attempt.retry(&ProviderError::from_json(error));
    }
    let outcome = again.map_or_else(|overflow| json!(overflow), |_| json!("rethrown"));
    Ok(json!({ "sent": sent, "outcome": outcome }))
}

pub fn repetition_watch(input: &Value) -> Value {
    let chars: Vec<char> = input.as_str().unwrap().chars().collect();
    let verdicts = [usize::MAX, 1, 7].map(|size| {
        let mut watch = turnguard::RepetitionWatch::new();
        chars.chunks(size).map(|piece| watch.push(&String::from_iter(piece))).last()
    });
    assert!(verdicts.iter().all(|verdict| *verdict == verdicts[0]));
    json!(verdicts[0])
}
