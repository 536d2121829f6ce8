//! The state machine of one model call. The wire guard and every adapter drive it, and do the I/O:
//!
//! 1. [`ModelCall::next_request`] says what to send.
//! 2. [`ModelCall::reply`] takes the reply as it arrives, and says when to hang up.
//! 3. [`ModelCall::on_reply`] or [`ModelCall::on_error`] gives the [`NextMove`], which may lead to 1.
//!
//! The first row that applies, and would change something, decides:
//!
//! | the server | the next request | at most |
//! | --- | --- | --- |
//! | refuses the bytes or the images | is cleared | 4 clearings in all |
//! | refuses thinking as stale | lacks that thinking | once |
//! | refuses the cap | has a corrected one | 3 times for each prompt |
//! | refuses the tokens, or ends an empty reply for a full window | is cleared | 4 clearings in all |
//! | refuses a last step for any other fault in the request | lacks our tool choice | once |
//! | cuts a short reply, when nobody set a cap (on the wire) | states a larger cap | once |
//! | gives a reply that contradicts itself | is the same | once |
//!
//! A call makes at most [`MAX_REQUESTS`] requests. If none helps, the caller gets the latest reply
//! that came, or else the provider's own error, and the limits that were tried are forgotten.

use super::cap::{
    CappedCall, ContextOverflow, KnownLimits, LimitMemory, binds_thinking, is_claude, lower,
};
use super::info::CallInfo;
use super::next_move::{Attempt, NextMove};
use super::provider_errors::{
    ProviderError, ProviderErrorKind, Refusal, classify_provider_error, read_refusal,
};
use super::reply::{Finish, ReplyFault, ReplyState};
use super::server_limits::{OwnLimits, ServerLimits};
use super::shrink::Excess;
use crate::conversation::{Conversation, Limits, Reply, RequestEdits};
use crate::event::{Event, EventKind};
use crate::options::Runaway;
use crate::task::{StoreAnswer, TaskState};
use crate::tokens::TokenCounter;

/// Enough to correct a cap, clear several times and drop stale thinking, one after the other.
pub const MAX_REQUESTS: usize = 8;

/// Guesses halve the request, so this many take it below an eighth.
const MAX_CLEARINGS: usize = 4;

/// No server's window is smaller, so a smaller count is a stub's, or leaves out a cache.
const MIN_WINDOW: u64 = 500;

/// No tokenizer averages this many on any language or code.
const MOST_BYTES_PER_TOKEN: u64 = 10;

const PAST_STOP: &str = "turnguard has stopped this turn, and did not send this request. End the \
    turn on the stop event, or add a user message to go on.";

/// One request of the caller's, and all the tries that it takes.
#[derive(Debug)]
pub struct ModelCall {
    info: CallInfo,
    server: ServerLimits,
    memory: LimitMemory,
    known: KnownLimits,
    /// What this call has added to `memory`, to take back if it fails.
    named: KnownLimits,
    own: OwnLimits,
    /// `own` before this call, to put back if it fails.
    earlier_own: OwnLimits,
    /// It starts anew with each prompt.
    cap: Option<CappedCall>,
    forbids_calls: bool,
    is_last_step: bool,
    reply: ReplyState,
    /// The reply that stands if a later try fails.
    earlier_reply: Option<Reply>,
    requests: usize,
    clearings: usize,
    events: Vec<Event>,
    conversation_id: Option<String>,
}

impl ModelCall {
    /// Begins a call for the history that `conversation` has caught up with.
    #[must_use]
    pub fn new(server: &ServerLimits, conversation: &mut Conversation, info: CallInfo) -> Self {
        let memory = server.of_model(&info);
        let known = memory.recall(None);
        let mut own = server.of_conversation(&info, conversation);
        own.limits = Limits {
            tokens: lower(own.limits.tokens, known.window),
            bytes: lower(own.limits.bytes, known.bytes),
            images: lower(own.limits.images, known.images),
            ..own.limits
        };
        if !conversation.setup().observes() {
            conversation.set_limits(own.limits);
        }
        if own.allows_calls || !info.can_forbid_calls() {
            conversation.allow_calls();
        }
        Self {
            reply: new_reply(&info, conversation),
            conversation_id: info.wire.map(|_| conversation.id()),
            info,
            server: server.clone(),
            memory,
            known,
            named: KnownLimits::default(),
            own,
            earlier_own: own,
            cap: None,
            forbids_calls: false,
            is_last_step: false,
            earlier_reply: None,
            requests: 0,
            clearings: 0,
            events: Vec::new(),
        }
    }

