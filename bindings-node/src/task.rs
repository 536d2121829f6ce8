//! The one way in which work leaves the main thread. `ts/results/task.ts` is its other half.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use napi::bindgen_prelude::{AsyncTask, Utf16String};
use napi::{Either, Env};
use napi_derive::napi;
use serde::Serialize;
use turnguard::Error;
use turnguard::bindings::{StoreAnswer, TaskState};

use crate::json::Result;

/// Input of more bytes than this takes milliseconds.
pub const LARGE_BYTES: usize = 1 << 18;

/// The JSON of a value that is there already, or a task that will give it.
#[napi]
pub type Work = Either<String, Task>;

type Advance = Box<dyn FnMut(Vec<StoreAnswer>) -> TaskStep + Send>;

#[napi]
#[expect(missing_debug_implementations, reason = "it holds a closure")]
pub struct Task {
    /// Large tasks take turns, so that they do not fill libuv's thread pool.
    #[napi(readonly)]
    pub is_large: bool,
    advance: Arc<Mutex<Option<Advance>>>,
}

/// Work for the thread pool, on an input of so many `bytes`.
pub fn start<T: Serialize>(
    bytes: usize,
    mut advance: impl FnMut(Vec<StoreAnswer>) -> std::result::Result<TaskState<T>, Error>
    + Send
    + 'static,
) -> Result<Work> {
    let step: Advance = Box::new(move |answers| match advance(answers) {
        Ok(TaskState::Waiting(requests)) => {
            let requests =
                requests.into_iter().map(|it| StoreCall { name: it.name, text: it.text });
            TaskStep { requests: Some(requests.collect()), ..TaskStep::default() }
        }
        Ok(TaskState::Done(value)) => {
            TaskStep { json: serde_json::to_string(&value).ok(), ..TaskStep::default() }
        }
        Err(error) => TaskStep {
            error: Some((error.code().as_str().to_owned(), error.to_string())),
            ..TaskStep::default()
        },
    });
    Ok(Either::B(Task { is_large: bytes > LARGE_BYTES, advance: Arc::new(Some(step).into()) }))
}

#[napi]
impl Task {
    #[napi(catch_unwind, ts_return_type = "Promise<TaskStep>")]
    pub fn advance(&self, replies: Vec<StoreReply>) -> AsyncTask<OnPool> {
        let answer = |StoreReply { name, text, error }| StoreAnswer {
            name,
            outcome: error.map_or(Ok(text), Err),
        };
        let answers = replies.into_iter().map(answer).collect();
        AsyncTask::new(OnPool { advance: Arc::clone(&self.advance), answers })
    }
}

/// One of: what the task waits for, its value, or the code and message of its error.
#[napi(object, object_from_js = false)]
#[derive(Debug, Default)]
pub struct TaskStep {
    pub requests: Option<Vec<StoreCall>>,
    pub json: Option<String>,
    pub error: Option<(String, String)>,
}

/// A call to the caller's `store`, or without `text` to their `load`.
#[napi(object)]
#[derive(Debug)]
pub struct StoreCall {
    pub name: String,
    pub text: Option<String>,
}

#[napi(object)]
#[derive(Debug)]
pub struct StoreReply {
    pub name: String,
    pub text: Option<String>,
    pub error: Option<String>,
}

#[expect(missing_debug_implementations, reason = "it holds a closure")]
pub struct OnPool {
    advance: Arc<Mutex<Option<Advance>>>,
    answers: Vec<StoreAnswer>,
}

#[napi]
impl napi::Task for OnPool {
    type Output = TaskStep;
    type JsValue = TaskStep;

    fn compute(&mut self) -> napi::Result<TaskStep> {
        let mut slot = self.advance.lock().unwrap_or_else(PoisonError::into_inner);
        let mut advance =
            slot.take().ok_or_else(|| napi::Error::from_reason("the task is over"))?;
        // A panic on this thread would abort the process.
        let step = catch_unwind(AssertUnwindSafe(|| advance(std::mem::take(&mut self.answers))))
            .map_err(|_| napi::Error::from_reason("turnguard panicked; please report this"))?;
        // The garbage collector does not know how much a task holds, so it lets go at its end.
        *slot = step.requests.is_some().then_some(advance);
        Ok(step)
    }

    fn resolve(&mut self, _: Env, step: TaskStep) -> napi::Result<TaskStep> {
        Ok(step)
    }
}

/// JavaScript's text as UTF-8, with U+FFFD for a lone surrogate. The engine copies out UTF-16 many
/// times faster than it converts, so large text is converted here, off the main thread.
pub fn text(units: Utf16String) -> String {
    let mut bytes = vec![0; units.len().saturating_mul(3)];
    let written = encoding_rs::mem::convert_utf16_to_utf8(&units, &mut bytes);
    drop(units);
    bytes.truncate(written);
    bytes.shrink_to_fit();
    String::from_utf8(bytes).unwrap_or_default()
}

/// For the test that a panic, here or on the pool, becomes an exception.
#[napi(catch_unwind)]
#[allow(clippy::panic, clippy::missing_panics_doc, reason = "that is its job")]
pub fn panic_for_test(on_pool: bool) -> Result<Work> {
    assert!(on_pool, "as asked");
    start::<()>(0, |_| panic!("as asked"))
}
