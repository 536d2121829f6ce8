use std::sync::Arc;

use serde_json::{Value, json};
use turnguard::bindings::{AdapterRun, ServerLimits, Setup, TaskState};
use turnguard::{Error, Naming, RequestFormat, Settings};

use crate::{only, tool_results};

pub fn play(input: &Value) -> Result<Value, Error> {
    only(input, &["options", "requests"]);
    let settings = Arc::new(Settings::from_json(&input["options"], Naming::Camel)?);
    let mut run = AdapterRun::new(&Setup::new(&settings), &ServerLimits::new(None));
    let play_request = |given: &Value| {
        only(given, &["unchanged", "messages", "info", "reply", "error"]);
        let list = |json: &Value| json.as_array().unwrap().clone();
        let parts = |message: &Value| list(message).iter().map(Value::to_string).collect();
        let messages = list(&given["messages"]).iter().map(parts).collect();
        let unchanged = given["unchanged"].as_u64().unwrap().try_into().unwrap();
        run.conversation().catch_up_json(unchanged, messages, &given["info"].to_string());
        run.begin(&json!({ "model": given["info"]["model"].as_str().unwrap_or("") }).to_string())?;
        let TaskState::Done(attempt) = run.next_request(Vec::new()) else {
            panic!("it has no store")
        };
        let mut played = json!({ "request": attempt });
        if let Some(reply) = given.get("reply") {
            played["next"] = json!(run.on_reply(&reply.to_string(), true));
        }
        if let Some(error) = given.get("error") {
            played["next"] = json!(run.on_error(error, true));
        }
        played["events"] = json!(run.take_events());
        Ok(played)
    };
    input["requests"].as_array().unwrap().iter().map(play_request).collect()
}

pub fn prepare(input: &Value) -> Result<Value, Error> {
    only(input, &["body", "format", "options"]);
    let format = input["format"].as_str().map(|name| match name {
        "chat" => RequestFormat::Chat,
        "anthropic" => RequestFormat::Anthropic,
        _ => panic!("no case has needed the format {name}"),
    });
    let options = tool_results::options(&input["options"])?;
    let prepared = turnguard::prepare_request(&input["body"].to_string(), format, options)?;
    let body: Value = serde_json::from_str(&prepared.body).unwrap();
    Ok(json!({ "body": body, "stopTurn": prepared.stop_turn, "events": prepared.events }))
}
