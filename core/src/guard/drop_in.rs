//! Finalizing in two steps, as kimi-code does: its deduplicator adds the reminder, and its budget
//! step later saves what is too long.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::finalizing::{Finalizing, Shortened, shorten};
use crate::content::{Measured, Patch, SentResult, has_media};
use crate::event::{Event, EventKind};
use crate::kimi::Spill;
use crate::preview::{Cut, Location, Origin};
use crate::settings::Settings;
use crate::step::Plan;
use crate::task::{StoreAnswer, TaskState};

/// What is left of a plan for the budget step.
#[derive(Debug, Serialize, Deserialize)]
pub struct DeferredCut {
    limit: usize,
    char_budget: Option<usize>,
    step_limit: Option<usize>,
    before: String,
    after: String,
}

impl Finalizing {
    /// Takes the cut out of the plan, if it has one, so that only the reminder is added.
    pub fn defer_cut(&mut self) -> Option<DeferredCut> {
        let Cut { limit, char_budget, step_limit } = self.plan.cut.take()?;
        let (before, after) = (self.plan.before.clone(), self.plan.after.clone());
        Some(DeferredCut { limit, char_budget, step_limit, before, after })
    }

    /// What the plan puts after the text.
    #[must_use]
    pub fn appended(&self) -> &str {
        &self.plan.after
    }
}

/// What a tool of kimi-code 2.1.0 says about its output, for when that is too long.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HostSpill {
    output_path: Option<String>,
    total_chars: Option<usize>,
    suffix: String,
}

/// The task of the budget step, for one result.
#[derive(Debug)]
pub struct Budgeting {
    settings: Arc<Settings>,
    origin: Origin,
    own: Measured,
    plan: Plan,
    spill: Option<HostSpill>,
}

/// What the budget step comes to.
#[derive(Debug, Default, Serialize)]
pub struct Budgeted {
    /// To apply to the tool's own output. With none, the result passes as it came.
    patches: Vec<Patch>,
    events: Vec<Event>,
}

impl Budgeting {
    /// `own` is the tool's own output. Without a `spill`, the host is 0.38.0, which leaves a result
    /// alone if it has media or cannot be saved.
    #[must_use]
    pub fn new(
        settings: Arc<Settings>,
        origin: Origin,
        own: SentResult,
        deferred: Option<DeferredCut>,
        spill: Option<HostSpill>,
    ) -> Self {
        let own = Measured::new(own.read(false), false);
        let rest_of_plan = |DeferredCut { limit, char_budget, step_limit, before, after }| Plan {
            cut: Some(Cut { limit, char_budget, step_limit }),
            before,
            after,
            ..Plan::default()
        };
        let mut plan = deferred.map_or_else(
            || {
                let cut = settings.cut_alone(&origin.tool_name, own.text(), own.returned.chars);
                Plan { cut, ..Plan::default() }
            },
            rest_of_plan,
        );
        plan.cut.take_if(|_| spill.is_none() && has_media(&own.result.output));
        Self { settings, origin, own, plan, spill }
    }

    /// Goes on, with the `answers` to what it was waiting for.
    pub fn advance(&self, answers: Vec<StoreAnswer>) -> TaskState<Budgeted> {
        let Self { settings, origin, own, plan, spill } = self;
        let Some(path) = spill.as_ref().and_then(|spill| spill.output_path.clone()) else {
            return shorten(settings, origin, plan, own.text(), answers)
                .map(|it| self.conclude(it));
        };
        // The tool has written its own file, so nothing is saved twice.
        let origin = Origin { args: String::new(), ..origin.clone() };
        let preview = plan.preview(settings, &origin, own.text(), &Location::Saved(path));
        TaskState::Done(self.conclude(Shortened::default().with_preview(
            preview,
            &origin,
            own.text(),
        )))
    }

    fn conclude(&self, shortened: Shortened) -> Budgeted {
        let Self { settings, origin, own, plan, spill } = self;
        let Shortened { preview, saved, save_error, mut events, .. } = shortened;
        // The `shortened` event is made again below, for what the model really gets.
        let preview = preview.inspect(|_| drop(events.pop()));
        let shown = match (preview, spill) {
            (Some(preview), None) if save_error.is_none() => preview,
            (Some(preview), Some(HostSpill { output_path, total_chars, suffix })) => Spill {
                text: own.text(),
                path: output_path.as_deref().or(saved.as_ref().map(|it| &*it.path)),
                printed_chars: total_chars.unwrap_or(own.returned.chars),
                is_tools_file: output_path.is_some(),
                // The deduplicator has put its reminder there too, for a host with its own step.
                suffix: suffix.strip_suffix(&plan.after).unwrap_or(suffix),
            }
            .render(settings, preview),
            _ => return Budgeted { patches: Vec::new(), events },
        };
        let event = EventKind::shortened(own.text(), &shown);
        events.push(Event::new(event, &origin.tool_name, &origin.tool_call_id));
        // The host makes a string of parts that are all text, and shows one text among media.
        let (output, text) = (&own.result.output, [&*plan.before, &shown, &plan.after].concat());
        let patches = if has_media(output) {
            Plan::default().carry_out(output, Some(&text)).patches
        } else {
            vec![Patch::replacing(text)]
        };
        Budgeted { patches, events }
    }
}
