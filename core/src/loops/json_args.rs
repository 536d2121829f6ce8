//! Reads a call's arguments, which every way in gives as JSON text, into a [`KeyWriter`].
//!
//! The text is read here, not by a JSON library, because those either refuse lone surrogates or
//! round large integers, and either would make different calls look alike. A lone surrogate comes
//! as an escape, such as `\ud800`.

use std::borrow::Cow;
use std::fmt::Write;

use super::key::{KeyWriter, Unkeyable};

/// What JavaScript sends for arguments that were left out altogether.
const ABSENT: &str = "undefined";

impl KeyWriter {
    /// Writes a call's arguments: as the value that `text` spells, or as it is if it isn't JSON.
    pub(crate) fn arguments(&mut self, text: &str) -> Result<(), Unkeyable> {
        if text == ABSENT {
            return self.absent();
        }
        let mut parser = Parser { rest: text, string: Vec::new(), writer: self };
        // A tool that takes raw text may be given a block of code, which has no quoted name.
        let members = text.trim_start().strip_prefix('{').map(str::trim_start);
        let is_object = members.is_some_and(|it| it.is_empty() || it.starts_with(['"', '\'']));
        match parser.value().map(|()| parser.peek()) {
            Ok(None) => Ok(()),
            Err(ParseError::Unkeyable) => Err(Unkeyable),
            Ok(Some(_)) | Err(ParseError::NotJson) => {
                self.restart();
                self.quotable.is_unfinished = is_object;
                self.tag(b'r')?;
                self.string(&text.encode_utf16().collect::<Vec<_>>())
            }
        }
    }
}

/// Hashes a value that is no call's arguments, such as an image. `None` if it is past the limits.
pub(crate) fn hash_of_json(json: &str) -> Option<u128> {
    let mut writer = KeyWriter::default();
    writer.arguments(json).ok().map(|()| writer.finish())
}

/// A call's arguments, from the JSON of the field that holds them in a request. Some providers
/// have an object there, and some a string of JSON text.
pub(crate) fn arguments_text(field: &str) -> Cow<'_, str> {
    let Some(units) = decode_string(field) else { return field.into() };
    let mut text = String::with_capacity(field.len());
    for letter in char::decode_utf16(units) {
        match letter {
            Ok(letter) => text.push(letter),
            Err(lone) => drop(write!(text, "\\u{:04x}", lone.unpaired_surrogate())),
        }
    }
    text.into()
}

/// What a JSON string says, lone surrogates and all.
pub(crate) fn decode_string(literal: &str) -> Option<Vec<u16>> {
    let rest = literal.strip_prefix('"')?;
    let mut parser = Parser { rest, string: Vec::new(), writer: &mut KeyWriter::default() };
    parser.read_string().ok().map(|()| parser.string)
}

enum ParseError {
    NotJson,
    Unkeyable,
}

impl From<Unkeyable> for ParseError {
    fn from(_: Unkeyable) -> Self {
        Self::Unkeyable
    }
}

type Parsed<T = ()> = Result<T, ParseError>;

struct Parser<'a> {
    rest: &'a str,
    /// The last string read, unescaped.
    string: Vec<u16>,
    writer: &'a mut KeyWriter,
}

impl<'a> Parser<'a> {
    /// `wanted` must treat alike all bytes that are not ASCII.
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let end = self.rest.bytes().position(|byte| !wanted(byte));
        let taken;
        (taken, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        taken
    }

    fn next(&mut self) -> Parsed<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next().ok_or(ParseError::NotJson)?;
        self.rest = letters.as_str();
        Ok(letter)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
        self.rest.bytes().next()
    }

    fn eat(&mut self, wanted: u8) -> bool {
        self.peek() == Some(wanted) && self.next().is_ok()
    }

    fn require(&mut self, wanted: u8) -> Parsed {
        if self.eat(wanted) { Ok(()) } else { Err(ParseError::NotJson) }
    }

    fn value(&mut self) -> Parsed {
        if self.eat(b'{') {
            self.object()
        } else if self.eat(b'[') {
            self.writer.begin_array()?;
            self.items(b']', Self::value)?;
            self.writer.end_array();
            Ok(())
        } else if self.eat(b'"') {
            self.read_string()?;
            Ok(self.writer.string(&self.string)?)
        } else {
            self.scalar()
        }
    }

    fn items(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.require(close);
            }
        }
    }

    fn object(&mut self) -> Parsed {
        self.writer.begin_object()?;
        let mut names = foldhash::HashSet::default();
        self.items(b'}', |parser| {
            parser.require(b'"')?;
            parser.read_string()?;
            // With a name given twice, order would matter.
            if !names.insert(parser.string.clone()) {
                return Err(ParseError::NotJson);
            }
            parser.writer.member(&parser.string);
            parser.require(b':')?;
            parser.value()
        })?;
        self.writer.end_object();
        Ok(())
    }

    fn read_string(&mut self) -> Parsed {
        self.string.clear();
        loop {
            let plain = self.take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20));
            if plain.is_ascii() {
                self.string.extend(plain.bytes().map(u16::from));
            } else {
                self.string.extend(plain.encode_utf16());
            }
            let unescaped = match self.next()? {
                '"' => return Ok(()),
                '\\' => self.escape()?,
                _ => return Err(ParseError::NotJson),
            };
            self.string.push(unescaped);
        }
    }

    fn escape(&mut self) -> Parsed<u16> {
        Ok(match self.next()? {
            itself @ ('"' | '\\' | '/') => itself as u16,
            'b' => 0x08,
            'f' => 0x0C,
            'n' => 0x0A,
            'r' => 0x0D,
            't' => 0x09,
            'u' => (0..4).try_fold(0, |unit: u16, _| {
                let digit = self.next()?.to_digit(16).and_then(|it| it.try_into().ok());
                digit.map(|digit: u16| unit << 4 | digit).ok_or(ParseError::NotJson)
            })?,
            _ => return Err(ParseError::NotJson),
        })
    }

    fn scalar(&mut self) -> Parsed {
        let word = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        Ok(match word {
            "null" => self.writer.null(),
            "true" => self.writer.bool(true),
            "false" => self.writer.bool(false),
            // Python's JSON has these, in both directions.
            "NaN" => self.writer.number(f64::NAN),
            "Infinity" => self.writer.number(f64::INFINITY),
            "-Infinity" => self.writer.number(f64::NEG_INFINITY),
            _ if is_integer(word) => self.writer.integer(word),
            _ => self.writer.number(serde_json::from_str(word).map_err(|_| ParseError::NotJson)?),
        }?)
    }
}

fn is_integer(word: &str) -> bool {
    let digits = word.strip_prefix('-').unwrap_or(word).as_bytes();
    matches!(digits, [b'0'] | [b'1'..=b'9', ..]) && digits.iter().all(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::{arguments_text, hash_of_json};

    #[test]
    fn a_lone_surrogate_is_the_same_however_deeply_it_is_escaped() {
        let hash = |field| hash_of_json(&arguments_text(field));
        let [object, outer, inner] = [r#"["\ud800"]"#, r#""[\"\ud800\"]""#, r#""[\"\\ud800\"]""#];
        assert_eq!([hash(outer), hash(inner)], [hash(object); 2]);
        assert_ne!(hash(outer), hash(r#""[\"\ud801\"]""#));
    }

    #[test]
    fn integers_of_any_length_stay_distinct() {
        let [one, other] = [1, 2].map(|last| hash_of_json(&format!("[{}{last}]", "9".repeat(400))));
        assert_ne!(one, other);
    }
}
