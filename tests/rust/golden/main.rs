//! Runs tests/golden.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod cap;
mod conversation;
mod tool_results;

use std::fs;
use std::path::{MAIN_SEPARATOR, Path};

use serde_json::{Value, json};
use turnguard::Error;

fn run(op: &str, input: &Value, dir: &Path) -> Result<Value, Error> {
    match op {
        "beginUnverified" => cap::begin_unverified(input),
        "capGuard" => cap::guard(input),
        "classifyProviderError" => cap::classify(input),
        "computeCompletionCap" => cap::compute(input),
        "conversation" => conversation::play(input),
        "estimateTokens" => {
            let model = only(input, &["request", "model"])["model"].as_str().unwrap_or_default();
            Ok(turnguard::TokenCounter::for_model(model).value(&input["request"]).into())
        }
        "finalizeToolResult" => tool_results::finalize(input, dir),
        "guard" => tool_results::guard(input),
        "isRepeat" => tool_results::is_repeat(input),
        "shownStep" => tool_results::shown_step(input, dir),
        "loop" => tool_results::loop_trace(input),
        "prepareRequest" => conversation::prepare(input),
        "readSavedOutput" => tool_results::read_saved_output(input, dir),
        "repetitionWatch" => Ok(cap::repetition_watch(input)),
        _ => panic!("unknown op {op}"),
    }
}

/// Returns `object`, having checked that it has no key but these.
fn only<'a>(object: &'a Value, keys: &[&str]) -> &'a Value {
    for key in object.as_object().unwrap().keys() {
        assert!(keys.contains(&key.as_str()), "unknown field {key}");
    }
    object
}

fn expand(value: &Value, dir: &Path) -> Value {
    let text = |value| expand(value, dir).as_str().unwrap().to_owned();
    match value {
        Value::String(it) => {
            let dir = format!("{}{MAIN_SEPARATOR}", dir.display());
            it.replace("<dir>", &dir).replace("<jsondir>", &dir.replace('\\', "\\\\")).into()
        }
        Value::Array(items) => items.iter().map(|item| expand(item, dir)).collect(),
        Value::Object(object) => match (object.get("$repeat"), object.get("$join")) {
            (Some(repeat), _) => {
                text(&repeat[0]).repeat(repeat[1].as_u64().unwrap().try_into().unwrap()).into()
            }
            (_, Some(join)) => join.as_array().unwrap().iter().map(text).collect::<String>().into(),
            _ => object.iter().map(|(key, member)| (key.clone(), expand(member, dir))).collect(),
        },
        other => other.clone(),
    }
}

#[test]
fn every_golden_case_holds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/golden");
    let mut files: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    assert!(!files.is_empty());

    let mut failures = Vec::new();
    for file in files {
        let suite: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let cases = only(&suite, &["about", "op", "cases"])["cases"].as_array().unwrap();
        assert!(!cases.is_empty(), "{} has no cases", file.display());
        for written in cases {
            let dir = tempfile::tempdir().unwrap();
            let case = expand(only(written, &["name", "input", "expect", "error"]), dir.path());
            let (got, wanted) = match run(suite["op"].as_str().unwrap(), &case["input"], dir.path())
            {
                Ok(value) => (value, &case["expect"]),
                Err(error) => {
                    let error =
                        json!({ "code": error.code().as_str(), "message": error.to_string() });
                    (error, &case["error"])
                }
            };
            if got != *wanted {
                let [got, wanted] = [&got, wanted].map(Value::to_string);
                failures
                    .push(format!("{}\n   got {got:.3000}\nwanted {wanted:.3000}", case["name"]));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
