//! The rules for the cap of someone else's request: a framework's in the JSON file, then the wire's.

use serde_json::{Value, json};

use super::*;
use crate::{EventKind, Naming, ProviderError};

const CEILING_8000: &str = "max_tokens must be at most 8000";

fn begin(server: &LimitMemory, options: CapRequest, own: OwnCap, observe: bool) -> CappedCall {
    CappedCall::new(options, own, (server.clone(), server.recall(None)), observe)
}

fn framework_call(server: &LimitMemory, input: &Value, script: &Value) -> Value {
    let request = &script["request"];
    let mut options = CapRequest::from_json(&input["cap"], Naming::Camel).unwrap();
    options.model = request["model"].as_str().map(Into::into);
    options.usage = serde_json::from_value(request["usage"].clone()).unwrap_or_default();
    let own = OwnCap {
        tokens: request["capTokens"].as_u64(),
        thinking_budget_tokens: request["thinkingBudgetTokens"].as_i64().map(CapRequest::budget_of),
        adds_budget: request["addsBudget"] == true,
        sender: Sender::Framework,
    };
    let mut call = begin(server, options, own, input["options"]["observe"] == true);
    let mut errors = script["errors"].as_array().into_iter().flatten();
    let mut sent = Vec::new();
    let outcome = loop {
        sent.push(call.change().map_or(json!("untouched"), |change| json!(change)));
        match errors.next().map(|error| call.retry(&ProviderError::from_json(error))) {
            None => break "answered",
            Some(Ok(false)) => break "rethrown",
            Some(Err(_)) => break "overflow",
            Some(Ok(true)) => {}
        }
    };
    json!({ "sent": sent, "outcome": outcome, "events": call.take_events() })
}

#[test]
fn a_frameworks_cap_changes_only_for_cause() {
    let file: Value = serde_json::from_str(include_str!("capped_call_tests.json")).unwrap();
    for case in file["cases"].as_array().unwrap() {
        let (server, input) = (LimitMemory::default(), &case["input"]);
        let calls = input["calls"].as_array().unwrap().iter();
        let played: Value = calls.map(|script| framework_call(&server, input, script)).collect();
        assert_eq!(played, case["expect"], "{}", case["name"]);
    }
}

fn chat(server: &LimitMemory, tokens: Option<u64>) -> CappedCall {
    let sender = Sender::Wire(CapField::MaxTokens);
    let own = OwnCap { tokens, thinking_budget_tokens: None, adds_budget: false, sender };
    begin(server, CapRequest::new(Provider::OpenAi), own, false)
}

fn written(call: &CappedCall) -> Option<(CapField, u64)> {
    call.change().and_then(|change| change.field.zip(change.cap_tokens))
}

#[test]
fn a_refused_field_is_renamed_from_then_on() {
    let server = LimitMemory::default();
    let mut call = chat(&server, Some(500));
    assert_eq!(call.retry(&"Unsupported parameter: 'max_tokens'".into()), Ok(true));
    assert_eq!(written(&call), Some((CapField::MaxCompletionTokens, 500)));
    assert_eq!(written(&chat(&server, Some(90))), Some((CapField::MaxCompletionTokens, 90)));
}

#[test]
fn an_overflow_gives_the_window_and_the_prompt() {
    let error = "prompt is too long: 9000 tokens > 8000 maximum".into();
    let overflow = chat(&LimitMemory::default(), None).retry(&error).unwrap_err();
    assert_eq!((overflow.window, overflow.prompt_tokens), (Some(8000), Some(9000)));
}

#[test]
fn a_low_default_is_raised_once() {
    let mut call = chat(&LimitMemory::default(), None);
    assert!(call.raise_default(4096, true));
    assert_eq!(written(&call), Some((CapField::MaxTokens, 16_384)));
    let event = EventKind::CapRetry { old_cap: None, new_cap: Some(16_384) };
    assert_eq!(call.take_events(), [event.into()]);
    assert!(!call.raise_default(4096, true));
}

#[test]
fn neither_a_long_reply_nor_the_users_cap_is_a_low_default() {
    let server = LimitMemory::default();
    assert!(!chat(&server, None).raise_default(4097, true));
    assert!(!chat(&server, Some(256)).raise_default(256, true));
    assert_eq!(chat(&server, None).change(), None);
}

#[test]
fn a_cut_stream_teaches_later_requests_that_have_no_cap_for_good() {
    let server = LimitMemory::default();
    let mut call = chat(&server, None);
    assert!(!call.raise_default(256, false));
    assert_eq!((call.change(), call.take_events()), (None, vec![]));
    for _ in 0..200 {
        assert_eq!(written(&chat(&server, None)), Some((CapField::MaxTokens, 16_384)));
        assert_eq!(chat(&server, Some(256)).change(), None);
    }
}

#[test]
fn a_raised_cap_is_corrected_only_while_it_beats_the_cut_reply() {
    let server = LimitMemory::default();
    let mut call = chat(&server, None);
    assert!(call.raise_default(2000, true));
    assert_eq!(call.retry(&CEILING_8000.into()), Ok(true));
    assert_eq!(chat(&server, None).cap_on_wire(), Some(8000));

    let server = LimitMemory::default();
    let mut call = chat(&server, None);
    assert!(call.raise_default(2000, true));
    assert_eq!(call.retry(&"max_tokens must be at most 2000".into()), Ok(false));
    assert_eq!(chat(&server, None).change(), None);
}

#[test]
fn a_raised_cap_that_is_refused_gives_way_to_the_request_as_it_came() {
    for refusal in ["Bad request", "Context length exceeded"] {
        let server = LimitMemory::default();
        chat(&server, None).raise_default(256, false);
        let mut call = chat(&server, None);
        assert_eq!(call.retry(&refusal.into()), Ok(true));
        assert_eq!((call.change(), chat(&server, None).change()), (None, None));
    }
}
