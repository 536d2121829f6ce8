//! A reply as it arrives: what it holds, whether it has run away, and whether it is sound.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::runaway::{Repetition, ReplyWatch};
use crate::conversation::{Call, Reply};
use crate::event::{Event, EventKind, ReplyPart};
use crate::options::Runaway;
use crate::tokens::TokenCounter;

/// Servers stop up to this many tokens short of their window.
const WINDOW_SLACK: u64 = 4;

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Finish {
    Cap,
    /// The prompt and the reply filled the context window.
    Window,
    Calls,
    MalformedCall,
    /// The server goes on with it later.
    Paused,
    Other,
}

impl Finish {
    /// From any provider's or framework's word for it.
    fn of(reason: &str) -> Self {
        match &*reason.replace(['_', '-', ' '], "").to_ascii_lowercase() {
            "length" | "maxtokens" | "maxoutputtokens" | "maxcompletiontokens" => Self::Cap,
            "modelcontextwindowexceeded" | "contextlengthexceeded" | "modellength" => Self::Window,
            "toolcalls" | "toolcall" | "tooluse" | "functioncall" => Self::Calls,
            "malformedfunctioncall" | "malformedtooluse" | "unexpectedtoolcall" => {
                Self::MalformedCall
            }
            "queued" | "inprogress" | "pauseturn" | "compaction" => Self::Paused,
            _ => Self::Other,
        }
    }
}

/// What is wrong with a reply that hit no cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReplyFault {
    Empty,
    /// It says that it ended for its calls, and has none.
    MissingCall,
    MalformedCall,
    /// It ends inside a call's arguments.
    UnfinishedCall,
}

impl ReplyFault {
    /// For the `bad_reply` event.
    pub(super) const fn reason(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::MissingCall => "missing_call",
            Self::MalformedCall => "malformed_call",
            Self::UnfinishedCall => "unfinished_call",
        }
    }
}

/// One reply, in any format. A whole reply is told in the same way as a stream.
#[derive(Debug)]
pub struct ReplyState {
    pub(super) reply: Reply,
    pub(super) finish: Option<Finish>,
    counter: TokenCounter,
    /// The parts for which a runaway ends the stream.
    hangs_up_on: Runaway,
    watch: ReplyWatch,
    /// The parts that have run away. Each kind is reported once.
    runaways: Vec<ReplyPart>,
    should_hang_up: bool,
    thinking: String,
    bytes: usize,
    pub(super) events: Vec<Event>,
}

impl ReplyState {
    pub(super) fn new(counter: TokenCounter, hangs_up_on: Runaway) -> Self {
        Self {
            reply: Reply::default(),
            finish: None,
            counter,
            hangs_up_on,
            watch: ReplyWatch::default(),
            runaways: Vec::new(),
            should_hang_up: false,
            thinking: String::new(),
            bytes: 0,
            events: Vec::new(),
        }
    }

    pub fn on_text(&mut self, piece: &str) {
        self.reply.text.push_str(piece);
        self.watch(ReplyPart::Text, 0, piece);
    }

    pub fn on_thinking(&mut self, piece: &str) {
        self.thinking.push_str(piece);
        self.watch(ReplyPart::Thinking, 0, piece);
    }

    /// Begins a call that the host is to answer, and returns its index.
    pub fn on_call(&mut self, id: &str, name: &str) -> usize {
        let (index, repetition) = (self.reply.calls.len(), self.watch.begin_call(name));
        let (id, name) = (id.to_owned(), name.to_owned());
        self.reply.calls.push(Call { id, name, args: "".into(), ..Call::default() });
        self.on_repetition(repetition, ReplyPart::Call, index);
        index
    }

    pub fn on_args(&mut self, call: usize, piece: &str) {
        if let Some(Call { args: Value::String(args), .. }) = self.reply.calls.get_mut(call) {
            args.push_str(piece);
            self.watch(ReplyPart::Call, call, piece);
        }
    }

    /// Any other content: an image, a refusal, a tool that the provider runs.
    pub const fn on_media(&mut self) {
        self.reply.has_media = true;
    }

    /// `input_tokens` includes the cached ones. A figure that is `None` stays as it was.
    pub fn on_usage(&mut self, input_tokens: Option<u64>, output_tokens: Option<u64>) {
        self.reply.input_tokens = input_tokens.or(self.reply.input_tokens);
        self.reply.output_tokens = output_tokens.or(self.reply.output_tokens);
    }

    /// Takes the provider's own word for why the reply ended.
    pub fn on_finish(&mut self, reason: &str) {
        self.finish = Some(Finish::of(reason));
    }

