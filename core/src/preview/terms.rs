//! Ranks the ids, names and numbers in a text by how likely a later call is to need them.
//!
//! A term scores by its kind, and more if a key such as `id` or `name` stands before it or it is
//! near either end of the text. Each further term like one already chosen scores less, so that one
//! column of a table does not take all the room.

use foldhash::HashMap;

use super::focus::float;
use super::name::output_names_in;
use crate::text::char_count;

const MAX_TERM_BYTES: usize = 80;
/// The name of a person or a thing, which may have spaces.
const MAX_NAME_BYTES: usize = 48;
/// A tool says what it did in so much of its output's start and end.
const END_BYTES: usize = 400;

/// How the keys end whose values name a record.
const NAMING_KEYS: &[&str] = &[
    "id", "name", "title", "key", "code", "sku", "sha", "email", "path", "file", "cursor", "token",
    "number",
];

const DOMAINS: &[&str] = &["com", "org", "net", "edu", "gov", "io"];

mod weight {
    /// `report.pdf`, `ada@example.com`
    pub(super) const FILE_OR_ADDRESS: f32 = 1.0;
    /// `ord_17`, `CS101`, a hash
    pub(super) const CODE: f32 = 0.9;
    /// `created_at`
    pub(super) const IDENTIFIER: f32 = 0.5;
    pub(super) const WHOLE_NUMBER: f32 = 0.45;
    /// `example.com`, `os.path.join(`, `utf-8`
    pub(super) const PLAIN_NAME: f32 = 0.3;
    pub(super) const DATE_OR_FRACTION: f32 = 0.25;
    /// Words, or a short number, that count only because a naming key stands before them.
    pub(super) const ONLY_NAMED: f32 = 0.25;

    pub(super) const AFTER_NAMING_KEY: f32 = 1.6;
    pub(super) const NEAR_AN_END: f32 = 1.5;
    /// What is left to a key, which any later result of the tool shows again.
    pub(super) const AS_KEY: f32 = 0.5;
    /// A term of this length costs twice what an empty one does.
    pub(super) const COSTLY_BYTES: f32 = 40.0;
    /// What each better term of the same kind and key adds to the divisor.
    pub(super) const ALIKE: f32 = 0.08;
    pub(super) const LEAST_SHOWN: f32 = 0.06;
}

/// The terms of a text, best first, each with its place.
pub(super) struct KeyTerms(Vec<(usize, String)>);

struct Term<'a> {
    text: &'a str,
    /// The key before it, or nothing.
    key: &'a str,
    kind: f32,
    at: usize,
    score: f32,
}

impl KeyTerms {
    pub(super) fn of(text: &str) -> Self {
        let mut best = HashMap::<&str, Term<'_>>::default();
        for_each_term(text, |term| match best.get_mut(term.text) {
            Some(known) if known.score < term.score => *known = Term { at: known.at, ..term },
            Some(_) => {}
            None => drop(best.insert(term.text, term)),
        });
        let best_first = |a: &Term<'_>, b: &Term<'_>| {
            b.score.total_cmp(&a.score).then((a.at, a.text).cmp(&(b.at, b.text)))
        };
        let mut terms: Vec<_> = best.into_values().collect();
        terms.sort_unstable_by(best_first);
        let mut better_terms = HashMap::<_, usize>::default();
        for term in &mut terms {
            let better = better_terms.entry((term.kind.to_bits(), term.key)).or_default();
            term.score /= 1.0 + weight::ALIKE * float(*better);
            *better = better.saturating_add(1);
        }
        terms.retain(|term| term.score >= weight::LEAST_SHOWN);
        terms.sort_unstable_by(best_first);
        Self(terms.iter().map(|term| (term.at, term.write())).collect())
    }

    /// The best that are not in `shown` and fit `chars`, in their order in the text.
    pub(super) fn write(&self, shown: &str, chars: usize) -> String {
        /// When less is left, the search for a term that fits ends.
        const SHORTEST: usize = 4;
        let (mut chosen, mut chars_left) = (Vec::new(), chars.saturating_add(1));
        for (at, term) in &self.0 {
            let value = term.rsplit('=').next().unwrap_or(term).trim_matches('\'');
            let is_longer_form = |(_, it): &(usize, &str)| {
                it.strip_prefix(term).is_some_and(|it| it.starts_with('.'))
            };
            match chars_left.checked_sub(char_count(term).saturating_add(1)) {
                Some(left) if !shown.contains(value) && !chosen.iter().any(is_longer_form) => {
                    chars_left = left;
                    chosen.push((*at, term.as_str()));
                }
                _ if chars_left <= SHORTEST => break,
                _ => {}
            }
        }
        chosen.sort_unstable();
        chosen.into_iter().map(|(_, term)| term).collect::<Vec<_>>().join(" ")
    }
}

impl Term<'_> {
    fn write(&self) -> String {
        if self.text.contains(' ') {
            format!("'{}'", self.text)
        } else if self.text.len() < 4 {
            // So short a number means nothing without its key.
            format!("{}={}", self.key, self.text)
        } else {
            self.text.to_owned()
        }
    }
}

