//! Core's conversation, for the adapter. Its heavy work is done on libuv's thread pool.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::bindgen_prelude::{AsyncTask, External};
use napi_derive::napi;
use turnguard::bindings::{Conversation, Host, Setup};
use turnguard::{Naming, Options, ProviderError};

use crate::json::{Result, parse, print, thrown};
use crate::offload::{Background, in_background};
use crate::settings::SettingsHandle;

type SetupHandle = External<Setup>;
type ConversationHandle = External<Arc<Mutex<Conversation>>>;

pub fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

#[napi(catch_unwind)]
pub fn new_setup(options: String, has_store: bool) -> Result<SetupHandle> {
    let options = Options::from_json(&parse(&options)?, Naming::Camel).map_err(thrown)?;
    let setup = Setup::new(options, Naming::Camel, Host::EditsRequests, has_store);
    setup.map(External::new).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn settings_of_setup(setup: &SetupHandle) -> SettingsHandle {
    External::new(Arc::clone(setup.settings()))
}

#[napi(catch_unwind)]
pub fn adds_reader_to(setup: &SetupHandle, tools: Vec<String>) -> bool {
    setup.adds_reader_to(&tools)
}

#[napi(catch_unwind)]
pub fn new_conversation(setup: &SetupHandle) -> ConversationHandle {
    External::new(Arc::new(Conversation::new(setup).into()))
}

#[napi(catch_unwind)]
pub fn catch_up(
    conversation: &ConversationHandle,
    unchanged: u32,
    messages: Vec<Vec<String>>,
    facts: String,
) -> AsyncTask<Background> {
    let conversation = Arc::clone(conversation);
    in_background(move || {
        lock(&conversation).catch_up_json(unchanged as usize, messages, &facts);
        None
    })
}

/// Resolves to the request, or to a list of what the store must save first.
#[napi(catch_unwind)]
pub fn before_request(conversation: &ConversationHandle) -> AsyncTask<Background> {
    let conversation = Arc::clone(conversation);
    in_background(move || {
        let request = lock(&conversation).before_request();
        request.map_or_else(|unsaved| print(&unsaved), |request| print(&request)).ok()
    })
}

#[napi(catch_unwind)]
pub fn note_stored(
    conversation: &ConversationHandle,
    name: String,
    succeeded: bool,
    path_or_error: String,
) {
    lock(conversation)
        .stored(&name, if succeeded { Ok(path_or_error) } else { Err(path_or_error) });
}

/// The tokens that the provider has counted, and an estimate of the rest.
#[napi(catch_unwind)]
pub fn conversation_usage(conversation: &ConversationHandle) -> Result<String> {
    let usage = lock(conversation).usage();
    print(&(usage.used_context_tokens, usage.estimated_tail_tokens))
}

/// The event and whether the reply is to end, once a part has become a loop.
#[napi(catch_unwind)]
pub fn hear(
    conversation: &ConversationHandle,
    part: String,
    piece: String,
    tool: String,
    id: String,
) -> Result<String> {
    let part = serde_json::from_value(part.into()).ok();
    print(&part.and_then(|part| lock(conversation).hear(part, &piece, &tool, &id)))
}

#[napi(catch_unwind)]
pub fn after_reply(conversation: &ConversationHandle, reply: String) -> Result<String> {
    print(&lock(conversation).after_reply_json(&reply))
}

#[napi(catch_unwind)]
pub fn conversation_cures(conversation: &ConversationHandle, error: String) -> Result<bool> {
    Ok(lock(conversation).cures(&ProviderError::from_json(&parse(&error)?)))
}
