//! For the callers that do not use `task::start` yet.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Task};
use napi_derive::napi;

use crate::json::parse;
use crate::settings::SettingsHandle;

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

#[napi(catch_unwind, ts_return_type = "Promise<string>")]
pub fn read_saved_output(settings: &SettingsHandle, args: String) -> AsyncTask<Background> {
    let (settings, args) = (Arc::clone(settings), parse(&args).unwrap_or_default());
    in_background(move || Some(turnguard::read_saved_output(&settings, &args)))
}
