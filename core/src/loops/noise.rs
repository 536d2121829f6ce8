//! Finds what may differ between two runs of one command without being news.
//!
//! This goes by shape alone, so it only nominates: whether a [`Kind::Stamp`] is noise is decided by
//! how it behaves in the turn. All of it is at a digit, or after `:`, `=` or `/`, so the scan jumps
//! from one of those to the next.

use std::ops::Range;

/// No stamp or name is longer. It keeps the scan linear on text that is one long word.
const MAX_WORD: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It describes the run and never the result: how long it took, the request's id, a colour.
    Incidental,
    /// An id, a time, an address or a temporary name.
    Stamp,
    /// A long number, which may be a quantity, or an id that happens to have no letter.
    Serial,
}

type Found = Option<(Range<usize>, Kind)>;

/// Calls `found` with each piece of `text` that may be noise, in order.
pub(super) fn scan(text: &[u8], mut found: impl FnMut(Range<usize>, Kind)) {
    let mut done = 0;
    while let Some(skipped) = first_anchor(text.split_at(done).1) {
        let at = done.saturating_add(skipped);
        let (before, rest) = text.split_at(at);
        let (noise, end) = match rest {
            [b':' | b'=', ..] => (labelled_id(text, at), at.saturating_add(1)),
            [b'/', ..] => (temporary_name(text, at), at.saturating_add(1)),
            _ => {
                let letters = run_back(before.split_at(done).1, u8::is_ascii_alphabetic);
                let start = at.saturating_sub(letters);
                // In JSON text, `\n2031` is a line break and a year.
                let is_escape = matches!(
                    text.get(start.wrapping_sub(1)..),
                    Some([b'\\', b'n' | b'r' | b't', ..])
                );
                let start = start.saturating_add(is_escape.into());
                let end = start.saturating_add(compound(text.split_at(start).1));
                (by_shape(text, start..end), end)
            }
        };
        done = noise.as_ref().map_or(end, |(range, _)| range.end);
        if let Some((range, kind)) = noise {
            found(range, kind);
        }
    }
}

/// The name that `before` ends with, as in `"job_id": "` or `started at `. It may be empty.
pub(super) fn label(before: &[u8]) -> &[u8] {
    let before = drop_back(before, |byte| {
        matches!(byte, b' ' | b':' | b'=' | b'"' | b'\'' | b'#' | b'[' | b'\\')
    });
    before.split_at(before.len().saturating_sub(run_back(before, is_in_name))).1
}

fn first_anchor(text: &[u8]) -> Option<usize> {
    let is_anchor = |byte: &u8| matches!(byte, b'/'..=b':' | b'=');
    // Testing a whole block without stopping early is what lets the compiler vectorise it.
    let has_anchor = |block: &[u8; 16]| block.iter().fold(false, |any, b| any | is_anchor(b));
    let blocks = text.as_chunks().0;
    let clear = blocks.iter().position(has_anchor).unwrap_or(blocks.len()).saturating_mul(16);
    text.split_at(clear).1.iter().position(is_anchor).map(|at| at.saturating_add(clear))
}

/// The length of the word that `text` starts with, and of the numbers that are joined to it.
fn compound(text: &[u8]) -> usize {
    let mut end = run(text, u8::is_ascii_alphanumeric);
    while let [joint, rest @ ..] = text.split_at(end).1
        && end < MAX_WORD
    {
        let word = || rest.split_at(run(rest, u8::is_ascii_alphanumeric)).0;
        let is_joined = match joint {
            // A date with slashes, its time, and a time's milliseconds.
            b'/' => end <= 7 && matches!(text, [b'2', _, _, _, b'/', _, _, b'/', ..]),
            b' ' => end == 10 && matches!(rest, [b'0'..=b'2', _, b':', _, _, b':', ..]),
            b',' => end == 19 && run(rest, u8::is_ascii_digit) == 3,
            b'-' if is_hex(word(), 4) => true,
            b'-' | b'_' | b':' | b'.' => word().iter().any(u8::is_ascii_digit),
            _ => false,
        };
        if !is_joined {
            break;
        }
        end = end.saturating_add(1).saturating_add(word().len());
    }
    end
}

