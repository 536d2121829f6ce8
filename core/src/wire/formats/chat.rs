//! OpenAI's Chat Completions, with the fields that compatible servers add.

use serde_json::{Map, Value, json};

use super::{Dialect, Head, Listener, Piece, Place, Usage, content, each_item, event, items};
use crate::call::cap::{CapChange, CapField, Provider};
use crate::conversation::{Call, CallResult, Part};
use crate::wire::heard::Heard;
use crate::wire::json::Json;
use crate::wire::patch::Patch;

const CAP_FIELDS: [CapField; 2] = [CapField::MaxCompletionTokens, CapField::MaxTokens];
const THINKING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
/// Gateways repeat the thinking here, with its signatures.
const SIGNED_FIELDS: [&str; 2] = ["reasoning_details", "thinking_blocks"];

pub(super) struct Chat;

/// The fields for the tools and for the choice among them, which had other names at first.
fn tool_fields(body: &Json<'_>) -> (&'static str, &'static str) {
    if body.has("functions") { ("functions", "function_call") } else { ("tools", "tool_choice") }
}

/// Whether a tool choice of either OpenAI API makes the model call.
pub(super) fn is_forced(choice: &Value) -> bool {
    let mode =
        [&choice["allowed_tools"]["mode"], &choice["mode"]].into_iter().find(|it| it.is_string());
    !matches!(mode.unwrap_or(choice).as_str(), Some("auto" | "none")) && !choice.is_null()
}

impl Dialect for Chat {
    fn provider(&self) -> Provider {
        Provider::OpenAi
    }

    fn history_key(&self) -> &'static str {
        "messages"
    }

    fn head(&self, body: &Json<'_>) -> Head {
        let (tools, choice) = tool_fields(body);
        let cap = |field: CapField| Some((field, body.get(field.as_str())?.value()));
        Head {
            model: body.word("model").into(),
            tools: body.field(tools),
            choice_is_fixed: is_forced(&body.field(choice)),
            cap: CAP_FIELDS.into_iter().find_map(cap),
            is_streamed: body.field("stream") == true,
            has_alternatives: body.field("n").as_u64() > Some(1),
            ..Head::default()
        }
    }

    fn read(&self, messages: &[Json<'_>]) -> Vec<Vec<Piece>> {
        messages.iter().map(read_message).collect()
    }

    fn write_output(&self, result: &Json<'_>, output: Value, patch: &mut Patch) {
        content::write(result, "content", output, patch);
    }

    fn forbid_calls(&self, body: &Json<'_>, patch: &mut Patch) {
        patch.at(tool_fields(body).1).set("none");
    }

    fn write_cap(&self, _: &Json<'_>, change: CapChange, patch: &mut Patch) {
        for field in CAP_FIELDS {
            patch
                .at(field.as_str())
                .set_or_remove(change.cap_tokens.filter(|_| change.field == Some(field)));
        }
    }

    fn listener(&self) -> Box<dyn Listener> {
        Box::<Chunks>::default()
    }
}

fn read_message(message: &Json<'_>) -> Vec<Piece> {
    let role = message.word("role");
    if role == "user" {
        return content::of_user(message);
    }
    let content = content::read(message, "content");
    let part = match &*role {
        "assistant" => return read_reply(message, content),
        "tool" | "function" => {
            let id = message.word("tool_call_id").into();
            Part::Result(CallResult { id, output: content, ..CallResult::default() })
        }
        _ => Part::Other { content },
    };
    vec![(part, Place::Whole)]
}

fn read_reply(message: &Json<'_>, content: Value) -> Vec<Piece> {
    let thoughts = THINKING_FIELDS.into_iter().chain(SIGNED_FIELDS).filter(|key| message.has(key));
    let thought = |key| (content::thinking(&message.word(key), ""), Place::Field(key));
    let mut pieces: Vec<_> = thoughts.map(thought).collect();
    let old_call = message.get("function_call");
    if !content.is_null() || message.list("tool_calls").is_empty() && old_call.is_none() {
        pieces.push((Part::Text { content }, Place::Field("content")));
    }
    pieces.extend(old_call.map(|call| (read_call(call), Place::Field("function_call"))));
    pieces.extend(each_item(message, "tool_calls", read_call));
    pieces
}

fn read_call(call: &Json<'_>) -> Part {
    let tool = call.get("function").or(call.get("custom")).unwrap_or(call);
    let args = tool.get("arguments").or(tool.get("input")).map(Json::exact_value);
    let (id, name) = (call.word("id").into(), tool.word("name").into());
    Part::Call(Call { id, name, args: args.unwrap_or_default(), ..Call::default() })
}

/// A whole reply reads as one chunk, with `message` for `delta`.
#[derive(Debug, Default)]
struct Chunks {
    /// The latest chunk, whose id and model the ending repeats.
    latest: Map<String, Value>,
    /// The index and the id of the call that is being written.
    call: Option<(Value, Value)>,
}

impl Listener for Chunks {
    fn event(&mut self, chunk: Value, heard: &mut Heard) {
        heard.used(chunk["usage"]["completion_tokens"].as_u64());
        let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
        let Some(choice) = items(&chunk["choices"]).iter().find(is_first) else { return };
        let said = choice.get("delta").filter(|it| it.is_object()).unwrap_or(&choice["message"]);
        let thought = THINKING_FIELDS.iter().map(|key| &said[key]).find(|it| it.is_string());
        heard.thinking(thought.unwrap_or_default());
        heard.text(&said["content"]);
        heard.text(&said["refusal"]);
        for call in items(&said["tool_calls"]) {
            self.hear_call(call, heard);
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            heard.finished(reason == "length");
        }
        if let Value::Object(chunk) = chunk {
            self.latest = chunk;
        }
    }

    fn ending(&mut self, Usage { input, output, total }: Usage) -> String {
        let mut chunk = Value::Object(std::mem::take(&mut self.latest));
        chunk["choices"] = json!([{ "index": 0, "delta": {}, "finish_reason": "length" }]);
        chunk["usage"] =
            json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": total });
        event(&chunk) + "data: [DONE]\n\n"
    }
}

impl Chunks {
    fn hear_call(&mut self, call: &Value, heard: &mut Heard) {
        let (index, id) = (&call["index"], &call["id"]);
        let has_id = id.as_str().is_some_and(|id| !id.is_empty());
        if self.call.as_ref().is_none_or(|open| open.0 != *index || has_id && open.1 != *id) {
            self.call = Some((index.clone(), id.clone()));
            heard.call(id, &call["function"]["name"]);
        }
        heard.args(&call["function"]["arguments"]);
    }
}
