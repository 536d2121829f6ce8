//! Reads the options that arrive from a binding as JSON, so that every language checks them alike.

use std::borrow::Cow;

use serde_json::{Map, Value};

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

/// One JSON object, read a field at a time. `null` is the same as absent.
pub(crate) struct Fields<'a> {
    object: &'a Map<String, Value>,
    naming: Naming,
    /// The way to this object, such as `thresholds.`; empty at the top.
    prefix: String,
    known: Vec<Cow<'static, str>>,
}

impl<'a> Fields<'a> {
    /// Reads `value` with `read`, then refuses any key that `read` did not ask for.
    pub(crate) fn read<T>(
        value: &'a Value,
        naming: Naming,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        Self::read_at("", value, naming, read)
    }

    /// As [`Fields::read`], for an object that error messages call `path`.
    pub(crate) fn read_at<T>(
        path: &str,
        value: &'a Value,
        naming: Naming,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (name, prefix) = match path {
            "" => ("options", String::new()),
            _ => (path, format!("{path}.")),
        };
        let Value::Object(object) = value else {
            return Err(Error::invalid_option(name, "an object", quoted(value)));
        };
        let mut fields = Self { object, naming, prefix, known: Vec::new() };
        let read = read(&mut fields)?;
        fields.refuse_unknown()?;
        Ok(read)
    }

    fn refuse_unknown(&self) -> Result<(), Error> {
        let Some(key) = self.object.keys().find(|key| !self.known.iter().any(|k| k == *key)) else {
            return Ok(());
        };
        let name = quoted(&format!("{}{key}", self.prefix).into());
        let message = format!("unknown option {name}; the options are {}", self.known.join(", "));
        Err(Error::new(ErrorCode::UnknownOption, message))
    }

    pub(crate) const fn naming(&self) -> Naming {
        self.naming
    }

    /// The field's full name, as the caller spells it.
    pub(crate) fn path(&self, name: &str) -> String {
        format!("{}{}", self.prefix, self.naming.spell(name))
    }

    pub(crate) fn value(&mut self, name: &'static str) -> Option<&'a Value> {
        let key = self.naming.spell(name);
        let value = self.object.get(&*key).filter(|value| !value.is_null());
        self.known.push(key);
        value
    }

    /// The field as `convert` reads it, or an error that says what is `allowed`.
    pub(crate) fn get<T>(
        &mut self,
        name: &'static str,
        allowed: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let Some(value) = self.value(name) else { return Ok(None) };
        match convert(value) {
            Some(converted) => Ok(Some(converted)),
            None => Err(Error::invalid_option(&self.path(name), allowed, quoted(value))),
        }
    }

    pub(crate) fn count<T: TryFrom<i64>>(
        &mut self,
        name: &'static str,
    ) -> Result<Option<T>, Error> {
        self.get(name, "a whole number, 0 or more", count)
    }

    pub(crate) fn flag(&mut self, name: &'static str) -> Result<Option<bool>, Error> {
        self.get(name, "true or false", Value::as_bool)
    }

    pub(crate) fn text(&mut self, name: &'static str) -> Result<Option<String>, Error> {
        self.get(name, "a string", |value| value.as_str().map(str::to_owned))
    }

    /// One of a few words, in any letter case.
    pub(crate) fn choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, Error> {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        self.get(name, &format!("one of {}", words.join(", ")), |value| {
            let given = value.as_str()?.trim();
            choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(given)).map(|&(_, it)| it)
        })
    }

    pub(crate) fn nested<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let value = self.value(name);
        value.map(|value| Self::read_at(&self.path(name), value, self.naming, read)).transpose()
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

/// A value as an error message shows it.
pub(crate) fn quoted(value: &Value) -> String {
    // Bindings pass what JSON cannot hold as `[["of type X"]]`, which no option accepts.
    if let Some(kind) = value[0][0].as_str().filter(|kind| kind.starts_with("of type ")) {
        return kind.to_owned();
    }
    let mut json = value.to_string();
    if let Some((end, _)) = json.char_indices().nth(QUOTED_CHARS) {
        json.truncate(end);
        json.push('…');
    }
    json
}
