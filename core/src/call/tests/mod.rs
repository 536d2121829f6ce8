//! The order of retries, against scripted servers.

#![allow(clippy::arithmetic_side_effects, reason = "an overflow fails the test")]

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::conversation::{Change, Conversation, RequestSize, Setup};
use crate::task::TaskState;
use crate::{CapField, CapRequest, Naming, Provider, ProviderError, Settings};

/// A request, as a server sees it.
#[derive(Clone, Copy, Debug)]
struct Sent {
    size: RequestSize,
    cap: Option<u64>,
    forbids_calls: bool,
    lacks_thinking: bool,
}

enum Scripted {
    Error(u16, String),
    /// Its text, its finish reason, and the input and output tokens.
    Reply(&'static str, &'static str, Option<(u64, u64)>),
    /// The arguments of one call, and the finish reason.
    Call(&'static str, &'static str),
}

const ANSWER: Scripted = Scripted::Reply("Done.", "stop", None);

fn refuse(message: impl Into<String>) -> Scripted {
    Scripted::Error(400, message.into())
}

fn with_window(window: u64) -> impl Fn(Sent) -> Scripted {
    move |Sent { size, .. }| match size.tokens {
        tokens if tokens > window => {
            refuse(format!("prompt is too long: {tokens} tokens > {window} maximum"))
        }
        _ => ANSWER,
    }
}

fn with_secret_window(window: u64) -> impl Fn(Sent) -> Scripted {
    move |sent| if sent.size.tokens > window { refuse("Input is too long.") } else { ANSWER }
}

fn in_turn<const N: usize>(responses: [Scripted; N]) -> impl FnMut(Sent) -> Scripted {
    let mut responses = responses.into_iter();
    move |_| responses.next().unwrap_or(ANSWER)
}

/// A task, and a step for each call's arguments and output.
fn history(task: &str, steps: impl Iterator<Item = (usize, Value)>) -> Value {
    let steps = steps.enumerate().flat_map(|(id, (page, output))| {
        let (id, args) = (id.to_string(), json!({ "page": page }));
        let call = json!({ "kind": "call", "id": id, "name": "read", "args": args });
        let result = json!({ "kind": "result", "id": id, "output": output });
        [json!([{ "kind": "thinking", "content": "Next." }, call]), json!([result])]
    });
    [json!([{ "kind": "user", "content": task }])].into_iter().chain(steps).collect()
}

/// Each step takes about 1,000 tokens.
fn reads(task: &str, steps: usize) -> Value {
    let page = |n| format!("{task}, page {n}: the shipment left on time. ").repeat(80).into();
    history(task, (0..steps).map(|n| (n, page(n))))
}

fn screenshots(task: &str, steps: usize) -> Value {
    let source =
        |n| json!({ "type": "base64", "media_type": "image/png", "data": format!("iVBOR{n:03}") });
    history(task, (0..steps).map(|n| (n, json!([{ "type": "image", "source": source(n) }]))))
}

fn stopped_loop() -> Value {
    history("Go.", (0..12).map(|_| (0, "No such page.".into())))
}

struct Guard {
    setup: Setup,
    server: ServerLimits,
    info: CallInfo,
    request: Value,
    can_resend: bool,
}

#[derive(Debug)]
struct Played {
    sent: Vec<Sent>,
    end: NextMove,
    /// Each type, with its reason if it has one.
    events: Vec<String>,
}

impl Played {
    fn is_answered_after(&self, requests: usize) -> bool {
        matches!(self.end, NextMove::Deliver(_)) && self.sent.len() == requests
    }

    fn fails_after(&self, requests: usize) -> bool {
        matches!(self.end, NextMove::Fail { overflow: None }) && self.sent.len() == requests
    }

    fn retries(&self) -> Vec<&str> {
        let retries = self.events.iter().filter(|it| it.contains("retry"));
        retries.map(|it| it.trim_start_matches("retry ")).collect()
    }

    fn caps(&self) -> Vec<Option<u64>> {
        self.sent.iter().map(|it| it.cap).collect()
    }
}

impl Guard {
    fn new() -> Self {
        Self::with(&json!({}))
    }

    fn with(options: &Value) -> Self {
        Self {
            setup: Setup::new(&Arc::new(Settings::from_json(options, Naming::Camel).unwrap())),
            server: ServerLimits::new(None),
            info: CallInfo { wire: Some((Provider::OpenAi, None)), ..CallInfo::default() },
            request: json!({
                "tools": [{ "name": "read" }, { "name": "read_saved_output" }],
                "cannotRefuseCalls": true,
            }),
            can_resend: true,
        }
    }

    fn capped(mut self, tokens: i64) -> Self {
        self.info.cap_tokens = Some(tokens);
        self.info.wire = Some((Provider::OpenAi, Some(CapField::MaxTokens)));
        self
    }

    fn begin(&self, history: &Value) -> (Conversation, ModelCall) {
        let mut conversation = Conversation::new(&self.setup);
        let [messages, request] = [history, &self.request].map(Value::clone);
        let messages = serde_json::from_value(messages).unwrap();
        conversation.catch_up(0, messages, serde_json::from_value(request).unwrap());
        let call = ModelCall::new(&self.server, &mut conversation, self.info.clone());
        (conversation, call)
    }

    fn play(&self, history: &Value, mut server: impl FnMut(Sent) -> Scripted) -> Played {
        let (mut conversation, mut call) = self.begin(history);
        let (mut sent, mut end) = (Vec::new(), NextMove::Resend);
        while matches!(end, NextMove::Resend) {
            let TaskState::Done(Attempt { request, cap, .. }) =
                call.next_request(&mut conversation, Vec::new())
            else {
                unreachable!("there is no store")
            };
            let own_cap = self.info.cap_tokens.map(i64::unsigned_abs);
            let last_reply =
                request.edits.iter().find(|it| it.message + 2 == history.as_array().unwrap().len());
            sent.push(Sent {
                size: conversation.size(),
                cap: cap.map_or(own_cap, |it| it.cap_tokens),
                forbids_calls: request.forbids_calls,
                lacks_thinking: last_reply.is_some_and(|it| it.changes[0] == Change::Remove),
            });
            end = self.respond(&mut conversation, &mut call, server(sent[sent.len() - 1]));
        }
        let describe = |it: Value| {
            [&it["type"], &it["reason"]]
                .map(Value::as_str)
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ")
        };
        Played {
            sent,
            end,
            events: call.take_events().iter().map(|it| describe(json!(it))).collect(),
        }
    }

    fn respond(
        &self,
        conversation: &mut Conversation,
        call: &mut ModelCall,
        response: Scripted,
    ) -> NextMove {
        let reply = call.reply();
        match response {
            Scripted::Error(status, message) => {
                let error = ProviderError { status: Some(status), message };
                return call.on_error(conversation, &error, self.can_resend);
            }
            Scripted::Reply(text, finish, usage) => {
                let (input, output) = usage.unzip();
                reply.on_text(text);
                reply.on_usage(input, output);
                reply.on_finish(finish);
            }
            Scripted::Call(args, finish) => {
                let index = reply.on_call("id", "read");
                reply.on_args(index, args);
                reply.on_finish(finish);
            }
        }
        call.on_reply(conversation, self.can_resend)
    }
}

mod refusals;
mod replies;
