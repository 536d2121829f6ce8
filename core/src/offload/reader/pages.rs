//! Pages by line and by character.

use std::io;

use serde_json::Value;

use super::cursor::Cursor;
use super::tool::{CHAR_OFFSET, LINE_OFFSET, N_LINES};
use crate::offload::lines::{cleaned, unfinished_escape};
use crate::offload::room::Room;
use crate::text::char_count;

/// A line up to this long may still fit a page once its redraws are resolved.
const MAX_LINE_CHARS: usize = 1 << 22;

/// A page, and the arguments that get the next one.
pub(super) struct Page {
    pub(super) text: String,
    pub(super) next: Option<Vec<(&'static str, Value)>>,
}

/// Numbered lines. One that is longer than a page is begun here, and continued by character.
pub(super) fn by_line(
    mut cursor: Cursor,
    limit: Option<usize>,
    mut room: Room,
) -> io::Result<Page> {
    let mut text = String::new();
    let mut shown = 0_usize;
    let from_line = |line: usize| {
        let limit = limit.map(|limit| (N_LINES, limit.into()));
        [(LINE_OFFSET, line.into())].into_iter().chain(limit).collect()
    };
    let next = loop {
        let (number, start, in_string) = (cursor.line(), cursor.chars, cursor.in_string());
        if cursor.is_at_end()? {
            break None;
        } else if Some(shown) == limit {
            break Some(from_line(number));
        }
        let mut bytes = Vec::new();
        cursor.read(MAX_LINE_CHARS, true, &mut bytes)?;
        let (line, prefix) = (String::from_utf8_lossy(&bytes), format!("{number}\t"));
        // Where one line of the file reads as several, each has its number.
        let reads = cursor.form.shown(&line, in_string);
        let reads = reads.strip_suffix('\n').unwrap_or(&reads).split('\n');
        let numbered: String = reads.flat_map(|it| [&prefix, it, "\n"]).collect();
        let is_whole = cursor.line() > number || cursor.is_at_end()?;
        if is_whole && room.take(&numbered) {
            text.push_str(&numbered);
            shown = shown.saturating_add(1);
        } else if shown > 0 {
            break Some(from_line(number));
        } else {
            room.reserve(&prefix);
            let page = part_of(&line, start, !cursor.is_at_end()?, room);
            return Ok(Page { text: prefix + &page.text, ..page });
        }
    };
    text.pop();
    Ok(Page { text, next })
}

/// The text without line numbers. Offsets count the file's own characters.
pub(super) fn by_char(mut cursor: Cursor, room: Room) -> io::Result<Page> {
    let (start, mut bytes) = (cursor.chars, Vec::new());
    cursor.read(room.chars, false, &mut bytes)?;
    Ok(part_of(&String::from_utf8_lossy(&bytes), start, !cursor.is_at_end()?, room))
}

/// What fits of `text`, which begins at character `start` of a file that perhaps `goes_on` after it.
fn part_of(text: &str, start: usize, goes_on: bool, room: Room) -> Page {
    let part = room.start_of(text);
    if !goes_on && part.len() == text.len() {
        return Page { text: cleaned(part).into(), next: None };
    }
    // Neither an escape sequence nor CRLF is split between two pages.
    let end = unfinished_escape(part).or(part.strip_suffix('\r').map(str::len));
    let part = part.split_at(end.filter(|&end| end > 0).unwrap_or(part.len())).0;
    let next = start.saturating_add(char_count(part));
    Page { text: cleaned(part).into(), next: Some(vec![(CHAR_OFFSET, next.into())]) }
}
