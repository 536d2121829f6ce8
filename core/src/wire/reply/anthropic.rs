//! Anthropic's Messages.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::format::{
    ReplyFormat, TokenUsage, TurnEnding, is_filled, items, set, sum, take_items, text,
};
use crate::call::ReplyState;
use crate::wire::request::UNSIGNED;

const INPUT_COUNTS: [&str; 3] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

#[derive(Debug, Default)]
pub(super) struct AnthropicReply {
    /// The index of the block that is being written, and whether it is thinking.
    open_block: Option<(Value, bool)>,
    /// The number of each call, by its block's index.
    calls: HashMap<Option<u64>, usize>,
    input_tokens: Option<u64>,
}

impl ReplyFormat for AnthropicReply {
    fn read_whole(&mut self, body: &Value, state: &mut ReplyState) -> bool {
        let blocks = items(&body["content"]);
        let reason = body["stop_reason"].as_str().unwrap_or("end_turn");
        let was_cut = matches!(reason, "max_tokens" | "model_context_window_exceeded");
        for (index, block) in blocks.iter().enumerate() {
            // What was cut is left out of `input`, which would therefore look finished.
            let is_whole = !was_cut || index.saturating_add(1) < blocks.len();
            if let Some(call) = read_block(block, state).filter(|_| is_whole) {
                state.on_args(call, &block["input"].to_string());
            }
        }
        self.input_tokens = sum(&body["usage"], &INPUT_COUNTS);
        self.read_usage(body, state);
        state.on_finish(reason);
        body["content"].is_array()
    }

    fn read_event(&mut self, event: &Value, state: &mut ReplyState) {
        let (index, delta) = (&event["index"], &event["delta"]);
        match text(&event["type"]) {
            "message_start" => {
                let message = &event["message"];
                self.input_tokens = sum(&message["usage"], &INPUT_COUNTS);
                // A call by hosted code comes as a whole message in the first event.
                if is_filled(&message["stop_reason"]) {
                    self.read_whole(message, state);
                }
            }
            "content_block_start" => {
                let block = &event["content_block"];
                self.open_block = Some((index.clone(), block["type"] == "thinking"));
                if let Some(call) = read_block(block, state) {
                    self.calls.insert(index.as_u64(), call);
                }
            }
            "content_block_delta" => {
                state.on_text(text(&delta["text"]));
                state.on_thinking(text(&delta["thinking"]));
                if let Some(&call) = self.calls.get(&index.as_u64()) {
                    state.on_args(call, text(&delta["partial_json"]));
                }
            }
            "content_block_stop" => self.open_block = None,
            "message_delta" => {
                // Some gateways only know the counts at the end, and say 0 at the start.
                self.input_tokens = self.input_tokens.max(sum(&event["usage"], &INPUT_COUNTS));
                self.read_usage(event, state);
                if let Some(reason) = delta["stop_reason"].as_str() {
                    state.on_finish(reason);
                }
            }
            _ => {}
        }
    }

    fn cut_short(&mut self, usage: TokenUsage) -> Vec<Value> {
        let mut events = Vec::new();
        if let Some((index, is_thinking)) = self.open_block.take() {
            let delta = json!({ "type": "signature_delta", "signature": UNSIGNED });
            events.extend(is_thinking.then(|| block_delta(&index, &delta)));
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
        let delta = json!({ "stop_reason": "max_tokens", "stop_sequence": null });
        let usage = json!({ "output_tokens": usage.output });
        events.push(json!({ "type": "message_delta", "delta": delta, "usage": usage }));
        events.push(json!({ "type": "message_stop" }));
        events
    }

    fn end_whole(&self, body: &mut Value, ending: TurnEnding) {
        let blocks = take_items(body, "content");
        let stays = blocks_that_stay(&blocks.iter().collect::<Vec<_>>(), ending);
        let kept =
            blocks.into_iter().zip(stays).filter_map(|(block, stays)| stays.then_some(block));
        let closing = ending.closing.map(|closing| json!({ "type": "text", "text": closing }));
        set(body, "content", kept.chain(closing).collect::<Value>());
        set(body, "stop_reason", "end_turn");
    }

    fn end_stream(&self, events: Vec<Value>, mut ending: TurnEnding) -> Vec<Value> {
        let starts: Vec<_> = events.iter().filter(|it| it["content_block"].is_object()).collect();
        let blocks: Vec<_> = starts.iter().map(|it| &it["content_block"]).collect();
        let kept = starts.iter().zip(blocks_that_stay(&blocks, ending)).filter(|(_, stays)| *stays);
        let kept: Vec<_> = kept.map(|(start, _)| start["index"].clone()).collect();

        let mut rewritten = Vec::new();
        for mut event in events {
            if let Some(index) = event.get_mut("index") {
                // Clients find a block by its position, so the indices may have no gaps.
                let Some(position) = kept.iter().position(|it| it == index) else { continue };
                *index = position.into();
            } else if is_filled(&event["message"]["stop_reason"]) {
                self.end_whole(&mut event["message"], ending);
                ending.closing = None;
            } else if is_filled(&event["delta"]["stop_reason"]) {
                let closing = ending.closing.take().map(|it| text_block(&kept.len().into(), it));
                rewritten.extend(closing.into_iter().flatten());
                event["delta"]["stop_reason"] = "end_turn".into();
            }
            rewritten.push(event);
        }
        rewritten
    }

    fn error_body(&self, message: &str) -> Value {
        json!({ "type": "error", "error": { "type": "invalid_request_error", "message": message } })
    }
}

impl AnthropicReply {
    fn read_usage(&self, end: &Value, state: &mut ReplyState) {
        // Once the server has edited the prompt, its count is not that of what was sent.
        let was_edited = is_filled(&end["context_management"]["applied_edits"])
            || items(&end["usage"]["iterations"]).len() > 1;
        let input_tokens = self.input_tokens.filter(|_| !was_edited);
        state.on_usage(input_tokens, end["usage"]["output_tokens"].as_u64());
    }
}

/// Gives the number of the call that the block begins, if it is one.
fn read_block(block: &Value, state: &mut ReplyState) -> Option<usize> {
    match text(&block["type"]) {
        "tool_use" => return Some(state.on_call(text(&block["id"]), text(&block["name"]))),
        "text" => state.on_text(text(&block["text"])),
        "thinking" | "redacted_thinking" => state.on_thinking(text(&block["thinking"])),
        _ => state.on_media(),
    }
    None
}

/// For each block, whether the next request may hold it once the calls are gone.
fn blocks_that_stay(blocks: &[&Value], ending: TurnEnding) -> Vec<bool> {
    let mut is_changed = false;
    let stays = |block: &&Value| {
        let stays = match text(&block["type"]) {
            "text" => !ending.drops_text,
            // Its signature covers the blocks before it.
            "thinking" | "redacted_thinking" => !is_changed,
            // A server's tool that waited for the caller's calls will not get a result either.
            kind if kind.ends_with("tool_use") => {
                blocks.iter().any(|it| it["tool_use_id"] == block["id"] && !block["id"].is_null())
            }
            _ => true,
        };
        is_changed |= !stays;
        stays
    };
    blocks.iter().map(stays).collect()
}

fn block_delta(index: &Value, delta: &Value) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": delta })
}

fn text_block(index: &Value, text: &str) -> [Value; 3] {
    let block = json!({ "type": "text", "text": "" });
    [
        json!({ "type": "content_block_start", "index": index, "content_block": block }),
        block_delta(index, &json!({ "type": "text_delta", "text": text })),
        json!({ "type": "content_block_stop", "index": index }),
    ]
}
