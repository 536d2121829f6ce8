//! What each API calls its cap, and how small the cap may be.

use std::str::FromStr;

use serde::Serialize;

use super::models;
use crate::error::{Error, ErrorCode};
use crate::fields::quoted;

/// The API that a request goes to.
///
/// ```
/// # use turnguard::Provider;
/// assert_eq!("Google_GenAI".parse(), Ok(Provider::GoogleGenAi));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// OpenAI chat completions, and the servers that speak it: vLLM, SGLang, llama.cpp, Ollama.
    OpenAi,
    /// OpenAI's Responses API.
    OpenAiResponses,
    /// Anthropic's Messages API, which requires a cap.
    Anthropic,
    /// Google GenAI.
    GoogleGenAi,
    /// Kimi's chat completions, whose own default of about 1,024 tokens starves reasoning.
    Kimi,
    /// Kimi through the Responses API.
    KimiResponses,
}

/// Each API's own name, and then the vendors and servers that speak it.
const NAMES: [(Provider, &str, &str); 6] = [
    (
        Provider::OpenAi,
        "openai",
        "openai-chat openai-compatible azure azure-openai openrouter litellm vllm sglang ollama \
         llama.cpp lm-studio tgi huggingface groq cerebras sambanova together fireworks deepinfra \
         nvidia deepseek mistral xai grok perplexity qwen dashscope alibaba zhipu zai minimax \
         hosted-vllm ollama-chat localai cohere nebius siliconflow volcengine github-copilot",
    ),
    (Provider::OpenAiResponses, "openai-responses", "azure-responses azure-openai-responses"),
    (Provider::Anthropic, "anthropic", "claude bedrock-anthropic vertex-anthropic"),
    (
        Provider::GoogleGenAi,
        "google-genai",
        "google gemini google-gemini google-generative-ai google-ai-studio google-gla vertex google-vertex",
    ),
    (Provider::Kimi, "kimi", "moonshot"),
    (Provider::KimiResponses, "kimi-responses", "moonshot-responses"),
];

/// A name's letters, without the "AI" that some put after it.
fn letters_of(name: &str) -> String {
    let letters = name.replace(|it: char| !it.is_alphanumeric(), "").to_ascii_lowercase();
    letters.strip_suffix("ai").filter(|rest| rest.len() > 4).unwrap_or(&letters).to_owned()
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let wanted = letters_of(name);
        let found = NAMES.iter().find(|(_, own, others)| {
            others.split(' ').chain([*own]).any(|known| letters_of(known) == wanted)
        });
        found.map(|(provider, ..)| *provider).ok_or_else(|| {
            let (name, known) = (quoted(&name.into()), NAMES.map(|(_, own, _)| own).join(", "));
            let message = format!("unknown provider {name}; the providers are {known}");
            Error::new(ErrorCode::UnknownProvider, message)
        })
    }
}

impl Provider {
    pub(crate) fn field(self, model: &str) -> CapField {
        match self {
            Self::OpenAi if models::refuses_max_tokens(model) => CapField::MaxCompletionTokens,
            Self::OpenAi | Self::Anthropic => CapField::MaxTokens,
            Self::Kimi => CapField::MaxCompletionTokens,
            Self::OpenAiResponses | Self::KimiResponses => CapField::MaxOutputTokens,
            Self::GoogleGenAi => CapField::GoogleMaxOutputTokens,
        }
    }

    /// The name to try when a server refuses `field`. Only chat completions have two.
    pub(super) const fn other_field(self, field: CapField) -> Option<CapField> {
        match (self, field) {
            (Self::OpenAi | Self::Kimi, CapField::MaxTokens) => Some(CapField::MaxCompletionTokens),
            (Self::OpenAi | Self::Kimi, _) => Some(CapField::MaxTokens),
            _ => None,
        }
    }

    pub(super) const fn min_cap(self) -> u64 {
        match self {
            Self::OpenAiResponses | Self::KimiResponses => 16,
            _ => 1,
        }
    }

    pub(super) const fn min_thinking_budget(self) -> u64 {
        match self {
            Self::Anthropic => 1024,
            _ => 1,
        }
    }

    pub(crate) const fn is_kimi(self) -> bool {
        matches!(self, Self::Kimi | Self::KimiResponses)
    }

    /// Whether a request with no cap may use all the room that the model has.
    pub(super) const fn works_without_cap(self) -> bool {
        matches!(self, Self::OpenAi | Self::OpenAiResponses | Self::GoogleGenAi)
    }
}

/// The request field that carries the cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
#[non_exhaustive]
pub enum CapField {
    /// `max_tokens`
    MaxTokens,
    /// `max_completion_tokens`
    MaxCompletionTokens,
    /// `max_output_tokens`
    MaxOutputTokens,
    /// `maxOutputTokens`, in the request's `config`
    GoogleMaxOutputTokens,
}

impl CapField {
    /// The name on the wire.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::MaxTokens => "max_tokens",
            Self::MaxCompletionTokens => "max_completion_tokens",
            Self::MaxOutputTokens => "max_output_tokens",
            Self::GoogleMaxOutputTokens => "maxOutputTokens",
        }
    }
}

impl From<CapField> for &str {
    fn from(field: CapField) -> Self {
        field.as_str()
    }
}
