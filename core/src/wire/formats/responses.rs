//! OpenAI's Responses.

use std::collections::BTreeMap;
use std::mem::take;

use serde_json::{Map, Value, json};

use super::{Dialect, Head, Listener, PIN, Piece, Place, Usage, chat, content, event, items};
use crate::call::cap::{CapChange, CapField, Provider};
use crate::conversation::{Call, CallResult, Part};
use crate::wire::heard::Heard;
use crate::wire::json::Json;
use crate::wire::patch::Patch;

/// Where the kinds of call keep their arguments.
const ARGUMENTS: [&str; 5] = ["arguments", "input", "action", "actions", "operation"];

pub(super) struct Responses;

impl Dialect for Responses {
    fn provider(&self) -> Provider {
        Provider::OpenAiResponses
    }

    fn history_key(&self) -> &'static str {
        "input"
    }

    fn head(&self, body: &Json<'_>) -> Head {
        Head {
            model: body.word("model").into(),
            system: body.field("instructions"),
            tools: body.field("tools"),
            choice_is_fixed: chat::is_forced(&body.field("tool_choice")),
            cap: body.get("max_output_tokens").map(|cap| (CapField::MaxOutputTokens, cap.value())),
            is_streamed: body.field("stream") == true,
            is_partial: body.has("previous_response_id") || body.has("conversation"),
            ..Head::default()
        }
    }

    fn read(&self, messages: &[Json<'_>]) -> Vec<Vec<Piece>> {
        let read = |item: &Json<'_>| match &*item.word("role") {
            "user" => content::of_user(item),
            role => {
                let part = read_item(item);
                // An item that we don't know, such as a tool search's output, may need its reply.
                let is_pinned = role.is_empty() && matches!(part, Part::Other { .. });
                [(part, Place::Whole)].into_iter().chain(is_pinned.then_some(PIN)).collect()
            }
        };
        messages.iter().map(read).collect()
    }

    fn write_output(&self, result: &Json<'_>, output: Value, patch: &mut Patch) {
        content::write(result, "output", output, patch);
    }

    fn forbid_calls(&self, _: &Json<'_>, patch: &mut Patch) {
        patch.at("tool_choice").set("none");
    }

    fn write_cap(&self, _: &Json<'_>, change: CapChange, patch: &mut Patch) {
        patch.at("max_output_tokens").set_or_remove(change.cap_tokens);
    }

    fn listener(&self) -> Box<dyn Listener> {
        Box::<Items>::default()
    }
}

fn read_item(item: &Json<'_>) -> Part {
    let (kind, id) = (item.word("type"), item.word("call_id").into_owned());
    if kind.ends_with("_call_output") {
        // A screenshot or a shell's streams must keep their shape.
        let is_fixed = !matches!(&*kind, "function_call_output" | "custom_tool_call_output")
            && item.get("output").and_then(Json::string).is_none();
        let is_error = (item.word("status") == "failed").then_some(true);
        let output = content::read(item, "output");
        return Part::Result(CallResult {
            id,
            output,
            is_error,
            is_fixed,
            ..CallResult::default()
        });
    }
    match (kind.strip_suffix("_call"), &*kind, &*item.word("role")) {
        (Some(tool), ..) if !id.is_empty() => {
            let name = item.get("name").and_then(Json::string).unwrap_or(tool.into()).into();
            let args = ARGUMENTS.iter().find_map(|key| item.get(key)).map(Json::exact_value);
            Part::Call(Call { id, name, args: args.unwrap_or_default(), ..Call::default() })
        }
        // The server ran it. Like reasoning, it stays or goes with the rest of its reply.
        (Some(_), ..) | (_, "item_reference", _) => Part::Text { content: json!([item.value()]) },
        (_, "reasoning", _) => {
            let texts = item.list("summary").iter().chain(item.list("content"));
            let text: String = texts.map(|part| part.word("text")).collect();
            content::thinking(&text, &item.word("encrypted_content"))
        }
        (.., "assistant") => Part::Text { content: content::read(item, "content") },
        _ => Part::Other { content: item.value() },
    }
}

/// The last event of a stream repeats all of it, so all of it is kept.
#[derive(Debug, Default)]
struct Items {
    response: Map<String, Value>,
    output: BTreeMap<u64, Map<String, Value>>,
    /// The event that began the part that is being written, unless that is a call.
    part: Option<Map<String, Value>>,
    /// The latest delta, and the text of all the deltas of its part.
    delta: Map<String, Value>,
    text: String,
    sequence_number: u64,
}

impl Listener for Items {
    fn whole(&mut self, response: Value, heard: &mut Heard) {
        for item in items(&response["output"]) {
            hear_item(item, heard);
        }
        hear_end(&response, heard);
    }

