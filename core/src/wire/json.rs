//! JSON that is read in place, so that what is not changed can be copied as it was written.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// A whole number of this many digits may not survive being parsed.
const INEXACT_DIGITS: usize = 19;

/// A request's results lie within this many levels. Those are read in one pass, since each later
/// pass would scan their text again.
const LEVELS_READ_AT_ONCE: usize = 6;

/// One value of a valid document. Deep children are found when they are first asked for.
#[derive(Default)]
pub(crate) struct Json<'a> {
    text: &'a str,
    /// In an object, its key as written and as meant.
    key: (&'a str, Cow<'a, str>),
    children: OnceCell<Vec<Self>>,
}

impl<'a> Json<'a> {
    /// Reads an object or a list.
    pub(crate) fn parse(text: &'a str) -> serde_json::Result<Self> {
        Self::read(text, LEVELS_READ_AT_ONCE)
    }

    fn read(text: &'a str, levels: usize) -> serde_json::Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let json = reader.deserialize_any(NextValue { rest: text.trim_ascii_start(), levels })?;
        reader.end().map(|()| json)
    }

    fn of(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }

    /// The value as it was written.
    pub(crate) const fn source(&self) -> &'a str {
        self.text
    }

    pub(super) fn is_list(&self) -> bool {
        self.text.starts_with('[')
    }

    pub(super) fn is_object(&self) -> bool {
        self.text.starts_with('{')
    }

    fn children(&self) -> &[Self] {
        let read = || Self::read(self.text, 1).ok()?.children.into_inner();
        self.children.get_or_init(|| read().unwrap_or_default())
    }

    /// The items of a list. Anything else has none.
    pub(super) fn items(&self) -> &[Self] {
        if self.is_list() { self.children() } else { &[] }
    }

    /// The members of an object: the key as written, the key, and the value.
    pub(crate) fn members(&self) -> impl DoubleEndedIterator<Item = (&'a str, &str, &Self)> {
        let children = if self.is_object() { self.children() } else { &[] };
        children.iter().map(|it| (it.key.0, &*it.key.1, it))
    }

    /// `null` is the same as absent. Of two equal keys the later counts.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let (.., value) = self.members().rfind(|(_, name, _)| *name == key)?;
        (value.text != "null").then_some(value)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The items of the list at `key`.
    pub(crate) fn list(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    /// The string at `key`, or an empty one.
    pub(crate) fn word(&self, key: &str) -> Cow<'a, str> {
        self.get(key).and_then(Self::string).unwrap_or_default()
    }

    /// The value at `key`, or null.
    pub(crate) fn field(&self, key: &str) -> Value {
        self.get(key).map(Self::value).unwrap_or_default()
    }

    pub(crate) fn string(&self) -> Option<Cow<'a, str>> {
        let inside = self.text.strip_prefix('"')?.strip_suffix('"')?;
        if memchr::memchr(b'\\', inside.as_bytes()).is_none() {
            return Some(inside.into());
        }
        lossy::<String>(self.text).map(Cow::Owned)
    }

    /// What is nested too deeply to parse, or holds a number past any float, is its source text.
    pub(super) fn value(&self) -> Value {
        lossy(self.text).unwrap_or_else(|| self.text.into())
    }

    /// A call's arguments as JSON text, whether they are given as that or as data.
    pub(super) fn arguments(&self) -> Value {
        crate::loops::arguments_text(self.text).into()
    }

    /// Like [`Json::value`], for data, where two long ids must not round to one.
    pub(super) fn exact_value(&self) -> Value {
        let mut numbers = self.text.as_bytes().split(|byte| !byte.is_ascii_digit());
        if !self.text.starts_with('"') && numbers.any(|digits| digits.len() >= INEXACT_DIGITS) {
            return self.text.into();
        }
        self.value()
    }
}

