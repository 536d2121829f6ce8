//! Answers a provider's refusals of one model call with better caps.

use std::fmt;

use serde::Serialize;

use super::compute::lowered;
use super::guard::measured_overflow;
use super::lessons::{Learned, Lessons};
use super::{CapReason, CapRequest, CompletionCap};
use crate::call::provider_errors::{
    MIN_USEFUL_ROOM, ProviderError, ProviderErrorAction, ProviderErrorKind, ProviderErrorVerdict,
    classify_provider_error,
};

/// Enough to learn a field name, a ceiling and a window, and then be answered.
const MAX_REQUESTS: usize = 4;

/// Where the room is unknown and a cap must be sent, each try is this many times smaller.
pub(super) const BACK_OFF: u64 = 4;

/// An answer under a lower ceiling than this would only hide the error.
const LEAST_CEILING: u64 = 16;

/// One model call: at most four requests, no two with the same cap.
#[derive(Clone, Debug)]
pub struct CapAttempt {
    pub(super) request: CapRequest,
    lessons: Lessons,
    /// What earlier calls taught.
    recalled: Learned,
    /// What this one has.
    taught: Learned,
    cap: CompletionCap,
    overflow: Option<ContextOverflow>,
    refused: Vec<CompletionCap>,
    /// The prompt's size in the last refusal that gave one.
    counted_prompt: Option<u64>,
}

/// The next cap, or `None` for no cap, and why.
pub(super) type Fix = (Option<u64>, CapReason);

impl CapAttempt {
    pub(super) fn new(
        request: CapRequest,
        lessons: Lessons,
        recalled: Learned,
        cap: CompletionCap,
    ) -> Self {
        let (taught, overflow) = (Learned::default(), measured_overflow(&request));
        Self {
            request,
            lessons,
            recalled,
            taught,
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
    /// [`cap`](Self::cap); `false` that no cap cures it.
    ///
    /// # Errors
    /// When compaction is the cure.
    pub fn retry(&mut self, error: &ProviderError) -> Result<bool, ContextOverflow> {
        let verdict = self.read(error);
        let fix = self.fix(&verdict)?;
        Ok(self.apply(fix, error))
    }

    pub(super) fn read(&self, error: &ProviderError) -> ProviderErrorVerdict {
        classify_provider_error(error, Some(self.cap.tokens.unwrap_or(0)))
    }

    /// Moves on to `fix`. If there is none to try, what this call taught has cured nothing.
    pub(super) fn apply(&mut self, fix: Option<Fix>, error: &ProviderError) -> bool {
        let again = fix.is_some_and(|fix| self.move_to(fix));
        if !again && !error.is_transient() {
            self.lessons.forget(self.taught);
        }
        again
    }

    /// False if the requests are used up, or this one has been made already.
    pub(super) fn move_to(&mut self, fix: Fix) -> bool {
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

    fn known(&self) -> Learned {
        self.taught.or(self.recalled)
    }

    pub(super) fn learn(&mut self, lesson: Learned) {
        self.taught = lesson.or(self.taught);
        self.lessons.keep(lesson);
    }

    pub(super) fn forget(&self, lesson: Learned) {
        self.lessons.forget(lesson);
    }

    /// Learns from a refusal, and gives the cap to try next.
    pub(super) fn fix(
        &mut self,
        verdict: &ProviderErrorVerdict,
    ) -> Result<Option<Fix>, ContextOverflow> {
        self.learn(Learned { window: verdict.window, ..Learned::default() });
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
            ProviderErrorKind::CapExceedsWindow => match self.exact_room(verdict) {
                Some(room) => Some((Some(room), CapReason::Room)),
                None => self.guess(verdict.window, CapReason::Room),
            },
            _ => None,
        };
        self.counted_prompt = prompt_tokens;
        Ok(fix)
    }

    fn rename(&mut self) -> Option<Fix> {
        let field = self.request.provider.other_field(self.cap.field?)?;
        self.learn(Learned { field: Some(field), ..Learned::default() });
        Some((self.cap.tokens, self.cap.reason))
    }

    fn lower_to_ceiling(&mut self, limit: u64) -> Option<Fix> {
        let ceiling = match self.cap.tokens {
            // The cap was within the limit, so a lower one or none would not help.
            Some(sent) if sent < limit => return None,
            // The limit itself was refused, so it is exclusive.
            Some(sent) if sent == limit => limit.saturating_sub(1),
            _ => limit,
        };
        let ceiling = Some(Some(ceiling).filter(|ceiling| *ceiling >= LEAST_CEILING)?);
        self.learn(Learned { ceiling, ..Learned::default() });
        Some((ceiling, CapReason::Ceiling))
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
        let keeps_thinking = least_budget.unwrap_or(0).saturating_add(MIN_USEFUL_ROOM);
        let tokens = match refused / BACK_OFF {
            tokens if !last_try && keeps_thinking < refused => tokens.max(keeps_thinking),
            _ => MIN_USEFUL_ROOM.min(refused),
        };
        Some((Some(tokens), reason))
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
