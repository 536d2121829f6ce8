//! The cap of a request that someone else made. It stays as they set it, unless there is cause.

use serde::Serialize;

use super::attempt::{CapAttempt, NextCap};
use super::compute::{CapReason, CompletionCap};
use super::first_cap::first_cap;
use super::memory::{KnownLimits, LimitMemory, lower};
use super::overflow::{ContextOverflow, unverified};
use super::provider::{CapField, Provider};
use super::request::CapRequest;
use crate::call::provider_errors::{ProviderError, ProviderErrorKind, ProviderErrorVerdict};
use crate::event::{Event, EventKind};

/// A longer reply is not paid for twice, and its cap was no low default.
const MOST_LOW_DEFAULT: u64 = 4_096;

/// The cap that replaces a low default. Most models accept it, and a refusal corrects it.
const RAISED_CAP: u64 = 16_384;

/// What is left for the answer when a default has to be raised above the thinking budget.
const ANSWER_TOKENS: u64 = 4_096;

/// Anthropic's SDKs refuse a larger cap without streaming.
const MOST_UNSTREAMED: u64 = 21_333;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sender {
    /// It names the cap's field, and may have a default cap that we cannot see.
    Framework,
    /// The request has its cap in this field, or would have.
    Wire(CapField),
}

/// What the request's maker has set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OwnCap {
    pub tokens: Option<u64>,
    pub thinking_budget_tokens: Option<u64>,
    /// The client sends the sum of the two as the cap.
    pub adds_budget: bool,
    pub sender: Sender,
}

impl OwnCap {
    /// The cap that reaches the server, if it is known.
    pub(crate) fn on_wire(self) -> Option<u64> {
        let added = self.added(self.thinking_budget_tokens);
        self.tokens.filter(|cap| *cap > 0).map(|cap| cap.saturating_add(added))
    }

    fn added(self, budget: Option<u64>) -> u64 {
        budget.filter(|it| self.adds_budget && *it != CapRequest::AUTOMATIC_THINKING).unwrap_or(0)
    }
}

/// What to write into a request, in place of what its maker set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CapChange {
    /// The only cap to leave in it, or `None` to leave none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cap_tokens: Option<u64>,
    /// The field for that cap, on the wire.
    #[serde(skip)]
    pub field: Option<CapField>,
    /// A lower thinking budget, or `None` to leave it as it is. 0 turns thinking off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_budget_tokens: Option<u64>,
}

/// The caps of one prompt: at most four.
#[derive(Clone, Debug)]
pub(crate) struct CappedCall {
    attempt: CapAttempt,
    own: OwnCap,
    observe: bool,
    raised: Option<Raised>,
    events: Vec<Event>,
}

/// The cap is ours, in place of a low default.
#[derive(Clone, Copy, Debug)]
struct Raised {
    to: u64,
    /// The size of the cut reply that this call already has.
    cut_at: Option<u64>,
}

impl CappedCall {
    /// `options` are the user's, and the lower of their cap and the request's own holds.
    pub(crate) fn new(
        options: CapRequest,
        set: OwnCap,
        (memory, mut known): (LimitMemory, KnownLimits),
        observe: bool,
    ) -> Self {
        let (own, sender) = (set.on_wire(), set.sender);
        let request = unverified(CapRequest {
            existing_cap_tokens: lower(options.existing_cap_tokens.filter(|cap| *cap > 0), own),
            thinking_budget_tokens: set.thinking_budget_tokens.or(options.thinking_budget_tokens),
            ..options
        });
        if observe {
            known = KnownLimits::default();
        }
        if let Sender::Wire(field) = sender {
            known.field = known.field.or(Some(field));
        }
        let (mut cap, raised) = opening_cap(&request, known);
        // On the wire, only a known limit lowers a cap and nothing lifts it to a minimum.
        let lifted = sender != Sender::Framework && own.is_some() && cap.tokens > own;
        if observe || lifted || cap.tokens == own {
            // Some models take a budget above the cap, so the server judges the user's own pair.
            let field = known.field.unwrap_or(request.field());
            cap = CompletionCap {
                tokens: own,
                field: own.map(|_| field),
                thinking_budget_tokens: request.thinking_budget_tokens,
                ..cap
            };
        }
        let attempt = CapAttempt::new(request, memory, known, cap);
        Self { attempt, own: set, observe, raised, events: Vec::new() }
    }

