//! One model of a conversation, for the adapters and the wire guard. It is told what happened, and
//! says what to do:
//!
//! 1. [`Conversation::catch_up`] takes the history, judges its new steps and decides on clearing.
//! 2. [`Conversation::before_request`] saves what must be saved, and gives the edits.
//! 3. [`Conversation::after_reply`] says which calls run, or [`Conversation::cures`] that a refused
//!    request is worth sending again.
//!
//! All that it decides follows from the history, step by step. So a new conversation that is given
//! the same history, in any process, makes the same requests, and one that is kept only saves work
//! and remembers what its host has since compacted away.

#![allow(missing_docs, reason = "only the bindings see it")]

mod cache;
mod clearing;
mod edit;
mod entry;
mod history;
mod json;
mod judge;
mod outcome;
mod outline;
mod pointer;
mod render;
mod reply;
mod rewrite;
mod setup;
mod size;
mod watch;
mod weight;

use std::collections::{BTreeSet, HashMap};

pub(crate) use cache::Cache;
pub use edit::{Change, Edit, Request, Stop, Unsaved};
pub use outline::{Call, CallResult, Facts, Message, Part, Reply};
pub use reply::{Decision, Ruling};
pub use setup::{Host, Setup};

use crate::call::cap::{ContextUsage, binds_thinking};
use crate::call::provider_errors::{ProviderError, ProviderErrorAction, classify_provider_error};
use crate::event::{Event, EventKind};
use crate::offload::checked_store_path;
use clearing::Clearing;
use entry::Body;
use history::History;
use judge::Judge;
use render::Renderer;
use rewrite::Rewrite;
use size::Size;
use watch::ReplyWatch;

/// What Claude says of thinking whose history has changed.
pub(crate) const STALE_THINKING: &str = "bound to a different conversation";

/// A conversation, as far as it has been told.
#[derive(Debug)]
pub struct Conversation {
    setup: Setup,
    facts: Facts,
    history: History,
    judge: Judge,
    /// The step at which the current turn began.
    turn_start: usize,
    size: Size,
    /// The messages from this one on may need other edits than the caller has.
    first_stale_edit: usize,
    /// The messages that the caller has edits for.
    edited: BTreeSet<usize>,
    failed_saves: HashMap<String, String>,
    /// Not yet told, each with its step.
    events: Vec<(usize, Event)>,
    watch: ReplyWatch,
}

impl Conversation {
    #[must_use]
    pub fn new(setup: &Setup) -> Self {
        Self {
            setup: setup.clone(),
            facts: Facts::default(),
            history: History::new(),
            judge: Judge::new(setup),
            turn_start: 0,
            size: Size::new(setup),
            first_stale_edit: 0,
            edited: BTreeSet::new(),
            failed_saves: HashMap::new(),
            events: Vec::new(),
            watch: ReplyWatch::default(),
        }
    }

    /// The history is now its first `unchanged` messages as before, and then `messages`.
    pub fn catch_up(&mut self, unchanged: usize, messages: Vec<Message>, facts: Facts) {
        let unchanged = unchanged.min(self.history.message_count());
        let is_rewritten = unchanged < self.history.message_count();
        let known_steps = self.history.latest();
        let mut rewrite = Rewrite::begin(&mut self.history, unchanged);
        let reopened = self.history.latest();
        for message in messages {
            self.history.push(message, &self.setup.settings);
        }
        let latest = self.history.latest();
        for step in reopened..=latest {
            self.history.pair(step);
            rewrite.recognise(&mut self.history, step, self.setup.settings.max_chars());
        }
        let lost = rewrite.lost();
        if let Some((step, judged_as)) = lost {
            self.forget(step, judged_as);
        }
        self.turn_start = self.turn_start.min(reopened);
        self.edited.split_off(&unchanged);
        // A step's edits depend on all of it.
        let step = self.history.entries(reopened);
        let has_changed = is_rewritten || step.last().is_some_and(|it| it.message >= unchanged);
        let first = step.first().filter(|_| has_changed).map_or(unchanged, |entry| entry.message);
        self.first_stale_edit = self.first_stale_edit.min(first).min(unchanged);
        if self.size.reopen(reopened, latest, lost.is_some()) {
            self.first_stale_edit = 0;
        }
        self.size.set_preamble(&facts.preamble, &self.facts.preamble);
        self.facts = facts;

        for step in reopened..=latest {
            self.play(step, step == latest || step > known_steps || reopened == known_steps);
        }
    }

    /// `ends_request` is false for a step whose request has been made and must not be reconsidered.
    fn play(&mut self, step: usize, ends_request: bool) {
        let is_sent = self.setup.host == Host::KeepsEdits && step < self.history.latest();
        let (turns, judged) = (self.judge.turns, self.judge.turn.steps());
        let events = self.judge.step(&self.setup, self.history.entries_mut(step), is_sent);
        self.events.extend(events.into_iter().map(|event| (step, event)));
        if self.judge.turns != turns {
            self.turn_start = step.saturating_add(1);
        } else if self.judge.turn.steps() != judged {
            self.history.set_judged_as(step, self.judge.turn.steps());
        }
        self.size.take_usage(&self.setup, &self.history, step);
        if ends_request {
            self.make_room(step);
        }
    }

