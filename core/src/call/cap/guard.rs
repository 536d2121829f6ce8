//! The cap of each model call, for a caller who makes the requests.

use super::attempt::CapAttempt;
use super::first_cap::first_cap;
use super::memory::LimitMemory;
use super::overflow::unverified;
use super::request::{CapRequest, ContextUsage};

/// Chooses the caps for one model on one endpoint. Clones share what it has learned, and any number
/// of threads may use it at once.
///
/// ```
/// use turnguard::{CapGuard, CapRequest, ContextUsage, Provider};
///
/// let mut request = CapRequest::new(Provider::OpenAi);
/// request.max_output_size = Some(32_000);
/// let guard = CapGuard::new(request);
///
/// let mut attempt = guard.begin(ContextUsage::default());
/// assert!(attempt.retry(&"max_tokens must be at most 8192".into())?);
/// assert_eq!(attempt.cap().tokens, Some(8192));
///
/// assert_eq!(guard.begin(ContextUsage::default()).cap().tokens, Some(8192));
/// # Ok::<(), turnguard::ContextOverflow>(())
/// ```
#[derive(Clone, Debug)]
pub struct CapGuard {
    request: CapRequest,
    memory: LimitMemory,
}

impl CapGuard {
    /// Usage figures in `request` stand in for those that [`CapGuard::begin`] is not given.
    #[must_use]
    pub fn new(request: CapRequest) -> Self {
        Self { request, memory: LimitMemory::default() }
    }

    /// Starts on one model call.
    #[must_use]
    pub fn begin(&self, usage: ContextUsage) -> CapAttempt {
        self.start(self.request_with(usage))
    }

    /// Like [`begin`](Self::begin), for a measurement that may be stale or the sum of several
    /// prompts. One that fills the window counts as an estimate, so that the server decides.
    #[must_use]
    pub fn begin_unverified(&self, usage: ContextUsage) -> CapAttempt {
        self.start(unverified(self.request_with(usage)))
    }

    fn request_with(&self, usage: ContextUsage) -> CapRequest {
        CapRequest { usage: usage.or(self.request.usage), ..self.request.clone() }
    }

    fn start(&self, request: CapRequest) -> CapAttempt {
        let known = self.memory.recall(request.usage.used_context_tokens);
        let cap = first_cap(&request, known);
        CapAttempt::new(request, self.memory.clone(), known, cap)
    }
}
