//! Saves oversized text, and writes what the model gets in its place.

mod files;
mod lines;
mod preview;
mod reader;
mod reread;
mod room;
mod rules;
mod survey;

use serde::Serialize;
use serde_json::Value;

pub use files::{FileName, Namer};
pub(crate) use files::{Folder, NAME_BYTES, Shared, Spared, Spool, file_name};
pub(crate) use lines::cleaned;
pub(crate) use preview::{OwnPreview, own_preview};
pub use reader::{SavedOutputTool, read_saved_output};
pub(crate) use reader::{read_file, read_text, requested_name};
pub(crate) use reread::{copied_file, paged_file};
pub(crate) use rules::OffloadRules;
pub use rules::{Cut, Origin};

use crate::preview::{Location, PreviewRules};
use crate::settings::Settings;
use files::MAX_PATH_BYTES;
use lines::Form;
use preview::{Excerpt, Preview};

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
    /// The text is itself a preview, of a saved output of this length.
    Preview(usize),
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
        let excerpt = Excerpt::new(&rules, cut.chars, cut.limit);
        Self { rules, origin, args: Value::Null, cut, to_store, excerpt, phase: Phase::NotStarted }
    }

    /// Takes the next slice, with what a [`Namer`] returned for it. After the last, which has the
    /// name, the file is in place or has failed.
    pub fn push(&mut self, slice: &str, name: Option<FileName>) {
        self.phase = match self.read(slice, name.is_some()) {
            Phase::Spooling(spool) => self.spool(spool, slice, name),
            phase => phase,
        };
    }

    /// Takes the phase out, with all that the call and the text so far tell.
    fn read(&mut self, slice: &str, is_last: bool) -> Phase {
        let mut phase = std::mem::replace(&mut self.phase, Phase::NotStarted);
        if matches!(phase, Phase::NotStarted) {
            self.args = serde_json::from_str(&self.origin.args).unwrap_or_default();
            let paged = reread::paged_file(&self.rules, &self.origin, &self.args);
            phase =
                paged.map_or_else(|| Phase::Spooling(Spool::new(self.rules.quota)), Phase::Reread);
        }
        self.excerpt.push(slice, is_last);
        match self.excerpt.whole().filter(|_| is_last).and_then(own_preview) {
            Some(OwnPreview { path: Some(_), chars }) => Phase::Preview(chars),
            _ => phase,
        }
    }

    fn spool(&self, mut spool: Spool, slice: &str, name: Option<FileName>) -> Phase {
        let (rules, bytes) = (&self.rules, slice.as_bytes());
        let next = match (self.to_store, name) {
            (true, None) => Ok(Phase::Spooling(spool)),
            (true, Some(FileName(name))) => {
                let before = reread::stored_before(rules, &self.args, &name);
                Ok(before.map_or(Phase::AwaitingStore(name), Phase::Reread))
            }
            (false, None) => spool.write(&rules.folder, bytes).map(|()| Phase::Spooling(spool)),
            (false, Some(FileName(name))) => {
                let spared = self.cut.step_began.map_or(Spared::Nothing, Spared::Since);
                match reread::copied_file(rules, &self.origin, || spool.read_back(bytes)) {
                    Some(path) => Ok(Phase::Reread(path)),
                    None => spool.finish(&rules.folder, bytes, name, spared).map(Phase::Saved),
                }
            }
        };
        next.unwrap_or_else(|error| Phase::Failed(rules.folder.not_saved(&error)))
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
                reread::remember_stored(&path, self.store_name().unwrap_or_default());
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
                let (chars, bytes, lines) = (cut.chars, excerpt.bytes, excerpt.lines(Form::Plain));
                let saved = Saved { path: path.clone(), chars, bytes, lines };
                (preview.of_saved(path), Some(saved), None)
            }
            Phase::Reread(path) => (preview.of_reread(path), None, None),
            Phase::Preview(chars) => (preview.of_preview(*chars), None, None),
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
    offload.phase = match (offload.read(text, true), place) {
        (Phase::Spooling(_), Ok(path)) => Phase::Saved(path.to_owned()),
        (Phase::Spooling(_), Err(why)) => Phase::Failed(why.to_owned()),
        (phase, _) => phase,
    };
    offload.finish()
}

/// Makes sure that `text` is in the file of its `name`, and returns the path or why it is not.
pub(crate) fn save_text(rules: &OffloadRules, name: &str, text: &str) -> Result<String, String> {
    let saved = Spool::new(rules.quota).ensure(&rules.folder, name, text);
    saved.map(|()| rules.path_of(name)).map_err(|error| rules.folder.not_saved(&error))
}

/// The path that the caller's store returned, or why the save failed.
pub(crate) fn checked_store_path(outcome: Result<String, String>) -> Result<String, String> {
    let path = outcome.map_err(|why| format!("the store failed: {why}"))?;
    if path.trim().is_empty() || path.len() > MAX_PATH_BYTES {
        return Err(format!("the store must return a path of 1 to {MAX_PATH_BYTES} bytes"));
    }
    Ok(path)
}

pub(crate) fn rules_of(rules: &PreviewRules, folder: Option<&Folder>) -> OffloadRules {
    let ours = SavedOutputTool::new().read_tool;
    let other = crate::options::ReadTool { name: rules.reader.name.clone(), ..Default::default() };
    OffloadRules {
        max_chars: rules.max_page_chars,
        max_page_chars: rules.max_page_chars,
        head_chars: rules.head_chars,
        tail_chars: rules.tail_chars,
        focus_chars: rules.focus_chars,
        head_gives_way: true,
        page_tokens: rules.page_tokens(),
        preview_tokens: rules.preview_tokens(),
        can_page: true,
        window: rules.window(),
        read_tool: if rules.reader.is_ours() { ours } else { other },
        folder: folder.cloned().unwrap_or_else(|| Folder::new(None)),
        quota: None,
    }
}

pub(crate) fn preview_at(
    rules: &PreviewRules,
    origin: &Origin,
    cut: crate::preview::Cut,
    text: &str,
    location: &Location,
) -> String {
    let (rules, chars) = (&rules_of(rules, None), crate::text::char_count(text));
    let crate::preview::Cut { limit, char_budget: room, step_limit } = cut;
    let cut = Cut { chars, limit, room, step_limit, step_began: None };
    let excerpt = &mut Excerpt::new(rules, chars, limit);
    excerpt.push(text, true);
    let args = &serde_json::from_str(&origin.args).unwrap_or_default();
    let preview = Preview { rules, origin, args, cut, excerpt };
    match location {
        Location::Saved(path) => preview.of_saved(path),
        Location::Reread(path) => preview.of_reread(path),
        Location::NoReader | Location::SaveFailed => preview.of_unsaved(),
    }
}
