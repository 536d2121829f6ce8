//! Answers a provider's refusal with a better cap, and remembers what the refusal taught.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;

use super::compute::lowered;
use super::{CapField, CapReason, CapRequest, CompletionCap, ContextUsage, compute_completion_cap};
use crate::provider_errors::{
    MIN_USEFUL_ROOM, ProviderError, ProviderErrorAction, ProviderErrorKind, ProviderErrorVerdict,
    classify_provider_error,
};

/// Enough to learn a field name, a ceiling and a window, and then be answered.
const MAX_REQUESTS: usize = 4;

/// Where the room is unknown and a cap must be sent, each try is this many times smaller.
const BACK_OFF: u64 = 4;

/// Estimates usually err high by more than one part in this many, so a smaller room is in doubt.
const ESTIMATE_PARTS: u64 = 8;

/// Chooses the caps for one model on one endpoint. Clones share what it has learned, and any number
/// of threads may use it at once.
///
/// ```
/// use turnguard::{CapGuard, CapRequest, ContextUsage, Provider};
///
/// let mut request = CapRequest::new(Provider::OpenAi);
/// request.max_output_size = Some(32_000);
/// let guard = CapGuard::new(request);
///
/// let mut attempt = guard.begin(ContextUsage::default());
/// assert!(attempt.retry(&"max_tokens must be at most 8192".into())?);
/// assert_eq!(attempt.cap().tokens, Some(8192));
///
/// assert_eq!(guard.begin(ContextUsage::default()).cap().tokens, Some(8192));
/// # Ok::<(), turnguard::ContextOverflow>(())
/// ```
#[derive(Clone, Debug)]
pub struct CapGuard {
    request: CapRequest,
    learned: Arc<Mutex<Learned>>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Learned {
    window: Option<u64>,
    ceiling: Option<u64>,
    field: Option<CapField>,
}

impl CapGuard {
    /// Usage figures in `request` stand in for those that [`CapGuard::begin`] is not given.
    #[must_use]
    pub fn new(request: CapRequest) -> Self {
        Self { request, learned: Arc::default() }
    }

    /// Starts on one model call.
    #[must_use]
    pub fn begin(&self, usage: ContextUsage) -> CapAttempt {
        let mut guard = self.clone();
        guard.request.usage = usage.or(self.request.usage);
        // A prompt larger than the remembered window was answered, so that window is wrong.
        let measured = guard.request.usage.used_context_tokens;
        guard.learned().window.take_if(|window| measured > Some(*window));
        let overflow = guard.measured_overflow();
        let cap = guard.first_cap(overflow.is_some());
        CapAttempt { guard, cap, overflow, refused: Vec::new(), counted_prompt: None }
    }

    /// Like [`begin`](Self::begin), for a measurement that may be stale or the sum of several
    /// prompts. One that fills the window counts as an estimate, so that the server decides.
    #[must_use]
    pub fn begin_unverified(&self, usage: ContextUsage) -> CapAttempt {
        let attempt = self.begin(usage);
        if attempt.overflow.is_none() {
            return attempt;
        }
        let estimated_tail_tokens = usage.used_context_tokens;
        self.begin(ContextUsage { estimated_tail_tokens, ..ContextUsage::default() })
    }

    fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn explicit_cap(&self) -> Option<u64> {
        self.request.setting(&mut Vec::new()).tokens()
    }

    fn useful_room(&self) -> u64 {
        self.explicit_cap().map_or(MIN_USEFUL_ROOM, |cap| cap.min(MIN_USEFUL_ROOM))
    }

    /// Only a measurement against the user's own window is sure enough to compact on unasked.
    fn measured_overflow(&self) -> Option<ContextOverflow> {
        let (window, used) = (self.request.window()?, self.request.usage.used_context_tokens?);
        (window.saturating_sub(used) < self.useful_room())
            .then_some(ContextOverflow { window: Some(window), prompt_tokens: Some(used) })
    }

    fn first_cap(&self, known_full: bool) -> CompletionCap {
        let learned = *self.learned();
        let mut request = self.request.clone();
        request.max_context_tokens = request.window().into_iter().chain(learned.window).min();
        if !known_full {
            self.set_aside_doubtful_usage(&mut request);
        }

        let budget = request.thinking_budget_tokens.take();
        let CompletionCap { tokens, field, reason, warnings, .. } =
            compute_completion_cap(&request);
        request.thinking_budget_tokens = budget;
        let cap = lowered((tokens, reason), learned.ceiling, CapReason::Ceiling);
        // A server that has named its window is one that checks the cap against it.
        let (tokens, reason) = lowered(cap, learned.window.and(request.room()), CapReason::Room);
        let field = learned.field.or(field).unwrap_or_else(|| self.field());
        CompletionCap::new(&request, field, tokens, reason, warnings)
    }

    /// A refused cap costs one request, but a starved answer is cut off without a word. So the
    /// server judges a context that only an estimate or a remembered window calls full.
    fn set_aside_doubtful_usage(&self, request: &mut CapRequest) {
        let looks_full = |request: &CapRequest| {
            let doubt = request.usage.estimated() / ESTIMATE_PARTS;
            request.room().is_some_and(|room| room < self.useful_room().max(doubt))
        };
        if !looks_full(request) {
            return;
        }
        request.usage = ContextUsage::measured(request.usage.used_context_tokens);
        request.safety_margin_tokens = 0;
        if looks_full(request) {
            request.usage = ContextUsage::default();
        }
        if request.room().is_none() && request.provider.is_kimi() {
            // Kimi's default is tiny, so it needs some room to be named.
            let window = request.window().unwrap_or_default();
            request.usage = ContextUsage::measured(Some(window.saturating_sub(window / BACK_OFF)));
        }
    }

