//! Whatever a server sends, and however it is split, the exchange passes it on or ends the turn.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};
use turnguard::bindings::{Exchange, Route, TaskState, TransportStep, WireGuard};
use turnguard::{EventKind, Naming, STOPPED_TEXT, Settings};

use crate::for_each_seed;

/// A request after one step, and a reply that calls the tool `again`.
struct Sample {
    path: &'static str,
    request: Value,
    whole: Value,
    events: Value,
}

fn chat(thought: &str) -> Sample {
    let call = |name| json!({ "id": "1", "function": { "name": name, "arguments": "{}" } });
    let message = json!({ "reasoning": thought, "tool_calls": [call("again")] });
    Sample {
        path: "/chat/completions",
        request: json!({ "messages": [
            { "role": "assistant", "tool_calls": [call("ls")] },
            { "role": "tool", "tool_call_id": "1", "content": "a" },
        ] }),
        whole: json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] }),
        events: json!([
            { "id": "r", "choices": [{ "delta": message }] },
            { "id": "r", "choices": [{ "delta": {}, "finish_reason": "tool_calls" }] },
        ]),
    }
}

fn responses(thought: &str) -> Sample {
    let call =
        |name| json!({ "type": "function_call", "call_id": "1", "name": name, "arguments": "{}" });
    let reasoning = json!({ "type": "reasoning", "id": "rs", "summary": [] });
    let whole = json!({ "id": "r", "status": "completed", "output": [reasoning, call("again")] });
    Sample {
        path: "/responses",
        request: json!({ "input": [
            call("ls"),
            { "type": "function_call_output", "call_id": "1", "output": "a" },
        ] }),
        events: json!([
            { "type": "response.created", "response": { "id": "r" } },
            { "type": "response.output_item.added", "output_index": 0, "item": reasoning },
            { "type": "response.reasoning_summary_part.added", "output_index": 0, "part": {} },
            { "type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": thought },
            { "type": "response.output_item.done", "output_index": 1, "item": call("again") },
            { "type": "response.completed", "response": whole },
        ]),
        whole,
    }
}

fn anthropic(thought: &str) -> Sample {
    let call = |name| json!({ "type": "tool_use", "id": "1", "name": name, "input": {} });
    let thinking = json!({ "type": "thinking", "thinking": thought });
    Sample {
        path: "/messages",
        request: json!({ "messages": [
            { "role": "assistant", "content": [call("ls")] },
            { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "1", "content": "a" }] },
        ] }),
        whole: json!({ "content": [thinking, call("again")], "stop_reason": "tool_use" }),
        events: json!([
            { "type": "message_start", "message": { "usage": { "input_tokens": 9 } } },
            { "type": "content_block_start", "index": 0, "content_block": thinking },
            { "type": "content_block_start", "index": 1, "content_block": call("again") },
            { "type": "message_delta", "delta": { "stop_reason": "tool_use" } },
        ]),
    }
}

fn gemini(thought: &str) -> Sample {
    let call = |name| json!({ "functionCall": { "name": name, "args": {} } });
    let thinking = json!({ "content": { "parts": [{ "thought": true, "text": thought }] } });
    let whole = json!({ "candidates": [{ "content": { "parts": [call("again")] }, "finishReason": "STOP" }] });
    Sample {
        path: "/models/m:generateContent",
        request: json!({ "contents": [
            { "role": "model", "parts": [call("ls")] },
            { "role": "user", "parts": [{ "functionResponse": { "name": "ls", "response": {} } }] },
        ] }),
        events: json!([{ "candidates": [thinking] }, whole]),
        whole,
    }
}

/// Gives one value, at any depth, another type.
fn damage(rng: &mut Rng, value: &mut Value) {
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    let Some(child) = rng.choice(children) else { return };
    if rng.bool() && (child.is_array() || child.is_object()) {
        return damage(rng, child);
    }
    *child = rng.choice([json!(null), json!(u64::MAX), json!("x"), json!([7]), json!({})]).unwrap();
}

/// What the server sent, and what the caller got. A second try fails.
fn relay(rng: &mut Rng, thought: &str, max_steps: u64, damages: usize) -> (String, String) {
    let mut sample = rng.choice([chat, responses, anthropic, gemini]).unwrap()(thought);
    for _ in 0..damages {
        damage(rng, &mut sample.whole);
        damage(rng, &mut sample.events);
    }
    let (content_type, sent) = if rng.bool() {
        ("application/json", sample.whole.to_string())
    } else {
        let end = rng.choice(["\n", "\r\n", "\r"]).unwrap();
        let events = sample.events.as_array().unwrap().iter();
        (
            "text/event-stream",
            events.map(|it| ["data: ", &it.to_string(), end, end].concat()).collect(),
        )
    };

    let settings = Settings::from_json(&json!({ "max_steps": max_steps }), Naming::Snake).unwrap();
    let guard = WireGuard::new(&Arc::new(settings), &Value::Null).unwrap();
    let route = Route::of("POST", &format!("http://127.0.0.1{}", sample.path), &[]).unwrap();
    let mut exchange = Exchange::new(&guard, route);
    let sends = |it: &mut Exchange| {
        matches!(it.advance(Vec::new()), TaskState::Done(TransportStep::Send { .. }))
    };
    exchange.push_body(sample.request.to_string().as_bytes());
    assert!(sends(&mut exchange));
    exchange.on_response(200, content_type);
    let _ = sent.as_bytes().chunks(rng.usize(1..500)).all(|chunk| exchange.on_chunk(chunk));
    assert!(!sends(&mut exchange) || exchange.on_failure(), "a reply was lost to a second try");
    exchange.end();
    for event in exchange.take_events() {
        assert!(!matches!(event.kind, EventKind::PassedThrough { .. }), "{event:?}");
    }
    (sent, String::from_utf8(exchange.take_output()).unwrap())
}

#[test]
fn any_reply_before_the_last_step_passes_byte_for_byte() {
    for_each_seed(|rng| {
        let damages = rng.usize(..4);
        let (sent, got) = relay(rng, "Hm.", 2, damages);
        assert_eq!(got, sent);
    });
}

#[test]
fn a_last_step_loses_its_call_and_gets_a_text() {
    for_each_seed(|rng| {
        let (_, got) = relay(rng, "Hm.", 1, 0);
        assert!(got.contains(STOPPED_TEXT) && !got.contains("\"again\""), "{got}");
    });
}

#[test]
fn a_damaged_reply_can_be_ended_or_hung_up_on() {
    let runaway = "Let me check the log once more. ".repeat(400);
    let mut hung_up = 0;
    for_each_seed(|rng| {
        let (thought, max_steps) = rng.choice([("Hm.", 1), (&runaway, 1), (&runaway, 2)]).unwrap();
        let (sent, got) = relay(rng, thought, max_steps, 2);
        assert!(!got.is_empty());
        hung_up += usize::from(max_steps == 2 && got != sent);
    });
    assert!(hung_up > 0);
}
