//! OpenAI's Responses.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::format::{ReplyFormat, TokenUsage, TurnEnding, items, set, take_items, text};
use super::responses_stream::{PartialResponse, message_events, numbered, output_index};
use super::unstored::closing_id;
use crate::call::ReplyState;

/// Where the kinds of call keep their arguments.
const ARGUMENT_FIELDS: [&str; 5] = ["arguments", "input", "action", "actions", "operation"];
const LAST_EVENTS: [&str; 3] = ["completed", "incomplete", "failed"];

#[derive(Debug, Default)]
pub(super) struct ResponsesReply {
    partial: PartialResponse,
    /// The number of each call, by its item's index.
    calls: HashMap<u64, usize>,
    /// The items that came in deltas. Any other is read when it is done.
    streamed_items: HashSet<u64>,
}

impl ReplyFormat for ResponsesReply {
    fn read_whole(&mut self, body: &Value, state: &mut ReplyState) -> bool {
        for (item, index) in items(&body["output"]).iter().zip(0..) {
            if !self.partial.has_item(index) {
                self.read_item(item, index, state);
            }
        }
        let usage = &body["usage"];
        state.on_usage(usage["input_tokens"].as_u64(), usage["output_tokens"].as_u64());
        let status = body["status"].as_str().unwrap_or("completed");
        state.on_finish(body["incomplete_details"]["reason"].as_str().unwrap_or(status));
        // One that runs in the background is fetched later.
        body["output"].is_array() && !matches!(status, "queued" | "in_progress")
    }

    fn read_event(&mut self, event: &Value, state: &mut ReplyState) {
        let (kind, index) = (kind_of(event), output_index(event));
        self.partial.push(kind, event);
        if let Some(delta) = event["delta"].as_str() {
            self.streamed_items.insert(index);
            match (kind, self.calls.get(&index)) {
                (_, Some(&call)) => state.on_args(call, delta),
                ("output_text.delta" | "refusal.delta", _) => state.on_text(delta),
                _ if kind.starts_with("reasoning") => state.on_thinking(delta),
                _ => state.on_media(),
            }
        } else if kind == "output_item.added" && is_call(&event["item"]) {
            self.call_at(index, &event["item"], state);
        } else if kind == "output_item.done" && !self.streamed_items.contains(&index) {
            self.read_item(&event["item"], index, state);
        } else if LAST_EVENTS.contains(&kind) {
            self.read_whole(&event["response"], state);
        }
    }

    fn cut_short(&mut self, usage: TokenUsage) -> Vec<Value> {
        self.partial.cut_short(usage)
    }

    fn end_whole(&self, body: &mut Value, ending: TurnEnding) {
        let output = take_items(body, "output");
        let stays = items_that_stay(&output, ending);
        let kept = output.into_iter().zip(stays).filter_map(|(item, stays)| stays.then_some(item));
        let closing = ending.closing.map(|closing| closing_message(&body["id"], closing));
        let output: Vec<_> = kept.chain(closing).collect();
        // Some servers add this, which the SDKs otherwise work out.
        if body["output_text"].is_string() {
            let parts = output.iter().filter(|it| it["type"] == "message");
            let parts = parts.flat_map(|it| items(&it["content"]));
            set(body, "output_text", parts.map(|it| text(&it["text"])).collect::<String>());
        }
        set(body, "output", output);
        set(body, "status", "completed");
        set(body, "incomplete_details", Value::Null);
    }

    fn end_stream(&self, events: Vec<Value>, ending: TurnEnding) -> Vec<Value> {
        let with_item = events.iter().filter(|it| it["item"].is_object());
        let by_index: BTreeMap<_, _> =
            with_item.map(|it| (output_index(it), it["item"].clone())).collect();
        let (indices, output): (Vec<_>, Vec<_>) = by_index.into_iter().unzip();
        let kept = indices.into_iter().zip(items_that_stay(&output, ending));
        let kept: Vec<_> = kept.filter_map(|(index, stays)| stays.then_some(index)).collect();

        let mut rewritten = Vec::new();
        for mut event in events {
            if let Some(index) = event.get_mut("output_index") {
                // Clients find an item by its position, so the indices may have no gaps.
                let Some(position) = kept.iter().position(|it| index == it) else { continue };
                *index = position.into();
            } else if LAST_EVENTS.contains(&kind_of(&event)) {
                if let Some(closing) = ending.closing {
                    let message = closing_message(&event["response"]["id"], closing);
                    rewritten.extend(message_events(&message, kept.len() as u64));
                }
                self.end_whole(&mut event["response"], ending);
                event["type"] = "response.completed".into();
            }
            rewritten.push(event);
        }
        numbered(rewritten, 0)
    }
}

impl ResponsesReply {
    fn call_at(&mut self, index: u64, item: &Value, state: &mut ReplyState) -> usize {
        let name = item["name"].as_str().unwrap_or(text(&item["type"]).trim_end_matches("_call"));
        *self.calls.entry(index).or_insert_with(|| state.on_call(text(&item["call_id"]), name))
    }

    fn read_item(&mut self, item: &Value, index: u64, state: &mut ReplyState) {
        let parts = items(&item["summary"]).iter().chain(items(&item["content"]));
        let texts = parts.map(|part| part["text"].as_str().or(part["refusal"].as_str()));
        match text(&item["type"]) {
            "reasoning" => texts.flatten().for_each(|it| state.on_thinking(it)),
            "message" => texts.for_each(|it| match it {
                Some(text) => state.on_text(text),
                None => state.on_media(),
            }),
            _ if is_call(item) => {
                let call = self.call_at(index, item, state);
                match ARGUMENT_FIELDS.iter().find_map(|key| item.get(key)) {
                    Some(Value::String(args)) => state.on_args(call, args),
                    Some(args) => state.on_args(call, &args.to_string()),
                    None => {}
                }
            }
            _ => state.on_media(),
        }
    }
}

fn kind_of(event: &Value) -> &str {
    text(&event["type"]).strip_prefix("response.").unwrap_or_default()
}

/// The calls that the server runs itself, such as a web search, have no `call_id`.
fn is_call(item: &Value) -> bool {
    text(&item["type"]).ends_with("_call") && item["call_id"].is_string()
}

/// For each item, whether the next request may hold it once the calls are gone.
fn items_that_stay(output: &[Value], ending: TurnEnding) -> Vec<bool> {
    let results = output.iter().filter(|it| text(&it["type"]).ends_with("_output"));
    let answered: HashSet<_> = results.map(|it| &it["call_id"]).collect();
    let mut stays = Vec::new();
    for item in output.iter().rev() {
        stays.push(match text(&item["type"]) {
            // OpenAI refuses reasoning without the item that followed it.
            "reasoning" => stays.last() == Some(&true),
            "message" => !ending.drops_text,
            _ => !item["call_id"].is_string() || answered.contains(&item["call_id"]),
        });
    }
    stays.reverse();
    stays
}

fn closing_message(response_id: &Value, closing: &str) -> Value {
    json!({
        "type": "message",
        "id": closing_id(text(response_id)),
        "role": "assistant",
        "status": "completed",
        "content": [{ "type": "output_text", "text": closing, "annotations": [], "logprobs": [] }],
    })
}
