use std::fs;
use std::path::Path;
use std::sync::mpsc;

use serde::Deserialize;
use serde_json::{Value, json};
use turnguard::{Action, Error, Naming, Options, Settings, ToolCall, ToolResult, TurnGuard};

use crate::only;

/// The options, checked as a binding checks them so that an error spells them as the case does.
pub fn options(json: &Value) -> Result<Options, Error> {
    let options =
        if json.is_null() { Options::default() } else { Options::from_json(json, Naming::Camel)? };
    Settings::new(options.clone(), Naming::Camel).map(|_| options)
}

fn result(json: &Value) -> ToolResult {
    ToolResult::deserialize(json).unwrap_or_else(|_| ToolResult::new(json.clone()))
}

fn list(json: &Value) -> &[Value] {
    json.as_array().unwrap()
}

/// Plays one step, whose calls carry the results that their tools return.
fn play_step(guard: &mut TurnGuard, written: &[Value]) -> Value {
    let numbered = |(number, call): (usize, &Value)| {
        let mut call =
            only(call, &["id", "name", "args", "polling", "dedupe", "cutOff", "result"]).clone();
        call.as_object_mut().unwrap().entry("id").or_insert(number.to_string().into());
        ToolCall::deserialize(call).unwrap()
    };
    let calls: Vec<_> = (1..).zip(written).map(numbered).collect();
    let mut ran = Vec::new();
    let mut step = json!(guard.run_step(&calls, |call| {
        ran.push(call.id.clone());
        result(&written[calls.iter().position(|it| std::ptr::eq(it, call)).unwrap()]["result"])
    }));
    step["ran"] = ran.into();
    step
}

pub fn finalize(input: &Value, dir: &Path) -> Result<Value, Error> {
    let mut rest = input.clone();
    let mut take = |key| rest.as_object_mut().unwrap().shift_remove(key).unwrap_or_default();
    let [id, name, args, given, count] =
        ["toolCallId", "toolName", "args", "result", "repeatCount"].map(&mut take);
    let call = ToolCall::new(id.as_str().unwrap(), name.as_str().unwrap(), args);
    let count = count.as_u64().unwrap_or(1);
    let mut done =
        json!(turnguard::finalize_tool_result(&call, result(&given), count, options(&rest)?)?);
    let files =
        fs::read_dir(dir).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    done["files"] = files.collect();
    Ok(done)
}

pub fn guard(input: &Value) -> Result<Value, Error> {
    let options = options(&only(input, &["options", "snapshot", "actions"])["options"])?;
    let guard = match input["snapshot"].as_str() {
        Some(snapshot) => TurnGuard::restore(snapshot, options)?,
        None => TurnGuard::new(options)?,
    };
    let (sender, events) = mpsc::channel();
    let mut guard = guard.on_event(move |event| sender.send(json!(event)).unwrap());
    let (mut returns, mut ids) = (Vec::new(), Vec::new());
    for action in list(&input["actions"]) {
        match action[0].as_str().unwrap() {
            "runStep" => returns.push(play_step(&mut guard, list(&action[1]))),
            "beginStep" => {
                guard.begin_step();
                ids.clear();
            }
            "checkToolCall" => {
                ids.push(&action[1]["id"]);
                returns.push(
                    match guard.check_tool_call(&ToolCall::deserialize(&action[1]).unwrap())? {
                        Action::Run => json!({ "action": "run" }),
                        Action::Reuse(original) => {
                            json!({ "action": "reuse", "originalId": ids[original] })
                        }
                        Action::Refuse => json!({ "action": "refuse" }),
                    },
                );
            }
            "finalizeToolResult" => {
                let (id, given) = (action[1].as_str().unwrap(), action.get(2).map(result));
                returns.push(json!(guard.finalize_tool_result(id, given)?));
            }
            "forget" => guard.forget(),
            "endStep" => guard.end_step(),
            "snapshot" => returns.push(guard.snapshot()?.into()),
            unknown => panic!("unknown method {unknown}"),
        }
    }
    let mut events: Vec<_> = events.try_iter().collect();
    for event in &mut events {
        event.as_object_mut().unwrap().shift_remove("charsAfter");
    }
    Ok(json!({ "returns": returns, "events": events, "stopped": guard.stopped() }))
}

