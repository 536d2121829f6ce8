//! How surely one line of a log tells of a failure.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use once_cell::race::OnceBox;

use crate::text::{first_chars, last_chars};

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

/// The level of a line that surely tells of a failure, such as `ERROR: …`.
pub(super) const SURE: f32 = 1.0;
/// The level of a failure's name in the middle of a sentence.
pub(super) const LIKELY: f32 = 0.6;
/// The level of one that is part of a name, such as `error.c` or `on_failure`.
const IN_A_NAME: f32 = 0.1;
/// What is left of those levels for one of the [`TROUBLES`], and in the name of a test that passed.
const TROUBLE_SHARE: f32 = 0.5;
const PASSED_SHARE: f32 = 0.1;
/// What red text and a `file:line` add to a line with no other sign. To a sure one they add half.
const RED: f32 = 0.4;
const SOURCE_POSITION: f32 = 0.3;

/// Whether `line` has a word for failure or trouble, in any language, and means it.
pub(crate) fn tells_of_failure(line: &str) -> bool {
    word_finder().find_iter(line).any(|found| word_level(line, found.range()) >= LIKELY)
        && !has_passed(line)
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Alarm {
    /// From 0 to a little over [`SURE`].
    pub(super) level: f32,
    /// The byte at which the strongest word begins.
    pub(super) at: usize,
    /// It has one of the words at all, so that its numbers matter: `0 errors`, `exit code 1`.
    pub(super) has_word: bool,
    /// The line says that a test passed, whatever the test is called.
    pub(super) has_passed: bool,
}

impl Alarm {
    pub(super) fn of(line: &str, is_red: bool) -> Self {
        let mut alarm = Self { has_passed: has_passed(line), ..Self::default() };
        for found in word_finder().find_iter(line) {
            let is_failure = found.pattern().as_usize() < FAILURES.len();
            let level =
                word_level(line, found.range()) * if is_failure { 1.0 } else { TROUBLE_SHARE };
            alarm.has_word = true;
            if level > alarm.level {
                (alarm.level, alarm.at) = (level, found.start());
            }
        }
        if alarm.has_passed {
            alarm.level *= PASSED_SHARE;
        }
        for (holds, level) in [(is_red, RED), (has_source_position(line), SOURCE_POSITION)] {
            alarm.level += if holds { level * (1.0 - alarm.level / 2.0) } else { 0.0 };
        }
        alarm
    }
}

#[expect(clippy::expect_used, reason = "the words are constants")]
fn word_finder() -> &'static AhoCorasick {
    static FINDER: OnceBox<AhoCorasick> = OnceBox::new();
    FINDER.get_or_init(|| {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
        builder.kind(Some(AhoCorasickKind::DFA));
        builder.build(FAILURES.iter().chain(TROUBLES)).expect("they are few").into()
    })
}

pub(super) fn words(line: &str) -> impl DoubleEndedIterator<Item = &[u8]> {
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
fn word_level(line: &str, found: Range<usize>) -> f32 {
    /// Only so much on either side matters, which keeps a line of many such words linear.
    const CONTEXT: usize = 64;
    let before = last_chars(&line[..found.start], CONTEXT);
    let rest = first_chars(&line[found.start..], CONTEXT);
    if !rest.starts_with(|it: char| it.is_ascii()) {
        return SURE;
    }
    let after = rest[found.len()..].trim_start_matches(|it: char| it.is_ascii_alphabetic());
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
        IN_A_NAME
    } else if is_loud || is_label || before.trim().is_empty() {
        SURE
    } else {
        LIKELY
    }
}

/// Whether `line` has something like `main.c:12` or `App.cs(12,`.
fn has_source_position(line: &str) -> bool {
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
