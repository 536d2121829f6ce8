//! A part of a message, once it has been read.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::input::{Call, Part, Thinking};
use super::notes;
use super::result::{ResultEntry, ResultForm};
use crate::content::ToolResult;
use crate::settings::Settings;
use crate::step::{Plan, is_reminder, split_reminder};

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) kind: EntryKind,
    /// The indices of its message and its step.
    pub(super) message: usize,
    pub(super) step: usize,
}

/// As [`Part`].
#[derive(Debug)]
pub(super) enum EntryKind {
    User(Box<UserEntry>),
    Text(Value),
    Citations,
    Thinking(Thinking),
    Call { call: Arc<Call>, has_invalid_args: bool },
    Result(Box<ResultEntry>),
    Compaction(Value),
    Usage(u64),
    Other(Value),
    Pin,
}

/// Something in the user's role.
#[derive(Debug)]
pub(super) struct UserEntry {
    pub(super) content: Value,
    pub(super) form: UserForm,
    /// Its words, without any text of ours that was appended to them.
    pub(super) words: String,
    pub(super) has_reminder: bool,
    has_fold_note: bool,
    /// `None` until it has been counted.
    pub(super) plan: Option<Plan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UserForm {
    Words,
    /// An image or a file, and no words.
    Media,
    /// Ours, in place of such media.
    Pointer,
    /// Any other text of ours, from an earlier pass through a guard.
    Note,
}

impl Entry {
    pub(super) fn result(&self) -> Option<&ResultEntry> {
        if let EntryKind::Result(result) = &self.kind { Some(result) } else { None }
    }

    pub(super) fn result_mut(&mut self) -> Option<&mut ResultEntry> {
        if let EntryKind::Result(result) = &mut self.kind { Some(result) } else { None }
    }

    pub(super) fn user(&self) -> Option<&UserEntry> {
        if let EntryKind::User(user) = &self.kind { Some(user) } else { None }
    }

    pub(super) fn user_mut(&mut self) -> Option<&mut UserEntry> {
        if let EntryKind::User(user) = &mut self.kind { Some(user) } else { None }
    }

    /// Whether it is one of our stand-ins for something that the history no longer holds.
    pub(super) fn shows_a_removal(&self) -> bool {
        match &self.kind {
            EntryKind::User(user) => notes::holds_result_without_call(&user.words),
            EntryKind::Result(result) => {
                result.form == ResultForm::Pointer || result.has_fold_note()
            }
            _ => false,
        }
    }

    /// Whether an earlier guard has put its note for folded steps in it.
    pub(super) fn has_fold_note(&self) -> bool {
        self.user().is_some_and(|it| it.has_fold_note)
            || self.result().is_some_and(ResultEntry::has_fold_note)
    }

    pub(super) fn is_user(&self, form: UserForm) -> bool {
        self.user().is_some_and(|user| user.form == form)
    }
}

impl EntryKind {
    pub(super) fn read(part: Part, settings: &Settings) -> Self {
        match part {
            Part::User { content } => Self::User(UserEntry::read(content, settings).into()),
            Part::Text { content } => Self::Text(content),
            Part::Citations => Self::Citations,
            Part::Thinking(thinking) => Self::Thinking(thinking),
            Part::Call(call) => {
                let is_json = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
                let has_invalid_args =
                    !call.is_free_text && !call.args.as_str().is_none_or(is_json);
                Self::Call { call: call.into(), has_invalid_args }
            }
            Part::Result(result) => Self::Result(ResultEntry::read(result, settings).into()),
            Part::Compaction { content } => Self::Compaction(content),
            Part::Usage { input_tokens } => Self::Usage(input_tokens),
            Part::Other { content } => Self::Other(content),
            Part::Pin => Self::Pin,
        }
    }

    /// Whether it comes from the model. `None` for a part that is on neither side.
    pub(super) const fn is_of_reply(&self) -> Option<bool> {
        match self {
            Self::Other(_) | Self::Pin => None,
            Self::User(_) | Self::Result(_) => Some(false),
            _ => Some(true),
        }
    }
}

impl UserEntry {
    fn read(content: Value, settings: &Settings) -> Self {
        let content = ToolResult::new(if content.is_object() { [content].into() } else { content });
        let text = content.text();
        let unnoted = notes::without_fold_note(&text);
        let [_, words, appended] = split_reminder(settings, unnoted);
        let is_only_reminder = is_reminder(settings, unnoted);
        let form = match words {
            "" if text.is_empty() && content.output.is_array() => UserForm::Media,
            "" if !text.is_empty() => UserForm::Note,
            _ if is_only_reminder => UserForm::Note,
            _ if notes::is_pointer(words) => UserForm::Pointer,
            _ => UserForm::Words,
        };
        let has_reminder = is_only_reminder || !appended.is_empty();
        let (words, has_fold_note) = (words.to_owned(), unnoted.len() < text.len());
        Self { content: content.output, form, words, has_reminder, has_fold_note, plan: None }
    }
}
