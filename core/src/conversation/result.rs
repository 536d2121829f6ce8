//! One result in a history: what the tool returned, and the forms in which it can be shown.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::cache::Cache;
use super::input::{Call, CallResult};
use super::notes;
use super::placeholder::is_placeholder;
use super::setup::RequestRules;
use super::size::RequestSize;
use crate::content::{self, Returned, ToolResult};
use crate::loops::Fate;
use crate::preview::{self, Cut, Location, Origin, PreviewRules};
use crate::settings::Settings;
use crate::step::{Plan, fate_of, split_reminder};
use crate::store::{self, output_name};
use crate::tokens::TokenCounter;

/// A shorter text is read again in less time than it is looked up.
const MIN_CACHED_BYTES: usize = 400;
/// An answer keeps about this much of a long text.
const ANSWER_BYTES: usize = 10_000;

/// By the result's name and its error flag.
static ANSWERS: Cache<(String, Option<bool>), Returned> = Cache::new();
static SIZES: Cache<(String, TokenCounter), RequestSize> = Cache::new();
static PREVIEWS: Cache<PreviewKey, Option<Arc<str>>> = Cache::new();
/// By the result's name, and their length.
static KEY_TERMS: Cache<(String, usize), Arc<str>> = Cache::new();

#[derive(PartialEq, Eq, Hash)]
struct PreviewKey {
    name: String,
    rules: PreviewRules,
    origin: Origin,
    cut: Cut,
    location: Location,
}

#[derive(Debug)]
pub(super) struct ResultEntry {
    pub(super) id: String,
    /// `None` if the history does not hold it.
    pub(super) call: Option<Arc<Call>>,
    /// What the tool returned, or the page that took its place.
    pub(super) own: ToolResult,
    /// Its text, unless the output is a string.
    text: Option<String>,
    /// Our texts before and after it, if the request has been through a guard already.
    earlier_notes: [String; 2],
    pub(super) form: ResultForm,
    /// It must keep its shape, so it gets no preview, pointer or reminder.
    pub(super) is_fixed: bool,
    pub(super) is_running: bool,
    pub(super) has_media: bool,
    /// Made from its text.
    pub(super) text_name: String,
    /// Made from all of it. It differs from `text_name` only if there is media.
    pub(super) name: String,
    /// `None` until it has been counted.
    pub(super) counted: Option<Counted>,
}

/// What stands in the history where the result belongs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum ResultForm {
    /// What the tool returned.
    Own,
    /// A page that we have read for `read_saved_output`, in place of what its handler returned.
    Page,
    /// Our preview, with the last part of its path. A tool can imitate one, so that name only
    /// ever tells two previews apart.
    Preview(Option<String>),
    /// Our pointer, or our word that there was no result.
    Pointer,
    /// What a host has put in its place.
    Placeholder,
}

/// What the step engine decided for a result.
#[derive(Clone, Debug, Default)]
pub(super) struct Counted {
    pub(super) plan: Plan,
    /// The turn that it belongs to, and how many steps that turn had with it.
    pub(super) turn: (u64, u64),
}

impl ResultEntry {
    pub(super) fn read(given: CallResult, settings: &Settings) -> Self {
        let CallResult { id, output, is_error, is_fixed, is_running } = given;
        let mut own = ToolResult { is_error, ..ToolResult::new(output) };
        let whole = own.text();
        let [before, text, _] = split_reminder(settings, notes::without_fold_note(&whole));
        let after = &whole[before.len().saturating_add(text.len())..];
        let earlier_notes = [before.to_owned(), after.to_owned()];
        let (form, text_name) = (ResultForm::of(text), output_name(text));
        if text.len() < whole.len() {
            let text = text.to_owned();
            own.replace_text(text);
        }
        let text = (!own.output.is_string()).then(|| own.text().into_owned());
        let has_media = content::has_media(&own.output);
        let name = if has_media { output_name(&own.output.to_string()) } else { text_name.clone() };
        let is_fixed = is_fixed || content::has_unknown_blocks(&own.output);
        Self {
            id,
            call: None,
            own,
            text,
            earlier_notes,
            form,
            is_fixed,
            is_running,
            has_media,
            text_name,
            name,
            counted: None,
        }
    }

    /// Puts `page` in its place.
    pub(super) fn become_page(&mut self, page: Value, settings: &Settings) {
        let given = CallResult { id: self.id.clone(), output: page, ..CallResult::default() };
        let page = Self::read(given, settings);
        // An adapter's own paging tool has returned the page already.
        if page.name != self.name {
            let (call, earlier_notes) = (self.call.take(), std::mem::take(&mut self.earlier_notes));
            *self = Self { call, earlier_notes, form: ResultForm::Page, ..page };
        }
    }

    pub(super) fn text(&self) -> &str {
        self.text.as_deref().or(self.own.output.as_str()).unwrap_or_default()
    }

    pub(super) fn tool(&self) -> &str {
        self.call.as_ref().map_or("", |call| &call.name)
    }

    pub(super) fn is_hosted(&self) -> bool {
        self.call.as_ref().is_some_and(|call| call.is_hosted)
    }

    /// Whether its tool's results are instructions, which are never cleared.
    pub(super) fn is_kept(&self, settings: &Settings) -> bool {
        settings.repeats.tools.get(self.tool()).is_some_and(|policy| policy.keep)
    }

    /// Whether we may put other text in its place, or beside it.
    pub(super) fn may_change(&self) -> bool {
        !self.is_fixed && !self.is_hosted()
    }

    /// Whether it has been cleared already, by us or by the host.
    pub(super) const fn is_cleared(&self) -> bool {
        matches!(self.form, ResultForm::Pointer | ResultForm::Placeholder)
    }

