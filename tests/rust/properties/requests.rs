//! Random conversations in each provider's format, with the faults and the blocks that real ones have.

use fastrand::Rng;
use serde_json::{Value, json};
use turnguard::RequestFormat::{self, Anthropic, Chat, Gemini, Responses};

pub const FORMATS: [RequestFormat; 4] = [Chat, Responses, Anthropic, Gemini];
pub const READER: &str = "read_saved_output";

pub const fn history_key(format: RequestFormat) -> &'static str {
    match format {
        Responses => "input",
        Gemini => "contents",
        _ => "messages",
    }
}

pub fn body(format: RequestFormat, tools: &[&str], history: &[Value]) -> String {
    let tools: Vec<_> = tools.iter().map(|name| json!({ "name": name })).collect();
    json!({ "model": "m", "tools": tools, history_key(format): history }).to_string()
}

pub fn said(format: RequestFormat, role: &str, text: &str) -> Value {
    match format {
        Gemini => {
            json!({ "role": role.replace("assistant", "model"), "parts": [{ "text": text }] })
        }
        _ => json!({ "role": role, "content": text }),
    }
}

/// Only OpenAI's formats hold arguments as text, so only there can they be broken.
pub fn call(format: RequestFormat, id: &str, name: &str, args: &str) -> Value {
    let parsed = serde_json::from_str::<Value>(args).unwrap_or_else(|_| json!({}));
    match format {
        Chat => json!({ "id": id, "function": { "name": name, "arguments": args } }),
        Responses => {
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": args })
        }
        Anthropic => json!({ "type": "tool_use", "id": id, "name": name, "input": parsed }),
        _ => json!({ "functionCall": { "id": id, "name": name, "args": parsed } }),
    }
}

pub fn result(format: RequestFormat, id: &str, name: &str, output: &str) -> Value {
    match format {
        Chat => json!({ "role": "tool", "tool_call_id": id, "content": output }),
        Responses => json!({ "type": "function_call_output", "call_id": id, "output": output }),
        Anthropic => {
            json!({ "type": "tool_result", "tool_use_id": id, "content": [{ "type": "text", "text": output }] })
        }
        _ => {
            json!({ "functionResponse": { "id": id, "name": name, "response": { "output": output } } })
        }
    }
}

/// The messages of a step: a reply with these `blocks` and `calls`, and then the `results`.
pub fn step(
    format: RequestFormat,
    blocks: Vec<Value>,
    calls: Vec<Value>,
    results: Vec<Value>,
) -> Vec<Value> {
    let has_results = !results.is_empty();
    let (reply, results) = match format {
        Chat => {
            (vec![json!({ "role": "assistant", "content": blocks, "tool_calls": calls })], results)
        }
        // An unknown item before the calls might be a result of the step before.
        Responses => ([calls, blocks].concat(), results),
        Anthropic => (
            vec![json!({ "role": "assistant", "content": ([blocks, calls].concat()) })],
            vec![json!({ "role": "user", "content": results })],
        ),
        _ => (
            vec![json!({ "role": "model", "parts": ([blocks, calls].concat()) })],
            vec![json!({ "role": "user", "parts": results })],
        ),
    };
    [reply, if has_results { results } else { Vec::new() }].concat()
}

/// A conversation that grows by a step at a time.
pub struct Script {
    pub format: RequestFormat,
    pub history: Vec<Value>,
    /// Calls and answers come from so few that the model often loops.
    outputs: Vec<String>,
    /// What the tools have returned.
    pub returned: Vec<String>,
    /// Values that every request must hold as they are.
    pub untouchable: Vec<Value>,
}

impl Script {
    pub fn new(rng: &mut Rng, format: RequestFormat, outputs: Vec<String>) -> Self {
        let history = vec![said(format, "user", ["Go.", "Do it."][rng.usize(..2)])];
        Self { format, history, outputs, returned: Vec::new(), untouchable: Vec::new() }
    }

    /// Whether nothing follows the last reply, so that the next one joins its step.
    pub fn ends_in_reply(&self) -> bool {
        let last = self.history.last().unwrap();
        last["type"] == "function_call" || last["role"] == "assistant" || last["role"] == "model"
    }

