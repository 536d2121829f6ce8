//! Core's conversation and model call, for the adapter. All but a stream's pieces is done on the pool.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::bindgen_prelude::Utf16String;
use napi_derive::napi;
use serde::Serialize;
use turnguard::bindings::{self, ServerLimits, Setup, StoreAnswer, TaskState};
use turnguard::{CapRequest, Error, Naming};

use crate::json::{Result, parse, print, thrown};
use crate::settings::SettingsHandle;
use crate::task::{Work, start, text};

/// What the runs of one adapter share.
#[napi]
#[derive(Debug)]
pub struct AdapterSetup(Setup, ServerLimits);

#[napi]
impl AdapterSetup {
    #[napi(constructor, catch_unwind)]
    pub fn new(settings: &SettingsHandle, cap: Option<String>) -> Result<Self> {
        let read =
            |cap: String| CapRequest::from_json(&parse(&cap)?, Naming::Camel).map_err(thrown);
        Ok(Self(Setup::new(settings), ServerLimits::new(cap.map(read).transpose()?)))
    }

    #[napi(catch_unwind)]
    pub fn adds_reader_to(&self, tools: Vec<String>) -> bool {
        self.0.adds_reader_to(&tools)
    }
}

#[napi]
#[derive(Debug)]
pub struct AdapterRun(Arc<Mutex<bindings::AdapterRun>>);

#[napi]
impl AdapterRun {
    #[napi(constructor, catch_unwind)]
    pub fn new(setup: &AdapterSetup) -> Self {
        Self(Arc::new(bindings::AdapterRun::new(&setup.0, &setup.1).into()))
    }

    /// Catches up with the history, and begins a model call.
    #[napi(catch_unwind)]
    pub fn begin(
        &self,
        unchanged: u32,
        mut messages: Vec<Vec<Utf16String>>,
        request: String,
        call: String,
    ) -> Result<Work> {
        self.start(messages.iter().flatten().map(|part| part.len()).sum(), move |run, _| {
            let messages = messages.drain(..).map(|it| it.into_iter().map(text).collect());
            run.conversation().catch_up_json(unchanged as usize, messages.collect(), &request);
            run.begin(&call).map(TaskState::Done)
        })
    }

    #[napi(catch_unwind)]
    pub fn next_request(&self) -> Result<Work> {
        self.start(0, |run, answers| Ok(run.next_request(answers)))
    }

    #[napi(catch_unwind)]
    pub fn on_delta(&self, part: String, piece: String, tool: String, id: String) -> bool {
        lock(&self.0).on_delta(&part, &piece, &tool, &id)
    }

    #[napi(catch_unwind)]
    pub fn on_reply(&self, reply: String, can_resend: bool) -> Result<Work> {
        self.start(0, move |run, _| Ok(TaskState::Done(run.on_reply(&reply, can_resend))))
    }

    #[napi(catch_unwind)]
    pub fn on_error(&self, error: String, can_resend: bool) -> Result<Work> {
        let error = parse(&error)?;
        self.start(0, move |run, _| Ok(TaskState::Done(run.on_error(&error, can_resend))))
    }

    /// The page, or `null` if the history does not hold that output.
    #[napi(catch_unwind)]
    pub fn read_saved_output(&self, args: String) -> Result<Work> {
        let args = parse(&args).unwrap_or_default();
        self.start(0, move |run, _| {
            Ok(TaskState::Done(run.conversation().read_saved_output(&args)))
        })
    }

    #[napi(catch_unwind)]
    pub fn take_events(&self) -> Result<String> {
        print(&lock(&self.0).take_events())
    }
}

type Outcome<T> = std::result::Result<TaskState<T>, Error>;

impl AdapterRun {
    fn start<T: Serialize>(
        &self,
        bytes: usize,
        mut work: impl FnMut(&mut bindings::AdapterRun, Vec<StoreAnswer>) -> Outcome<T> + Send + 'static,
    ) -> Result<Work> {
        let run = Arc::clone(&self.0);
        start(bytes, move |answers| work(&mut lock(&run), answers))
    }
}

pub fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
