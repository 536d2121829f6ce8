//! What refusals have shown, kept for later calls in bounded memory.
//!
//! A limit that a server names holds for its endpoint and model, until it expires. A limit that is
//! guessed, or corrected for our own count, holds for one conversation: that one may carry a file
//! which we cannot see, and no other should lose its results for it.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;

use super::cap::{CapRequest, CappedCall, ContextUsage, KnownLimits, LimitMemory};
use super::info::CallInfo;
use crate::conversation::{Conversation, Limits, Mark};
use crate::store::ForkSafeMutex;

/// Pairs of an endpoint and a model. Here and below, the one that was used longest ago goes first.
const MAX_MODELS: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// Conversations that have limits of their own, by how they open.
const MAX_OPENINGS: NonZeroUsize = NonZeroUsize::new(4_096).unwrap();
/// Conversations that open alike, such as the runs of one task.
const MAX_PER_OPENING: usize = 32;

/// One for each wire guard or adapter. Clones share it, and any number of threads may use it.
#[derive(Clone, Debug)]
pub struct ServerLimits {
    /// An adapter's `cap` option.
    cap: Option<Arc<CapRequest>>,
    tables: Arc<ForkSafeMutex<LimitTables>>,
}

#[derive(Debug)]
struct LimitTables {
    by_model: LruCache<blake3::Hash, LimitMemory>,
    by_conversation: LruCache<(blake3::Hash, String), Vec<(Mark, OwnLimits)>>,
}

/// What holds for one conversation with one model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct OwnLimits {
    pub limits: Limits,
    /// The server refused a last step in which calls were forbidden.
    pub allows_calls: bool,
}

impl Default for LimitTables {
    fn default() -> Self {
        // `LruCache::new` allocates all at once, and a guard may serve a single run.
        let (mut by_model, mut by_conversation) = (LruCache::unbounded(), LruCache::unbounded());
        by_model.resize(MAX_MODELS);
        by_conversation.resize(MAX_OPENINGS);
        Self { by_model, by_conversation }
    }
}

impl ServerLimits {
    #[must_use]
    pub fn new(cap: Option<CapRequest>) -> Self {
        Self { cap: cap.map(Arc::new), tables: Arc::default() }
    }

    pub(super) fn of_model(&self, info: &CallInfo) -> LimitMemory {
        let key = model_key(info);
        self.tables.with(|it| it.by_model.get_or_insert(key, LimitMemory::default).clone())
    }

    pub(super) fn of_conversation(
        &self,
        info: &CallInfo,
        conversation: &Conversation,
    ) -> OwnLimits {
        let key = (model_key(info), conversation.id());
        let alike = self.tables.with(|it| it.by_conversation.get(&key).cloned());
        let own = alike.into_iter().flatten().rfind(|(mark, _)| conversation.continues(mark));
        own.map(|(_, limits)| limits).unwrap_or_default()
    }

    /// Keeps `limits` for whatever continues `conversation` as it is now.
    pub(super) fn keep(&self, info: &CallInfo, conversation: &Conversation, limits: OwnLimits) {
        let (key, mark) = ((model_key(info), conversation.id()), conversation.mark());
        self.tables.with(|tables| {
            let alike = tables.by_conversation.get_or_insert_mut(key, Vec::new);
            alike.retain(|(earlier, _)| !conversation.continues(earlier));
            alike.extend((limits != OwnLimits::default()).then_some((mark, limits)));
            alike.drain(..alike.len().saturating_sub(MAX_PER_OPENING));
        });
    }

    /// The caps for the conversation's next request, unless its cap is not ours to change.
    pub(super) fn begin_cap(
        &self,
        info: &CallInfo,
        known: KnownLimits,
        conversation: &mut Conversation,
    ) -> Option<CappedCall> {
        if info.cap_is_fixed || info.warms_cache() {
            return None;
        }
        let (own, observe) = (info.own_cap(), conversation.setup().observes());
        let options = if let Some(cap) = self.cap_for(info) {
            CapRequest {
                model: cap.model.clone().or_else(|| Some(info.model.clone())),
                max_context_tokens: cap
                    .window()
                    .or(conversation.setup().options().max_context_tokens),
                usage: conversation.usage().or(cap.usage),
                ..cap.clone()
            }
        } else {
            // Our count is inexact, so it lowers only a cap that the server is known to refuse.
            let would_be_refused = known.refused_total.is_some_and(|refused| {
                conversation.size().tokens.saturating_add(own.on_wire().unwrap_or(0)) >= refused
            });
            let usage =
                if would_be_refused { conversation.usage() } else { ContextUsage::default() };
            // With no model, no table of ours overrules the request.
            CapRequest { usage, ..CapRequest::new(info.provider()) }
        };
        Some(CappedCall::new(options, own, (self.of_model(info), known), observe))
    }

    /// The `cap` option, if it describes this model.
    pub(super) fn cap_for(&self, info: &CallInfo) -> Option<&CapRequest> {
        self.cap.as_deref().filter(|_| !info.is_other_model)
    }
}

fn model_key(info: &CallInfo) -> blake3::Hash {
    let endpoint = blake3::hash(info.endpoint.as_bytes());
    blake3::keyed_hash(endpoint.as_bytes(), info.model.as_bytes())
}
