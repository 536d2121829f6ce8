//! Anthropic's Messages.

use serde_json::{Value, json};

use super::{Dialect, Head, Listener, PIN, Piece, Place, Usage, content, each_item, event, items};
use crate::call::cap::{CapChange, CapField, Provider};
use crate::conversation::{Call, CallResult, Part};
use crate::wire::heard::Heard;
use crate::wire::json::Json;
use crate::wire::patch::Patch;
use crate::wire::thinking::UNSIGNED;

pub(super) struct Anthropic;

impl Dialect for Anthropic {
    fn provider(&self) -> Provider {
        Provider::Anthropic
    }

    fn history_key(&self) -> &'static str {
        "messages"
    }

    fn head(&self, body: &Json<'_>) -> Head {
        let choice = body.field("tool_choice");
        Head {
            model: body.word("model").into(),
            system: content::read(body, "system"),
            tools: content::read(body, "tools"),
            choice_is_fixed: matches!(choice["type"].as_str(), Some("any" | "tool")),
            cap: body.get("max_tokens").map(|cap| (CapField::MaxTokens, cap.value())),
            thinking_budget: body.field("thinking")["budget_tokens"].as_u64(),
            is_streamed: body.field("stream") == true,
            ..Head::default()
        }
    }

    fn read(&self, messages: &[Json<'_>]) -> Vec<Vec<Piece>> {
        let mut follows_system = false;
        let read = |message: &Json<'_>| {
            // A system message must come right before a reply.
            let is_led = std::mem::replace(&mut follows_system, message.word("role") == "system");
            let blocks = message.list("content");
            let is_pinned = is_led && blocks.iter().any(|it| it.word("type") == "tool_use")
                || has_half_a_pair(blocks)
                || blocks.iter().any(loads_tools);
            read_message(message).into_iter().chain(is_pinned.then_some(PIN)).collect()
        };
        messages.iter().map(read).collect()
    }

    fn write_output(&self, result: &Json<'_>, output: Value, patch: &mut Patch) {
        content::write(result, "content", output, patch);
    }

    fn forbid_calls(&self, _: &Json<'_>, patch: &mut Patch) {
        patch.at("tool_choice").set(json!({ "type": "none" }));
    }

    fn write_cap(&self, _: &Json<'_>, change: CapChange, patch: &mut Patch) {
        patch.at("max_tokens").set_or_remove(change.cap_tokens);
        match change.thinking_budget_tokens {
            Some(0) => patch.at("thinking").set(json!({ "type": "disabled" })),
            Some(budget) => patch.at("thinking").at("budget_tokens").set(budget),
            None => {}
        }
    }

    fn listener(&self) -> Box<dyn Listener> {
        Box::<Blocks>::default()
    }
}

fn read_message(message: &Json<'_>) -> Vec<Piece> {
    let role = message.word("role");
    let said = |content| match &*role {
        "user" => Part::User { content },
        "assistant" => Part::Text { content },
        _ => Part::Other { content },
    };
    if message.list("content").is_empty() {
        return vec![(said(message.field("content")), Place::Whole)];
    }
    each_item(message, "content", |block| match &*block.word("type") {
        "tool_use" => Part::Call(Call {
            id: block.word("id").into(),
            name: block.word("name").into(),
            args: block.get("input").map(Json::exact_value).unwrap_or_default(),
            ..Call::default()
        }),
        "tool_result" => Part::Result(CallResult {
            id: block.word("tool_use_id").into(),
            output: content::read(block, "content"),
            is_error: block.field("is_error").as_bool(),
            is_fixed: loads_tools(block),
            ..CallResult::default()
        }),
        "thinking" => content::thinking(&block.word("thinking"), &block.word("signature")),
        "redacted_thinking" => content::thinking("", &block.word("data")),
        // The server's summary of what came before must outlast the step that holds it.
        "compaction" => Part::Other { content: block.field("content") },
        _ => said(content::of_block(block)),
    })
}

/// A server's tool that is called beside the caller's own runs with the next request, so its call
/// and its result stand in two replies.
fn has_half_a_pair(blocks: &[Json<'_>]) -> bool {
    let count = |ending| blocks.iter().filter(|it| it.word("type").ends_with(ending)).count();
    count("_tool_use") != count("_tool_result")
}

/// A tool search's result, which may hold no text beside its references.
fn loads_tools(block: &Json<'_>) -> bool {
    block.list("content").iter().any(|it| it.word("type") == "tool_reference")
}

#[derive(Debug, Default)]
struct Blocks {
    /// The block that is being written.
    index: Value,
    is_thinking: bool,
}

impl Listener for Blocks {
    fn whole(&mut self, reply: Value, heard: &mut Heard) {
        for block in items(&reply["content"]) {
            hear_block(block, heard);
            // What was cut is left out of `input`, which therefore looks finished.
            if block["type"] == "tool_use" && reply["stop_reason"] == "tool_use" {
                heard.args(&block["input"].to_string().into());
            }
        }
        hear_end(&reply, &reply["usage"], heard);
    }

    fn event(&mut self, event: Value, heard: &mut Heard) {
        let delta = &event["delta"];
        match event["type"].as_str().unwrap_or_default() {
            "content_block_start" => {
                self.index = event["index"].clone();
                self.is_thinking = event["content_block"]["type"] == "thinking";
                hear_block(&event["content_block"], heard);
            }
            "content_block_delta" => {
                hear_block(delta, heard);
                heard.args(&delta["partial_json"]);
            }
            "message_delta" => hear_end(delta, &event["usage"], heard),
            _ => {}
        }
    }

    fn ending(&mut self, usage: Usage) -> String {
        let signature = json!({ "type": "signature_delta", "signature": UNSIGNED });
        let stop = json!({ "stop_reason": "max_tokens", "stop_sequence": null });
        let events = [
            json!({ "type": "content_block_delta", "index": self.index, "delta": signature }),
            json!({ "type": "content_block_stop", "index": self.index }),
            json!({ "type": "message_delta", "delta": stop, "usage": { "output_tokens": usage.output } }),
            json!({ "type": "message_stop" }),
        ];
        events.iter().skip((!self.is_thinking).into()).map(event).collect()
    }
}

fn hear_block(block: &Value, heard: &mut Heard) {
    heard.text(&block["text"]);
    heard.thinking(&block["thinking"]);
    if block["type"].as_str().is_some_and(|kind| kind.ends_with("tool_use")) {
        heard.call(&block["id"], &block["name"]);
    }
}

fn hear_end(end: &Value, usage: &Value, heard: &mut Heard) {
    heard.used(usage["output_tokens"].as_u64());
    if let Some(reason) = end["stop_reason"].as_str() {
        heard.finished(matches!(reason, "max_tokens" | "model_context_window_exceeded"));
    }
}
