//! Where the text is in an output that holds content parts, and where new text goes.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::shapes::{Envelope, PartKind, Way, are_parts, follow, is_lone_part};
use crate::text::char_count;

/// Fields that tell a provider what to cache. Clients move them from request to request, so they
/// are no part of the text, and they outlive the part that they are on.
const CACHE_MARKS: [&str; 3] = ["cache_control", "prompt_cache_breakpoint", "providerOptions"];

/// The way from an output to a value in it: names of fields, and indices in lists.
pub(super) type Path = Vec<String>;

#[derive(Debug, Default)]
pub(super) struct TextMap<'a> {
    /// What makes up the output's text, in order.
    pub(super) pieces: Vec<Piece<'a>>,
    /// The parts that are not text.
    pub(super) media: Vec<&'a Value>,
    /// What a preview stands for, besides the text at `start`.
    pub(super) dropped: Vec<Path>,
    /// The cache marks on what is dropped.
    pub(super) marks: Map<String, Value>,
    /// Where a preview goes, or text that is put before the rest.
    pub(super) start: Option<Slot>,
    /// Where text goes that is put after the rest.
    pub(super) end: Option<Slot>,
    /// The `type` of a new text part, unless the others have none.
    pub(super) text_type: Option<&'static str>,
}

#[derive(Debug)]
pub(super) struct Piece<'a> {
    pub(super) path: Path,
    /// A string, or data, which is read as its JSON text.
    pub(super) value: &'a Value,
    /// The name of the field, if it is not a part's own text.
    label: Option<&'a str>,
}

/// A place for text.
#[derive(Clone, Debug)]
pub(super) enum Slot {
    /// The string at `path`, which is in the part at `part`.
    Text { part: Path, path: Path },
    /// A new part before this one.
    Before(Path),
    /// A new part after this one.
    After(Path),
    /// A new part in this empty list.
    Within(Path),
}

impl<'a> TextMap<'a> {
    /// The map of `output`, or `None` if it is a string or data.
    pub(super) fn of(output: &'a Value) -> Option<Self> {
        let mut map = Self::default();
        if let Some(items) = output.as_array() {
            are_parts(items).then(|| map.read_list(&Path::new(), items))?;
        } else if is_lone_part(output) {
            map.read_parts(&[(Path::new(), output)]);
        } else {
            map.read_envelope(output, &Envelope::of(output)?);
        }
        Some(map)
    }

