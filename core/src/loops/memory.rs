//! What a turn remembers between steps, and how the default policy compares a call with it.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::answer::Answer;
use super::call::{Action, Checked};
use super::consecutive::Streak;
use super::counts::{BAD_ARGUMENTS, Counts, Finding, Gain};
use super::lines::{SeenLines, hash_without_tally};
use super::noise::BLANK;
use super::quoted::words;
use super::seen::{Clock, Novelty, Seen, hex_list, pair};
use super::wording::{Failure, Purpose, finds_nothing, keeps_plan, says_still_running};

/// Keeps the hashes of what users say apart from those of calls.
const USER_TEXT: u64 = u64::from_be_bytes(*b"the user");

/// A longer answer is not searched for the words of its arguments. No error message comes near it.
const MAX_QUOTING_BYTES: usize = 1 << 14;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Memory {
    pub(super) stopped: bool,
    pub(super) clock: Clock,
    pub(super) counts: Counts,
    pub(super) streak: Streak,
    /// Calls with their answers, failures, and user text.
    pub(super) seen: Seen<8_192>,
    pub(super) lines: SeenLines,
    /// The calls of a loop in a snapshot of format 1, whose answers had other noise left out.
    #[serde(with = "hex_list")]
    pub(super) format_1_loop_calls: Vec<u64>,
}

impl Memory {
    /// Remembers user text, and says whether it is new. Losing sight of it does not make it so.
    pub(super) fn add_user_text(&mut self, text: &Answer) -> bool {
        self.seen.add(pair(USER_TEXT, text.stampless_hash), self.clock) == Novelty::New
    }

    /// Remembers a call with its answer, and says what it brought.
    pub(super) fn add_call(
        &mut self,
        call: &Checked,
        answer: Option<&Answer>,
        is_error: Option<bool>,
    ) -> Finding {
        let is_failure = answer.is_some_and(|it| is_error.unwrap_or(it.failure != Failure::No));
        let text = answer.and_then(|answer| answer.text.as_deref());
        let mut finding = Finding {
            key: call.key,
            is_failure,
            waits: call.purpose == Purpose::Wait
                || (text.is_some_and(says_still_running) && !keeps_plan(&call.head.name)),
            only_looks: call.purpose.only_looks(),
            dedupe: call.dedupe,
            ..Finding::default()
        };
        let (novelty, gain) = match call.key.zip(answer) {
            _ if call.is_cut_off || (call.quoted.is_unfinished && is_failure) => {
                finding = Finding { key: Some(BAD_ARGUMENTS), ..Finding::default() };
                // However a parser words it, and whatever the model has lost, it is one mistake.
                let is_first = self.seen.add(BAD_ARGUMENTS, self.clock) == Novelty::New;
                (if is_first { Novelty::New } else { Novelty::Known }, Gain::Progress)
            }
            Some((key, answer)) => self.compare(key, call, answer, is_error),
            // It ran, but its arguments or its answer are unknown.
            None if call.action == Action::Run => (Novelty::New, self.gain_of_unseen(call.key)),
            None => (Novelty::Known, Gain::Repeat),
        };
        finding.is_new = novelty != Novelty::Known;
        finding.gain = match novelty {
            Novelty::Known if call.polling => Gain::Poll,
            Novelty::New if call.polling && gain != Gain::Progress => Gain::Poll,
            Novelty::Known => Gain::Repeat,
            Novelty::Refetched => Gain::Progress,
            Novelty::New => gain,
        };
        if novelty == Novelty::New {
            self.clock.last_new = self.clock.step;
        }
        finding
    }