fn trace(input: &Value, restoring: bool) -> Result<Vec<String>, Error> {
    let options = options(&input["options"])?;
    let mut guard = TurnGuard::new(options.clone())?;
    let mut lines = Vec::new();
    for step in list(&input["steps"]) {
        for _ in 0..only(step, &["times", "calls"])["times"].as_u64().unwrap_or(1) {
            let played = play_step(&mut guard, list(&step["calls"]));
            let mut words = vec![format!("ran {}", list(&played["ran"]).len())];
            for it in list(&played["results"]).iter().filter_map(|done| done.get("reminder")) {
                let pattern = it["pattern"].as_str().unwrap();
                words.push(format!("level {} {pattern} {}", it["level"], it["count"]));
            }
            words.extend((played["stopTurn"] == true).then(|| "stop".to_owned()));
            lines.push(words.join(", "));
            if restoring {
                guard = TurnGuard::restore(&guard.snapshot()?, options.clone())?;
            }
        }
    }
    Ok(lines)
}

pub fn loop_trace(input: &Value) -> Result<Value, Error> {
    let lines = trace(only(input, &["options", "steps"]), false)?;
    assert_eq!(trace(input, true)?, lines, "a guard restored after every step");
    let notable = (1_u32..).zip(lines).filter(|(_, line)| line != "ran 1");
    Ok(notable.map(|(number, line)| (number.to_string(), line)).collect())
}

pub fn is_repeat(input: &Value) -> Result<Value, Error> {
    let mut options = options(&only(input, &["options", "first", "second"])["options"])?;
    options.remind_at = Some([2, 5, 8]);
    let mut guard = TurnGuard::new(options)?;
    let [_, second] = ["first", "second"].map(|key| play_step(&mut guard, &[input[key].clone()]));
    Ok(second["results"][0].get("reminder").is_some().into())
}

fn without_previews(value: &Value) -> Value {
    match value {
        Value::String(text) if text.starts_with("Tool output exceeded") => "<preview>".into(),
        Value::Array(items) => items.iter().map(without_previews).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name, without_previews(field))).collect()
        }
        _ => value.clone(),
    }
}

pub fn shown_step(input: &Value, dir: &Path) -> Result<Value, Error> {
    let mut options = options(&only(input, &["options", "calls", "times"])["options"])?;
    options.output_dir = Some(dir.into());
    let mut guard = TurnGuard::new(options)?;
    let call = |(args, it): (usize, &Value)| json!({ "name": it["name"], "args": args, "result": { "output": it["output"] } });
    let calls: Vec<_> = list(&input["calls"]).iter().enumerate().map(call).collect();
    let steps = (0..input["times"].as_u64().unwrap_or(1)).map(|_| play_step(&mut guard, &calls));
    let last = steps.collect::<Vec<_>>().pop().unwrap();
    let (mut outputs, mut files) = (Vec::new(), Vec::new());
    for (done, call) in list(&last["results"]).iter().zip(list(&input["calls"])) {
        let output = &done["result"]["output"];
        outputs.push(if *output == call["output"] {
            output.clone()
        } else {
            without_previews(output)
        });
        files.extend(done["saved"]["path"].as_str().map(|path| fs::read_to_string(path).unwrap()));
    }
    Ok(json!({ "outputs": outputs, "files": files }))
}

pub fn read_saved_output(input: &Value, dir: &Path) -> Result<Value, Error> {
    let text = result(&only(input, &["text", "args"])["text"]);
    let saving = options(&json!({ "outputDir": dir, "maxChars": 1 }))?;
    turnguard::finalize_tool_result(&ToolCall::default(), text, 1, saving)?;
    let settings = Settings::new(options(&json!({ "outputDir": dir }))?, Naming::Camel)?;
    Ok(turnguard::read_saved_output(&settings, &input["args"]).into())
}