    pub(super) fn has_earlier_notes(&self) -> bool {
        self.earlier_notes.iter().any(|note| !note.is_empty())
    }

    pub(super) fn has_fold_note(&self) -> bool {
        let [_, after] = &self.earlier_notes;
        notes::without_fold_note(after).len() < after.len()
    }

    pub(super) fn plan(&self) -> Option<&Plan> {
        self.counted.as_ref().map(|counted| &counted.plan)
    }

    pub(super) fn fate(&self) -> Fate {
        let is_cut_off = self.call.as_ref().is_some_and(|call| call.cut_off);
        if is_cut_off { Fate::CutOff } else { fate_of(self.text()) }
    }

    /// All of it, as it is saved under its `name`.
    pub(super) fn whole(&self) -> Cow<'_, str> {
        if self.has_media { self.own.output.to_string().into() } else { self.text().into() }
    }

    /// What the step engine needs of it. One that is gone has no answer, and so counts as new.
    pub(super) fn returned(&self) -> Returned {
        let is_short = self.own.output.as_str().is_some_and(|it| it.len() < MIN_CACHED_BYTES);
        let mut returned = if is_short || self.own.digest.is_some() {
            self.own.returned()
        } else {
            ANSWERS.get_or((self.name.clone(), self.own.is_error), || {
                let returned = self.own.returned();
                let bytes = returned.chars.min(ANSWER_BYTES);
                (returned, bytes)
            })
        };
        returned.answer.take_if(|_| self.is_cleared());
        returned
    }

    pub(super) fn text_size(&self, counter: TokenCounter) -> RequestSize {
        let size = || RequestSize::of_text(counter, self.text());
        if self.text().len() < MIN_CACHED_BYTES {
            return size();
        }
        SIZES.get_or((self.text_name.clone(), counter), || (size(), 0))
    }

    /// Its preview, unless that would not be worth it. The whole text is at `path`, if anywhere.
    pub(super) fn preview(
        &self,
        rules: &RequestRules,
        cut: Cut,
        path: Option<String>,
    ) -> Option<Arc<str>> {
        let (settings, text, origin) = (&rules.settings, self.text(), self.origin());
        let location = match path {
            Some(path) => self.reread_path(rules).map_or(Location::Saved(path), Location::Reread),
            None => Location::NoReader,
        };
        let key = PreviewKey {
            name: self.text_name.clone(),
            rules: settings.preview.clone(),
            origin: origin.clone(),
            cut,
            location: location.clone(),
        };
        PREVIEWS.get_or(key, || {
            let plan = Plan { cut: Some(cut), ..Plan::default() };
            let preview = plan.preview(settings, &origin, text, &location);
            let bytes = preview.as_ref().map_or(0, String::len).saturating_add(origin.args.len());
            (preview.map(Arc::from), bytes)
        })
    }

    /// The saved output that its call read, if it did. Saving that again would never end.
    pub(super) fn reread_path(&self, rules: &RequestRules) -> Option<String> {
        store::reread_path(&rules.settings.preview, None, &self.origin(), self.text())
    }

    fn origin(&self) -> Origin {
        let args = self.call.as_ref().map(|call| call.args_text().into_owned()).unwrap_or_default();
        Origin { tool_name: self.tool().to_owned(), tool_call_id: self.id.clone(), args }
    }

    /// The ids and names in it that a later call may need.
    pub(super) fn key_terms(&self, max_chars: usize) -> Arc<str> {
        // What a preview names may be a path that a tool has made up.
        if matches!(self.form, ResultForm::Preview(_)) {
            return "".into();
        }
        KEY_TERMS.get_or((self.text_name.clone(), max_chars), || {
            (preview::key_terms(self.text(), max_chars).into(), max_chars)
        })
    }

    /// The texts that go before and after it, whether they are there already or are to be added.
    pub(super) fn notes(&self) -> impl Iterator<Item = &str> {
        let planned = self.plan().into_iter().flat_map(|plan| [&plan.before, &plan.after]);
        self.earlier_notes.iter().chain(planned).map(String::as_str)
    }

    /// Its reminder, if that is to be a message of its own.
    pub(super) fn separate_reminder(&self) -> Option<&str> {
        let plan = self.plan()?;
        let text = &plan.reminder.as_ref()?.text;
        (!plan.before.contains(text) && !plan.after.contains(text)).then_some(text)
    }

    /// The output with `text` in place of its own, and its reminder. `None` if that is as it came.
    pub(super) fn edited(&self, text: Option<&str>) -> Option<Value> {
        let unplanned = Plan::default();
        match self.plan().unwrap_or(&unplanned).carry_out(&self.own.output, text).output {
            Cow::Borrowed(_) if self.form != ResultForm::Page => None,
            output => Some(self.with_earlier_notes(&output)),
        }
    }

    /// The output as it came.
    pub(super) fn unedited(&self) -> Value {
        self.with_earlier_notes(&self.own.output)
    }

    fn with_earlier_notes(&self, output: &Value) -> Value {
        let [before, after] = self.earlier_notes.clone();
        Plan { before, after, ..Plan::default() }.carry_out(output, None).output.into_owned()
    }
}

impl ResultForm {
    fn of(text: &str) -> Self {
        if let Some(header) = preview::parse_preview(text) {
            let name = |path: String| path.rsplit(['/', '\\']).next().map(str::to_owned);
            Self::Preview(header.path.and_then(name))
        } else if notes::is_pointer(text) || text == notes::NO_RESULT {
            Self::Pointer
        } else if is_placeholder(text) {
            Self::Placeholder
        } else {
            Self::Own
        }
    }
}
