//! The shape of a large JSON value: its keys, the lengths of its arrays, and what is small, whole.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::text::{char_count, first_chars};

/// An array with more items, or a string with more characters, is never shown whole.
const MAX_ITEMS: usize = 20;
const MAX_STRING_CHARS: usize = 1_000;
/// The members of an object that are looked at.
const MAX_MEMBERS: usize = 200;
/// A member gets at least this much room. Those for which that leaves none are only counted.
const MIN_CHARS: usize = 30;
/// How much is shown of a string that is cut.
const STRING_START_CHARS: usize = 80;

/// A value, without what could not be shown. Each count is of the whole.
#[derive(Debug)]
pub(crate) enum Shape {
    Scalar(Value),
    Text(String, usize),
    Array(Vec<Shape>, usize),
    Object(Vec<(String, Shape)>, usize),
}

impl Shape {
    pub(crate) fn of(json: &str) -> Option<Self> {
        serde_json::from_str(json.trim_start_matches('\u{feff}')).ok()
    }

    /// As JSON if that fits in `room`, and otherwise with counts in place of what is left out.
    pub(crate) fn written(&self, room: usize) -> String {
        let mut whole = String::new();
        if self.write_whole(&mut whole, room).is_some() {
            return whole;
        }
        match self {
            Self::Scalar(value) => value.to_string(),
            Self::Text(start, chars) => {
                let start =
                    first_chars(start, room.saturating_sub(MIN_CHARS).min(STRING_START_CHARS));
                format!("{}… ({chars} characters)", Value::from(start))
            }
            Self::Array(items, count) => match (items.first(), room.checked_sub(MIN_CHARS)) {
                (Some(first), Some(room @ 1..)) => {
                    format!("[{}, … ({count} items)]", first.written(room))
                }
                _ => format!("[… ({count} items)]"),
            },
            Self::Object(members, count) => written_object(members, *count, room),
        }
    }

    /// Gives up as soon as `out` is longer than `room`.
    fn write_whole(&self, out: &mut String, room: usize) -> Option<()> {
        match self {
            Self::Scalar(value) => out.push_str(&value.to_string()),
            Self::Text(text, ..=MAX_STRING_CHARS) => {
                out.push_str(&Value::from(&**text).to_string());
            }
            Self::Array(items, ..=MAX_ITEMS) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write_whole(out, room)?;
                }
                out.push(']');
            }
            Self::Object(members, ..=MAX_MEMBERS) => {
                out.push('{');
                for (index, (key, value)) in members.iter().enumerate() {
                    out.extend([if index > 0 { "," } else { "" }, key, ":"]);
                    value.write_whole(out, room)?;
                }
                out.push('}');
            }
            _ => return None,
        }
        (char_count(&*out) <= room).then_some(())
    }
}

/// The smallest members are served first, so that the large ones share what they leave.
fn written_object(members: &[(String, Shape)], count: usize, room: usize) -> String {
    let mut by_size: Vec<_> = members.iter().enumerate().collect();
    by_size.sort_by_cached_key(|(_, (_, value))| {
        let mut whole = String::new();
        value.write_whole(&mut whole, room).map_or(usize::MAX, |()| whole.len())
    });
    // An object with very many members is a list by another name, and a few show what it holds.
    by_size.truncate(if count > MAX_MEMBERS { 3 } else { count });
    let (mut room, mut shown) = (room.saturating_sub(MIN_CHARS), Vec::new());
    for (left, (index, (key, value))) in (1..=by_size.len()).rev().zip(by_size) {
        let share = room.checked_div(left).unwrap_or(room).saturating_sub(key.len());
        let member = format!("{key}:{}", value.written(share.max(MIN_CHARS)));
        let Some(rest) = room.checked_sub(char_count(&member).saturating_add(1)) else { break };
        room = rest;
        shown.push((index, member));
    }
    shown.sort_unstable();
    let more = (shown.len() < count).then(|| format!("… ({count} keys)"));
    let members: Vec<_> = shown.into_iter().map(|(_, member)| member).chain(more).collect();
    format!("{{{}}}", members.join(","))
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Shaper)
    }
}

struct Shaper;

impl<'de> Visitor<'de> for Shaper {
    type Value = Shape;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Shape, E> {
        Ok(Shape::Scalar(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Shape, E> {
        Ok(Shape::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Shape, E> {
        Ok(Shape::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Shape, E> {
        Ok(Shape::Scalar(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Shape, E> {
        Ok(Shape::Scalar(value.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Shape, E> {
        Ok(Shape::Text(first_chars(text, MAX_STRING_CHARS).to_owned(), char_count(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Shape, A::Error> {
        let mut items = Vec::new();
        while items.len() < MAX_ITEMS {
            let Some(item) = array.next_element()? else { break };
            items.push(item);
        }
        let mut count = items.len();
        while array.next_element::<IgnoredAny>()?.is_some() {
            count = count.saturating_add(1);
            items.truncate(1);
        }
        Ok(Shape::Array(items, count))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Shape, A::Error> {
        let mut members = Vec::new();
        while members.len() < MAX_MEMBERS {
            let Some((key, value)) = object.next_entry::<String, _>()? else { break };
            members.push((Value::from(key).to_string(), value));
        }
        let mut count = members.len();
        while object.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {
            count = count.saturating_add(1);
        }
        Ok(Shape::Object(members, count))
    }
}