    /// Its calls stay even in a last step, since the caller has forced the model to make one.
    pub const fn set_needs_call(&mut self, needs_call: bool) {
        self.reply.needs_call = needs_call;
    }

    /// The stream has run away. End it as one that hit its cap.
    #[must_use]
    pub const fn should_hang_up(&self) -> bool {
        self.should_hang_up && self.finish.is_none()
    }

    #[must_use]
    pub const fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    #[must_use]
    pub const fn has_content(&self) -> bool {
        self.bytes > 0 || self.reply.has_media || !self.reply.calls.is_empty()
    }

    /// The size of its text, thinking and arguments.
    #[must_use]
    pub const fn bytes(&self) -> usize {
        self.bytes
    }

    /// As reported, or else as counted.
    #[must_use]
    pub fn output_tokens(&self) -> u64 {
        self.reply.output_tokens.unwrap_or_else(|| {
            let args = self.reply.calls.iter().filter_map(|call| call.args.as_str());
            args.chain([&*self.reply.text, &*self.thinking]).map(|it| self.counter.text(it)).sum()
        })
    }

    /// Watches a text that came whole.
    pub(super) fn report_runaway(&mut self, text: &str) {
        self.hangs_up_on = Runaway::None;
        self.watch(ReplyPart::Text, 0, text);
    }

    /// Works out whether it hit `cap`, the one that its request carried.
    pub(super) fn end(&mut self, cap: Option<u64>) {
        self.reply.cap = cap;
        self.reply.hit_cap |= match self.finish {
            Some(finish) => matches!(finish, Finish::Cap | Finish::Window),
            // We hung up, or a framework hides the reason.
            None => self.should_hang_up || cap.is_some() && self.reply.output_tokens >= cap,
        };
    }

    /// Whether it ended because the context was full, which many servers report as a cap.
    pub(super) fn filled_window(&self, window: Option<u64>) -> bool {
        let usage = self.reply.input_tokens.zip(self.reply.output_tokens);
        let fills = |(input, output): (u64, u64)| {
            let total = input.saturating_add(output).saturating_add(WINDOW_SLACK);
            // Windows are multiples of 1,024, and default caps are round numbers too.
            let looks_full = total % 1_024 <= WINDOW_SLACK && total >= 1_024;
            let is_round = output % 16 == 0 || output % 50 == 0;
            window.is_some_and(|window| total >= window) || looks_full && !is_round
        };
        self.finish == Some(Finish::Window) || usage.is_some_and(fills)
    }

    pub(super) const fn has_run_away(&self) -> bool {
        !self.runaways.is_empty()
    }

    /// It has nothing but thinking and white space.
    pub(super) fn is_empty(&self) -> bool {
        let Reply { text, has_media, calls, .. } = &self.reply;
        text.trim().is_empty() && !has_media && calls.is_empty()
    }

    pub(super) fn fault(&self) -> Option<ReplyFault> {
        let Reply { calls, has_media, .. } = &self.reply;
        match self.finish {
            Some(Finish::Window) if self.is_empty() => Some(ReplyFault::Empty),
            _ if self.reply.cut_part().is_some() => None,
            Some(Finish::Paused) => None,
            Some(Finish::MalformedCall) => Some(ReplyFault::MalformedCall),
            Some(Finish::Calls) if calls.is_empty() && !has_media => Some(ReplyFault::MissingCall),
            _ if calls.last().is_some_and(is_unfinished) => Some(ReplyFault::UnfinishedCall),
            _ => self.is_empty().then_some(ReplyFault::Empty),
        }
    }

    fn watch(&mut self, part: ReplyPart, call: usize, piece: &str) {
        self.bytes = self.bytes.saturating_add(piece.len());
        let repetition = self.watch.push(part, piece);
        self.on_repetition(repetition, part, call);
    }

    fn on_repetition(&mut self, repetition: Repetition, part: ReplyPart, call: usize) {
        self.should_hang_up |= repetition.ends_reply(self.hangs_up_on);
        if repetition > Repetition::None && !self.runaways.contains(&part) {
            self.runaways.push(part);
            let call = self.reply.calls.get(call).filter(|_| part == ReplyPart::Call);
            let (name, id) = call.map_or(("", ""), |call| (&call.name, &call.id));
            self.events.push(Event::new(EventKind::RunawayText { part }, name, id));
        }
    }
}

/// Its arguments begin as a JSON object, and break off.
fn is_unfinished(call: &Call) -> bool {
    let json =
        call.args.as_str().filter(|it| !call.is_free_text && it.trim_start().starts_with('{'));
    json.is_some_and(|it| serde_json::from_str::<IgnoredAny>(it).is_err_and(|it| it.is_eof()))
}
