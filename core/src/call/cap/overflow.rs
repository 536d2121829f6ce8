//! A context that is too full for an answer.

use std::fmt;

use serde::Serialize;

use super::request::{CapRequest, ContextUsage};
use crate::call::provider_errors::MIN_ANSWER_TOKENS;

/// The prompt does not fit the window, or leaves too little of it for a useful answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ContextOverflow {
    /// The context window, if known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
    /// The prompt takes at least this many tokens, if known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_tokens: Option<u64>,
}

impl fmt::Display for ContextOverflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size =
            |tokens: Option<u64>| tokens.map(|n| format!(" ({n} tokens)")).unwrap_or_default();
        let (prompt, window) = (size(self.prompt_tokens), size(self.window));
        write!(
            f,
            "the prompt{prompt} is too long for the context window{window} to hold an answer; \
             compact the conversation"
        )
    }
}

impl std::error::Error for ContextOverflow {}

/// `request`, with a measurement that fills the window taken for an estimate.
pub(super) fn unverified(mut request: CapRequest) -> CapRequest {
    if measured_overflow(&request).is_some() {
        let estimated_tail_tokens = request.usage.total();
        request.usage = ContextUsage { estimated_tail_tokens, ..ContextUsage::default() };
    }
    request
}

/// Only a measurement against the user's own window is sure enough to compact on unasked.
pub(super) fn measured_overflow(request: &CapRequest) -> Option<ContextOverflow> {
    let (window, used) = (request.window()?, request.usage.used_context_tokens?);
    (window.saturating_sub(used) < least_answer(request))
        .then_some(ContextOverflow { window: Some(window), prompt_tokens: Some(used) })
}

/// The fewest tokens that are worth answering in.
pub(super) fn least_answer(request: &CapRequest) -> u64 {
    request.explicit_cap().map_or(MIN_ANSWER_TOKENS, |cap| cap.min(MIN_ANSWER_TOKENS))
}
