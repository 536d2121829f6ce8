//! The state machine that notices repeats. It touches no disk, clock or environment.

mod answer;
mod consecutive;
mod detail;
mod json_args;
mod key;
mod ladder;
mod learned;
mod memory;
mod noise;
mod progress;
mod quoted;
mod reuse;
mod run;
mod seen;
mod snapshot;
mod stall;
#[cfg(test)]
mod tests;
mod wall;
mod wording;

use std::collections::HashMap;

pub use answer::Answer;
pub(crate) use json_args::{arguments_text, decode_string, hash_of_json};
pub(crate) use key::{KeyWriter, Unkeyable};
pub use key::{MAX_ARG_DEPTH, MAX_ARG_VALUES};
pub use ladder::Pattern;
pub(crate) use ladder::{Ladder, Verdict};
pub(crate) use wording::announces_failure;

use crate::error::Error;
use crate::options::{Policy, ToolPolicy};
use consecutive::InRow;
use key::Quotable;
use memory::Memory;
use reuse::Reuse;

/// Polling calls are exempt until this many have passed with no news from any other call.
const MAX_POLLS: u64 = 300;
/// Stands for the arguments and the failure of every call that was cut off.
const CUT_OFF: u64 = u64::from_be_bytes(*b"cut off.");

#[derive(Clone, Debug)]
pub(crate) struct RepeatRules {
    pub(crate) policy: Policy,
    pub(crate) ladder: Ladder,
    pub(crate) refuse_from: Option<u64>,
    pub(crate) max_steps: Option<u64>,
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

/// What became of a call in a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Ran,
    Refused,
    /// The reply hit its cap inside the call, which was not run.
    CutOff,
}

/// A call of the open step.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(crate) struct Checked {
    pub(crate) head: CallHead,
    pub(crate) action: Action,
    pub(crate) verdict: Verdict,
    /// It was made after the turn had been stopped.
    pub(crate) after_stop: bool,
    pub(crate) is_cut_off: bool,
    key: Option<u64>,
    polling: bool,
    dedupe: bool,
    read_only: bool,
    in_row: InRow,
    quotable: Quotable,
}

impl Checked {
    pub(crate) const fn is_keyed(&self) -> bool {
        self.key.is_some()
    }
}

/// Why the turn is stopped whatever the open step's verdicts come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stop {
    EarlierStep,
    Tool,
}

/// The one call of a step that is told of a stall, and its verdict if a later call ends that.
#[derive(Clone, Copy, Debug)]
struct Stalled {
    index: usize,
    without: Verdict,
    ladder: Ladder,
}

