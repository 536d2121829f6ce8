//! Guesses from an answer's English wording whether it is a failure, a deed done or an empty search.

use super::detail::split_last_line;
use super::ladder::Doubt;
use super::noise::label;

/// An answer says what it is within this many words of its first line.
const OPENING_WORDS: usize = 12;
const OPENING_BYTES: usize = 256;

type Words<'a> = &'a [&'a [u8]];

/// Words that make a failure of whatever follows, if they come first.
const HEADINGS: Words = &[b"error", b"exception", b"traceback", b"fatal"];

#[rustfmt::skip]
const FAILURES: Words = &[
    b"failed", b"failure", b"invalid", b"denied", b"refused", b"forbidden", b"unauthorized",
    b"unexpected", b"unrecognized", b"cannot", b"can't", b"couldn't", b"unable",
];

/// A word, and those that make it a failure by following it. The empty word is the start.
const PHRASES: &[(&[u8], Words)] = &[
    (b"", &[b"usage", b"unknown"]),
    (b"no", &[b"such"]),
    (b"not", &[b"found", b"exist", b"allowed", b"permitted"]),
    (b"could", &[b"not"]),
    (b"timed", &[b"out"]),
    (b"ok", &[b"false"]),
    (b"success", &[b"false"]),
];

/// What follows these did not stop the work.
const ASIDES: Words = &[b"warning", b"warn", b"notice"];

const NEGATIONS: Words = &[b"0", b"no", b"not", b"nothing", b"without"];

/// What an answer that is no failure comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gist {
    /// It says that something was done.
    Done,
    NothingFound,
    Blank,
    Other,
}

/// How doubtful it is that `text` is a failure, if it opens as one. Past the first word, one that
/// `was_asked` for says nothing: `Issue "Login failed" is open` is no failure.
pub(super) fn failure_in(text: &[u8], was_asked: impl Fn(&[u8]) -> bool) -> Option<Doubt> {
    let line = first_line(text);
    let words: Vec<_> =
        words_of(line).take(OPENING_WORDS).take_while(|word| !is_any(word, ASIDES)).collect();
    let has_heading = words.first().is_some_and(|word| is_heading(word));
    let doubt_at = |at: usize| {
        let (before, [word, after @ ..]) = words.split_at(at) else { return None };
        let is_denied = || before.iter().rev().take(2).any(|word| is_any(word, NEGATIONS));
        let is_failure = ends_phrase(before.last().copied().unwrap_or_default(), word)
            || is_failure_word(word) && !is_denied() && !is_empty_field(line, word);
        (is_failure && !is_unset(after) && !is_status(before, word)).then_some(())?;
        (at == 0 || !was_asked(word)).then_some(())?;
        // `Error page saved` and `Invalid rows removed` may well be successes.
        let is_announced = if is_heading(word) {
            after.first().is_some_and(|next| introduces(following(line, word), next))
        } else {
            let is_quoted = matches!(following(line, word), [b'"' | b'\'', ..]);
            !is_quoted && !words_of(line).any(is_deed)
        };
        Some(if is_announced { Doubt::Announced } else { Doubt::Mentioned })
    };
    let doubt = (0..words.len()).filter_map(doubt_at).min()?;
    let is_shell = is_from_shell(line) && is_from_shell(split_last_line(text).1);
    (has_heading || !reports_success(line)).then_some(if is_shell { Doubt::Shell } else { doubt })
}

/// Whether `text` says outright that it is a failure.
pub(crate) fn announces_failure(text: &str) -> bool {
    failure_in(text.as_bytes(), |_| false).is_some_and(|doubt| doubt <= Doubt::Announced)
}

/// Whether a heading is one: `Error: …`, `Error reading …`, but not `Error rate`.
fn introduces(rest: &[u8], next: &[u8]) -> bool {
    matches!(rest.trim_ascii_start(), [b':' | b'"' | b'(' | b'[' | b']' | b'1'..=b'9', ..])
        || next.ends_with(b"ing")
        || is_any(next, &[b"occurred", b"in", b"while", b"from"])
}

/// `/bin/bash: line 2: …`
fn is_from_shell(line: &[u8]) -> bool {
    let program = words_of(line).next().unwrap_or_default();
    let name = program.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    is_any(name, &[b"sh", b"bash", b"dash", b"zsh"])
}

pub(super) fn gist(text: &[u8]) -> Gist {
    if text.trim_ascii().is_empty() {
        Gist::Blank
    } else if reports_success(first_line(text)) {
        Gist::Done
    } else if text.len() <= OPENING_BYTES && finds_nothing(text) {
        Gist::NothingFound
    } else {
        Gist::Other
    }
}

/// `No matches`, `Found 0 results`, `[]` and `{"hits": [], "total": 0}`.
fn finds_nothing(text: &[u8]) -> bool {
    const FINDINGS: Words =
        &[b"match", b"matches", b"matched", b"result", b"results", b"hits", b"found"];
    let words: Vec<_> = words_of(text).collect();
    let mut lists = memchr::memmem::find_iter(text, b"[]").map(|at| label(text.split_at(at).0));
    if matches!(text.trim_ascii_start(), [b'{' | b'[', ..]) && lists.any(|name| !is_fault(name)) {
        // Beside an id or a count, an empty list is only one field of a record.
        let is_record = |pair: Words| match pair {
            [name, [b'1'..=b'9', ..]] => !is_any(name, &[b"page", b"limit"]),
            _ => pair.iter().any(|word| is_any(word, &[b"id", b"name"])),
        };
        return words.len() <= OPENING_WORDS && !words.windows(2).any(is_record);
    }
    let rest = words.iter().take(OPENING_WORDS).skip_while(|word| !is_any(word, NEGATIONS));
    rest.take(4).take_while(|word| !is_fault(word)).any(|word| is_any(word, FINDINGS))
}

