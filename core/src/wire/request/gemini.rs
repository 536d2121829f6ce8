//! Gemini's `generateContent`. Its keys come in camel or snake case, and Google's SDKs take the
//! settings together under `config`.

use serde_json::{Value, json};

use super::syntax::{FoundPart, PIN, PartPath, RequestHead, Syntax};
use crate::call::cap::{CapChange, CapField};
use crate::content::Patch;
use crate::conversation::{AddedResult, Call, CallResult, Part, RequestInfo, Thinking};
use crate::fields::Naming;
use crate::wire::json::Json;

/// A response must be an object, so clients put a tool's output under one of these keys.
const WRAPPERS: [&str; 4] = ["output", "result", "content", "error"];
/// A part is known by its field. These hold content, and mean nothing more to the provider.
const CONTENT_FIELDS: [&str; 6] =
    ["text", "inlineData", "fileData", "executableCode", "codeExecutionResult", "thoughtSignature"];

const CHOICE: &[&str] = &["toolConfig", "functionCallingConfig"];
const CAP: &[&str] = &["generationConfig", "maxOutputTokens"];
const BUDGET: &[&str] = &["generationConfig", "thinkingConfig", "thinkingBudget"];

#[derive(Debug)]
pub(super) struct Gemini;

impl Syntax for Gemini {
    fn read_head(&self, body: &Json<'_>) -> (RequestHead, RequestInfo) {
        let read = |path| get(body, &setting(body, path)).map(Json::value).unwrap_or_default();
        let head = RequestHead {
            cap: Some((CapField::GoogleMaxOutputTokens, read(CAP))).filter(|it| !it.1.is_null()),
            thinking_budget: read(BUDGET).as_u64(),
            has_alternatives: read(&["generationConfig", "candidateCount"]).as_u64() > Some(1),
            forces_call: read(CHOICE)["mode"]
                .as_str()
                .is_some_and(|it| it.eq_ignore_ascii_case("any")),
            server_keeps_history: !read(&["cachedContent"]).is_null(),
            ..RequestHead::default()
        };
        let info = RequestInfo {
            system: read(&["systemInstruction"]),
            tools: read(&["tools"]),
            // A request that names a cache may not set a tool choice.
            calls_stay_allowed: head.server_keeps_history,
            ..RequestInfo::default()
        };
        (head, info)
    }

