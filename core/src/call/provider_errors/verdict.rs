//! Decides what an error means. Arithmetic goes before wording, and doubt never ends in compaction
//! while a cheaper request could settle it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::input::ProviderError;
use super::phrases::{self, ErrorText, StatedSizes};
use crate::error::Error;
use crate::fields::{self, Naming};

/// A prompt that leaves fewer tokens than this is better compacted than answered.
pub(crate) const MIN_ANSWER_TOKENS: u64 = 256;

/// What a provider objected to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProviderErrorKind {
    /// The prompt alone fills the window.
    PromptTooLong,
    /// The prompt and the cap together exceed the window.
    CapExceedsWindow,
    /// The cap is above the most that the model writes.
    CapExceedsModelLimit,
    /// The server wants the cap under another name.
    CapFieldUnsupported,
    /// The cap is missing, or below a minimum or the thinking budget.
    CapTooSmall,
    /// Anything else, and anything unclear.
    #[default]
    Other,
}

/// What would help against an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProviderErrorAction {
    /// Shorten the conversation.
    Compact,
    /// Send the same prompt with a lower cap, no cap, or the other field name.
    Retry,
    /// Neither.
    #[default]
    None,
}

/// What an error means, with the figures that it gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProviderErrorVerdict {
    /// What the provider objected to.
    pub kind: ProviderErrorKind,
    /// What would help.
    pub action: ProviderErrorAction,
    /// The context window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
    /// The prompt's size, tools included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_tokens: Option<u64>,
    /// Set with `prompt_tokens`: whether the server stopped counting there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_is_lower_bound: Option<bool>,
    /// The largest cap that the model accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_limit: Option<u64>,
}

/// Reads the `sent` argument of a binding's classifier, and gives its cap.
///
/// # Errors
/// On an unknown key, or a cap that is not a whole number of 0 or more.
pub fn sent_cap_from_json(json: &Value, naming: Naming) -> Result<Option<u64>, Error> {
    #[derive(Deserialize)]
    struct SentCap {
        cap: Option<u64>,
    }
    Ok(fields::read::<SentCap>(json, naming, "")?.cap)
}

/// Says whether `error` is a full context, a wrong cap or something else.
///
/// `sent_cap` is the cap that the request carried, 0 if it had none, or `None` if that is not
/// known. It settles messages that give one total for the prompt and the cap.
///
/// Time is linear in the message, of which the first and last 32 KiB are read.
///
/// ```
/// use turnguard::{ProviderErrorAction, classify_provider_error};
///
/// let error = "input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000";
/// let verdict = classify_provider_error(&error.into(), None);
/// assert_eq!(verdict.action, ProviderErrorAction::Retry);
/// assert_eq!((verdict.prompt_tokens, verdict.window), (Some(150_000), Some(200_000)));
/// ```
#[must_use]
pub fn classify_provider_error(
    error: &ProviderError,
    sent_cap: Option<u64>,
) -> ProviderErrorVerdict {
    let text = ErrorText::of(&error.bounded_message());
    let sizes = text.sizes();
    let evidence = Evidence { text, sizes, sent_cap, status: error.status };
    if evidence.is_about_something_else() {
        return ProviderErrorVerdict::default();
    }
    (evidence.by_arithmetic())
        .or_else(|| evidence.about_the_cap())
        .or_else(|| evidence.about_the_window())
        .unwrap_or_default()
}

struct Evidence {
    text: ErrorText,
    sizes: StatedSizes,
    sent_cap: Option<u64>,
    status: Option<u16>,
}

impl Evidence {
    fn is_about_something_else(&self) -> bool {
        let text = &self.text;
        // Gateways pass overflows on under any status or class, so a plain overflow outweighs both.
        let overflows = text.says(&phrases::WINDOW_EXCEEDED)
            || self.sizes.window.is_some() && self.sizes.prompt.or(self.sizes.total).is_some();
        let over_ceiling = text.ceiling().is_some_and(|ceiling| self.sizes.cap > Some(ceiling));
        let about_account = text.says(&phrases::QUOTA)
            || matches!(self.status, Some(401..=403 | 429)) && !over_ceiling;
        let about_other_unit = text.says(&phrases::OTHER_UNIT) && !text.says(&phrases::TOKENS);
        let about_answer = text.says(&phrases::ANSWER_CUT) && self.sizes.prompt.is_none();
        let about_thinking =
            text.says(&phrases::THINKING_BUDGET) && !text.says(&phrases::PROMPT_OR_CAP);
        (about_account && !overflows)
            || about_answer
            || about_thinking
            || about_other_unit
            || text.says(&phrases::CAPACITY)
    }

    fn cap(&self) -> Option<u64> {
        self.sizes.cap.or(self.sent_cap)
    }

    /// For a message that gives the window and the prompt, and so needs no interpreting.
    fn by_arithmetic(&self) -> Option<ProviderErrorVerdict> {
        let window = self.sizes.window.or_else(|| {
            self.text.says(&phrases::CAP_COUNTED).then(|| self.text.limit()).flatten()
        })?;
        let prompt = self.sizes.prompt?;
        let total = self.cap().map(|cap| prompt.saturating_add(cap)).max(self.sizes.total);
        (total.unwrap_or(prompt) >= window).then(|| self.overflow(Some(window), Some(prompt), true))
    }

