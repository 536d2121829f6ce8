//! What the requests of a recorded history would have come to. It writes no edits, so each request
//! costs only as much as it adds.

use serde_json::{Value, json};

use super::entry::EntryKind;
use super::layout::Shown;
use super::mending::may_mend;
use super::meter;
use super::planner::Planner;
use super::{Conversation, Message, RequestInfo, RequestSize, Setup, Stop};
use crate::event::{Event, EventKind};
use crate::store::SavedOutputTool;
use crate::tokens::TokenCounter;

/// What the guard would do with one request.
#[derive(Debug)]
pub(crate) struct Forecast {
    /// As it was recorded.
    pub(crate) given_tokens: u64,
    /// As it would be sent.
    pub(crate) tokens: u64,
    /// Of those, the start that a provider would have in its cache from the request before.
    pub(crate) cached_tokens: u64,
    pub(crate) stop: Option<Stop>,
    /// The stop came earlier in its turn, so it would not be sent at all.
    pub(crate) is_past_stop: bool,
    pub(crate) is_mended: bool,
    /// What is new in it.
    pub(crate) events: Vec<Event>,
}

#[derive(Debug)]
pub(crate) struct Forecaster {
    conversation: Conversation,
    messages: usize,
    given_tokens: u64,
    /// Of the last request: its tokens, whether it had a stop, and how it showed each entry.
    tokens: u64,
    is_stopped: bool,
    shown: Vec<Shown>,
    /// The latest entry that providers would refuse.
    last_fault: Option<usize>,
}

impl Forecaster {
    /// `setup` must write no files.
    pub(crate) fn new(setup: &Setup, mut info: RequestInfo, adds_reader: bool) -> Self {
        let counter = TokenCounter::for_model(&info.model);
        let given: RequestSize =
            [&info.system, &info.tools].map(|it| RequestSize::of(counter, it)).into_iter().sum();
        if let (true, Value::Array(tools)) = (adds_reader, &mut info.tools) {
            let SavedOutputTool { name, description, parameters, .. } = SavedOutputTool::new();
            tools.push(
                json!({ "name": name, "description": description, "parameters": parameters }),
            );
        }
        let mut conversation = Conversation::new(setup);
        conversation.catch_up(0, Vec::new(), info);
        Self {
            conversation,
            messages: 0,
            given_tokens: given.tokens,
            tokens: 0,
            is_stopped: false,
            shown: Vec::new(),
            last_fault: None,
        }
    }

    /// For the request that adds `messages` to the last.
    pub(crate) fn next_request(&mut self, messages: Vec<Message>) -> Forecast {
        let unchanged = self.messages;
        self.messages = unchanged.saturating_add(messages.len());
        self.conversation.catch_up(unchanged, messages, self.conversation.info.clone());

        let Conversation { planner, history, .. } = &mut self.conversation;
        let tokens = planner.meter(history).total.tokens;
        let events: Vec<_> = planner.events.drain(..).map(|(_, event)| event).collect();
        let (stop, first_new) = (planner.counter.stop(), self.shown.len());
        let mut cached_tokens = self.tokens;
        if events.iter().any(|event| matches!(event.kind, EventKind::Cleared { .. })) {
            let pairs = self.shown.drain(..).zip(&planner.layout.shown);
            let kept = pairs.take_while(|(before, now)| before == *now).count();
            let changed: RequestSize = planner.meter(history).sizes[kept..].iter().copied().sum();
            cached_tokens = cached_tokens.min(tokens.saturating_sub(changed.tokens));
        }
        self.shown.extend(&planner.layout.shown[self.shown.len()..]);

        for index in first_new..self.shown.len() {
            self.given_tokens = self.given_tokens.saturating_add(self.given_size(index).tokens);
            self.last_fault = self.is_faulty(index).then_some(index).or(self.last_fault);
        }
        let is_past_stop = stop.is_some() && self.is_stopped;
        (self.tokens, self.is_stopped) = (tokens, stop.is_some());
        let is_mended = self.last_fault.is_some_and(|index| self.shown[index] != Shown::Folded);
        Forecast {
            given_tokens: self.given_tokens,
            tokens,
            cached_tokens,
            stop,
            is_past_stop,
            is_mended,
            events,
        }
    }

    /// What the entry at `index` takes when it is whole, and has no reminder.
    fn given_size(&self, index: usize) -> RequestSize {
        let Conversation { planner: Planner { rules, .. }, history, .. } = &self.conversation;
        let own = match &history.entries[index].kind {
            EntryKind::User(user) => RequestSize::of(rules.token_counter, &user.content),
            EntryKind::Result(result) if !result.is_hosted() && result.has_media => {
                RequestSize::of(rules.token_counter, &result.own.output)
            }
            EntryKind::Result(result) if !result.is_hosted() => {
                RequestSize::of_text(rules.token_counter, result.text())
            }
            _ => return meter::measure(rules, history, index, Shown::Whole),
        };
        own.plus(RequestSize::FRAME)
    }

    fn is_faulty(&self, index: usize) -> bool {
        let history = &self.conversation.history;
        let step = history.entries[index].step;
        let may_mend = may_mend(&self.conversation.planner.rules, history, step);
        match &history.entries[index].kind {
            EntryKind::Call { has_invalid_args: true, .. } => true,
            EntryKind::Result(result) => may_mend && result.call.is_none(),
            _ => may_mend && history.step(step).unanswered.iter().any(|(call, _)| *call == index),
        }
    }
}
