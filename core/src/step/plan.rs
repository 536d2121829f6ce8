//! What is to be done to one result.

use serde::Serialize;

use super::reminder::Reminder;
use crate::error::Error;
use crate::event::{Event, EventKind};
use crate::fields::Naming;
use crate::loops::{Pattern, Verdict};
use crate::offload::Cut;
use crate::options::Placement;
use crate::settings::Settings;
use crate::text::char_count;

/// The edits that turn a tool's result into the model's, in the order of the fields.
///
/// **The order is the point:** the cut is decided on the tool's own output, exactly that is saved,
/// and the reminder is added to the preview, so no cut can take it off.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
#[non_exhaustive]
pub struct Plan {
    /// The call did not run, and its result is an error with this text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<&'static str>,
    /// The text is to be saved and replaced by a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    /// The text fits, and is to lose colour codes, redraws and bytes that are not text.
    pub clean: bool,
    /// To put before the text.
    pub before: String,
    /// To put after the text.
    pub after: String,
    /// The reminder that one of those holds, unless the caller delivers it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reminder: Option<Reminder>,
    /// The guard stops the turn.
    pub stop_turn: bool,
    /// To report.
    pub events: Vec<Event>,
}

impl Plan {
    /// The plan for a host that counts repeats itself.
    ///
    /// # Errors
    /// If `repeat_count` is not a whole number, 1 or more.
    pub fn for_count(
        settings: &Settings,
        names: (&str, &str),
        chars: usize,
        repeat_count: &serde_json::Value,
        naming: Naming,
    ) -> Result<Self, Error> {
        Self::for_text(settings, names, (chars, ""), repeat_count, naming)
    }

    /// As [`Plan::for_count`], with a sample such as [`Turn::weigh`](super::Turn::weigh) takes.
    #[doc(hidden)]
    pub fn for_text(
        settings: &Settings,
        (tool_name, tool_call_id): (&str, &str),
        (chars, sample): (usize, &str),
        repeat_count: &serde_json::Value,
        naming: Naming,
    ) -> Result<Self, Error> {
        let count =
            crate::fields::count(repeat_count).filter(|&count| count > 0).ok_or_else(|| {
                let got = crate::fields::quoted(repeat_count);
                Error::invalid_option(
                    &naming.spell("repeatCount"),
                    "a whole number, 1 or more",
                    got,
                )
            })?;
        let verdict = settings.repeats.ladder.verdict(Pattern::SameCall, count);
        let mut size = settings.weighed(settings.size_for(tool_name), sample);
        size.chars = chars;
        let mut plan = Self { stop_turn: verdict.stop, ..Self::default() };
        plan.remind(settings, verdict, tool_name, chars);
        plan.report(verdict, verdict.stop, (tool_name, tool_call_id));
        Ok(plan.with_cut(settings, settings.cut_if_over(size), (tool_name, tool_call_id)))
    }

    /// Whether the result passes as it is, with nothing to report.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        let edits = self.cut.is_some() || self.clean || self.reminder.is_some();
        !edits && self.events.is_empty() && !self.stop_turn
    }

    /// Completes the plan. Under `observe` only its events are left.
    pub(super) fn with_cut(
        self,
        settings: &Settings,
        cut: Option<Cut>,
        (tool_name, tool_call_id): (&str, &str),
    ) -> Self {
        if !settings.observe {
            let clean = settings.clean_output && cut.is_none() && self.refusal.is_none();
            return Self { cut, clean, ..self };
        }
        let mut events = self.events;
        events.extend(cut.map(|cut| Event::new(cut.withheld(), tool_name, tool_call_id)));
        Self { events, ..Self::default() }
    }

    pub(crate) fn remind(
        &mut self,
        settings: &Settings,
        verdict: Verdict,
        tool: &str,
        chars: usize,
    ) {
        self.reminder = Reminder::new(verdict, tool, settings.reminders.as_ref());
        let Some(Reminder { text, .. }) = &self.reminder else { return };
        let suffix = format!("\n\n{text}");
        let fits = chars.saturating_add(char_count(&suffix)) <= settings.max_chars();
        match settings.placement.unwrap_or(if fits {
            Placement::Append
        } else {
            Placement::Prepend
        }) {
            Placement::Prepend => self.before = format!("{text}\n\n"),
            Placement::Append => self.after = suffix,
            Placement::Separate => {}
        }
    }

    pub(super) fn report(&mut self, verdict: Verdict, is_new_stop: bool, (name, id): (&str, &str)) {
        let Verdict { pattern, count, level, stop } = verdict;
        let repeat = EventKind::Repeat { pattern, count, level, stop_turn: stop };
        let stop = is_new_stop.then_some(EventKind::Stop { pattern, count });
        let kinds = (count > 1).then_some(repeat).into_iter().chain(stop);
        self.events.extend(kinds.map(|kind| Event::new(kind, name, id)));
    }
}

impl Cut {
    /// What is reported in its place under `observe`.
    pub(crate) fn withheld(self) -> EventKind {
        let reason =
            format!("without observe, its {} characters would have been saved", self.chars);
        EventKind::PassedThrough { reason }
    }
}