pub(super) fn is_naming_key(key: &str) -> bool {
    NAMING_KEYS.iter().any(|end| {
        let Some((before, last)) = key.split_at_checked(key.len().saturating_sub(end.len())) else {
            return false;
        };
        // `userId`, `user_id` and `uuid`, but not `paid`.
        let is_own_word =
            !before.ends_with(char::is_lowercase) || last.starts_with(char::is_uppercase);
        last.eq_ignore_ascii_case(end) && (is_own_word || end.len() > 3 || key.ends_with("uid"))
    })
}

fn for_each_term<'a>(text: &'a str, mut visit: impl FnMut(Term<'a>)) {
    let (mut at, mut last_word) = (0_usize, "");
    while let Some(gap) = text[at..].find(char::is_alphanumeric) {
        let start = at.saturating_add(gap);
        let word = first_word(&text[start..]);
        let between = &text[at..start];
        at = start.saturating_add(word.len());
        let follows_key = matches!(between.trim_matches([' ', '"', '\'']), ":" | "=");
        let key = if follows_key && last_word.len() <= MAX_NAME_BYTES { last_word } else { "" };
        last_word = word;
        // What is left of an escape that could not be decoded.
        if between.ends_with('\\') && word.starts_with('u') && word.len() == "u00e9".len() {
            continue;
        }
        let is_named = is_naming_key(key);
        let is_near_end = start < END_BYTES || text.len().saturating_sub(at) < END_BYTES;
        let is_key = text[at..].starts_with("\":");
        let mut offer = |text: &'a str, kind: f32| {
            let boosts = [
                (is_named, weight::AFTER_NAMING_KEY),
                (is_near_end, weight::NEAR_AN_END),
                (is_key, weight::AS_KEY),
            ];
            let boost: f32 = boosts.iter().filter(|(holds, _)| *holds).map(|(_, it)| it).product();
            let score = kind * boost / (1.0 + float(text.len()) / weight::COSTLY_BYTES);
            visit(Term { text, key, kind, at: start, score });
        };
        if let Some(kind) = kind_of(word, &text[at..]) {
            offer(word, kind);
        } else if is_named && let Some(name) = name_at(&text[start..]) {
            offer(name, weight::ONLY_NAMED);
        }
    }
}

/// Letters and digits, with the marks that join them in a name, an address or a time.
fn first_word(text: &str) -> &str {
    let is_time = text.starts_with(|it: char| it.is_ascii_digit());
    let ends_word = |&(at, letter): &(usize, char)| {
        let joins_time = is_time
            && letter == ':'
            && text.as_bytes()[at..].get(1).is_some_and(u8::is_ascii_digit);
        !(letter.is_alphanumeric() || matches!(letter, '_' | '.' | '@' | '-') || joins_time)
    };
    let end = text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at);
    text[..end].trim_end_matches(|it: char| !it.is_alphanumeric())
}

/// The weight of a word that is a term by its own looks. `rest` follows it.
fn kind_of(word: &str, rest: &str) -> Option<f32> {
    if !(4..=MAX_TERM_BYTES).contains(&word.len()) || is_ours(word) {
        return None;
    }
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let extension = word.rsplit_once('.').map(|(_, end)| end).filter(|end| {
        (2..=5).contains(&end.len())
            && end.starts_with(|it: char| it.is_ascii_lowercase())
            && end.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    });
    // `16th`, `77-inch`, `utf-8`
    let letters = word.trim_matches(|it: char| it.is_ascii_digit() || it == '-');
    let is_measure = digits <= 2 && letters.bytes().skip(1).all(|it| it.is_ascii_lowercase());
    let kind = match extension {
        _ if word.contains('@') => weight::FILE_OR_ADDRESS,
        Some(end) if DOMAINS.contains(&end) || rest.starts_with(['(', '/']) => weight::PLAIN_NAME,
        Some(_) => weight::FILE_OR_ADDRESS,
        None if digits == word.len() => weight::WHOLE_NUMBER,
        None if word.bytes().all(|it| it.is_ascii_digit() || b"-.:TZ".contains(&it)) => {
            weight::DATE_OR_FRACTION
        }
        None if digits > 0 && word.is_ascii() && is_measure => weight::PLAIN_NAME,
        None if digits > 0 && word.is_ascii() => weight::CODE,
        None if word.contains('_') => weight::IDENTIFIER,
        None => return None,
    };
    Some(kind)
}

/// The short value that `text` begins with, if it is only words.
fn name_at(text: &str) -> Option<&str> {
    let is_part = |it: char| it.is_alphanumeric() || matches!(it, ' ' | '_' | '.' | '-');
    let (end, next) = text.char_indices().take(MAX_NAME_BYTES).find(|(_, it)| !is_part(*it))?;
    let name = text[..end].trim_end();
    let is_value = !matches!(name, "0" | "null" | "None" | "true" | "false") && !is_ours(name);
    (is_value && matches!(next, '"' | '\'' | ',' | '}' | '\r' | '\n')).then_some(name)
}

/// Text that imitates a preview must not get its claim into a line of ours.
fn is_ours(term: &str) -> bool {
    term.contains("output_path") || output_names_in(term).next().is_some()
}
