//! Turns a layout into the edits of one request, and mends what providers would refuse in it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::edits::{AddedResult, Change, Edit};
use super::entry::{EntryKind, UserForm};
use super::history::History;
use super::layout::{Fold, RequestLayout, Shown};
use super::mending;
use super::notes;
use super::result::{ResultEntry, ResultForm};
use super::saving::Saver;
use super::setup::{ReadBack, RequestRules};
use super::stand_in::{self, is_saved_by_itself};
use crate::content::text_of;
use crate::event::{Event, EventKind, HistoryFault};
use crate::step::Plan;
use crate::store::Saved;
use crate::task::StoreRequest;

const CANNOT_MEND: &str = "a call seems to have no result, in a step that must stay as it is";
const CANNOT_PAIR: &str = "a result's call could not be read, so no loop in it is seen";

/// One request's edits. They are only true once `waiting` is empty.
pub(super) struct Rendered {
    pub(super) edits: Vec<Edit>,
    /// Each with the step that it belongs to.
    pub(super) events: Vec<(usize, Event)>,
    /// What the caller's store must save first.
    pub(super) waiting: Vec<StoreRequest>,
}

pub(super) fn render(
    rules: &RequestRules,
    history: &History,
    layout: &RequestLayout,
    saver: Saver<'_>,
) -> Rendered {
    let (edits, events) = Default::default();
    let mut renderer = Renderer { rules, history, layout, saver, edits, events };
    for step in 0..layout.steps {
        renderer.step(step);
    }
    renderer.folds();
    let Renderer { saver, edits, events, .. } = renderer;
    let finished = |mut edit: Edit| {
        edit.is_gone = edit.changes.iter().all(|change| *change == Change::Remove);
        edit
    };
    Rendered {
        edits: edits.into_values().map(finished).collect(),
        events,
        waiting: saver.into_requests(),
    }
}

struct Renderer<'a> {
    rules: &'a RequestRules,
    history: &'a History,
    layout: &'a RequestLayout,
    saver: Saver<'a>,
    /// By message.
    edits: BTreeMap<usize, Edit>,
    events: Vec<(usize, Event)>,
}

