//! OpenAI's Chat Completions, with the fields that compatible servers add.

use serde_json::{Value, json};

use super::blocks;
use super::syntax::{FoundPart, PIN, PartPath, RequestHead, Syntax};
use crate::call::cap::{CapChange, CapField};
use crate::content::Patch;
use crate::conversation::{AddedResult, Call, CallResult, Part, RequestInfo};
use crate::wire::json::Json;

const CAP_FIELDS: [CapField; 2] = [CapField::MaxCompletionTokens, CapField::MaxTokens];
/// Gateways repeat Claude's thinking in the last two, with its signatures.
const THINKING_FIELDS: [&str; 4] =
    ["reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"];

/// The names of the fields that come in more than one spelling.
#[derive(Debug)]
pub(super) struct Chat {
    tools: &'static str,
    choice: &'static str,
    calls: &'static str,
    call_id: &'static str,
}

const AS_SENT: Chat =
    Chat { tools: "tools", choice: "tool_choice", calls: "tool_calls", call_id: "tool_call_id" };
/// As Mistral's and OpenRouter's Node SDKs take it.
const CAMEL_CASE: Chat =
    Chat { choice: "toolChoice", calls: "toolCalls", call_id: "toolCallId", ..AS_SENT };
/// From before tools were called tools.
const FUNCTIONS: Chat = Chat { tools: "functions", choice: "function_call", ..AS_SENT };

pub(super) fn spelling_of(body: &Json<'_>) -> &'static Chat {
    let is_camel_case = |it: &Json<'_>| it.has(CAMEL_CASE.calls) || it.has(CAMEL_CASE.call_id);
    if body.has(FUNCTIONS.tools) {
        &FUNCTIONS
    } else if body.list("messages").iter().any(is_camel_case) {
        &CAMEL_CASE
    } else {
        &AS_SENT
    }
}

impl Syntax for Chat {
    fn read_head(&self, body: &Json<'_>) -> (RequestHead, RequestInfo) {
        let cap = |field: CapField| Some((field, body.get(field.as_str())?.value()));
        let head = RequestHead {
            cap: CAP_FIELDS.into_iter().find_map(cap),
            is_streamed: body.field("stream") == true,
            has_alternatives: body.field("n").as_u64() > Some(1),
            forces_call: blocks::forces_call(&body.field(self.choice)),
            ..RequestHead::default()
        };
        let tools = blocks::read(body, self.tools);
        (head, RequestInfo { tools, needs_results_first: true, ..RequestInfo::default() })
    }

    fn read_messages(&self, messages: &[Json<'_>]) -> Vec<Vec<FoundPart>> {
        let read = |message: &Json<'_>| match &*message.word("role") {
            "user" => blocks::read_user(message),
            "assistant" => self.read_reply(message),
            "tool" | "function" => {
                let id = message.word(self.call_id).into();
                let (mut parts, result) = (Vec::new(), CallResult { id, ..CallResult::default() });
                blocks::push_result(&mut parts, (message, "content"), result, PartPath::Message);
                parts
            }
            _ => {
                vec![(Part::Other { content: blocks::read(message, "content") }, PartPath::Message)]
            }
        };
        messages.iter().map(read).collect()
    }

    fn write_output(&self, result: &Json<'_>, output: Value, _: bool, patch: &mut Patch) {
        blocks::write(result, "content", output, patch);
    }

    fn write_arguments(&self, call: &Json<'_>, args: &Value, patch: &mut Patch) {
        let function = if call.has("function") { patch.at("function") } else { patch };
        function.at("arguments").set(args.to_string());
    }

    fn forbid_calls(&self, _: &Json<'_>, patch: &mut Patch) {
        patch.at(self.choice).set("none");
    }

    fn write_cap(&self, _: &Json<'_>, change: CapChange, patch: &mut Patch) {
        for field in CAP_FIELDS {
            let cap = change.cap_tokens.filter(|_| change.field == Some(field));
            patch.at(field.as_str()).set_or_remove(cap);
        }
    }

    fn error_result(&self, result: &AddedResult) -> Value {
        json!({ "role": "tool", self.call_id: result.id, "content": result.text })
    }
}

impl Chat {
    fn read_reply(&self, message: &Json<'_>) -> Vec<FoundPart> {
        let mut parts = Vec::new();
        for key in THINKING_FIELDS.into_iter().filter(|key| message.has(key)) {
            let thinking = blocks::thinking(&message.word(key), "");
            parts.push((Part::Thinking(thinking), PartPath::Field(key)));
        }
        let (calls, function_call) = (message.list(self.calls), message.get("function_call"));
        let content = blocks::read(message, "content");
        if !content.is_null() || calls.is_empty() && function_call.is_none() {
            parts.push((Part::Text { content }, PartPath::Field("content")));
        }
        if let Some(call) = function_call {
            let call = Call { is_builtin: true, ..read_call(call) };
            parts.push((Part::Call(call), PartPath::Field("function_call")));
        }
        for (index, call) in calls.iter().enumerate() {
            parts.push((Part::Call(read_call(call)), PartPath::Item(self.calls, index)));
        }
        // Mistral lists its thinking among the content.
        let is_known =
            |block: &Json<'_>| blocks::is_known(block) || block.word("type") == "thinking";
        let is_ours = |call: &Json<'_>| call.has("function") || call.has("custom");
        if !message.list("content").iter().all(is_known) || !calls.iter().all(is_ours) {
            parts.push(PIN);
        }
        parts
    }
}

fn read_call(call: &Json<'_>) -> Call {
    let tool = call.get("function").or(call.get("custom")).unwrap_or(call);
    let args = tool.get("arguments").or(tool.get("input")).map(Json::arguments);
    Call {
        id: call.word("id").into(),
        name: tool.word("name").into(),
        args: args.unwrap_or_default(),
        is_free_text: !tool.has("arguments"),
        ..Call::default()
    }
}
