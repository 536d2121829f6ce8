//! One model of a conversation, for the adapters and the wire guard.
//!
//! It is told the history ([`Conversation::catch_up`]), says how the next request differs from that
//! ([`Conversation::before_request`]), and rules on the reply ([`Conversation::after_reply`]).
//! Each step of the history goes through the same stages, in order:
//!
//! | stage | file | decides |
//! | --- | --- | --- |
//! | read | `history.rs` | which step each part belongs to, and which call each result answers |
//! | read back | `read_back.rs` | the page for a call to `read_saved_output` |
//! | count | `counting.rs` | whether it is a repeat, its reminder, and the stop |
//! | lay out | `layout.rs` | whether a result is first shown whole |
//! | make room | `batch.rs` | what goes, if the request that ends here would not fit |
//!
//! `render.rs` then writes those decisions as edits. These always hold:
//!
//! 1. The caller's history is never changed, so it holds every output whole.
//! 2. What is decided at a step follows from the steps up to it. So each request begins with the
//!    one before, in any process, until a batch is cleared or the limits change.
//! 3. Nothing is hidden that the model cannot read back, unless it could not be sent.
//! 4. A request that we have edited comes back unchanged from a second guard.
//!
//! A conversation that is kept between requests only saves work, and remembers the steps that its
//! host has since compacted away.

#![allow(missing_docs, reason = "only the bindings see it")]

mod batch;
mod cache;
mod clearing;
mod counting;
mod edits;
mod entry;
mod forecast;
mod history;
mod identity;
mod input;
mod layout;
mod markup;
mod mending;
mod meter;
mod notes;
mod placeholder;
mod planner;
mod read_back;
mod render;
mod reply;
mod result;
mod rewrite;
mod saving;
mod setup;
mod size;
mod stand_in;

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use cache::Cache;
pub use edits::{AddedResult, Change, Edit, RequestEdits, Stop};
pub(crate) use forecast::{Forecast, Forecaster};
pub use identity::Mark;
pub use input::{Call, CallResult, Message, Part, Reply, RequestInfo, Thinking};
pub use reply::{CallDecision, Ruling};
pub use setup::Setup;
pub use size::{Limits, RequestSize};

use crate::call::cap::ContextUsage;
use crate::event::{Event, EventKind};
use crate::task::{StoreAnswer, TaskState};
use counting::AfterStop;
use entry::EntryKind;
use history::History;
use layout::Shown;
use planner::Planner;
use rewrite::Rewrite;
use saving::Saver;
use setup::{ReadBack, RequestRules};

/// A conversation, as far as it has been told.
#[derive(Debug)]
pub struct Conversation {
    setup: Setup,
    info: RequestInfo,
    limits: Limits,
    history: History,
    planner: Planner,
    /// Why a text could not be saved for this request, by its name.
    failed_saves: HashMap<String, String>,
    /// A save has failed that the model's reader depends on.
    saves_fail: bool,
    /// Events for the next request that belong to no step.
    problems: Vec<Event>,
    /// The latest request, while the history stays as it is.
    sent: Option<SentRequest>,
}

#[derive(Debug)]
struct SentRequest {
    events: Vec<Event>,
    /// Its size before the limits changed, if they have.
    size: Option<RequestSize>,
}

impl Conversation {
    #[must_use]
    pub fn new(setup: &Setup) -> Self {
        let (info, limits) = Default::default();
        Self {
            planner: Planner::new(RequestRules::new(setup, &info, limits, false)),
            setup: setup.clone(),
            info,
            limits,
            history: History::new(),
            failed_saves: HashMap::new(),
            saves_fail: false,
            problems: Vec::new(),
            sent: None,
        }
    }

    /// The history is now its first `unchanged` messages as before, and then `messages`.
    pub fn catch_up(&mut self, unchanged: usize, messages: Vec<Message>, info: RequestInfo) {
        let (history, settings) = (&mut self.history, self.setup.settings());
        let rewrite = Rewrite::of(history.truncate(unchanged));
        let (kept_entries, reopened) = (history.entries.len(), history.latest());
        for message in messages {
            history.push(message, settings);
        }
        history.pair_from(reopened, info.needs_results_first);
        if rewrite.carry_over(&mut history.entries[kept_entries..], settings.max_chars) {
            self.planner.counter.turn.forget();
        }
        let last_kept_step_grew = history.step_range(reopened).end > kept_entries;
        self.planner.take_back_from(if last_kept_step_grew { 0 } else { kept_entries });
        self.planner.set_preamble(&info);
        self.info = info;
        self.sent = None;
        self.failed_saves.clear();
        self.update_rules();
    }

