//! Chooses the first cap of each model call, from the options, the usage and the lessons.

use super::attempt::{BACK_OFF, CapAttempt, ContextOverflow};
use super::compute::lowered;
use super::lessons::{Learned, Lessons};
use super::{CapReason, CapRequest, CompletionCap, ContextUsage, compute_completion_cap};
use crate::call::provider_errors::MIN_USEFUL_ROOM;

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
    lessons: Lessons,
}

impl CapGuard {
    /// Usage figures in `request` stand in for those that [`CapGuard::begin`] is not given.
    #[must_use]
    pub fn new(request: CapRequest) -> Self {
        Self { request, lessons: Lessons::default() }
    }

    /// Starts on one model call.
    #[must_use]
    pub fn begin(&self, usage: ContextUsage) -> CapAttempt {
        self.start(self.request_with(usage))
    }

    /// Like [`begin`](Self::begin), for a measurement that may be stale or the sum of several
    /// prompts. One that fills the window counts as an estimate, so that the server decides.
    #[must_use]
    pub fn begin_unverified(&self, usage: ContextUsage) -> CapAttempt {
        self.start(unverified(self.request_with(usage)))
    }

    fn request_with(&self, usage: ContextUsage) -> CapRequest {
        CapRequest { usage: usage.or(self.request.usage), ..self.request.clone() }
    }

    fn start(&self, request: CapRequest) -> CapAttempt {
        let learned = self.lessons.recall(request.usage.used_context_tokens);
        let cap = first_cap(&request, learned);
        CapAttempt::new(request, self.lessons.clone(), learned, cap)
    }
}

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
    (window.saturating_sub(used) < useful_room(request))
        .then_some(ContextOverflow { window: Some(window), prompt_tokens: Some(used) })
}

fn useful_room(request: &CapRequest) -> u64 {
    request.explicit_cap().map_or(MIN_USEFUL_ROOM, |cap| cap.min(MIN_USEFUL_ROOM))
}

pub(super) fn first_cap(given: &CapRequest, learned: Learned) -> CompletionCap {
    let mut request = given.clone();
    request.max_context_tokens = request.window().into_iter().chain(learned.window).min();
    if measured_overflow(given).is_none() {
        set_aside_doubtful_usage(&mut request);
    }

    let budget = request.thinking_budget_tokens.take();
    let CompletionCap { tokens, reason, warnings, .. } = compute_completion_cap(&request);
    request.thinking_budget_tokens = budget;
    let cap = lowered((tokens, reason), learned.ceiling, CapReason::Ceiling);
    // A server that has named its window is one that checks the cap against it.
    let (tokens, reason) = lowered(cap, learned.window.and(request.room()), CapReason::Room);
    let field = learned.field.unwrap_or_else(|| request.field());
    CompletionCap::new(&request, field, tokens, reason, warnings)
}

/// A refused cap costs one request, but a starved answer is cut off without a word. So the server
/// judges a context that only an estimate or a remembered window calls full, and no estimate costs
/// the model a part of its thinking budget.
fn set_aside_doubtful_usage(request: &mut CapRequest) {
    let useful = useful_room(request);
    let has_less_than =
        |request: &CapRequest, least| request.room().is_some_and(|room| room < least);
    let with_budget = request.fixed_budget().unwrap_or(0).saturating_add(useful);
    if !has_less_than(request, with_budget.max(request.usage.estimated() / ESTIMATE_PARTS)) {
        return;
    }
    request.usage = ContextUsage::measured(request.usage.used_context_tokens);
    request.safety_margin_tokens = 0;
    if has_less_than(request, useful) {
        request.usage = ContextUsage::default();
    }
    if request.room().is_none() && request.provider.is_kimi() {
        // Kimi's default is tiny, so it needs some room to be named.
        let window = request.window().unwrap_or_default();
        request.usage = ContextUsage::measured(Some(window.saturating_sub(window / BACK_OFF)));
    }
}
