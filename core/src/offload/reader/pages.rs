//! Pages by line and by character.

use std::io;

use super::Page;
use super::cursor::Cursor;
use super::tool::{CHAR_OFFSET, LINE_OFFSET, N_LINES};
use crate::text::{char_count, first_chars};

/// Numbered lines. One that is longer than a page is begun here, and continued by character.
pub(super) fn by_line(
    mut cursor: Cursor,
    limit: Option<usize>,
    page_chars: usize,
) -> io::Result<Page> {
    let mut room = page_chars;
    let mut text = Vec::new();
    let mut shown = 0_usize;
    let from_line = |line: usize| {
        let limit = limit.map(|limit| (N_LINES, limit.into()));
        [(LINE_OFFSET, line.into())].into_iter().chain(limit).collect()
    };
    let next = loop {
        let (number, start) = (cursor.line(), text.len());
        if cursor.is_at_end()? {
            break None;
        } else if Some(shown) == limit {
            break Some(from_line(number));
        }
        let prefix = format!("{number}\t");
        text.extend(prefix.as_bytes());
        cursor.read(room.saturating_sub(prefix.len()), true, &mut text)?;
        if cursor.line() == number && !cursor.is_at_end()? {
            if shown == 0 {
                break Some(vec![(CHAR_OFFSET, cursor.chars.into())]);
            }
            text.truncate(start);
            break Some(from_line(number));
        }
        room = room.saturating_sub(char_count(text.split_at(start).1));
        shown = shown.saturating_add(1);
    };
    let lines = text.strip_suffix(b"\n").unwrap_or(&text);
    Ok(Page { text: decode(lines, page_chars), next })
}

/// The text exactly as it is.
pub(super) fn by_char(mut cursor: Cursor, room: usize) -> io::Result<Page> {
    let mut text = Vec::new();
    cursor.read(room, false, &mut text)?;
    let next = (!cursor.is_at_end()?).then(|| vec![(CHAR_OFFSET, cursor.chars.into())]);
    Ok(Page { text: decode(&text, room), next })
}

/// Only a file that someone overwrote with invalid UTF-8 decodes to more than was counted.
fn decode(bytes: &[u8], room: usize) -> String {
    first_chars(&String::from_utf8_lossy(bytes), room).to_owned()
}
