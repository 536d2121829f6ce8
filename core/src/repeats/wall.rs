//! A wall is a failure that stays the same while the arguments change.

use foldhash::HashSet;
use twox_hash::XxHash3_64;

use super::answer::Answer;
use super::failure::opens_as_failure;
use super::key::Quotable;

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
    let (blanked, own_text) = (String::from_utf8_lossy(&blanked), String::from_utf8_lossy(text));
    let quoted: HashSet<_> = words(&arg_text).chain(words(&blanked)).collect();
    if is_error.is_none() && !opens_as_failure(text, |word| quoted.contains(word)) {
        return None;
    }
    let own_words: Vec<_> = words(&own_text).filter(|word| !quoted.contains(word)).collect();
    Some([exact, XxHash3_64::oneshot_with_seed(!seed, &own_words.join(&b' '))])
}

/// A word also ends where ASCII does, since some scripts put no spaces around a name.
fn words(text: &str) -> impl Iterator<Item = &[u8]> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    words.flat_map(|word| word.as_bytes().chunk_by(|a, b| a.is_ascii() == b.is_ascii()))
}
