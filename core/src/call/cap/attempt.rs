//! Answers a provider's refusals of one model call with better caps.

use super::compute::{CapReason, CompletionCap, lowered};
use super::memory::{KnownLimits, LimitMemory};
use super::overflow::{ContextOverflow, measured_overflow};
use super::request::CapRequest;
use crate::call::provider_errors::{
    MIN_ANSWER_TOKENS, ProviderError, ProviderErrorAction, ProviderErrorKind, ProviderErrorVerdict,
    classify_provider_error,
};

/// Enough to learn a field name, a ceiling and a window, and then be answered.
const MAX_REQUESTS: usize = 4;

/// Where it is unknown how much fits, and a cap must be sent, each try is this many times smaller.
const BACK_OFF: u64 = 4;

/// An answer under a lower ceiling than this would only hide the error.
const LEAST_CEILING: u64 = 16;

/// One model call: at most four requests, no two with the same cap.
#[derive(Clone, Debug)]
pub struct CapAttempt {
    pub(super) request: CapRequest,
    memory: LimitMemory,
    /// What earlier calls learned.
    known_before: KnownLimits,
    /// What this one has.
    learned: KnownLimits,
    cap: CompletionCap,
    overflow: Option<ContextOverflow>,
    refused: Vec<CompletionCap>,
    /// The prompt's size in the last refusal that gave one.
    counted_prompt: Option<u64>,
}

/// The next cap, or `None` for no cap, and why.
pub(super) type NextCap = (Option<u64>, CapReason);

impl CapAttempt {
    pub(super) fn new(
        request: CapRequest,
        memory: LimitMemory,
        known_before: KnownLimits,
        cap: CompletionCap,
    ) -> Self {
        let (learned, overflow) = (KnownLimits::default(), measured_overflow(&request));
        Self {
            request,
            memory,
            known_before,
            learned,
            cap,
            overflow,
            refused: Vec::new(),
            counted_prompt: None,
        }
    }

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
    /// [`cap`](Self::cap); `false` that no other cap would help.
    ///
    /// # Errors
    /// When only compaction would help.
    pub fn retry(&mut self, error: &ProviderError) -> Result<bool, ContextOverflow> {
        let verdict = self.classify(error);
        let fix = self.fix(&verdict)?;
        Ok(self.apply(fix, error))
    }

    pub(super) fn classify(&self, error: &ProviderError) -> ProviderErrorVerdict {
        classify_provider_error(error, Some(self.cap.tokens.unwrap_or(0)))
    }

    /// Moves on to `fix`. If there is none to try, what this call learned was of no use.
    pub(super) fn apply(&mut self, fix: Option<NextCap>, error: &ProviderError) -> bool {
        let again = fix.is_some_and(|fix| self.move_to(fix));
        if !again && !error.is_transient() {
            self.memory.forget(self.learned);
        }
        again
    }

    /// False if the requests are used up, or this one has been made already.
    pub(super) fn move_to(&mut self, fix: NextCap) -> bool {
        let cap = lowered(fix, self.request.explicit_cap(), CapReason::Explicit);
        let (tokens, reason) = lowered(cap, self.known().ceiling, CapReason::Ceiling);
        let field = self.known().field.unwrap_or_else(|| self.request.field());
        let next = CompletionCap::new(&self.request, field, tokens, reason, Vec::new());

        let as_sent = |cap: &CompletionCap| (cap.field, cap.tokens, cap.thinking_budget_tokens);
        let tried = self.refused.iter().chain([&self.cap]).any(|it| as_sent(it) == as_sent(&next));
        if tried || self.requests_left() == 0 {
            return false;
        }
        self.refused.push(std::mem::replace(&mut self.cap, next));
        true
    }

    const fn requests_left(&self) -> usize {
        MAX_REQUESTS.saturating_sub(self.refused.len()).saturating_sub(1)
    }

    /// The most that the user's cap and a known ceiling allow.
    pub(super) fn most_allowed(&self) -> Option<u64> {
        self.request.explicit_cap().into_iter().chain(self.known().ceiling).min()
    }

    pub(super) fn known(&self) -> KnownLimits {
        self.learned.or(self.known_before)
    }

