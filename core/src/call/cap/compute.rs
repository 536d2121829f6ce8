//! The cap table. A cap is sent when the user set one or the API needs one, and is never guessed.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::models;
use super::provider::{CapField, Provider};
use super::request::{CapRequest, CapSetting};

/// Anthropic's API requires a cap. Every Claude model since 4.5 accepts this one.
const UNKNOWN_CLAUDE_CEILING: u64 = 64_000;

/// Why a cap is what it is, or is omitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CapReason {
    /// The cap that the user set.
    Explicit,
    /// What is left of the window.
    Room,
    /// The most that the model writes.
    Ceiling,
    /// The API requires a cap, and the model is unknown.
    Fallback,
    /// The least that the API accepts.
    Minimum,
    /// Omitted: none is set.
    Unset,
    /// Omitted: the user opted out.
    Disabled,
    /// Omitted: the cap that is set leaves no room for any prompt.
    Oversized,
}

/// The cap to send with one request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CompletionCap {
    /// The cap, or `None` to send none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// The field that carries it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<CapField>,
    /// Empty, or `field` with `tokens`: what to merge into the request.
    pub params: BTreeMap<&'static str, u64>,
    /// Why.
    pub reason: CapReason,
    /// The room is below the least cap that the API accepts.
    pub context_full: bool,
    /// The request's thinking budget, lowered if it must be to stay below the cap. 0 is off.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "automatic_as_negative")]
    pub thinking_budget_tokens: Option<u64>,
    /// Settings that were ignored or overridden.
    pub warnings: Vec<String>,
}

#[expect(clippy::ref_option, reason = "serde passes a reference to the field")]
fn automatic_as_negative<S: Serializer>(budget: &Option<u64>, json: S) -> Result<S::Ok, S::Error> {
    match *budget {
        Some(CapRequest::AUTOMATIC_THINKING) => json.serialize_some(&-1),
        budget => budget.serialize(json),
    }
}

/// Computes the completion cap for one request.
///
/// ```
/// use turnguard::{CapReason, CapRequest, Provider, compute_completion_cap};
///
/// let mut request = CapRequest::new(Provider::OpenAi);
/// request.max_context_tokens = Some(131_072);
/// request.usage.used_context_tokens = Some(100_000);
/// assert_eq!(compute_completion_cap(&request).tokens, None);
///
/// request.max_output_size = Some(65_536);
/// let cap = compute_completion_cap(&request);
/// assert_eq!((cap.params["max_tokens"], cap.reason), (31_072, CapReason::Room));
/// ```
#[must_use]
pub fn compute_completion_cap(request: &CapRequest) -> CompletionCap {
    let mut warnings = Vec::new();
    let (tokens, reason) = look_up(request, request.setting(&mut warnings));
    CompletionCap::new(request, request.field(), tokens, reason, warnings)
}

fn look_up(request: &CapRequest, setting: CapSetting) -> (Option<u64>, CapReason) {
    let (provider, room) = (request.provider, request.tokens_left());
    let ceiling = request.model.as_deref().filter(|_| provider == Provider::Anthropic);
    let ceiling = ceiling.and_then(models::claude_ceiling);
    match setting {
        CapSetting::Explicit(cap)
            if provider.works_without_cap()
                && room.is_none()
                && request.window().is_some_and(|window| cap >= window) =>
        {
            (None, CapReason::Oversized)
        }
        CapSetting::Explicit(cap) => {
            let cap = lowered((Some(cap), CapReason::Explicit), ceiling, CapReason::Ceiling);
            lowered(cap, room, CapReason::Room)
        }
        _ if ceiling.is_some() => (ceiling, CapReason::Ceiling),
        _ if provider == Provider::Anthropic => (Some(UNKNOWN_CLAUDE_CEILING), CapReason::Fallback),
        CapSetting::Unset if provider.is_kimi() && room.is_some() => (room, CapReason::Room),
        CapSetting::Unset => (None, CapReason::Unset),
        CapSetting::OptedOut => (None, CapReason::Disabled),
    }
}

/// `cap`, unless `limit` is lower. An omitted cap stays omitted.
pub(super) fn lowered(
    cap: (Option<u64>, CapReason),
    limit: Option<u64>,
    reason: CapReason,
) -> (Option<u64>, CapReason) {
    match (cap.0, limit) {
        (Some(tokens), Some(limit)) if limit < tokens => (Some(limit), reason),
        _ => cap,
    }
}

impl CompletionCap {
    /// Raises `tokens` to the API's minimum, and fits the thinking budget below it.
    pub(super) fn new(
        request: &CapRequest,
        field: CapField,
        tokens: Option<u64>,
        reason: CapReason,
        mut warnings: Vec<String>,
    ) -> Self {
        let (min_cap, min_budget) =
            (request.provider.min_cap(), request.provider.min_thinking_budget());
        let (tokens, reason) = match tokens {
            Some(tokens) if tokens < min_cap => (Some(min_cap), CapReason::Minimum),
            _ => (tokens, reason),
        };
        let thinking_budget_tokens = request.thinking_budget_tokens.map(|budget| {
            let Some(cap) = tokens.filter(|cap| Some(*cap) <= request.fixed_budget()) else {
                return budget;
            };
            // Half, because a budget just below the cap would leave nothing for the answer.
            let fitted = if cap > min_budget { (cap / 2).max(min_budget) } else { 0 };
            warnings.push(format!(
                "the thinking budget is lowered from {budget} to {fitted}, below the cap of {cap}"
            ));
            fitted
        });
        let thinks = request.fixed_budget().is_some();
        let too_little = |room| room < min_cap || (thinks && room <= min_budget);
        Self {
            tokens,
            field: tokens.map(|_| field),
            params: tokens.map(|tokens| (field.as_str(), tokens)).into_iter().collect(),
            reason,
            context_full: request.tokens_left().is_some_and(too_little),
            thinking_budget_tokens,
            warnings,
        }
    }
}
