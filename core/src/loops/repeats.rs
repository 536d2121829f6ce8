//! Takes a turn's calls one by one: says whether to run each, and then judges what it returned.

use std::collections::HashMap;

use super::answer::Answer;
use super::call::{Action, CallHead, Checked, Fate};
use super::consecutive::InRow;
use super::counts::{BAD_ARGUMENTS, Counts, Findings};
use super::key::KeyWriter;
use super::ladder::{Ladder, MAX_DOUBTFUL_STEPS, Pattern, Verdict};
use super::memory::Memory;
use super::quoted::Quoted;
use super::reuse::Reuse;
use super::snapshot;
use super::wording::Purpose;
use crate::error::Error;
use crate::options::{Policy, ToolPolicy};

/// Arguments in which a model tells the user why it makes a call.
const DESCRIPTIONS: [&str; 8] = [
    "description",
    "explanation",
    "justification",
    "reason",
    "reasoning",
    "thought",
    "intent",
    "purpose",
];

#[derive(Clone, Debug)]
pub(crate) struct RepeatRules {
    pub(crate) policy: Policy,
    pub(crate) ladder: Ladder,
    pub(crate) refuse_from: Option<u64>,
    pub(crate) max_steps: Option<u64>,
    pub(crate) tools: HashMap<String, ToolPolicy>,
    /// For the drop-ins. kimi-code's engine keys NaN as null, calls a guard in any order, and ends a stopped turn itself.
    pub(crate) as_agent_core: bool,
}

/// Why the turn is stopped whatever the open step's verdicts come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum StopCause {
    EarlierStep,
    Tool,
}

/// The open step, from when its first call is judged.
#[derive(Debug)]
struct JudgedStep {
    counts_before: Counts,
    findings: Findings,
    /// The verdict on the calls so far.
    verdict: Verdict,
    /// The one call that is told of a doubt.
    reminded: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Repeats {
    memory: Memory,
    calls: Vec<Checked>,
    step: Option<JudgedStep>,
    reuse: Reuse,
    /// An earlier call of this step is outside the loop, and may change what a repeat returns.
    step_may_progress: bool,
    stop_cause: Option<StopCause>,
    is_out_of_steps: bool,
    writer: KeyWriter,
}

impl Repeats {
    pub(crate) fn restore(snapshot: &str) -> Result<Self, Error> {
        Ok(Self { memory: snapshot::read(snapshot)?, ..Self::default() })
    }

    pub(crate) fn snapshot(&self) -> String {
        snapshot::write(&self.memory)
    }

    pub(crate) const fn stopped(&self) -> bool {
        self.memory.stopped
    }

    /// A tool asks to end the turn.
    pub(crate) const fn stop(&mut self) {
        (self.memory.stopped, self.stop_cause) = (true, Some(StopCause::Tool));
    }

    pub(crate) const fn steps(&self) -> u64 {
        self.memory.clock.step
    }

    /// The model can no longer see the first `steps` steps.
    pub(crate) fn forget_before(&mut self, steps: u64) {
        let clock = &mut self.memory.clock;
        clock.visible_from = clock.visible_from.max(steps.min(clock.step).saturating_add(1));
    }

    /// Takes user text between steps. If it is new, every count starts again and a stop is lifted.
    pub(crate) fn on_user_text(&mut self, text: &Answer) {
        let memory = &mut self.memory;
        if memory.add_user_text(text) {
            (memory.counts, memory.streak) = Default::default();
            memory.counts.run.began = memory.clock.step.saturating_add(1);
            memory.clock.last_new = memory.clock.step;
            memory.stopped &= self.is_out_of_steps;
        }
    }

    pub(crate) fn calls(&self) -> &[Checked] {
        &self.calls
    }

    /// Whether call `index` is the one that the previous step ended with.
    pub(crate) fn follows_itself(&self, index: usize) -> bool {
        self.calls.get(index).is_some_and(|call| self.memory.streak.ends_with(call.key))
    }

    pub(crate) fn begin_step(&mut self) {
        self.calls.clear();
        self.reuse.begin_step();
        (self.step, self.step_may_progress) = (None, false);
        self.stop_cause = self.memory.stopped.then_some(StopCause::EarlierStep);
    }

