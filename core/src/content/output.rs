//! Reads and rewrites the text of an output, by following its [`TextMap`].

use std::borrow::Cow;

use serde_json::Value;

use crate::content::{Place, TextMap, clean};
use crate::loops::KeyWriter;

pub(super) fn text(output: &Value) -> Cow<'_, str> {
    let Some(map) = TextMap::of(output) else { return as_text(output) };
    let pieces = map.texts.iter().flat_map(|piece| {
        [
            piece.lead.as_str().into(),
            follow(output, &map, &piece.path).map(as_text).unwrap_or_default(),
        ]
    });
    Cow::Owned(pieces.collect())
}

pub(super) fn media_hash(output: &Value) -> u128 {
    let Some(map) = TextMap::of(output) else { return 0 };
    hash_of(map.media.iter().filter_map(|path| follow(output, &map, path)))
}

/// The hash of a list of `values`, or 0 if there are none.
pub(super) fn hash_of<'a>(values: impl Iterator<Item = &'a Value>) -> u128 {
    let mut values = values.peekable();
    let hash = values.peek().is_some().then(|| {
        KeyWriter::hash(|writer| {
            writer.begin_array()?;
            values.try_for_each(|value| writer.value(value))?;
            writer.end_array();
            Ok(())
        })
    });
    hash.and_then(Result::ok).unwrap_or_default()
}

pub(super) fn replace_text(output: &mut Value, preview: String) {
    let Some(map) = TextMap::of(output) else {
        *output = preview.into();
        return;
    };
    if map.texts.is_empty() {
        return;
    }
    as_root(output, &map);
    for (last, holder) in map.dropped.iter().rev().filter_map(|path| path.split_last()) {
        match (follow_mut(output, holder), last) {
            (Some(Value::Object(fields)), Value::String(name)) => drop(fields.shift_remove(name)),
            (Some(Value::Array(items)), _) => drop(index(last).map(|index| items.remove(index))),
            _ => {}
        }
    }
    write(output, &map.start, |_| preview);
}

pub(super) fn surround(output: &mut Value, before: &str, after: &str) {
    let Some(map) = TextMap::of(output) else {
        *output = [before, &as_text(output), after].concat().into();
        return;
    };
    as_root(output, &map);
    if !after.is_empty() {
        write(output, &map.end, |text| [text, after].concat());
    }
    if !before.is_empty() {
        write(output, &map.start, |text| [before, text].concat());
    }
}

pub(super) fn clean_text(output: &mut Value) {
    let clean_value = |value: &mut Value| {
        let Some(text) = clean(&as_text(value)) else { return };
        let data = if value.is_string() { None } else { serde_json::from_str(&text).ok() };
        *value = data.unwrap_or_else(|| text.into());
    };
    let Some(map) = TextMap::of(output) else { return clean_value(output) };
    for piece in &map.texts {
        follow_mut(output, from_output(&map, &piece.path)).map(clean_value);
    }
}

fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

fn as_root(output: &mut Value, map: &TextMap) {
    if map.is_lone_part {
        *output = vec![output.take()].into();
    }
}

fn from_output<'a>(map: &TextMap, path: &'a [Value]) -> &'a [Value] {
    path.get(map.is_lone_part.into()..).unwrap_or_default()
}

fn write(root: &mut Value, place: &Place, edit: impl FnOnce(&str) -> String) {
    match (&place.part, place.path.split_last()) {
        (Some(Value::Object(part)), Some((last, parent))) => {
            let text = ("text".to_owned(), edit("").into());
            if let (Some(Value::Array(parts)), Some(index)) =
                (follow_mut(root, parent), index(last))
            {
                parts.insert(index, part.clone().into_iter().chain([text]).collect());
            }
        }
        _ => {
            if let Some(Value::String(text)) = follow_mut(root, &place.path) {
                *text = edit(text);
            }
        }
    }
}

fn index(step: &Value) -> Option<usize> {
    step.as_u64()?.try_into().ok()
}

fn follow<'a>(output: &'a Value, map: &TextMap, path: &[Value]) -> Option<&'a Value> {
    from_output(map, path).iter().try_fold(output, |value, step| match step.as_str() {
        Some(name) => value.get(name),
        None => value.get(index(step)?),
    })
}

fn follow_mut<'a>(root: &'a mut Value, path: &[Value]) -> Option<&'a mut Value> {
    path.iter().try_fold(root, |value, step| match step.as_str() {
        Some(name) => value.get_mut(name),
        None => value.get_mut(index(step)?),
    })
}
