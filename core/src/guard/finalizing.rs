//! One result on its way to the model: saved if it is too long, and then edited as its plan says.

use std::cell::{LazyCell, RefCell};
use std::sync::Arc;

use once_cell::race::OnceBox;
use serde::Serialize;
use serde_json::Value;

use crate::content::{Measured, Patch, SentResult, ToolCall, ToolResult, args_text};
use crate::error::Error;
use crate::event::{Event, EventKind};
use crate::fields::{self, Naming};
use crate::options::Options;
use crate::preview::{Location, Origin};
use crate::settings::Settings;
use crate::step::{Plan, Reminder};
use crate::store::{self, Saved};
use crate::task::{self, StoreAnswer, StoreRequest, TaskState};

/// A result as the model is to get it, and what was done to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finalized {
    /// What the model gets.
    pub result: ToolResult,
    /// The turn is to end after this step.
    pub stop_turn: bool,
    /// The reminder, which is also in `result` unless its placement is separate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reminder: Option<Reminder>,
    /// Where the whole output is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
    /// Why it could not be saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub save_error: Option<String>,
    /// The digest of the tool's own output, if that was replaced by a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// Finalizes one result for a host that counts repeats itself. `repeat_count` is 1 for a new call.
///
/// ```
/// use turnguard::{Options, ToolCall, ToolResult, finalize_tool_result};
///
/// let call = ToolCall::new("call_1", "Bash", r#"{"command": "ls"}"#);
/// let done = finalize_tool_result(&call, ToolResult::new("a.txt"), 3, Options::default())?;
/// assert_eq!(done.reminder.map(|reminder| reminder.level), Some(1));
/// # Ok::<(), turnguard::Error>(())
/// ```
///
/// # Errors
/// If an option is out of range, or `repeat_count` is 0.
pub fn finalize_tool_result(
    call: &ToolCall,
    result: ToolResult,
    repeat_count: u64,
    options: Options,
) -> Result<Finalized, Error> {
    let settings = Arc::new(Settings::new(options, Naming::Snake)?);
    let slot = ResultSlot::new(&settings, origin_of(call));
    slot.fill(result);
    let mut work = Finalizing::for_count(slot, &repeat_count.into())?;
    let finished = task::finish(|answers| work.advance(answers), |_| Ok(None));
    Ok(work.apply(finished))
}

pub(super) fn origin_of(call: &ToolCall) -> Origin {
    let args = args_text(&call.args).into_owned();
    Origin { tool_name: call.name.clone(), tool_call_id: call.id.clone(), args }
}

/// Holds one call's result. Clones share it: a binding fills it on another thread, and the call's
/// duplicates take their result from it.
#[derive(Clone, Debug)]
pub struct ResultSlot(Arc<SlotContents>);

#[derive(Debug)]
struct SlotContents {
    settings: Arc<Settings>,
    origin: Origin,
    measured: OnceBox<Measured>,
    /// Set if its text was too long.
    shortened: OnceBox<Shortened>,
}

impl ResultSlot {
    /// An empty slot for the result of this call.
    #[must_use]
    pub fn new(settings: &Arc<Settings>, origin: Origin) -> Self {
        let (settings, (measured, shortened)) = (Arc::clone(settings), Default::default());
        Self(SlotContents { settings, origin, measured, shortened }.into())
    }

    /// Reads a result from a binding, which takes long for a large one.
    pub fn fill_from(&self, sent: SentResult) {
        self.fill(sent.read(self.0.settings.clean_output));
    }

    pub(super) fn fill(&self, result: ToolResult) {
        let measured = Measured::new(result, self.0.settings.reads_answers());
        self.0.measured.get_or_init(|| measured.into());
    }

    pub(super) fn measured(&self) -> Option<&Measured> {
        self.0.measured.get()
    }
}

/// A [`Finalized`] for a binding, which holds the result itself.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    /// The index of the call whose result this is made of. With none, it is an error result.
    source: Option<usize>,
    /// To apply to that result's output, in order.
    patches: Vec<Patch>,
    /// To report.
    pub(super) events: Vec<Event>,
    stop_turn: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reminder: Option<Reminder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved: Option<Saved>,
    #[serde(skip_serializing_if = "Option::is_none")]
    save_error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    digest: Option<String>,
}

