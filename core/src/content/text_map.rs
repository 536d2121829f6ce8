//! Where the text is in an output that holds content parts, and where new text goes.

use serde::Serialize;
use serde_json::{Value, json};

use super::layout::Layout;
use super::shapes::{Block, Envelope, Part, are_parts, is_lone_part};

/// The way from an output to a value in it: names of fields, and places in lists.
pub type Path = Vec<Value>;

/// The paths that a caller follows to read an output's text, and to change it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TextMap {
    /// The output is one part, and the paths start from a list that holds it.
    pub is_lone_part: bool,
    /// What makes up the output's text, in order.
    pub texts: Vec<Piece>,
    /// The parts that are not text.
    pub media: Vec<Path>,
    /// What a preview stands for, to be removed from the last to the first before it is written.
    pub dropped: Vec<Path>,
    /// Where a preview goes, or text that is put before the rest.
    pub start: Place,
    /// Where text goes that is put after the rest.
    pub end: Place,
}

/// A piece of an output's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Piece {
    /// What parts it from the piece before.
    pub lead: String,
    /// Leads to a string, or to data, which is read as its JSON text.
    pub path: Path,
}

/// A place for text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Leads to a string, or with `part` to where that is inserted in a list.
    pub path: Path,
    /// A new part, which still lacks its `text`.
    pub part: Option<Value>,
}

impl TextMap {
    /// The map of `output`, or `None` if it is a string or data.
    #[must_use]
    pub fn of(output: &Value) -> Option<Self> {
        if let Some(items) = output.as_array() {
            return are_parts(items).then(|| Self::of_parts(items));
        }
        if is_lone_part(output) {
            return Some(Self {
                is_lone_part: true,
                ..Self::of_parts(std::slice::from_ref(output))
            });
        }
        let Envelope { key, content, data } = Envelope::of(output)?;
        let path = vec![key.into()];
        let mut map = Self::default();
        if let Some(parts) = content.as_array() {
            map.read_parts(&path, parts);
        } else {
            map.start = Place { path: path.clone(), part: None };
            map.end = map.start.clone();
            map.push("", path);
        }
        for name in data {
            map.push(&label(name), vec![name.into()]);
            map.dropped.push(vec![name.into()]);
        }
        Some(map)
    }

    /// The map of a list that is known to be content parts.
    #[must_use]
    pub fn of_parts(parts: &[Value]) -> Self {
        let mut map = Self::default();
        map.read_parts(&Path::new(), parts);
        map
    }

    fn read_parts(&mut self, list: &Path, parts: &[Value]) {
        let is_typed = parts.is_empty() || parts.iter().any(|part| part["type"].is_string());
        let kind = Layout::of_parts(parts).text_type;
        let new_part = |index: usize| Place {
            path: joined(list, [index]),
            part: Some(if is_typed { json!({ "type": kind }) } else { json!({}) }),
        };
        let (mut start, mut end, mut follows_plain_text) = (None, None, true);
        for (index, item) in parts.iter().enumerate() {
            let (at, part) = (joined(list, [index]), Part::of(item));
            let is_plain_text = matches!(part, Part::Text(_));
            let lead = if is_plain_text && follows_plain_text { "" } else { "\n" };
            let (first_piece, holds_start) = (self.texts.len(), start.is_none());
            let is_data = matches!(part, Part::Data(_));
            match part {
                Part::Media => {
                    self.media.push(at);
                    end = None;
                    continue;
                }
                Part::Text(way) | Part::Untyped(way) | Part::Data(way) => {
                    self.push(lead, joined(&at, way.iter().copied()));
                    self.dropped.extend((is_data || !holds_start).then_some(at));
                }
                Part::Block(block) => self.read_block(at, &block, holds_start),
            }
            let place = |piece: &Piece| Place { path: piece.path.clone(), part: None };
            let first = self.texts.get(first_piece).filter(|_| !is_data).map(place);
            start.get_or_insert_with(|| first.unwrap_or_else(|| new_part(index)));
            end = self.texts.last().filter(|_| !is_data).map(place);
            follows_plain_text = is_plain_text;
        }
        self.start = start.unwrap_or_else(|| new_part(0));
        self.end = end.unwrap_or_else(|| new_part(parts.len()));
    }

    /// A block stays if it holds the preview or media. Any other is dropped, so its labels are text.
    fn read_block(&mut self, at: Path, block: &Block<'_>, holds_start: bool) {
        let root = joined(&at, block.wrapper);
        let body = joined(&root, block.way.iter().copied());
        let items = block.body.as_array().into_iter().flatten().enumerate();
        let (texts, media): (Vec<_>, Vec<_>) = items.partition(|it| it.1["text"].is_string());
        let stays = holds_start || !media.is_empty();
        if !stays {
            for &name in &block.labels {
                self.push(&label(name), joined(&root, [name]));
            }
            self.dropped.push(at);
        }
        if block.body.is_string() {
            self.push("\n", body.clone());
        }
        for (nth, (index, _)) in texts.into_iter().enumerate() {
            let item = joined(&body, [index]);
            self.push("\n", joined(&item, ["text"]));
            self.dropped.extend((stays && (nth > 0 || !holds_start)).then_some(item));
        }
        self.media.extend(media.into_iter().map(|(index, _)| joined(&body, [index])));
    }

    fn push(&mut self, lead: &str, path: Path) {
        let lead = if self.texts.is_empty() { "" } else { lead };
        self.texts.push(Piece { lead: lead.to_owned(), path });
    }
}

fn label(name: &str) -> String {
    format!("\n{name}: ")
}

fn joined(path: &Path, steps: impl IntoIterator<Item = impl Into<Value>>) -> Path {
    path.iter().cloned().chain(steps.into_iter().map(Into::into)).collect()
}
