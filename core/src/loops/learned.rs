//! Learns from the turn's own answers which of their parts are noise.
//!
//! What varies under different calls is noise. What varies under one call alone may be its news: the
//! next id of a queue, a position, the time.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::detail::{Field, Footer};
use super::quoted::Quoted;
use super::seen::{Clock, Novelty, Seen, fold, mix};

/// Tags that keep the kinds of fact in one set apart.
const VARIED: u64 = 1;
const NOISE: u64 = 2;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Learned {
    facts: Seen<1_024>,
    counter: Counter,
}

/// How an answer differs from those that its call got before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Content,
    /// Only in stamps, which may be its news.
    Stamps,
    /// Only in noise. The rest is this new to the model.
    Noise(Novelty),
    /// The same, if a counter is noise that may as well be the progress of the work.
    Counter(Novelty),
}

impl Learned {
    pub(super) fn compare(
        &mut self,
        call: u64,
        answer: &Answer,
        args: &Quoted,
        clock: Clock,
    ) -> Change {
        let detail = answer.detail.as_deref();
        let footer = detail.and_then(|detail| detail.footer.as_ref());
        let is_counter = self.counter.follow(call, footer);
        if answer.bare == answer.hash && footer.is_none() {
            return Change::Content;
        }
        let rest = mix(call, footer.map_or(fold(answer.bare), |it| mix(it.above, it.form)));
        let novelty = self.facts.recall(rest, clock);
        let mut is_new = |hash| self.facts.recall(mix(rest, hash), clock) == Novelty::New;
        let footer_changed = footer.is_some_and(|footer| is_new(footer.hash));
        // A digest does not tell its stamps apart.
        let all = [Field { name: 0, values: fold(answer.hash), is_stamp: true, in_footer: false }];
        let fields = detail.map_or(&all[..], |detail| &detail.fields);
        let changed: Vec<_> = fields.iter().filter(|it| is_new(mix(it.name, it.values))).collect();
        // A value that two calls give names something, such as the job that was claimed and closed.
        let is_fresh = |field: &&Field| self.facts.recall(field.values, clock) == Novelty::New;
        let fresh: Vec<_> = changed.iter().map(is_fresh).collect();
        if novelty == Novelty::New || footer_changed && !is_counter {
            return Change::Content;
        }
        // Two queues that answer alike, with an id and no more, are not evidence against each other.
        let record = detail.filter(|it| it.is_record).and_then(|it| it.text.as_deref());
        let likeness = record.map_or(call, |text| args.hash_without(0, text));
        let mut is_noise = footer_changed || !changed.is_empty();
        for (field, is_fresh) in changed.into_iter().zip(fresh) {
            let shown = field.is_stamp
                && is_fresh
                && self.is_second_witness(field.name, call, likeness, clock);
            is_noise &= self.learn(field.name, shown, clock) || field.in_footer && is_counter;
        }
        match (is_noise, footer_changed && footer.is_some_and(|it| !it.is_meter)) {
            (false, _) => Change::Stamps,
            (true, false) => Change::Noise(novelty),
            (true, true) => Change::Counter(novelty),
        }
    }

    /// Whether the failure that was compared last ends in a number that rises and tallies nothing.
    pub(super) fn is_numbered(&self, answer: &Answer) -> bool {
        let footer = answer.detail.as_ref().and_then(|detail| detail.footer.as_ref());
        self.counter.rises == Some(true) && footer.is_some_and(|footer| !footer.is_tally)
    }

    /// Notes that `call` has hit `wall`, and says whether another call has too.
    pub(super) fn is_shared(&mut self, wall: u64, was_hit: bool, call: u64, clock: Clock) -> bool {
        let is_other_call = self.facts.recall(mix(wall, call), clock) == Novelty::New;
        self.learn(wall, was_hit && is_other_call, clock)
    }

    /// Notes that a field has varied, and says whether that has now been seen under two calls whose
    /// answers are unlike.
    fn is_second_witness(&mut self, name: u64, call: u64, likeness: u64, clock: Clock) -> bool {
        let mut is_new = |hash| self.facts.recall(mix(name, hash), clock) == Novelty::New;
        [is_new(call), is_new(!likeness), !is_new(VARIED)] == [true; 3]
    }

    /// Whether `name` is noise, as it is from the first time that this is `shown`.
    fn learn(&mut self, name: u64, shown: bool, clock: Clock) -> bool {
        let is_noise = shown || self.facts.has(mix(name, NOISE));
        if is_noise {
            self.facts.recall(mix(name, NOISE), clock);
        }
        is_noise
    }
}

/// A last line that every result has, whose numbers move one way whatever the call and its answer.
/// The progress of two jobs is two sequences, and does not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Counter {
    /// The form of the latest footer, its call, and the text above it.
    #[serde(with = "super::snapshot::hashes")]
    form: Vec<u64>,
    #[serde(with = "super::snapshot::hashes")]
    call: Vec<u64>,
    #[serde(with = "super::snapshot::hashes")]
    above: Vec<u64>,
    numbers: Vec<u32>,
    /// Unknown until it has moved.
    rises: Option<bool>,
    /// It has gone on from one call's answer to another call's other answer.
    is_shared: bool,
}

impl Counter {
    /// Takes the next result's footer, and says whether it is a counter.
    fn follow(&mut self, call: u64, footer: Option<&Footer>) -> bool {
        let Some(Footer { form, numbers, above, .. }) = footer else {
            *self = Self::default();
            return false;
        };
        let order = numbers.cmp(&self.numbers);
        let rises = (self.form == [*form] && order != Ordering::Equal).then_some(order.is_gt());
        let goes_on = rises.is_some() && rises == self.rises;
        let is_other = rises.is_some() && self.call != [call] && self.above != [*above];
        let is_shared = is_other || goes_on && self.is_shared;
        let (form, call, above, numbers) = (vec![*form], vec![call], vec![*above], numbers.clone());
        *self = Self { form, call, above, numbers, rises, is_shared };
        goes_on && is_shared
    }
}
