//! Replays a value that `ts/tape.ts` flattened. Walking it through napi instead would cost a call
//! into the engine for every property.

use napi::bindgen_prelude::Utf16String;
use turnguard::parts::{KeyWriter, Unkeyable};

const NULL: u16 = 0;
const FALSE: u16 = 1;
const TRUE: u16 = 2;
const NUMBER: u16 = 3;
const BIGINT: u16 = 4;
const STRING: u16 = 5;
const ARRAY: u16 = 6;
const ARRAY_END: u16 = 7;
const OBJECT: u16 = 8;
const MEMBER: u16 = 9;
const OBJECT_END: u16 = 10;
const ABSENT: u16 = 11;
const RAW_JSON: u16 = 12;
/// In place of a length: the string is the next of the long ones.
const LONG: u16 = u16::MAX;

pub struct Tape<'a> {
    units: &'a [u16],
    long: std::slice::Iter<'a, Utf16String>,
}

impl<'a> Tape<'a> {
    pub fn new(units: &'a [u16], length: u32, long: Option<&'a [Utf16String]>) -> Self {
        let units = units.get(..length as usize).unwrap_or_default();
        Self { units, long: long.unwrap_or_default().iter() }
    }

    /// A flag that may be unset.
    pub fn flag(&mut self) -> Option<bool> {
        self.units.split_off_first().filter(|&&tag| tag != NULL).map(|&tag| tag == TRUE)
    }

    pub fn text(&mut self) -> String {
        String::from_utf16_lossy(self.string().unwrap_or_default())
    }

    fn string(&mut self) -> Result<&'a [u16], Unkeyable> {
        match *self.units.split_off_first().ok_or(Unkeyable)? {
            LONG => self.long.next().map(|string| &**string),
            length => self.units.split_off(..usize::from(length)),
        }
        .ok_or(Unkeyable)
    }

    fn number(&mut self) -> Result<f64, Unkeyable> {
        let quarters = self.units.split_off(..4).ok_or(Unkeyable)?;
        Ok(f64::from_bits(
            quarters.iter().fold(0, |bits, &quarter| bits << 16 | u64::from(quarter)),
        ))
    }

    /// Writes the rest of the tape. An empty rest is a value that could not be flattened.
    pub fn replay(mut self, writer: &mut KeyWriter) -> Result<(), Unkeyable> {
        self.units.first().ok_or(Unkeyable)?;
        while let Some(&tag) = self.units.split_off_first() {
            match tag {
                NULL => writer.null()?,
                FALSE | TRUE => writer.bool(tag == TRUE)?,
                NUMBER => writer.number(self.number()?)?,
                BIGINT => writer.integer(&self.text())?,
                STRING => writer.string(self.string()?)?,
                ARRAY => writer.begin_array()?,
                ARRAY_END => writer.end_array(),
                OBJECT => writer.begin_object()?,
                MEMBER => writer.member(self.string()?),
                OBJECT_END => writer.end_object(),
                ABSENT => writer.absent()?,
                RAW_JSON => writer.raw_arguments(self.string()?)?,
                _ => return Err(Unkeyable),
            }
        }
        Ok(())
    }
}