    /// [`Conversation::catch_up`], with each part and the info as JSON text. What cannot be read
    /// goes on as it is, with an event.
    pub fn catch_up_json(&mut self, unchanged: usize, messages: Vec<Vec<String>>, info: &str) {
        let mut events = Vec::new();
        let mut read_part = |json: String| {
            let part = read_json("a part of a message", &json, &mut events);
            part.unwrap_or(Part::Pin)
        };
        let messages = messages.into_iter().map(|it| it.into_iter().map(&mut read_part).collect());
        let messages = messages.collect();
        let info = read_json("the request", info, &mut events).unwrap_or_default();
        self.catch_up(unchanged, messages, info);
        self.problems.append(&mut events);
    }

    /// Holds the requests to what a server's refusals have shown.
    pub fn set_limits(&mut self, limits: Limits) {
        if limits == self.limits {
            return;
        }
        if self.sent.as_ref().is_some_and(|sent| sent.size.is_none()) {
            let size = self.size();
            self.sent.iter_mut().for_each(|sent| sent.size = Some(size));
        }
        self.limits = limits;
        self.update_rules();
    }

    /// Says that a tool choice of "none" is not to be sent in this request.
    pub const fn allow_calls(&mut self) {
        self.info.calls_stay_allowed = true;
    }

    fn update_rules(&mut self) {
        let rules = RequestRules::new(&self.setup, &self.info, self.limits, self.saves_fail);
        self.planner.set_rules(rules, &mut self.history);
    }

    /// Says how the next request differs from the history. If it waits for the caller's store, call
    /// it again with the `answers`.
    pub fn before_request(&mut self, answers: Vec<StoreAnswer>) -> TaskState<RequestEdits> {
        for answer in answers {
            let name = answer.name.clone();
            match answer.into_path() {
                Ok(path) => self.setup.stored_paths.insert(name, path, 0),
                Err(why) => drop(self.failed_saves.insert(name, why)),
            }
        }
        self.planner.advance(&mut self.history);
        let Planner { rules, layout, .. } = &self.planner;
        let saver = Saver::new(&self.setup, rules, &mut self.failed_saves);
        let rendered = render::render(rules, &self.history, layout, saver);
        if rules.read_back == ReadBack::Files && !self.failed_saves.is_empty() {
            // The paths would lead nowhere, so the request is planned as for a model with no reader.
            let events = rendered.events.into_iter().map(|(_, event)| event);
            self.problems
                .extend(events.filter(|it| matches!(it.kind, EventKind::SaveFailed { .. })));
            self.saves_fail = true;
            self.update_rules();
            return self.before_request(Vec::new());
        }
        if !rendered.waiting.is_empty() {
            return TaskState::Waiting(rendered.waiting);
        }
        let mut request = self.sort_events(rendered.events);
        if self.setup.observes() {
            for event in request.events.iter_mut().chain(&mut request.earlier_events) {
                if let EventKind::Shortened { chars_before, .. } = event.kind {
                    event.kind = EventKind::not_shortened(chars_before);
                }
            }
        } else {
            let counter = &self.planner.counter;
            request.edits = rendered.edits;
            request.stop = counter.stop();
            request.forbids_calls = request.stop.is_some() && !self.info.calls_stay_allowed;
            request.is_past_stop = counter.after_stop == Some(AfterStop::Ignored);
        }
        TaskState::Done(request)
    }

