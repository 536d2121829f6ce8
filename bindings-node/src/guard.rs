//! Core's `TurnGuard`, and finalizing without one.

use std::cell::LazyCell;
use std::sync::Arc;

use napi::Either;
use napi::bindgen_prelude::{Latin1String, Utf16String};
use napi_derive::napi;
use turnguard::bindings::{
    Budgeting, CallHead, Finalizing, Origin, ResultSlot, SentResult, TaskState,
};
use turnguard::{Action, Settings, TurnGuard};

use crate::json::{Result, parse, print, thrown};
use crate::settings::SettingsHandle;
use crate::task::{LARGE_BYTES, Work, start, text};

#[napi(object)]
#[derive(Debug)]
pub struct NativeCall {
    pub id: String,
    pub name: String,
    /// JSON text, unless the arguments cannot be written as that.
    pub args: Option<String>,
    pub polling: Option<bool>,
    pub dedupe: Option<bool>,
    pub cut_off: Option<bool>,
}

impl NativeCall {
    fn into_origin(self) -> Origin {
        Origin { tool_name: self.name, tool_call_id: self.id, args: self.args.unwrap_or_default() }
    }
}

/// Core's `SentResult`. Its output is in whichever of two encodings the engine holds it in.
#[napi(object, object_to_js = false)]
#[expect(missing_debug_implementations, reason = "napi's strings have none")]
pub struct NativeResult {
    pub latin1: Option<Latin1String>,
    pub utf16: Option<Utf16String>,
    pub is_json: bool,
    pub fields: String,
}

impl NativeResult {
    fn len(&self) -> usize {
        let latin1 = self.latin1.as_ref().map(|it| it.len());
        latin1.or(self.utf16.as_ref().map(|it| it.len())).unwrap_or_default()
    }

    fn convert(self) -> SentResult {
        let latin1 = self.latin1.map(|it| encoding_rs::mem::decode_latin1(&it).into_owned());
        let output = latin1.or(self.utf16.map(text)).unwrap_or_default();
        SentResult { output, is_json: self.is_json, fields: self.fields }
    }
}

#[napi]
#[derive(Debug)]
pub struct Guard(TurnGuard);

#[napi]
impl Guard {
    #[napi(constructor, catch_unwind)]
    pub fn new(settings: &SettingsHandle, snapshot: Option<String>) -> Result<Self> {
        TurnGuard::with_settings(Arc::clone(settings), snapshot.as_deref())
            .map(Self)
            .map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn snapshot(&self) -> Result<String> {
        self.0.snapshot().map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn stopped(&self) -> bool {
        self.0.stopped()
    }

    #[napi(catch_unwind)]
    pub fn forget(&mut self) {
        self.0.forget();
    }

    #[napi(catch_unwind)]
    pub fn begin_step(&mut self) {
        self.0.begin_step();
    }

    #[napi(catch_unwind)]
    pub fn end_step(&mut self) {
        self.0.end_step();
    }

    /// A number is the index of the call to reuse.
    #[napi(catch_unwind, ts_return_type = "'run' | 'refuse' | number")]
    pub fn check(&mut self, call: NativeCall) -> Result<Either<&'static str, u32>> {
        let NativeCall { id, name, args, polling, dedupe, cut_off } = call;
        let head = CallHead { id, name, polling, dedupe };
        Ok(match self.0.check(head, args, cut_off == Some(true)).map_err(thrown)? {
            Action::Run => Either::A("run"),
            Action::Refuse => Either::A("refuse"),
            Action::Reuse(original) => Either::B(for_javascript(original)),
        })
    }

    #[napi(catch_unwind)]
    pub fn follows_itself(&self, index: u32) -> bool {
        self.0.follows_itself(index as usize)
    }

    #[napi(catch_unwind)]
    pub fn claim(&mut self, id: String, has_result: bool) -> Result<u32> {
        self.0.claim(&id, has_result).map(for_javascript).map_err(thrown)
    }

    /// Reads the result of call `index`, which can be planned when that is done.
    #[napi(catch_unwind)]
    pub fn give(&self, index: u32, result: NativeResult) -> Result<Work> {
        let (bytes, mut given) = (result.len(), self.0.slot(index as usize).zip(Some(result)));
        let mut read = move || given.take().map(|(slot, result)| slot.fill_from(result.convert()));
        if bytes <= LARGE_BYTES {
            return print(&read()).map(Either::A);
        }
        start(bytes, move |_| Ok(TaskState::Done(read())))
    }

    #[napi(catch_unwind)]
    pub fn plan_call(&mut self, index: u32) -> Result<Work> {
        carry_out(self.0.plan_call(index as usize).map_err(thrown)?)
    }

    #[napi(catch_unwind)]
    pub fn plan_step(&mut self) -> Result<Vec<Work>> {
        self.0.plan_step().into_iter().map(carry_out).collect()
    }

    /// For the drop-ins, which save in a later step: the result with only its reminder, what was
    /// put after its text, and the cut to give `budgetForHost`, if there is one.
    #[napi(catch_unwind)]
    pub fn plan_for_host(&mut self, index: u32) -> Result<String> {
        let mut work = self.0.plan_call(index as usize).map_err(thrown)?;
        let cut = work.defer_cut().as_ref().map(print).transpose()?;
        let appended = work.appended().to_owned();
        print(&(work.finish_unsaved(), appended, cut))
    }
}

fn carry_out(mut work: Finalizing) -> Result<Work> {
    match work.workload() {
        None => print(&work.finish_unsaved()).map(Either::A),
        Some(bytes) => start(bytes, move |answers| Ok(work.advance(answers))),
    }
}

fn for_javascript(index: usize) -> u32 {
    index.try_into().unwrap_or(u32::MAX)
}

#[napi(catch_unwind)]
pub fn finalize_counted(
    settings: &SettingsHandle,
    call: NativeCall,
    result: NativeResult,
    repeat_count: String,
) -> Result<Work> {
    let (slot, count) = (ResultSlot::new(settings, call.into_origin()), parse(&repeat_count)?);
    start(result.len(), Finalizing::for_count_later(slot, move || result.convert(), count))
}

/// The drop-ins' budget step. `host_dir` is the folder if the options name none.
#[napi(catch_unwind)]
pub fn budget_for_host(
    settings: &SettingsHandle,
    call: NativeCall,
    own: NativeResult,
    host_dir: String,
    cut: Option<String>,
    spill: Option<String>,
) -> Result<Work> {
    let settings = Settings::clone(settings).or_output_dir(host_dir.into()).into();
    let cut = cut.and_then(|json| serde_json::from_str(&json).ok());
    let spill = spill.map(|json| serde_json::from_str(&json).unwrap_or_default());
    let bytes = own.len();
    let work = LazyCell::new(move || {
        Budgeting::new(settings, call.into_origin(), own.convert(), cut, spill)
    });
    start(bytes, move |answers| Ok(work.advance(answers)))
}

#[napi(catch_unwind)]
pub fn holds_parts(json: String) -> bool {
    turnguard::bindings::holds_parts(&json)
}

/// A byte that is not UTF-8 is written `\xff`, as Python's `backslashreplace` does.
#[napi(catch_unwind)]
pub fn text_of_bytes(bytes: &[u8]) -> String {
    bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
        text
    })
}
