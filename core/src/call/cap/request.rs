//! What the caller knows about a request, and which of its settings is the explicit cap.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::provider::{CapField, Provider};
use crate::error::Error;
use crate::fields::{self, MAX_WHOLE, Naming, expecting, quoted};

/// The environment variables that set a cap, strongest first. Copy them into [`CapRequest::env`].
pub const CAP_ENV_VARS: [&str; 2] = ["KIMI_MODEL_MAX_COMPLETION_TOKENS", "KIMI_MODEL_MAX_TOKENS"];

/// How much of the window the prompt takes: the sum of the figures that are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContextUsage {
    /// The usage that the provider last reported.
    pub used_context_tokens: Option<u64>,
    /// The messages added since.
    pub estimated_tail_tokens: Option<u64>,
    /// The system prompt and tool schemas, when the measurement lacks them.
    pub static_prompt_tokens: Option<u64>,
}

impl ContextUsage {
    /// Reads the usage that a binding passes.
    ///
    /// # Errors
    /// On an unknown key, or a figure that is not a whole number of 0 or more.
    pub fn from_json(json: &Value, naming: Naming) -> Result<Self, Error> {
        fields::read(json, naming, "usage")
    }

    pub(crate) fn total(self) -> Option<u64> {
        let figures =
            [self.used_context_tokens, self.estimated_tail_tokens, self.static_prompt_tokens];
        figures.into_iter().flatten().reduce(u64::saturating_add)
    }

    pub(super) fn measured(used_context_tokens: Option<u64>) -> Self {
        Self { used_context_tokens, ..Self::default() }
    }

    pub(super) fn estimated(self) -> u64 {
        Self { used_context_tokens: None, ..self }.total().unwrap_or_default()
    }

    /// These figures, with those that are missing taken from `defaults`.
    pub(crate) fn or(self, defaults: Self) -> Self {
        Self {
            used_context_tokens: self.used_context_tokens.or(defaults.used_context_tokens),
            estimated_tail_tokens: self.estimated_tail_tokens.or(defaults.estimated_tail_tokens),
            static_prompt_tokens: self.static_prompt_tokens.or(defaults.static_prompt_tokens),
        }
    }
}

/// Everything that a cap is computed from. Start from [`CapRequest::new`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CapRequest {
    /// The API that the request goes to.
    pub provider: Provider,
    /// The model's id, which decides OpenAI's field name and Anthropic's ceiling.
    pub model: Option<String>,
    /// The context window. 0 is unknown.
    pub max_context_tokens: Option<u64>,
    /// How much of the window the prompt takes.
    pub usage: ContextUsage,
    /// The user's cap, stronger than the environment. 0 or below opts out.
    pub max_completion_tokens: Option<i64>,
    /// The model's configured cap, weaker than the environment. 0 is unset.
    pub max_output_size: Option<u64>,
    /// A cap that the request already carries, which no other setting raises. 0 is unset.
    pub existing_cap_tokens: Option<u64>,
    /// Taken off the room, for what the usage figures may have missed.
    pub safety_margin_tokens: u64,
    /// The thinking budget that the request would carry, which must stay below the cap, or
    /// [`CapRequest::AUTOMATIC_THINKING`].
    pub thinking_budget_tokens: Option<u64>,
    /// The values of [`CAP_ENV_VARS`]. The process environment is never read.
    pub env: BTreeMap<String, String>,
}

impl CapRequest {
    /// Gemini's thinking budget of -1, which leaves it to the model. It is never lowered, and is -1
    /// in JSON.
    pub const AUTOMATIC_THINKING: u64 = u64::MAX;

    /// A request about which nothing else is known.
    #[must_use]
    pub fn new(provider: Provider) -> Self {
        Self {
            provider,
            model: None,
            max_context_tokens: None,
            usage: ContextUsage::default(),
            max_completion_tokens: None,
            max_output_size: None,
            existing_cap_tokens: None,
            safety_margin_tokens: 0,
            thinking_budget_tokens: None,
            env: BTreeMap::new(),
        }
    }

    /// Reads the options that a binding passes.
    ///
    /// # Errors
    /// On an unknown option or provider, or a value of the wrong type or out of range.
    pub fn from_json(json: &Value, naming: Naming) -> Result<Self, Error> {
        let given: CapOptions = fields::read(json, naming, "")?;
        let missing = || Error::invalid_option("provider", "a string", "missing");
        let CapOptions { used_context_tokens, estimated_tail_tokens, static_prompt_tokens, .. } =
            given;
        Ok(Self {
            provider: given.provider.ok_or_else(missing)?.parse()?,
            model: given.model,
            max_context_tokens: given.max_context_tokens,
            usage: ContextUsage {
                used_context_tokens,
                estimated_tail_tokens,
                static_prompt_tokens,
            },
            max_completion_tokens: given.max_completion_tokens,
            max_output_size: given.max_output_size,
            existing_cap_tokens: given.existing_cap_tokens,
            safety_margin_tokens: given.safety_margin_tokens,
            thinking_budget_tokens: given.thinking_budget_tokens.map(Self::budget_of),
            env: given.env,
        })
    }