    pub(crate) fn end_step(&mut self) {
        if let Some(last) = self.calls.last() {
            self.memory.streak.end_step(last.in_row);
        }
    }

    /// Adds a call to the step. Its `fate` is decided here, unless it is known. `arguments` are
    /// JSON text, or `None` if they cannot be written as that.
    pub(crate) fn check(
        &mut self,
        rules: &RepeatRules,
        head: CallHead,
        arguments: Option<&str>,
        fate: Option<Fate>,
    ) -> Action {
        let no_exceptions = ToolPolicy::default();
        let tool = rules.tools.get(&head.name).unwrap_or(&no_exceptions);
        let is_cut_off = fate == Some(Fate::CutOff);
        let arguments = arguments.filter(|_| !is_cut_off);
        let wide_key = self.key(rules, &head.name, arguments, &tool.ignore_args);
        let key = if is_cut_off { Some(BAD_ARGUMENTS) } else { wide_key.map(narrow) };
        let index = self.calls.len();
        // The last step that `maxSteps` allows is run to its end.
        let is_last_allowed = self.is_out_of_steps && self.stop_cause.is_none();
        let mut call = Checked {
            action: Action::Run,
            verdict: Verdict::NONE,
            after_stop: self.memory.stopped && !rules.as_agent_core && !is_last_allowed,
            is_cut_off,
            key,
            undescribed_key: None,
            purpose: Purpose::Unknown,
            polling: head.polling.unwrap_or(tool.polling) && !is_cut_off,
            dedupe: head.dedupe.or(tool.dedupe).unwrap_or(true),
            in_row: InRow::after(self.calls.last().map(|call| call.in_row), key),
            quoted: Quoted::default(),
            head,
        };
        if let Some(arguments) = arguments.filter(|_| rules.policy == Policy::Progress) {
            call.quoted = Quoted::new(&self.writer.quotable);
            call.purpose = Purpose::of(&call.head.name, arguments, tool.read_only);
            call.undescribed_key = self.undescribed_key(rules, &call, arguments, tool);
        }

        let shared_key = wide_key.filter(|_| call.dedupe && fate.is_none());
        let action = match shared_key.and_then(|key| self.reuse.original_of(key)) {
            _ if fate == Some(Fate::Ran) => Action::Run,
            _ if call.after_stop || fate.is_some() => Action::Refuse,
            Some(original) => Action::Reuse(original),
            None if self.refuses(rules, &call) => Action::Refuse,
            None => Action::Run,
        };
        match (action, shared_key) {
            (Action::Run, Some(key)) => self.reuse.share(key, index, index),
            (Action::Reuse(original), Some(key)) => self.reuse.share(key, original, index),
            _ => {}
        }
        if rules.policy == Policy::Progress && !tool.read_only {
            self.reuse.note_change(index);
        }
        self.calls.push(Checked { action, ..call });
        action
    }

    fn key(
        &mut self,
        rules: &RepeatRules,
        tool: &str,
        arguments: Option<&str>,
        ignored: &[String],
    ) -> Option<u128> {
        self.writer.reset(ignored, rules.as_agent_core);
        self.writer.arguments(arguments?).ok().map(|()| self.writer.key(tool))
    }

    /// The key of a call without its description, if it has both that and other arguments. In a
    /// write, a description is the content.
    fn undescribed_key(
        &mut self,
        rules: &RepeatRules,
        call: &Checked,
        arguments: &str,
        tool: &ToolPolicy,
    ) -> Option<u64> {
        let given = DESCRIPTIONS.into_iter().filter(|name| arguments.contains(name));
        let mut ignored: Vec<_> = given.map(String::from).collect();
        if ignored.is_empty() || call.purpose == Purpose::Write {
            return None;
        }
        ignored.extend_from_slice(&tool.ignore_args);
        let [key, of_nothing] =
            [arguments, "{}"].map(|it| self.key(rules, &call.head.name, Some(it), &ignored));
        key.filter(|_| key != of_nothing).map(narrow).filter(|&key| Some(key) != call.key)
    }

