//! The wire guard. Bodies are read and edited on libuv's thread pool.

use std::sync::{Arc, Mutex};

use napi::bindgen_prelude::{AsyncTask, External, Uint8Array};
use napi_derive::napi;
use serde_json::json;
use turnguard::Naming;
use turnguard::bindings::{Exchange, Preparation, Route, Stored, WireGuard};

use crate::conversation::lock;
use crate::json::{Result, parse, print, thrown};
use crate::offload::{Background, in_background};

type WireHandle = External<WireGuard>;
type PreparationHandle = External<Arc<Mutex<(Preparation, String)>>>;
type RouteHandle = External<Route>;
type ExchangeHandle = External<Arc<Mutex<Exchange>>>;

/// What the caller's store did with one text.
#[derive(Debug)]
#[napi(object)]
pub struct StoreOutcome {
    pub name: String,
    pub path: Option<String>,
    pub error: Option<String>,
}

fn stored(outcomes: Vec<StoreOutcome>) -> Stored {
    let outcome = |it: StoreOutcome| (it.name, it.path.ok_or(it.error.unwrap_or_default()));
    outcomes.into_iter().map(outcome).collect()
}

#[napi(catch_unwind)]
pub fn new_wire(options: String, has_store: bool) -> Result<WireHandle> {
    let guard = WireGuard::from_json(parse(&options)?, Naming::Camel, has_store);
    guard.map(External::new).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn new_preparation(wire: &WireHandle, body: String) -> PreparationHandle {
    External::new(Arc::new((Preparation::new(wire), body).into()))
}

/// Resolves to the changes, to a list of what the store must save first, or to an error.
#[napi(catch_unwind)]
pub fn advance_preparation(
    preparation: &PreparationHandle,
    outcomes: Vec<StoreOutcome>,
) -> AsyncTask<Background> {
    let preparation = Arc::clone(preparation);
    in_background(move || {
        let (preparation, body) = &mut *lock(&preparation);
        let progress = preparation.advance(body, stored(outcomes));
        // The handle lasts until a garbage collection, which knows nothing of its size.
        if !matches!(progress, Ok(turnguard::bindings::Progress::Unsaved(_))) {
            *body = String::new();
        }
        match progress {
            Ok(progress) => print(&progress).ok(),
            Err(it) => {
                print(&json!({ "code": it.code().as_str(), "message": it.to_string() })).ok()
            }
        }
    })
}

#[napi(catch_unwind)]
pub fn route_of(
    method: String,
    url: String,
    headers: Vec<(String, String)>,
) -> Option<RouteHandle> {
    Route::of(&method, &url, &headers).map(External::new)
}

#[napi(catch_unwind)]
pub fn new_exchange(wire: &WireHandle, route: &RouteHandle, body: Uint8Array) -> ExchangeHandle {
    External::new(Arc::new(Exchange::new(wire, Route::clone(route), &body).into()))
}

/// Resolves to what is next, or to a list of what the store must save first.
#[napi(catch_unwind)]
pub fn advance_exchange(
    exchange: &ExchangeHandle,
    outcomes: Vec<StoreOutcome>,
) -> AsyncTask<Background> {
    let exchange = Arc::clone(exchange);
    in_background(move || print(&lock(&exchange).advance(stored(outcomes))).ok())
}

#[napi(catch_unwind)]
pub fn body_to_send(exchange: &ExchangeHandle) -> Option<String> {
    lock(exchange).changed_body().map(str::to_owned)
}

#[napi(catch_unwind)]
pub fn receive_response(exchange: &ExchangeHandle, status: u16, content_type: String) -> String {
    lock(exchange).receive(status, &content_type).as_str().to_owned()
}

#[napi(catch_unwind)]
pub fn receive_body(exchange: &ExchangeHandle, body: Uint8Array) {
    lock(exchange).receive_body(&body);
}

/// Returns the stream's last bytes, in place of `chunk`, if it is to end.
#[napi(catch_unwind)]
pub fn receive_chunk(exchange: &ExchangeHandle, chunk: Uint8Array) -> Option<Uint8Array> {
    lock(exchange).receive_chunk(&chunk).map(Uint8Array::from)
}

#[napi(catch_unwind)]
pub fn end_exchange(exchange: &ExchangeHandle) {
    lock(exchange).end();
}

#[napi(catch_unwind)]
pub fn exchange_events(exchange: &ExchangeHandle) -> Result<String> {
    print(&lock(exchange).take_events())
}
