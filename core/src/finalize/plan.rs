//! What is to be done to one result.

use serde::Serialize;

use super::event::{Event, EventKind};
use super::reminder::Reminder;
use crate::error::Error;
use crate::fields::Naming;
use crate::offload::Cut;
use crate::options::Placement;
use crate::repeats::{Pattern, Verdict};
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
        (tool_name, tool_call_id): (&str, &str),
        chars: usize,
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
        let mut plan = Self { cut: settings.cut_alone(chars), ..Self::default() };
        plan.remind(settings, verdict, tool_name, chars);
        plan.report(verdict, tool_name, tool_call_id);
        plan.stop_turn = verdict.stop;
        Ok(plan)
    }

    /// Whether the result passes as it is, with nothing to report.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.cut.is_none() && self.reminder.is_none() && self.events.is_empty() && !self.stop_turn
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

    pub(super) fn report(&mut self, verdict: Verdict, tool_name: &str, tool_call_id: &str) {
        let Verdict { pattern, count, level, stop } = verdict;
        if count > 1 {
            let kind = EventKind::Repeat { pattern, count, level, stop_turn: stop };
            self.events.push(Event::new(kind, tool_name, tool_call_id));
        }
    }
}
