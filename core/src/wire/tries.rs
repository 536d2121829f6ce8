//! What to send for one model call, and whether a refusal or a cut reply is worth another try.

use super::WireGuard;
use super::editor::{Editor, Progress, Stored};
use super::exchange::Next;
use super::formats::{Head, RequestFormat};
use super::json::Json;
use super::lessons::{Lesson, as_we_count};
use super::reply::Reply;
use super::route::Route;
use super::thinking;
use crate::call::cap::{CapFacts, CappedCall, ContextOverflow, binds_thinking};
use crate::call::provider_errors::ProviderError;
use crate::conversation::{Part, Request, STALE_THINKING};
use crate::error::Error;
use crate::event::Event;
use crate::fields::count;

/// Enough to correct a cap, learn a window and drop stale thinking, one after the other.
const MAX_REQUESTS: usize = 6;
/// A system message, the task and the first reply.
const OPENING_MESSAGES: usize = 3;

#[derive(Debug)]
pub(super) struct Tries {
    guard: WireGuard,
    pub(super) format: RequestFormat,
    pub(super) head: Head,
    /// The endpoint and the model.
    key: String,
    window: Option<u64>,
    /// These two start anew when the window changes.
    editor: Option<Editor>,
    cap: Option<CappedCall>,
    lesson: Lesson,
    /// Of each request, `None` standing for the body as it came.
    bodies: Vec<Option<String>>,
    /// Of the history, as the last request had it.
    events: Vec<Event>,
    has_edits: bool,
    forbids_calls: bool,
    may_forbid_calls: bool,
}

impl Tries {
    pub(super) fn new(
        guard: &WireGuard,
        route: &Route,
        format: RequestFormat,
        body: &Json<'_>,
    ) -> Self {
        let mut head = format.dialect().head(body);
        head.is_streamed |= route.is_streamed;
        if head.model.is_empty() {
            route.model().clone_into(&mut head.model);
        }
        let key = format!("{} {}", route.endpoint, head.model);
        let named = guard.lessons.window(&key);
        // Most servers have named no window, and then the opening need not be read.
        let corrected = named.and_then(|_| guard.lessons.window(&conversation(&key, format, body)));
        let given = guard.setup.options().max_context_tokens.filter(|&window| window > 0);
        Self {
            guard: guard.clone(),
            format,
            head,
            window: [given, named, corrected].into_iter().flatten().min(),
            key,
            editor: None,
            cap: None,
            lesson: Lesson::default(),
            bodies: Vec::new(),
            events: Vec::new(),
            has_edits: false,
            forbids_calls: false,
            may_forbid_calls: true,
        }
    }

    /// Works out the next request. One that has been sent before is not sent again.
    pub(super) fn next(
        &mut self,
        body: &Json<'_>,
        stored: Stored,
        events: &mut Vec<Event>,
    ) -> Result<Progress<Next>, Error> {
        let (dialect, WireGuard { setup, lessons, .. }) = (self.format.dialect(), &self.guard);
        let editor = match &mut self.editor {
            Some(editor) => editor,
            unread => {
                unread.insert(Editor::new(setup, (self.format, body, &self.head), self.window)?)
            }
        };
        let is_stale = |it: &str| self.lesson.stale_signatures.contains(it) || lessons.is_stale(it);
        let (mut patch, request) = match editor.edit(body, stored, is_stale) {
            Ok(edited) => edited,
            Err(unsaved) => return Ok(Progress::Unsaved(unsaved)),
        };
        self.has_edits = !patch.is_empty();
        self.forbids_calls = request.forbids_calls && self.may_forbid_calls;
        if self.forbids_calls {
            dialect.forbid_calls(body, &mut patch);
        }
        let cap = self.cap.take().unwrap_or_else(|| self.begin_cap());
        if let Some(change) = self.cap.insert(cap).change() {
            dialect.write_cap(body, change, &mut patch);
        }
        let changed = (!patch.is_empty()).then(|| patch.applied_to(body));
        if self.bodies.contains(&changed) {
            return Ok(Progress::Done(Next::Deliver));
        }
        self.report(request, events);
        self.bodies.push(changed);
        Ok(Progress::Done(Next::Send))
    }

    /// Earlier requests have told what happened before this step, but not what a new window does
    /// to those steps.
    fn report(&mut self, request: Request, events: &mut Vec<Event>) {
        let told = if self.bodies.is_empty() { request.earlier_events.len() } else { 0 };
        let all = [request.earlier_events, request.events].concat();
        events.extend(all[told..].iter().filter(|it| !self.events.contains(it)).cloned());
        self.events = all;
    }

    fn begin_cap(&mut self) -> CappedCall {
        // Our estimate errs high, so it lowers only a cap that the server is known to refuse.
        let refused_total = self.guard.lessons.refused_total(&self.key);
        let would_be_refused = refused_total.is_some_and(|total| self.total_tokens() >= total);
        let editor = self.editor.as_mut().filter(|_| would_be_refused);
        let facts = CapFacts {
            usage: editor.map(Editor::usage).unwrap_or_default(),
            endpoint: self.key.clone(),
            model: Some(self.head.model.clone()),
            cap_tokens: self.given_cap(),
            thinking_budget_tokens: self.head.thinking_budget,
            ..CapFacts::default()
        };
        let field = self.head.cap.as_ref().map(|(field, _)| *field);
        self.guard.lessons.caps.begin_on_wire(self.format.dialect().provider(), field, facts)
    }