fn by_shape(text: &[u8], range: Range<usize>) -> Found {
    let (before, rest) = text.split_at(range.start);
    let (word, after) = rest.split_at(range.len());
    let ending = |length: usize| range.start..range.start.saturating_add(length);
    if let Some(length) = colour_code(before, rest) {
        return Some((ending(length), Kind::Incidental));
    }
    // `bash: line 12:` and `sh: 12:` count the commands that a long-lived shell has read.
    if after.starts_with(b":") && before.strip_suffix(b"line ").unwrap_or(before).ends_with(b"sh: ")
    {
        return Some((range, Kind::Incidental));
    }
    if let Some((length, kind)) = duration(before, rest) {
        return Some((ending(length), kind));
    }
    if word.len() < 3 {
        return None;
    }
    if before.ends_with(b"req_") {
        return Some((range, Kind::Incidental));
    }
    // `[10:00]` and `sshd[812]:` in a log.
    let is_logged = before.ends_with(b"[")
        && (after.starts_with(b"]: ") || after.starts_with(b"]") && word.contains(&b':'));
    if is_logged || is_stamp(word) {
        return Some((range, Kind::Stamp));
    }
    let is_count = matches!(after, [b' ', letter, ..] if letter.is_ascii_alphabetic());
    let is_serial = word.len() >= 6 && word.iter().all(u8::is_ascii_digit) && !is_count;
    let is_unix_time = matches!((word.len(), word), (10 | 13, [b'1', b'6'..=b'9', ..]));
    is_serial.then_some((range, if is_unix_time { Kind::Stamp } else { Kind::Serial }))
}

/// Not a quantity, a version, a place in a file, a date alone, or a name with a number at its end.
fn is_stamp(word: &[u8]) -> bool {
    if word.len() < 6 {
        return false;
    }
    let parts = || word.split(|byte| !byte.is_ascii_alphanumeric());
    let is_random = |part: &[u8]| {
        let runs = part.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).count();
        runs > 1 && (is_hex(part, 6) || part.len() >= 6 && runs > 2)
    };
    let digits = word.iter().filter(|byte| byte.is_ascii_digit()).count();
    let joints = |joint: u8| word.split(|&byte| byte == joint).count().saturating_sub(1);
    let is_time = joints(b':') == 2 && digits >= 5 || digits >= 12 && parts().count() > 2;
    let is_unix_time = matches!(word.get(10), Some(b'.')) && word.starts_with(b"1");
    let is_date_and_time = digits >= 12 && joints(b'.') == 0 && parts().count() == 2;
    is_time || is_unix_time || is_date_and_time || joints(b'.') == 3 || parts().any(is_random)
}

/// An ANSI code would otherwise join the word after it, as in `31merror`.
fn colour_code(before: &[u8], text: &[u8]) -> Option<usize> {
    let code = match before {
        [.., 0x1B, b'['] => text,
        [.., b'\\'] => text.strip_prefix(b"u001b[")?,
        _ => return None,
    };
    let rest = skip(code, |byte| byte.is_ascii_digit() || *byte == b';').strip_prefix(b"m")?;
    Some(text.len().saturating_sub(rest.len()))
}

/// A duration is incidental if it is a fine measurement of the run. Others may be a position.
fn duration(before: &[u8], text: &[u8]) -> Option<(usize, Kind)> {
    text.first().filter(|byte| byte.is_ascii_digit())?;
    // `1m30s` is taken whole.
    let mut number = skip(text, u8::is_ascii_digit);
    for joint in *b"hm." {
        if let [first, rest @ ..] = number
            && *first == joint
            && rest.first().is_some_and(u8::is_ascii_digit)
        {
            number = skip(rest, u8::is_ascii_digit);
        }
    }
    let unit = number.strip_prefix(b" ").unwrap_or(number);
    let unit = unit.strip_prefix(b"\xC2").unwrap_or(unit);
    let (unit, rest) =
        unit.split_at(run(unit, |&byte| byte.is_ascii_alphanumeric() || byte == 0xB5));
    let length = |rest: &[u8]| text.len().saturating_sub(rest.len());
    let has_fraction = text.split_at(length(number)).0.contains(&b'.');
    let is_named = |names: &[&[u8]]| {
        let mut words = label(before).split(|byte| !byte.is_ascii_alphabetic());
        words.any(|word| names.iter().any(|name| name.eq_ignore_ascii_case(word)))
    };
    let is_fine = match unit {
        b"ns" | b"us" | b"\xB5s" | b"ms" | b"milliseconds" => true,
        b"s" | b"sec" | b"secs" | b"second" | b"seconds" => has_fraction,
        // As often a forecast as a report: `finishes in 2.5 minutes`.
        b"min" | b"minutes" => false,
        _ => {
            let is_field = matches!(before, [.., b':' | b'='] | [.., b':', b' ']);
            (is_field && number.first() != Some(&b':')).then_some(())?;
            let name = label(before);
            let kind = match is_timing(name) {
                true if has_fraction || ends_as(name, b"ms") => Kind::Incidental,
                false if !(has_fraction && ends_as(name, b"time")) => return None,
                _ => Kind::Stamp,
            };
            return Some((length(number), kind));
        }
    };
    let is_of_run = before.ends_with(b"(")
        || is_timing(label(before))
        || is_named(&[b"in", b"after", b"time", b"real", b"user", b"sys"]);
    Some((length(rest), if is_fine && is_of_run { Kind::Incidental } else { Kind::Stamp }))
}

