//! A wall is a failure that stays the same while the arguments change.

use foldhash::HashSet;
use twox_hash::XxHash3_64;

use super::answer::Answer;
use super::key::Quotable;

/// A failure announces itself within this many words of its first line.
const OPENING_WORDS: usize = 12;
const OPENING_BYTES: usize = 256;

/// Two hashes of a failure: as it is, and without the words that it quotes from the arguments.
/// Either one seen before is the same wall.
pub(super) fn wall_hashes(
    tool: &str,
    answer: &Answer,
    is_error: Option<bool>,
    args: &Quotable,
) -> Option<[u64; 2]> {
    if !is_error.unwrap_or(answer.opens_as_failure) {
        return None;
    }
    let seed = XxHash3_64::oneshot(tool.as_bytes());
    let exact = XxHash3_64::oneshot_with_seed(seed, &answer.hash.to_le_bytes());
    let Some(text) = &answer.text else { return Some([exact; 2]) };

    let mut arg_text = String::from_utf16_lossy(&args.text);
    arg_text.extend(args.numbers.iter().map(|number| format!(" {number}")));
    let mut blanked = Vec::new();
    super::noise::blank_noise(arg_text.as_bytes(), &mut blanked);
    let quoted: HashSet<_> = words(arg_text.as_bytes()).chain(words(&blanked)).collect();
    if is_error.is_none() && !opens_as_failure(text, |word| quoted.contains(word)) {
        return None;
    }
    let own_words: Vec<_> = words(text).filter(|word| !quoted.contains(word)).collect();
    Some([exact, XxHash3_64::oneshot_with_seed(!seed, &own_words.join(&b' '))])
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|it| !it.is_empty())
}

/// Whether `text` opens as failures generally do. Past the first word, one that `is_quoted` from
/// the arguments says nothing: `Created issue "Login failed"` is a success.
pub(super) fn opens_as_failure(text: &[u8], is_quoted: impl Fn(&[u8]) -> bool) -> bool {
    let text = text.trim_ascii_start();
    let opening = text.get(..OPENING_BYTES).unwrap_or(text);
    // JSON may put its first key on the next line.
    let opening =
        opening.split_at(opening.iter().take_while(|b| !b.is_ascii_alphanumeric()).count()).1;
    let line = opening.split_at(memchr::memchr(b'\n', opening).unwrap_or(opening.len())).0;
    // `error.log` and `on_error` are names, and stay whole.
    let mut words = line
        .split(|byte| {
            !byte.is_ascii_alphanumeric() && !matches!(byte, b'.' | b'_' | b'-' | b'/' | b'\'')
        })
        .map(|word| word.strip_suffix(b".").unwrap_or(word))
        .map(|word| word.strip_prefix(b"'").and_then(|it| it.strip_suffix(b"'")).unwrap_or(word))
        .filter(|word| !word.is_empty())
        .take(OPENING_WORDS)
        .peekable();
    let mut previous: &[u8] = b"";
    while let Some(word) = words.next() {
        // `0 failed`, `no error`, `"error": null`
        let is_denied = |next: &[u8]| {
            is_any(previous, &[b"0", b"no", b"without"])
                || is_any(next, &[b"0", b"null", b"none", b"false"])
                || is_empty_field(line, word)
        };
        let announces = ends_failure_phrase(previous, word)
            || is_failure_word(word) && !is_denied(words.peek().copied().unwrap_or_default());
        if announces && (previous.is_empty() || !is_quoted(word)) {
            return true;
        }
        previous = word;
    }
    false
}

fn is_failure_word(word: &[u8]) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&[u8]] = &[
        b"error", b"exception", b"traceback", b"fatal", b"failed", b"failure", b"invalid",
        b"denied", b"refused", b"forbidden", b"unauthorized", b"unexpected", b"unrecognized",
        b"cannot", b"can't", b"couldn't", b"unable",
    ];
    is_any(word, WORDS) || word.ends_with(b"Error") || word.ends_with(b"Exception")
}

fn ends_failure_phrase(previous: &[u8], word: &[u8]) -> bool {
    const PHRASES: &[(&[u8], &[&[u8]])] = &[
        (b"", &[b"usage", b"unknown"]),
        (b"no", &[b"such", b"match", b"matches", b"results", b"files"]),
        (b"not", &[b"found", b"exist", b"allowed", b"permitted"]),
        (b"could", &[b"not"]),
        (b"timed", &[b"out"]),
        (b"ok", &[b"false"]),
        (b"success", &[b"false"]),
    ];
    PHRASES.iter().any(|(first, ends)| first.eq_ignore_ascii_case(previous) && is_any(word, ends))
}

fn is_any(word: &[u8], of: &[&[u8]]) -> bool {
    of.iter().any(|it| it.eq_ignore_ascii_case(word))
}

/// `"error": ""` and `"failed": []`.
fn is_empty_field(line: &[u8], word: &[u8]) -> bool {
    let after = memchr::memmem::find(line, word).and_then(|at| line.get(at..)?.get(word.len()..));
    let value = after.and_then(|it| it.get(1..)?.strip_prefix(b":")).map(<[u8]>::trim_ascii_start);
    matches!(
        value,
        Some([b'"', b'"', ..] | [b'\'', b'\'', ..] | [b'[', b']', ..] | [b'{', b'}', ..])
    )
}
