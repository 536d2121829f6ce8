//! Takes a history through its stages, step by step, and keeps what has been decided.

use serde_json::Value;

use super::batch::make_room;
use super::clearing::Clearing;
use super::counting::StepCounter;
use super::entry::{Entry, EntryKind};
use super::history::History;
use super::input::RequestInfo;
use super::layout::{RequestLayout, Shown};
use super::meter::Meter;
use super::read_back;
use super::setup::RequestRules;
use super::size::RequestSize;
use super::stand_in;
use crate::event::{Event, EventKind};
use crate::preview::READ_SAVED_OUTPUT;

#[derive(Debug)]
pub(super) struct Planner {
    pub(super) rules: RequestRules,
    pub(super) counter: StepCounter,
    pub(super) layout: RequestLayout,
    /// How many steps the history had when it was last laid out.
    known_steps: usize,
    /// `None` until a size is needed, as it never is for many requests.
    clearing: Option<Clearing>,
    /// The system prompt and the tools.
    preamble: [Value; 2],
    /// Not yet told, each with its step.
    pub(super) events: Vec<(usize, Event)>,
}

impl Planner {
    pub(super) fn new(rules: RequestRules) -> Self {
        Self {
            counter: StepCounter::new(&rules.settings),
            rules,
            layout: RequestLayout::default(),
            known_steps: 0,
            clearing: None,
            preamble: Default::default(),
            events: Vec::new(),
        }
    }

    /// Takes back whatever was decided under other rules.
    pub(super) fn set_rules(&mut self, rules: RequestRules, history: &mut History) {
        if rules.lays_out_like(&self.rules) {
            self.rules = rules;
            return;
        }
        // What is cleared decides what counts as seen, so the counting starts again too.
        for entry in &mut history.entries {
            match &mut entry.kind {
                EntryKind::Result(result) => result.counted = None,
                EntryKind::User(user) => user.plan = None,
                _ => {}
            }
        }
        *self = Self { preamble: std::mem::take(&mut self.preamble), ..Self::new(rules) };
    }

    pub(super) fn set_preamble(&mut self, info: &RequestInfo) {
        if [&info.system, &info.tools] != self.preamble.each_ref() {
            self.preamble = [info.system.clone(), info.tools.clone()];
            self.take_back_from(0);
        }
    }

    /// Lays the history out anew, if the entries from `first_changed` on have been laid out.
    pub(super) fn take_back_from(&mut self, first_changed: usize) {
        if first_changed < self.layout.shown.len() || self.layout.shown.is_empty() {
            (self.layout, self.clearing) = (RequestLayout::default(), None);
        }
    }

    /// Decides on the steps that are new.
    pub(super) fn advance(&mut self, history: &mut History) {
        let limits = self.rules.limits;
        let has_limit = limits.tokens.or(limits.bytes).or(limits.images).is_some();
        // Replies that an earlier guard has left side by side may have had calls between them.
        let steps = self.layout.steps..=history.latest();
        let has_fold_note =
            |&step: &usize| history.step_entries(step).iter().any(Entry::has_fold_note);
        let folded_until = steps.clone().rfind(has_fold_note);
        for step in steps {
            if Some(step) <= folded_until {
                self.counter.note_gap();
            }
            self.read_back(history, step);
            let counted = self.counter.count(&self.rules, history.step_entries_mut(step));
            let is_new = counted.is_some();
            let mut events = counted.unwrap_or_default();
            let too_long = self.layout.add_step(&self.rules, history);
            let batch = has_limit.then(|| self.make_room(history, is_new)).flatten();
            if is_new {
                let is_whole =
                    |event: &Event| self.is_shown_whole(history, step, &event.tool_call_id);
                events.extend(too_long.into_iter().filter(is_whole));
                events.extend(self.shortened(history, step));
            }
            // A step whose calls have no results has nothing to count, but may still need room.
            events.extend(batch.filter(|_| is_new || step >= self.known_steps));
            self.events.extend(events.into_iter().map(|event| (step, event)));
        }
        self.known_steps = self.layout.steps;
    }

    /// Puts each page that the history can give in place of what the tool's handler returned.
    fn read_back(&self, history: &mut History, step: usize) {
        for index in history.step_range(step) {
            let result = history.entries[index].result().filter(|it| it.counted.is_none());
            let result = result.filter(|it| it.may_change() && !it.is_cleared());
            let call =
                result.and_then(|it| it.call.as_ref()).filter(|it| it.name == READ_SAVED_OUTPUT);
            let page = call
                .and_then(|call| read_back::read(&self.rules, history, &self.layout, &call.args));
            if let Some(page) = page.map(read_back::HistoryPage::into_output)
                && let Some(result) = history.entries[index].result_mut()
            {
                result.become_page(page, &self.rules.settings);
            }
        }
    }

    fn make_room(&mut self, history: &History, is_new: bool) -> Option<Event> {
        self.measure(history);
        let batch = make_room(self.clearing.as_mut()?, &self.rules, history, &mut self.layout)?;
        let last =
            batch.last_result.and_then(|index| history.entries[index].result()?.counted.as_ref());
        if let Some(counted) = last.filter(|_| is_new) {
            self.counter.forget_through(counted);
        }
        Some(cleared(batch.before, batch.after))
    }

    /// Measures the steps that have been laid out.
    fn measure(&mut self, history: &History) -> &mut Clearing {
        let Self { rules, layout, preamble, .. } = self;
        let clearing = self.clearing.get_or_insert_with(|| {
            Clearing::new(
                rules,
                preamble.iter().map(|it| RequestSize::of(rules.token_counter, it)).sum(),
            )
        });
        while clearing.steps < layout.steps {
            clearing.add_step(rules, history, layout);
        }
        clearing
    }

    pub(super) fn meter(&mut self, history: &mut History) -> &Meter {
        self.advance(history);
        &self.measure(history).meter
    }

    /// Takes the provider's count of the last request. It serves the cap alone: a history that does
    /// not hold it must be cleared as it would be without it.
    pub(super) fn note_reported_tokens(&mut self, tokens: u64) {
        if let Some(Clearing { meter, steps, .. }) = &mut self.clearing
            && *steps == self.layout.steps
        {
            meter.report = Some((tokens, meter.total.tokens));
        }
    }

    fn is_shown_whole(&self, history: &History, step: usize, id: &str) -> bool {
        history
            .results(step)
            .any(|(index, it)| it.id == id && self.layout.shown[index] == Shown::Whole)
    }

    fn shortened(&self, history: &History, step: usize) -> impl Iterator<Item = Event> {
        history.results(step).filter_map(move |(index, result)| {
            let shown = Some(self.layout.shown[index]).filter(|it| *it != Shown::Whole)?;
            let path = self.rules.planned_path(&result.text_name);
            let text = stand_in::for_result(&self.rules, history, result, shown, path)?;
            Some(Event::new(EventKind::shortened(result.text(), &text), result.tool(), &result.id))
        })
    }
}

pub(super) fn cleared(before: RequestSize, after: RequestSize) -> Event {
    let (tokens_before, tokens_after) = (before.tokens, after.tokens);
    EventKind::Cleared {
        tokens: tokens_before.saturating_sub(tokens_after),
        tokens_before,
        tokens_after,
    }
    .into()
}
