//! Writes the events of a Responses stream. Its last event repeats all of the reply, so to end one
//! early, all of it must have been kept.

use std::collections::BTreeMap;
use std::mem::take;

use serde_json::{Value, json};

use super::format::{TokenUsage, fields, set, take_items, text};

/// A stream as far as it has come.
#[derive(Debug, Default)]
pub(super) struct PartialResponse {
    response: Value,
    output: BTreeMap<u64, Value>,
    /// The index of the item that is being written.
    open_item: Option<u64>,
    /// The event that began the part that is being written. A call has no parts.
    open_part: Option<Value>,
    /// The latest delta of the text that is being written, and all of that text.
    open_text: Option<(Value, String)>,
    next_number: u64,
}

impl PartialResponse {
    /// `kind` is the event's type, without `response.`.
    pub(super) fn push(&mut self, kind: &str, event: &Value) {
        let number = event["sequence_number"].as_u64().unwrap_or(self.next_number);
        self.next_number = number.saturating_add(1);
        let index = output_index(event);
        match kind {
            "created" => self.response = event["response"].clone(),
            "output_item.added" | "output_item.done" => {
                self.output.insert(index, event["item"].clone());
                self.open_item = (kind == "output_item.added").then_some(index);
                (self.open_part, self.open_text) = (None, None);
            }
            "content_part.added" | "reasoning_summary_part.added" => {
                (self.open_part, self.open_text) = (Some(event.clone()), None);
            }
            "content_part.done" | "reasoning_summary_part.done" => self.add_part(event),
            _ if event["delta"].is_string() => {
                let (delta, so_far) = self.open_text.get_or_insert_default();
                delta.clone_from(event);
                so_far.push_str(text(&event["delta"]));
            }
            _ => {}
        }
    }

    pub(super) fn has_item(&self, index: u64) -> bool {
        self.output.contains_key(&index)
    }

    /// The events that end the open text, its part, its item and the response, as at the cap.
    pub(super) fn cut_short(&mut self, usage: TokenUsage) -> Vec<Value> {
        let mut events = self.finish_text();
        if let Some(index) = self.open_item.take() {
            let item = self.output.entry(index).or_default();
            set(item, "status", "incomplete");
            events.push(item_event("done", index, item));
        }
        let mut response = take(&mut self.response);
        set(&mut response, "status", "incomplete");
        response["incomplete_details"] = json!({ "reason": "max_output_tokens" });
        response["output"] = take(&mut self.output).into_values().collect();
        response["usage"] = json!({
            "input_tokens": usage.input,
            "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
            "output_tokens": usage.output,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": usage.total(),
        });
        events.push(json!({ "type": "response.incomplete", "response": response }));
        numbered(events, self.next_number)
    }

    fn finish_text(&mut self) -> Vec<Value> {
        let Some((delta, whole)) = self.open_text.take() else { return Vec::new() };
        let mut done = as_done(delta);
        // The type names the field, as in `output_text.done` and `function_call_arguments.done`.
        let field = text(&done["type"]).rsplit(['.', '_']).nth(1).unwrap_or_default().to_owned();
        fields(&mut done).shift_remove("delta");
        set(&mut done, &field, &*whole);
        let Some(mut part_done) = self.open_part.take().map(as_done) else {
            set(self.output.entry(output_index(&done)).or_default(), &field, whole);
            return vec![done];
        };
        set(&mut part_done["part"], &field, whole);
        self.add_part(&part_done);
        vec![done, part_done]
    }

    fn add_part(&mut self, done: &Value) {
        (self.open_part, self.open_text) = (None, None);
        let key = if done["summary_index"].is_null() { "content" } else { "summary" };
        let item = self.output.entry(output_index(done)).or_default();
        let mut parts = take_items(item, key);
        parts.push(done["part"].clone());
        set(item, key, parts);
    }
}

pub(super) fn output_index(event: &Value) -> u64 {
    event["output_index"].as_u64().unwrap_or(0)
}

/// The events that stream `message`, an item with one text.
pub(super) fn message_events(message: &Value, index: u64) -> Vec<Value> {
    let part = &message["content"][0];
    let (mut begun, mut empty_part) = (message.clone(), part.clone());
    (begun["status"], begun["content"]) = ("in_progress".into(), json!([]));
    empty_part["text"] = "".into();
    let within = |kind: &str, key: &str, value: &Value| {
        json!({
            "type": format!("response.{kind}"),
            "item_id": message["id"],
            "output_index": index,
            "content_index": 0,
            key: value,
            "logprobs": [],
        })
    };
    vec![
        item_event("added", index, &begun),
        within("content_part.added", "part", &empty_part),
        within("output_text.delta", "delta", &part["text"]),
        within("output_text.done", "text", &part["text"]),
        within("content_part.done", "part", part),
        item_event("done", index, message),
    ]
}

pub(super) fn numbered(mut events: Vec<Value>, first: u64) -> Vec<Value> {
    for (event, offset) in events.iter_mut().zip(0..) {
        set(event, "sequence_number", first.saturating_add(offset));
    }
    events
}

fn item_event(stage: &str, index: u64, item: &Value) -> Value {
    json!({ "type": format!("response.output_item.{stage}"), "output_index": index, "item": item })
}

/// `event`, with the type that ends what it began or continued.
fn as_done(mut event: Value) -> Value {
    let (subject, _) = text(&event["type"]).rsplit_once('.').unwrap_or_default();
    let kind = format!("{subject}.done");
    set(&mut event, "type", kind);
    event
}
