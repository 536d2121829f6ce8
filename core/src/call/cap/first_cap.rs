//! Chooses the first cap of a model call, from the options, the usage and the server's known limits.

use super::compute::{CapReason, CompletionCap, compute_completion_cap, lowered};
use super::memory::KnownLimits;
use super::overflow::{least_answer, measured_overflow};
use super::request::{CapRequest, ContextUsage};

/// Estimates can err high by one part in this many, so a smaller remainder is in doubt.
const ESTIMATE_PARTS: u64 = 8;

/// Kimi's default cap is tiny. Where the usage is unknown, it gets one part in this many of the window.
const KIMI_WINDOW_PARTS: u64 = 4;

pub(super) fn first_cap(given: &CapRequest, known: KnownLimits) -> CompletionCap {
    let mut request = given.clone();
    request.max_context_tokens = request.window().into_iter().chain(known.window).min();
    if measured_overflow(given).is_none() {
        set_aside_doubtful_usage(&mut request);
    }

    let budget = request.thinking_budget_tokens.take();
    let CompletionCap { tokens, reason, warnings, .. } = compute_completion_cap(&request);
    request.thinking_budget_tokens = budget;
    let cap = lowered((tokens, reason), known.ceiling, CapReason::Ceiling);
    // A server that has named its window is one that checks the cap against it.
    let (tokens, reason) = lowered(cap, known.window.and(request.tokens_left()), CapReason::Room);
    let field = known.field.unwrap_or_else(|| request.field());
    CompletionCap::new(&request, field, tokens, reason, warnings)
}

/// A refused cap costs one request, but a starved answer is cut off without a word. So the server
/// judges a context that only an estimate or a remembered window calls full, and no estimate costs
/// the model a part of its thinking budget.
fn set_aside_doubtful_usage(request: &mut CapRequest) {
    let useful = least_answer(request);
    let has_less_than =
        |request: &CapRequest, least| request.tokens_left().is_some_and(|room| room < least);
    let with_budget = request.fixed_budget().unwrap_or(0).saturating_add(useful);
    if !has_less_than(request, with_budget.max(request.usage.estimated() / ESTIMATE_PARTS)) {
        return;
    }
    request.usage = ContextUsage::measured(request.usage.used_context_tokens);
    request.safety_margin_tokens = 0;
    if has_less_than(request, useful) {
        request.usage = ContextUsage::default();
    }
    if request.tokens_left().is_none() && request.provider.is_kimi() {
        let window = request.window().unwrap_or_default();
        request.usage =
            ContextUsage::measured(Some(window.saturating_sub(window / KIMI_WINDOW_PARTS)));
    }
}