/// Reads the value with which `rest` begins. serde checks it, but tells no positions, so this
/// follows along by the length of each value.
#[derive(Clone, Copy)]
struct NextValue<'a> {
    rest: &'a str,
    /// How many levels of children are to be found now.
    levels: usize,
}

impl<'a> NextValue<'a> {
    /// Moves past so many `bytes`, and the spaces and the separator after them.
    fn skip(&mut self, bytes: usize) {
        let rest = self.rest.get(bytes..).unwrap_or_default().trim_ascii_start();
        self.rest = rest.strip_prefix([',', ':']).map_or(rest, str::trim_ascii_start);
    }

    fn first_child(mut self) -> Self {
        self.skip(1);
        Self { levels: self.levels.saturating_sub(1), ..self }
    }

    /// The list or object that begins here, and whose closing bracket is at `end`.
    fn closed_at(self, end: Self, children: Vec<Json<'a>>) -> Json<'a> {
        let length = self.rest.len().saturating_sub(end.rest.len());
        Json { children: children.into(), ..Json::of(self.rest.get(..=length).unwrap_or_default()) }
    }
}

impl<'a> DeserializeSeed<'a> for NextValue<'a> {
    type Value = Json<'a>;

    fn deserialize<D: Deserializer<'a>>(self, reader: D) -> Result<Json<'a>, D::Error> {
        if self.levels > 0 && self.rest.starts_with(['{', '[']) {
            return reader.deserialize_any(self);
        }
        serde::Deserialize::deserialize(reader).map(|raw: &RawValue| Json::of(raw.get()))
    }
}

impl<'a> Visitor<'a> for NextValue<'a> {
    type Value = Json<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Json<'a>, A::Error> {
        let (mut next, mut children) = (self.first_child(), Vec::new());
        while let Some(item) = items.next_element_seed(next)? {
            next.skip(item.text.len());
            children.push(item);
        }
        Ok(self.closed_at(next, children))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Json<'a>, A::Error> {
        let (mut next, mut children) = (self.first_child(), Vec::new());
        while let Some(key) = members.next_key::<&RawValue>()?.map(RawValue::get) {
            next.skip(key.len());
            let value = members.next_value_seed(next)?;
            next.skip(value.text.len());
            children.push(Json { key: (key, Json::of(key).string().unwrap_or_default()), ..value });
        }
        Ok(self.closed_at(next, children))
    }
}

/// Parses `text`, with U+FFFD for each lone surrogate, which JSON allows and Rust does not.
pub(super) fn lossy<T: serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&well_formed(text))).ok()
}

fn well_formed(text: &str) -> String {
    let unit = |rest: &str| u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut repaired, mut rest) = (String::new(), text);
    while let Some(at) = rest.find('\\') {
        repaired.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, is_lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, false),
            (Some(0xD800..0xE000), _) => (6, true),
            _ => (2, false),
        };
        let Some((escape, after)) = rest.split_at_checked(length) else { break };
        repaired.push_str(if is_lone { "\\ufffd" } else { escape });
        rest = after;
    }
    repaired + rest
}

#[cfg(test)]
mod tests {
    use super::Json;

    #[test]
    fn each_value_is_found_as_it_was_written_at_any_depth() {
        let inner = r#"{ "a\u0062" : [ 1e0 , "]\"," , { } , [ ] ] }"#;
        let mut texts = vec![inner.to_owned()];
        (0..9).for_each(|at| texts.push(format!("[\r\n\t{} ,null ]", texts[at])));
        let document = format!(" {} ", texts[9]);
        let mut json = &Json::parse(&document).unwrap();
        for text in texts[1..].iter().rev() {
            assert_eq!(json.source(), text);
            json = &json.items()[0];
        }
        let items: Vec<_> = json.list("ab").iter().map(Json::source).collect();
        assert_eq!(items, ["1e0", r#""]\",""#, "{ }", "[ ]"]);
        assert!(["[1,]", "[,1]", r#"{"a"::1}"#, "[[1]"].iter().all(|it| Json::parse(it).is_err()));
    }
}
