//! The three things that are done to an output's text: it is replaced, cleaned or added to.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::clean::clean;
use super::patch::Patch;
use super::text_map::{Slot, TextMap, as_text};

/// An output as edited so far.
#[derive(Debug)]
#[must_use]
pub(crate) struct Edited<'a> {
    /// Still borrowed if nothing has changed.
    pub(crate) output: Cow<'a, Value>,
    /// Applied in order, they make `output` of the original.
    pub(crate) patches: Vec<Patch>,
}

impl<'a> Edited<'a> {
    pub(crate) const fn new(output: &'a Value) -> Self {
        Self { output: Cow::Borrowed(output), patches: Vec::new() }
    }

    /// Puts `text` in place of all the output's text. Media and cache marks stay.
    pub(crate) fn replace_text(self, text: &str) -> Self {
        let Some(map) = TextMap::of(&self.output) else {
            return self.apply(Patch::replacing(text));
        };
        let mut patch = Patch::default();
        for path in &map.dropped {
            patch.along(path).remove();
        }
        write(&mut patch, &map, map.start.as_ref(), text, |own| own.set(text));
        if let Some(Slot::Text { part, .. }) = &map.start {
            let pointer: String = part.iter().flat_map(|key| ["/", key]).collect();
            let own = self.output.pointer(&pointer).filter(|part| part.is_object());
            let lacks = |name: &str| own.is_some_and(|part| part[name].is_null());
            for (name, mark) in map.marks.iter().filter(|(name, _)| lacks(name)) {
                patch.along(part).at(name).set(mark.clone());
            }
        }
        self.apply(patch)
    }

    /// Puts text before and after the output's own.
    pub(crate) fn surround(self, before: &str, after: &str) -> Self {
        self.add(before, false).add(after, true)
    }

    /// Makes the text what a terminal would show. Data stays data.
    pub(crate) fn clean(self) -> Self {
        let cleaned = |own: &Value| {
            let text = clean(&as_text(own))?;
            let data = if own.is_string() { None } else { serde_json::from_str(&text).ok() };
            Some(data.unwrap_or_else(|| Value::from(text)))
        };
        let mut patch = Patch::default();
        match TextMap::of(&self.output) {
            Some(map) => {
                for piece in &map.pieces {
                    if let Some(value) = cleaned(piece.value) {
                        patch.along(&piece.path).set(value);
                    }
                }
            }
            None => patch.value = cleaned(&self.output),
        }
        self.apply(patch)
    }

    fn add(self, text: &str, at_end: bool) -> Self {
        if text.is_empty() {
            return self;
        }
        let around = if at_end { ["", text] } else { [text, ""] };
        let join = |own: &mut Patch| own.around = Some(around.map(str::to_owned));
        let mut patch = Patch::default();
        match TextMap::of(&self.output) {
            Some(map) => {
                let slot = if at_end { &map.end } else { &map.start };
                write(&mut patch, &map, slot.as_ref(), text, join);
            }
            None => join(&mut patch),
        }
        self.apply(patch)
    }

    fn apply(mut self, patch: Patch) -> Self {
        if !patch.is_empty() {
            self.output = Cow::Owned(patch.applied(&self.output));
            self.patches.push(patch);
        }
        self
    }
}

/// Has `patch` put `text` in `slot`: as a new part, or by an `edit` of the text that is there.
fn write(
    patch: &mut Patch,
    map: &TextMap<'_>,
    slot: Option<&Slot>,
    text: &str,
    edit: impl FnOnce(&mut Patch),
) {
    let new_part = || {
        let kind = map.text_type.map(|kind| ("type".to_owned(), kind.into()));
        let fields = kind.into_iter().chain([("text".to_owned(), text.into())]);
        Value::from(fields.collect::<Map<_, _>>())
    };
    match slot {
        Some(Slot::Text { path, .. }) => edit(patch.along(path)),
        Some(Slot::Before(part)) => patch.along(part).before.push(new_part()),
        Some(Slot::After(part)) => patch.along(part).after.push(new_part()),
        Some(Slot::Within(list)) => patch.along(list).set([new_part()]),
        None => {}
    }
}