/// The task of carrying out one call's plan. A duplicate's is advanced after its original's is done.
#[derive(Debug)]
pub struct Finalizing {
    pub(super) plan: Plan,
    /// The index of the call that ran, and its slot.
    pub(super) source: usize,
    pub(super) slot: ResultSlot,
    pub(super) is_duplicate: bool,
}

impl Finalizing {
    /// For the result in `slot`, whose call has been made so many times in a row.
    pub(super) fn for_count(slot: ResultSlot, repeat_count: &Value) -> Result<Self, Error> {
        let SlotContents { settings, origin, .. } = &*slot.0;
        let count = fields::count(repeat_count).filter(|&count| count > 0).ok_or_else(|| {
            let name = settings.naming().spell("repeatCount");
            Error::invalid_option(&name, "a whole number, 1 or more", fields::quoted(repeat_count))
        })?;
        let measured = slot.measured();
        let text = measured.map_or(("", 0), |it| (it.text(), it.returned.chars));
        Ok(Self {
            plan: Plan::for_count(settings, origin, text, count),
            source: 0,
            slot,
            is_duplicate: false,
        })
    }

    /// The `advance` of a task that first reads the result, and then finalizes it for a host
    /// that counts repeats itself. It fails if `repeat_count` is not a whole number, 1 or more.
    pub fn for_count_later(
        slot: ResultSlot,
        result: impl FnOnce() -> SentResult,
        repeat_count: Value,
    ) -> impl FnMut(Vec<StoreAnswer>) -> Result<TaskState<Finished>, Error> {
        let work = LazyCell::new(move || {
            slot.fill_from(result());
            Self::for_count(slot, &repeat_count).map(RefCell::new)
        });
        move |answers| Ok(work.as_ref().map_err(Clone::clone)?.borrow_mut().advance(answers))
    }

    /// How many bytes it has to save or clean. With none, it is done in no time and does no I/O.
    #[must_use]
    pub fn workload(&self) -> Option<usize> {
        // Whether a duplicate has a preview is only known when its original is done.
        let reads_text = self.plan.cut.is_some() || self.plan.clean || self.is_duplicate;
        self.slot.measured().filter(|_| reads_text).map(|it| it.text().len())
    }

    /// Goes on, with the `answers` to what it was waiting for.
    pub fn advance(&mut self, answers: Vec<StoreAnswer>) -> TaskState<Finished> {
        let SlotContents { settings, origin, measured, shortened } = &*self.slot.0;
        if let Some(measured) = measured.get().filter(|_| self.plan.cut.is_some()) {
            let mut done = match shorten(settings, origin, &self.plan, measured.text(), answers) {
                TaskState::Waiting(requests) => return TaskState::Waiting(requests),
                TaskState::Done(done) => done,
            };
            done.digest = done.preview.is_some().then(|| measured.digest());
            self.plan.events.splice(..0, done.events.drain(..));
            shortened.get_or_init(|| done.into());
        }
        TaskState::Done(self.finish_unsaved())
    }

    /// Finishes without saving anything more, as one with no [`Finalizing::workload`] can.
    pub fn finish_unsaved(&mut self) -> Finished {
        let measured = self.slot.measured();
        let Shortened { preview, saved, save_error, digest, .. } =
            self.slot.0.shortened.get().cloned().unwrap_or_default();
        let refusal = Value::from(self.plan.refusal.unwrap_or_default());
        let output = measured.map_or(&refusal, |it| &it.result.output);
        let mut patches = self.plan.carry_out(output, preview.as_deref()).patches;
        if measured.is_none() {
            patches.insert(0, Patch::replacing(refusal));
        }
        Finished {
            source: measured.is_some().then_some(self.source),
            patches,
            events: std::mem::take(&mut self.plan.events),
            stop_turn: self.plan.stop_turn || measured.is_some_and(|it| it.result.stop_turn),
            reminder: self.plan.reminder.take(),
            saved,
            save_error,
            digest,
        }
    }

