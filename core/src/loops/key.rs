//! Reduces a call's arguments to a hash in which key order and number spelling do not matter.

use twox_hash::XxHash3_128;

/// Arguments nested deeper than this, as cyclic ones are, match nothing.
pub const MAX_ARG_DEPTH: usize = 256;
/// Nor do arguments with more values than this. It bounds the walk of a graph that shares parts.
pub const MAX_ARG_VALUES: usize = 1_000_000;

/// A longer string is hashed where it lies instead of being copied.
const COPIED_CHARS: usize = 64;
/// How much of a call's argument text is kept, to recognise it when an error quotes it.
const QUOTABLE_CHARS: usize = 8_192;

/// Arguments that are cyclic, past a limit, or unreadable. Such a call runs and matches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unkeyable;

type Written = Result<(), Unkeyable>;

/// Takes a value piece by piece, as `json_args.rs` reads it. Strings are UTF-16, so that lone
/// surrogates stay distinct. Snapshots hold these keys, so the encoding must not change.
///
/// An object is the sum of its members' hashes, which needs no sorting. Every method fails with
/// [`Unkeyable`] past [`MAX_ARG_DEPTH`] or [`MAX_ARG_VALUES`].
#[derive(Debug, Default)]
pub(crate) struct KeyWriter {
    bytes: Vec<u8>,
    objects: Vec<OpenObject>,
    depth: usize,
    values: usize,
    ignored: Vec<String>,
    non_finite_is_null: bool,
    pub(super) quotable: Quotable,
}

#[derive(Debug)]
struct OpenObject {
    /// Where the current member begins in `bytes`.
    start: usize,
    sum: u128,
    skip_member: bool,
}

/// The strings and numbers of a call's arguments.
#[derive(Clone, Debug, Default)]
pub(super) struct Quotable {
    pub(super) text: Vec<u16>,
    pub(super) numbers: Vec<f64>,
    /// They begin as a JSON object and are not JSON.
    pub(super) is_unfinished: bool,
}

impl KeyWriter {
    pub(super) fn reset(&mut self, ignored: &[String], non_finite_is_null: bool) {
        self.restart();
        ignored.clone_into(&mut self.ignored);
        self.non_finite_is_null = non_finite_is_null;
    }

    pub(super) fn restart(&mut self) {
        self.bytes.clear();
        self.objects.clear();
        self.quotable.text.clear();
        self.quotable.numbers.clear();
        self.quotable.is_unfinished = false;
        (self.depth, self.values) = (0, 0);
    }

    pub(super) fn finish(&self) -> u128 {
        XxHash3_128::oneshot(&self.bytes)
    }

    /// The key of a call to `tool` with the arguments written so far.
    pub(super) fn key(&mut self, tool: &str) -> u128 {
        self.bytes.extend(tool.as_bytes());
        self.finish()
    }

    pub(super) fn tag(&mut self, tag: u8) -> Written {
        self.values = self.values.saturating_add(1);
        self.bytes.push(tag);
        if self.values > MAX_ARG_VALUES { Err(Unkeyable) } else { Ok(()) }
    }

    pub(super) fn null(&mut self) -> Written {
        self.tag(b'n')
    }

    /// Writes arguments that were left out altogether.
    pub(super) fn absent(&mut self) -> Written {
        self.tag(b'u')
    }

    pub(super) fn bool(&mut self, value: bool) -> Written {
        self.tag(if value { b't' } else { b'f' })
    }

    pub(super) fn number(&mut self, value: f64) -> Written {
        if self.non_finite_is_null && !value.is_finite() {
            return self.null();
        }
        self.tag(b'd')?;
        // Adding zero turns -0 into 0.
        let canonical = if value.is_nan() { f64::NAN } else { value + 0.0 };
        self.bytes.extend(canonical.to_le_bytes());
        if self.quotable.numbers.len() < QUOTABLE_CHARS {
            self.quotable.numbers.push(canonical);
        }
        Ok(())
    }

    /// Writes an integer of any size. Two ids that round to one double stay different.
    pub(super) fn integer(&mut self, digits: &str) -> Written {
        match digits.parse::<f64>() {
            Ok(value) if digits.len() <= 15 || format!("{value:.0}") == digits => {
                self.number(value)
            }
            _ => {
                self.tag(b'i')?;
                self.string(&digits.encode_utf16().collect::<Vec<_>>())
            }
        }
    }

    pub(super) fn string(&mut self, units: &[u16]) -> Written {
        self.tag(b's')?;
        self.append(units);
        let text = &mut self.quotable.text;
        if let Some(room @ 1..) = QUOTABLE_CHARS.checked_sub(text.len()) {
            text.extend_from_slice(units.get(..room).unwrap_or(units));
            text.push(b' '.into());
        }
        Ok(())
    }

    fn append(&mut self, units: &[u16]) {
        let bytes = bytemuck::cast_slice(units);
        match u8::try_from(units.len()) {
            Ok(length) if units.len() <= COPIED_CHARS => {
                self.bytes.push(length);
                self.bytes.extend_from_slice(bytes);
            }
            _ => {
                self.bytes.push(u8::MAX);
                self.bytes.extend(XxHash3_128::oneshot(bytes).to_le_bytes());
            }
        }
    }

    fn descend(&mut self, tag: u8) -> Written {
        self.depth = self.depth.saturating_add(1);
        if self.depth > MAX_ARG_DEPTH { Err(Unkeyable) } else { self.tag(tag) }
    }

    pub(super) fn begin_array(&mut self) -> Written {
        self.descend(b'[')
    }

    pub(super) fn end_array(&mut self) {
        self.depth = self.depth.saturating_sub(1);
        self.bytes.push(b']');
    }

    /// Opens an object. Each value in it follows a call to [`KeyWriter::member`].
    pub(super) fn begin_object(&mut self) -> Written {
        self.descend(b'{')?;
        self.objects.push(OpenObject { start: self.bytes.len(), sum: 0, skip_member: true });
        Ok(())
    }

    /// Names the next value of the innermost object.
    pub(super) fn member(&mut self, name: &[u16]) {
        let is_name = |ignored: &String| ignored.encode_utf16().eq(name.iter().copied());
        self.close_member(self.depth == 1 && self.ignored.iter().any(is_name));
        self.append(name);
    }

    pub(super) fn end_object(&mut self) {
        self.close_member(true);
        self.depth = self.depth.saturating_sub(1);
        if let Some(object) = self.objects.pop() {
            self.bytes.extend(object.sum.to_le_bytes());
        }
    }

    fn close_member(&mut self, skip_next: bool) {
        let Some(object) = self.objects.last_mut() else { return };
        if !std::mem::replace(&mut object.skip_member, skip_next) {
            let member = self.bytes.get(object.start..).unwrap_or_default();
            object.sum = object.sum.wrapping_add(XxHash3_128::oneshot(member));
        }
        self.bytes.truncate(object.start);
    }
}
