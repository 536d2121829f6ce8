//! JSON that is read in place, so that what is not changed can be copied as it was written.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// A whole number of this many digits may not survive being parsed.
const INEXACT_DIGITS: usize = 19;

/// One value of a valid document. Its children are found when they are first asked for.
pub(crate) struct Json<'a> {
    text: &'a str,
    children: OnceCell<Children<'a>>,
}

#[derive(Default)]
struct Children<'a> {
    /// An object's keys, each as written and as meant.
    keys: Vec<(&'a str, Cow<'a, str>)>,
    values: Vec<Json<'a>>,
}

impl<'a> Json<'a> {
    /// Reads an object or a list.
    pub(crate) fn parse(text: &'a str) -> serde_json::Result<Self> {
        let children = Children::of(text)?.into();
        Ok(Self { text: text.trim_ascii(), children })
    }

    const fn of(text: &'a str) -> Self {
        Self { text, children: OnceCell::new() }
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

    fn children(&self) -> &Children<'a> {
        self.children.get_or_init(|| Children::of(self.text).unwrap_or_default())
    }

    /// The items of a list. Anything else has none.
    pub(super) fn items(&self) -> &[Self] {
        if self.is_list() { &self.children().values } else { &[] }
    }

    /// The members of an object: the key as written, the key, and the value.
    pub(crate) fn members(&self) -> impl DoubleEndedIterator<Item = (&'a str, &str, &Self)> {
        let children = self.is_object().then(|| self.children());
        let pairs = children.into_iter().flat_map(|it| it.keys.iter().zip(&it.values));
        pairs.map(|((source, key), value)| (*source, &**key, value))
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

impl<'a> Children<'a> {
    fn of(text: &'a str) -> serde_json::Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let children = reader.deserialize_any(Self::default())?;
        reader.end().map(|()| children)
    }
}

impl<'a> Visitor<'a> for Children<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.values.push(Json::of(item.get()));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            self.keys.push((key.get(), Json::of(key.get()).string().unwrap_or_default()));
            self.values.push(Json::of(value.get()));
        }
        Ok(self)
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