    fn read_messages(&self, messages: &[Json<'_>]) -> Vec<Vec<FoundPart>> {
        let mut open_calls = Vec::new();
        let mut parts = Vec::new();
        for turn in messages.chunk_by(|a, b| is_model(a) == is_model(b)) {
            // A call that an earlier reply left open must not take this reply's result.
            if turn.iter().any(is_model) {
                open_calls.clear();
            }
            parts.extend(turn.iter().map(|message| read_message(message, &mut open_calls)));
        }
        parts
    }

    fn write_output(&self, part: &Json<'_>, output: Value, clears_error: bool, patch: &mut Patch) {
        let Some(result) = get(part, &["functionResponse"]) else { return };
        let patch = at(part, &["functionResponse"], patch);
        let is_media = |it: &Value| it.get("inlineData").or(it.get("inline_data")).is_some();
        let has_media = output.as_array().is_some_and(|it| it.iter().any(is_media));
        let output = match output {
            Value::Array(parts) if has_media || result.has("parts") => {
                let (texts, media): (Vec<_>, Vec<_>) =
                    parts.into_iter().partition(|part| part["text"].is_string());
                patch.at("parts").set_or_remove((!media.is_empty()).then_some(media));
                texts.iter().filter_map(|it| it["text"].as_str()).collect::<String>().into()
            }
            output => {
                if result.has("parts") {
                    patch.at("parts").remove();
                }
                output
            }
        };
        let key = result.get("response").and_then(wrapper).filter(|_| !clears_error);
        patch.at("response").set(json!({ key.unwrap_or("output"): output }));
    }

    fn write_arguments(&self, part: &Json<'_>, args: &Value, patch: &mut Patch) {
        at(part, &["functionCall", "args"], patch).set(args.clone());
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

    fn error_result(&self, AddedResult { id, name, text, .. }: &AddedResult) -> Value {
        let mut result = json!({ "name": name, "response": { "error": text } });
        // A call with no id was given its name for one.
        if id != name {
            result["id"] = id.as_str().into();
        }
        json!({ "functionResponse": result })
    }

    fn messages_for(&self, results: Vec<Value>) -> Vec<Value> {
        vec![json!({ "role": "user", "parts": results })]
    }

    fn is_listed_result(&self, part: &Json<'_>) -> bool {
        get(part, &["functionResponse"]).is_some()
    }

    fn text_block(&self, text: &str) -> Value {
        json!({ "text": text })
    }

    fn user_message(&self, text: &str) -> Value {
        json!({ "role": "user", "parts": [{ "text": text }] })
    }
}

/// `name` as `object` spells it.
fn spelling(object: Option<&Json<'_>>, name: &str) -> String {
    let snake = Naming::Snake.spell(name);
    let is_snake = object.is_some_and(|it| !it.has(name) && it.members().any(|it| it.1 == snake));
    if is_snake { snake.into() } else { name.into() }
}

fn get<'j, 'a>(object: &'j Json<'a>, path: &[&str]) -> Option<&'j Json<'a>> {
    path.iter()
        .try_fold(object, |it, name| it.get(name).or_else(|| it.get(&Naming::Snake.spell(name))))
}

fn at<'p>(object: &Json<'_>, names: &[&str], mut patch: &'p mut Patch) -> &'p mut Patch {
    let mut object = Some(object);
    for name in names {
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

/// `open_calls` are the ids and names of the latest reply's calls that have no result yet.
fn is_model(message: &Json<'_>) -> bool {
    message.word("role").eq_ignore_ascii_case("model")
}

fn read_message(message: &Json<'_>, open_calls: &mut Vec<(String, String)>) -> Vec<FoundPart> {
    let is_model = is_model(message);
    let said = |content| if is_model { Part::Text { content } } else { Part::User { content } };
    if message.list("parts").is_empty() {
        return vec![(said(message.value()), PartPath::Message)];
    }
    let mut parts = Vec::new();
    for (index, item) in message.list("parts").iter().enumerate() {
        let content = || item.get("text").map_or_else(|| json!([item.value()]), Json::value);
        let mut is_known = true;
        let part = if let Some(call) = get(item, &["functionCall"]) {
            let name = call.word("name").into_owned();
            let id = call.get("id").and_then(Json::string).map_or_else(|| name.clone(), Into::into);
            open_calls.push((id.clone(), name.clone()));
            let args = call.get("args").map(Json::arguments).unwrap_or_default();
            Part::Call(Call { id, name, args, ..Call::default() })
        } else if let Some(result) = get(item, &["functionResponse"]) {
            Part::Result(read_result(result, open_calls))
        } else if item.field("thought") == true {
            Part::Thinking(Thinking { content: content(), ..Thinking::default() })
        } else {
            is_known =
                !item.is_object() || CONTENT_FIELDS.iter().any(|it| get(item, &[it]).is_some());
            if is_known || is_model { said(content()) } else { Part::Other { content: content() } }
        };
        parts.push((part, PartPath::Item("parts", index)));
        parts.extend((!is_known).then_some(PIN));
    }
    parts
}

/// Either side may lack an id, and then the name pairs them.
fn read_result(result: &Json<'_>, open_calls: &mut Vec<(String, String)>) -> CallResult {
    let (id, name) = (result.word("id"), result.word("name"));
    let by_id = open_calls.iter().position(|call| call.0 == id);
    let call = by_id.or_else(|| open_calls.iter().position(|call| call.1 == name));
    let own_id = if id.is_empty() { name } else { id };
    let id = call.map_or(own_id.into(), |index| open_calls.remove(index).0);

    let response = result.get("response");
    let inside = response.and_then(|it| wrapper(it).map_or(Some(it), |key| it.get(key)));
    let mut output = inside.map(Json::exact_value).unwrap_or_default();
    let media = result.list("parts");
    if !media.is_empty() {
        let text = output.as_str().map_or_else(|| output.to_string(), str::to_owned);
        output =
            [json!({ "text": text })].into_iter().chain(media.iter().map(Json::value)).collect();
    }
    // A model that uses a computer must find the page's address beside each screenshot.
    let has = |key| response.is_some_and(|it| it.has(key));
    let is_screen = has("safety_acknowledgement") || !media.is_empty();
    CallResult {
        id,
        output,
        is_error: (response.and_then(wrapper) == Some("error")).then_some(true),
        is_fixed: is_screen && (has("url") || has("current_url")),
        is_running: get(result, &["willContinue"]).is_some_and(|it| it.value() == true),
    }
}

fn wrapper(response: &Json<'_>) -> Option<&'static str> {
    WRAPPERS.into_iter().find(|key| response.has(key) && response.members().count() == 1)
}
