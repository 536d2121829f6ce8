//! OpenAI's Responses.

use foldhash::{HashMap, HashMapExt};
use serde_json::{Value, json};

use super::blocks;
use super::syntax::{FoundPart, PIN, PartPath, RequestHead, Syntax};
use crate::call::cap::{CapChange, CapField};
use crate::content::Patch;
use crate::conversation::{AddedResult, Call, CallResult, Part, RequestInfo, Thinking};
use crate::wire::json::Json;

/// Where the kinds of call keep their arguments.
const ARGUMENTS: [&str; 5] = ["arguments", "input", "action", "actions", "operation"];
/// The caller's own tools, whose results are content. The type of a result adds `_output`.
const OWN_CALLS: [&str; 2] = ["function_call", "custom_tool_call"];
/// The provider's tools that the caller runs.
const BUILTIN_CALLS: [&str; 4] =
    ["shell_call", "local_shell_call", "computer_call", "apply_patch_call"];
/// Those that the server runs, and that nothing later depends on.
const SERVER_CALLS: [&str; 5] = [
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
];
/// How the ids of reasoning, a message and a web search begin. An item that is given by any other
/// id may be a call, whose result then seems to have none.
const PLAIN_ITEM_IDS: [&str; 3] = ["rs_", "msg_", "ws_"];
const COMPACTION_ID: &str = "cmp_";

#[derive(Debug)]
pub(super) struct Responses;

impl Syntax for Responses {
    fn read_head(&self, body: &Json<'_>) -> (RequestHead, RequestInfo) {
        let head = RequestHead {
            cap: body.get("max_output_tokens").map(|cap| (CapField::MaxOutputTokens, cap.value())),
            is_streamed: body.field("stream") == true,
            forces_call: blocks::forces_call(&body.field("tool_choice")),
            server_keeps_history: body.has("previous_response_id") || body.has("conversation"),
            refers_to_items: body.list("input").iter().any(is_reference),
            ..RequestHead::default()
        };
        let info = RequestInfo {
            system: body.field("instructions"),
            tools: body.field("tools"),
            server_clears_results: body.word("truncation") == "auto",
            ..RequestInfo::default()
        };
        (head, info)
    }

