//! Where a model call goes, and the cap that its maker has set.

use serde::Deserialize;

use super::cap::{CapField, CapRequest, OwnCap, Provider, Sender, is_claude};

/// What a [`ModelCall`](super::ModelCall) must know besides the conversation.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact about the request")]
pub struct CallInfo {
    /// Anything that tells one server from another. Only its hash is kept.
    pub endpoint: String,
    /// A framework's id of the provider, or the name of its model class.
    pub client: String,
    pub model: String,
    /// 0 or below is some servers' word for none.
    pub cap_tokens: Option<i64>,
    /// -1 leaves it to the model.
    pub thinking_budget_tokens: Option<i64>,
    /// The client sends the sum of the two as the cap.
    pub adds_budget: bool,
    /// The adapter cannot set this model's cap.
    pub cap_is_fixed: bool,
    /// The adapter's `cap` option describes another model.
    pub is_other_model: bool,
    /// The stream must not be hung up on: it holds several replies, or later requests will name
    /// its ids, which the server stores only for a finished reply.
    pub must_finish: bool,
    /// On the wire: the request's API, and the field that holds its cap if it has one.
    #[serde(skip)]
    pub wire: Option<(Provider, Option<CapField>)>,
}

impl CallInfo {
    /// Bedrock's Converse API has no tool choice of none. Its clients leave out the tools instead,
    /// and then it refuses the calls in the history, or they delete those.
    pub(super) fn can_forbid_calls(&self) -> bool {
        let client = self.client.to_ascii_lowercase();
        let is_bedrock = client.contains("bedrock") && !client.contains("anthropic");
        !(is_bedrock || client.contains("converse"))
    }

    /// A cap of 0 asks Claude to fill its prompt cache, and to write nothing.
    pub(super) fn warms_cache(&self) -> bool {
        self.cap_tokens == Some(0) && self.provider() == Provider::Anthropic
    }

    /// The API's rules for a cap, where no `cap` option names them.
    pub(super) fn provider(&self) -> Provider {
        match self.wire {
            Some((provider, _)) => provider,
            None if self.adds_budget || is_claude(&self.model) => Provider::Anthropic,
            None => Provider::OpenAi,
        }
    }

    pub(super) fn own_cap(&self) -> OwnCap {
        OwnCap {
            tokens: self.cap_tokens.and_then(|cap| cap.try_into().ok()),
            thinking_budget_tokens: self.thinking_budget_tokens.map(CapRequest::budget_of),
            adds_budget: self.adds_budget,
            sender: self.wire.map_or(Sender::Framework, |(provider, field)| {
                Sender::Wire(field.unwrap_or_else(|| provider.field(&self.model)))
            }),
        }
    }
}