    /// Parts the events that are new in this request from the earlier ones. A second try at a
    /// request tells only what the first did not.
    fn sort_events(&mut self, rendered: Vec<(usize, Event)>) -> RequestEdits {
        let mut events = std::mem::take(&mut self.planner.events);
        events.extend(rendered);
        events.sort_by_key(|(step, _)| *step);
        let first_new = events.partition_point(|(step, _)| *step < self.history.latest());
        let mut earlier_events: Vec<_> = events.into_iter().map(|(_, event)| event).collect();
        let mut events = earlier_events.split_off(first_new);
        self.problems.retain(|problem| !events.contains(problem));
        events.append(&mut self.problems);
        let mut told = Vec::new();
        if let Some(sent) = self.sent.take() {
            if let Some(before) = sent.size {
                events.retain(|event| !matches!(event.kind, EventKind::Cleared { .. }));
                let after = self.size();
                events.extend((after != before).then(|| planner::cleared(before, after)));
            }
            events.retain(|event| !sent.events.contains(event));
            (told, earlier_events) = (sent.events, Vec::new());
        }
        told.extend(events.iter().cloned());
        self.sent = Some(SentRequest { events: told, size: None });
        RequestEdits { events, earlier_events, ..RequestEdits::default() }
    }

    /// Takes the reply to the last request.
    pub fn after_reply(&mut self, reply: &Reply) -> Ruling {
        self.planner.advance(&mut self.history);
        if let Some(tokens) = reply.input_tokens.filter(|&tokens| tokens > 0) {
            self.planner.note_reported_tokens(tokens);
        }
        let may_refuse = self.info.calls_stay_allowed && !self.info.cannot_refuse_calls;
        let ruling = self.planner.counter.rule_on(reply, may_refuse);
        if !self.setup.observes() {
            return ruling;
        }
        let withheld = ruling.decisions.iter().filter_map(CallDecision::event).cloned();
        let events = ruling.events.into_iter().chain(withheld).collect();
        Ruling {
            decisions: vec![CallDecision::Run; reply.calls.len()],
            events,
            ..Ruling::default()
        }
    }

    /// The page that the arguments of a call to `read_saved_output` ask for, if the history holds it.
    pub fn read_saved_output(&mut self, args: &Value) -> Option<String> {
        self.planner.advance(&mut self.history);
        let Planner { rules, layout, .. } = &self.planner;
        Some(read_back::read(rules, &self.history, layout, args)?.text.to_string())
    }

    /// What the next request takes, by our best guess at the provider's count.
    pub fn size(&mut self) -> RequestSize {
        let meter = self.planner.meter(&mut self.history);
        meter.calibrated(meter.total)
    }

    /// The size of the next request for its cap, which errs high.
    pub fn usage(&mut self) -> ContextUsage {
        self.planner.meter(&mut self.history).usage()
    }

    /// The bytes of the users' and the tools' own text in the next request, which any server must
    /// read. 0 if the server holds or drops a part of the history.
    pub fn plain_bytes(&mut self) -> u64 {
        self.planner.advance(&mut self.history);
        let layout = &self.planner.layout;
        if self.info.server_keeps_history
            || self.info.server_clears_results
            || layout.first_in_view > 0
        {
            return 0;
        }
        let whole =
            self.history.entries.iter().zip(&layout.shown).filter(|it| *it.1 == Shown::Whole);
        // Padding takes few tokens, so a run of one byte counts once.
        let runs = |text: &str| text.as_bytes().chunk_by(|a, b| a == b).count();
        let bytes = whole.map(|(entry, _)| match &entry.kind {
            EntryKind::User(user) => runs(&user.words),
            EntryKind::Result(result) if result.may_change() => runs(result.text()),
            _ => 0,
        });
        bytes.sum::<usize>() as u64
    }

    #[must_use]
    pub const fn setup(&self) -> &Setup {
        &self.setup
    }

    #[must_use]
    pub const fn server_keeps_history(&self) -> bool {
        self.info.server_keeps_history
    }

    /// How many steps the history has, with the opening.
    #[must_use]
    pub const fn steps(&self) -> usize {
        self.history.latest().saturating_add(1)
    }

    /// The same for every request of this conversation, and for any that opens with the same words.
    #[must_use]
    pub fn id(&self) -> String {
        identity::id(&self.history)
    }

    #[must_use]
    pub fn mark(&self) -> Mark {
        Mark::of(&self.history)
    }

    /// Whether this is the conversation of `mark`, at that point or later.
    #[must_use]
    pub fn continues(&self, mark: &Mark) -> bool {
        mark.is_continued_by(&self.history)
    }
}

fn read_json<T: DeserializeOwned>(what: &str, json: &str, events: &mut Vec<Event>) -> Option<T> {
    let passed =
        |why| EventKind::PassedThrough { reason: format!("{what} could not be read: {why}") };
    serde_json::from_str(json).map_err(|why| events.push(passed(why).into())).ok()
}
