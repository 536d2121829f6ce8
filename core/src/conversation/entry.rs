//! A part of a message, once it has been read.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::outcome::Outcome;
use super::outline::{Call, Part};
use super::pointer;
use super::setup::Setup;
use super::weight::Weight;
use crate::content::ToolResult;
use crate::loops::Answer;
use crate::settings::Settings;
use crate::step::is_reminder;

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) body: Body,
    pub(super) message: usize,
    pub(super) step: usize,
    weight: OnceLock<Weight>,
}

#[derive(Debug)]
pub(super) enum Body {
    Said(Said),
    Text(Value),
    Thinking(Value),
    Call(Arc<Call>),
    Result(Box<Outcome>),
    Usage(u64),
    Other(Value),
    Pin,
}

/// Something in the user's role.
#[derive(Debug)]
pub(super) struct Said {
    pub(super) content: ToolResult,
    pub(super) kind: Saying,
    pub(super) is_heard: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Saying {
    Words,
    Media,
    /// These three are our own, from an earlier pass.
    Reminder,
    PointerToMedia,
    PointerToSteps,
}

impl Entry {
    pub(super) fn new(body: Body, message: usize, step: usize) -> Self {
        Self { body, message, step, weight: OnceLock::new() }
    }

    pub(super) fn outcome(&self) -> Option<&Outcome> {
        if let Body::Result(outcome) = &self.body { Some(outcome) } else { None }
    }

    pub(super) fn outcome_mut(&mut self) -> Option<&mut Outcome> {
        if let Body::Result(outcome) = &mut self.body { Some(outcome) } else { None }
    }

    pub(super) const fn saying(&self) -> Option<Saying> {
        if let Body::Said(said) = &self.body { Some(said.kind) } else { None }
    }

    /// With its preview and reminder, so a result must have been judged.
    pub(super) fn weight(&self, setup: &Setup) -> Weight {
        let own = || match &self.body {
            Body::Said(Said { content: ToolResult { output: content, .. }, .. })
            | Body::Text(content)
            | Body::Thinking(content)
            | Body::Other(content) => Weight::of(content),
            Body::Call(call) => Weight::of(&call.args).plus(Weight::of_text(&call.name)),
            Body::Result(outcome) => outcome.weight(setup),
            Body::Usage(_) | Body::Pin => Weight::default(),
        };
        let is_sent = !matches!(self.body, Body::Usage(_) | Body::Pin);
        *self.weight.get_or_init(|| if is_sent { own().plus(Weight::FRAME) } else { own() })
    }

    /// Whether it is a result or an image, of a kind that a pointer may stand for.
    pub(super) fn may_be_cleared(&self, settings: &Settings) -> bool {
        match &self.body {
            Body::Result(it) => !it.is_fixed && it.is_there() && !it.is_kept(settings),
            Body::Said(said) => said.kind == Saying::Media,
            _ => false,
        }
    }
}

impl Body {
    pub(super) fn read(part: Part, settings: &Settings) -> Self {
        match part {
            Part::User { content } => Self::Said(Said::read(content, settings)),
            Part::Text { content } => Self::Text(content),
            Part::Thinking { content } => Self::Thinking(content),
            Part::Call(call) => Self::Call(call.into()),
            Part::Result(result) => Self::Result(Outcome::read(result, settings).into()),
            Part::Usage { input_tokens } => Self::Usage(input_tokens),
            Part::Other { content } => Self::Other(content),
            Part::Pin => Self::Pin,
        }
    }

    pub(super) const fn is_of_reply(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Thinking(_) | Self::Call(_) | Self::Usage(_))
    }
}

impl Said {
    fn read(content: Value, settings: &Settings) -> Self {
        let content = ToolResult::new(if content.is_object() { [content].into() } else { content });
        let kind = match &*content.text() {
            "" if content.output.is_array() => Saying::Media,
            text if is_reminder(settings, text) => Saying::Reminder,
            text if pointer::is_to_result(text) => Saying::PointerToMedia,
            text if pointer::is_to_steps(text) => Saying::PointerToSteps,
            _ => Saying::Words,
        };
        Self { content, kind, is_heard: false }
    }

    /// What it tells the model, unless it is only about the conversation.
    pub(super) fn answer(&self) -> Option<Answer> {
        match self.kind {
            Saying::Words | Saying::Media => self.content.returned().answer,
            Saying::PointerToMedia => Some(Answer::from_digest(&self.content.text())),
            Saying::Reminder | Saying::PointerToSteps => None,
        }
    }
}
