//! The limits that one server has named for one model, and how long they are believed.

use std::sync::Arc;

use super::provider::CapField;
use crate::call::provider_errors::MIN_ANSWER_TOKENS;
use crate::store::ForkSafeMutex;

/// After this many model calls the limits are forgotten. That costs one refusal in a hundred calls,
/// and a limit that was misread, or has been raised since, does not hold for ever.
const LIFE_CALLS: u32 = 100;

/// Each is `None` until a refusal has shown it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct KnownLimits {
    pub window: Option<u64>,
    /// The most that one request may take.
    pub bytes: Option<u64>,
    /// The most that one request may hold.
    pub images: Option<u64>,
    /// The largest cap.
    pub ceiling: Option<u64>,
    /// The name under which the server takes a cap.
    pub field: Option<CapField>,
    /// The least that a prompt and a refused cap have come to, in our own count.
    pub refused_total: Option<u64>,
    /// A request with no cap was refused for a default that is higher than this.
    pub default_exceeds: Option<u64>,
    /// The default is too low, and this cap is sent in its place.
    pub instead_of_default: Option<u64>,
}

impl KnownLimits {
    /// These limits, and the `older` ones that they don't replace.
    pub(crate) fn or(self, older: Self) -> Self {
        Self {
            window: self.window.or(older.window),
            bytes: self.bytes.or(older.bytes),
            images: self.images.or(older.images),
            ceiling: lower(self.ceiling, older.ceiling),
            field: self.field.or(older.field),
            refused_total: lower(self.refused_total, older.refused_total),
            default_exceeds: self.default_exceeds.max(older.default_exceeds),
            instead_of_default: self.instead_of_default.or(older.instead_of_default),
        }
    }
}

/// The lower of two limits, where `None` is no limit.
pub(crate) fn lower(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).min()
}

/// Clones share what it holds.
#[derive(Clone, Debug, Default)]
pub(crate) struct LimitMemory(Arc<ForkSafeMutex<AgedLimits>>);

#[derive(Debug, Default)]
struct AgedLimits {
    limits: KnownLimits,
    /// The calls begun since the oldest of them was learned.
    age: u32,
}

impl LimitMemory {
    /// The limits for a new call, before which a prompt of `measured` tokens was answered.
    pub(crate) fn recall(&self, measured: Option<u64>) -> KnownLimits {
        self.0.with(|kept| {
            // Trying a low default again would cost a cut reply, not just a refusal.
            let instead_of_default = kept.limits.instead_of_default;
            let lasting = KnownLimits { instead_of_default, ..KnownLimits::default() };
            if kept.limits == lasting || kept.age >= LIFE_CALLS {
                *kept = AgedLimits { limits: lasting, age: 0 };
            } else {
                kept.age = kept.age.saturating_add(1);
            }
            kept.limits.window.take_if(|window| measured > Some(*window));
            kept.limits
        })
    }

    /// Keeps what is plausible: no model is too small for a useful answer.
    pub(crate) fn keep(&self, new: KnownLimits) {
        let plausible = |tokens: Option<u64>| tokens.filter(|tokens| *tokens >= MIN_ANSWER_TOKENS);
        let (window, ceiling) = (plausible(new.window), plausible(new.ceiling));
        self.0.with(|kept| kept.limits = KnownLimits { window, ceiling, ..new }.or(kept.limits));
    }

    /// Takes back limits that led to no answer, unless another call has replaced them.
    pub(crate) fn forget(&self, wrong: KnownLimits) {
        fn unless_replaced<T: Copy + PartialEq>(kept: &mut Option<T>, wrong: Option<T>) {
            kept.take_if(|kept| wrong == Some(*kept));
        }
        self.0.with(|AgedLimits { limits: kept, .. }| {
            // A last correction that was too low to be kept has left the one before it.
            kept.ceiling.take_if(|kept| wrong.ceiling.is_some_and(|wrong| wrong <= *kept));
            unless_replaced(&mut kept.window, wrong.window);
            unless_replaced(&mut kept.bytes, wrong.bytes);
            unless_replaced(&mut kept.images, wrong.images);
            unless_replaced(&mut kept.field, wrong.field);
            unless_replaced(&mut kept.refused_total, wrong.refused_total);
            unless_replaced(&mut kept.default_exceeds, wrong.default_exceeds);
            unless_replaced(&mut kept.instead_of_default, wrong.instead_of_default);
        });
    }
}
