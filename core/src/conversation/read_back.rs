//! Answers `read_saved_output` from the history, which holds every output whole.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::cache::Cache;
use super::history::History;
use super::layout::{Fold, RequestLayout};
use super::result::ResultEntry;
use super::setup::RequestRules;
use super::stand_in::{fold_names, transcript};
use crate::preview::PreviewRules;
use crate::step::Plan;
use crate::store::{read_text, requested_name};

/// By the arguments, which hold the output's name.
static PAGES: Cache<(String, PreviewRules), Arc<str>> = Cache::new();

/// A page of a saved output.
pub(super) struct HistoryPage<'a> {
    pub(super) text: Arc<str>,
    /// The result that was asked for, if it has media.
    with_media: Option<&'a ResultEntry>,
}

impl HistoryPage<'_> {
    /// As a result's output, with the media of the result that was read.
    pub(super) fn into_output(self) -> Value {
        match self.with_media {
            Some(result) if result.text().is_empty() => result.own.output.clone(),
            Some(it) => {
                Plan::default().carry_out(&it.own.output, Some(&self.text)).output.into_owned()
            }
            None => (*self.text).into(),
        }
    }
}

/// The page that `args` ask for, if the steps in `layout` hold that output.
pub(super) fn read<'a>(
    rules: &RequestRules,
    history: &'a History,
    layout: &RequestLayout,
    args: &Value,
) -> Option<HistoryPage<'a>> {
    let name = requested_name(args)?;
    let mut results =
        history.entries[..layout.shown.len()].iter().rev().filter_map(|it| it.result());
    let result = results.find(|result| result.name == name || result.text_name == name);
    let fold_end = if result.is_none() { Some(fold_end(history, layout, &name)?) } else { None };
    let rules = &rules.settings.preview;
    let text = PAGES.get_or((args.to_string(), rules.clone()), || {
        let folded = || fold_end.map(|last| whole_transcript(history, last).into());
        let whole: Option<Cow<'_, str>> = result.map(|it| it.text().into()).or_else(folded);
        let page = read_text(rules, args, Ok(whole.as_deref()));
        let bytes = page.len();
        (page.into(), bytes)
    });
    Some(HistoryPage { text, with_media: result.filter(|it| it.has_media && it.name == name) })
}

/// The last step of the fold of this `name`. An earlier request may have shown it under other limits.
fn fold_end(history: &History, layout: &RequestLayout, name: &str) -> Option<usize> {
    let mut earlier = fold_names(history, None).take_while(|(step, _)| *step < layout.steps);
    let current = layout.folds.iter().find(|fold| fold.name == name);
    current.map(Fold::last_step).or_else(|| Some(earlier.find(|it| it.1 == name)?.0))
}

/// The steps through `last`, with their results in place, so that one search finds anything.
fn whole_transcript(history: &History, last: usize) -> String {
    let steps: Vec<_> = (0..=last).filter(|&step| history.step(step).has_calls).collect();
    transcript(history, &steps, None, |result| result.has_media.then(|| result.name.clone()))
}
