//! Writes the edits of one request, and saves what they point to. All of a conversation's I/O is here.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use serde_json::Value;

use super::clearing::{Showing, View};
use super::edit::{Change, Edit};
use super::entry::{Body, Entry, Saying};
use super::outcome::{Form, Outcome, args_text};
use super::pointer;
use crate::content::ToolResult;
use crate::event::{Event, EventKind};
use crate::offload::{file_name, save_text};
use crate::text::label;

pub(super) struct Renderer<'a> {
    view: View<'a>,
    /// Why a text could not be saved, by its name. It is not tried again, so that requests agree.
    failures: &'a mut HashMap<String, String>,
    /// The texts, by name, that the caller's store must save before these edits are true.
    pub(super) unsaved: BTreeMap<String, String>,
    /// Each with its step.
    pub(super) events: Vec<(usize, Event)>,
    /// The note for the folded steps, and the message whose place it takes.
    note: Option<(usize, String)>,
}

impl<'a> Renderer<'a> {
    /// For the messages from `first` on.
    pub(super) fn new(
        view: View<'a>,
        failures: &'a mut HashMap<String, String>,
        first: usize,
    ) -> Self {
        let mut it =
            Self { view, failures, unsaved: BTreeMap::new(), events: Vec::new(), note: None };
        let folded = (0..view.clearing.folded).find(|&step| view.may_fold(step));
        let at = folded.and_then(|step| view.history.entries(step).first()).map(|it| it.message);
        if let Some(at) = at.filter(|&at| at >= first) {
            it.note = it.note_for_steps().map(|note| (at, note));
            if it.note.is_none() {
                it.view.clearing.folded = 0;
            }
        }
        it
    }

    /// How far the steps are folded: not at all, if they could not be saved.
    pub(super) const fn folded(&self) -> usize {
        self.view.clearing.folded
    }

    pub(super) fn edit(&mut self, message: usize) -> Edit {
        let history = self.view.history;
        let parts = history.parts(message);
        let mut notes = Vec::new();
        let changes: Vec<_> = parts.iter().map(|entry| self.change(entry, &mut notes)).collect();
        notes.extend(self.note.take_if(|(at, _)| *at == message).map(|(_, note)| note));
        notes.extend(self.reminder_after(parts));
        let is_gone = !changes.is_empty() && changes.iter().all(|it| *it == Change::Remove);
        let is_lasting =
            parts.iter().any(|it| it.step == history.latest() && it.outcome().is_some());
        Edit { message, changes, is_gone, notes, is_lasting }
    }

    fn change(&mut self, entry: &Entry, notes: &mut Vec<String>) -> Change {
        let showing = self.view.showing(entry);
        if matches!(showing, Showing::Folded | Showing::Stale) {
            return Change::Remove;
        }
        let pointer = (showing == Showing::Pointer).then(|| self.pointer(entry)).flatten();
        match (entry.outcome(), pointer) {
            (Some(_), Some(pointer)) => Change::Replace { output: pointer.into(), digest: None },
            (Some(outcome), None) => self.shortened(outcome, entry.step),
            (None, Some(pointer)) => {
                notes.push(pointer);
                Change::Remove
            }
            (None, None) => Change::Keep,
        }
    }

    fn shortened(&mut self, outcome: &Outcome, step: usize) -> Change {
        let setup = self.view.setup;
        let cut = outcome.edits.as_ref().and_then(|edits| edits.cut);
        let mut offloaded = outcome.planned_preview(setup);
        if let Some(cut) = cut.filter(|_| offloaded.as_ref().is_some_and(|it| it.saved.is_some())) {
            let place = self.save(&outcome.text_name(), &outcome.own.text());
            let done = outcome.preview(setup, cut, place.as_deref().map_err(String::as_str));
            let kind = match (&done.saved, place) {
                (_, Err(error)) => Some(EventKind::SaveFailed { error }),
                (saved, _) => saved.clone().map(EventKind::Save),
            };
            self.events.extend(kind.map(|it| (step, Event::new(it, outcome.tool(), &outcome.id))));
            offloaded = Some(done);
        }
        let digest = || outcome.returned().answer.as_ref().map(ToString::to_string);
        let digest = cut.and_then(|_| outcome.own.digest.clone().or_else(digest));
        let shown = outcome.shown(offloaded.map(|it| it.preview));
        shown.map_or(Change::Keep, |output| Change::Replace { output, digest })
    }