    fn given_cap(&self) -> Option<u64> {
        self.head.cap.as_ref().and_then(|(_, cap)| count(cap))
    }

    fn total_tokens(&mut self) -> u64 {
        self.prompt_tokens().saturating_add(self.given_cap().unwrap_or(0))
    }

    /// Our count of the last request.
    pub(super) fn prompt_tokens(&mut self) -> u64 {
        self.editor.as_mut().map_or(0, Editor::tokens)
    }

    pub(super) fn changed_body(&self) -> Option<&str> {
        self.bodies.last()?.as_deref()
    }

    /// What led to the last request holds for later ones.
    pub(super) fn keep_lesson(&mut self) {
        self.guard.lessons.keep(&self.key, std::mem::take(&mut self.lesson));
    }

    /// Whether another request may do better than the one that got `reply`.
    pub(super) fn improves_on(
        &mut self,
        given: &str,
        mut reply: Reply,
        can_resend: bool,
        events: &mut Vec<Event>,
    ) -> bool {
        if let Some(error) = reply.error {
            let untold = &mut Vec::new();
            let events = if can_resend { events } else { untold };
            return self.cures(given, &ProviderError::from_json(&error), events);
        }
        let (Some(cap), heard) = (&mut self.cap, &mut reply.heard) else { return false };
        let Some(cut) = heard.cut_event(cap.cap_on_wire()) else { return false };
        events.push(cut);
        // A server that keeps the history would keep both replies.
        let can_resend = can_resend && !self.head.is_partial && self.bodies.len() < MAX_REQUESTS;
        // A loop would only fill a larger cap.
        let is_by_default = self.head.cap.is_none() && heard.loops().is_empty();
        let improves = is_by_default && cap.raise_default(heard.output_tokens(), can_resend);
        events.extend(cap.take_events());
        improves
    }

    /// Whether another request may cure `error`. `given` is the body as it came.
    pub(super) fn cures(
        &mut self,
        given: &str,
        error: &ProviderError,
        events: &mut Vec<Event>,
    ) -> bool {
        if self.bodies.len() >= MAX_REQUESTS {
            return false;
        }
        if error.message.contains(STALE_THINKING) {
            return self.drops_thinking(error);
        }
        if self.forbids_calls && error.message.to_ascii_lowercase().contains("tool_choice") {
            self.may_forbid_calls = false;
            return true;
        }
        let Some(cap) = &mut self.cap else { return false };
        let corrected = cap.retry(error);
        events.extend(cap.take_events());
        if corrected == Ok(true) {
            self.lesson.refused_total = Some(self.total_tokens());
        }
        corrected.unwrap_or_else(|overflow| self.makes_room(given, overflow))
    }

    fn drops_thinking(&mut self, error: &ProviderError) -> bool {
        // Thinking that the caller has made stale is for the caller to hear about.
        let sent =
            self.changed_body().filter(|_| self.has_edits).and_then(|it| Json::parse(it).ok());
        let stale = sent.map(|sent| thinking::refused(&sent, &error.message)).unwrap_or_default();
        let cures = !stale.is_empty();
        self.lesson.stale_signatures.extend(stale);
        cures
    }

    fn makes_room(&mut self, given: &str, overflow: ContextOverflow) -> bool {
        let named = overflow.window.or(self.guard.setup.options().max_context_tokens);
        // What the server holds of a history can be neither counted nor cleared.
        let Some(named) = named.filter(|&it| it > 0 && !self.head.is_partial) else {
            return false;
        };
        let window = as_we_count(named, overflow, self.prompt_tokens());
        if self.window.is_some_and(|known| known <= window) {
            return false;
        }
        let Ok(given) = Json::parse(given) else { return false };
        let conversation = conversation(&self.key, self.format, &given);
        self.window = Some(window);
        self.lesson.windows = vec![(self.key.clone(), named), (conversation, window)];
        (self.editor, self.cap) = (None, None);
        // Under a new window, every earlier request would have been another.
        if binds_thinking(&self.head.model) {
            self.lesson.stale_signatures.extend(thinking::all(&given));
        }
        true
    }
}

/// `key`, and how the conversation opens. That leaves out its results, which a host may clear.
fn conversation(key: &str, format: RequestFormat, body: &Json<'_>) -> String {
    let messages = body.list(format.dialect().history_key());
    let pieces = format.dialect().read(messages.get(..OPENING_MESSAGES).unwrap_or(messages));
    let parts = pieces.into_iter().flatten().map(|(part, _)| part);
    let opening: Vec<_> =
        parts.filter(|it| matches!(it, Part::User { .. } | Part::Call(_))).collect();
    format!("{key} {opening:?}")
}
