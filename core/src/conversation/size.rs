//! Keeps count of a conversation's size, from our own weights and the provider's reports.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::clearing::{Clearing, Limit, View, pointer_weight};
use super::entry::Body;
use super::history::History;
use super::setup::Setup;
use super::weight::Weight;
use crate::call::cap::ContextUsage;

const UNSCALED: u64 = 1_000;
/// No tokenizer is further from our count than this, in thousandths. A report outside it is of
/// another history, or the sum of several prompts.
const PLAUSIBLE_SCALES: RangeInclusive<u64> = 550..=2_000;

#[derive(Debug)]
pub(super) struct Size {
    pub(super) clearing: Clearing,
    pointer: Weight,
    preamble: Option<Weight>,
    /// Not yet weighed, since many conversations never need their size.
    unweighed_preamble: Value,
    /// What the first so many steps take.
    sum: (usize, Weight),
    /// The provider's count for a thousand of our tokens.
    scale: u64,
    /// An overflow has proved that it is at least this.
    least_scale: u64,
    /// The steps before this one have had their usage read.
    usage_read: usize,
    /// Our high estimate of the last request whose cap was worked out.
    sent: Option<u64>,
    /// A request's size by the provider's count and by our high estimate, if later ones only add.
    measurement: Option<(u64, u64)>,
}

impl Size {
    pub(super) fn new(setup: &Setup) -> Self {
        Self {
            clearing: Clearing::default(),
            pointer: pointer_weight(setup),
            preamble: None,
            unweighed_preamble: Value::Null,
            sum: Default::default(),
            scale: UNSCALED,
            least_scale: 0,
            usage_read: 0,
            sent: None,
            measurement: None,
        }
    }

    pub(super) const fn view<'a>(&self, setup: &'a Setup, history: &'a History) -> View<'a> {
        View { setup, history, clearing: self.clearing, pointer: self.pointer }
    }

    pub(super) fn set_preamble(&mut self, new: &Value, old: &Value) {
        if new != old {
            (self.preamble, self.unweighed_preamble) = (None, new.clone());
        }
    }

    /// The history has changed from `step` on. Returns whether that undoes any clearing.
    pub(super) fn reopen(&mut self, step: usize, latest: usize, has_shrunk: bool) -> bool {
        let before = self.clearing;
        let Clearing { cleared, folded, stale } = before;
        let stale = stale.min(latest.saturating_add(1));
        self.clearing = Clearing { cleared: cleared.min(step), folded: folded.min(step), stale };
        if self.sum.0 > step {
            self.sum = Default::default();
        }
        if has_shrunk {
            self.measurement = None;
        }
        self.clearing != before
    }

    pub(super) fn set_folded(&mut self, folded: usize) {
        self.set_clearing(Clearing { folded, ..self.clearing });
    }

    pub(super) fn drop_thinking(&mut self, latest: usize) {
        self.set_clearing(Clearing { stale: latest.saturating_add(1), ..self.clearing });
    }

    fn set_clearing(&mut self, clearing: Clearing) {
        if clearing != self.clearing {
            (self.clearing, self.sum, self.measurement) = (clearing, Default::default(), None);
        }
    }

    /// What the request that ends with step `latest` takes.
    pub(super) fn total(&mut self, setup: &Setup, history: &History, latest: usize) -> Weight {
        let view = self.view(setup, history);
        let (summed, sum) = Some(self.sum).filter(|sum| sum.0 <= latest).unwrap_or_default();
        self.sum = (latest, sum.plus((summed..latest).map(|step| view.weigh(step)).sum()));
        let preamble = &mut self.unweighed_preamble;
        let preamble = *self.preamble.get_or_insert_with(|| Weight::of(&preamble.take()));
        preamble.plus(self.sum.1).plus(view.weigh(latest))
    }

    /// Learns from the usage in the reply of `step`. It is part of the history, so every process
    /// learns the same, and clears at the same places.
    pub(super) fn take_usage(&mut self, setup: &Setup, history: &History, step: usize) {
        let reported = history.entries(step).iter().find_map(|entry| match entry.body {
            Body::Usage(tokens) => Some(tokens),
            _ => None,
        });
        let Some((reported, request)) = reported.zip(step.checked_sub(1)) else { return };
        if step < std::mem::replace(&mut self.usage_read, step.saturating_add(1)) {
            return;
        }
        let ours = self.total(setup, history, request);
        let scale = reported.saturating_mul(UNSCALED).checked_div(ours.tokens);
        if let Some(scale) = scale.filter(|scale| PLAUSIBLE_SCALES.contains(scale)) {
            (self.scale, self.measurement) = (scale, Some((reported, ours.most_tokens)));
        }
    }

    /// Takes the provider's count of the last request. It serves the cap alone: a history that does
    /// not hold it must be cleared as it would be without it.
    pub(super) fn measured(&mut self, input_tokens: Option<u64>) {
        self.measurement = input_tokens.filter(|&tokens| tokens > 0).zip(self.sent.take());
    }

    pub(super) fn usage(&mut self, setup: &Setup, history: &History) -> ContextUsage {
        let estimate = self.total(setup, history, history.latest()).most_tokens;
        self.sent = Some(estimate);
        let since = |(measured, then): (u64, u64)| Some((measured, estimate.checked_sub(then)?));
        let (used_context_tokens, tail) = self.measurement.and_then(since).unzip();
        let estimated_tail_tokens = tail.or(Some(estimate));
        ContextUsage { used_context_tokens, estimated_tail_tokens, ..ContextUsage::default() }
    }

    /// The provider found the last request too long. Returns whether there is a window to clear for.
    pub(super) fn overflowed(
        &mut self,
        setup: &Setup,
        history: &History,
        prompt: Option<u64>,
    ) -> bool {
        let Some(window) = setup.settings.offload.window else { return false };
        let ours = self.total(setup, history, history.latest()).tokens;
        let theirs = prompt.unwrap_or(0).max(window.tokens()).saturating_mul(UNSCALED);
        self.least_scale = self.least_scale.max(theirs.div_ceil(ours.max(1)).saturating_add(1));
        true
    }

    /// Clears a batch if the request that ends with `step` needs one, and returns the tokens freed.
    pub(super) fn clear(
        &mut self,
        setup: &Setup,
        history: &History,
        step: usize,
        drops_thinking: bool,
    ) -> Option<u64> {
        let window = setup.settings.offload.window?;
        let limit = Limit { window, scale: self.scale.max(self.least_scale) };
        let before = self.total(setup, history, step);
        self.set_clearing(self.view(setup, history).batch(limit, step, before)?);
        if drops_thinking {
            self.drop_thinking(step);
        }
        Some(before.minus(self.total(setup, history, step)).tokens)
    }
}