fn is_timing(label: &[u8]) -> bool {
    [&b"elapsed"[..], b"duration", b"latency", b"took"].iter().any(|name| starts_as(label, name))
}

/// The value after a name that ends in `id`, whatever it looks like. `at` is the `:` or `=`.
fn labelled_id(text: &[u8], at: usize) -> Found {
    let (before, rest) = text.split_at(at);
    let [name @ .., b'i' | b'I', b'd' | b'D'] =
        drop_back(before, |byte| matches!(byte, b'"' | b'\'' | b'\\'))
    else {
        return None;
    };
    let value = skip(rest.get(1..)?, |byte| b" \"'\\".contains(byte));
    let start = text.len().saturating_sub(value.len());
    let length = run(value, |byte| is_in_name(byte) || *byte == b'.');
    let owner = label(drop_back(name, |byte| matches!(byte, b'_' | b'-')));
    let calls = [&b"request"[..], b"req", b"trace", b"span", b"correlation"];
    let name_of_call = calls.into_iter().find(|name| ends_as(owner, name));
    // `X-Request-Id` names this call, but `pull_request_id` names something in the world.
    let is_of_call =
        name_of_call.is_some_and(|it| it.len() == owner.len() || starts_as(owner, b"x-"));
    // Not `valid: true`, `paid: 1200`, nor the id of a table's first rows.
    let is_word =
        before.ends_with(b"id") && matches!(name, [.., b'a'..=b'z']) && !name.ends_with(b"p");
    let is_id = length > 0 && name_of_call.is_some()
        || !is_word && (length > 3 || length > 0 && ends_as(owner, b"p"));
    let kind = if is_of_call { Kind::Incidental } else { Kind::Stamp };
    is_id.then(|| (start..start.saturating_add(length), kind))
}

/// What lies directly in a temporary folder, or is named as `mktemp` would. `at` is the `/`.
fn temporary_name(text: &[u8], at: usize) -> Found {
    let start = at.saturating_add(1);
    let (folder, name) = text.split_at(start);
    let length = run(name, |byte| is_in_name(byte) || *byte == b'.');
    let is_temporary = (folder.ends_with(b"/tmp/") || folder.ends_with(b"/T/")) && length > 0
        || length >= 9 && (name.starts_with(b"tmp") || name.starts_with(b".tmp"));
    is_temporary.then(|| (start..start.saturating_add(length), Kind::Stamp))
}

fn is_hex(word: &[u8], least: usize) -> bool {
    word.len() >= least && word.iter().all(u8::is_ascii_hexdigit)
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "a predicate, like those of `u8`")]
const fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn starts_as(text: &[u8], start: &[u8]) -> bool {
    text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start))
}

fn ends_as(text: &[u8], end: &[u8]) -> bool {
    starts_as(text.split_at(text.len().saturating_sub(end.len())).1, end)
}

fn run(text: &[u8], counted: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| counted(byte)).count()
}

fn skip(text: &[u8], skipped: impl Fn(&u8) -> bool) -> &[u8] {
    text.split_at(run(text, skipped)).1
}

fn run_back(text: &[u8], counted: impl Fn(&u8) -> bool) -> usize {
    text.iter().rev().take(MAX_WORD).take_while(|byte| counted(byte)).count()
}

fn drop_back(text: &[u8], dropped: impl Fn(&u8) -> bool) -> &[u8] {
    text.split_at(text.len().saturating_sub(run_back(text, dropped))).0
}