    /// What to change in the request, as its maker made it. `None` means send it untouched.
    pub(crate) fn change(&self) -> Option<CapChange> {
        let (cap, own_budget) = (self.attempt.cap(), self.own.thinking_budget_tokens);
        let budget = own_budget.and(cap.thinking_budget_tokens);
        let renamed =
            matches!((self.own.sender, cap.field), (Sender::Wire(own), Some(it)) if own != it);
        let differs = renamed || (cap.tokens, budget) != (self.own.on_wire(), own_budget);
        (differs && !self.observe).then(|| CapChange {
            cap_tokens: cap.tokens.map(|cap| cap.saturating_sub(self.own.added(budget))),
            field: cap.field,
            thinking_budget_tokens: budget.filter(|_| budget != own_budget),
        })
    }

    /// The cap that reaches the server now, if it is known.
    pub(crate) fn cap_on_wire(&self) -> Option<u64> {
        if self.observe { self.own.on_wire() } else { self.attempt.cap().tokens }
    }

    /// Takes the error that the request got. `true` means send again, with the new
    /// [`change`](Self::change). After [`raise_default`](Self::raise_default), `false` means that
    /// the cut reply stands.
    ///
    /// # Errors
    /// When only compaction would help, unless it only observes.
    pub(crate) fn retry(&mut self, error: &ProviderError) -> Result<bool, ContextOverflow> {
        let (old_cap, verdict) = (self.attempt.cap().tokens, self.attempt.classify(error));
        let fix = match (self.fix(&verdict), self.raised) {
            (fix, Some(raised)) => self.fix_raised(raised, fix.ok().flatten(), error),
            (Err(_), None) if self.observe => None,
            (fix, None) => fix?,
        };
        let again = self.attempt.apply(fix, error);
        Ok(again && self.report(old_cap))
    }

    /// Takes the size of a reply that hit its cap. If that was a low default, later calls state a
    /// larger one. `true` means that this call can be sent again with it, if `can_resend`.
    pub(crate) fn raise_default(&mut self, output_tokens: u64, can_resend: bool) -> bool {
        if self.cap_on_wire().is_some() || output_tokens > MOST_LOW_DEFAULT || self.raised.is_some()
        {
            return false;
        }
        self.attempt
            .learn(KnownLimits { instead_of_default: Some(RAISED_CAP), ..KnownLimits::default() });
        self.raised = Some(Raised { to: RAISED_CAP, cut_at: Some(output_tokens) });
        let most = self.attempt.most_allowed().unwrap_or(RAISED_CAP);
        can_resend
            && most > output_tokens
            && self.attempt.move_to((Some(RAISED_CAP), CapReason::Fallback))
            && self.report(None)
    }

    /// Whether this cap is only a second try, after a reply that a low default cut.
    pub(crate) fn follows_cut_reply(&self) -> bool {
        self.raised.is_some_and(|it| it.cut_at.is_some())
    }

    /// What the server is known to take, with all that its refusals of this prompt have shown.
    pub(crate) fn known(&self) -> KnownLimits {
        self.attempt.known()
    }

    /// The `cap_retry` events since the last time.
    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Reports a correction, and says whether it is to be sent.
    fn report(&mut self, old_cap: Option<u64>) -> bool {
        let new_cap = self.attempt.cap().tokens;
        self.events.push(EventKind::CapRetry { old_cap, new_cap }.into());
        !self.observe
    }

