//! The earlier interface to `preview` and `store`, until its callers have moved.

#![allow(dead_code, unused_imports, missing_docs, reason = "its callers are moving over")]

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::options::ReadTool;
pub use crate::preview::Origin;
use crate::preview::{self, Location};
pub(crate) use crate::preview::{cleaned, parse_preview as own_preview};
use crate::settings::Settings;
use crate::store::{self, OutputDir};
pub(crate) use crate::store::{
    ForkSafeMutex as Shared, checked_store_path, output_name as file_name,
};
pub use crate::store::{Saved, SavedOutputTool};

#[derive(Clone, Debug)]
pub(crate) struct Folder(OutputDir);

impl Folder {
    pub(crate) fn new(path: Option<std::path::PathBuf>) -> Self {
        Self(OutputDir::new(path, None))
    }

    pub(crate) const fn is_default(&self) -> bool {
        self.0.is_default()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct OffloadRules {
    pub(crate) max_chars: usize,
    pub(crate) max_page_chars: usize,
    pub(crate) head_chars: usize,
    pub(crate) tail_chars: usize,
    pub(crate) focus_chars: usize,
    pub(crate) head_gives_way: bool,
    pub(crate) page_tokens: Option<u64>,
    pub(crate) preview_tokens: Option<u64>,
    pub(crate) can_page: bool,
    pub(crate) window: Option<crate::window::Window>,
    pub(crate) read_tool: ReadTool,
    pub(crate) folder: Folder,
    pub(crate) quota: Option<u64>,
}

impl OffloadRules {
    pub(crate) fn path_of(&self, name: &str) -> String {
        self.folder.0.path_of(name)
    }

    pub(crate) fn header_chars(&self, from_reader: bool) -> usize {
        preview::header_chars(self.folder.0.path_chars(), from_reader)
    }

    fn dir(&self) -> OutputDir {
        let mut dir = self.folder.0.clone();
        dir.quota = self.quota;
        dir
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cut {
    pub(crate) chars: usize,
    pub(crate) limit: usize,
    pub(crate) room: Option<usize>,
    pub(crate) step_limit: Option<usize>,
    pub(crate) step_began: Option<SystemTime>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Offloaded {
    pub preview: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub save_error: Option<String>,
}

#[derive(Debug, Default)]
pub struct Namer(());
#[derive(Debug)]
pub struct FileName(());

impl Namer {
    pub fn push(&mut self, _: &str, last: bool) -> Option<FileName> {
        last.then_some(FileName(()))
    }
}

#[derive(Debug)]
pub struct Offload {
    settings: Settings,
    origin: Origin,
    cut: Cut,
    to_store: bool,
    text: String,
    name: Option<String>,
    done: Option<Offloaded>,
}

impl Offload {
    #[must_use]
    pub fn new(settings: &Settings, origin: Origin, cut: Cut, to_store: bool) -> Self {
        let (settings, text) = (settings.clone(), String::with_capacity(cut.chars));
        Self { settings, origin, cut, to_store, text, name: None, done: None }
    }

    #[expect(clippy::needless_pass_by_value, reason = "it is the earlier interface")]
    pub fn push(&mut self, slice: &str, name: Option<FileName>) {
        self.text.push_str(slice);
        if name.is_none() {
            return;
        }
        let Self { settings, origin, cut, text, .. } = self;
        let dir = settings.offload.dir();
        if let Some(path) = store::reread_path(&settings.preview, Some(&dir), origin, text) {
            self.done = Some(offloaded(settings, origin, *cut, text, Location::Reread(path), None));
        } else if self.to_store {
            self.name = Some(file_name(text));
        } else {
            let saved = dir.save(&file_name(text), text);
            self.conclude(&saved);
        }
    }

    fn conclude(&mut self, saved: &Result<String, String>) {
        let place = saved.as_deref().map_err(String::as_str);
        self.done =
            Some(preview_of(&self.settings, self.origin.clone(), self.cut, &self.text, place));
    }

    #[must_use]
    pub const fn origin(&self) -> &Origin {
        &self.origin
    }

    #[must_use]
    pub fn store_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn stored(&mut self, outcome: Result<String, String>) {
        self.conclude(&checked_store_path(outcome));
    }

    #[must_use]
    pub fn finish(&self) -> Offloaded {
        let Self { settings, origin, cut, text, .. } = self;
        let unfinished = Err("the save was not completed");
        self.done
            .clone()
            .unwrap_or_else(|| preview_of(settings, origin.clone(), *cut, text, unfinished))
    }
}

fn offloaded(
    settings: &Settings,
    origin: &Origin,
    cut: Cut,
    text: &str,
    location: Location,
    save_error: Option<String>,
) -> Offloaded {
    let cut = preview::Cut { limit: cut.limit, char_budget: cut.room, step_limit: cut.step_limit };
    let shown_as = if settings.offload.can_page { &location } else { &Location::NoReader };
    let preview = preview::preview(&settings.preview, origin, cut, text, shown_as);
    let saved =
        if let Location::Saved(path) = location { Some(Saved::new(path, text)) } else { None };
    Offloaded { preview, saved, save_error }
}

#[expect(clippy::needless_pass_by_value, reason = "it is the earlier interface")]
pub(crate) fn preview_of(
    settings: &Settings,
    origin: Origin,
    cut: Cut,
    text: &str,
    place: Result<&str, &str>,
) -> Offloaded {
    let (location, error) =
        match (store::reread_path(&settings.preview, None, &origin, text), place) {
            (Some(path), _) => (Location::Reread(path), None),
            (None, Ok(path)) => (Location::Saved(path.to_owned()), None),
            (None, Err(why)) => (Location::SaveFailed, Some(why.to_owned())),
        };
    offloaded(settings, &origin, cut, text, location, error)
}

pub(crate) fn save_text(rules: &OffloadRules, name: &str, text: &str) -> Result<String, String> {
    rules.dir().ensure_saved(name, text)
}

/// Answers a model's call to the [`SavedOutputTool`] with one page of a saved file.
#[must_use]
pub fn read_saved_output(settings: &Settings, args: &serde_json::Value) -> String {
    store::read_file(&settings.preview, &settings.output_dir, args)
}
