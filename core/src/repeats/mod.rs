//! The state machine that notices repeats. It touches no disk, clock or environment.

mod answer;
mod consecutive;
mod failure;
mod json_args;
mod key;
mod ladder;
mod noise;
mod progress;
mod reuse;
mod run;
mod seen;
mod snapshot;
mod wall;

use std::collections::HashMap;

use twox_hash::XxHash3_64;

pub use answer::{Answer, AnswerReader};
pub(crate) use json_args::utf16;
pub use key::{KeyWriter, MAX_ARG_DEPTH, MAX_ARG_VALUES, Unkeyable};
pub use ladder::Pattern;
pub(crate) use ladder::{Ladder, Verdict};

use crate::error::Error;
use crate::options::{Policy, ToolPolicy};
use consecutive::InRow;
use key::Quotable;
use progress::Sighting;
use reuse::Reuse;
use snapshot::Memory;

/// Polling calls are exempt until this many have passed with no news from any other call.
const MAX_POLLS: u64 = 300;

#[derive(Clone, Debug)]
pub(crate) struct RepeatRules {
    pub(crate) policy: Policy,
    pub(crate) ladder: Ladder,
    pub(crate) refuse_from: Option<u64>,
    pub(crate) tools: HashMap<String, ToolPolicy>,
    /// agent-core keys NaN as null, calls a guard in any order, and ends a stopped turn itself.
    pub(crate) as_agent_core: bool,
}

/// A tool call, apart from its arguments.
#[derive(Clone, Debug, Default)]
pub struct CallHead {
    /// The provider's id for the call. It may repeat, or be empty.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Overrides the tool's [`ToolPolicy::polling`].
    pub polling: Option<bool>,
    /// Overrides the tool's [`ToolPolicy::dedupe`].
    pub dedupe: Option<bool>,
}

/// What to do with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Action {
    /// Run the tool.
    Run,
    /// Don't run it: the step's call at this index has its result.
    Reuse(usize),
    /// Don't run it: it gets an error result.
    Refuse,
}

/// A call of the open step.
#[derive(Debug)]
pub(crate) struct Checked {
    pub(crate) head: CallHead,
    pub(crate) action: Action,
    pub(crate) verdict: Verdict,
    pub(crate) after_stop: bool,
    key: Option<u64>,
    polling: bool,
    in_row: InRow,
    quotable: Quotable,
}

