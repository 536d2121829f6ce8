//! Content as OpenAI's and Anthropic's APIs spell it: text, or a list of typed blocks.
//!
//! Clients move their cache mark along with each request, and turn text into a block to carry it.
//! Neither may show in the outline, or an old step would be judged anew.

use serde_json::Value;

use super::{Piece, Place, each_item};
use crate::conversation::Part;
use crate::wire::json::Json;
use crate::wire::patch::Patch;

const CACHE_MARK: &str = "cache_control";

fn is_text(block: &Json<'_>) -> bool {
    matches!(&*block.word("type"), "text" | "input_text" | "output_text") && block.has("text")
}

fn is_one_text(blocks: &[Json<'_>]) -> bool {
    matches!(blocks, [block] if is_text(block))
}

/// The content at `key`.
pub(super) fn read(holder: &Json<'_>, key: &str) -> Value {
    match holder.list(key) {
        [] => holder.get(key).map(Json::exact_value).unwrap_or_default(),
        blocks => of_blocks(blocks),
    }
}

pub(super) fn of_block(block: &Json<'_>) -> Value {
    of_blocks(std::slice::from_ref(block))
}

fn of_blocks(blocks: &[Json<'_>]) -> Value {
    if is_one_text(blocks) {
        return blocks[0].field("text");
    }
    let unmarked = |block: &Json<'_>| {
        let mut block = block.value();
        block.as_object_mut().map(|block| block.shift_remove(CACHE_MARK));
        block
    };
    blocks.iter().map(unmarked).collect()
}

/// What a user's message says, a piece for each block.
pub(super) fn of_user(message: &Json<'_>) -> Vec<Piece> {
    if message.list("content").is_empty() {
        return vec![(Part::User { content: message.field("content") }, Place::Whole)];
    }
    each_item(message, "content", |block| Part::User { content: of_block(block) })
}

/// Replaces the content at `key`.
pub(super) fn write(holder: &Json<'_>, key: &str, mut content: Value, patch: &mut Patch) {
    let blocks = holder.list(key);
    if content.is_string() && is_one_text(blocks) {
        return patch.at(key).item(0).at("text").set(content);
    }
    let mark = blocks.iter().rev().find_map(|block| block.get(CACHE_MARK));
    let last = content.as_array_mut().and_then(|blocks| blocks.last_mut()?.as_object_mut());
    if let Some((mark, last)) = mark.zip(last) {
        last.insert(CACHE_MARK.into(), mark.value());
    }
    patch.at(key).set(content);
}

/// Thinking, with the encrypted copy that the model really reads. Base64 looks like about twice
/// the tokens that it stands for, so half of it is measured.
pub(super) fn thinking(text: &str, encrypted: &str) -> Part {
    let half = encrypted.get(..encrypted.len() / 2).unwrap_or(encrypted);
    Part::Thinking { content: [text, half].concat().into() }
}
