//! What one line says for itself: whether it tells of a failure, and what other lines it is like.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use once_cell::race::OnceBox;

/// Starts of words that name a failure. ASCII letters match in either case.
#[rustfmt::skip]
const FAILURES: &[&str] = &[
    "error", "fail", "exception", "fatal", "panic", "traceback", "assert", "abort", "crash", "critical",
    "segmentation fault", "not ok", "err!", "✗", "✘", "✖", "✕", "❌", "●",
    "fehler", "fehlgeschlagen", "erreur", "échec", "échou", "erro", "fallo", "falló", "falha", "błąd",
    "ошибк", "Ошибк", "ОШИБК", "сбой", "Сбой", "помилк", "Помилк", "خطأ", "त्रुटि",
    "错误", "錯誤", "失败", "失敗", "异常", "エラー", "例外", "오류", "실패", "에러",
];
/// Starts of words that say what went wrong, but are as often harmless.
#[rustfmt::skip]
const TROUBLES: &[&str] = &[
    "cannot", "can't", "could not", "couldn't", "unable", "not found", "no such", "does not", "did not",
    "undefined", "unexpected", "expect", "invalid", "illegal", "missing", "unresolved", "mismatch",
    "conflict", "violation", "denied", "refused", "rejected", "timed out", "timeout", "killed",
    "out of memory", "exceed", "exit code", "exit status", "exited with", "exited with code", "warn",
];
/// A line that begins or ends with one of these, times and counts aside, says that a test passed.
const PASSES: &[&str] = &["✓", "✔", "√", "ok", "OK", "PASS", "PASSED"];
/// After a failure's name and any `":= `, these say that there was none.
const NOTHINGS: &[&str] = &["0", "null", "false", "none", "None", "False", "[]", "{}", ","];

fn matcher() -> &'static Option<AhoCorasick> {
    static WORDS: OnceBox<Option<AhoCorasick>> = OnceBox::new();
    WORDS.get_or_init(|| {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
        builder.kind(Some(AhoCorasickKind::DFA)).build(FAILURES.iter().chain(TROUBLES)).ok().into()
    })
}

/// How surely a line tells of a failure, from 0 to about 1, and at which byte it does.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Alarm {
    pub(super) level: f32,
    pub(super) at: usize,
    /// The line says that a test passed, whatever the test is called.
    pub(super) has_passed: bool,
}

impl Alarm {
    pub(super) fn of(line: &str, is_red: bool) -> Self {
        let mut alarm = Self { has_passed: has_passed(line), ..Self::default() };
        for found in matcher().iter().flat_map(|words| words.find_iter(line)) {
            let kind = if found.pattern().as_usize() < FAILURES.len() { 1.0 } else { 0.5 };
            let level = kind * stress(line, found.range());
            if level > alarm.level {
                (alarm.level, alarm.at) = (level, found.start());
            }
        }
        if alarm.has_passed {
            alarm.level *= 0.1;
        }
        for (holds, level) in [(is_red, 0.4), (names_a_place(line), 0.3)] {
            alarm.level += if holds { level * (1.0 - alarm.level * 0.5) } else { 0.0 };
        }
        alarm
    }
}

fn words(line: &str) -> impl DoubleEndedIterator<Item = &[u8]> {
    let is_gap = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    line.as_bytes().split(is_gap).filter(|word| !word.is_empty())
}

fn has_passed(line: &str) -> bool {
    let is_time = |word: &[u8]| matches!(word, [b'0'..=b'9', ..] | b"ms");
    let last = words(line).rev().take(4).find(|word| !is_time(word));
    let is_pass = |word: &[u8]| PASSES.iter().any(|pass| pass.as_bytes() == word);
    words(line).next().is_some_and(is_pass)
        || (last.is_some_and(is_pass) && !line.contains("not ok"))
}

/// How much the word that was `found` is meant: `ERROR:` fully, `error.c` hardly, and `0 errors` not at all.
fn stress(line: &str, found: Range<usize>) -> f32 {
    let (before, rest) = line.split_at(found.start);
    if !rest.starts_with(|it: char| it.is_ascii()) {
        return 1.0;
    }
    let after = line.split_at(found.end).1.trim_start_matches(|it: char| it.is_ascii_alphabetic());
    let word = rest.strip_suffix(after).unwrap_or(rest);
    let value = after.trim_start_matches(['"', '\'', ':', '=', ' ']);
    let is_nothing = |it: &&str| {
        value.strip_prefix(*it).is_some_and(|it| !it.starts_with(char::is_alphanumeric))
    };
    let has_value =
        word.starts_with("exit") || after.trim_start_matches(['"', '\'']).starts_with([':', '=']);
    let count =
        before.strip_suffix(' ').and_then(|it| it.rsplit(|it: char| !it.is_alphanumeric()).next());
    if (has_value && NOTHINGS.iter().any(is_nothing))
        || matches!(count, Some("0" | "no" | "No" | "without"))
    {
        return 0.0;
    }
    let is_loud = !word.contains(|it: char| it.is_ascii_lowercase());
    let is_class = matches!(word, "Error" | "Exception");
    let is_label = after.starts_with([':', ']', '[', '!']) && !after.starts_with("::");
    let ends_name = before.ends_with(|it: char| it.is_ascii_alphabetic() || "/\\_-.".contains(it));
    let starts_name = after.starts_with(['/', '\\', '_', '-', '=', '('])
        || after.strip_prefix('.').is_some_and(|it| it.starts_with(char::is_alphabetic));
    if starts_name || (ends_name && !is_class && (!is_loud || before.ends_with(['_', '/']))) {
        0.1
    } else if is_loud || is_label || before.trim().is_empty() {
        1.0
    } else {
        0.6
    }
}

/// Whether `line` has something like `main.c:12` or `App.cs(12,`.
fn names_a_place(line: &str) -> bool {
    let bytes = line.as_bytes();
    memchr::memchr2_iter(b':', b'(', bytes).any(|at| {
        let (before, after) = bytes.split_at(at);
        let extension =
            before.iter().rev().take(6).take_while(|it| it.is_ascii_lowercase()).count();
        after.get(1).is_some_and(u8::is_ascii_digit)
            && extension > 0
            && before.iter().rev().nth(extension) == Some(&b'.')
    })
}

/// Hashes that lines share if they are alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Likeness {
    /// Of all words without a digit: the same message, with other numbers.
    pub(super) wording: u64,
    /// Of the first such word that is no path or name, and the indentation: the same kind of message.
    pub(super) kind: u64,
}

impl Likeness {
    pub(super) fn of(line: &str) -> Self {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let plain_words = words(line).filter(|word| !word.iter().any(u8::is_ascii_digit));
        let wording = plain_words.flatten().copied().fold(1, mix);
        let is_word = |word: &&str| {
            let word = word.trim_end_matches([':', '.', ',']);
            let marks_name =
                |it| matches!(it, b'0'..=b'9' | b'/' | b'\\' | b'.' | b'_' | b',' | b';');
            !word.is_empty() && !word.bytes().any(marks_name)
        };
        let first_word = line.split_ascii_whitespace().find(is_word).unwrap_or_default();
        let indent = line.bytes().take_while(u8::is_ascii_whitespace).take(1);
        Self { wording, kind: indent.chain(first_word.bytes()).fold(1, mix) }
    }
}
