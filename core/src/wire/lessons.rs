//! What refusals have taught about windows, caps and thinking, in bounded memory.

use std::collections::HashSet;

use crate::call::cap::{Caps, ContextOverflow};
use crate::conversation::Cache;

/// No tokenizer counts this many times what we do. A larger gap is something that we cannot see,
/// such as a file given by its id, and says little about the next request.
const MOST_UNDERCOUNT: u64 = 4;
/// A prompt whose size is not told is taken to overflow by one part in this many.
const OVERFLOW_PARTS: u64 = 8;

#[derive(Debug)]
pub(super) struct Lessons {
    /// By endpoint and model, as the server named it. By conversation, in our own count of that one,
    /// which may hold a file that we cannot see.
    windows: Cache<u64>,
    /// By endpoint and model, the least that a prompt and a refused cap have come to, in our count.
    refused_totals: Cache<u64>,
    stale_signatures: Cache<()>,
    pub(super) caps: Caps,
}

/// What one request's refusals suggest. It is kept only if acting on it gets an answer, so that one
/// odd refusal does not change every later request.
#[derive(Debug, Default)]
pub(super) struct Lesson {
    /// Each with its key.
    pub(super) windows: Vec<(String, u64)>,
    pub(super) refused_total: Option<u64>,
    pub(super) stale_signatures: HashSet<String>,
}

impl Lessons {
    pub(super) fn new(caps: Caps) -> Self {
        let (windows, refused_totals) = (Cache::new(), Cache::new());
        Self { windows, refused_totals, stale_signatures: Cache::new(), caps }
    }

    pub(super) fn refused_total(&self, key: &str) -> Option<u64> {
        self.refused_totals.get(key)
    }

    pub(super) fn window(&self, key: &str) -> Option<u64> {
        self.windows.get(key)
    }

    pub(super) fn is_stale(&self, signature: &str) -> bool {
        self.stale_signatures.get(signature).is_some()
    }

    pub(super) fn keep(&self, key: &str, lesson: Lesson) {
        for (key, window) in lesson.windows {
            self.windows.insert(&key, window, 0);
        }
        if let Some(total) = lesson.refused_total {
            self.refused_totals.insert(key, total.min(self.refused_total(key).unwrap_or(total)), 0);
        }
        for signature in lesson.stale_signatures {
            self.stale_signatures.insert(&signature, (), 0);
        }
    }
}

/// `window` in our own count, by which the request that overflowed it had `counted` tokens.
pub(super) fn as_we_count(window: u64, overflow: ContextOverflow, counted: u64) -> u64 {
    // Some servers stop counting at the window.
    let told = overflow.prompt_tokens.filter(|&prompt| prompt != window.saturating_add(1));
    let prompt = told.unwrap_or(window.saturating_add(window / OVERFLOW_PARTS));
    let corrected = window.saturating_mul(counted).checked_div(prompt).unwrap_or(window);
    corrected.clamp(window / MOST_UNDERCOUNT, window)
}