    fn read_messages(&self, items: &[Json<'_>]) -> Vec<Vec<FoundPart>> {
        let mut messages: Vec<_> = items.iter().map(read_item).collect();
        mark_late_calls(&mut messages);
        messages
    }

    fn write_output(&self, result: &Json<'_>, output: Value, _: bool, patch: &mut Patch) {
        blocks::write(result, "output", output, patch);
    }

    fn write_arguments(&self, _: &Json<'_>, args: &Value, patch: &mut Patch) {
        patch.at("arguments").set(args.to_string());
    }

    fn forbid_calls(&self, _: &Json<'_>, patch: &mut Patch) {
        patch.at("tool_choice").set("none");
    }

    fn write_cap(&self, _: &Json<'_>, change: CapChange, patch: &mut Patch) {
        patch.at("max_output_tokens").set_or_remove(change.cap_tokens);
    }

    fn error_result(&self, result: &AddedResult) -> Value {
        let call = if result.is_free_text { "custom_tool_call" } else { "function_call" };
        json!({ "type": format!("{call}_output"), "call_id": result.id, "output": result.text })
    }

    fn text_block(&self, text: &str) -> Value {
        json!({ "type": "input_text", "text": text })
    }
}

/// This API pairs by id alone, so a result may come after the model has gone on.
fn mark_late_calls(messages: &mut [Vec<FoundPart>]) {
    let (mut step, mut is_in_reply) = (0_usize, false);
    let mut waiting = HashMap::new();
    for (part, _) in messages.iter_mut().flatten() {
        let is_of_reply = match part {
            Part::Other { .. } | Part::Pin => is_in_reply,
            _ => !matches!(part, Part::User { .. } | Part::Result(_)),
        };
        step = step.saturating_add((is_of_reply && !is_in_reply).into());
        is_in_reply = is_of_reply;
        match part {
            Part::Call(call) => drop(waiting.insert(call.id.clone(), (step, call))),
            Part::Result(result) => {
                if let Some((made_in, call)) = waiting.remove(&result.id) {
                    call.is_async |= made_in < step;
                }
            }
            _ => {}
        }
    }
}

/// A reference may leave out its type.
fn is_reference(item: &Json<'_>) -> bool {
    item.word("type") == "item_reference"
        || item.has("id") && !item.has("type") && !item.has("role")
}

fn read_item(item: &Json<'_>) -> Vec<FoundPart> {
    let kind = &*item.word("type");
    let whole = || json!([item.value()]);
    let (part, is_known) = match (&*item.word("role"), kind) {
        ("user", "" | "message") => return blocks::read_user(item),
        ("assistant", _) => (Part::Text { content: blocks::read(item, "content") }, true),
        ("system" | "developer", _) => (Part::Other { content: item.value() }, true),
        (_, "reasoning") => (Part::Thinking(read_reasoning(item)), true),
        (_, "compaction") => {
            let content = blocks::thinking("", &item.word("encrypted_content")).content;
            (Part::Compaction { content }, true)
        }
        _ if is_reference(item) => match &*item.word("id") {
            id if id.starts_with(COMPACTION_ID) => (Part::Compaction { content: whole() }, true),
            id => (
                Part::Text { content: whole() },
                PLAIN_ITEM_IDS.iter().any(|it| id.starts_with(it)),
            ),
        },
        _ if kind.ends_with("_call") && item.has("call_id") => {
            let is_known = OWN_CALLS.contains(&kind) || BUILTIN_CALLS.contains(&kind);
            (Part::Call(read_call(item, kind)), is_known)
        }
        _ if kind.ends_with("_call") => {
            (Part::Text { content: whole() }, SERVER_CALLS.contains(&kind))
        }
        _ if kind.ends_with("_call_output") || item.has("call_id") => {
            return read_result(item, kind);
        }
        _ => (Part::Other { content: item.value() }, false),
    };
    [(part, PartPath::Message)].into_iter().chain((!is_known).then_some(PIN)).collect()
}

fn read_reasoning(item: &Json<'_>) -> Thinking {
    let texts = item.list("summary").iter().chain(item.list("content"));
    let text: String = texts.map(|part| part.word("text")).collect();
    Thinking { is_required: true, ..blocks::thinking(&text, &item.word("encrypted_content")) }
}

fn read_call(item: &Json<'_>, kind: &str) -> Call {
    let tool = kind.trim_end_matches("_call");
    let args = ARGUMENTS.iter().find_map(|key| item.get(key)).map(Json::arguments);
    Call {
        id: item.word("call_id").into(),
        name: item.get("name").and_then(Json::string).unwrap_or(tool.into()).into(),
        args: args.unwrap_or_default(),
        is_hosted: blocks::is_hosted(item),
        is_async: item.field("async") == true,
        is_free_text: kind != "function_call",
        is_builtin: !OWN_CALLS.contains(&kind),
        ..Call::default()
    }
}

fn read_result(item: &Json<'_>, kind: &str) -> Vec<FoundPart> {
    let call = kind.trim_end_matches("_output");
    let is_text = item.get("output").and_then(Json::string).is_some();
    let result = CallResult {
        // A local shell's result has its call's id as its own.
        id: item.word(if item.has("call_id") { "call_id" } else { "id" }).into(),
        is_error: (item.word("status") == "failed").then_some(true),
        // A screenshot, or a shell's streams, must keep its shape.
        is_fixed: !(OWN_CALLS.contains(&call) || BUILTIN_CALLS.contains(&call) && is_text),
        ..CallResult::default()
    };
    if !result.is_fixed {
        let mut parts = Vec::new();
        blocks::push_result(&mut parts, (item, "output"), result, PartPath::Message);
        return parts;
    }
    let is_known = BUILTIN_CALLS.contains(&call);
    let output = if is_known { blocks::read(item, "output") } else { item.value() };
    let result = (Part::Result(CallResult { output, ..result }), PartPath::Message);
    [result].into_iter().chain((!is_known).then_some(PIN)).collect()
}
