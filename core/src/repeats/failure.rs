//! Recognises a failure by how it opens, for hosts that set no error flag.

/// A failure announces itself within this many words of its first line.
const OPENING_WORDS: usize = 12;
const OPENING_BYTES: usize = 256;

type Words = &'static [&'static [u8]];

#[rustfmt::skip]
const FAILURES: Words = &[
    b"error", b"exception", b"traceback", b"fatal", b"failed", b"failure", b"invalid", b"denied",
    b"refused", b"forbidden", b"unauthorized", b"unexpected", b"unrecognized", b"cannot", b"can't",
    b"couldn't", b"unable",
];

/// A word, and those that make it a failure by following it. The empty word is the start.
const PHRASES: &[(&[u8], Words)] = &[
    (b"", &[b"usage", b"unknown"]),
    (b"no", &[b"such", b"match", b"matches", b"results", b"files"]),
    (b"not", &[b"found", b"exist", b"allowed", b"permitted"]),
    (b"could", &[b"not"]),
    (b"timed", &[b"out"]),
    (b"ok", &[b"false"]),
    (b"success", &[b"false"]),
];

/// Whether `text` opens as failures generally do. Past the first word, one that `is_quoted` from
/// the arguments says nothing: `Issue "Login failed" is open` is no failure.
pub(super) fn opens_as_failure(text: &[u8], is_quoted: impl Fn(&[u8]) -> bool) -> bool {
    let line = first_line(text);
    let mut words: [&[u8]; OPENING_WORDS] = [b""; OPENING_WORDS];
    let count = words.iter_mut().zip(words_of(line)).map(|(slot, word)| *slot = word).count();
    let words = words.split_at(count).0;
    let announces = |at: usize| {
        let (before, [word, after @ ..]) = words.split_at(at) else { return false };
        let is_failure = ends_phrase(before.last().copied().unwrap_or_default(), word)
            || is_failure_word(word) && !is_denied(before, after) && !is_empty_field(line, word);
        is_failure && (at == 0 || !is_quoted(word))
    };
    (0..count).find(|&at| announces(at)).is_some_and(|at| at == 0 || !reports_success(words))
}

/// It starts at the first word, since JSON may put its first key on the next line.
fn first_line(text: &[u8]) -> &[u8] {
    let opening = text.get(..OPENING_BYTES).unwrap_or(text);
    let start = opening.iter().take_while(|byte| !byte.is_ascii_alphanumeric()).count();
    opening.split_at(start).1.split(|&byte| byte == b'\n').next().unwrap_or_default()
}

/// `error.log` and `on_error` are names, and stay whole.
fn words_of(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| {
        !byte.is_ascii_alphanumeric() && !matches!(byte, b'.' | b'_' | b'-' | b'/' | b'\'')
    })
    .map(|word| word.strip_suffix(b".").unwrap_or(word))
    .map(|word| word.strip_prefix(b"'").and_then(|it| it.strip_suffix(b"'")).unwrap_or(word))
    .filter(|word| !word.is_empty())
}

fn is_failure_word(word: &[u8]) -> bool {
    is_any(word, FAILURES) || word.ends_with(b"Error") || word.ends_with(b"Exception")
}

fn ends_phrase(previous: &[u8], word: &[u8]) -> bool {
    PHRASES.iter().any(|(first, ends)| first.eq_ignore_ascii_case(previous) && is_any(word, ends))
}

/// `0 tests failed`, `no syntax error`, `"error": null`, `error count: 0`.
fn is_denied(before: &[&[u8]], after: &[&[u8]]) -> bool {
    let value = after.iter().find(|word| !is_any(word, &[b"count", b"code"]));
    before.iter().rev().take(2).any(|word| is_any(word, &[b"0", b"no", b"without"]))
        || value.is_some_and(|word| is_any(word, &[b"0", b"null", b"none", b"false"]))
}

/// `"error": ""` and `"failed": []`.
fn is_empty_field(line: &[u8], word: &[u8]) -> bool {
    let after = memchr::memmem::find(line, word).and_then(|at| line.get(at..)?.get(word.len()..));
    let value = after.and_then(|it| it.get(1..)?.strip_prefix(b":")).map(<[u8]>::trim_ascii_start);
    value
        .is_some_and(|it| [b"\"\"", b"''", b"[]", b"{}"].iter().any(|empty| it.starts_with(*empty)))
}

/// `Created a.py (it did not exist)` says first what it did, and `"ok": true` says that it worked.
fn reports_success(words: &[&[u8]]) -> bool {
    let is_deed = |word: &&[u8]| {
        word.ends_with(b"ed")
            && !is_any(word, &[b"timed", b"expected", b"encountered", b"received"])
            || is_any(word, &[b"wrote", b"sent", b"set", b"ok", b"done", b"successfully"])
    };
    let is_pair = |pair: &[&[u8]], truth: &[u8]| matches!(pair, [key, value] if is_any(key, &[b"ok", b"success"]) && is_any(value, &[truth]));
    let has = |truth| words.windows(2).any(|pair| is_pair(pair, truth));
    has(b"true") || words.first().is_some_and(is_deed) && !has(b"false")
}

fn is_any(word: &[u8], of: &[&[u8]]) -> bool {
    of.iter().any(|it| it.eq_ignore_ascii_case(word))
}
