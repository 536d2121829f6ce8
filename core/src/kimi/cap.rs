//! The cap table as agent-core's two engines need it. It must never do worse than the code that it
//! replaces, so any number is accepted: NaN is absent, and the rest is rounded into range.

use std::collections::BTreeMap;

use crate::call::cap::{
    CapRequest, CapSetting, ContextUsage, Provider, compute_completion_cap, rounded_down,
};

/// Enough for a summary. A room under this is taken to be unknown: the server's window may be larger
/// than the configured one, and the host answers a summary that is cut short by dropping history.
const LEAST_ROOM: u64 = 4_096;

/// Which of agent-core's engines is asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostEngine {
    /// `agent-core`
    #[default]
    V1,
    /// `agent-core-v2`
    V2,
}

/// What an engine knows about a request, unchecked.
///
/// ```
/// # use turnguard::parts::HostCapRequest;
/// let request = HostCapRequest {
///     protocol: "kimi".into(),
///     max_context_tokens: Some(262_144.0),
///     used_context_tokens: Some(62_144.0),
///     ..HostCapRequest::default()
/// };
/// assert_eq!(request.cap().map(|cap| cap.tokens), Some(200_000));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostCapRequest {
    /// Which engine.
    pub engine: HostEngine,
    /// v1's `provider.name`, or v2's `model.protocol`.
    pub protocol: String,
    /// v2's `model.providerType`, which tells Kimi from others that speak its protocol.
    pub provider_type: Option<String>,
    /// The model's id.
    pub model: Option<String>,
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

/// The cap to hand to an engine's provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostCap {
    /// The cap.
    pub tokens: u64,
    /// Whether to hand over the usage too. A provider that has it cuts the cap to the room,
    /// however little that is.
    pub with_usage: bool,
}

impl CapSetting {
    /// The setting that an engine's configuration amounts to.
    #[must_use]
    pub fn from_host(
        max_completion_tokens: Option<f64>,
        env: &BTreeMap<String, String>,
        max_output_size: Option<f64>,
    ) -> Self {
        // Rounding must not turn a positive fraction into an opt-out.
        let whole = |number: f64| rounded_down(if number > 0.0 { number.max(1.0) } else { number });
        let max_output_size = max_output_size.and_then(whole).and_then(|n| n.try_into().ok());
        Self::resolve(max_completion_tokens.and_then(whole), env, max_output_size, &mut Vec::new())
    }
}

impl HostCapRequest {
    /// The cap to send, if any. A protocol that is not in the table gets the explicit cap or none.
    /// No cap is cut to a room of under 4,096 tokens.
    #[must_use]
    pub fn cap(&self) -> Option<HostCap> {
        let explicit = count(self.hard_cap).map(|tokens| tokens.max(1));
        let provider = self.provider();
        let is_kimi = provider.is_some_and(Provider::is_kimi);
        let usage = self.usage(is_kimi);
        let window = count(self.max_context_tokens).filter(|&tokens| tokens > 0);
        let room = window.zip(usage.total()).map(|(window, used)| window.saturating_sub(used));
        let with_usage = room.is_none_or(|room| room >= LEAST_ROOM);
        let Some(provider) = provider else {
            return explicit.map(|tokens| HostCap { tokens, with_usage });
        };

        let is_anthropic = provider == Provider::Anthropic;
        // v1 never cut Anthropic's cap to the room, which could put it under the thinking budget.
        let cuts_to_room = with_usage && !(is_anthropic && self.engine == HostEngine::V1);
        let request = CapRequest {
            model: self.model.clone(),
            max_context_tokens: window,
            usage: if cuts_to_room { usage } else { ContextUsage::default() },
            // Kimi would have been sent the room, and its own default is too small to do instead.
            max_output_size: explicit.or((is_kimi && !with_usage).then_some(LEAST_ROOM)),
            ..CapRequest::new(provider)
        };
        // Neither engine ever asked a small Claude model for more than its window by default.
        let most = explicit.or(window).filter(|_| is_anthropic).unwrap_or(u64::MAX);
        Some(HostCap { tokens: compute_completion_cap(&request).tokens?.min(most), with_usage })
    }

    fn provider(&self) -> Option<Provider> {
        let vendor = self.provider_type.as_deref().and_then(|name| name.parse().ok());
        Some(match (self.protocol.parse().ok()?, vendor) {
            (Provider::OpenAi, Some(Provider::Kimi)) => Provider::Kimi,
            (Provider::OpenAiResponses, Some(Provider::Kimi)) => Provider::KimiResponses,
            (protocol, _) => protocol,
        })
    }

    fn usage(&self, is_kimi: bool) -> ContextUsage {
        // Kimi needs a cap even before the first measurement.
        let known = |figure| count(figure).filter(|tokens| *tokens > 0 || is_kimi);
        ContextUsage {
            used_context_tokens: known(self.used_context_tokens),
            estimated_tail_tokens: known(self.estimated_tail_tokens),
            static_prompt_tokens: known(self.static_prompt_tokens),
        }
    }
}

fn count(number: Option<f64>) -> Option<u64> {
    number.and_then(rounded_down).map(|whole| whole.try_into().unwrap_or(0))
}
