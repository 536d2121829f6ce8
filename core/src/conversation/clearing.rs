//! Decides when old results make room, and how many.
//!
//! Every batch breaks the provider's cache, so one comes only when the request nears its limit, and
//! then leaves plenty of room. It depends on nothing but the history up to that request, so any
//! process that reads the same history clears at the same places.

use super::entry::{Body, Entry, Saying};
use super::history::History;
use super::outcome::Form;
use super::pointer;
use super::setup::{Host, Setup};
use super::weight::Weight;
use crate::offload::file_name;
use crate::window::Window;

/// What the largest providers accept.
const MAX_REQUEST_BYTES: u64 = 32_000_000;

/// Loads are in thousandths of what a request may take.
const FULL: u64 = 1_000;
/// Above this a batch is due. The rest is for the reply, and for the error of our count.
const NEARLY_FULL: u64 = 850;
/// A batch that frees less is not worth a cold cache, unless the request would not fit without it.
const LEAST_GAIN: u64 = 50;

/// Of the room that is not taken for good, in percent: what a batch leaves to results,
const AFTER_POINTERS: u64 = 35;
/// from where the old steps themselves are in the way,
const FOLD_FROM: u64 = 45;
/// and what is then left to them.
const AFTER_FOLDING: u64 = 15;

/// How far a conversation is cleared. Each is a number of steps from its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Clearing {
    /// Their results and images are pointers.
    pub(super) cleared: usize,
    /// They are behind one note.
    pub(super) folded: usize,
    /// Their thinking is bound to a history that has changed, and is left out.
    pub(super) stale: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Showing {
    Whole,
    Pointer,
    Folded,
    Stale,
}

/// A history as it is sent under some [`Clearing`].
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) setup: &'a Setup,
    pub(super) history: &'a History,
    pub(super) clearing: Clearing,
    /// What a pointer takes.
    pub(super) pointer: Weight,
}

/// What a request may take.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    pub(super) window: Window,
    /// The provider's count for a thousand of our tokens.
    pub(super) scale: u64,
}

impl Limit {
    fn load(self, weight: Weight) -> u64 {
        let tokens = weight.tokens.saturating_mul(self.scale).checked_div(self.window.tokens());
        tokens.unwrap_or(0).max(weight.bytes.saturating_mul(FULL) / MAX_REQUEST_BYTES)
    }
}

pub(super) fn pointer_weight(setup: &Setup) -> Weight {
    let rules = &setup.settings.offload;
    Weight::of_text(&pointer::to_result(rules, &rules.path_of(&file_name("")))).plus(Weight::FRAME)
}

impl View<'_> {
    pub(super) fn showing(&self, entry: &Entry) -> Showing {
        let Clearing { cleared, folded, stale } = self.clearing;
        let is_folded = match (&entry.body, entry.saying()) {
            (_, Some(Saying::PointerToSteps)) => folded > 0,
            (Body::Other(_), _) | (_, Some(Saying::Words)) => false,
            _ => entry.step < folded && self.may_fold(entry.step),
        };
        if is_folded {
            Showing::Folded
        } else if entry.step < stale && matches!(entry.body, Body::Thinking(_)) {
            Showing::Stale
        } else if entry.step < cleared && self.is_worth_a_pointer(entry) {
            Showing::Pointer
        } else {
            Showing::Whole
        }
    }

    /// An image that follows results is the host's. Anywhere else, a person sent it.
    pub(super) fn is_worth_a_pointer(&self, entry: &Entry) -> bool {
        entry.may_be_cleared(&self.setup.settings)
            && self.history.step(entry.step).has_results
            && entry.weight(self.setup).tokens > self.pointer.tokens.saturating_mul(2)
    }

    pub(super) fn may_fold(&self, step: usize) -> bool {
        // On the wire a fixed result need only keep its shape. A framework may look for it again.
        let keeps_fixed = !matches!(self.setup.host, Host::Wire { .. });
        let stays = |entry: &Entry| match &entry.body {
            Body::Result(it) => it.is_fixed && keeps_fixed || it.is_kept(&self.setup.settings),
            body => matches!(body, Body::Pin),
        };
        self.history.step(step).is_paired && !self.history.entries(step).iter().any(stays)
    }

    pub(super) fn weigh(&self, step: usize) -> Weight {
        let note = self.pointer.plus(self.pointer);
        let is_pointer = |entry: &Entry| entry.outcome().is_some_and(|it| it.form == Form::Pointer);
        // A pointer weighs the same in a second pass, whatever its path.
        let weigh = |entry: &Entry| match (self.showing(entry), entry.saying()) {
            (Showing::Folded | Showing::Stale, _) => Weight::default(),
            (Showing::Pointer, _) | (_, Some(Saying::PointerToMedia)) => self.pointer,
            (_, Some(Saying::PointerToSteps)) => note,
            _ if is_pointer(entry) => self.pointer,
            _ => entry.weight(self.setup),
        };
        // The note for folded steps stands once, and is counted with the first step.
        let note = (step == 0 && self.clearing.folded > 0).then_some(note);
        self.history.entries(step).iter().map(weigh).chain(note).sum()
    }

    const fn with(self, clearing: Clearing) -> Self {
        Self { clearing, ..self }
    }

    /// The next batch, if the request that ends with step `latest`, and takes `total`, needs one.
    pub(super) fn batch(self, limit: Limit, latest: usize, total: Weight) -> Option<Clearing> {
        let load = |weight| limit.load(weight);
        if load(total) <= NEARLY_FULL {
            return None;
        }
        let everything = self.with(Clearing { cleared: latest, folded: latest, ..self.clearing });
        let movable = (0..latest).map(|step| self.weigh(step).minus(everything.weigh(step))).sum();
        let newest = self.weigh(latest);
        let for_good = load(total.minus(movable).minus(newest));
        let room = NEARLY_FULL.saturating_sub(for_good);
        let share = |percent| for_good.saturating_add(room.saturating_mul(percent) / 100);

        let (mut view, mut now) = (self, total);
        // Each takes one more step, unless that frees nothing.
        let mut advance = |now: &mut Weight, step: usize, next: fn(Clearing, usize) -> Clearing| {
            let next = view.with(next(view.clearing, step.saturating_add(1)));
            if next.weigh(step) != view.weigh(step) {
                *now = now.minus(view.weigh(step)).plus(next.weigh(step));
                view = next;
            }
        };
        for step in self.clearing.cleared..latest {
            if load(now) > share(AFTER_POINTERS) {
                advance(&mut now, step, |it, cleared| Clearing { cleared, ..it });
            }
        }
        let is_above = |now: Weight, percent| {
            load(now.minus(newest)) > share(percent) || load(now) > NEARLY_FULL
        };
        if is_above(now, FOLD_FROM) {
            for step in (self.clearing.folded..latest).filter(|&step| self.may_fold(step)) {
                if is_above(now, AFTER_FOLDING) {
                    advance(&mut now, step, |it, folded| Clearing { folded, ..it });
                }
            }
        }
        let sum = |view: Self| (0..=latest).map(|step| view.weigh(step)).sum();
        let now = total.plus(sum(view)).minus(sum(self));
        let gain = load(total).saturating_sub(load(now));
        (gain >= LEAST_GAIN || gain > 0 && load(total) > FULL).then_some(view.clearing)
    }
}
