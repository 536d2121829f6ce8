//! A conversation and its current model call, as the adapters of both bindings drive them.

use serde::Deserialize;
use serde_json::Value;

use super::cap::CapChange;
use super::info::CallInfo;
use super::model_call::ModelCall;
use super::next_move::{Attempt, NextMove};
use super::provider_errors::ProviderError;
use super::server_limits::ServerLimits;
use crate::conversation::{Conversation, Reply, Ruling, Setup};
use crate::error::Error;
use crate::event::{Event, EventKind};
use crate::task::{StoreAnswer, TaskState};

/// One run of a framework's agent. Apart from `begin`, the methods are those of [`ModelCall`].
#[derive(Debug)]
pub struct AdapterRun {
    conversation: Conversation,
    server: ServerLimits,
    call: ModelCall,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct FinishedReply {
    #[serde(flatten)]
    reply: Reply,
    finish_reason: Option<String>,
}

impl AdapterRun {
    #[must_use]
    pub fn new(setup: &Setup, server: &ServerLimits) -> Self {
        let mut conversation = Conversation::new(setup);
        let call = ModelCall::new(server, &mut conversation, CallInfo::default());
        Self { conversation, server: server.clone(), call }
    }

    pub const fn conversation(&mut self) -> &mut Conversation {
        &mut self.conversation
    }

    /// Begins a model call, once the conversation has caught up.
    ///
    /// # Errors
    /// If `info` is no [`CallInfo`], as when a cap is not a whole number.
    pub fn begin(&mut self, info: &str) -> Result<(), Error> {
        self.call = ModelCall::new(&self.server, &mut self.conversation, read_info(info)?);
        Ok(())
    }

    /// The cap for another model that may get the same request, such as a fallback.
    ///
    /// # Errors
    /// As [`begin`](Self::begin).
    pub fn first_cap(&mut self, info: &str) -> Result<Option<CapChange>, Error> {
        let info = read_info(info)?;
        let known = self.server.of_model(&info).recall(None);
        Ok(self.server.begin_cap(&info, known, &mut self.conversation).and_then(|it| it.change()))
    }

    pub fn next_request(&mut self, answers: Vec<StoreAnswer>) -> TaskState<Attempt> {
        self.call.next_request(&mut self.conversation, answers)
    }

    /// Takes a piece of `"text"`, of `"thinking"` or of a `"call"` to `tool`. True: hang up.
    pub fn on_delta(&mut self, part: &str, piece: &str, tool: &str, id: &str) -> bool {
        let state = self.call.reply();
        match part {
            "thinking" => state.on_thinking(piece),
            "call" => {
                let known = state.reply.calls.iter().rposition(|call| call.id == id);
                let call = known.unwrap_or_else(|| state.on_call(id, tool));
                state.on_args(call, piece);
            }
            _ => state.on_text(piece),
        }
        state.should_hang_up()
    }

    /// Takes the whole reply as the framework has it: a [`Reply`], and its `finishReason`.
    pub fn on_reply(&mut self, json: &str, can_resend: bool) -> NextMove {
        let state = self.call.reply();
        let FinishedReply { reply, finish_reason } = match serde_json::from_str(json) {
            Ok(finished) => finished,
            Err(why) => {
                let reason = format!("the reply could not be read: {why}");
                state.events.push(EventKind::PassedThrough { reason }.into());
                return NextMove::Deliver(Ruling::default());
            }
        };
        // A framework makes up the reason for a stream that we hung up on.
        if let Some(reason) = finish_reason.filter(|_| !state.should_hang_up()) {
            state.on_finish(&reason);
        }
        if !state.has_content() {
            // It was not streamed, so a runaway can only be reported.
            state.report_runaway(&reply.text);
        }
        state.reply = reply;
        self.call.on_reply(&mut self.conversation, can_resend)
    }

    /// `error` holds the [`ProviderError::FIELDS`] of what the framework threw.
    pub fn on_error(&mut self, error: &Value, can_resend: bool) -> NextMove {
        self.call.on_error(&mut self.conversation, &ProviderError::from_json(error), can_resend)
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        self.call.take_events()
    }
}

fn read_info(json: &str) -> Result<CallInfo, Error> {
    serde_json::from_str(json).map_err(|why| {
        let wanted = "settings whose cap and thinking budget are whole numbers";
        Error::invalid_argument("the model's settings", wanted, why.to_string())
    })
}
