//! What a replay found, as a table or as JSON.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::loops::Pattern;

/// Anthropic's prices for a token that is read from the cache and for one that is written to it, in
/// hundredths of an input token.
const CACHE_READ_PRICE: u64 = 10;
const CACHE_WRITE_PRICE: u64 = 125;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    pub(super) window: Option<u64>,
    pub(super) conversations: Vec<ConversationReport>,
    pub(super) total: Totals,
    pub(super) skipped_lines: u64,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ConversationReport {
    /// Where it was first seen.
    pub(super) file: String,
    pub(super) line: u64,
    pub(super) model: String,
    #[serde(flatten)]
    pub(super) totals: Totals,
    pub(super) stops: Vec<LoopStop>,
}

/// A loop that the guard would have ended.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LoopStop {
    pub(super) tool_name: String,
    pub(super) pattern: Pattern,
    /// The conversation's request, from 1, that would have been the turn's last.
    pub(super) last_request: u64,
    /// How many more the turn took.
    pub(super) requests_saved: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Totals {
    pub(super) requests: u64,
    pub(super) loops: u64,
    pub(super) requests_saved: u64,
    pub(super) requests_reminded: u64,
    pub(super) requests_mended: u64,
    pub(super) unguarded: Cost,
    pub(super) guarded: Cost,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Cost {
    peak_tokens: u64,
    /// In input tokens at their full price.
    bill: u64,
    requests_over_window: u64,
}

impl Cost {
    /// Of one request, whose first `cached` tokens the provider has seen.
    pub(super) fn of(tokens: u64, cached: u64, window: Option<u64>) -> Self {
        let read = cached.min(tokens).saturating_mul(CACHE_READ_PRICE);
        let written = tokens.saturating_sub(cached).saturating_mul(CACHE_WRITE_PRICE);
        Self {
            peak_tokens: tokens,
            bill: read.saturating_add(written).div_ceil(100),
            requests_over_window: window.is_some_and(|window| tokens > window).into(),
        }
    }

    fn add(&mut self, other: Self) {
        self.peak_tokens = self.peak_tokens.max(other.peak_tokens);
        add(&mut self.bill, other.bill);
        add(&mut self.requests_over_window, other.requests_over_window);
    }
}

impl Totals {
    pub(super) fn add(&mut self, other: Self) {
        add(&mut self.requests, other.requests);
        add(&mut self.loops, other.loops);
        add(&mut self.requests_saved, other.requests_saved);
        add(&mut self.requests_reminded, other.requests_reminded);
        add(&mut self.requests_mended, other.requests_mended);
        self.unguarded.add(other.unguarded);
        self.guarded.add(other.guarded);
    }

    fn cells(&self) -> [String; HEADINGS.len()] {
        let Self { requests, loops, requests_reminded, requests_mended, .. } = *self;
        let (without, with) = (self.unguarded, self.guarded);
        let (peak, guarded_peak) = (without.peak_tokens, with.peak_tokens);
        [
            requests,
            loops,
            requests_reminded,
            requests_mended,
            peak,
            guarded_peak,
            without.bill,
            with.bill,
        ]
        .map(grouped)
    }
}

pub(super) const fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

const HEADINGS: [&str; 8] =
    ["requests", "loops", "reminded", "mended", "peak", "with guard", "bill", "with guard"];

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // No conversation's figure is larger than the total's.
        let total = self.total.cells();
        let mut row = |cells: [String; HEADINGS.len()], name: &str| {
            for ((cell, heading), widest) in cells.iter().zip(HEADINGS).zip(&total) {
                write!(f, "{cell:>0$}  ", heading.len().max(widest.len()))?;
            }
            writeln!(f, "{name}")
        };
        row(HEADINGS.map(String::from), "conversation")?;
        for (conversation, number) in self.conversations.iter().zip(1..) {
            row(conversation.totals.cells(), &conversation.name(number))?;
        }
        row(total.clone(), "total")?;
        self.write_loops(f)?;
        self.write_summary(f)
    }
}

impl Report {
    fn write_loops(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.total.loops > 0 {
            writeln!(f, "\nLoops that would have been stopped:")?;
        }
        for (conversation, number) in self.conversations.iter().zip(1..) {
            for LoopStop { tool_name, last_request, requests_saved, .. } in &conversation.stops {
                let what = if tool_name.is_empty() { "a reply" } else { &printable(tool_name) };
                writeln!(
                    f,
                    "  {}: {what} repeats. The turn would have ended at request {}, and took {} more.",
                    conversation.name(number),
                    grouped(*last_request),
                    grouped(*requests_saved),
                )?;
            }
        }
        Ok(())
    }

    fn write_summary(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Totals { loops, requests_saved, unguarded, guarded, .. } = self.total;
        let mut line = |label: &str, value: String| writeln!(f, "{label}: {value}");
        line("\nConversations", grouped(self.conversations.len() as u64))?;
        line("Loops stopped", grouped(loops))?;
        line("Requests saved", grouped(requests_saved))?;
        if let Some(window) = self.window {
            let [without, with] = [unguarded, guarded].map(|it| grouped(it.requests_over_window));
            let label = format!("Requests over {} tokens", grouped(window));
            line(&label, format!("{without}, and {with} with the guard"))?;
        }
        let percent = guarded.bill.saturating_mul(100).saturating_add(unguarded.bill / 2);
        if let Some(percent) = percent.checked_div(unguarded.bill) {
            line("Bill with the guard", format!("{percent}%"))?;
        }
        if self.skipped_lines > 0 {
            line("Lines skipped", grouped(self.skipped_lines))?;
        }
        writeln!(
            f,
            "Sizes are estimated input tokens. The bill prices a cached one at 0.1, and a new one at 1.25."
        )
    }
}

impl ConversationReport {
    /// Several may begin on one line.
    fn name(&self, number: u64) -> String {
        format!("#{number} {}:{}", printable(&self.file), self.line)
    }
}

/// A name from a log must not reach the terminal as a command.
pub(super) fn printable(name: &str) -> String {
    name.replace(char::is_control, "?")
}

/// With a comma between its thousands.
pub(super) fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