    fn field(&self) -> CapField {
        let model = self.request.model.as_deref().unwrap_or_default();
        self.learned().field.unwrap_or_else(|| self.request.provider.field(model))
    }
}

/// One model call: at most four requests, no two with the same cap.
#[derive(Clone, Debug)]
pub struct CapAttempt {
    guard: CapGuard,
    cap: CompletionCap,
    overflow: Option<ContextOverflow>,
    refused: Vec<(Option<CapField>, Option<u64>)>,
    /// The prompt's size in the last refusal that gave one.
    counted_prompt: Option<u64>,
}

/// The next cap, or `None` for no cap, and why.
type Fix = (Option<u64>, CapReason);

impl CapAttempt {
    /// The cap to send now.
    #[must_use]
    pub const fn cap(&self) -> &CompletionCap {
        &self.cap
    }

    /// Set when the measured usage already fills the window, so that no request is worth making.
    #[must_use]
    pub const fn overflow(&self) -> Option<ContextOverflow> {
        self.overflow
    }

    /// Takes the error that the request got. `true` means send again, with the new
    /// [`cap`](Self::cap); `false` that no cap cures it.
    ///
    /// # Errors
    /// When compaction is the cure.
    pub fn retry(&mut self, error: &ProviderError) -> Result<bool, ContextOverflow> {
        let verdict = classify_provider_error(error, Some(self.cap.tokens.unwrap_or(0)));
        self.learn(&verdict);
        if verdict.action == ProviderErrorAction::Compact {
            return Err(ContextOverflow {
                window: verdict.window.or(self.guard.learned().window).or(self.request().window()),
                prompt_tokens: verdict.prompt_tokens.or(self.counted_prompt),
            });
        }

        let Some((tokens, reason)) = self.fix(&verdict) else { return Ok(false) };
        let cap = lowered((tokens, reason), self.guard.explicit_cap(), CapReason::Explicit);
        let (tokens, reason) = lowered(cap, self.guard.learned().ceiling, CapReason::Ceiling);
        let field = self.guard.field();
        let next = CompletionCap::new(self.request(), field, tokens, reason, Vec::new());

        let (sent, wanted) = ((self.cap.field, self.cap.tokens), (next.field, next.tokens));
        if self.requests_left() == 0 || wanted == sent || self.refused.contains(&wanted) {
            return Ok(false);
        }
        self.refused.push(sent);
        self.counted_prompt = verdict.prompt_tokens.or(self.counted_prompt);
        self.cap = next;
        Ok(true)
    }

    const fn request(&self) -> &CapRequest {
        &self.guard.request
    }

    const fn requests_left(&self) -> usize {
        MAX_REQUESTS.saturating_sub(self.refused.len()).saturating_sub(1)
    }

    fn learn(&self, verdict: &ProviderErrorVerdict) {
        let mut learned = self.guard.learned();
        learned.window = verdict.window.or(learned.window);
        learned.ceiling = verdict.output_limit.into_iter().chain(learned.ceiling).min();
        if verdict.kind == ProviderErrorKind::CapFieldUnsupported {
            let other = self.cap.field.and_then(|sent| self.request().provider.other_field(sent));
            learned.field = other.or(learned.field);
        }
    }

    fn fix(&self, verdict: &ProviderErrorVerdict) -> Option<Fix> {
        match verdict.kind {
            ProviderErrorKind::CapFieldUnsupported => Some((self.cap.tokens, self.cap.reason)),
            ProviderErrorKind::CapExceedsModelLimit => match verdict.output_limit {
                Some(limit) if self.cap.tokens.is_none_or(|sent| limit < sent) => {
                    Some((Some(limit), CapReason::Ceiling))
                }
                // The limit itself was refused, so it is exclusive.
                Some(limit) if self.cap.tokens == Some(limit) => {
                    Some((Some(limit.saturating_sub(1)), CapReason::Ceiling))
                }
                // The cap was within the limit, so a lower one or none would not help.
                Some(_) => None,
                None => self.guess(None, CapReason::Ceiling),
            },
            ProviderErrorKind::CapExceedsWindow => match self.exact_room(verdict) {
                Some(room) => Some((Some(room), CapReason::Room)),
                None => self.guess(verdict.window, CapReason::Room),
            },
            _ => None,
        }
    }

    fn exact_room(&self, verdict: &ProviderErrorVerdict) -> Option<u64> {
        let prompt = verdict.prompt_tokens?;
        // A count that moves with the cap is no count.
        let moved = self.counted_prompt.is_some_and(|before| before != prompt);
        if moved || verdict.prompt_is_lower_bound == Some(true) {
            return None;
        }
        let room = verdict.window?.saturating_sub(prompt);
        // Some servers also refuse a request that fills the window exactly.
        Some(self.cap.tokens.map_or(room, |sent| room.min(sent.saturating_sub(1))))
    }

    /// The server has less than the cap to give, and does not say how much.
    fn guess(&self, window: Option<u64>, reason: CapReason) -> Option<Fix> {
        let tried_without = self.refused.contains(&(None, None)) || self.cap.tokens.is_none();
        if self.request().provider.works_without_cap() && !tried_without {
            // What the server can give is below the refused cap, so this cannot exceed it.
            return Some((None, CapReason::Oversized));
        }
        let refused = self.cap.tokens.into_iter().chain(window).min()?;
        // The last try is the least useful cap: its refusal proves that the context is full.
        let last_try = self.requests_left() <= 1 && reason == CapReason::Room;
        let tokens = if last_try { 0 } else { refused / BACK_OFF };
        Some((Some(tokens.max(MIN_USEFUL_ROOM).min(refused)), reason))
    }
}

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
