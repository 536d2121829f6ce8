//! What may differ between two runs of one call without making a new answer.

use super::expressions::Expressions;
use Kind::{Noise, Stamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It describes the run or the agent, and never the result.
    Noise,
    /// A time, an id or an address. In a failure it is noise. Elsewhere it may be the very thing
    /// that was asked for, such as a queue's next job.
    Stamp,
}

/// Each row is a kind, an example, and its expression.
#[rustfmt::skip]
const TABLE: &[(Kind, &str, &str)] = &[
    (Noise, "\x1b[1;31m", r"(?:\x1b|\\u001b)\[[\d;]{0,20}m"),
    // A shell that stays open counts the commands that it has read.
    (Noise, "bash: line 98:", r"<start>(?:ba|da|z)?sh: (?:line )?\d{1,9}:"),
    (Noise, "in 0.98s", r"<start>(?:in|after|took|real|user|sys)\s{1,4}<measured>"),
    (Noise, "time: 12 ms", r"(?:time|elapsed|duration|latency|took)(?:<is>| )\s{0,8}<measured>"),
    (Noise, "(3ms)", r"\(<measured>\)"),
    (Noise, "elapsed\": 0.25", r"(?:elapsed|duration|latency|(?:execution|wall|response)[ _]?time)\w{0,12}<is>\d{1,9}\.\d{1,20}"),
    (Noise, "duration_ms=12", r"(?:(?:elapsed|duration|latency|time)_?ms|<start>took)<is>\d{1,9}"),
    (Noise, "X-Request-Id: ab-12", r"<start>(?:x-(?:\w{1,8}-)?)?(?:request|req|trace|span|correlation|chunk|(?:tool[ _]?)?call|invocation)[ _-]?id<is>[\w.-]{1,64}"),
    (Noise, "toolu_01Hx9", r"<start>(?:req|call|toolu)_[a-z]{0,24}\d\w{0,40}"),
    (Noise, "Tokens used: 940/9000", r"<start>(?:tokens?|context|budget|credits|quota|cost|turns|commands|(?:tool|api)[ _]calls)[ _]?(?:used|made|run|usage|left|remaining|spent|so far)<is>\$?<number>(?:(?: ?/ ?| of )<number>)?"),
    (Noise, "8,060 tokens left", r"<number>(?:/<number>)?%? (?:tokens|context|turns|commands|(?:tool|api) calls) (?:used|made|run|left|remaining)"),
    (Noise, "[turn 5 of 100]", r"[\[(](?:turn|(?:tool )?call) #?\d{1,6}(?:(?:/| of )\d{1,6})?[\])]"),
    (Noise, "Checked at: 2031-01-31T10:00:01Z", r"(?m)^\[?(?:current (?:date|time)|checked|fetched|generated|retrieved)(?: at)?:? <datetime>"),
    (Noise, "[2031-01-31 10:00:01]", r"\A(?:\[<datetime>\]|<datetime>\r?\n)"),

    (Stamp, "2031/01/31 23:59:58,120", r"<datetime>"),
    (Stamp, "20310131-235958", r"20\d{6}[T_-]?\d{6}"),
    (Stamp, "23:59:58.12", r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?|\[\d\d?:\d\d\]"),
    (Stamp, "1900000000123", r"\b1[6-9]\d{8}(?:\d{3}|\.\d{1,9})?\b"),
    (Stamp, "1m30s", r"(?:\d{1,4}m)?\d{1,9}(?:\.\d{1,9})? ?(?:[mnu]?s|µs|secs?|seconds?|min|minutes)\b"),
    (Stamp, "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed", r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"),
    (Stamp, "3f2a9c1", r"\b(?:0x[\da-f]{2}|\d{1,16}[a-f]|[a-f]{1,8}\d)[\da-f]{4,62}\b"),
    (Stamp, "PGID: 812", r"<start>(?:p[pg]?id|tid)(?:<is>| )\d{1,9}|\[\d{1,9}\]: |\(node:\d{1,9}\)"),
    (Stamp, "process group 5113", r"<start>(?:process(?: group)?|thread) \d{3,9}"),
    (Stamp, "ID: qwerty", r"(?:<start>id|_id|(?-i:[a-z]I[dD]))<is>[\w.-]{4,64}"),
    (Stamp, "10.0.0.7:50122", r"\b\d{1,3}(?:\.\d{1,3}){3}(?::\d{1,5})?"),
    (Stamp, "/tmp/pytest-of-ann/pytest-17", r"[/\\](?:tmp|temp|(?-i:T))[/\\]{1,2}[\w.-]{1,64}(?:[/\\]{1,2}[a-z]{1,16}[-_]\d{1,9})?"),
    (Stamp, "/.tmpQw3rTy", r"[/\\]\.?tmp[\w.-]{6,64}"),
    (Stamp, "attempt #3", r"<start>(?:(?:attempt|retry) #?|(?:attempts|retries|calls|requests)(?: made| so far)?<is>)\d{1,6}"),
];

/// A longer text is all content, so that a huge output costs no more than its hash.
const MAX_SEARCHED_BYTES: usize = 1 << 20;

static EXPRESSIONS: Expressions = Expressions::new(|| TABLE.iter().map(|row| row.2).collect());

/// Splits `text` into pieces, in order. A piece with no kind is content.
pub(super) fn split<'a>(text: &'a str, mut on_piece: impl FnMut(&'a str, Option<Kind>)) {
    let mut done = 0;
    let searched = if text.len() <= MAX_SEARCHED_BYTES { text } else { "" };
    for found in EXPRESSIONS.find_in(searched) {
        on_piece(&text[done..found.start()], None);
        on_piece(&text[found.range()], Some(TABLE[found.pattern().as_usize()].0));
        done = found.end();
    }
    on_piece(&text[done..], None);
}

/// What stands in for a piece that is left out.
pub(super) const BLANK: &str = "#";

/// `text` with a blank for each piece of noise and each stamp.
pub(super) fn without_stamps(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    split(text, |piece, kind| kept.push_str(if kind.is_some() { BLANK } else { piece }));
    kept
}

#[test]
fn each_row_matches_the_whole_of_its_example() {
    for (row, (_, example, _)) in TABLE.iter().enumerate() {
        let found = EXPRESSIONS.find_in(example).map(|it| (it.pattern().as_usize(), it.range()));
        assert_eq!(found.collect::<Vec<_>>(), [(row, 0..example.len())], "{example}");
    }
}
