//! Saving and reading, on libuv's thread pool.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use napi::bindgen_prelude::{AsyncTask, External, Utf16String};
use napi::{Env, Task};
use napi_derive::napi;
use turnguard::parts::{Namer, Offload, Origin};
use turnguard::{Event, Settings};

use crate::json::{Result, parse, print};
use crate::settings::SettingsHandle;
use crate::utf8::with_utf8;

/// A save whose slices overlap on the thread pool: each is converted at once, then waits for the
/// one before to hand on the namer, and later the offload. The pool starts work in order, so that
/// one is always under way.
#[derive(Debug)]
pub struct Job {
    namer: Receiver<Namer>,
    offload: Receiver<Offload>,
}

type JobHandle = External<RefCell<Job>>;

impl Job {
    fn new() -> (Self, Sender<Namer>, Sender<Offload>) {
        let ((pass_namer, namer), (pass_offload, offload)) = (channel(), channel());
        (Self { namer, offload }, pass_namer, pass_offload)
    }
}

/// Work for the thread pool. A panic there would abort the process, so it is caught.
#[expect(missing_debug_implementations, reason = "it is a closure")]
pub struct Background(Option<Box<dyn FnOnce() -> Option<String> + Send>>);

pub fn in_background(
    work: impl FnOnce() -> Option<String> + Send + 'static,
) -> AsyncTask<Background> {
    AsyncTask::new(Background(Some(Box::new(work))))
}

#[napi]
impl Task for Background {
    type Output = Option<String>;
    type JsValue = Option<String>;

    fn compute(&mut self) -> napi::Result<Self::Output> {
        catch_unwind(AssertUnwindSafe(|| self.0.take()?()))
            .map_err(|_| napi::Error::from_reason("turnguard panicked; please report this"))
    }

    fn resolve(&mut self, _: Env, output: Self::Output) -> napi::Result<Self::JsValue> {
        Ok(output)
    }
}

#[napi(catch_unwind)]
pub fn new_offload(
    settings: &SettingsHandle,
    tool_name: String,
    tool_call_id: String,
    args: String,
    cut: String,
    to_store: bool,
    host_dir: Option<String>,
) -> Result<JobHandle> {
    let cut = serde_json::from_str(&cut).map_err(|error| napi::Error::new("internal", error))?;
    let in_host_dir = host_dir.map(|dir| Settings::clone(settings).or_output_dir(dir.into()));
    let settings = in_host_dir.as_ref().unwrap_or(settings);
    let offload = Offload::new(settings, Origin { tool_name, tool_call_id, args }, cut, to_store);
    let (job, pass_namer, pass_offload) = Job::new();
    let _ = (pass_namer.send(Namer::default()), pass_offload.send(offload));
    Ok(External::new(job.into()))
}

/// Resolves to the name for the caller's store, once that is to be called.
#[napi(catch_unwind)]
pub fn push_slice(job: &JobHandle, slice: Utf16String, last: bool) -> AsyncTask<Background> {
    let (next, pass_namer, pass_offload) = Job::new();
    let before = job.replace(next);
    in_background(move || {
        with_utf8(&slice, |slice| {
            let mut namer = before.namer.recv().ok()?;
            let name = namer.push(slice, last);
            pass_namer.send(namer).ok()?;
            let mut offload = before.offload.recv().ok()?;
            offload.push(slice, name);
            let store_name = offload.store_name().map(str::to_owned);
            pass_offload.send(offload).ok()?;
            store_name
        })
    })
}

/// The path that the caller's store returned, or else why it failed.
#[derive(Debug)]
#[napi(object)]
pub struct Stored {
    pub path: Option<String>,
    pub error: Option<String>,
}

#[napi(catch_unwind)]
pub fn finish_offload(job: &JobHandle, stored: Option<Stored>) -> Result<String> {
    let mut offload =
        job.borrow().offload.try_recv().map_err(|error| napi::Error::new("internal", error))?;
    if let Some(Stored { path, error }) = stored {
        offload.stored(path.ok_or(error.unwrap_or_default()));
    }
    let offloaded = offload.finish();
    print(&(&offloaded, Event::of_save(offload.origin(), &offloaded)))
}

#[napi(catch_unwind, ts_return_type = "Promise<string>")]
pub fn read_saved_output(settings: &SettingsHandle, args: String) -> AsyncTask<Background> {
    let (settings, args) = (Arc::clone(settings), parse(&args).unwrap_or_default());
    in_background(move || Some(turnguard::read_saved_output(&settings, &args)))
}
