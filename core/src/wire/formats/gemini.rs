//! Gemini's `generateContent`. Its keys come in camel or snake case, and Google's SDKs take the
//! settings together under `config`.

use serde_json::{Value, json};

use super::{Dialect, Head, Listener, Piece, Place, Usage, each_item, event, items};
use crate::call::cap::{CapChange, CapField, Provider};
use crate::conversation::{Call, CallResult, Part};
use crate::fields::Naming;
use crate::wire::heard::Heard;
use crate::wire::json::Json;
use crate::wire::patch::Patch;

/// A response must be an object, so clients put a tool's output under one of these keys.
const WRAPPERS: [&str; 4] = ["output", "result", "content", "error"];

pub(super) struct Gemini;

/// `name` as `object` spells it.
fn spelling(object: Option<&Json<'_>>, name: &str) -> String {
    let snake = Naming::Snake.spell(name);
    let is_snake = object.is_some_and(|it| !it.has(name) && it.members().any(|it| it.1 == snake));
    if is_snake { snake.into() } else { name.into() }
}

fn get<'j, 'a>(object: &'j Json<'a>, path: &[&str]) -> Option<&'j Json<'a>> {
    path.iter().try_fold(object, |object, name| object.get(&spelling(Some(object), name)))
}

fn at<'p>(object: &Json<'_>, keys: &[&str], mut patch: &'p mut Patch) -> &'p mut Patch {
    let mut object = Some(object);
    for name in keys {
        let key = spelling(object, name);
        (object, patch) = (object.and_then(|it| it.get(&key)), patch.at(&key));
    }
    patch
}