    /// If it waits for the caller's store, call it again with the `answers`. Asking again before a
    /// reply or an error has come uses up no try.
    pub fn next_request(
        &mut self,
        conversation: &mut Conversation,
        answers: Vec<StoreAnswer>,
    ) -> TaskState<Attempt> {
        conversation.before_request(answers).map(|request| self.attempt(conversation, request))
    }

    fn attempt(&mut self, conversation: &mut Conversation, mut request: RequestEdits) -> Attempt {
        let mut events = request.events.iter().chain(&request.earlier_events);
        let clears = events.any(|it| matches!(it.kind, EventKind::Cleared { .. }));
        // Later requests must begin as this one does, also when the server's limits have expired.
        if clears && self.own != OwnLimits::default() {
            self.server.keep(&self.info, conversation, self.own);
        }
        self.events.append(&mut request.events);
        (self.forbids_calls, self.is_last_step) = (request.forbids_calls, request.stop.is_some());
        self.reply = new_reply(&self.info, conversation);
        if self.cap.is_none() {
            self.cap = self.server.begin_cap(&self.info, self.known, conversation);
        }
        // An adapter ends the run itself, so only the wire guard can be driven past a stop.
        let refusal = (request.is_past_stop && self.info.wire.is_some()).then_some(PAST_STOP);
        Attempt { request, cap: self.cap.as_ref().and_then(CappedCall::change), refusal }
    }

    /// The reply to the latest request.
    pub const fn reply(&mut self) -> &mut ReplyState {
        &mut self.reply
    }

    /// The reply has ended, or was hung up on. `can_resend`: none of it has reached the caller.
    pub fn on_reply(&mut self, conversation: &mut Conversation, can_resend: bool) -> NextMove {
        // A server that keeps the history would keep both replies.
        let can_resend = self.count_request() && can_resend && !conversation.server_keeps_history();
        self.reply.end(self.cap_sent());
        self.check_usage(conversation);
        let reply = self.reply.reply.clone();
        if !self.info.warms_cache() {
            self.events.extend(reply.cut_event());
            if self.retry_reply(conversation, can_resend && !conversation.setup().observes()) {
                self.earlier_reply = Some(reply);
                return NextMove::Resend;
            }
        }
        self.deliver(conversation, &reply)
    }

    /// The request failed. Without `can_resend`, what the error shows still serves the next call.
    pub fn on_error(
        &mut self,
        conversation: &mut Conversation,
        error: &ProviderError,
        can_resend: bool,
    ) -> NextMove {
        let can_resend = self.count_request() && can_resend;
        let reported = self.events.len();
        let mut overflow = None;
        if !self.retry_error(conversation, error, &mut overflow) {
            self.forget_limits(conversation, error);
        } else if can_resend {
            return NextMove::Resend;
        } else {
            // They speak of a try that is not made.
            self.events.truncate(reported);
        }
        match self.earlier_reply.take() {
            Some(reply) => self.deliver(conversation, &reply),
            None => NextMove::Fail { overflow: self.server.cap_for(&self.info).and(overflow) },
        }
    }