    fn event(&mut self, event: Value, heard: &mut Heard) {
        self.sequence_number = event["sequence_number"].as_u64().unwrap_or(self.sequence_number);
        let kind = event["type"].as_str().and_then(|kind| kind.strip_prefix("response."));
        match kind.unwrap_or_default() {
            "created" => self.response = object(&event["response"]),
            "completed" | "incomplete" | "failed" => hear_end(&event["response"], heard),
            "output_item.added" => {
                hear_item(&event["item"], heard);
                (self.part, self.delta, self.text) = Default::default();
                *self.item_of(&event) = object(&event["item"]);
            }
            "output_item.done" => *self.item_of(&event) = object(&event["item"]),
            "content_part.added" | "reasoning_summary_part.added" => {
                (self.part, self.text) = (Some(object(&event)), String::new());
            }
            "content_part.done" | "reasoning_summary_part.done" => self.add_part(&event),
            kind => self.hear_delta(kind, &event, heard),
        }
    }

    fn ending(&mut self, Usage { input, output, total }: Usage) -> String {
        let mut events = self.finish_item();
        let mut response = Value::Object(take(&mut self.response));
        response["status"] = "incomplete".into();
        response["incomplete_details"] = json!({ "reason": "max_output_tokens" });
        response["output"] = take(&mut self.output).into_values().collect();
        response["usage"] = json!({
            "input_tokens": input,
            "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
            "output_tokens": output,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": total,
        });
        events.push(json!({ "type": "response.incomplete", "response": response }));
        let numbered = |mut data: Value| {
            self.sequence_number = self.sequence_number.saturating_add(1);
            data["sequence_number"] = self.sequence_number.into();
            event(&data)
        };
        events.into_iter().map(numbered).collect()
    }
}

impl Items {
    fn item_of(&mut self, event: &Value) -> &mut Map<String, Value> {
        self.output.entry(event["output_index"].as_u64().unwrap_or(0)).or_default()
    }

    fn add_part(&mut self, done: &Value) {
        let key = if done["summary_index"].is_null() { "content" } else { "summary" };
        let parts = self.item_of(done).entry(key).or_insert(Value::Null);
        *parts = items(parts).iter().chain([&done["part"]]).cloned().collect();
    }

    fn hear_delta(&mut self, kind: &str, event: &Value, heard: &mut Heard) {
        let delta = &event["delta"];
        match kind {
            "output_text.delta" | "refusal.delta" => heard.text(delta),
            "reasoning_text.delta" | "reasoning_summary_text.delta" => heard.thinking(delta),
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => heard.args(delta),
            _ => return,
        }
        self.text.push_str(delta.as_str().unwrap_or_default());
        self.delta = object(event);
    }

    /// The events that end the text, its part and its item.
    fn finish_item(&mut self) -> Vec<Value> {
        let text = Value::from(take(&mut self.text));
        if self.delta.shift_remove("delta").is_none() {
            return Vec::new();
        }
        let mut done = as_done(take(&mut self.delta));
        // As in `response.output_text.done` and `response.function_call_arguments.done`.
        let kind = done["type"].as_str().unwrap_or_default();
        let field = kind.rsplit(['.', '_']).nth(1).unwrap_or_default().to_owned();
        done[&field] = text.clone();

        let part_done = self.part.take().map(as_done).map(|mut event| {
            let mut part = object(&event["part"]);
            part.insert(field.clone(), text.clone());
            event["part"] = part.into();
            self.add_part(&event);
            event
        });
        let item = self.item_of(&done);
        item.extend(part_done.is_none().then_some((field, text)));
        item.insert("status".into(), "incomplete".into());
        let index = &done["output_index"];
        let item_done =
            json!({ "type": "response.output_item.done", "output_index": index, "item": item });
        [Some(done), part_done, Some(item_done)].into_iter().flatten().collect()
    }
}

fn object(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

/// `event`, with the type that ends what it began or continued.
fn as_done(event: Map<String, Value>) -> Value {
    let mut event = Value::Object(event);
    let subject = event["type"].as_str().and_then(|kind| kind.rsplit_once('.'));
    event["type"] = format!("{}.done", subject.unwrap_or_default().0).into();
    event
}

fn hear_item(item: &Value, heard: &mut Heard) {
    for part in items(&item["summary"]).iter().chain(items(&item["content"])) {
        let hear = if item["type"] == "reasoning" { Heard::thinking } else { Heard::text };
        hear(heard, &part["text"]);
    }
    if item["call_id"].is_string() {
        heard.call(&item["call_id"], &item["name"]);
        heard.args(item.get("arguments").unwrap_or(&item["input"]));
    }
}

fn hear_end(response: &Value, heard: &mut Heard) {
    heard.used(response["usage"]["output_tokens"].as_u64());
    let was_filtered = response["incomplete_details"]["reason"] == "content_filter";
    heard.finished(response["status"] == "incomplete" && !was_filtered);
}