    /// `None` if it could not be saved, and so must stay.
    fn pointer(&mut self, entry: &Entry) -> Option<String> {
        let (place, tool, id) = match &entry.body {
            Body::Result(it) => match &it.form {
                Form::Preview(Some(path)) if it.is_text() => (Ok(path.clone()), "", ""),
                _ => (self.save(&it.name, &it.whole()), it.tool(), &*it.id),
            },
            Body::Said(said) => (self.save_new(&said.content.output.to_string()), "", ""),
            _ => return None,
        };
        let path = self.or_report(place, tool, id)?;
        Some(pointer::to_result(&self.view.setup.settings.offload, &path))
    }

    fn note_for_steps(&mut self) -> Option<String> {
        let view = self.view;
        let entries = (0..=view.history.latest()).flat_map(|step| view.history.entries(step));
        let mut steps = String::new();
        for entry in entries.filter(|entry| view.showing(entry) == Showing::Folded) {
            let pointer = view.is_worth_a_pointer(entry).then(|| self.pointer(entry)).flatten();
            let text = |content: &Value| ToolResult::new(content.clone()).text().into_owned();
            let (title, text) = match &entry.body {
                Body::Text(content) => ("said".to_owned(), text(content)),
                Body::Thinking(content) => ("thought".to_owned(), text(content)),
                Body::Call(call) => {
                    (format!("called {}", label(&call.name)), args_text(call).into())
                }
                Body::Result(it) => (format!("got from {}", label(it.tool())), it.whole().into()),
                Body::Said(said) => ("were told".to_owned(), said.content.text().into()),
                Body::Usage(_) | Body::Other(_) | Body::Pin => continue,
            };
            let _ = writeln!(steps, "[You {title}]\n{}\n", pointer.unwrap_or(text));
        }
        // Until the store has the results, their paths in this text are not the true ones.
        let place = if self.unsaved.is_empty() { self.save_new(&steps) } else { Ok(String::new()) };
        Some(pointer::to_steps(&view.setup.settings.offload, &self.or_report(place, "", "")?))
    }

    /// A step's reminder that no result holds follows its last result.
    fn reminder_after(&self, parts: &[Entry]) -> Option<String> {
        let result = parts.iter().rfind(|entry| entry.outcome().is_some())?;
        let step = self.view.history.entries(result.step);
        let is_last = step.iter().rfind(|it| it.outcome().is_some())?.message == result.message;
        let is_there = step.iter().any(|entry| entry.saying() == Some(Saying::Reminder));
        let whole = step.iter().filter(|entry| self.view.showing(entry) == Showing::Whole);
        let mut notes = whole.filter_map(|it| it.outcome()?.edits.as_ref()?.note.clone());
        notes.next().filter(|_| is_last && !is_there)
    }

    fn or_report(&mut self, place: Result<String, String>, tool: &str, id: &str) -> Option<String> {
        let latest = self.view.history.latest();
        let failed = |error| (latest, Event::new(EventKind::SaveFailed { error }, tool, id));
        place.map_err(|error| self.events.push(failed(error))).ok()
    }

    fn save_new(&mut self, text: &str) -> Result<String, String> {
        self.save(&file_name(text), text)
    }

    /// The path of `text`, or why it has none.
    fn save(&mut self, name: &str, text: &str) -> Result<String, String> {
        let setup = self.view.setup;
        if let Some(why) = self.failures.get(name) {
            return Err(why.clone());
        }
        let Some(store) = &setup.store else {
            return save_text(&setup.settings.offload, name, text)
                .inspect_err(|why| drop(self.failures.insert(name.to_owned(), why.clone())));
        };
        Ok(store.get(name).unwrap_or_else(|| {
            self.unsaved.insert(name.to_owned(), text.to_owned());
            setup.settings.offload.path_of(name)
        }))
    }
}