    /// What has happened since the last time.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.events.append(&mut self.reply.events);
        let model = self.info.wire.map(|_| &self.info.model).filter(|it| !it.is_empty());
        let conversation_id = &self.conversation_id;
        let label =
            |it| Event { model: model.cloned(), conversation_id: conversation_id.clone(), ..it };
        self.events.drain(..).map(label).collect()
    }

    /// The table's rows for an error. True if the next request differs in a way that may help.
    fn retry_error(
        &mut self,
        conversation: &mut Conversation,
        error: &ProviderError,
        overflow: &mut Option<ContextOverflow>,
    ) -> bool {
        let verdict = classify_provider_error(error, Some(self.cap_sent().unwrap_or(0)));
        // The caller has a reply to this prompt already, so only our own cap can be at fault.
        if conversation.setup().observes()
            || self.cap.as_ref().is_some_and(CappedCall::follows_cut_reply)
        {
            return self.correct_cap(conversation, error, overflow);
        }
        let refusal =
            (verdict.kind == ProviderErrorKind::Other).then(|| read_refusal(error)).flatten();
        refusal.and_then(Excess::of_refusal).is_some_and(|it| self.clear(conversation, it))
            || refusal == Some(Refusal::StaleThinking) && self.drop_thinking(conversation)
            || self.correct_cap(conversation, error, overflow)
            || Excess::of_tokens(&verdict).is_some_and(|it| self.clear(conversation, it))
            || refusal == Some(Refusal::InvalidRequest) && self.allow_calls(conversation)
    }

    /// The table's rows for a reply. True if it is to be asked for again.
    fn retry_reply(&mut self, conversation: &mut Conversation, can_resend: bool) -> bool {
        let fault = self.reply.fault();
        let bad_reply = |it: ReplyFault| EventKind::BadReply { reason: it.reason().into() }.into();
        self.events.extend(fault.map(bad_reply));

        let given = conversation.setup().options().max_context_tokens.filter(|it| *it > 0);
        let filled_window = self.reply.filled_window(lower(self.known.window, given));
        if self.reply.finish == Some(Finish::Window) && self.reply.is_empty() {
            let reported = self.events.len();
            let excess = Excess::Tokens { window: None, prompt: None };
            let is_cleared = !conversation.setup().observes() && self.clear(conversation, excess);
            self.events.truncate(if can_resend { usize::MAX } else { reported });
            return is_cleared && can_resend;
        }
        // A runaway would only fill a larger cap, and a second try would meet the same window.
        if self.reply.has_run_away() || filled_window {
            return false;
        }
        if self.reply.reply.cut_part().is_some() {
            return self.raise_default(can_resend);
        }
        // The calls of a last step are dropped in any case.
        let contradiction = fault.filter(|it| *it != ReplyFault::Empty && !self.is_last_step);
        let resends = contradiction.is_some() && can_resend && self.earlier_reply.is_none();
        resends && self.report_retry("bad_reply")
    }

    fn correct_cap(
        &mut self,
        conversation: &mut Conversation,
        error: &ProviderError,
        overflow: &mut Option<ContextOverflow>,
    ) -> bool {
        let Some(cap) = &mut self.cap else { return false };
        let outcome = cap.retry(error);
        self.events.extend(cap.take_events());
        (self.known, *overflow) = (cap.known(), outcome.err());
        // The cap has kept any window that was named.
        self.named.window = overflow.and(self.known.window).or(self.named.window);
        if outcome == Ok(true) {
            let own_cap = self.info.own_cap().on_wire().unwrap_or(0);
            let refused_total = Some(conversation.size().tokens.saturating_add(own_cap));
            self.learn(KnownLimits { refused_total, ..KnownLimits::default() });
        }
        outcome == Ok(true)
    }

    /// A framework may hide a cap that the user has set, so only the wire guard knows a default.
    fn raise_default(&mut self, can_resend: bool) -> bool {
        let has_no_cap = matches!(self.info.wire, Some((_, None)));
        let Some(cap) = self.cap.as_mut().filter(|_| has_no_cap) else { return false };
        let is_raised = cap.raise_default(self.reply.output_tokens(), can_resend);
        self.events.extend(cap.take_events());
        is_raised
    }

    fn clear(&mut self, conversation: &mut Conversation, excess: Excess) -> bool {
        if self.clearings >= MAX_CLEARINGS {
            return false;
        }
        let size = conversation.size();
        let smaller =
            excess.limits_to_try(self.own.limits, size, self.clearings == 0).find(|limits| {
                conversation.set_limits(*limits);
                excess.measure(conversation.size()) < excess.measure(size)
            });
        let Some(mut limits) = smaller else {
            conversation.set_limits(self.own.limits);
            return false;
        };
        // Under new limits, every earlier request would have been another.
        if binds_thinking(&self.info.model) {
            limits.stale_thinking_steps = conversation.steps();
        }
        self.clearings = self.clearings.saturating_add(1);
        self.learn(excess.named());
        self.cap = None;
        self.change(conversation, OwnLimits { limits, ..self.own }, excess.reason())
    }

    /// Also in a request that we have not edited: another process may have cleared the earlier ones.
    fn drop_thinking(&mut self, conversation: &mut Conversation) -> bool {
        let size = conversation.size();
        let limits = Limits { stale_thinking_steps: conversation.steps(), ..self.own.limits };
        conversation.set_limits(limits);
        conversation.size() != size
            && self.change(conversation, OwnLimits { limits, ..self.own }, "stale_thinking")
    }

    /// Servers refuse a tool choice of none in many wordings, and some gateways in none. It is the
    /// one thing in a last step that they have not accepted before.
    fn allow_calls(&mut self, conversation: &mut Conversation) -> bool {
        self.forbids_calls
            && self.change(
                conversation,
                OwnLimits { allows_calls: true, ..self.own },
                "tool_choice",
            )
    }

    fn change(&mut self, conversation: &mut Conversation, own: OwnLimits, reason: &str) -> bool {
        self.own = own;
        conversation.set_limits(own.limits);
        if own.allows_calls {
            conversation.allow_calls();
        }
        self.server.keep(&self.info, conversation, own);
        self.report_retry(reason)
    }

    fn learn(&mut self, limits: KnownLimits) {
        self.memory.keep(limits);
        (self.known, self.named) = (limits.or(self.known), limits.or(self.named));
    }

    /// One odd refusal must not change every later request. A server that is only busy has not
    /// shown the limits to be wrong.
    fn forget_limits(&mut self, conversation: &Conversation, error: &ProviderError) {
        let is_about_size =
            || classify_provider_error(error, None).kind != ProviderErrorKind::Other;
        if !error.is_transient() || is_about_size() {
            self.memory.forget(self.named);
            if self.own != self.earlier_own {
                self.server.keep(&self.info, conversation, self.earlier_own);
            }
        }
    }

    /// Compares the server's count of the prompt with what is known of the server, and with ours.
    fn check_usage(&mut self, conversation: &mut Conversation) {
        let Some(read) = self.reply.reply.input_tokens else { return };
        let window = self.known.window.filter(|window| read > *window);
        self.memory.forget(KnownLimits { window, ..KnownLimits::default() });

        // Claude refuses what does not fit, and some gateways leave its cache out of the count.
        let is_comparable = read >= MIN_WINDOW && !is_claude(&self.info.model);
        if is_comparable && read.saturating_mul(MOST_BYTES_PER_TOKEN) < conversation.plain_bytes() {
            let tokens_before = conversation.size().tokens;
            self.events.push(EventKind::PromptDropped { tokens_before, tokens_after: read }.into());
        }
    }

    fn deliver(&mut self, conversation: &mut Conversation, reply: &Reply) -> NextMove {
        let mut ruling = conversation.after_reply(reply);
        // A cut was reported when the reply came.
        let is_new = |it: &Event| !matches!(it.kind, EventKind::CutOff { .. });
        self.events.extend(ruling.events.drain(..).filter(is_new));
        NextMove::Deliver(ruling)
    }

    /// The cap that reached the server, if it is known.
    fn cap_sent(&self) -> Option<u64> {
        self.cap.as_ref().map_or_else(|| self.info.own_cap().on_wire(), CappedCall::cap_on_wire)
    }

    /// Returns whether another may follow.
    fn count_request(&mut self) -> bool {
        self.events.append(&mut self.reply.events);
        self.requests = self.requests.saturating_add(1);
        self.requests < MAX_REQUESTS
    }

    fn report_retry(&mut self, reason: &str) -> bool {
        self.events.push(EventKind::Retry { reason: reason.into() }.into());
        true
    }
}

fn new_reply(info: &CallInfo, conversation: &Conversation) -> ReplyState {
    let setup = conversation.setup();
    // A server that keeps the history does not store a reply that was hung up on.
    let must_finish = info.must_finish || conversation.server_keeps_history() || setup.observes();
    let hangs_up_on = if must_finish { Runaway::None } else { setup.settings().runaway };
    ReplyState::new(TokenCounter::for_model(&info.model), hangs_up_on)
}
