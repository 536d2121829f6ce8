use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use turnguard::{ReadTool, Saved, SavedOutputTool, Settings, parts, read_saved_output};

use super::Auto;

implements!(parts::Cut: Copy + Debug + Eq + Serialize + DeserializeOwned + Auto);

implements!(parts::FileName: Debug + Auto);

implements!(parts::Namer: Debug + Default + Auto);
fn namer_push(it: &mut parts::Namer, slice: &str, last: bool) -> Option<parts::FileName> {
    parts::Namer::push(it, slice, last)
}

implements!(parts::Offload: Debug + Auto);
fn offload_new(
    settings: &Settings,
    origin: parts::Origin,
    cut: parts::Cut,
    to_store: bool,
) -> parts::Offload {
    parts::Offload::new(settings, origin, cut, to_store)
}
fn offload_push(it: &mut parts::Offload, slice: &str, name: Option<parts::FileName>) {
    parts::Offload::push(it, slice, name)
}
const fn offload_origin(it: &parts::Offload) -> &parts::Origin {
    parts::Offload::origin(it)
}
fn offload_store_name(it: &parts::Offload) -> Option<&str> {
    parts::Offload::store_name(it)
}
fn offload_stored(it: &mut parts::Offload, outcome: Result<String, String>) {
    parts::Offload::stored(it, outcome)
}
fn offload_finish(it: &parts::Offload) -> parts::Offloaded {
    parts::Offload::finish(it)
}

implements!(parts::Offloaded: Clone + Debug + Serialize + Auto);
fn read_offloaded(it: parts::Offloaded) {
    let _: String = it.preview;
    let _: Option<Saved> = it.saved;
    let _: Option<String> = it.save_error;
}

implements!(parts::Origin: Clone + Debug + Default + Auto);
fn build_origin(tool_name: String, tool_call_id: String, args: String) -> parts::Origin {
    parts::Origin { tool_name, tool_call_id, args }
}

implements!(Saved: Clone + Debug + Eq + Serialize + Auto);
fn read_saved(it: Saved) {
    let _: String = it.path;
    let _: usize = it.chars;
    let _: usize = it.bytes;
    let _: usize = it.lines;
}

implements!(SavedOutputTool: Clone + Debug + Serialize + Default + Auto);
fn read_saved_output_tool(it: SavedOutputTool) {
    let _: &'static str = it.name;
    let _: &'static str = it.description;
    let _: Value = it.parameters;
    let _: ReadTool = it.read_tool;
}
fn saved_output_tool_new() -> SavedOutputTool {
    SavedOutputTool::new()
}

fn call_read_saved_output(settings: &Settings, args: &Value) -> String {
    read_saved_output(settings, args)
}
