//! Claude's thinking blocks, which it refuses once anything before them has changed.

use std::borrow::Cow;

use super::json::Json;
use super::patch::Patch;

/// Stands for the signature of thinking that we hung up on. Later requests leave that block out.
pub(super) const UNSIGNED: &str = "turnguard-unsigned";

/// The index of a block's message, and its own.
type Position = (usize, usize);

fn signatures<'j, 'a>(body: &'j Json<'a>) -> impl Iterator<Item = (Position, Cow<'a, str>)> + 'j {
    body.list("messages").iter().enumerate().flat_map(|(at, message)| {
        message.list("content").iter().enumerate().filter_map(move |(index, block)| {
            let key = match &*block.word("type") {
                "thinking" => "signature",
                "redacted_thinking" => "data",
                _ => return None,
            };
            Some(((at, index), block.word(key))).filter(|(_, signature)| !signature.is_empty())
        })
    })
}

/// Every signature in `body`.
pub(super) fn all(body: &Json<'_>) -> Vec<String> {
    signatures(body).map(|(_, signature)| signature.into()).collect()
}

/// The signatures that `refusal` has found stale in the body that was sent: that of the block it
/// names, as in `messages.3.content.0`, and all later ones.
pub(super) fn refused(sent: &Json<'_>, refusal: &str) -> Vec<String> {
    let is_named =
        |(at, index): Position| refusal.contains(&format!("messages.{at}.content.{index}:"));
    let first = signatures(sent).position(|(position, _)| is_named(position));
    all(sent).split_off(first.unwrap_or(0))
}

/// Removes the blocks whose signatures are stale, and a message that holds nothing else.
pub(super) fn leave_out(body: &Json<'_>, is_stale: impl Fn(&str) -> bool, patch: &mut Patch) {
    for ((at, index), _) in signatures(body).filter(|(_, it)| it == UNSIGNED || is_stale(it)) {
        let message = patch.at("messages").item(at);
        message.at("content").item(index).remove();
        if message.at("content").empties(body.list("messages")[at].list("content").len()) {
            message.remove();
        }
    }
}
