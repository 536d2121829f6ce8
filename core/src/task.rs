//! Work that may have to wait for the caller's `store` or `load`.
//!
//! Core cannot await. So such work has an `advance` method, which either finishes or says what it
//! needs. A binding calls the caller's function, and advances the work again with the answers.

use crate::store::checked_store_path;

/// How long a binding waits for `store` or `load`: time to upload 100 MB on a slow line.
pub const STORE_SECONDS: u32 = 60;
/// Why one failed that took longer.
pub const STORE_TIMED_OUT: &str = "it gave no answer within 60 seconds";

/// How far a task has come.
#[derive(Debug)]
#[must_use]
pub enum TaskState<T> {
    /// It needs an answer to each of these.
    Waiting(Vec<StoreRequest>),
    /// It is finished, and is not to be advanced again.
    Done(T),
}

impl<T> TaskState<T> {
    /// Changes what a finished task gives.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> TaskState<U> {
        match self {
            Self::Waiting(requests) => TaskState::Waiting(requests),
            Self::Done(value) => TaskState::Done(change(value)),
        }
    }
}

/// A call to make to the caller's `store` or `load`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreRequest {
    /// The output's name, which is made from its text.
    pub name: String,
    /// The text to give `store`. Without it, the request is for `load`.
    pub text: Option<String>,
}

impl StoreRequest {
    pub(crate) fn save(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: Some(text.into()) }
    }

    pub(crate) fn load(name: impl Into<String>) -> Self {
        Self { name: name.into(), text: None }
    }
}

/// What came of a [`StoreRequest`].
#[derive(Clone, Debug)]
pub struct StoreAnswer {
    /// The request's name.
    pub name: String,
    /// The text that the function returned, if any, or why it failed.
    pub outcome: Result<Option<String>, String>,
}

impl StoreAnswer {
    /// The path that `store` returned, or why the save failed.
    pub(crate) fn into_path(self) -> Result<String, String> {
        checked_store_path(self.outcome.map(Option::unwrap_or_default))
    }
}

/// The loop around a task, for Rust's callers, whose functions block.
pub(crate) fn finish<T>(
    mut advance: impl FnMut(Vec<StoreAnswer>) -> TaskState<T>,
    mut answer: impl FnMut(&StoreRequest) -> Result<Option<String>, String>,
) -> T {
    let mut answers = Vec::new();
    loop {
        let requests = match advance(answers) {
            TaskState::Waiting(requests) => requests,
            TaskState::Done(value) => return value,
        };
        let answered = |request| StoreAnswer { outcome: answer(&request), name: request.name };
        answers = requests.into_iter().map(answered).collect();
    }
}
