//! Measuring and cutting text. A character is a UTF-16 code unit, as it is in JavaScript.

use std::fmt::Write;

/// A tool name or call id is shown to the model up to this length.
const LABEL_CHARS: usize = 200;

/// The UTF-16 length of UTF-8 text, which may begin or end inside a character.
pub(crate) fn char_count(text: impl AsRef<[u8]>) -> usize {
    let text = text.as_ref();
    if text.is_ascii() {
        return text.len();
    }
    // Sums that fit a byte let the compiler vectorise this.
    let sum = |chunk: &[u8]| usize::from(chunk.iter().copied().map(chars_begun_by).sum::<u8>());
    text.chunks(96).map(sum).sum()
}

pub(crate) fn chars_begun_by(byte: u8) -> u8 {
    u8::from(byte & 0xC0 != 0x80).wrapping_add(u8::from(byte >= 0xF0))
}

/// The longest start of `text` within `chars`.
pub(crate) fn first_chars(text: &str, chars: usize) -> &str {
    // No character is shorter than a byte.
    if text.len() <= chars {
        return text;
    }
    let ascii = text.get(..chars).filter(|start| start.is_ascii());
    ascii.unwrap_or_else(|| text.split_at(bytes_within(text.chars(), chars)).0)
}

/// The longest end of `text` within `chars`.
pub(crate) fn last_chars(text: &str, chars: usize) -> &str {
    let last_bytes = |bytes| text.get(text.len().saturating_sub(bytes)..);
    let quick = last_bytes(chars).filter(|end| text.len() <= chars || end.is_ascii());
    quick.or_else(|| last_bytes(bytes_within(text.chars().rev(), chars))).unwrap_or_default()
}

fn bytes_within(letters: impl Iterator<Item = char>, mut chars_left: usize) -> usize {
    letters
        .map_while(|letter| {
            chars_left = chars_left.checked_sub(letter.len_utf16())?;
            Some(letter.len_utf8())
        })
        .sum()
}

pub(crate) fn line_breaks(text: impl AsRef<[u8]>) -> usize {
    memchr::memchr_iter(b'\n', text.as_ref()).count()
}

/// Someone else's text, made unable to start a line or a tag in ours.
pub(crate) fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || matches!(letter, '<' | '>' | '\u{2028}' | '\u{2029}') {
            let _ = write!(safe, "\\u{:04x}", u32::from(letter));
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// A tool name or call id as the model is shown it.
pub(crate) fn label(text: &str) -> String {
    first_chars(&inert(first_chars(text, LABEL_CHARS)), LABEL_CHARS).to_owned()
}