/// `Tokens used: 940`, `[turn 5 of 100]` and `$0.42 so far`, but not `Rows done: 940`.
pub(super) fn names_spending(line: &[u8]) -> bool {
    #[rustfmt::skip]
    const SPENT: Words = &[
        b"token", b"context", b"budget", b"cost", b"credit", b"usage", b"quota", b"spent", b"turn",
        b"step", b"call", b"iteration", b"request", b"action", b"attempt", b"command", b"elapsed",
    ];
    let mut words = line.split(|byte| !byte.is_ascii_alphabetic());
    line.contains(&b'$') || words.any(|word| is_any(word.strip_suffix(b"s").unwrap_or(word), SPENT))
}

/// To find none of these is good news.
fn is_fault(word: &[u8]) -> bool {
    is_any(word, &[b"errors", b"warnings", b"failures", b"failed", b"issues", b"problems"])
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

fn is_heading(word: &[u8]) -> bool {
    is_any(word, HEADINGS) || word.ends_with(b"Error") || word.ends_with(b"Exception")
}

fn is_failure_word(word: &[u8]) -> bool {
    is_heading(word) || is_any(word, FAILURES)
}

fn ends_phrase(previous: &[u8], word: &[u8]) -> bool {
    PHRASES.iter().any(|(first, ends)| first.eq_ignore_ascii_case(previous) && is_any(word, ends))
}

/// `"error": null`, `error count: 0` and `Timed out: False`.
fn is_unset(after: Words) -> bool {
    match after {
        [only] if is_any(only, &[b"no", b"n/a", b"ok", b"success"]) => true,
        [name, rest @ ..] if is_any(name, &[b"count", b"code"]) => is_unset(rest),
        _ => after.first().is_some_and(|it| is_any(it, &[b"0", b"null", b"none", b"false"])),
    }
}

/// `"status": "denied"` is what a record says of itself. An API's own status is `error`.
fn is_status(before: Words, word: &[u8]) -> bool {
    const NAMES: Words = &[b"status", b"state", b"decision", b"conclusion", b"result"];
    let is_name = |name: &&[u8]| NAMES.iter().any(|end| name.to_ascii_lowercase().ends_with(end));
    !is_heading(word) && before.iter().rev().take(2).any(is_name)
}

/// `"error": ""` and `"failed": []`.
fn is_empty_field(line: &[u8], word: &[u8]) -> bool {
    let value = following(line, word).get(1..).and_then(|it| it.strip_prefix(b":"));
    let value = value.unwrap_or_default().trim_ascii_start();
    [b"\"\"", b"''", b"[]", b"{}"].iter().any(|empty| value.starts_with(*empty))
}

fn following<'a>(line: &'a [u8], word: &[u8]) -> &'a [u8] {
    let rest = memchr::memmem::find(line, word).and_then(|at| line.get(at..)?.get(word.len()..));
    rest.unwrap_or_default()
}

/// `Created a.py (it did not exist)` says first what it did, `Not found, so it was created` says it
/// last, and `"ok": true` says that it worked.
fn reports_success(line: &[u8]) -> bool {
    let words: Vec<_> = words_of(line).collect();
    let has_flag = |truth: &[u8]| {
        let is_flag = |name| is_any(name, &[b"ok", b"success", b"acknowledged"]);
        words
            .windows(2)
            .any(|it| matches!(it, [name, value] if is_flag(name) && is_any(value, &[truth])))
    };
    let mut opening = words.iter().take_while(|it| !is_any(it, NEGATIONS) && !is_failure_word(it));
    let says_so = words.first().is_some_and(|word| is_deed(word))
        || opening.any(|word| is_any(word, &[b"successfully", b"succeeded"]))
        || last_clause(line).is_some_and(is_outcome);
    has_flag(b"true") || says_so && !has_flag(b"false")
}

fn last_clause(line: &[u8]) -> Option<&[u8]> {
    let line = line.trim_ascii_end();
    let at = line.windows(2).rposition(|pair| matches!(pair, [b',' | b';' | b'.' | b'-', b' ']))?;
    line.get(at..)
}

fn is_outcome(clause: &[u8]) -> bool {
    let is_going_on = |word| is_any(word, &[b"creating", b"using", b"skipping", b"instead"]);
    words_of(clause).any(|word| is_deed(word) || is_going_on(word))
        && !words_of(clause).any(|word| is_any(word, NEGATIONS) || is_failure_word(word))
}

fn is_deed(word: &[u8]) -> bool {
    #[rustfmt::skip]
    const MISHAPS: Words = &[
        b"timed", b"expected", b"encountered", b"received", b"required", b"aborted", b"exited",
        b"rejected", b"exceeded", b"need", b"allowed", b"permitted",
    ];
    word.ends_with(b"ed") && !is_any(word, MISHAPS) && !is_failure_word(word)
        || is_any(word, &[b"wrote", b"written", b"sent", b"set", b"ok", b"done"])
}

fn is_any(word: &[u8], of: Words) -> bool {
    of.iter().any(|it| it.eq_ignore_ascii_case(word))
}