    /// What a binding does with a [`Finished`], for Rust's own results.
    pub(super) fn apply(&self, finished: Finished) -> Finalized {
        let Finished { patches, stop_turn, reminder, saved, save_error, digest, .. } = finished;
        let (measured, refused) = (self.slot.measured(), ToolResult::error(""));
        let own = measured.map_or(&refused, |it| &it.result);
        let mut output = None;
        for patch in patches {
            output = Some(patch.applied(output.as_ref().unwrap_or(&own.output)));
        }
        let result = ToolResult {
            output: output.unwrap_or_else(|| own.output.clone()),
            is_error: own.is_error,
            stop_turn,
            digest: own.digest.clone(),
            extra: own.extra.clone(),
        };
        Finalized { result, stop_turn, reminder, saved, save_error, digest }
    }
}

/// What became of a result's text.
#[derive(Clone, Debug, Default)]
pub(super) struct Shortened {
    /// `None` if the text stays.
    pub(super) preview: Option<String>,
    pub(super) saved: Option<Saved>,
    pub(super) save_error: Option<String>,
    pub(super) digest: Option<String>,
    /// The last is the `shortened` event, if there is a preview.
    pub(super) events: Vec<Event>,
}

/// Saves `text` and writes its preview, if `plan` cuts it. `answers` holds the store's, once it came.
pub(super) fn shorten(
    settings: &Settings,
    origin: &Origin,
    plan: &Plan,
    text: &str,
    mut answers: Vec<StoreAnswer>,
) -> TaskState<Shortened> {
    let Some(cut) = plan.cut else { return TaskState::Done(Shortened::default()) };
    let (dir, mut done) = (&settings.output_dir, Shortened::default());
    let preview_at = |location: &Location| plan.preview(settings, origin, text, location);
    let saved = if let Some(answer) = answers.pop() {
        answer.into_path()
    } else if let Some(path) = store::reread_path(&settings.preview, Some(dir), origin, text) {
        return TaskState::Done(done.with_preview(
            preview_at(&Location::Reread(path)),
            origin,
            text,
        ));
    } else {
        let name = store::output_name(text);
        if cut.step_limit.is_some() && preview_at(&Location::Saved(dir.path_of(&name))).is_none() {
            return TaskState::Done(done);
        }
        if settings.has_store() {
            return TaskState::Waiting(vec![StoreRequest::save(name, text)]);
        }
        dir.save(&name, text)
    };
    let (location, event) = match saved {
        Ok(path) => {
            let saved = done.saved.insert(Saved::new(path, text));
            (location_of(settings, origin, &saved.path, text), EventKind::Save(saved.clone()))
        }
        Err(error) => {
            done.save_error = Some(error.clone());
            (Location::SaveFailed, EventKind::SaveFailed { error })
        }
    };
    done.events.push(Event::new(event, &origin.tool_name, &origin.tool_call_id));
    TaskState::Done(done.with_preview(preview_at(&location), origin, text))
}

/// How the model is to ask for `text`, which was saved at `path`.
fn location_of(settings: &Settings, origin: &Origin, path: &str, text: &str) -> Location {
    if settings.has_load() && settings.preview.reader.is_ours() {
        // `load` is given the name, which a store's path need not hold.
        let name = store::output_name(text);
        if store::requested_name(&serde_json::json!({ "path": path })).as_ref() != Some(&name) {
            return Location::Saved(name);
        }
    }
    // The call asked for the very path at which the store keeps this text.
    let is_reread = settings.has_store() && origin.args.contains(&Value::from(path).to_string());
    if is_reread { Location::Reread(path.to_owned()) } else { Location::Saved(path.to_owned()) }
}

impl Shortened {
    pub(super) fn with_preview(
        mut self,
        preview: Option<String>,
        origin: &Origin,
        text: &str,
    ) -> Self {
        let event = preview.as_ref().map(|shown| EventKind::shortened(text, shown));
        self.events.extend(event.map(|it| Event::new(it, &origin.tool_name, &origin.tool_call_id)));
        Self { preview, ..self }
    }
}
