//! Saving and reading, on libuv's thread pool.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::bindgen_prelude::{AsyncTask, External, Utf16String};
use napi::{Env, Task};
use napi_derive::napi;
use serde_json::json;
use turnguard::parts::{Offload, Origin};
use turnguard::{Event, Settings};

use crate::json::{Result, parse, print};
use crate::settings::SettingsHandle;
use crate::utf8::with_utf8;

/// Emptied when it is finished, since the garbage collector is in no hurry over a handle.
type SharedOffload = Arc<Mutex<Option<Offload>>>;

/// Work for the thread pool. A panic there would abort the process, so it is caught.
#[expect(missing_debug_implementations, reason = "it is a closure")]
pub struct Background(Option<Box<dyn FnOnce() -> Option<String> + Send>>);

fn in_background(work: impl FnOnce() -> Option<String> + Send + 'static) -> AsyncTask<Background> {
    AsyncTask::new(Background(Some(Box::new(work))))
}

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

fn lock(offload: &SharedOffload) -> MutexGuard<'_, Option<Offload>> {
    offload.lock().unwrap_or_else(PoisonError::into_inner)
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
) -> Result<External<SharedOffload>> {
    let cut = serde_json::from_str(&cut).map_err(|error| napi::Error::new("internal", error))?;
    let in_host_dir = host_dir.map(|dir| Settings::clone(settings).or_output_dir(dir.into()));
    let settings = in_host_dir.as_ref().unwrap_or(settings);
    let offload = Offload::new(settings, Origin { tool_name, tool_call_id, args }, cut, to_store);
    Ok(External::new(Arc::new(Mutex::new(Some(offload)))))
}

/// Resolves to the name for the caller's store, once that is to be called.
#[napi(catch_unwind)]
pub fn push_slice(
    offload: &External<SharedOffload>,
    slice: Utf16String,
    last: bool,
) -> AsyncTask<Background> {
    let offload = Arc::clone(offload);
    in_background(move || {
        let mut offload = lock(&offload);
        let offload = offload.as_mut()?;
        with_utf8(&slice, |slice| offload.push(slice, last));
        offload.store_name().map(str::to_owned)
    })
}

#[napi(catch_unwind)]
pub fn stored(offload: &External<SharedOffload>, succeeded: bool, path_or_error: String) {
    if let Some(offload) = &mut *lock(offload) {
        offload.stored(if succeeded { Ok(path_or_error) } else { Err(path_or_error) });
    }
}

#[napi(catch_unwind)]
pub fn finish_offload(offload: &External<SharedOffload>) -> Result<String> {
    print(&lock(offload).take().map(|offload| {
        let offloaded = offload.finish();
        json!([offloaded, Event::of_save(offload.origin(), &offloaded)])
    }))
}

#[napi(catch_unwind)]
pub fn read_saved_output(settings: &SettingsHandle, args: String) -> AsyncTask<Background> {
    let (settings, args) = (Arc::clone(settings), parse(&args).unwrap_or_default());
    in_background(move || Some(turnguard::read_saved_output(&settings, &args)))
}
