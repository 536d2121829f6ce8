//! The wire guard. Bodies are read and edited on libuv's thread pool.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::bindgen_prelude::{External, Uint8Array, Utf16String};
use napi_derive::napi;
use turnguard::bindings::{self, Exchange, Route, WireGuard};

use crate::json::{Result, parse, print, thrown};
use crate::settings::SettingsHandle;
use crate::task::{Work, start, text};

type WireHandle = External<WireGuard>;
type ExchangeHandle = External<Arc<Mutex<Exchange>>>;

#[napi]
pub const ERROR_BODY_SECONDS: u32 = bindings::ERROR_BODY_SECONDS;
#[napi]
pub const ERROR_BODY_BYTES: u32 = bindings::ERROR_BODY_BYTES;

fn lock(exchange: &Mutex<Exchange>) -> MutexGuard<'_, Exchange> {
    exchange.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `same_store` is an earlier guard that was given the same `store` function.
#[napi(catch_unwind)]
pub fn new_wire(
    settings: &SettingsHandle,
    format: String,
    same_store: Option<&WireHandle>,
) -> Result<WireHandle> {
    let guard = WireGuard::new(settings, &parse(&format)?).map_err(thrown)?;
    Ok(External::new(match same_store {
        Some(earlier) => guard.sharing_store_with(earlier),
        None => guard,
    }))
}

/// The `pieces` together are the body's JSON.
#[napi(catch_unwind)]
pub fn prepare_request(wire: &WireHandle, mut pieces: Vec<Utf16String>) -> Result<Work> {
    let length = pieces.iter().map(|piece| piece.len()).sum();
    let (mut preparation, mut body) = (wire.preparation(), String::with_capacity(length));
    start(length, move |answers| {
        body.extend(pieces.drain(..).map(text));
        preparation.advance(&body, answers)
    })
}

/// Nothing for a request that is not a model's.
#[napi(catch_unwind)]
pub fn new_exchange(
    wire: &WireHandle,
    method: String,
    url: String,
    headers: Vec<(String, String)>,
) -> Option<ExchangeHandle> {
    let route = Route::of(&method, &url, &headers)?;
    Some(External::new(Arc::new(Exchange::new(wire, route).into())))
}

#[napi(catch_unwind)]
pub fn push_body(exchange: &ExchangeHandle, bytes: &[u8]) {
    lock(exchange).push_body(bytes);
}

#[napi(catch_unwind)]
pub fn advance_exchange(exchange: &ExchangeHandle) -> Result<Work> {
    let (bytes, exchange) = (lock(exchange).body_bytes(), Arc::clone(exchange));
    start(bytes, move |answers| Ok(lock(&exchange).advance(answers)))
}

#[napi(catch_unwind)]
pub fn take_body(exchange: &ExchangeHandle) -> Option<Uint8Array> {
    lock(exchange).take_body().map(|body| body.into_bytes().into())
}

#[napi(catch_unwind)]
pub fn on_response(exchange: &ExchangeHandle, status: u16, content_type: String) -> &'static str {
    lock(exchange).on_response(status, &content_type).as_str()
}

#[napi(catch_unwind)]
pub fn on_error_body(exchange: &ExchangeHandle, body: &[u8]) {
    lock(exchange).on_error_body(body);
}

#[napi(catch_unwind)]
pub fn on_chunk(exchange: &ExchangeHandle, chunk: &[u8]) -> bool {
    lock(exchange).on_chunk(chunk)
}

#[napi(catch_unwind)]
pub fn on_failure(exchange: &ExchangeHandle) -> bool {
    lock(exchange).on_failure()
}

#[napi(catch_unwind)]
pub fn take_output(exchange: &ExchangeHandle) -> Option<Uint8Array> {
    Some(lock(exchange).take_output()).filter(|it| !it.is_empty()).map(Uint8Array::from)
}

#[napi(catch_unwind)]
pub fn exchange_events(exchange: &ExchangeHandle) -> Result<String> {
    print(&lock(exchange).take_events())
}

#[napi(catch_unwind)]
pub fn end_exchange(exchange: &ExchangeHandle) {
    lock(exchange).end();
}
