//! One result in a history: what the tool returned, and what has been or is to be done to it.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::cache::Cache;
use super::outline::{Call, CallResult};
use super::pointer;
use super::setup::Setup;
use super::weight::Weight;
use crate::content::ToolResult;
use crate::loops::Fate;
use crate::offload::{Cut, Offloaded, Origin, file_name, own_preview, preview_of};
use crate::settings::Settings;
use crate::step::{Returned, fate_of, split_reminder};

/// An answer keeps about this much of a long text.
const ANSWER_BYTES: usize = 1 << 15;

static ANSWERS: Cache<Returned> = Cache::new();
static PREVIEWS: Cache<Offloaded> = Cache::new();

#[derive(Debug)]
pub(super) struct Outcome {
    pub(super) id: String,
    /// `None` if the history does not hold it.
    pub(super) call: Option<Arc<Call>>,
    /// Without any reminder of ours that it came with.
    pub(super) own: ToolResult,
    /// That reminder, before or after the text.
    pub(super) marks: [String; 2],
    pub(super) form: Form,
    pub(super) is_fixed: bool,
    /// The name of the file for [`Outcome::whole`], which also identifies it.
    pub(super) name: String,
    /// `None` until it has been counted.
    pub(super) edits: Option<Edits>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// What the tool returned.
    Own,
    /// Our preview of it, with its path if it was saved.
    Preview(Option<String>),
    /// Our pointer to it.
    Pointer,
    /// What a host has put in its place.
    Placeholder,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Edits {
    pub(super) cut: Option<Cut>,
    pub(super) cleans: bool,
    pub(super) before: String,
    pub(super) after: String,
    /// A reminder that follows the step's results as a message of its own.
    pub(super) note: Option<String>,
}

impl Outcome {
    pub(super) fn read(given: CallResult, settings: &Settings) -> Self {
        let CallResult { id, output, is_error, digest, is_fixed } = given;
        let mut own = ToolResult { is_error, digest, ..ToolResult::new(output) };
        let whole_text = own.text();
        let [before, text, after] = split_reminder(settings, &whole_text);
        let form = match own_preview(text) {
            Some(preview) => Form::Preview(preview.path),
            None if pointer::is_to_result(text) => Form::Pointer,
            None if pointer::is_placeholder(text) => Form::Placeholder,
            None => Form::Own,
        };
        let marks = [before, after].map(str::to_owned);
        if text.len() < whole_text.len() {
            let text = text.to_owned();
            own.replace_text(text);
        }
        // A preview names its call, so only its path shows that two outputs were the same.
        if let (Form::Preview(path), None) = (&form, &own.digest) {
            own.digest.clone_from(path);
        }
        let name = file_name(&whole(&own));
        Self { id, call: None, own, marks, form, is_fixed, name, edits: None }
    }

    pub(super) fn tool(&self) -> &str {
        self.call.as_ref().map_or("", |call| &call.name)
    }

    /// Whether its tool's results are instructions, which are never cleared.
    pub(super) fn is_kept(&self, settings: &Settings) -> bool {
        settings.repeats.tools.get(self.tool()).is_some_and(|policy| policy.keep)
    }

    /// Whether the model can see it, or at least its preview.
    pub(super) const fn is_there(&self) -> bool {
        matches!(self.form, Form::Own | Form::Preview(_))
    }

    pub(super) fn has_reminder(&self) -> bool {
        self.marks.iter().any(|mark| !mark.is_empty())
    }

    pub(super) fn fate(&self) -> Fate {
        let is_cut_off = self.call.as_ref().is_some_and(|call| call.cut_off);
        if is_cut_off { Fate::CutOff } else { fate_of(&self.own.text()) }
    }

    /// All of it, as it is saved when it is cleared.
    pub(super) fn whole(&self) -> Cow<'_, str> {
        whole(&self.own)
    }

    pub(super) fn is_text(&self) -> bool {
        is_text(&self.own.output)
    }

