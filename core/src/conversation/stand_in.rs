//! The texts that stand in for results and steps, and the transcripts that they point to.

use std::fmt::Write;
use std::sync::Arc;

use super::cache::Cache;
use super::entry::{Entry, EntryKind, UserForm};
use super::history::History;
use super::layout::{Fold, Shown};
use super::notes;
use super::result::ResultEntry;
use super::setup::RequestRules;
use crate::content::text_of;
use crate::preview::{READ_SAVED_OUTPUT, key_terms};
use crate::store::output_name;
use crate::text::{first_chars, label};

/// A pointer keeps so many characters of its result's ids and names,
const POINTER_TERM_CHARS: usize = 400;
/// but no more than one part in this many of the result.
const POINTER_TERM_PARTS: usize = 6;
/// The note for folded steps keeps so many,
const FOLD_TERM_CHARS: u64 = 4_000;
/// but no more than a character for so many tokens of the window, which takes about 3% of it.
const FOLD_TERM_PARTS: u64 = 16;
/// They are chosen from so many times as much text.
const FOLD_TERM_CHOICE: usize = 16;
/// A longer result is saved by itself, so a transcript only names it.
const MAX_INLINE_BYTES: usize = 1_000;

/// By the last fold's key, and their length.
static FOLD_TERMS: Cache<(String, usize), Arc<str>> = Cache::new();

/// The name under which `result` is to be found when it is `shown` so.
pub(super) fn saved_name(result: &ResultEntry, shown: Shown) -> &str {
    if shown == Shown::Pointer { &result.name } else { &result.text_name }
}

/// What stands in for `result`, unless it is shown whole. All of it is at `path`, if anywhere.
pub(super) fn for_result(
    rules: &RequestRules,
    history: &History,
    result: &ResultEntry,
    shown: Shown,
    path: Option<String>,
) -> Option<String> {
    match shown {
        Shown::Preview(cut) => Some(result.preview(rules, cut, path)?.to_string()),
        Shown::SameAs(other) => {
            let other = history.entries[other].result()?;
            Some(notes::same_as(rules.reader(), path.as_deref(), &other.id))
        }
        Shown::Pointer => Some(notes::pointer(rules.reader(), path.as_deref(), &terms_of(result))),
        Shown::Whole | Shown::Folded | Shown::Dropped => None,
    }
}

/// The note for `folds[last]` and the folds before it.
pub(super) fn for_folds(
    rules: &RequestRules,
    history: &History,
    folds: &[Fold],
    last: usize,
    path: Option<&str>,
) -> String {
    let share = rules.limits.tokens.map_or(FOLD_TERM_CHARS, |window| window / FOLD_TERM_PARTS);
    let chars = share.min(FOLD_TERM_CHARS).try_into().unwrap_or_default();
    let terms = FOLD_TERMS.get_or((folds[last].terms_key.clone(), chars), || {
        (terms_of_folds(history, folds, last, chars).into(), chars)
    });
    notes::folded(rules.reader(), path, &terms)
}

fn terms_of_folds(history: &History, folds: &[Fold], last: usize, chars: usize) -> String {
    // What the latest steps held is the likeliest to be needed.
    let steps = chain(folds, last).flat_map(|fold| fold.steps.iter().rev());
    let mut held = String::new();
    for entry in steps.flat_map(|&step| history.step_entries(step)) {
        let _ = match &entry.kind {
            EntryKind::Call { call, .. } => {
                writeln!(held, "{}", first_chars(&call.args_text(), chars))
            }
            EntryKind::Result(result) if result.text().len() <= POINTER_TERM_CHARS => {
                writeln!(held, "{}", result.text())
            }
            EntryKind::Result(result) => writeln!(held, "{}", result.key_terms(POINTER_TERM_CHARS)),
            _ => continue,
        };
        if held.len() > chars.saturating_mul(FOLD_TERM_CHOICE) {
            break;
        }
    }
    key_terms(&held, chars)
}

fn terms_of(result: &ResultEntry) -> Arc<str> {
    result.key_terms(POINTER_TERM_CHARS.min(result.text().len() / POINTER_TERM_PARTS))
}

/// `folds[last]`, and then each fold before it.
fn chain(folds: &[Fold], last: usize) -> impl Iterator<Item = &Fold> {
    std::iter::successors(folds.get(last), |fold| folds.get(fold.previous?))
}

/// For each step after the fold `previous`, or from the start, the name of a fold that ends there.
pub(super) fn fold_names<'a>(
    history: &'a History,
    previous: Option<&Fold>,
) -> impl Iterator<Item = (usize, String)> + use<'a> {
    let first = previous.map_or(0, |fold| fold.last_step().saturating_add(1));
    let mut name = previous.map(|fold| fold.name.clone());
    // What a page holds depends on the limits.
    let name_of = |it: &ResultEntry| {
        Some(if it.tool() == READ_SAVED_OUTPUT { String::new() } else { it.name.clone() })
    };
    (first..history.latest()).filter(|&step| history.step(step).has_calls).map(move |step| {
        let text = transcript(history, &[step], name.as_deref(), name_of);
        (step, name.insert(output_name(&text)).clone())
    })
}

/// Whether it goes with its step. What a user or the system said stays, as does media.
pub(super) fn is_folded_with_step(entry: &Entry) -> bool {
    match &entry.kind {
        EntryKind::User(user) => matches!(user.form, UserForm::Note | UserForm::Pointer),
        EntryKind::Other(_) => false,
        _ => true,
    }
}

pub(super) fn is_saved_by_itself(result: &ResultEntry) -> bool {
    result.has_media || result.text().len() > MAX_INLINE_BYTES
}

/// The text of `steps`. `earlier` is the path of the transcript before it. Where `path_of` gives a
/// path for a result, that stands in its place, so that no text is written twice.
pub(super) fn transcript(
    history: &History,
    steps: &[usize],
    earlier: Option<&str>,
    mut path_of: impl FnMut(&ResultEntry) -> Option<String>,
) -> String {
    let mut text = earlier.map(notes::earlier_steps).unwrap_or_default();
    let entries = steps.iter().flat_map(|&step| history.step_entries(step));
    for entry in entries.filter(|entry| is_folded_with_step(entry)) {
        let (title, body) = match &entry.kind {
            EntryKind::Text(content) => ("said".to_owned(), text_of(content)),
            EntryKind::Thinking(thinking) => ("thought".to_owned(), text_of(&thinking.content)),
            EntryKind::Call { call, .. } => {
                (format!("called {}", label(&call.name)), call.args_text())
            }
            EntryKind::Result(result) => {
                let saved = path_of(result).map(|path| notes::saved_at(&path).into());
                (
                    format!("got from {}", label(result.tool())),
                    saved.unwrap_or_else(|| result.text().into()),
                )
            }
            _ => continue,
        };
        let _ = writeln!(text, "[You {title}]\n{body}\n");
    }
    text
}