#[derive(Debug, Default)]
pub(crate) struct Repeats {
    memory: Memory,
    calls: Vec<Checked>,
    reuse: Reuse,
    /// An earlier call of this step is outside the loop, and may change what a repeat returns.
    step_may_progress: bool,
    stop: Option<Stop>,
    step_is_numbered: bool,
    stalled: Option<Stalled>,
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
        (self.memory.stopped, self.stop) = (true, Some(Stop::Tool));
    }

    pub(crate) const fn steps(&self) -> u64 {
        self.memory.progress.clock().step
    }

    pub(crate) fn forget_before(&mut self, steps: u64) {
        self.memory.progress.forget_before(steps);
    }

    pub(crate) fn hear(&mut self, text: &Answer) {
        self.memory.hear(text);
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
        (self.step_may_progress, self.step_is_numbered) = (false, false);
        self.stop = self.memory.stopped.then_some(Stop::EarlierStep);
        self.memory.progress.begin_step();
        self.memory.stall.begin_step();
        self.stalled = None;
    }

    pub(crate) fn end_step(&mut self) {
        if let Some(last) = self.calls.last() {
            self.memory.streak.end_step(last.in_row);
        }
    }

    /// Adds a call to the step. Its `fate` is decided here, unless it is known.
    pub(crate) fn check(
        &mut self,
        rules: &RepeatRules,
        head: CallHead,
        write_args: impl FnOnce(&mut KeyWriter) -> Result<(), Unkeyable>,
        fate: Option<Fate>,
    ) -> Action {
        let no_exceptions = ToolPolicy::default();
        let tool = rules.tools.get(&head.name).unwrap_or(&no_exceptions);
        self.writer.reset(&tool.ignore_args, rules.as_agent_core);
        let is_cut_off = fate == Some(Fate::CutOff);
        let wide_key = if is_cut_off {
            Some(u128::from(CUT_OFF) << 64)
        } else {
            write_args(&mut self.writer).ok().map(|()| self.writer.key(&head.name))
        };
        // Reuse compares all 128 bits. For counting, half is plenty.
        let key = wide_key.and_then(|key| u64::try_from(key >> 64).ok());
        let index = self.calls.len();
        let in_row = InRow::after(self.calls.last().map(|call| call.in_row), key);
        let polling = head.polling.unwrap_or(tool.polling) && !is_cut_off;
        let dedupe = head.dedupe.or(tool.dedupe).unwrap_or(true);
        let shared_key = wide_key.filter(|_| dedupe && fate.is_none());
        let after_stop = self.memory.stopped && !rules.as_agent_core;

        let action = match shared_key.and_then(|key| self.reuse.original_of(key)) {
            _ if fate == Some(Fate::Ran) => Action::Run,
            _ if after_stop || fate.is_some() => Action::Refuse,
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
            is_cut_off,
            key,
            polling,
            dedupe,
            read_only: tool.read_only,
            in_row,
            quotable: if reads_answers {
                self.writer.quotable.clone()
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
        if !std::mem::replace(&mut self.step_is_numbered, true) {
            self.memory.progress.number_step();
        }
        let (mut verdict, is_news) = match (call.action, rules.policy) {
            (Action::Refuse, _) if call.after_stop => (Verdict::NONE, false),
            (Action::Reuse(original), _) => {
                let verdict = self.calls.get(original).map(|original| original.verdict);
                (
                    verdict.filter(|it| it.pattern != Pattern::Stalled).unwrap_or(Verdict::NONE),
                    false,
                )
            }
            (_, Policy::Consecutive) => {
                let exempt = if call.polling { MAX_POLLS } else { 0 };
                let count = self.memory.streak.count_at(call.in_row);
                (
                    rules.ladder.verdict(Pattern::Consecutive, count.saturating_sub(exempt)),
                    count == 1,
                )
            }
            (_, Policy::Progress) => {
                let mut verdict = self.memory.judge(rules.ladder, call, answer, is_error);
                if verdict.level == 0
                    && self.stalled.is_none()
                    && let Some(stalled) = self.memory.stall.verdict(rules.ladder)
                {
                    let without = std::mem::replace(&mut verdict, stalled);
                    self.stalled = Some(Stalled { index, without, ladder: rules.ladder });
                }
                (verdict, self.memory.progress.step_had_news())
            }
        };
        // Only a history has calls that ran after the stop.
        if call.after_stop && is_news && self.stop == Some(Stop::EarlierStep) {
            (self.memory.stopped, self.stop) = (false, None);
        }
        verdict.stop |= call.after_stop && self.stop.is_some();
        self.memory.stopped |= verdict.stop;
        if let Some(call) = self.calls.get_mut(index) {
            call.verdict = verdict;
        }
    }

    /// With the whole step judged, takes back the verdicts on repeats that came before its news.
    pub(crate) fn reconsider_step(&mut self) {
        if let Some(Stalled { index, without, ladder }) = self.stalled
            && let Some(call) = self.calls.get_mut(index)
        {
            call.verdict = self.memory.stall.verdict(ladder).unwrap_or(without);
        }
        if !self.memory.progress.step_had_news() {
            return;
        }
        for call in &mut self.calls {
            if !matches!(call.verdict.pattern, Pattern::ChangingAnswers | Pattern::Stalled) {
                call.verdict = Verdict::NONE;
            }
        }
        self.memory.stopped =
            self.stop.is_some() || self.calls.iter().any(|call| call.verdict.stop);
    }
}
