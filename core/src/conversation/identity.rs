//! Tells one conversation from another, from their messages alone.

use super::entry::{Entry, EntryKind};
use super::history::History;
use crate::preview::READ_SAVED_OUTPUT;

/// 64 bits, in hexadecimal.
const ID_CHARS: usize = 16;

/// Providers' random ids are no shorter.
const RANDOM_ID_BYTES: usize = 20;

/// How far a conversation had come, by which a later request is known to continue it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    entries: usize,
    hash: blake3::Hash,
}

impl Mark {
    pub(super) fn of(history: &History) -> Self {
        Self::of_first(history, usize::MAX)
    }

    pub(super) fn is_continued_by(&self, history: &History) -> bool {
        *self == Self::of_first(history, self.entries)
    }

    fn of_first(history: &History, entries: usize) -> Self {
        Self::of_texts(history.entries.iter().filter_map(lasting_text).take(entries))
    }

    fn of_texts(texts: impl Iterator<Item = String>) -> Self {
        let (mut hasher, mut entries) = (blake3::Hasher::new(), 0_usize);
        for text in texts {
            hasher.update(&text.len().to_le_bytes()).update(text.as_bytes());
            entries = entries.saturating_add(1);
        }
        Self { entries, hash: hasher.finalize() }
    }
}

/// Made from what the user opened with, which is all that the first request holds.
pub(super) fn id(history: &History) -> String {
    let opening = Mark::of_texts(history.step_entries(0).iter().filter_map(lasting_text));
    opening.hash.to_hex()[..ID_CHARS].to_owned()
}

/// What hosts leave as it is. They clear results, and move notes of their own along. But where a
/// call's id is not random, only its result tells two users of one task apart.
fn lasting_text(entry: &Entry) -> Option<String> {
    match &entry.kind {
        EntryKind::User(user) if entry.step == 0 => Some(user.content.to_string()),
        EntryKind::Text(content) => Some(content.to_string()),
        EntryKind::Call { call, .. } => Some([&call.id, &call.name, &*call.args_text()].join("\n")),
        EntryKind::Result(result)
            if result.id.len() < RANDOM_ID_BYTES && result.tool() != READ_SAVED_OUTPUT =>
        {
            Some(result.name.clone())
        }
        _ => None,
    }
}
