//! Ids in a Responses reply that the server does not know.
//!
//! A client may name an earlier response or item by its id instead of sending it again. OpenAI
//! stores neither a response that we hung up on nor a message that we added, and would answer 404.
//! So a later request gets, in the place of such an id, what it stands for.

use std::sync::Arc;

use serde_json::{Value, json};

use super::format::{fields, items, text};
use crate::content::Patch;
use crate::conversation::Cache;
use crate::step::STOPPED_TEXT;
use crate::wire::json::Json;

/// Begins the id of a message that says [`STOPPED_TEXT`], so that any process knows it.
const CLOSING_PREFIX: &str = "msg_turnguard_";

pub(super) fn closing_id(response_id: &str) -> String {
    format!("{CLOSING_PREFIX}{}", &blake3::hash(response_id.as_bytes()).to_hex()[..32])
}

/// By id, the input items that stand for a response that was hung up on, or for one of its items.
#[derive(Debug)]
pub(in crate::wire) struct UnstoredResponses(Cache<String, Arc<[Value]>>);

impl UnstoredResponses {
    pub(in crate::wire) const fn new() -> Self {
        Self(Cache::new())
    }

    /// `request` holds the whole history, since no other is hung up on.
    pub(in crate::wire) fn insert(&self, request: &Json<'_>, response: &Value) {
        let output = items(&response["output"]);
        let history = input_of(request).into_iter().chain(output.iter().filter_map(without_id));
        self.remember(&response["id"], history.collect());
        for item in output {
            self.remember(&item["id"], without_id(item).into_iter().collect());
        }
    }

    fn remember(&self, id: &Value, input: Vec<Value>) {
        if let Some(id) = id.as_str().filter(|id| !id.is_empty()) {
            let bytes = input.iter().map(|item| item.to_string().len()).sum();
            self.0.insert(id.to_owned(), input.into(), bytes);
        }
    }

    /// `request` without the ids that the server does not know, if it has any.
    pub(in crate::wire) fn restore(&self, request: &Json<'_>) -> Option<String> {
        let previous = self.0.get(&request.word("previous_response_id").into());
        let stand_ins: Vec<_> = request.list("input").iter().map(|it| self.stand_in(it)).collect();
        if previous.is_none() && stand_ins.iter().all(Option::is_none) {
            return None;
        }
        let mut patch = Patch::default();
        if previous.is_some() {
            patch.at("previous_response_id").remove();
        }
        let mut input = previous.map(|it| it.to_vec()).unwrap_or_default();
        let mut stand_ins = stand_ins.into_iter();
        for item in input_of(request) {
            input.extend(stand_ins.next().flatten().unwrap_or_else(|| vec![item]));
        }
        patch.at("input").set(input);
        Some(patch.applied_to(request))
    }

    fn stand_in(&self, item: &Json<'_>) -> Option<Vec<Value>> {
        let id = item.get("id")?.string()?;
        // A reference may leave out its type.
        let is_reference = item.word("type") == "item_reference" || item.members().count() == 1;
        if is_reference && id.starts_with(CLOSING_PREFIX) {
            return Some(vec![json!({ "role": "assistant", "content": STOPPED_TEXT })]);
        }
        let remembered = self.0.get(&id.into())?;
        Some(if is_reference {
            remembered.to_vec()
        } else {
            Vec::from_iter(without_id(&item.value()))
        })
    }
}

fn input_of(request: &Json<'_>) -> Vec<Value> {
    match request.field("input") {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        content => vec![json!({ "role": "user", "content": content })],
    }
}

/// An output item as input that needs nothing stored. Reasoning has no such form.
fn without_id(item: &Value) -> Option<Value> {
    if item["role"] == "assistant" {
        let parts = items(&item["content"]).iter().map(|part| text(&part["text"]));
        let content: String = parts.chain([text(&item["content"])]).collect();
        return Some(json!({ "role": "assistant", "content": content }));
    }
    let mut call = item["call_id"].is_string().then(|| item.clone())?;
    fields(&mut call).shift_remove("id");
    Some(call)
}
