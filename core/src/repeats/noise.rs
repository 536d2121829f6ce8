//! Blanks what differs between two runs of one command without being news: timestamps, durations,
//! process and request ids, addresses, colour codes, and a shell's line counter. Any other number
//! stays.
//!
//! All of these hold a digit, so the scan jumps from digit to digit. Each matcher takes the text
//! from the start of that word, and returns what follows the noise.

type Rest<'a> = Option<&'a [u8]>;

/// Names whose value is noise, whatever it looks like. `_`, `-` and spaces in them don't count.
#[rustfmt::skip]
const LABELS: &[&[u8]] = &[
    b"pid", b"ppid", b"tid", b"processid", b"threadid", b"requestid", b"reqid", b"traceid",
    b"spanid", b"correlationid", b"timestamp", b"elapsed", b"duration", b"latency", b"took",
    b"elapsedms", b"durationms", b"latencyms", b"timems",
];

/// An answer with more unlabelled UUIDs than this is a list of them.
const MAX_UUIDS: usize = 3;

/// Appends `text` to `out`, with `#` for each piece of noise.
pub(super) fn blank_noise(text: &[u8], out: &mut Vec<u8>) {
    let (mut copied, mut rest, mut uuids) = (0, text, 0..MAX_UUIDS);
    let offset = |rest: &[u8]| text.len().saturating_sub(rest.len());
    while let Some(skipped) = first_digit(rest) {
        let (gap, digits) = rest.split_at(skipped);
        let start = offset(digits).saturating_sub(run_back(gap, u8::is_ascii_alphanumeric));
        let start = start.saturating_add(starts_with_escape(text, start).into());
        let (before, word) = text.split_at(start);
        let is_uuid = || uuid(word).filter(|_| uuids.next().is_some());
        let noise =
            match colour_code(before, word).or_else(|| by_shape(before, word)).or_else(is_uuid) {
                Some(after) => Some((start, after)),
                None => by_label(before, word),
            };
        rest = match noise {
            Some((start, after)) => {
                out.extend_from_slice(text.get(copied..start).unwrap_or_default());
                out.push(b'#');
                copied = offset(after);
                after
            }
            None => skip(digits, u8::is_ascii_alphanumeric),
        };
    }
    out.extend_from_slice(text.split_at(copied).1);
}

fn first_digit(text: &[u8]) -> Option<usize> {
    // Testing a whole block without stopping early is what lets the compiler vectorise it.
    let has_digit = |block: &[u8; 16]| block.iter().fold(false, |any, b| any | b.is_ascii_digit());
    let blocks = text.as_chunks().0;
    let clear = blocks.iter().position(has_digit).unwrap_or(blocks.len()).saturating_mul(16);
    text.split_at(clear).1.iter().position(u8::is_ascii_digit).map(|at| at.saturating_add(clear))
}

fn by_shape<'a>(before: &[u8], word: &'a [u8]) -> Rest<'a> {
    let after_digits = skip(word, u8::is_ascii_digit);
    let digits = word.len().saturating_sub(after_digits.len());
    match (digits, after_digits.first()) {
        (0, _) | (..10, Some(b',' | b')' | b';' | b'\n' | b'"')) => None,
        (4, Some(b'-' | b'/')) => date_and_time(word),
        (_, Some(b':')) if is_shell_counter(before) => Some(after_digits),
        (1 | 2, Some(b':')) => time_of_day(after_digits, matches!(before, [.., b'[' | b'<'])),
        // `sshd[4012]:`
        (3..10, Some(b']')) => {
            Some(after_digits).filter(|it| it.starts_with(b"]: ") && before.ends_with(b"["))
        }
        (1, Some(b'x')) => memory_address(word),
        (10 | 13, _) => unix_time(word, after_digits),
        (_, Some(b'.')) => ip_address(word).or_else(|| duration(word)),
        _ => duration(word),
    }
}

/// In JSON text, `\n2031` is a line break and a year.
fn starts_with_escape(text: &[u8], word: usize) -> bool {
    matches!(text.get(word.wrapping_sub(1)..), Some([b'\\', b'n' | b'r' | b't', ..]))
}

/// An ANSI code would otherwise join the word after it, as in `31merror`.
fn colour_code<'a>(before: &[u8], word: &'a [u8]) -> Rest<'a> {
    let code = match before {
        [.., 0x1B, b'['] => word,
        [.., b'\\'] => word.strip_prefix(b"u001b[")?,
        _ => return None,
    };
    skip(code, |byte| byte.is_ascii_digit() || *byte == b';').strip_prefix(b"m")
}

/// Also returns where the value starts, since an id may have words before its first digit.
fn by_label<'a>(before: &[u8], word: &'a [u8]) -> Option<(usize, &'a [u8])> {
    let in_id = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    // Bounds keep the scan linear on text that is one long id.
    let near = before.split_at(before.len().saturating_sub(64)).1;
    let (near, id_start) = near.split_at(near.len().saturating_sub(run_back(near, in_id)));
    let gap = run_back(near, |byte| {
        matches!(byte, b' ' | b':' | b'=' | b'"' | b'\'' | b'#' | b'[' | b'\\')
    });
    let is_noise = id_start.starts_with(b"req_")
        || (1..=6).contains(&gap)
            && ends_with_label(near.split_at(near.len().saturating_sub(gap)).0);
    let start = before.len().saturating_sub(id_start.len());
    is_noise.then(|| (start, fraction(skip(word, in_id))))
}