    pub(super) fn returned(&self) -> Returned {
        let ToolResult { is_error, digest, .. } = &self.own;
        let key = format!("{} {} {is_error:?} {digest:?}", self.name, self.is_text());
        let returned = ANSWERS.get_or(&key, || {
            let returned = self.own.returned();
            let bytes = returned.chars.min(ANSWER_BYTES);
            (returned, bytes)
        });
        Returned { answer: returned.answer.filter(|_| self.is_there()), ..returned }
    }

    /// The name of the file for its text alone.
    pub(super) fn text_name(&self) -> Cow<'_, str> {
        if self.is_text() { self.name.as_str().into() } else { file_name(&self.own.text()).into() }
    }

    /// Its preview, for a text that is at `place` or could not be saved.
    pub(super) fn preview(&self, setup: &Setup, cut: Cut, place: Result<&str, &str>) -> Offloaded {
        let args = self.call.as_ref().map_or_else(String::new, |call| args_text(call).into_owned());
        let origin = Origin { tool_name: self.tool().into(), tool_call_id: self.id.clone(), args };
        let key = format!("{} {origin:?} {cut:?} {place:?} {}", self.name, setup.preview_rules);
        PREVIEWS.get_or(&key, || {
            let offloaded = preview_of(&setup.settings, origin, cut, &self.own.text(), place);
            let bytes = offloaded.preview.len();
            (offloaded, bytes)
        })
    }

    /// Its preview if the save goes as it should.
    pub(super) fn planned_preview(&self, setup: &Setup) -> Option<Offloaded> {
        let cut = self.edits.as_ref()?.cut?;
        Some(self.preview(setup, cut, Ok(&setup.settings.offload.path_of(&self.text_name()))))
    }

    /// The output that the model gets, with `preview` for its text. `None` if that is as given.
    pub(super) fn shown(&self, preview: Option<String>) -> Option<Value> {
        let edits = self.edits.as_ref()?;
        if preview.is_none() && !edits.cleans && edits.before.is_empty() && edits.after.is_empty() {
            return None;
        }
        let mut shown = self.shortened(preview).into_owned();
        let [before, after] = &self.marks;
        for (before, after) in [(&edits.before, &edits.after), (before, after)] {
            shown.output = crate::content::Edited::new(&shown.output)
                .surround(before, after)
                .output
                .into_owned();
        }
        Some(shown.output)
    }

    fn shortened(&self, preview: Option<String>) -> Cow<'_, ToolResult> {
        let mut own = Cow::Borrowed(&self.own);
        match preview {
            Some(preview) if self.own.output.is_string() => {
                own = Cow::Owned(ToolResult::new(preview));
            }
            Some(preview) => own.to_mut().replace_text(preview),
            None if self.edits.as_ref().is_some_and(|edits| edits.cleans) => {
                own.to_mut().output =
                    crate::content::Edited::new(&self.own.output).clean().output.into_owned()
            }
            None => {}
        }
        own
    }

    /// With its preview and reminder. It is the same whether they are to be added or are there.
    pub(super) fn weight(&self, setup: &Setup) -> Weight {
        let shortened = self.shortened(self.planned_preview(setup).map(|it| it.preview));
        let added = self.edits.iter().flat_map(|edits| [&edits.before, &edits.after]);
        let reminders = self.marks.iter().chain(added).map(|text| Weight::of_text(text));
        let note = self.edits.as_ref().and_then(|edits| edits.note.as_deref());
        let note = note.map(|note| Weight::of_text(note).plus(Weight::FRAME));
        reminders.chain(note).sum::<Weight>().plus(Weight::of(&shortened.output))
    }
}

pub(super) fn args_text(call: &Call) -> Cow<'_, str> {
    call.args.as_str().map_or_else(|| call.args.to_string().into(), Cow::from)
}

fn whole(result: &ToolResult) -> Cow<'_, str> {
    if is_text(&result.output) { result.text() } else { result.output.to_string().into() }
}

fn is_text(output: &Value) -> bool {
    let are_texts = |parts: &Vec<Value>| parts.iter().all(|part| part["text"].is_string());
    output.is_string() || output.as_array().is_some_and(are_texts)
}
