//! What is to be done to one result, and the one place where it is done.

use serde_json::Value;

use super::reminder::Reminder;
use crate::content::Edited;
use crate::event::{Event, EventKind};
use crate::loops::{Pattern, Verdict};
use crate::options::Placement;
use crate::preview::{Cut, Location, Origin, preview};
use crate::settings::Settings;
use crate::text::char_count;

/// The edits that turn a tool's result into the model's, in the order of the fields.
///
/// **The order is the point:** the cut is decided on the tool's own output, exactly that is saved,
/// and the reminder is added to the preview, so no cut can take it off.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Plan {
    /// The call did not run, and its result is an error with this text.
    pub(crate) refusal: Option<&'static str>,
    /// The text is to be saved and replaced by a preview.
    pub(crate) cut: Option<Cut>,
    /// The text fits, and is to lose colour codes, redraws and bytes that are not text.
    pub(crate) clean: bool,
    /// To put before the text.
    pub(crate) before: String,
    /// To put after the text.
    pub(crate) after: String,
    /// The reminder that one of those holds, unless the caller delivers it.
    pub(crate) reminder: Option<Reminder>,
    /// The guard stops the turn.
    pub(crate) stop_turn: bool,
    /// To report.
    pub(crate) events: Vec<Event>,
}

impl Plan {
    /// The plan for a host that counts repeats itself. The result has so many `chars` of `text`.
    pub(crate) fn for_count(
        settings: &Settings,
        origin: &Origin,
        (text, chars): (&str, usize),
        repeat_count: u64,
    ) -> Self {
        let names @ (tool, _) = (&*origin.tool_name, &*origin.tool_call_id);
        let verdict = settings.repeats.ladder.verdict(Pattern::SameCall, repeat_count);
        let mut plan = Self { stop_turn: verdict.stop, ..Self::default() };
        plan.remind(settings, verdict, tool, chars);
        plan.report(verdict, verdict.stop, names);
        plan.with_cut(settings, settings.cut_alone(tool, text, chars), names, chars)
    }

    /// What is to stand in for `text`, whose whole is at `location`. `None` if it is to stay.
    pub(crate) fn preview(
        &self,
        settings: &Settings,
        origin: &Origin,
        text: &str,
        location: &Location,
    ) -> Option<String> {
        let mut cut = self.cut?;
        let write = |cut| preview(&settings.preview, origin, cut, text, location);
        let mut shown = write(cut);
        if cut.step_limit.is_none() || matches!(location, Location::Reread(_)) {
            return Some(shown);
        }
        // A result that would pass alone is hidden only if that saves half of its tokens.
        let tokens = |text: &str| settings.preview.counter.text(text);
        let half = tokens(text) / 2;
        while tokens(&shown) > half {
            let chars = char_count(&shown);
            cut.char_budget = Some(chars.saturating_sub(chars / 5));
            shown = Some(write(cut)).filter(|shorter| char_count(shorter) < chars)?;
        }
        Some(shown)
    }

    /// The model's form of a tool's `output`, given what [`Plan::preview`] returned for its text.
    pub(crate) fn carry_out<'a>(&self, output: &'a Value, preview: Option<&str>) -> Edited<'a> {
        let own = Edited::new(output);
        let shown = match preview {
            Some(preview) => own.replace_text(preview),
            None if self.clean => own.clean(),
            None => own,
        };
        shown.surround(&self.before, &self.after)
    }

    /// Completes the plan. Under `observe` only its events are left.
    pub(super) fn with_cut(
        self,
        settings: &Settings,
        cut: Option<Cut>,
        (tool_name, tool_call_id): (&str, &str),
        chars: usize,
    ) -> Self {
        if !settings.observe {
            let clean = settings.clean_output && cut.is_none() && self.refusal.is_none();
            return Self { cut, clean, ..self };
        }
        let mut events = self.events;
        events.extend(
            cut.map(|_| Event::new(EventKind::not_shortened(chars), tool_name, tool_call_id)),
        );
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
        let fits = chars.saturating_add(char_count(&suffix)) <= settings.max_chars;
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
