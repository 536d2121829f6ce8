//! The cap table as kimi-code needs it. The host takes a cap that does not fit for an overflow, and
//! compacts in vain, so a cap is cut to less than the window seems to have left.
//!
//! It must never do worse than the code that it replaces, so any number is accepted: NaN is absent,
//! and the rest is rounded into range.

use std::collections::BTreeMap;

use crate::call::cap::{CapRequest, CapSetting, Provider, compute_completion_cap, rounded_down};

/// Enough for a summary. The host answers one that is cut short by dropping history.
const MIN_CAP: u64 = 4_096;

/// Anthropic refuses a cap that is not above the thinking budget, which the host sets at up to 32,000.
const MIN_ANTHROPIC_CAP: u64 = 32_768;

/// For the roles, ids and reminders that the host's count leaves out.
const BASE_MARGIN: u64 = 1_024;

/// Stands for the messages since the last measurement, unless they are given apart from it. The
/// host's `Read` returns up to 100 KB.
const ASSUMED_TAIL: u64 = 25_000;

/// With no measurement, a cap is at most one part in this many of the window.
const WINDOW_PARTS: u64 = 4;

/// What the host knows about a request, unchecked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostCapRequest {
    /// v1's `provider.name`, or v2's `model.protocol`.
    pub protocol: String,
    /// v2's `model.providerType`, which tells Kimi from others that speak its protocol.
    pub provider_type: Option<String>,
    /// The model's id.
    pub model: Option<String>,
    /// The user asked for no cap. An API that requires one still gets it.
    pub opted_out: bool,
    /// The explicit cap.
    pub hard_cap: Option<f64>,
    /// The context window.
    pub max_context_tokens: Option<f64>,
    /// The last measured usage. 0 means that nothing was measured yet.
    pub used_context_tokens: Option<f64>,
    /// The messages added since.
    pub estimated_tail_tokens: Option<f64>,
    /// The system prompt and tool schemas, when the measurement lacks them.
    pub static_prompt_tokens: Option<f64>,
}

/// The cap to hand to the host's provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostCap {
    /// The cap.
    pub tokens: u64,
    /// Whether to hand over the usage too. A provider that has it cuts the cap to what is left of
    /// the window, however little that is.
    pub with_usage: bool,
}

/// What the host's configuration says about the cap, unless it opts out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostBudget {
    /// The explicit cap, if there is one.
    pub hard_cap: Option<u64>,
}

impl HostBudget {
    /// The first source that is set decides. `None` is an opt-out.
    #[must_use]
    pub fn resolve(
        max_completion_tokens: Option<f64>,
        env: &BTreeMap<String, String>,
        max_output_size: Option<f64>,
    ) -> Option<Self> {
        // Rounding must not turn a positive fraction into an opt-out.
        let whole = |number: f64| rounded_down(if number > 0.0 { number.max(1.0) } else { number });
        let (cap, size) = (max_completion_tokens.and_then(whole), max_output_size.and_then(whole));
        match CapSetting::resolve(cap, env, size.and_then(|it| it.try_into().ok()), &mut Vec::new())
        {
            CapSetting::Explicit(tokens) => Some(Self { hard_cap: Some(tokens) }),
            CapSetting::Unset => Some(Self { hard_cap: None }),
            CapSetting::OptedOut => None,
        }
    }
}

impl HostCapRequest {
    /// The cap to send, if any. A protocol that is not in the table gets the explicit cap or none.
    #[must_use]
    pub fn cap(&self) -> Option<HostCap> {
        let provider = self.provider();
        let is_anthropic = provider == Some(Provider::Anthropic);
        if self.opted_out && !is_anthropic {
            return None;
        }
        let window = positive(self.max_context_tokens);
        let left = window.zip(self.prompt()).map(|(window, prompt)| window.saturating_sub(prompt));
        // A window that seems full counts as unmeasured: the server's may be the larger.
        let usable = left.filter(|&left| left >= MIN_CAP);
        let limit = window.map(|window| {
            let fitting = usable.map_or(window / WINDOW_PARTS, |left| self.without_margin(left));
            fitting.max(if is_anthropic { MIN_ANTHROPIC_CAP } else { MIN_CAP }).min(window)
        });

        let explicit = count(self.hard_cap).map(|tokens| tokens.max(1));
        let wanted = match provider {
            None => explicit?,
            Some(provider) => {
                let request = CapRequest {
                    model: self.model.clone(),
                    // Given a window and no usage, the table omits a cap that fills the window.
                    max_context_tokens: window.filter(|_| usable.is_none()),
                    max_output_size: explicit.or(limit.filter(|_| provider.is_kimi())),
                    ..CapRequest::new(provider)
                };
                compute_completion_cap(&request).tokens?
            }
        };
        Some(HostCap { tokens: wanted.min(limit.unwrap_or(wanted)), with_usage: left == usable })
    }

    fn provider(&self) -> Option<Provider> {
        let vendor = self.provider_type.as_deref().and_then(|name| name.parse().ok());
        Some(match (self.protocol.parse().ok()?, vendor) {
            (Provider::OpenAi, Some(Provider::Kimi)) => Provider::Kimi,
            (Provider::OpenAiResponses, Some(Provider::Kimi)) => Provider::KimiResponses,
            (protocol, _) => protocol,
        })
    }

    /// The prompt's size. The tail alone does not tell it: the system prompt and tools are missing.
    fn prompt(&self) -> Option<u64> {
        let figures = [self.used_context_tokens, self.static_prompt_tokens];
        let known = figures.into_iter().filter_map(positive).reduce(u64::saturating_add)?;
        Some(known.saturating_add(count(self.estimated_tail_tokens).unwrap_or(0)))
    }

    /// The host takes four characters for a token, and dense text has two, so whatever is only
    /// estimated is allowed for twice. The reply keeps at least half of what is `left`.
    fn without_margin(&self, left: u64) -> u64 {
        let tail = count(self.estimated_tail_tokens).unwrap_or(ASSUMED_TAIL);
        let estimated = tail.saturating_add(count(self.static_prompt_tokens).unwrap_or(0));
        left.saturating_sub(BASE_MARGIN.saturating_add(estimated)).max(left / 2)
    }
}

fn count(number: Option<f64>) -> Option<u64> {
    number.and_then(rounded_down).map(|whole| whole.try_into().unwrap_or(0))
}

fn positive(number: Option<f64>) -> Option<u64> {
    count(number).filter(|&tokens| tokens > 0)
}