    pub fn add_step(&mut self, rng: &mut Rng) {
        let (format, number) = (self.format, self.history.len());
        if rng.usize(..12) == 0 {
            return self
                .history
                .extend([said(format, "assistant", "Done."), said(format, "user", "And now?")]);
        }
        let (mut blocks, mut calls, mut results) = (Vec::new(), Vec::new(), Vec::new());
        // A step that holds something unknown is not mended, so it is given no fault. A reply
        // that nothing has followed is part of this step, and lacks its result.
        let oddity = rng.usize(if self.ends_in_reply() { 6..24 } else { 0..24 });
        for index in 0..rng.usize(1..3) {
            let (id, which) = (format!("c{number}_{index}"), rng.usize(..self.outputs.len()));
            let padding = "x ".repeat([0, 0, 400][which % 3]);
            let mut args = json!({ "which": which, "text": padding }).to_string();
            let mut output = self.outputs[which].clone();
            let has_fault = |fault| oddity == fault && index == 0;
            if has_fault(0) {
                args.truncate(args.len() - 2);
            }
            if has_fault(1) {
                let (id, text) = (format!("lost{number}"), format!("The port is {number}."));
                results.push(result(format, &id, "gone", &text));
                self.returned.push(text);
            }
            calls.push(call(format, &id, "read", &args));
            if has_fault(2) {
                continue;
            }
            if has_fault(3) && format == Anthropic {
                output = format!("Tabs of step {number}");
                let state = json!([{ "type": "browser_state", "title": output }]);
                results.push(json!({ "type": "tool_result", "tool_use_id": id, "content": state }));
                self.untouchable.push(state);
            } else {
                results.push(result(format, &id, "read", &output));
            }
            if has_fault(4) && matches!(format, Anthropic | Responses) {
                calls[index]["caller"] = json!({ "type": "program" });
                self.untouchable.extend(results.last().cloned());
            }
            self.returned.push(output);
        }
        if oddity == 5 {
            let block = json!({ "type": "hologram", "hologram": number });
            blocks.push(block.clone());
            self.untouchable.push(block);
        }
        self.history.extend(step(format, blocks, calls, results));
        self.history.extend((rng.usize(..6) == 0).then(|| said(format, "user", "Mind the list.")));
    }
}

/// `value`, and every value within it, in the order in which they are written.
pub fn values_in(value: &Value) -> Vec<&Value> {
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    std::iter::once(value).chain(children.into_iter().flat_map(values_in)).collect()
}

/// Fails as a strict provider would: each call has JSON for arguments, and gets its result before
/// anything else is said.
pub fn assert_accepted(messages: &[Value]) {
    let mut open = Vec::new();
    for message in messages.iter().filter(|it| it["type"] != "hologram") {
        let (had_open, mut has_call_or_result) = (!open.is_empty(), false);
        for value in values_in(message) {
            let is_type = |kind: &str| value["type"] == kind;
            let call_id = [
                value.get("function").map(|_| &value["id"]),
                is_type("function_call").then(|| &value["call_id"]),
                is_type("tool_use").then(|| &value["id"]),
                value.get("functionCall").map(|it| &it["id"]),
            ];
            let result_id = [
                value.get("tool_call_id").or(value.get("tool_use_id")),
                is_type("function_call_output").then(|| &value["call_id"]),
                value.get("functionResponse").map(|it| &it["id"]),
            ];
            if let Some(args) = value["arguments"].as_str() {
                assert!(serde_json::from_str::<Value>(args).is_ok(), "arguments {args}");
            }
            for id in call_id.into_iter().flatten() {
                open.push(id);
                has_call_or_result = true;
            }
            for id in result_id.into_iter().flatten() {
                let call = open.iter().position(|open| *open == id);
                open.remove(call.unwrap_or_else(|| panic!("the result {id} has no call")));
                has_call_or_result = true;
            }
        }
        assert!(has_call_or_result || !had_open, "{message} came before the results of {open:?}");
    }
    assert!(open.is_empty(), "{open:?} have no results");
}
