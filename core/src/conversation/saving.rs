//! Writes the files that a request points to. All of a conversation's I/O is here.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::setup::{ReadBack, RequestRules, Setup};
use crate::task::StoreRequest;

/// Makes sure that texts are saved, while one request is written.
pub(super) struct Saver<'a> {
    setup: &'a Setup,
    rules: &'a RequestRules,
    /// Why a text could not be saved, by its name. It is not tried again in this request.
    failures: &'a mut HashMap<String, String>,
    /// The texts, by name, that the caller's store has yet to save.
    waiting: BTreeMap<String, String>,
}

impl<'a> Saver<'a> {
    pub(super) const fn new(
        setup: &'a Setup,
        rules: &'a RequestRules,
        failures: &'a mut HashMap<String, String>,
    ) -> Self {
        Self { setup, rules, failures, waiting: BTreeMap::new() }
    }

    /// Saves a text if files are written. Returns its path, if it is there now.
    pub(super) fn save<'t>(
        &mut self,
        name: &str,
        text: impl FnOnce() -> Cow<'t, str>,
    ) -> Option<String> {
        if !self.rules.writes_files || self.failures.contains_key(name) {
            return None;
        }
        let settings = self.setup.settings();
        if !settings.has_store() {
            let saved = settings.output_dir.ensure_saved(name, &text());
            return saved.map_err(|why| self.failures.insert(name.to_owned(), why)).ok();
        }
        let path = self.setup.stored_paths.get(&name.to_owned());
        if path.is_none() {
            self.waiting.entry(name.to_owned()).or_insert_with(|| text().into_owned());
        }
        path
    }

    /// The `output_path` for the text of this `name`, which is saved at `path` or not at all.
    pub(super) fn shown_path(&self, name: &str, path: Option<String>) -> Option<String> {
        let path = path.filter(|_| self.rules.read_back == ReadBack::Files);
        path.or_else(|| self.rules.planned_path(name))
    }

    pub(super) fn failure(&self, name: &str) -> Option<&String> {
        self.failures.get(name)
    }

    /// Whether a path that has been shown is only a guess at what the store will return.
    pub(super) fn has_guessed(&self) -> bool {
        self.rules.read_back == ReadBack::Files && !self.waiting.is_empty()
    }

    pub(super) fn into_requests(self) -> Vec<StoreRequest> {
        self.waiting.into_iter().map(|(name, text)| StoreRequest::save(name, text)).collect()
    }
}