impl Renderer<'_> {
    fn step(&mut self, step: usize) {
        let (history, range) = (self.history, self.history.step_range(step));
        for index in range.clone() {
            let shown = self.layout.shown[index];
            match &history.entries[index].kind {
                _ if matches!(shown, Shown::Folded | Shown::Dropped) => {
                    self.set(index, Change::Remove);
                }
                EntryKind::Result(result) => self.result(index, result, shown),
                EntryKind::User(_) if shown == Shown::Pointer => {
                    self.set(index, Change::Remove);
                    self.say(index, notes::CLEARED_MEDIA);
                }
                EntryKind::User(user) => {
                    if let Some(reminder) = user.plan.as_ref().and_then(|it| it.reminder.as_ref()) {
                        self.append(index, &reminder.text);
                    }
                }
                EntryKind::Call { call, has_invalid_args: true } => {
                    let args = notes::mended_arguments(&call.args_text());
                    self.set(index, Change::SetArguments { args });
                    self.report_mended(HistoryFault::InvalidArguments, &call.name, &call.id);
                }
                _ => {}
            }
        }
        if range.is_empty() || self.layout.shown[range.start] == Shown::Folded {
            return;
        }
        if self.may_mend(step) {
            self.add_missing_results(step);
        } else if !self.rules.server_keeps_history && !history.step(step).unanswered.is_empty() {
            self.report(EventKind::PassedThrough { reason: CANNOT_MEND.to_owned() }.into());
        }
    }

    fn may_mend(&self, step: usize) -> bool {
        mending::may_mend(self.rules, self.history, step)
    }

    fn result(&mut self, index: usize, result: &ResultEntry, shown: Shown) {
        let step = self.history.entries[index].step;
        let stand_in =
            (shown != Shown::Whole).then(|| self.stand_in(step, result, shown)).flatten();
        let output = match stand_in {
            Some(pointer) if shown == Shown::Pointer => Some(pointer.into()),
            text => result.edited(text.as_deref()),
        };
        if result.call.is_none() && self.may_mend(step) {
            let output = output.unwrap_or_else(|| result.unedited());
            self.set(index, Change::Remove);
            let mut note = notes::result_without_call(&result.id, &text_of(&output));
            // Only text can be quoted.
            if result.has_media && shown != Shown::Pointer {
                note.extend(
                    self.stand_in(step, result, Shown::Pointer).map(|it| format!("\n{it}")),
                );
            }
            self.say(index, &note);
            return self.report_mended(HistoryFault::MissingCall, "", &result.id);
        }
        if result.call.is_none() && !self.rules.server_keeps_history {
            self.report(EventKind::PassedThrough { reason: CANNOT_PAIR.to_owned() }.into());
        }
        if let Some(output) = output {
            self.set(
                index,
                Change::Replace { output, clears_error: result.form == ResultForm::Page },
            );
        }
        if let Some(reminder) = result.separate_reminder().filter(|_| shown != Shown::Pointer) {
            self.edit(self.last_of_results(index)).notes.push(reminder.to_owned());
        }
    }

    fn stand_in(&mut self, step: usize, result: &ResultEntry, shown: Shown) -> Option<String> {
        let name = stand_in::saved_name(result, shown);
        let is_preview = matches!(shown, Shown::Preview(_));
        let text = || if is_preview { result.text().into() } else { result.whole() };
        let is_saved_already = is_preview && result.reread_path(self.rules).is_some();
        let path = (!is_saved_already).then(|| self.saver.save(name, text)).flatten();
        if let Some(path) = path.clone().filter(|_| is_preview) {
            let saved = EventKind::Save(Saved::new(path, &text()));
            self.events.push((step, Event::new(saved, result.tool(), &result.id)));
        }
        self.report_failure(name, result.tool(), &result.id);
        let path = self.saver.shown_path(name, path);
        stand_in::for_result(self.rules, self.history, result, shown, path)
    }

    fn add_missing_results(&mut self, step: usize) {
        let history = self.history;
        let is_of_reply = |&index: &usize| history.entries[index].kind.is_of_reply() == Some(true);
        let reply_end =
            history.step_range(step).rfind(is_of_reply).map(|it| history.entries[it].message);
        let last_result = history.results(step).rfind(|(_, result)| result.call.is_some());
        for &(index, ref call) in &history.step(step).unanswered {
            // It joins the results that follow its call's message, if any do.
            let is_followed = Some(history.entries[index].message) == reply_end;
            let after = last_result.filter(|_| is_followed).map_or(index, |(last, _)| last);
            let (id, name, is_free_text) = (call.id.clone(), call.name.clone(), call.is_free_text);
            self.edit(after).added_results.push(AddedResult {
                id,
                name,
                text: notes::NO_RESULT,
                is_free_text,
            });
            self.report_mended(HistoryFault::MissingResult, &call.name, &call.id);
        }
    }

    fn folds(&mut self) {
        let layout = self.layout;
        let mut paths: Vec<Option<String>> = Vec::new();
        for (number, fold) in layout.folds.iter().enumerate() {
            let earlier = fold.previous.and_then(|previous| paths[previous].as_deref());
            let path =
                if self.rules.writes_files { self.save_transcript(fold, earlier) } else { None };
            let is_by_name = self.rules.read_back != ReadBack::Files;
            let path = path.filter(|_| !is_by_name).unwrap_or_else(|| fold.name.clone());
            if let Some(index) = fold.note_at {
                let path = Some(&*path).filter(|_| self.rules.read_back != ReadBack::Nowhere);
                let note =
                    stand_in::for_folds(self.rules, self.history, &layout.folds, number, path);
                self.append(index, &note);
            }
            paths.push(Some(path));
        }
    }

    fn save_transcript(&mut self, fold: &Fold, earlier: Option<&str>) -> Option<String> {
        let text = stand_in::transcript(self.history, &fold.steps, earlier, |result| {
            is_saved_by_itself(result).then_some(())?;
            let path = self.saver.save(&result.name, || result.whole());
            self.report_failure(&result.name, result.tool(), &result.id);
            Some(self.saver.shown_path(&result.name, path).unwrap_or_else(|| result.name.clone()))
        });
        // It holds the paths of other texts, so those must be saved first.
        if self.saver.has_guessed() {
            return None;
        }
        let path = self.saver.save(&fold.name, || text.into());
        self.report_failure(&fold.name, "", "");
        path
    }

    /// The edit of the message that holds the entry at `index`.
    fn edit(&mut self, index: usize) -> &mut Edit {
        let message = self.history.entries[index].message;
        let parts = self.history.message_range(message).len();
        let unchanged = || Edit { message, changes: vec![Change::Keep; parts], ..Edit::default() };
        self.edits.entry(message).or_insert_with(unchanged)
    }

    fn change(&mut self, index: usize) -> &mut Change {
        let first = self.history.message_range(self.history.entries[index].message).start;
        &mut self.edit(index).changes[index.saturating_sub(first)]
    }

    fn set(&mut self, index: usize, change: Change) {
        *self.change(index) = change;
    }

    /// Adds `text` to the result or the user's words at `index`, or else says it in that step.
    fn append(&mut self, index: usize, text: &str) {
        let entry = &self.history.entries[index];
        let result = entry.result().filter(|it| it.may_change() && it.call.is_some());
        let with_text = |output: &Value| {
            let plan = Plan { after: format!("\n\n{text}"), ..Plan::default() };
            plan.carry_out(output, None).output.into_owned()
        };
        if result.is_none() && !entry.is_user(UserForm::Words) {
            return self.say(index, text);
        }
        match (self.change(index), result) {
            (Change::Replace { output, .. }, _) => *output = with_text(output),
            (Change::AppendText { text: appended }, _) => {
                *appended = format!("{appended}\n\n{text}");
            }
            (change, Some(result)) => {
                *change =
                    Change::Replace { output: with_text(&result.unedited()), clears_error: false };
            }
            (change, None) => *change = Change::AppendText { text: text.to_owned() },
        }
    }

    /// Says `text` in the user's role, in the step of the entry at `index`. It joins the user's
    /// words if there are any, since some providers refuse two user messages in a row.
    fn say(&mut self, index: usize, text: &str) {
        let history = self.history;
        let is_words = |&index: &usize| history.entries[index].is_user(UserForm::Words);
        match history.step_range(history.entries[index].step).rfind(is_words) {
            Some(words) => self.append(words, text),
            None => self.edit(self.last_of_results(index)).notes.push(text.to_owned()),
        }
    }

    /// Nothing may come between the results of a step, so a note waits for the last of them.
    fn last_of_results(&self, index: usize) -> usize {
        let last = self.history.results(self.history.entries[index].step).next_back();
        last.map_or(index, |(last, _)| last.max(index))
    }

    fn report_mended(&mut self, fault: HistoryFault, tool: &str, id: &str) {
        self.report(Event::new(EventKind::Mended { fault }, tool, id));
    }

    fn report_failure(&mut self, name: &str, tool: &str, id: &str) {
        if let Some(error) = self.saver.failure(name).cloned() {
            self.report(Event::new(EventKind::SaveFailed { error }, tool, id));
        }
    }

    /// Reports something that happens anew in each request, whichever step it concerns.
    fn report(&mut self, event: Event) {
        if self.events.last().is_none_or(|(_, last)| *last != event) {
            self.events.push((self.history.latest(), event));
        }
    }
}