    fn fix(&mut self, verdict: &ProviderErrorVerdict) -> Result<Option<NextCap>, ContextOverflow> {
        let sent = self.attempt.cap().tokens;
        let fix = match verdict.kind {
            ProviderErrorKind::CapFieldUnsupported if self.own.sender == Sender::Framework => None,
            ProviderErrorKind::CapTooSmall => return Ok(self.clear_the_budget()),
            _ => self.attempt.fix(verdict)?,
        };
        let (None, Some((Some(tokens), reason))) = (sent, fix) else { return Ok(fix) };
        // What was refused is a default. The framework may stream only for that one.
        self.attempt.learn(KnownLimits { default_exceeds: Some(tokens), ..KnownLimits::default() });
        Ok(Some((Some(unstreamed(&self.attempt.request, tokens)), reason)))
    }

    /// The user's cap stays and the budget gives way. A default gives way to the budget.
    fn clear_the_budget(&mut self) -> Option<NextCap> {
        let budget = self.attempt.request.fixed_budget()?;
        let cap = self.attempt.cap();
        if cap.tokens.is_some() {
            return self.own.thinking_budget_tokens.map(|_| (cap.tokens, cap.reason));
        }
        let instead_of_default = Some(budget.saturating_add(ANSWER_TOKENS));
        self.attempt.learn(KnownLimits { instead_of_default, ..KnownLimits::default() });
        Some((instead_of_default, CapReason::Minimum))
    }

    /// A cap that nobody asked for must not fail a call, nor give it less than the default does.
    fn fix_raised(
        &mut self,
        Raised { to, cut_at }: Raised,
        fix: Option<NextCap>,
        error: &ProviderError,
    ) -> Option<NextCap> {
        let gains = |(tokens, _): &NextCap| tokens.is_some() && *tokens > cut_at;
        if error.is_transient() || fix.as_ref().is_some_and(gains) {
            return fix;
        }
        self.attempt.forget(KnownLimits { instead_of_default: Some(to), ..KnownLimits::default() });
        if cut_at.is_some() {
            return None;
        }
        self.raised = None;
        Some((None, CapReason::Unset))
    }
}

/// Where nobody set a cap, the framework's or the server's default stands, unless it is known to
/// be refused or too low.
fn opening_cap(request: &CapRequest, known: KnownLimits) -> (CompletionCap, Option<Raised>) {
    let cap = first_cap(request, known);
    let leaves_default =
        request.explicit_cap().is_none() && request.provider == Provider::Anthropic;
    if cap.tokens.is_some() && !leaves_default {
        return (cap, None);
    }
    let at_most = |tokens: u64| {
        let existing_cap_tokens = Some(request.explicit_cap().map_or(tokens, |it| it.min(tokens)));
        first_cap(&CapRequest { existing_cap_tokens, ..request.clone() }, known)
    };
    if let Some(to) = known.instead_of_default.filter(|it| Some(*it) > request.fixed_budget()) {
        let raised = at_most(to);
        if raised.tokens.is_some() {
            return (raised, Some(Raised { to, cut_at: None }));
        }
    }
    // The default is known to be refused only if it is known to exceed what fits.
    let fitting = known.default_exceeds.and_then(|known| {
        at_most(known.saturating_add(1)).tokens.filter(|tokens| *tokens <= known)
    });
    let stated = fitting.map(|tokens| at_most(unstreamed(request, tokens)));
    let unset = || CompletionCap::new(request, request.field(), None, CapReason::Unset, Vec::new());
    (stated.unwrap_or_else(unset), None)
}

/// `tokens`, or less if that lets Anthropic's SDKs send it and costs no thinking.
fn unstreamed(request: &CapRequest, tokens: u64) -> u64 {
    let needed = request.fixed_budget().unwrap_or(0).saturating_add(ANSWER_TOKENS);
    let applies = request.provider == Provider::Anthropic && needed <= MOST_UNSTREAMED;
    if applies { tokens.min(MOST_UNSTREAMED) } else { tokens }
}