/// The way to a setting, given as it is on the wire.
fn setting<'p>(body: &Json<'_>, path: &[&'p str]) -> Vec<&'p str> {
    if !body.has("config") {
        return path.to_vec();
    }
    [&["config"], path.strip_prefix(&["generationConfig"]).unwrap_or(path)].concat()
}

const CHOICE: &[&str] = &["toolConfig", "functionCallingConfig"];
const CAP: &[&str] = &["generationConfig", "maxOutputTokens"];
const BUDGET: &[&str] = &["generationConfig", "thinkingConfig", "thinkingBudget"];

impl Dialect for Gemini {
    fn provider(&self) -> Provider {
        Provider::GoogleGenAi
    }

    fn history_key(&self) -> &'static str {
        "contents"
    }

    fn head(&self, body: &Json<'_>) -> Head {
        let read = |path| get(body, &setting(body, path)).map(Json::value).unwrap_or_default();
        let is_forced =
            read(CHOICE)["mode"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("any"));
        let is_partial = !read(&["cachedContent"]).is_null();
        Head {
            model: body.word("model").into(),
            system: read(&["systemInstruction"]),
            tools: read(&["tools"]),
            // A request that names a cache may not set a tool choice.
            choice_is_fixed: is_forced || is_partial,
            cap: Some((CapField::GoogleMaxOutputTokens, read(CAP))).filter(|it| !it.1.is_null()),
            thinking_budget: read(BUDGET).as_u64(),
            has_alternatives: read(&["generationConfig", "candidateCount"]).as_u64() > Some(1),
            is_partial,
            ..Head::default()
        }
    }

    fn read(&self, messages: &[Json<'_>]) -> Vec<Vec<Piece>> {
        let mut open_calls = Vec::new();
        messages.iter().map(|message| read_message(message, &mut open_calls)).collect()
    }

    fn write_output(&self, part: &Json<'_>, output: Value, patch: &mut Patch) {
        let Some(result) = get(part, &["functionResponse"]) else { return };
        let patch = at(part, &["functionResponse"], patch);
        let mut output = output;
        if !result.list("parts").is_empty() {
            let (texts, media): (Vec<_>, Vec<_>) =
                items(&output).iter().cloned().partition(|part| part["text"].is_string());
            patch.at("parts").set_or_remove((!media.is_empty()).then_some(media));
            if output.is_array() {
                output =
                    texts.iter().filter_map(|it| it["text"].as_str()).collect::<String>().into();
            }
        }
        let response = result.get("response");
        let key = if is_error(response) { "error" } else { "output" };
        patch.at("response").set(json!({ response.and_then(wrapper).unwrap_or(key): output }));
    }

    fn note(&self, text: &str) -> Value {
        json!({ "role": "user", "parts": [{ "text": text }] })
    }

    fn forbid_calls(&self, body: &Json<'_>, patch: &mut Patch) {
        at(body, &setting(body, CHOICE), patch).set(json!({ "mode": "NONE" }));
    }

    fn write_cap(&self, body: &Json<'_>, change: CapChange, patch: &mut Patch) {
        at(body, &setting(body, CAP), patch).set_or_remove(change.cap_tokens);
        if let Some(budget) = change.thinking_budget_tokens {
            at(body, &setting(body, BUDGET), patch).set(budget);
        }
    }

    fn listener(&self) -> Box<dyn Listener> {
        Box::new(Candidates)
    }
}

/// `open_calls` are the ids and names of the calls that have no result yet.
fn read_message(message: &Json<'_>, open_calls: &mut Vec<(String, String)>) -> Vec<Piece> {
    let is_model = message.word("role").eq_ignore_ascii_case("model");
    let said = |content| if is_model { Part::Text { content } } else { Part::User { content } };
    if message.list("parts").is_empty() {
        return vec![(said(message.value()), Place::Whole)];
    }
    each_item(message, "parts", |part| {
        if let Some(call) = get(part, &["functionCall"]) {
            let name = call.word("name").into_owned();
            let id = call.get("id").and_then(Json::string).map_or_else(|| name.clone(), Into::into);
            open_calls.push((id.clone(), name.clone()));
            let args = call.get("args").map(Json::exact_value).unwrap_or_default();
            return Part::Call(Call { id, name, args, ..Call::default() });
        }
        if let Some(result) = get(part, &["functionResponse"]) {
            return read_result(result, open_calls);
        }
        let content = part.get("text").map_or_else(|| json!([part.value()]), Json::value);
        if part.field("thought") == true { Part::Thinking { content } } else { said(content) }
    })
}

/// Either side may lack an id, and then the name pairs them.
fn read_result(result: &Json<'_>, open_calls: &mut Vec<(String, String)>) -> Part {
    let (id, name) = (result.word("id"), result.word("name"));
    let by_id = open_calls.iter().position(|call| call.0 == id);
    let call = by_id.or_else(|| open_calls.iter().position(|call| call.1 == name));
    let id = call.map_or(id.into(), |index| open_calls.remove(index).0);

    let response = result.get("response");
    let inside = response.and_then(|it| wrapper(it).map_or(Some(it), |key| it.get(key)));
    let mut output = inside.map(Json::exact_value).unwrap_or_default();
    if let media @ [_, ..] = result.list("parts") {
        let text = output.as_str().map_or_else(|| output.to_string(), str::to_owned);
        output =
            [json!({ "text": text })].into_iter().chain(media.iter().map(Json::value)).collect();
    }
    let is_error = is_error(response).then_some(true);
    // A model that uses a computer must find the page's address beside each screenshot.
    let has = |key| response.is_some_and(|it| it.has(key));
    let is_fixed = (has("url") || has("current_url"))
        && (has("safety_acknowledgement") || !result.list("parts").is_empty());
    Part::Result(CallResult { id, output, is_error, is_fixed, ..CallResult::default() })
}

fn wrapper(response: &Json<'_>) -> Option<&'static str> {
    WRAPPERS.into_iter().find(|key| response.has(key) && response.members().count() == 1)
}

fn is_error(response: Option<&Json<'_>>) -> bool {
    response.and_then(wrapper) == Some("error")
}

/// Every event of a stream has the shape of a whole reply.
#[derive(Debug)]
struct Candidates;

impl Listener for Candidates {
    fn event(&mut self, reply: Value, heard: &mut Heard) {
        let counts = ["candidatesTokenCount", "thoughtsTokenCount"];
        let counts = counts.iter().filter_map(|key| reply["usageMetadata"][key].as_u64());
        heard.used(counts.reduce(u64::saturating_add));
        let is_first = |candidate: &&Value| candidate["index"].as_u64().unwrap_or(0) == 0;
        let Some(candidate) = items(&reply["candidates"]).iter().find(is_first) else { return };
        for part in items(&candidate["content"]["parts"]) {
            let hear = if part["thought"] == true { Heard::thinking } else { Heard::text };
            hear(heard, &part["text"]);
            if let Some(call) = part.get("functionCall") {
                heard.call(&call["id"], &call["name"]);
                heard.args(&call["args"].to_string().into());
            }
        }
        let Some(reason) = candidate["finishReason"].as_str() else { return };
        // Gemini withholds a call that it could not finish.
        if reason == "MALFORMED_FUNCTION_CALL" {
            heard.call(&Value::Null, &Value::Null);
        }
        heard.finished(reason == "MAX_TOKENS");
    }

    fn ending(&mut self, Usage { input, output, total }: Usage) -> String {
        let content = json!({ "role": "model", "parts": [{ "text": "" }] });
        event(&json!({
            "candidates": [{ "content": content, "finishReason": "MAX_TOKENS", "index": 0 }],
            "usageMetadata": {
                "promptTokenCount": input,
                "candidatesTokenCount": output,
                "totalTokenCount": total,
            },
        }))
    }
}
