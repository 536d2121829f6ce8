//! Saves oversized text, and writes what the model gets in its place.

mod excerpt;
mod folder;
mod hint;
mod names;
mod own;
mod preview;
mod quota;
mod reader;
mod rules;
mod shared;
mod spool;
mod terminal;

use serde::Serialize;
use serde_json::Value;

pub(crate) use folder::Folder;
pub(crate) use names::file_name;
pub use names::{FileName, Namer};
pub(crate) use own::{OwnPreview, own_preview};
pub use reader::{SavedOutputTool, read_saved_output};
pub(crate) use rules::OffloadRules;
pub use rules::{Cut, Origin};
pub(crate) use shared::Shared;
pub(crate) use spool::save_text;
pub(crate) use terminal::cleaned;

use crate::settings::Settings;
use excerpt::Excerpt;
use preview::Preview;
use spool::Spool;

/// A path that a store returns goes into the preview three times, so it has a limit.
const MAX_STORE_PATH_BYTES: usize = 4_096;

/// Where a tool's whole output is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Saved {
    /// An absolute path, or whatever the caller's store returned.
    pub path: String,
    /// Its length in UTF-16 code units.
    pub chars: usize,
    /// Its length as UTF-8.
    pub bytes: usize,
    /// Its lines. A line break at the very end starts no new one.
    pub lines: usize,
}

/// What replaces oversized text.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Offloaded {
    /// The text for the model.
    pub preview: String,
    /// Absent if the save failed, or if the text came from a saved file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
    /// Why the save failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub save_error: Option<String>,
}

#[derive(Debug)]
enum Phase {
    NotStarted,
    Spooling(Spool),
    /// The caller's store is to save the text under this name.
    AwaitingStore(String),
    Saved(String),
    Failed(String),
    /// The call read this saved file, and saving its answer again would never end.
    Reread(String),
}

/// One oversized text on its way to a file. Only [`Offload::push`] touches the disk.
#[derive(Debug)]
pub struct Offload {
    rules: OffloadRules,
    origin: Origin,
    args: Value,
    cut: Cut,
    to_store: bool,
    excerpt: Excerpt,
    phase: Phase,
}

impl Offload {
    /// With `to_store`, nothing is written: the caller saves under [`Offload::store_name`].
    #[must_use]
    pub fn new(settings: &Settings, origin: Origin, cut: Cut, to_store: bool) -> Self {
        let rules = settings.offload.clone();
        let excerpt = Excerpt::new(&rules, cut.chars);
        Self { rules, origin, args: Value::Null, cut, to_store, excerpt, phase: Phase::NotStarted }
    }

    /// Takes the next slice, with what a [`Namer`] returned for it. After the last, which has the
    /// name, the file is in place or has failed.
    pub fn push(&mut self, slice: &str, name: Option<FileName>) {
        let phase = match std::mem::replace(&mut self.phase, Phase::NotStarted) {
            Phase::NotStarted => self.start(),
            phase => phase,
        };
        self.excerpt.push(slice);
        self.phase = match phase {
            Phase::Spooling(spool) => self.spool(spool, slice, name),
            phase => phase,
        };
    }

    fn start(&mut self) -> Phase {
        self.args = serde_json::from_str(&self.origin.args).unwrap_or_default();
        // Respelling undoes the provider's choice of escapes.
        let respelt = (!self.args.is_null()).then(|| self.args.to_string());
        let args = respelt.as_deref().unwrap_or(&self.origin.args);
        match names::saved_file_in(args, &self.rules.folder, self.to_store) {
            Some(path) => Phase::Reread(path),
            None => Phase::Spooling(Spool::default()),
        }
    }

    fn spool(&self, mut spool: Spool, slice: &str, name: Option<FileName>) -> Phase {
        let (rules, bytes) = (&self.rules, slice.as_bytes());
        let next = match (self.to_store, name) {
            (true, None) => Ok(Phase::Spooling(spool)),
            (true, Some(FileName(name))) => Ok(Phase::AwaitingStore(name)),
            (false, None) => spool.write(rules, bytes).map(|()| Phase::Spooling(spool)),
            (false, Some(FileName(name))) => spool.finish(rules, bytes, name).map(Phase::Saved),
        };
        next.unwrap_or_else(|error| Phase::Failed(rules.not_saved(&error)))
    }

    /// The call whose output this is.
    #[must_use]
    pub const fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The file name for the caller's store, if it is to be called. Equal texts get equal names.
    #[must_use]
    pub fn store_name(&self) -> Option<&str> {
        match &self.phase {
            Phase::AwaitingStore(name) => Some(name),
            _ => None,
        }
    }

    /// Takes the path that the caller's store returned, or why it failed.
    pub fn stored(&mut self, outcome: Result<String, String>) {
        self.phase = match checked_store_path(outcome) {
            Ok(path) => {
                names::remember_stored(&path);
                Phase::Saved(path)
            }
            Err(why) => Phase::Failed(why),
        };
    }

    /// The preview, and what became of the text.
    #[must_use]
    pub fn finish(&self) -> Offloaded {
        let Self { rules, origin, args, cut, excerpt, .. } = self;
        let preview = Preview { rules, origin, args, cut: *cut, excerpt };
        let failed = |why: &str| (preview.of_unsaved(), None, Some(why.to_owned()));
        let (preview, saved, save_error) = match &self.phase {
            Phase::Saved(path) => {
                let (chars, bytes, lines) = (cut.chars, excerpt.bytes, excerpt.lines());
                let saved = Saved { path: path.clone(), chars, bytes, lines };
                (preview.of_saved(path), Some(saved), None)
            }
            Phase::Reread(path) => (preview.of_reread(path), None, None),
            Phase::Failed(why) => failed(why),
            _ => failed("the save was not completed"),
        };
        Offloaded { preview, saved, save_error }
    }
}

/// The preview of `text`, which is or will be at `place`, or could not be saved for that reason.
/// It depends on its arguments alone. `saved` is absent if there is nothing to save.
pub(crate) fn preview_of(
    settings: &Settings,
    origin: Origin,
    cut: Cut,
    text: &str,
    place: Result<&str, &str>,
) -> Offloaded {
    let mut offload = Offload::new(settings, origin, cut, false);
    offload.args = serde_json::from_str(&offload.origin.args).unwrap_or_default();
    offload.excerpt.push(text);
    let tool = &offload.rules.read_tool;
    let read = offload.args.get(&tool.path_arg).and_then(Value::as_str).filter(|path| {
        offload.origin.tool_name == tool.name
            && path.rsplit(['/', '\\']).next().is_some_and(names::is_saved_name)
    });
    offload.phase = match (read, place) {
        (Some(path), _) => Phase::Reread(path.to_owned()),
        (None, Ok(path)) => Phase::Saved(path.to_owned()),
        (None, Err(why)) => Phase::Failed(why.to_owned()),
    };
    offload.finish()
}

/// The path that the caller's store returned, or why the save failed.
pub(crate) fn checked_store_path(outcome: Result<String, String>) -> Result<String, String> {
    let path = outcome.map_err(|why| format!("the store failed: {why}"))?;
    if path.trim().is_empty() || path.len() > MAX_STORE_PATH_BYTES {
        return Err(format!("the store must return a path of 1 to {MAX_STORE_PATH_BYTES} bytes"));
    }
    Ok(path)
}