    fn about_the_cap(&self) -> Option<ProviderErrorVerdict> {
        let text = &self.text;
        let verdict = |kind, action| ProviderErrorVerdict { kind, action, ..Default::default() };
        if text.says(&phrases::FIELD_REFUSED) {
            return Some(verdict(
                ProviderErrorKind::CapFieldUnsupported,
                ProviderErrorAction::Retry,
            ));
        }
        let ceiling = text.ceiling();
        if text.says(&phrases::CAP_TOO_SMALL) && !text.says(&phrases::UPPER_BOUND) {
            // No caller who says what it sent sent that, so the server subtracted the prompt.
            if self.sent_cap.is_some() && text.says(&phrases::NEGATIVE_CAP) {
                return Some(self.overflow(None, None, false));
            }
            return Some(verdict(ProviderErrorKind::CapTooSmall, ProviderErrorAction::None));
        }
        let blames_prompt = text.says(&phrases::CAP_COUNTED) || text.says(&phrases::PROMPT_EXCEEDS);
        if blames_prompt || !text.says(&phrases::CAP_TOO_LARGE) {
            return None;
        }
        let against_window = match self.sizes.window {
            Some(window) => ceiling.is_none_or(|ceiling| ceiling >= window),
            None => ceiling.is_none() && text.says(&phrases::WINDOW_EXCEEDED),
        };
        if against_window || text.says(&phrases::ROOM) {
            return Some(self.overflow(self.sizes.window, None, true));
        }
        // A range is quoted for a cap on either side of it.
        if self.sizes.cap == Some(0) {
            return Some(verdict(ProviderErrorKind::CapTooSmall, ProviderErrorAction::None));
        }
        let too_large =
            verdict(ProviderErrorKind::CapExceedsModelLimit, ProviderErrorAction::Retry);
        Some(ProviderErrorVerdict { output_limit: ceiling, ..too_large })
    }

    /// For a message that says something is too large, without all the figures.
    fn about_the_window(&self) -> Option<ProviderErrorVerdict> {
        let Self { text, sizes, .. } = self;
        let window = sizes.window.or_else(|| text.limit());
        // No model's window is this small, so the limit counts something else.
        if window.is_some_and(|window| window < MIN_ANSWER_TOKENS) && sizes.window.is_none() {
            return None;
        }
        let cap_counted = text.says(&phrases::CAP_COUNTED);
        // Under any other status, words without figures may speak of a rate limit.
        let is_bad_request = matches!(self.status, Some(400 | 413));
        let says_no_more = sizes.prompt.or(sizes.total).or(sizes.cap).is_none();
        if text.says(&phrases::PROMPT_EXCEEDS) && !cap_counted {
            return Some(self.overflow(window, sizes.prompt.or(sizes.total), false));
        }
        let over_window =
            sizes.window.is_some_and(|window| sizes.total.max(sizes.cap) >= Some(window));
        let prompt_over_limit = window.is_some_and(|window| sizes.prompt > Some(window));
        let exceeded = over_window
            || (prompt_over_limit && text.says(&phrases::TOKENS))
            || (cap_counted && text.says(&phrases::UPPER_BOUND))
            || (is_bad_request && says_no_more && text.says(&phrases::ONLY_THE_WINDOW))
            || text.says(&phrases::WINDOW_EXCEEDED)
            || (text.says(&phrases::TOKEN_LIMIT_EXCEEDED)
                && (window.is_some() || cap_counted || is_bad_request));
        if !exceeded {
            return None;
        }
        // Whether a total includes the cap is not said. If it may, a retry finds out.
        let prompt = sizes.total.and_then(|total| total.checked_sub(self.cap()?));
        let cap_may_be_why = self.cap().map_or(cap_counted, |cap| cap > 0);
        Some(self.overflow(window, sizes.prompt.or(prompt), cap_may_be_why))
    }

    fn overflow(
        &self,
        window: Option<u64>,
        prompt: Option<u64>,
        cap_may_be_why: bool,
    ) -> ProviderErrorVerdict {
        let left = window.zip(prompt).map(|(window, prompt)| window.saturating_sub(prompt));
        let cap_is_why = left.map_or(cap_may_be_why, |left| left > 0);
        // The cap did not fit, so less than that is left.
        let most_left = left.or(self.cap().and_then(|cap| cap.checked_sub(1)));
        let worth_retrying = cap_is_why && most_left.is_none_or(|left| left >= MIN_ANSWER_TOKENS);
        ProviderErrorVerdict {
            kind: if cap_is_why {
                ProviderErrorKind::CapExceedsWindow
            } else {
                ProviderErrorKind::PromptTooLong
            },
            action: if worth_retrying {
                ProviderErrorAction::Retry
            } else {
                ProviderErrorAction::Compact
            },
            window,
            prompt_tokens: prompt,
            prompt_is_lower_bound: prompt.map(|prompt| self.stopped_counting(window, prompt)),
            output_limit: None,
        }
    }

    /// vLLM stops counting one token past what fits, and not every version says so.
    fn stopped_counting(&self, window: Option<u64>, prompt: u64) -> bool {
        let total = self.sizes.cap.map(|cap| prompt.saturating_add(cap));
        let one_over = window.is_some_and(|window| total == Some(window.saturating_add(1)));
        self.text.says(&phrases::LOWER_BOUND)
            || (one_over && self.text.says(&phrases::MENTIONS_OUTPUT_TOKENS))
    }
}
