use fastrand::Rng;
use serde_json::{Value, json};
use turnguard::{EventKind, Options, Placement, PreparedRequest, RequestFormat, prepare_request};

use crate::{for_each_seed, mutated, text};

const FORMATS: [(RequestFormat, &str); 4] = [
    (RequestFormat::Chat, "messages"),
    (RequestFormat::Responses, "input"),
    (RequestFormat::Anthropic, "messages"),
    (RequestFormat::Gemini, "contents"),
];

fn said(format: RequestFormat, role: &str, text: &str) -> Value {
    match format {
        RequestFormat::Gemini => {
            json!({ "role": role.replace("assistant", "model"), "parts": [{ "text": text }] })
        }
        _ => json!({ "role": role, "content": text }),
    }
}

/// A call and its result, each with a field that no format has.
fn exchange(format: RequestFormat, id: &str, args: &Value, output: &str) -> (Value, Value) {
    let (mut call, mut result) = match format {
        RequestFormat::Chat => (
            json!({ "id": id, "function": { "name": "read", "arguments": args.to_string() } }),
            json!({ "role": "tool", "tool_call_id": id, "content": output }),
        ),
        RequestFormat::Responses => (
            json!({ "type": "function_call", "call_id": id, "name": "read", "arguments": args.to_string() }),
            json!({ "type": "function_call_output", "call_id": id, "output": output }),
        ),
        RequestFormat::Anthropic => (
            json!({ "type": "tool_use", "id": id, "name": "read", "input": args }),
            json!({ "type": "tool_result", "tool_use_id": id, "content": [{ "type": "text", "text": output }] }),
        ),
        _ => (
            json!({ "functionCall": { "name": "read", "args": args } }),
            json!({ "functionResponse": { "name": "read", "response": { "output": output } } }),
        ),
    };
    (call["call_mark"], result["result_mark"]) = (id.into(), id.into());
    (call, result)
}

/// The messages of one step. Calls and answers come from so few that the model often loops.
fn step(rng: &mut Rng, format: RequestFormat, number: usize, outputs: &[String]) -> Vec<Value> {
    if rng.usize(..12) == 0 {
        return vec![said(format, "assistant", "Done."), said(format, "user", "And now?")];
    }
    let (calls, results): (Vec<_>, Vec<_>) = (0..rng.usize(1..3))
        .map(|index| {
            let which = rng.usize(..outputs.len());
            exchange(format, &format!("c{number}_{index}"), &json!([which]), &outputs[which])
        })
        .unzip();
    let mut messages = match format {
        RequestFormat::Chat => {
            [vec![json!({ "role": "assistant", "tool_calls": calls })], results].concat()
        }
        RequestFormat::Responses => [calls, results].concat(),
        RequestFormat::Anthropic => vec![
            json!({ "role": "assistant", "content": calls }),
            json!({ "role": "user", "content": results }),
        ],
        _ => vec![
            json!({ "role": "model", "parts": calls }),
            json!({ "role": "user", "parts": results }),
        ],
    };
    messages.extend((rng.usize(..6) == 0).then(|| said(format, "user", "Mind the list.")));
    messages
}

/// The values of `key`, at any depth.
fn marks(value: &Value, key: &str) -> Vec<Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(|it| marks(it, key)).collect(),
        Value::Object(fields) => {
            fields.values().flat_map(|it| marks(it, key)).chain(fields.get(key).cloned()).collect()
        }
        _ => Vec::new(),
    }
}

fn batches(prepared: &PreparedRequest) -> usize {
    prepared.events.iter().filter(|it| matches!(it.kind, EventKind::Cleared { .. })).count()
}

#[test]
fn each_request_only_appends_and_a_second_pass_changes_nothing() {
    let (dir, mut cleared, mut stopped) = (tempfile::tempdir().unwrap(), 0, 0);
    for_each_seed(|rng| {
        let (format, key) = rng.choice(FORMATS).unwrap();
        let mut options = Options::default();
        options.output_dir = Some(dir.path().into());
        options.max_chars = Some(4_000);
        options.max_context_tokens = rng.bool().then_some(8_000);
        options.reminder_placement =
            rng.choice([Placement::Prepend, Placement::Append, Placement::Separate]);
        let outputs: Vec<_> =
            (0..rng.usize(1..9)).map(|it| text(rng, [2500, 5, 500][it % 3])).collect();
        let mut history = vec![said(format, "user", "Go.")];
        let (mut before, mut batches_before) = (Vec::new(), 0);
        for number in 0..rng.usize(1..20) {
            history.extend(step(rng, format, number, &outputs));
            let body = json!({ "tools": [{ "name": "read" }], key: history }).to_string();
            let prepared = prepare_request(&body, None, options.clone()).unwrap();
            let again = prepare_request(&prepared.body, None, options.clone()).unwrap();
            assert_eq!(again.body, prepared.body, "a second pass changed it");

            let sent: Value = serde_json::from_str(&prepared.body).unwrap();
            let now = sent[key].as_array().unwrap().clone();
            assert!(now.starts_with(&before) || batches(&prepared) > batches_before);
            assert_eq!(marks(&sent, "call_mark"), marks(&sent, "result_mark"));
            (before, batches_before) = (now, batches(&prepared));
            stopped += usize::from(prepared.stop_turn);
        }
        cleared += batches_before;
    });
    assert!(cleared > 0 && stopped > 0);
}

#[test]
fn a_damaged_body_is_refused_or_stays_json() {
    for_each_seed(|rng| {
        let (format, key) = rng.choice(FORMATS).unwrap();
        let history: Vec<_> = (0..4).flat_map(|it| step(rng, format, it, &["x".into()])).collect();
        let body = mutated(rng, &json!({ key: history }).to_string());
        if let Ok(prepared) = prepare_request(&body, Some(format), Options::default()) {
            serde_json::from_str::<serde::de::IgnoredAny>(&prepared.body).unwrap();
        }
    });
}
