//! Notices that a turn repeats itself. It touches no disk, clock or environment.
//!
//! A call is reduced to a key ([`key`]) and what it returned to hashes ([`answer`]). [`memory`]
//! compares those with what the turn has seen, [`counts`] adds up the steps, and [`ladder`] turns a
//! count into a reminder or a stop. [`repeats`] drives them, call by call.
//!
//! Only one thing is *certain*: a call that was made before got an answer that it got before. That
//! climbs the whole ladder. All else is a *doubt*, which gets a reminder now and then, and ends the
//! turn only after hundreds of steps.
//!
//! That is the default policy. [`consecutive`] is the other, and [`replies`] counts steps without calls.

mod answer;
mod call;
mod consecutive;
mod counts;
mod expressions;
mod json_args;
mod key;
mod ladder;
mod lines;
mod memory;
mod noise;
mod quoted;
mod repeats;
mod replies;
mod reuse;
mod seen;
mod snapshot;
#[cfg(test)]
mod tests;
mod wording;

pub use answer::Answer;
pub(crate) use call::Fate;
pub use call::{Action, CallHead};
pub(crate) use json_args::{arguments_text, decode_string, hash_of_json};
pub use key::{MAX_ARG_DEPTH, MAX_ARG_VALUES};
pub use ladder::Pattern;
pub(crate) use ladder::{Ladder, Verdict};
pub(crate) use repeats::{RepeatRules, Repeats};
pub(crate) use replies::RepeatedReplies;
