//! The caps of requests that someone else made, to whichever models they turn out to go.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use super::capped_call::{CappedCall, OwnCap, Sender};
use super::memory::LimitMemory;
use super::request::read_budget;
use super::{CapField, CapRequest, ContextUsage, Provider};
use crate::error::Error;
use crate::fields::{Fields, Naming, whole};
use crate::settings::Settings;

/// LimitMemory are kept for this many of the endpoints and models that were used last.
const MAX_MODELS: usize = 256;

/// One request, as its maker would send it.
#[derive(Clone, Debug, Default)]
pub struct CapFacts {
    /// Anything that tells one server from another. Only its hash is kept.
    pub endpoint: String,
    /// The model's id.
    pub model: Option<String>,
    /// The cap that is set, if any.
    pub cap_tokens: Option<u64>,
    /// The thinking budget that is set, if any.
    pub thinking_budget_tokens: Option<u64>,
    /// The client sends the sum of the two as the cap.
    pub adds_budget: bool,
    /// The prompt's size. A measurement may be stale, or the sum of several prompts.
    pub usage: ContextUsage,
}

impl CapFacts {
    /// Reads the facts that an adapter passes.
    ///
    /// # Errors
    /// On an unknown key, or a value of the wrong type.
    pub fn from_json(json: &Value, naming: Naming) -> Result<Self, Error> {
        Fields::read_at("request", json, naming, |fields| {
            Ok(Self {
                endpoint: fields.text("endpoint")?.unwrap_or_default(),
                model: fields.text("model")?,
                // 0 or below is some servers' word for none.
                cap_tokens: (fields.get("capTokens", "a whole number", whole)?)
                    .and_then(|cap| cap.try_into().ok()),
                thinking_budget_tokens: read_budget(fields)?,
                adds_budget: fields.flag("addsBudget")?.unwrap_or_default(),
                usage: fields.nested("usage", ContextUsage::read)?.unwrap_or_default(),
            })
        })
    }

    fn own(&self, sender: Sender) -> OwnCap {
        let Self { cap_tokens: tokens, thinking_budget_tokens, adds_budget, .. } = *self;
        OwnCap { tokens, thinking_budget_tokens, adds_budget, sender }
    }
}

/// Keeps what each endpoint has taught about each model. Clones share that, and any number of
/// threads may use it at once.
#[derive(Clone, Debug)]
pub struct Caps {
    options: CapRequest,
    observe: bool,
    /// The one that was used last is first.
    lessons: Arc<Mutex<VecDeque<(blake3::Hash, LimitMemory)>>>,
}

impl Caps {
    /// For an adapter's `cap` option. `settings` give `observe`, and the window if `options` don't.
    #[must_use]
    pub fn new(mut options: CapRequest, settings: &Settings) -> Self {
        let window = settings.offload.window.map(crate::window::Window::tokens);
        options.max_context_tokens = options.window().or(window);
        Self { options, observe: settings.observe, lessons: Arc::default() }
    }

    /// For the wire guard, which has no options and changes a cap only as servers teach it to.
    #[must_use]
    pub fn for_wire(observe: bool) -> Self {
        let options = CapRequest::new(Provider::OpenAi);
        Self { options, observe, lessons: Arc::default() }
    }

    /// Starts on a model call that a framework makes.
    #[must_use]
    pub fn begin(&self, facts: CapFacts) -> CappedCall {
        let options = &self.options;
        let request = CapRequest {
            model: options.model.clone().or_else(|| facts.model.clone()),
            usage: facts.usage.or(options.usage),
            ..options.clone()
        };
        let lessons = self.lessons_for(&facts);
        let known = lessons.recall(request.usage.used_context_tokens);
        CappedCall::new(request, facts.own(Sender::Framework), (lessons, known), self.observe)
    }

    /// Starts on a request that is seen as it will be sent, with its cap in `field`.
    #[must_use]
    pub fn begin_on_wire(
        &self,
        provider: Provider,
        field: Option<CapField>,
        facts: CapFacts,
    ) -> CappedCall {
        let field = field.unwrap_or(provider.field(facts.model.as_deref().unwrap_or_default()));
        // With no model, no table of ours overrules the request.
        let request = CapRequest { usage: facts.usage, ..CapRequest::new(provider) };
        let lessons = self.lessons_for(&facts);
        let known = lessons.recall(request.usage.used_context_tokens);
        CappedCall::new(request, facts.own(Sender::Wire(field)), (lessons, known), self.observe)
    }

    fn lessons_for(&self, facts: &CapFacts) -> LimitMemory {
        let key = blake3::hash(format!("{:?}", (&facts.endpoint, &facts.model)).as_bytes());
        let mut all = self.lessons.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.iter().position(|(it, _)| *it == key).and_then(|at| all.remove(at));
        let lessons = known.map(|(_, lessons)| lessons).unwrap_or_default();
        all.push_front((key, lessons.clone()));
        all.truncate(MAX_MODELS);
        lessons
    }
}