    /// Whether this call has had this answer, and what the answer brings if not. Every hash is
    /// remembered whatever the others show, since a later answer may match any of them.
    fn compare(
        &mut self,
        key: u64,
        call: &Checked,
        answer: &Answer,
        is_error: Option<bool>,
    ) -> (Novelty, Gain) {
        let clock = self.clock;
        let text = answer.text.as_deref();
        let with_call = |hash: u128| pair(key, hash) ^ u64::from(is_error == Some(true));
        let is_sure_failure = is_error.unwrap_or(answer.failure == Failure::ByExitCode);
        let hash = if is_sure_failure { answer.stampless_hash } else { answer.hash };
        let mut novelty = self.seen.add(with_call(hash), clock);
        // An earlier release hashed noise differently, so such an answer cannot be found again.
        // The first one is taken for the repeat that it was, and the loop keeps its count.
        if let Some(at) = self.format_1_loop_calls.iter().position(|&it| it == key) {
            self.format_1_loop_calls.swap_remove(at);
            if text.is_some_and(|text| text.contains(BLANK)) || answer.hash != answer.stampless_hash
            {
                novelty = Novelty::Known;
            }
        }

        let likenesses = [
            (answer.stampless_hash != hash).then_some(answer.stampless_hash),
            text.and_then(hash_without_tally).map(u128::from),
        ];
        let is_alike = self.add_all(likenesses.map(|it| it.map(|it| !with_call(it))));
        let is_same_error = is_error.unwrap_or(answer.failure != Failure::No)
            && self.add_all(failure_hashes(call, answer));
        let is_stale = self.add_all(stale_hashes(call, answer))
            | text.is_some_and(|text| {
                self.lines.add_is_stale(call, text, clock) || finds_nothing(text, call.purpose)
            });
        let gain = match (is_same_error, is_stale, is_alike) {
            (true, ..) => Gain::SameError,
            (_, true, _) => Gain::Stale,
            (.., true) => Gain::Changed,
            _ => self.gain_of_unseen(Some(key)),
        };
        (novelty, gain)
    }

    fn gain_of_unseen(&self, key: Option<u64>) -> Gain {
        let was_just_made = key.is_some_and(|key| self.counts.last_call == [key]);
        if was_just_made { Gain::Changed } else { Gain::Progress }
    }

    /// Remembers all of `hashes`, and says whether the model knew any.
    fn add_all<const N: usize>(&mut self, hashes: [Option<u64>; N]) -> bool {
        let hashes = hashes.into_iter().flatten();
        hashes.fold(false, |any, hash| self.seen.add_is_known(hash, self.clock) | any)
    }
}

/// Two failures of one tool are the same if they are equal but for their stamps, or but for those
/// and the words that they quote from their arguments.
fn failure_hashes(call: &Checked, answer: &Answer) -> [Option<u64>; 2] {
    let tool = XxHash3_64::oneshot(call.head.name.as_bytes());
    let unquoted = short_text(answer).map(|text| call.quoted.hash_of_failure(!tool, text));
    [Some(pair(tool, answer.stampless_hash)), unquoted]
}

/// The hashes by which an answer to a new call may be an old one.
fn stale_hashes(call: &Checked, answer: &Answer) -> [Option<u64>; 3] {
    let tool = XxHash3_64::oneshot(call.head.name.as_bytes()).rotate_left(1);
    // `No matches for x` is the answer to every x, and a hit is the same whatever its score.
    let search_result =
        short_text(answer).filter(|_| call.purpose == Purpose::Search).map(|text| {
            let mut previous: &[u8] = b"";
            let unscored = words(text).filter(|&word| {
                std::mem::replace(&mut previous, word) != b"0"
                    || !word.iter().all(u8::is_ascii_digit)
            });
            call.quoted.hash_without(tool, unscored)
        });
    // Of a large answer, or one with media, only the hash is kept.
    let is_hash_only = answer.text.is_none() && call.purpose != Purpose::Write;
    [
        search_result,
        call.undescribed_key.map(|key| pair(key, answer.hash)),
        is_hash_only.then(|| pair(!tool, answer.hash)),
    ]
}

fn short_text(answer: &Answer) -> Option<&str> {
    answer.text.as_deref().filter(|text| text.len() <= MAX_QUOTING_BYTES)
}
