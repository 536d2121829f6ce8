//! Gemini's `generateContent`. Every event of a stream has the shape of a whole reply.

use serde_json::{Value, json};

use super::format::{
    ReplyFormat, TokenUsage, TurnEnding, is_first, items, set, sum, take_items, text,
};
use crate::call::ReplyState;

#[derive(Debug, Default)]
pub(super) struct GeminiReply {
    /// The number of the latest call, whose arguments Vertex may send in later parts.
    call: Option<usize>,
}

impl ReplyFormat for GeminiReply {
    fn read_whole(&mut self, body: &Value, state: &mut ReplyState) -> bool {
        self.read_event(body, state);
        if !state.is_finished() {
            state.on_finish("STOP");
        }
        ["candidates", "promptFeedback", "usageMetadata"].iter().any(|key| !body[key].is_null())
    }

    fn read_event(&mut self, event: &Value, state: &mut ReplyState) {
        let usage = &event["usageMetadata"];
        let output_tokens = sum(usage, &["candidatesTokenCount", "thoughtsTokenCount"]);
        state.on_usage(usage["promptTokenCount"].as_u64(), output_tokens);
        let candidate = items(&event["candidates"]).iter().find(|it| is_first(it));
        let candidate = candidate.unwrap_or_default();
        for part in items(&candidate["content"]["parts"]) {
            self.read_part(part, state);
        }
        let blocked = event["promptFeedback"]["blockReason"].as_str();
        if let Some(reason) = candidate["finishReason"].as_str().or(blocked) {
            state.on_finish(reason);
        }
    }

    fn cut_short(&mut self, usage: TokenUsage) -> Vec<Value> {
        let content = json!({ "role": "model", "parts": [{ "text": "" }] });
        vec![json!({
            "candidates": [{ "content": content, "finishReason": "MAX_TOKENS", "index": 0 }],
            "usageMetadata": {
                "promptTokenCount": usage.input,
                "candidatesTokenCount": usage.output,
                "totalTokenCount": usage.total(),
            },
        })]
    }

    fn end_whole(&self, body: &mut Value, ending: TurnEnding) {
        let mut parts = take_parts(body);
        parts.retain(|part| {
            let is_text = part["text"].is_string() && part["thought"] != true;
            part["functionCall"].is_null() && !(is_text && ending.drops_text)
        });
        parts.extend(ending.closing.map(|closing| json!({ "text": closing })));
        if first_candidate(body).is_none() {
            set(body, "candidates", json!([{ "index": 0 }]));
        }
        let Some(candidate) = first_candidate(body) else { return };
        set(candidate, "content", json!({ "role": "model", "parts": parts }));
        set(candidate, "finishReason", "STOP");
    }

    /// Google's SDKs keep a reply out of a chat's history if one of its events has no parts, so the
    /// stream becomes one event.
    fn end_stream(&self, mut events: Vec<Value>, ending: TurnEnding) -> Vec<Value> {
        let parts: Vec<_> = events.iter_mut().flat_map(take_parts).collect();
        let mut whole = events.pop().unwrap_or_default();
        set(&mut whole, "candidates", json!([{ "index": 0, "content": { "parts": parts } }]));
        self.end_whole(&mut whole, ending);
        vec![whole]
    }

    fn error_body(&self, message: &str) -> Value {
        json!({ "error": { "code": 400, "message": message, "status": "INVALID_ARGUMENT" } })
    }
}

impl GeminiReply {
    fn read_part(&mut self, part: &Value, state: &mut ReplyState) {
        if let Some(call) = part.get("functionCall").filter(|it| it.is_object()) {
            if let Some(name) = call["name"].as_str() {
                self.call = Some(state.on_call(text(&call["id"]), name));
            }
            let args = call.get("args").or(call.get("partialArgs"));
            if let Some((number, args)) = self.call.zip(args) {
                state.on_args(number, &args.to_string());
            }
        } else if part["thought"] == true {
            state.on_thinking(text(&part["text"]));
        } else if part["text"].is_string() {
            state.on_text(text(&part["text"]));
        } else if part.as_object().is_some_and(|it| it.keys().any(|it| it != "thoughtSignature")) {
            state.on_media();
        }
    }
}

fn first_candidate(body: &mut Value) -> Option<&mut Value> {
    body.get_mut("candidates")?.as_array_mut()?.iter_mut().find(|it| is_first(it))
}

fn take_parts(body: &mut Value) -> Vec<Value> {
    let content = first_candidate(body).and_then(|it| it.get_mut("content"));
    content.map(|it| take_items(it, "parts")).unwrap_or_default()
}
