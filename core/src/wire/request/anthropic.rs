//! Anthropic's Messages.

use serde_json::{Value, json};

use super::blocks;
use super::syntax::{FoundPart, PIN, PartPath, RequestHead, Syntax};
use crate::call::cap::{CapChange, CapField};
use crate::content::Patch;
use crate::conversation::{AddedResult, Call, CallResult, Part, RequestInfo, Thinking};
use crate::wire::json::Json;

/// Stands for the signature of thinking that we hung up on. Later requests leave that block out.
pub(in crate::wire) const UNSIGNED: &str = "turnguard-unsigned";

/// The server's own calls and results that nothing later depends on, so that they can be folded.
#[rustfmt::skip]
const SERVER_BLOCKS: &[&str] = &[
    "server_tool_use", "mcp_tool_use", "mcp_tool_result", "web_search_tool_result",
    "web_fetch_tool_result", "code_execution_tool_result", "bash_code_execution_tool_result",
    "text_editor_code_execution_tool_result",
];

#[derive(Debug)]
pub(super) struct Anthropic;

impl Syntax for Anthropic {
    fn read_head(&self, body: &Json<'_>) -> (RequestHead, RequestInfo) {
        let head = RequestHead {
            cap: body.get("max_tokens").map(|cap| (CapField::MaxTokens, cap.value())),
            thinking_budget: body.field("thinking")["budget_tokens"].as_u64(),
            is_streamed: body.field("stream") == true,
            forces_call: matches!(body.field("tool_choice")["type"].as_str(), Some("any" | "tool")),
            server_keeps_history: body.field("thread")["type"] == "continue",
            ..RequestHead::default()
        };
        let edits = body.get("context_management").map_or(&[][..], |it| it.list("edits"));
        let info = RequestInfo {
            system: blocks::read(body, "system"),
            tools: blocks::read(body, "tools"),
            server_clears_results: edits.iter().any(|it| it.word("type").starts_with("clear_tool")),
            needs_results_first: true,
            ..RequestInfo::default()
        };
        (head, info)
    }

    fn read_messages(&self, messages: &[Json<'_>]) -> Vec<Vec<FoundPart>> {
        let mut follows_system = false;
        let read = |message: &Json<'_>| {
            let mut parts = read_message(message);
            // A system message must come right before a reply.
            let is_led = std::mem::replace(&mut follows_system, message.word("role") == "system");
            if is_led && message.word("role") == "assistant" || open_server_calls(message) != 0 {
                parts.push(PIN);
            }
            parts
        };
        messages.iter().map(read).collect()
    }

    fn write_output(
        &self,
        result: &Json<'_>,
        output: Value,
        clears_error: bool,
        patch: &mut Patch,
    ) {
        blocks::write(result, "content", output, patch);
        if clears_error {
            patch.at("is_error").remove();
            patch.at("status").remove();
        }
    }

    fn write_arguments(&self, _: &Json<'_>, args: &Value, patch: &mut Patch) {
        patch.at("input").set(args.clone());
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

    fn error_result(&self, AddedResult { id, text, .. }: &AddedResult) -> Value {
        json!({ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": true })
    }

    fn messages_for(&self, results: Vec<Value>) -> Vec<Value> {
        vec![json!({ "role": "user", "content": results })]
    }

    fn is_listed_result(&self, block: &Json<'_>) -> bool {
        block.word("type") == "tool_result"
    }

    /// While a server's call is open, the user's turn may hold only results.
    fn takes_text_after(&self, earlier: &[Json<'_>]) -> bool {
        earlier.last().is_none_or(|reply| open_server_calls(reply) <= 0)
    }
}

fn read_message(message: &Json<'_>) -> Vec<FoundPart> {
    let (role, list) = (message.word("role"), message.list("content"));
    if list.is_empty() || !matches!(&*role, "user" | "assistant") {
        let content = blocks::read(message, "content");
        let part = match &*role {
            "user" => Part::User { content },
            "assistant" => Part::Text { content },
            _ => Part::Other { content },
        };
        return vec![(part, PartPath::Message)];
    }
    let mut parts = Vec::new();
    for (index, block) in list.iter().enumerate() {
        let path = PartPath::Item("content", index);
        if role == "assistant" {
            push_reply_block(&mut parts, block, index);
        } else if block.word("type") == "tool_result" {
            blocks::push_result(&mut parts, (block, "content"), read_result(block), path);
        } else {
            blocks::push_user_block(&mut parts, block, path);
        }
    }
    parts
}

fn read_result(block: &Json<'_>) -> CallResult {
    let status = block.word("status");
    CallResult {
        id: block.word("tool_use_id").into(),
        is_error: block.field("is_error").as_bool().or((status == "failed").then_some(true)),
        is_running: status == "running",
        ..CallResult::default()
    }
}

fn push_reply_block(parts: &mut Vec<FoundPart>, block: &Json<'_>, index: usize) {
    let (kind, path) = (block.word("type"), PartPath::Item("content", index));
    let part = match &*kind {
        "tool_use" => Part::Call(Call {
            id: block.word("id").into(),
            name: block.word("name").into(),
            args: block.get("input").map(Json::arguments).unwrap_or_default(),
            is_hosted: blocks::is_hosted(block),
            // A result for a member of a toolset must name that too.
            is_builtin: block.has("toolset_name"),
            ..Call::default()
        }),
        "thinking" => {
            let signature = block.word("signature");
            let thinking = blocks::thinking(&block.word("thinking"), &signature);
            Part::Thinking(Thinking { is_unsigned: signature == UNSIGNED, ..thinking })
        }
        "redacted_thinking" => Part::Thinking(blocks::thinking("", &block.word("data"))),
        // One with no content has failed, and drops nothing.
        "compaction" if block.has("content") => {
            Part::Compaction { content: block.field("content") }
        }
        kind => {
            parts.push((Part::Text { content: blocks::read_block(block) }, path));
            if !block.list("citations").is_empty() {
                parts.push((Part::Citations, PartPath::ItemField("content", index, "citations")));
            }
            parts.extend(
                (!blocks::is_known(block) && !SERVER_BLOCKS.contains(&kind)).then_some(PIN),
            );
            return;
        }
    };
    parts.push((part, path));
}

/// The server's calls in a reply, less their results. A server's tool that is called beside the
/// caller's own runs with the next request, so its call and its result stand in two replies.
fn open_server_calls(message: &Json<'_>) -> isize {
    let weight = |block: &Json<'_>| match &*block.word("type") {
        kind if kind.ends_with("_tool_use") => 1,
        kind if kind.ends_with("_tool_result") => -1,
        _ => 0,
    };
    message.list("content").iter().map(weight).sum()
}
