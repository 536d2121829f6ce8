//! Reads the options that arrive from a binding as JSON, so that every language checks them alike.

use std::borrow::Cow;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::error::{Error, ErrorCode};

/// The largest whole number that all three languages hold exactly.
pub(crate) const MAX_WHOLE: i64 = (1 << 53) - 1;

/// An error message quotes at most this many characters of a value.
const QUOTED_CHARS: usize = 80;

/// How the caller's language spells option names, in what it passes and in error messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// `maxChars`, as in JavaScript.
    Camel,
    /// `max_chars`, as in Python and Rust.
    Snake,
}

impl Naming {
    /// Spells a camel-case name this way.
    #[must_use]
    pub fn spell(self, name: &str) -> Cow<'_, str> {
        if self == Self::Camel {
            return name.into();
        }
        let mut snake = String::new();
        for letter in name.chars() {
            if letter.is_ascii_uppercase() {
                snake.push('_');
            }
            snake.push(letter.to_ascii_lowercase());
        }
        snake.into()
    }
}

/// Reads a struct of options, whose serde names are in camel case. Keys are spelt by `naming`, an
/// unknown one is refused, and `null` is the same as absent. Errors name fields from `root`.
pub(crate) fn read<T: DeserializeOwned>(
    json: &Value,
    naming: Naming,
    root: &str,
) -> Result<T, Error> {
    serde_path_to_error::deserialize(Reader { json, naming }).map_err(|error| {
        let (mut path, mut got) = (Vec::from_iter((!root.is_empty()).then(|| root.into())), json);
        // A list is reported as a whole.
        for segment in error.path() {
            let Segment::Map { key } = segment else { break };
            let key = if got.get(key).is_some() { Cow::from(key) } else { naming.spell(key) };
            got = &got[&*key];
            path.push(key);
        }
        match error.inner() {
            FieldError::Expected(allowed) if path.is_empty() => {
                Error::invalid_option("options", allowed, quoted(got))
            }
            FieldError::Expected(allowed) => {
                Error::invalid_option(&path.join("."), allowed, quoted(got))
            }
            FieldError::Unknown { key, known } => {
                path.push(key.into());
                let name = quoted(&path.join(".").into());
                let message = format!("unknown option {name}; the options are {known}");
                Error::new(ErrorCode::UnknownOption, message)
            }
        }
    })
}

/// Defines a function for `#[serde(deserialize_with)]` whose error says what is allowed.
macro_rules! expecting {
    ($name:ident: $type:ty, $allowed:literal $(, $is_valid:expr)?) => {
        fn $name<'de, D: serde::Deserializer<'de>>(given: D) -> Result<$type, D::Error> {
            let read = <$type as serde::Deserialize>::deserialize(given).ok();
            read$(.filter($is_valid))?.ok_or_else(|| serde::de::Error::custom($allowed))
        }
    };
}
pub(crate) use expecting;

#[derive(Debug, thiserror::Error)]
enum FieldError {
    #[error("{0}")]
    Expected(String),
    #[error("unknown option {key}")]
    Unknown { key: String, known: String },
}

impl de::Error for FieldError {
    fn custom<T: std::fmt::Display>(allowed: T) -> Self {
        Self::Expected(allowed.to_string())
    }

    fn invalid_type(_: de::Unexpected<'_>, allowed: &dyn de::Expected) -> Self {
        Self::custom(allowed)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    json: &'a Value,
    naming: Naming,
}

impl<'a> Reader<'a> {
    fn expect<T>(
        self,
        allowed: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<T, FieldError> {
        read(self.json).ok_or_else(|| de::Error::custom(allowed))
    }

    fn visit_fields<V: Visitor<'a>>(
        self,
        fields: impl Iterator<Item = (&'a str, &'a Value)>,
        visitor: V,
    ) -> Result<V::Value, FieldError> {
        let given = fields.filter(|(_, json)| !json.is_null());
        visitor
            .visit_map(MapDeserializer::new(given.map(|(key, json)| (key, Self { json, ..self }))))
    }
}

impl<'a> IntoDeserializer<'a, FieldError> for Reader<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'a> Deserializer<'a> for Reader<'a> {
    type Error = FieldError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, FieldError> {
        match self.json {
            Value::Array(items) => {
                SeqDeserializer::new(items.iter().map(|json| Self { json, ..self }))
                    .deserialize_any(visitor)
            }
            Value::Object(fields) => {
                self.visit_fields(fields.iter().map(|(key, json)| (&**key, json)), visitor)
            }
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            Value::Null => visitor.visit_unit(),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, FieldError> {
        if self.json.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, FieldError> {
        visitor.visit_bool(self.expect("true or false", Value::as_bool)?)
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, FieldError> {
        visitor.visit_u64(self.expect("a whole number, 0 or more", count)?)
    }

    fn deserialize_i64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, FieldError> {
        visitor.visit_i64(self.expect("a whole number", whole)?)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, FieldError> {
        self.expect("an object", Value::as_object).and_then(|_| self.deserialize_any(visitor))
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, FieldError> {
        let object = self.expect("an object", Value::as_object)?;
        let spelt: Vec<_> = names.iter().map(|name| self.naming.spell(name)).collect();
        if let Some(key) = object.keys().find(|key| !spelt.iter().any(|name| name == *key)) {
            return Err(FieldError::Unknown { key: key.clone(), known: spelt.join(", ") });
        }
        let given =
            names.iter().zip(&spelt).filter_map(|(&name, key)| Some((name, object.get(&**key)?)));
        self.visit_fields(given, visitor)
    }

    /// One of a few words, in any letter case.
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, FieldError> {
        let word = self.expect(&format!("one of \"{}\"", words.join("\", \"")), |json| {
            let given = json.as_str()?.trim();
            words.iter().copied().find(|word| word.eq_ignore_ascii_case(given))
        })?;
        visitor.visit_enum(word.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        i8 i16 i32 i128 u8 u16 u32 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct identifier ignored_any
    }
}

/// A whole number, however JSON spells it: `3` or `3.0`.
#[expect(clippy::cast_possible_truncation, reason = "whole, and checked for range after")]
pub(crate) fn whole(value: &Value) -> Option<i64> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0)? as i64;
    (-MAX_WHOLE..=MAX_WHOLE).contains(&number).then_some(number)
}

/// Models often write a number as a string.
pub(crate) fn whole_or_digits(value: &Value) -> Option<i64> {
    whole(value).or_else(|| value.as_str()?.trim().parse().ok())
}

pub(crate) fn count<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    whole(value).filter(|number| *number >= 0)?.try_into().ok()
}

/// A binding passes what JSON cannot hold as `[["of type X"]]`.
pub(crate) fn foreign_type(value: &Value) -> Option<&str> {
    value[0][0].as_str().filter(|kind| kind.starts_with("of type "))
}

/// A value as an error message shows it.
pub(crate) fn quoted(value: &Value) -> String {
    if let Some(kind) = foreign_type(value) {
        return kind.to_owned();
    }
    let mut json = value.to_string();
    if let Some((end, _)) = json.char_indices().nth(QUOTED_CHARS) {
        json.truncate(end);
        json.push('…');
    }
    json
}
