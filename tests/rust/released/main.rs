//! What users stored with a release opens whole. The data is in tests/released.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use turnguard::{Naming, Options, Settings, ToolCall, ToolResult, TurnGuard};

fn next_step(turn: &Value, snapshot: &str) -> Value {
    let options = Options::from_json(&turn["options"], Naming::Camel).unwrap();
    let mut guard = TurnGuard::restore(snapshot, options).unwrap();
    let mut got = json!({ "stopped": guard.stopped(), "level": 0 });
    let call = ToolCall::deserialize(&turn["next"]).unwrap();
    let step =
        guard.run_step(&[call], |_| ToolResult::deserialize(&turn["next"]["result"]).unwrap());
    got["stopTurn"] = step.stop_turn.into();
    if let Some(reminder) = &step.results[0].reminder {
        for key in ["level", "count", "pattern"] {
            got[key] = json!(reminder)[key].take();
        }
    }
    got
}

#[test]
fn a_released_snapshot_goes_on_even_if_reordered_and_indented() {
    let files = [
        include_str!("../../released/snapshots-0.1.0.json"),
        include_str!("../../released/snapshots-0.2.0.json"),
    ];
    let turns = files.map(|file| serde_json::from_str::<Vec<Value>>(file).unwrap()).concat();
    assert!(!turns.is_empty());
    for turn in &turns {
        let written = turn["snapshot"].as_str().unwrap();
        let mut reordered: Value = serde_json::from_str(written).unwrap();
        reordered.sort_all_objects();
        for snapshot in [written, &format!("{reordered:#}")] {
            assert_eq!(next_step(turn, snapshot), turn["expect"], "{}", turn["name"]);
        }
    }
}

#[test]
fn a_file_that_a_release_saved_is_read_and_the_same_text_gets_its_name() {
    let saved = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/released/saved");
    let stored = fs::read_dir(saved).unwrap().next().unwrap().unwrap();
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join(stored.file_name());
    fs::copy(stored.path(), &file).unwrap();
    let options = json!({ "outputDir": dir.path(), "maxChars": 1_000 });
    let options = Options::from_json(&options, Naming::Camel).unwrap();

    let settings = Settings::new(options.clone(), Naming::Camel).unwrap();
    let page = turnguard::read_saved_output(&settings, &json!({ "path": file, "line_offset": -1 }));
    assert!(page.starts_with("200\tline 200 é😀\n"), "{page}");

    let result = ToolResult::new(fs::read_to_string(&file).unwrap());
    let done = turnguard::finalize_tool_result(&ToolCall::default(), result, 1, options).unwrap();
    assert_eq!(Path::new(&done.saved.unwrap().path), file);
}