fn ends_with_label(text: &[u8]) -> bool {
    let Some(ending) = text.last_chunk::<2>().map(|it| it.map(|byte| byte.to_ascii_lowercase()))
    else {
        return false;
    };
    LABELS.iter().filter(|label| label.ends_with(&ending)).any(|label| {
        let mut text = text.iter().rev();
        let mut letters = text.by_ref().filter(|byte| !matches!(byte, b'_' | b'-' | b' '));
        label
            .iter()
            .rev()
            .all(|wanted| letters.next().is_some_and(|b| b.eq_ignore_ascii_case(wanted)))
            && (!text.next().is_some_and(u8::is_ascii_alphabetic) || text.next() == Some(&b'\\'))
    })
}

/// `bash: line 12:` and `sh: 12:` count the commands that a long-lived shell has read.
fn is_shell_counter(before: &[u8]) -> bool {
    before.strip_suffix(b"line ").unwrap_or(before).ends_with(b"sh: ")
}

/// A date with no time to the second is data, and stays.
fn date_and_time(word: &[u8]) -> Rest<'_> {
    let [b'T' | b' ', time @ ..] = shape(word, b"9999-99-99").or(shape(word, b"9999/99/99"))?
    else {
        return None;
    };
    time_of_day(shape(time, b"99")?, false)
}

/// A bare `12:34` is a place in a file or an appointment, unless it is in a log's brackets.
fn time_of_day(after_hours: &[u8], in_brackets: bool) -> Rest<'_> {
    let after_minutes = shape(after_hours, b":99")?;
    let rest = match shape(after_minutes, b":99") {
        Some(rest) => shape(rest, b",999").unwrap_or(fraction(rest)),
        None if in_brackets => after_minutes,
        None => return None,
    };
    word_end(rest.strip_prefix(b"Z").unwrap_or(rest))
}

/// Seconds or milliseconds, from 2020 to 2033.
fn unix_time<'a>(word: &[u8], after_digits: &'a [u8]) -> Rest<'a> {
    let in_range = matches!(word, [b'1', b'6'..=b'9', ..]) && !after_digits.starts_with(b" bytes");
    word_end(fraction(after_digits)).filter(|_| in_range)
}

fn duration(word: &[u8]) -> Rest<'_> {
    let after_number = fraction(skip(word, u8::is_ascii_digit));
    let unit = after_number.strip_prefix(b" ").unwrap_or(after_number);
    let unit = unit.strip_prefix("µ".as_bytes()).unwrap_or(unit);
    let rest = skip(unit, u8::is_ascii_alphabetic);
    match unit.split_at(unit.len().saturating_sub(rest.len())).0 {
        b"ns" | b"us" | b"ms" | b"s" | b"sec" | b"secs" | b"second" | b"seconds" | b"min"
        | b"mins" | b"minute" | b"minutes" | b"milliseconds" => word_end(rest),
        // `1m30s` and `2h5m`
        b"m" | b"h" if rest.first().is_some_and(u8::is_ascii_digit) => {
            let in_duration = |byte: &&u8| byte.is_ascii_digit() || b".hms".contains(byte);
            word_end(rest.split_at(rest.iter().take(24).take_while(in_duration).count()).1)
        }
        _ => None,
    }
}

fn memory_address(word: &[u8]) -> Rest<'_> {
    word_end(skip(shape(word, b"0xffffffff")?, u8::is_ascii_hexdigit))
}

fn ip_address(word: &[u8]) -> Rest<'_> {
    let number = |text, after| shape(text, after).map(|rest| skip(rest, u8::is_ascii_digit));
    let rest = (0..3).try_fold(number(word, b"9")?, |rest, _| number(rest, b".9"))?;
    word_end(number(rest, b":9").unwrap_or(rest))
}

fn uuid(word: &[u8]) -> Rest<'_> {
    word.get(8).filter(|&&byte| byte == b'-')?;
    word_end(shape(word, b"ffffffff-ffff-ffff-ffff-ffffffffffff")?)
}

/// Matches `pattern`, in which `9` is any digit and `f` any hex digit.
fn shape<'a>(text: &'a [u8], pattern: &[u8]) -> Rest<'a> {
    let (start, rest) = text.split_at_checked(pattern.len())?;
    let fits = |(byte, wanted): (&u8, &u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'f' => byte.is_ascii_hexdigit(),
        _ => byte == wanted,
    };
    start.iter().zip(pattern).all(fits).then_some(rest)
}

fn fraction(text: &[u8]) -> &[u8] {
    shape(text, b".9").map_or(text, |rest| skip(rest, u8::is_ascii_digit))
}

fn word_end(rest: &[u8]) -> Rest<'_> {
    (!rest.first().is_some_and(u8::is_ascii_alphanumeric)).then_some(rest)
}

fn skip(text: &[u8], skipped: impl Fn(&u8) -> bool) -> &[u8] {
    text.split_at(text.iter().take_while(|byte| skipped(byte)).count()).1
}

fn run_back(text: &[u8], counted: impl Fn(&u8) -> bool) -> usize {
    text.iter().rev().take_while(|byte| counted(byte)).count()
}
