//! What outlives a step, and how the default policy judges a call by it.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::answer::Answer;
use super::consecutive::Streak;
use super::ladder::{Doubt, Ladder, Verdict};
use super::learned::{Change, Learned};
use super::progress::{Progress, Sighting};
use super::quoted::Quoted;
use super::seen::{Novelty, fold, mix};
use super::stall::{Outcome, Purpose, Stall};
use super::wall::Wall;
use super::{Action, CUT_OFF, Checked, MAX_POLLS};

/// Keeps the hashes of what users say apart from those of calls.
const HEARD: u64 = u64::from_be_bytes(*b"heard it");

/// A field that 0.1.0 did not write has a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Memory {
    pub(super) stopped: bool,
    /// Polling calls since another call brought news.
    polls: u64,
    pub(super) progress: Progress,
    pub(super) streak: Streak,
    #[serde(default)]
    learned: Learned,
    #[serde(default)]
    pub(super) stall: Stall,
}

impl Memory {
    pub(super) fn hear(&mut self, text: &Answer) {
        if self.progress.is_first_time(mix(HEARD, fold(text.bare))) {
            self.progress.start_over();
            self.stall.start_over();
            (self.stopped, self.polls, self.streak) = (false, 0, Streak::default());
        }
    }

    pub(super) fn judge(
        &mut self,
        ladder: Ladder,
        call: &Checked,
        answer: Option<&Answer>,
        is_error: Option<bool>,
    ) -> Verdict {
        let sighting = match call.key.zip(answer) {
            _ if call.is_cut_off => self.sight_cut_off(),
            Some((key, answer)) => self.sight(key, call, answer, is_error),
            None if call.action == Action::Run => {
                self.stall.start_over();
                Sighting::of(call.key, Novelty::New)
            }
            None => Sighting::of(call.key, Novelty::Known),
        };
        let is_news = sighting.novelty != Novelty::Known;
        if call.polling {
            self.polls = self.polls.saturating_add(1);
            if self.polls <= MAX_POLLS {
                if is_news {
                    self.progress.end_run(sighting.novelty);
                    self.stall.start_over();
                }
                return Verdict::NONE;
            }
        } else if is_news {
            self.polls = 0;
        }
        self.progress.count(sighting, ladder)
    }

    /// The arguments are unknown, so it counts as another call at the same wall.
    fn sight_cut_off(&mut self) -> Sighting {
        let is_new = self.progress.is_first_time(CUT_OFF);
        let novelty = if is_new { Novelty::New } else { Novelty::Known };
        let call = mix(CUT_OFF, self.progress.clock().step);
        Sighting { wall: Some([CUT_OFF; 2]), ..Sighting::of(Some(call), novelty) }
    }

    fn sight(
        &mut self,
        key: u64,
        call: &Checked,
        answer: &Answer,
        is_error: Option<bool>,
    ) -> Sighting {
        let (tool, clock) = (&*call.head.name, self.progress.clock());
        let args = &Quoted::new(&call.quotable);
        let flag = u64::from(is_error == Some(true));
        let pair = |hash: u128| XxHash3_64::oneshot_with_seed(key, &hash.to_le_bytes()) ^ flag;
        // A snapshot of 0.1.0 holds its answers without their stamps.
        let stored = if self.progress.has(pair(answer.bare)) { answer.bare } else { answer.hash };
        let mut certain = self.progress.recall(pair(stored));
        let change = self.learned.compare(key ^ flag, answer, args, clock);
        if let Change::Noise(novelty) = change {
            certain = certain.max(novelty);
        }
        let wall = Wall::of(tool, answer, is_error, args, self.learned.is_numbered(answer));
        let by_wall = certain.max(wall.map_or(Novelty::New, |wall| self.recall_wall(key, wall)));
        let novelty = if let Change::Counter(it) = change { by_wall.max(it) } else { by_wall };
        if !call.polling {
            let outcome = Outcome {
                call: key,
                purpose: Purpose::of(tool, call.read_only),
                args,
                answer,
                novelty,
                failed: wall.is_some(),
                only_restamped: change == Change::Stamps && !self.progress.is_latest(key),
                dedupe: call.dedupe,
            };
            self.stall.add(&outcome, clock);
        }
        let doubt = match wall {
            _ if novelty == certain => Doubt::None,
            Some(wall) if novelty == by_wall => wall.doubt,
            _ => Doubt::Mentioned,
        };
        Sighting { call: Some(key), wall: wall.map(Wall::hashes), novelty, doubt }
    }

    /// Under one call alone, a number that moves in a failure may be progress.
    fn recall_wall(&mut self, call: u64, wall: Wall) -> Novelty {
        let exact = self.progress.recall(wall.exact);
        if wall.loose == wall.exact {
            return exact;
        }
        let loose = self.progress.recall(wall.loose);
        let was_hit = loose != Novelty::New;
        let is_shared = self.learned.is_shared(wall.loose, was_hit, call, self.progress.clock());
        if is_shared { exact.max(loose) } else { exact }
    }
}
