//! LiteLLM's logs: the standard logging payload, which its callbacks write, and rows of its spend logs.

use serde_json::json;

use crate::wire::Json;

const REDACTED: &str = "redacted-by-litellm";

/// A call type that holds one of these words is a model call with a history.
const CONVERSING: [&str; 4] = ["completion", "messages", "responses", "generate_content"];

/// The request that `entry` records, as a body. `None` for another kind of call, such as an embedding.
pub(super) fn request_in(entry: &Json<'_>) -> Result<Option<String>, String> {
    let call_type = entry.word("call_type");
    // A call that failed early has no type.
    let converses = call_type.is_empty() || CONVERSING.iter().any(|it| call_type.contains(it));
    if !converses || call_type.contains("text_completion") {
        return Ok(None);
    }
    let stored = entry.get("proxy_server_request");
    let stored = stored.map(|it| it.string().unwrap_or_else(|| it.source().into()));
    if let Some(body) = stored.filter(|body| body.trim() != "{}") {
        return Ok(Some(body.into()));
    }

    let messages = entry.list("messages");
    if messages.iter().all(|message| message.word("content") == REDACTED) {
        return Err("LiteLLM logged no messages (see `turn_off_message_logging` and \
            `store_prompts_in_spend_logs`)"
            .to_owned());
    }
    // Whatever the API, its history is logged as `messages`.
    let key = if messages.iter().any(|it| it.has("parts")) {
        "contents"
    } else if messages.iter().any(|it| it.has("type")) || call_type.contains("responses") {
        "input"
    } else {
        "messages"
    };
    let parameters = entry.get("model_parameters").into_iter().flat_map(Json::members);
    let parameters: String =
        parameters.map(|(key, _, value)| [key, ":", value.source(), ","].concat()).collect();
    let (model, history) =
        (json!(entry.word("model")), entry.get("messages").map_or("", Json::source));
    Ok(Some(format!(r#"{{{parameters}"model":{model},"{key}":{history}}}"#)))
}