    /// All that a preview stands for. Each piece starts a line.
    pub(super) fn text(&self) -> Cow<'a, str> {
        if let [Piece { value, label: None, .. }] = self.pieces[..] {
            return as_text(value);
        }
        let mut text = String::new();
        for piece in &self.pieces {
            let own = piece.text();
            if !text.is_empty() && !text.ends_with('\n') && !own.starts_with('\n') {
                text.push('\n');
            }
            text.push_str(&own);
        }
        text.into()
    }

    /// The length of its text, without the line breaks that we add.
    pub(super) fn chars(&self) -> usize {
        self.pieces.iter().map(|piece| char_count(&*piece.text())).sum()
    }

    fn read_envelope(&mut self, output: &'a Value, envelope: &Envelope<'a>) {
        let path = vec![envelope.key.to_owned()];
        if let Some(parts) = envelope.content.as_array() {
            self.read_list(&path, parts);
        } else {
            self.read_text(Path::new(), path, envelope.content);
        }
        for &name in &envelope.data {
            let is_all = self.pieces.is_empty() && envelope.data.len() == 1;
            let (path, label) = (vec![name.to_owned()], (!is_all).then_some(name));
            self.dropped.push(path.clone());
            self.pieces.push(Piece { path, value: &output[name], label });
        }
    }

    fn read_list(&mut self, list: &Path, parts: &'a [Value]) {
        self.read_parts(&indexed(list, parts));
        for slot in [&mut self.start, &mut self.end] {
            slot.get_or_insert_with(|| Slot::Within(list.clone()));
        }
    }

    fn read_parts(&mut self, parts: &[(Path, &'a Value)]) {
        let types = || parts.iter().filter_map(|(_, part)| part["type"].as_str());
        // Chat completions have an `input_audio` part beside plain `text`.
        let is_responses_api =
            types().any(|kind| matches!(kind, "input_text" | "input_image" | "input_file"));
        let is_typed = parts.is_empty() || types().next().is_some();
        self.text_type = is_typed.then_some(if is_responses_api { "input_text" } else { "text" });
        for (at, part) in parts {
            self.read_part(at, part, PartKind::of(part));
        }
        // The part of a lone text stays, with its other fields, so the text can be saved exactly.
        if self.dropped.is_empty() {
            self.pieces.retain(|piece| piece.label.is_none());
        }
        if let (Some((first, _)), Some((last, _))) = (parts.first(), parts.last()) {
            self.start.get_or_insert_with(|| Slot::Before(first.clone()));
            self.end.get_or_insert_with(|| Slot::After(last.clone()));
        }
    }

    fn read_part(&mut self, at: &Path, part: &'a Value, kind: PartKind) {
        let holds_start = self.start.is_none();
        match kind {
            PartKind::Other => {
                self.media.push(part);
                self.end = None;
            }
            PartKind::Data(way) => {
                let (path, value) = (joined(at, way), follow(part, way));
                self.pieces.push(Piece { path, value, label: None });
                self.start.get_or_insert_with(|| Slot::Before(at.clone()));
                self.end = None;
                self.dropped.push(at.clone());
            }
            PartKind::Text(way) => {
                self.read_labels(at, part, way);
                self.read_text(at.clone(), joined(at, way), follow(part, way));
                if !holds_start {
                    self.drop_part(at, part);
                }
            }
            PartKind::Nested(way) => {
                self.read_labels(at, part, way);
                let inner = follow(part, way).as_array().map_or(&[][..], Vec::as_slice);
                let media_before = self.media.len();
                for (at, item) in indexed(&joined(at, way), inner) {
                    let is_text = item["text"].is_string();
                    let kind = if is_text { PartKind::Text(&["text"]) } else { PartKind::Other };
                    self.read_part(&at, item, kind);
                }
                if !holds_start && self.media.len() == media_before {
                    self.drop_part(at, part);
                }
            }
        }
    }

    fn read_text(&mut self, part: Path, path: Path, value: &'a Value) {
        let slot = Slot::Text { part, path: path.clone() };
        self.start.get_or_insert_with(|| slot.clone());
        self.end = Some(slot);
        self.pieces.push(Piece { path, value, label: None });
    }

    /// Every other field on the `way` to a part's text, such as a row's id or a resource's URI.
    fn read_labels(&mut self, at: &Path, part: &'a Value, way: Way) {
        for (depth, next) in way.iter().enumerate() {
            let here = way.split_at(depth).0;
            for (name, value) in follow(part, here).as_object().into_iter().flatten() {
                if name != next && says_something(name, value) {
                    let path = joined(&joined(at, here), &[name]);
                    self.pieces.push(Piece { path, value, label: Some(name) });
                }
            }
        }
    }

    fn drop_part(&mut self, at: &Path, part: &Value) {
        self.dropped.push(at.clone());
        for name in CACHE_MARKS.into_iter().filter(|name| !part[name].is_null()) {
            self.marks.insert(name.to_owned(), part[name].clone());
        }
    }
}

impl<'a> Piece<'a> {
    fn text(&self) -> Cow<'a, str> {
        let own = as_text(self.value);
        match self.label {
            Some(label) => format!("{label}: {own}").into(),
            None => own,
        }
    }
}

fn says_something(name: &str, value: &Value) -> bool {
    match value {
        _ if name == "type" || CACHE_MARKS.contains(&name) => false,
        // LangChain makes up a new id for every part, so no two answers would be the same.
        Value::String(id) if name == "id" => !id.starts_with("lc_"),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => !value.is_null(),
    }
}

/// The whole text of an output: what is measured, judged and saved.
pub(crate) fn text_of(output: &Value) -> Cow<'_, str> {
    TextMap::of(output).map_or_else(|| as_text(output), |map| map.text())
}

/// Whether `output` has parts that are not text.
pub(crate) fn has_media(output: &Value) -> bool {
    TextMap::of(output).is_some_and(|map| !map.media.is_empty())
}

/// A string as it is, and anything else as its JSON text.
pub(super) fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

fn indexed<'a>(list: &Path, items: &'a [Value]) -> Vec<(Path, &'a Value)> {
    let at = |(index, item): (usize, _)| (joined(list, &[&index.to_string()]), item);
    items.iter().enumerate().map(at).collect()
}

fn joined(path: &Path, steps: &[&str]) -> Path {
    path.iter().cloned().chain(steps.iter().map(|&step| step.to_owned())).collect()
}
