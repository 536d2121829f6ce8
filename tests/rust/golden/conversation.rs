use serde_json::{Value, json};
use turnguard::bindings::{Conversation, Host, Setup};
use turnguard::{Error, Naming, Options, RequestFormat};

use crate::{only, tool_results};

/// Its store returns the name for a path, unless it is to fail.
pub fn play(input: &Value) -> Result<Value, Error> {
    only(input, &["options", "storeFails", "requests"]);
    let options = Options::from_json(&input["options"], Naming::Camel)?;
    let setup = Setup::new(options, Naming::Camel, Host::EditsRequests, true)?;
    let mut conversation = Conversation::new(&setup);
    let play_request = |given: &Value| {
        only(given, &["unchanged", "messages", "facts", "reply", "error"]);
        let list = |json: &Value| json.as_array().unwrap().clone();
        let parts = |message: &Value| list(message).iter().map(Value::to_string).collect();
        let messages = list(&given["messages"]).iter().map(parts).collect();
        let unchanged = given["unchanged"].as_u64().unwrap().try_into().unwrap();
        conversation.catch_up_json(unchanged, messages, &given["facts"].to_string());
        let mut stored = Vec::new();
        let mut played = loop {
            match conversation.before_request() {
                Ok(request) => break json!(request),
                Err(unsaved) => {
                    for it in unsaved {
                        let fails = input["storeFails"] == true;
                        let outcome = if fails { Err("full".into()) } else { Ok(it.name.clone()) };
                        conversation.stored(&it.name, outcome);
                        stored.push(it.text.chars().take(200).collect::<String>());
                    }
                }
            }
        };
        played["stored"] = stored.into();
        if let Some(reply) = given.get("reply") {
            played["ruling"] = json!(conversation.after_reply_json(&reply.to_string()));
        }
        if let Some(error) = given["error"].as_str() {
            played["cures"] = conversation.cures(&error.into()).into();
        }
        played
    };
    Ok(input["requests"].as_array().unwrap().iter().map(play_request).collect())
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
    let mut events: Vec<_> = prepared.events.iter().map(|event| json!(event)).collect();
    for event in &mut events {
        event.as_object_mut().unwrap().shift_remove("tokens");
    }
    Ok(json!({ "body": body, "stopTurn": prepared.stop_turn, "events": events }))
}