    /// From a thinking budget as providers write it, where -1 is automatic.
    pub(crate) fn budget_of(tokens: i64) -> u64 {
        tokens.try_into().unwrap_or(Self::AUTOMATIC_THINKING)
    }

    pub(crate) fn window(&self) -> Option<u64> {
        self.max_context_tokens.filter(|window| *window > 0)
    }

    /// What the prompt and the margin leave of the window, if that is known.
    pub(super) fn tokens_left(&self) -> Option<u64> {
        let taken = self.usage.total()?.saturating_add(self.safety_margin_tokens);
        Some(self.window()?.saturating_sub(taken))
    }

    pub(super) fn field(&self) -> CapField {
        self.provider.field(self.model.as_deref().unwrap_or_default())
    }

    /// The thinking budget, if thinking is on and is not left to the model.
    pub(super) fn fixed_budget(&self) -> Option<u64> {
        self.thinking_budget_tokens.filter(|budget| (1..Self::AUTOMATIC_THINKING).contains(budget))
    }

    pub(super) fn explicit_cap(&self) -> Option<u64> {
        self.setting(&mut Vec::new()).tokens()
    }

    pub(super) fn setting(&self, warnings: &mut Vec<String>) -> CapSetting {
        let configured = CapSetting::resolve(
            self.max_completion_tokens,
            &self.env,
            self.max_output_size,
            warnings,
        );
        let existing = self.existing_cap_tokens.filter(|cap| *cap > 0);
        existing
            .into_iter()
            .chain(configured.tokens())
            .min()
            .map_or(configured, CapSetting::Explicit)
    }
}

/// A [`CapRequest`] as the bindings spell it, with the usage figures among the options.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CapOptions {
    provider: Option<String>,
    model: Option<String>,
    max_context_tokens: Option<u64>,
    used_context_tokens: Option<u64>,
    estimated_tail_tokens: Option<u64>,
    static_prompt_tokens: Option<u64>,
    max_completion_tokens: Option<i64>,
    max_output_size: Option<u64>,
    existing_cap_tokens: Option<u64>,
    safety_margin_tokens: u64,
    #[serde(deserialize_with = "budget")]
    thinking_budget_tokens: Option<i64>,
    #[serde(deserialize_with = "variables")]
    env: BTreeMap<String, String>,
}

expecting!(budget: Option<i64>, "a whole number, 0 or more, or -1 for automatic", |it| *it >= Some(-1));
expecting!(variables: BTreeMap<String, String>, "an object of strings");

/// What the user's configuration says about the cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CapSetting {
    /// At most this many tokens.
    Explicit(u64),
    /// Nothing.
    Unset,
    /// Send no cap.
    OptedOut,
}

impl CapSetting {
    /// The first source that is set decides.
    pub(crate) fn resolve(
        max_completion_tokens: Option<i64>,
        env: &BTreeMap<String, String>,
        max_output_size: Option<u64>,
        warnings: &mut Vec<String>,
    ) -> Self {
        let from_env = |name: &&str| {
            let text = env.get(*name).map(|text| text.trim()).filter(|text| !text.is_empty())?;
            let tokens = text.parse().ok().filter(|number: &f64| number.fract() == 0.0);
            if tokens.is_none() {
                let text = quoted(&text.into());
                warnings.push(format!("{name} is ignored: {text} is not a whole number"));
            }
            tokens.and_then(rounded_down)
        };
        match max_completion_tokens.or_else(|| CAP_ENV_VARS.iter().find_map(from_env)) {
            Some(..=0) => Self::OptedOut,
            Some(tokens) => Self::Explicit(tokens.unsigned_abs()),
            None => max_output_size.filter(|size| *size > 0).map_or(Self::Unset, Self::Explicit),
        }
    }

    pub(super) const fn tokens(self) -> Option<u64> {
        match self {
            Self::Explicit(tokens) => Some(tokens),
            Self::Unset | Self::OptedOut => None,
        }
    }
}

/// The nearest whole number at or below `number` that every language holds. `None` for NaN.
#[expect(clippy::cast_possible_truncation, reason = "the cast saturates, as wanted")]
pub(crate) fn rounded_down(number: f64) -> Option<i64> {
    (!number.is_nan()).then(|| (number.floor() as i64).clamp(-MAX_WHOLE, MAX_WHOLE))
}
