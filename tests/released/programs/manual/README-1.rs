use serde_json::{Value, json};
use std::env::var;
use turnguard::{Options, prepare_request};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tools = json!([{ "type": "function", "function": { "name": "read_log" } }]);
    let mut messages = vec![json!({ "role": "user", "content": "Why did the build fail?" })];
    loop {
        let body = json!({ "model": "gpt-5.5", "tools": tools, "messages": messages });
        let prepared = prepare_request(&body.to_string(), None, Options::default())?;
        let reply: Value = ureq::post(var("OPENAI_BASE_URL")? + "/chat/completions")
            .header("authorization", format!("Bearer {}", var("OPENAI_API_KEY")?))
            .content_type("application/json")
            .send(prepared.body)?
            .body_mut()
            .read_json()?;
        let message = &reply["choices"][0]["message"];
        let Some(calls) = message["tool_calls"].as_array() else {
            println!("{}", message["content"]);
            return Ok(());
        };
        messages.push(message.clone());
        for call in calls {
            messages.push(json!({ "role": "tool", "tool_call_id": call["id"], "content": "No space left." }));
        }
    }
}