    pub(super) fn learn(&mut self, limits: KnownLimits) {
        self.learned = limits.or(self.learned);
        self.memory.keep(limits);
    }

    pub(super) fn forget(&self, limits: KnownLimits) {
        self.memory.forget(limits);
    }

    /// Learns from a refusal, and gives the cap to try next.
    pub(super) fn fix(
        &mut self,
        verdict: &ProviderErrorVerdict,
    ) -> Result<Option<NextCap>, ContextOverflow> {
        self.learn(KnownLimits { window: verdict.window, ..KnownLimits::default() });
        let prompt_tokens = verdict.prompt_tokens.or(self.counted_prompt);
        if verdict.action == ProviderErrorAction::Compact {
            let window = self.known().window.or(self.request.window());
            return Err(ContextOverflow { window, prompt_tokens });
        }
        let fix = match verdict.kind {
            ProviderErrorKind::CapFieldUnsupported => self.rename(),
            ProviderErrorKind::CapExceedsModelLimit => match verdict.output_limit {
                Some(limit) => self.lower_to_ceiling(limit),
                None => self.guess(None, CapReason::Ceiling),
            },
            ProviderErrorKind::CapExceedsWindow => match self.exact_tokens_left(verdict) {
                Some(left) => Some((Some(left), CapReason::Room)),
                None => self.guess(verdict.window, CapReason::Room),
            },
            _ => None,
        };
        self.counted_prompt = prompt_tokens;
        Ok(fix)
    }

    fn rename(&mut self) -> Option<NextCap> {
        let field = self.request.provider.other_field(self.cap.field?)?;
        self.learn(KnownLimits { field: Some(field), ..KnownLimits::default() });
        Some((self.cap.tokens, self.cap.reason))
    }

    fn lower_to_ceiling(&mut self, limit: u64) -> Option<NextCap> {
        let ceiling = match self.cap.tokens {
            // The cap was within the limit, so a lower one or none would not help.
            Some(sent) if sent < limit => return None,
            // The limit itself was refused, so it is exclusive.
            Some(sent) if sent == limit => limit.saturating_sub(1),
            _ => limit,
        };
        let ceiling = Some(Some(ceiling).filter(|ceiling| *ceiling >= LEAST_CEILING)?);
        self.learn(KnownLimits { ceiling, ..KnownLimits::default() });
        Some((ceiling, CapReason::Ceiling))
    }

    fn exact_tokens_left(&self, verdict: &ProviderErrorVerdict) -> Option<u64> {
        let prompt = verdict.prompt_tokens?;
        // vLLM stops counting at window − cap + 1, so a count that moves with the cap is only
        // a lower bound.
        let moved = self.counted_prompt.is_some_and(|before| before != prompt);
        if moved || verdict.prompt_is_lower_bound == Some(true) {
            return None;
        }
        let left = verdict.window?.saturating_sub(prompt);
        // Some servers also refuse a request that fills the window exactly.
        Some(self.cap.tokens.map_or(left, |sent| left.min(sent.saturating_sub(1))))
    }

    /// The server has less than the cap to give, and does not say how much.
    fn guess(&self, window: Option<u64>, reason: CapReason) -> Option<NextCap> {
        let tried_without = self.refused.iter().chain([&self.cap]).any(|cap| cap.tokens.is_none());
        if self.request.provider.works_without_cap() && !tried_without {
            // What the server can give is below the refused cap, so this cannot exceed it.
            return Some((None, CapReason::Oversized));
        }
        let refused = self.cap.tokens.into_iter().chain(window).min()?;
        // The last try is the least useful cap: its refusal proves that the context is full.
        let last_try = self.requests_left() <= 1 && reason == CapReason::Room;
        let least_budget =
            self.request.fixed_budget().map(|_| self.request.provider.min_thinking_budget());
        let keeps_thinking = least_budget.unwrap_or(0).saturating_add(MIN_ANSWER_TOKENS);
        let tokens = match refused / BACK_OFF {
            tokens if !last_try && keeps_thinking < refused => tokens.max(keeps_thinking),
            _ => MIN_ANSWER_TOKENS.min(refused),
        };
        Some((Some(tokens), reason))
    }
}
