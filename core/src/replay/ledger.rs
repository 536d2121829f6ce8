//! Sorts logged requests into conversations, and adds up each request once.

use std::collections::HashMap;
use std::sync::Arc;

use super::report::{ConversationReport, Cost, LoopStop, Report, Totals, add};
use super::steps::{self, LoggedStep};
use crate::conversation::{Forecast, Forecaster, Setup};
use crate::event::{Event, EventKind};
use crate::fields::Naming;
use crate::options::Options;
use crate::settings::Settings;
use crate::wire::{Json, RequestBody, RequestFormat};

pub(super) const NO_REQUEST: &str = "no request in a known format, and no line of a transcript";
const PARTIAL_HISTORY: &str = "the server keeps this request's history, so the log lacks it";

/// Where a request was found.
#[derive(Clone, Copy)]
pub(super) struct LogEntry<'a> {
    pub(super) file: &'a str,
    pub(super) line: u64,
    /// The conversation that it belongs to, if the log says so.
    pub(super) conversation: Option<usize>,
    /// It was rebuilt from a transcript, whose agent mends a history before sending it.
    pub(super) is_rebuilt: bool,
}

pub(super) struct Ledger {
    setup: Setup,
    paging: bool,
    report: Report,
    /// The conversation of each step that has been counted, by the step's key.
    counted: HashMap<u64, usize>,
}

impl Ledger {
    pub(super) fn new(window: Option<u64>, paging: bool) -> Result<Self, String> {
        let options = Options { max_context_tokens: window, ..Options::default() };
        let settings = Settings::new(options, Naming::Camel).map_err(|error| error.to_string())?;
        let report = Report { window, ..Report::default() };
        Ok(Self { setup: Setup::new(&Arc::new(settings)), paging, report, counted: HashMap::new() })
    }

    /// Counts the request, and the earlier ones that its history shows, unless they have been.
    /// Returns its conversation, or `None` if it has no messages.
    pub(super) fn add(
        &mut self,
        body: &Json<'_>,
        entry: LogEntry<'_>,
    ) -> Result<Option<usize>, String> {
        let format = entry.is_rebuilt.then_some(RequestFormat::Anthropic);
        let (_, history, info) = RequestBody::read(body, format, "").map_err(|_| NO_REQUEST)?;
        if info.server_keeps_history {
            return Err(PARTIAL_HISTORY.to_owned());
        }
        let mut steps = steps::split(&info.system, history);
        let (old_count, known) = self.recognize(&steps, entry);
        let new_steps = steps.split_off(old_count);
        if new_steps.is_empty() {
            return Ok(known);
        }
        let conversations = &mut self.report.conversations;
        let index = known.or(entry.conversation).unwrap_or(conversations.len());
        if index == conversations.len() {
            let (file, line, model) = (entry.file.to_owned(), entry.line, info.model.clone());
            conversations.push(ConversationReport { file, line, model, ..Default::default() });
        }

        let mut forecaster = Forecaster::new(&self.setup, info, self.paging);
        let old: Vec<_> = steps.into_iter().flat_map(|step| step.messages).collect();
        let mut tokens_before =
            if old.is_empty() { 0 } else { forecaster.next_request(old).given_tokens };
        for LoggedStep { key, messages } in new_steps {
            let mut forecast = forecaster.next_request(messages);
            forecast.is_mended &= !entry.is_rebuilt;
            self.count(index, &forecast, tokens_before);
            tokens_before = forecast.given_tokens;
            self.counted.insert(key, index);
        }
        Ok(Some(index))
    }

    /// How many of `steps` have been counted, and for which conversation.
    fn recognize(&self, steps: &[LoggedStep], entry: LogEntry<'_>) -> (usize, Option<usize>) {
        let mut latest_first = steps.iter().enumerate().rev();
        match latest_first.find_map(|(at, step)| Some((at, *self.counted.get(&step.key)?))) {
            None => (0, None),
            // Many conversations may open alike, and that one has gone another way.
            Some((0, index))
                if steps.len() > 1
                    && entry.conversation != Some(index)
                    && self.report.conversations[index].totals.requests > 1 =>
            {
                (0, None)
            }
            Some((at, index)) => (at.saturating_add(1), Some(index)),
        }
    }

    /// `tokens_before` is the size of the request before, as it was recorded.
    fn count(&mut self, index: usize, forecast: &Forecast, tokens_before: u64) {
        let Report { window, conversations, total, .. } = &mut self.report;
        let ConversationReport { totals, stops, .. } = &mut conversations[index];
        let unguarded = Cost::of(forecast.given_tokens, tokens_before, *window);
        let mut request = Totals { requests: 1, unguarded, ..Totals::default() };
        if let Some(stop) = stops.last_mut().filter(|_| forecast.is_past_stop) {
            add(&mut stop.requests_saved, 1);
            request.requests_saved = 1;
        } else {
            let reminder = forecast.events.iter().rfind(|event| is_reminder(event));
            request.guarded = Cost::of(forecast.tokens, forecast.cached_tokens, *window);
            request.requests_reminded = reminder.is_some().into();
            request.requests_mended = forecast.is_mended.into();
            request.loops = forecast.stop.is_some().into();
            stops.extend(forecast.stop.map(|stop| LoopStop {
                tool_name: reminder.map(|event| event.tool_name.clone()).unwrap_or_default(),
                pattern: stop.pattern,
                last_request: totals.requests.saturating_add(1),
                requests_saved: 0,
            }));
        }
        totals.add(request);
        total.add(request);
    }

    pub(super) fn into_report(self, skipped_lines: u64) -> Report {
        Report { skipped_lines, ..self.report }
    }
}

const fn is_reminder(event: &Event) -> bool {
    matches!(event.kind, EventKind::Repeat { level: 1.., .. })
}
