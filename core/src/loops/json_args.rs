//! Writes JSON to a [`KeyWriter`], from a parsed value or from the provider's raw text.
//!
//! The text is read here, not by a JSON library, because those either refuse lone surrogates or
//! round large integers, and either would make different calls look alike.

use serde_json::Value;

use super::key::{KeyWriter, Unkeyable};

impl KeyWriter {
    /// Writes a parsed value.
    ///
    /// # Errors
    /// If it is past the limits.
    pub fn value(&mut self, value: &Value) -> Result<(), Unkeyable> {
        match value {
            Value::Null => self.null(),
            Value::Bool(flag) => self.bool(*flag),
            Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
                Some(float) => self.number(float),
                None => self.integer(&number.to_string()),
            },
            Value::String(text) => self.string(&utf16(text)),
            Value::Array(items) => {
                self.begin_array()?;
                items.iter().try_for_each(|item| self.value(item))?;
                self.end_array();
                Ok(())
            }
            Value::Object(members) => {
                self.begin_object()?;
                for (name, member) in members {
                    self.member(&utf16(name));
                    self.value(member)?;
                }
                self.end_object();
                Ok(())
            }
        }
    }

    /// Writes a call's whole arguments from the provider's text: as the value that it spells, or as
    /// it is if it isn't JSON.
    ///
    /// # Errors
    /// If it is past the limits.
    pub fn raw_arguments(&mut self, text: &[u16]) -> Result<(), Unkeyable> {
        let mut parser = Parser { rest: text, string: Vec::new(), writer: self };
        let is_object = parser.peek() == Some(b'{');
        match parser.value().map(|()| parser.peek()) {
            Ok(None) => Ok(()),
            Err(Stop::Unkeyable) => Err(Unkeyable),
            Ok(Some(_)) | Err(Stop::NotJson) => {
                self.restart();
                self.quotable.is_unfinished = is_object;
                self.tag(b'r')?;
                self.string(text)
            }
        }
    }
}

pub(crate) fn utf16(text: &str) -> Vec<u16> {
    text.encode_utf16().collect()
}

enum Stop {
    NotJson,
    Unkeyable,
}

impl From<Unkeyable> for Stop {
    fn from(_: Unkeyable) -> Self {
        Self::Unkeyable
    }
}

struct Parser<'a> {
    rest: &'a [u16],
    /// The last string read, unescaped.
    string: Vec<u16>,
    writer: &'a mut KeyWriter,
}

/// Every unit that JSON's grammar names is ASCII.
fn ascii(unit: u16) -> u8 {
    unit.try_into().unwrap_or(u8::MAX)
}

impl<'a> Parser<'a> {
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u16] {
        let end = self.rest.iter().position(|&unit| !wanted(ascii(unit)));
        let taken;
        (taken, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        taken
    }

    fn next(&mut self) -> Result<u8, Stop> {
        self.rest.split_off_first().map(|&unit| ascii(unit)).ok_or(Stop::NotJson)
    }

    /// The next unit that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.take_while(|unit| matches!(unit, b' ' | b'\t' | b'\n' | b'\r'));
        self.rest.first().map(|&unit| ascii(unit))
    }

    fn eat(&mut self, wanted: u8) -> bool {
        self.peek() == Some(wanted) && self.next().is_ok()
    }

    fn require(&mut self, wanted: u8) -> Result<(), Stop> {
        if self.eat(wanted) { Ok(()) } else { Err(Stop::NotJson) }
    }

    fn value(&mut self) -> Result<(), Stop> {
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

    fn items(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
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

    fn object(&mut self) -> Result<(), Stop> {
        self.writer.begin_object()?;
        let mut names = foldhash::HashSet::default();
        self.items(b'}', |parser| {
            parser.require(b'"')?;
            parser.read_string()?;
            // With a name given twice, order would matter.
            if !names.insert(parser.string.clone()) {
                return Err(Stop::NotJson);
            }
            parser.writer.member(&parser.string);
            parser.require(b':')?;
            parser.value()
        })?;
        self.writer.end_object();
        Ok(())
    }

    fn read_string(&mut self) -> Result<(), Stop> {
        self.string.clear();
        loop {
            let plain = self.take_while(|unit| !matches!(unit, b'"' | b'\\' | ..0x20));
            self.string.extend_from_slice(plain);
            let unescaped = match self.next()? {
                b'"' => return Ok(()),
                b'\\' => self.escape()?,
                _ => return Err(Stop::NotJson),
            };
            self.string.push(unescaped);
        }
    }

    fn escape(&mut self) -> Result<u16, Stop> {
        Ok(match self.next()? {
            itself @ (b'"' | b'\\' | b'/') => itself.into(),
            b'b' => 0x08,
            b'f' => 0x0C,
            b'n' => 0x0A,
            b'r' => 0x0D,
            b't' => 0x09,
            b'u' => (0..4).try_fold(0, |unit: u16, _| {
                let digit = char::from(self.next()?).to_digit(16).and_then(|it| it.try_into().ok());
                digit.map(|digit: u16| unit << 4 | digit).ok_or(Stop::NotJson)
            })?,
            _ => return Err(Stop::NotJson),
        })
    }

    fn scalar(&mut self) -> Result<(), Stop> {
        let word = self.take_while(|unit| unit.is_ascii_alphanumeric() || b"+-.".contains(&unit));
        let word = String::from_utf16_lossy(word);
        Ok(match word.as_str() {
            "null" => self.writer.null(),
            "true" => self.writer.bool(true),
            "false" => self.writer.bool(false),
            _ => match serde_json::from_str(&word).map_err(|_| Stop::NotJson)? {
                float if word.contains(['.', 'e', 'E']) => self.writer.number(float),
                _ => self.writer.integer(&word),
            },
        }?)
    }
}