impl Checked {
    pub(crate) const fn is_keyed(&self) -> bool {
        self.key.is_some()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Repeats {
    memory: Memory,
    calls: Vec<Checked>,
    reuse: Reuse,
    /// An earlier call of this step is outside the loop, and may change what a repeat returns.
    step_may_progress: bool,
    /// The turn is stopped whatever the open step's verdicts come to.
    stop_is_final: bool,
    writer: KeyWriter,
}

impl Repeats {
    pub(crate) fn restore(snapshot: &str) -> Result<Self, Error> {
        Ok(Self { memory: Memory::from_json(snapshot)?, ..Self::default() })
    }

    pub(crate) fn snapshot(&self) -> String {
        self.memory.to_json()
    }

    pub(crate) const fn stopped(&self) -> bool {
        self.memory.stopped
    }

    pub(crate) const fn stop(&mut self) {
        (self.memory.stopped, self.stop_is_final) = (true, true);
    }

    pub(crate) fn calls(&self) -> &[Checked] {
        &self.calls
    }

    /// Whether call `index` is the one that the previous step ended with.
    pub(crate) fn follows_itself(&self, index: usize) -> bool {
        self.calls.get(index).is_some_and(|call| self.memory.streak.ends_with(call.key))
    }

    /// Whether call `index` gets no verdict whatever it returns, as long as its step stays open.
    pub(crate) fn is_surely_no_repeat(&self, rules: &RepeatRules, index: usize) -> bool {
        let is_first =
            |call: &Checked| call.is_keyed() && self.memory.streak.count_at(call.in_row) == 1;
        rules.policy == Policy::Consecutive && self.calls.get(index).is_some_and(is_first)
    }

    pub(crate) fn begin_step(&mut self) {
        self.calls.clear();
        self.reuse.begin_step();
        self.step_may_progress = false;
        self.stop_is_final = self.memory.stopped;
        self.memory.progress.begin_step();
    }

    pub(crate) fn end_step(&mut self) {
        if let Some(last) = self.calls.last() {
            self.memory.streak.end_step(last.in_row);
        }
    }

    pub(crate) fn check(
        &mut self,
        rules: &RepeatRules,
        head: CallHead,
        write_args: impl FnOnce(&mut KeyWriter) -> Result<(), Unkeyable>,
    ) -> Action {
        let no_exceptions = ToolPolicy::default();
        let tool = rules.tools.get(&head.name).unwrap_or(&no_exceptions);
        self.writer.reset(&tool.ignore_args, rules.as_agent_core);
        let wide_key = write_args(&mut self.writer).ok().map(|()| self.writer.key(&head.name));
        // Reuse compares all 128 bits. For counting, half is plenty.
        let key = wide_key.and_then(|key| u64::try_from(key >> 64).ok());
        let index = self.calls.len();
        let in_row = InRow::after(self.calls.last().map(|call| call.in_row), key);
        let polling = head.polling.unwrap_or(tool.polling);
        let shared_key = wide_key.filter(|_| head.dedupe.or(tool.dedupe).unwrap_or(true));
        let after_stop = self.memory.stopped && !rules.as_agent_core;

        let action = match shared_key.and_then(|key| self.reuse.original_of(key)) {
            _ if after_stop => Action::Refuse,
            Some(original) => Action::Reuse(original),
            None if self.refuses(rules, key, in_row, polling) => Action::Refuse,
            None => Action::Run,
        };
        match (action, shared_key) {
            (Action::Run, Some(key)) => self.reuse.share(key, index, index),
            (Action::Reuse(original), Some(key)) => self.reuse.share(key, original, index),
            _ => {}
        }
        let reads_answers = rules.policy == Policy::Progress;
        if reads_answers && !tool.read_only {
            self.reuse.note_change(index);
        }
        self.calls.push(Checked {
            head,
            action,
            verdict: Verdict::NONE,
            after_stop,
            key,
            polling,
            in_row,
            quotable: if reads_answers {
                self.writer.quotable().clone()
            } else {
                Quotable::default()
            },
        });
        action
    }

    fn refuses(&mut self, rules: &RepeatRules, key: Option<u64>, row: InRow, polls: bool) -> bool {
        let Some(from) = rules.refuse_from else { return false };
        let count = match rules.policy {
            Policy::Consecutive => Some(self.memory.streak.count_at(row)),
            Policy::Progress => {
                let count = key.and_then(|key| self.memory.progress.count_if_repeated(key));
                self.step_may_progress |= count.is_none();
                count.filter(|_| !self.step_may_progress)
            }
        };
        !polls && count.is_some_and(|count| count >= from)
    }

    /// Gives call `index` its verdict. `answer` is `None` for a call that did not run, and need not
    /// be given under [`Policy::Consecutive`].
    pub(crate) fn judge(
        &mut self,
        rules: &RepeatRules,
        index: usize,
        answer: Option<&Answer>,
        is_error: Option<bool>,
    ) {
        let Some(call) = self.calls.get(index) else { return };
        let verdict = match (call.action, rules.policy) {
            _ if call.after_stop => Verdict { stop: true, ..Verdict::NONE },
            (Action::Reuse(original), _) => {
                self.calls.get(original).map_or(Verdict::NONE, |original| original.verdict)
            }
            (_, Policy::Consecutive) => {
                let exempt = if call.polling { MAX_POLLS } else { 0 };
                let count = self.memory.streak.count_at(call.in_row).saturating_sub(exempt);
                rules.ladder.verdict(Pattern::Consecutive, count)
            }
            (_, Policy::Progress) => self.memory.judge_progress(rules, call, answer, is_error),
        };
        self.memory.stopped |= verdict.stop;
        if let Some(call) = self.calls.get_mut(index) {
            call.verdict = verdict;
        }
    }

    /// With the whole step judged, takes back the verdicts on repeats that came before its news.
    pub(crate) fn reconsider_step(&mut self) {
        if !self.memory.progress.step_had_news() {
            return;
        }
        for call in &mut self.calls {
            if call.verdict.pattern != Pattern::ChangingAnswers {
                call.verdict = Verdict::NONE;
            }
        }
        self.memory.stopped = self.stop_is_final || self.calls.iter().any(|call| call.verdict.stop);
    }
}

impl Memory {
    fn judge_progress(
        &mut self,
        rules: &RepeatRules,
        call: &Checked,
        answer: Option<&Answer>,
        is_error: Option<bool>,
    ) -> Verdict {
        let sighting = call.key.zip(answer).map(|(key, answer)| Sighting {
            call_and_answer: XxHash3_64::oneshot_with_seed(key, &answer.hash.to_le_bytes())
                ^ u64::from(is_error == Some(true)),
            wall: wall::wall_hashes(&call.head.name, answer, is_error, &call.quotable),
        });
        let is_news = match sighting {
            Some(sighting) => self.progress.is_news(sighting),
            None => call.action == Action::Run,
        };
        if call.polling {
            self.polls = self.polls.saturating_add(1);
            if self.polls <= MAX_POLLS {
                if is_news {
                    self.progress.end_run();
                }
                return Verdict::NONE;
            }
        } else if is_news {
            self.polls = 0;
        }
        let wall = sighting.and_then(|sighting| sighting.wall);
        self.progress.count(call.key, wall, is_news, rules.ladder)
    }
}