    fn make_room(&mut self, step: usize) -> bool {
        if self.facts.server_keeps_history {
            return false;
        }
        let drops_thinking = binds_thinking(&self.facts.model);
        let Some(tokens) = self.size.clear(&self.setup, &self.history, step, drops_thinking) else {
            return false;
        };
        let Clearing { cleared, folded, .. } = self.size.clearing;
        let last = cleared.max(folded).saturating_sub(1);
        self.forget(last, self.history.step(last).judged_as);
        let tokens_after = self.size.total(&self.setup, &self.history, step).tokens;
        let tokens_before = tokens_after.saturating_add(tokens);
        self.events.push((step, EventKind::Cleared { tokens, tokens_before, tokens_after }.into()));
        self.first_stale_edit = 0;
        true
    }

    fn forget(&mut self, step: usize, judged_as: u64) {
        if step >= self.turn_start {
            self.judge.turn.forget_before(judged_as);
        }
    }

    /// Saves what the next request points to, and says how it differs from the history.
    ///
    /// # Errors
    /// With a store, the texts that it must save first. Report each to [`Conversation::stored`],
    /// and call this again.
    pub fn before_request(&mut self) -> Result<Request, Vec<Unsaved>> {
        self.watch = ReplyWatch::default();
        let mut request = Request::default();
        if !self.setup.observes() {
            request.edits = self.render()?;
            request.stop = self.judge.stop();
            request.forbids_calls = self.forbids_calls();
        }
        self.events.sort_by_key(|(step, _)| *step);
        for (step, event) in self.events.drain(..) {
            let is_new = step == self.history.latest();
            if is_new { &mut request.events } else { &mut request.earlier_events }.push(event);
        }
        Ok(request)
    }

    fn render(&mut self) -> Result<Vec<Edit>, Vec<Unsaved>> {
        let view = self.size.view(&self.setup, &self.history);
        let (first, end) = (self.first_stale_edit, self.history.message_count());
        let mut renderer = Renderer::new(view, &mut self.failed_saves, first);
        let mut edits: Vec<_> = (first..end).map(|message| renderer.edit(message)).collect();
        if !renderer.unsaved.is_empty() {
            let unsaved = renderer.unsaved.into_iter();
            return Err(unsaved.map(|(name, text)| Unsaved { name, text }).collect());
        }
        self.size.set_folded(renderer.folded());
        // A result that was edited before has had its save told.
        let is_told = |step: usize, event: &Event| {
            let mut results = self.history.entries(step).iter();
            results.any(|entry| {
                self.edited.contains(&entry.message)
                    && entry.outcome().is_some_and(|it| it.id == event.tool_call_id)
            })
        };
        self.events.extend(renderer.events.into_iter().filter(|(step, it)| !is_told(*step, it)));
        edits.retain(|edit| {
            let differs =
                !edit.notes.is_empty() || edit.changes.iter().any(|it| *it != Change::Keep);
            if differs {
                self.edited.insert(edit.message) | true
            } else {
                self.edited.remove(&edit.message)
            }
        });
        self.first_stale_edit = end;
        Ok(edits)
    }

    fn forbids_calls(&self) -> bool {
        self.judge.stop().is_some() && !self.facts.calls_stay_allowed
    }

    /// Takes the path that the caller's store returned for `name`, or why it failed.
    pub fn stored(&mut self, name: &str, outcome: Result<String, String>) {
        match (checked_store_path(outcome), &self.setup.store) {
            (Ok(path), Some(store)) => store.insert(name, path.clone(), path.len()),
            (outcome, _) => self.failed_saves.extend(outcome.err().map(|why| (name.into(), why))),
        }
    }

    /// Our best guess at the tokens of the next request.
    pub fn tokens(&mut self) -> u64 {
        self.size.total(&self.setup, &self.history, self.history.latest()).tokens
    }

    /// The size of the next request, for its cap.
    pub fn usage(&mut self) -> ContextUsage {
        self.size.usage(&self.setup, &self.history)
    }

    /// Takes the reply to the last request.
    pub fn after_reply(&mut self, reply: &Reply) -> Ruling {
        self.size.measured(reply.input_tokens);
        let ruling = self.judge.rule(reply, self.forbids_calls());
        if !self.setup.observes() {
            return ruling;
        }
        let withheld = ruling.decisions.iter().filter_map(Decision::event).cloned();
        let events = ruling.events.into_iter().chain(withheld).collect();
        Ruling { decisions: vec![Decision::Run; reply.calls.len()], events, ..Ruling::default() }
    }

    /// Takes the error that the last request got. `true` means that the next one differs in a way
    /// that may cure it: it has less in it, or lacks thinking that our edits have made stale.
    pub fn cures(&mut self, error: &ProviderError) -> bool {
        let latest = self.history.latest();
        if self.setup.observes() {
            return false;
        }
        if error.message.contains(STALE_THINKING) {
            let steps = (self.size.clearing.stale..=latest).flat_map(|it| self.history.entries(it));
            let cures = !self.edited.is_empty() || self.setup.adds_reader_to(&[""]);
            let cures = cures && steps.into_iter().any(|it| matches!(it.body, Body::Thinking(_)));
            if cures {
                self.size.drop_thinking(latest);
                self.first_stale_edit = 0;
            }
            return cures;
        }
        let verdict = classify_provider_error(error, None);
        verdict.action == ProviderErrorAction::Compact
            && self.size.overflowed(&self.setup, &self.history, verdict.prompt_tokens)
            && self.make_room(latest)
    }
}