    /// Whether `refuseRepeats` applies: the call would repeat the loop that the model can still see.
    fn refuses(&mut self, rules: &RepeatRules, call: &Checked) -> bool {
        let Some(from) = rules.refuse_from else { return false };
        let count = match rules.policy {
            Policy::Consecutive => self.memory.streak.count_at(call.in_row),
            Policy::Progress => {
                let run = &self.memory.counts.run;
                self.step_may_progress |= run.began < self.memory.clock.visible_from
                    || call.key.is_none_or(|key| !run.calls.contains(&key));
                let count = run.steps.saturating_add(self.step.is_none().into());
                if self.step_may_progress { 0 } else { count }
            }
        };
        !call.polling && count >= from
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
        let memory = &mut self.memory;
        let step = self.step.get_or_insert_with(|| {
            memory.clock.step = memory.clock.step.saturating_add(1);
            let (counts_before, findings) = (memory.counts.clone(), Findings::default());
            JudgedStep { counts_before, findings, verdict: Verdict::NONE, reminded: None }
        });
        let is_refused_after_stop = call.after_stop && call.action == Action::Refuse;
        let (mut verdict, is_new) = match (call.action, rules.policy) {
            _ if is_refused_after_stop => (Verdict::NONE, false),
            (Action::Reuse(original), _) => {
                (self.calls.get(original).map_or(Verdict::NONE, |it| it.verdict), false)
            }
            (_, Policy::Consecutive) => {
                let count = memory.streak.count_at(call.in_row);
                let counted =
                    count.saturating_sub(if call.polling { MAX_DOUBTFUL_STEPS } else { 0 });
                (rules.ladder.verdict(Pattern::Consecutive, counted), count == 1)
            }
            (_, Policy::Progress) => {
                step.findings.add(memory.add_call(call, answer, is_error));
                memory.counts = step.counts_before.after(&step.findings, memory.clock.step);
                step.verdict = memory.counts.verdict(&step.findings, rules.ladder);
                (step.verdict, step.findings.has_new)
            }
        };
        if is_told_once_a_step(verdict) && *step.reminded.get_or_insert(index) != index {
            verdict = Verdict::NONE;
        }
        self.is_out_of_steps = rules.max_steps.is_some_and(|most| memory.clock.step >= most);
        if self.is_out_of_steps && !verdict.stop && !is_refused_after_stop {
            verdict = Verdict::stop(Pattern::MaxSteps, memory.clock.step);
        }
        // Only in a history, or under `observe`, does a call run after the stop.
        if call.after_stop && is_new && self.stop_cause == Some(StopCause::EarlierStep) {
            (memory.stopped, self.stop_cause) = (false, None);
        }
        verdict.stop |= call.after_stop && self.stop_cause.is_some();
        memory.stopped |= verdict.stop;
        if let Some(call) = self.calls.get_mut(index) {
            call.verdict = verdict;
        }
    }

    /// With the whole step judged, replaces the verdicts that were given on a part of it: a later
    /// call may have brought something new.
    pub(crate) fn reconsider_step(&mut self) {
        let Some(step) = self.step.as_ref().filter(|step| !step.findings.is_empty()) else {
            return;
        };
        let is_stopped_anyway = self.stop_cause.is_some();
        let reminded = step.reminded.unwrap_or(0);
        let out_of_steps = Verdict::stop(Pattern::MaxSteps, self.memory.clock.step);
        for (index, call) in self.calls.iter_mut().enumerate() {
            call.verdict = match step.verdict {
                _ if call.after_stop && call.action == Action::Refuse => continue,
                verdict if self.is_out_of_steps && !verdict.stop => out_of_steps,
                verdict if is_told_once_a_step(verdict) && index != reminded => Verdict::NONE,
                verdict => verdict,
            };
            call.verdict.stop |= call.after_stop && is_stopped_anyway;
        }
        self.memory.stopped = is_stopped_anyway || self.calls.iter().any(|call| call.verdict.stop);
    }
}

/// A doubt is told once a step, though results may be finalized one by one.
const fn is_told_once_a_step(verdict: Verdict) -> bool {
    verdict.pattern.is_doubtful() && !verdict.stop
}

/// Reuse compares all 128 bits of a key. For counting, half is plenty.
const fn narrow(key: u128) -> u64 {
    (key >> 64) as u64
}
