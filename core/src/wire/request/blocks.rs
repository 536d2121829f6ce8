//! Content as OpenAI's and Anthropic's APIs spell it: text, or a list of typed blocks.
//!
//! Clients move their cache mark along with each request, and turn text into a block to carry it.
//! The conversation is told of neither, or an old step would look different each time.

use serde_json::Value;

use super::syntax::{FoundPart, PIN, PartPath};
use crate::content::Patch;
use crate::conversation::{CallResult, Part, Thinking};
use crate::wire::json::Json;

const CACHE_MARKS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];
const TEXT_BLOCKS: [&str; 3] = ["text", "input_text", "output_text"];

/// With text, the blocks that hold content and mean nothing more to the provider.
#[rustfmt::skip]
const CONTENT_BLOCKS: &[&str] = &[
    "image", "image_url", "input_image", "document", "file", "input_file", "search_result",
    "input_audio", "audio_url", "video_url", "refusal",
];

/// An item with no type is a row of data.
pub(super) fn is_known(block: &Json<'_>) -> bool {
    let kind = &*block.word("type");
    kind.is_empty() || TEXT_BLOCKS.contains(&kind) || CONTENT_BLOCKS.contains(&kind)
}

fn is_one_text(blocks: &[Json<'_>]) -> bool {
    matches!(blocks, [block] if TEXT_BLOCKS.contains(&&*block.word("type")) && block.has("text"))
}

/// The content at `key`.
pub(super) fn read(holder: &Json<'_>, key: &str) -> Value {
    match holder.list(key) {
        [] => holder.get(key).map(Json::exact_value).unwrap_or_default(),
        blocks => read_blocks(blocks),
    }
}

pub(super) fn read_block(block: &Json<'_>) -> Value {
    read_blocks(std::slice::from_ref(block))
}

fn read_blocks(blocks: &[Json<'_>]) -> Value {
    if is_one_text(blocks) {
        return blocks[0].field("text");
    }
    let unmarked = |block: &Json<'_>| {
        let mut block = block.value();
        if let Some(fields) = block.as_object_mut() {
            fields.retain(|name, _| !CACHE_MARKS.contains(&name.as_str()));
        }
        block
    };
    blocks.iter().map(unmarked).collect()
}

/// Adds a result whose output is at `key` of `holder`. With a block that we don't know, it is fixed.
pub(super) fn push_result(
    parts: &mut Vec<FoundPart>,
    (holder, key): (&Json<'_>, &str),
    mut result: CallResult,
    path: PartPath,
) {
    let has_unknown_block = !holder.list(key).iter().all(is_known);
    result.output = read(holder, key);
    result.is_fixed |= has_unknown_block;
    parts.push((Part::Result(result), path));
    parts.extend(has_unknown_block.then_some(PIN));
}

/// Adds one block of a user's message.
pub(super) fn push_user_block(parts: &mut Vec<FoundPart>, block: &Json<'_>, path: PartPath) {
    let content = read_block(block);
    if is_known(block) {
        parts.push((Part::User { content }, path));
    } else {
        parts.extend([(Part::Other { content }, path), PIN]);
    }
}

/// What a user's message says, a part for each block.
pub(super) fn read_user(message: &Json<'_>) -> Vec<FoundPart> {
    if message.list("content").is_empty() {
        return vec![(Part::User { content: message.field("content") }, PartPath::Message)];
    }
    let mut parts = Vec::new();
    for (index, block) in message.list("content").iter().enumerate() {
        push_user_block(&mut parts, block, PartPath::Item("content", index));
    }
    parts
}

/// Replaces the content at `key`, and keeps its cache mark.
pub(super) fn write(holder: &Json<'_>, key: &str, mut content: Value, patch: &mut Patch) {
    let blocks = holder.list(key);
    if content.is_string() && is_one_text(blocks) {
        return patch.at(key).item(0).at("text").set(content);
    }
    for name in CACHE_MARKS {
        let Some(mark) = blocks.iter().rev().find_map(|block| block.get(name)) else { continue };
        if content.is_string() {
            // Only a block can carry the mark. Responses alone prefixes its types.
            let is_prefixed = blocks[0].word("type").starts_with("input_");
            let kind = if is_prefixed { "input_text" } else { "text" };
            content = serde_json::json!([{ "type": kind, "text": content }]);
        }
        if let Some(last) = content.as_array_mut().and_then(|it| it.last_mut()?.as_object_mut()) {
            last.insert(name.into(), mark.value());
        }
    }
    patch.at(key).set(content);
}

/// Thinking, with the encrypted copy that the model really reads. Base64 looks like about twice
/// the tokens that it stands for, so half of it is measured.
pub(super) fn thinking(text: &str, encrypted: &str) -> Thinking {
    let half = encrypted.get(..encrypted.len() / 2).unwrap_or(encrypted);
    Thinking { content: [text, half].concat().into(), ..Thinking::default() }
}

/// Whether code that the provider runs made this call, in either vendor's spelling.
pub(super) fn is_hosted(call: &Json<'_>) -> bool {
    call.get("caller").is_some_and(|caller| caller.word("type") != "direct")
}

/// Whether a tool choice of either OpenAI API makes the model call.
pub(super) fn forces_call(choice: &Value) -> bool {
    let modes = [&choice["allowed_tools"]["mode"], &choice["mode"]];
    let mode = modes.into_iter().find(|it| it.is_string()).unwrap_or(choice);
    !matches!(mode.as_str(), Some("auto" | "none")) && !choice.is_null()
}
