//! OpenAI's Chat Completions, with the fields that compatible servers add. A whole reply reads as
//! one chunk, with `message` in the place of `delta`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::format::{
    ReplyFormat, TokenUsage, TurnEnding, fields, is_filled, is_first, items, set, text,
};
use crate::call::ReplyState;

const THINKING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
/// Answers that are not text.
const MEDIA_FIELDS: [&str; 3] = ["audio", "images", "executed_tools"];

#[derive(Debug, Default)]
pub(super) struct ChatReply {
    /// The id and the model, which every chunk repeats.
    head: Value,
    /// By the server's index: the call's id, and its number in the reply.
    calls: HashMap<Option<u64>, (String, usize)>,
}

impl ReplyFormat for ChatReply {
    fn read_whole(&mut self, body: &Value, state: &mut ReplyState) -> bool {
        self.read_event(body, state);
        if !state.is_finished() {
            state.on_finish("stop");
        }
        body["choices"].is_array()
    }

    fn read_event(&mut self, chunk: &Value, state: &mut ReplyState) {
        let usage = &chunk["usage"];
        state.on_usage(usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64());
        let Some(choice) = items(&chunk["choices"]).iter().find(|it| is_first(it)) else { return };
        if !is_filled(&self.head["id"]) {
            self.head = head_of(chunk);
        }
        let is_delta = choice["delta"].is_object();
        let message = &choice[if is_delta { "delta" } else { "message" }];
        read_content(message, state);
        let old_call = Some(&message["function_call"]).filter(|it| is_filled(it));
        for call in items(&message["tool_calls"]).iter().chain(old_call) {
            if !is_delta {
                self.calls.clear();
            }
            self.read_call(call, state);
        }
        if is_filled(&choice["finish_reason"]) {
            state.on_finish(text(&choice["finish_reason"]));
        }
    }

    fn cut_short(&mut self, usage: TokenUsage) -> Vec<Value> {
        let mut chunk = last_chunk(&self.head, &json!({}), "length");
        chunk["usage"] = json!({
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.total(),
        });
        vec![chunk]
    }

    fn end_whole(&self, body: &mut Value, ending: TurnEnding) {
        let Some(choice) = first_choice(body) else { return };
        set(choice, "finish_reason", "stop");
        let message = &mut choice["message"];
        strip(message, ending);
        if let Some(closing) = ending.closing {
            set(message, "content", closing);
        }
    }

    fn end_stream(&self, mut chunks: Vec<Value>, ending: TurnEnding) -> Vec<Value> {
        let mut end = 0;
        for (at, chunk) in chunks.iter_mut().enumerate() {
            let Some(choice) = first_choice(chunk) else { continue };
            set(choice, "finish_reason", Value::Null);
            strip(&mut choice["delta"], ending);
            end = at.saturating_add(1);
        }
        let delta = ending.closing.map_or(json!({}), |closing| json!({ "content": closing }));
        chunks.insert(end, last_chunk(&self.head, &delta, "stop"));
        chunks
    }

    fn has_terminator(&self) -> bool {
        true
    }
}

impl ChatReply {
    /// Some servers give every call the same index, and others repeat the id with each piece.
    fn read_call(&mut self, call: &Value, state: &mut ReplyState) {
        let (index, id) = (call["index"].as_u64(), text(&call["id"]));
        let tool = ["function", "custom"].iter().map(|key| &call[key]).find(|it| it.is_object());
        let tool = tool.unwrap_or(call);
        let number = match self.calls.get(&index) {
            Some((known, number)) if id.is_empty() || id == known => *number,
            _ => {
                let number = state.on_call(id, text(&tool["name"]));
                self.calls.insert(index, (id.to_owned(), number));
                number
            }
        };
        match tool.get("arguments").unwrap_or(&tool["input"]) {
            parsed @ Value::Object(_) => state.on_args(number, &parsed.to_string()),
            piece => state.on_args(number, text(piece)),
        }
    }
}

fn read_content(message: &Value, state: &mut ReplyState) {
    let thinking = THINKING_FIELDS.iter().map(|key| &message[key]).find(|it| is_filled(it));
    state.on_thinking(text(thinking.unwrap_or_default()));
    state.on_text(text(&message["content"]));
    state.on_text(text(&message["refusal"]));
    // Mistral's reasoning models answer in parts.
    for part in items(&message["content"]) {
        match text(&part["type"]) {
            "text" => state.on_text(text(&part["text"])),
            "thinking" => {
                for thought in items(&part["thinking"]) {
                    state.on_thinking(text(&thought["text"]));
                }
            }
            _ => state.on_media(),
        }
    }
    if MEDIA_FIELDS.iter().any(|key| is_filled(&message[key])) {
        state.on_media();
    }
}

fn head_of(chunk: &Value) -> Value {
    let keys = ["id", "object", "created", "model"].into_iter();
    keys.filter_map(|key| Some((key, chunk.get(key)?.clone()))).collect()
}

fn last_chunk(head: &Value, delta: &Value, reason: &str) -> Value {
    let mut chunk = head.clone();
    set(&mut chunk, "choices", json!([{ "index": 0, "delta": delta, "finish_reason": reason }]));
    chunk
}

fn first_choice(body: &mut Value) -> Option<&mut Value> {
    body.get_mut("choices")?.as_array_mut()?.iter_mut().find(|it| is_first(it))
}

fn strip(message: &mut Value, ending: TurnEnding) {
    fields(message).retain(|key, _| match key.as_str() {
        "tool_calls" | "function_call" => false,
        "content" => !ending.drops_text,
        _ => true,
    });
}
