//! Keeps count of what a request takes, entry by entry.

use super::entry::{EntryKind, UserForm};
use super::history::History;
use super::layout::Shown;
use super::notes;
use super::result::ResultEntry;
use super::setup::RequestRules;
use super::size::RequestSize;
use super::stand_in;
use crate::call::cap::ContextUsage;

/// Ratios are in thousandths.
const ONE: u64 = 1_000;
/// No tokenizer is further from our count than this. A report outside it is of another history,
/// or the sum of several prompts.
const PLAUSIBLE_RATIOS: std::ops::RangeInclusive<u64> = 450..=2_000;
/// Our count may be a little low, so for a cap it is raised by one part in this many.
const MARGIN_PARTS: u64 = 8;

#[derive(Debug)]
pub(super) struct Meter {
    /// One for each entry that has been measured.
    pub(super) sizes: Vec<RequestSize>,
    /// Their sum, with the system prompt, the tools and our notes.
    pub(super) total: RequestSize,
    /// The provider's tokens for a thousand of ours.
    ratio: u64,
    /// An earlier request's tokens by the provider's count and by ours, if later ones only add to it.
    pub(super) report: Option<(u64, u64)>,
}

impl Meter {
    pub(super) const fn new(preamble: RequestSize) -> Self {
        Self { sizes: Vec::new(), total: preamble, ratio: ONE, report: None }
    }

    pub(super) fn resize(&mut self, index: usize, size: RequestSize) {
        self.total = self.total.minus(self.sizes[index]).plus(size);
        self.sizes[index] = size;
    }

    /// Takes the provider's count of the request so far, from the history. Every process reads the
    /// same there, and so clears at the same places.
    pub(super) fn calibrate(&mut self, reported: u64) {
        let ratio = reported.saturating_mul(ONE).checked_div(self.total.tokens);
        if let Some(ratio) = ratio.filter(|ratio| PLAUSIBLE_RATIOS.contains(ratio)) {
            (self.ratio, self.report) = (ratio, Some((reported, self.total.tokens)));
        }
    }

    /// `size` as the provider would count it.
    pub(super) const fn calibrated(&self, size: RequestSize) -> RequestSize {
        RequestSize { tokens: size.tokens.saturating_mul(self.ratio) / ONE, ..size }
    }

    pub(super) fn usage(&self) -> ContextUsage {
        let tokens = self.total.tokens;
        let since = |(reported, then): (u64, u64)| Some((reported, tokens.checked_sub(then)?));
        let (used_context_tokens, tail) = self.report.and_then(since).unzip();
        let tail = tail.unwrap_or(tokens);
        let estimated_tail_tokens = Some(tail.saturating_add(tail / MARGIN_PARTS));
        ContextUsage { used_context_tokens, estimated_tail_tokens, ..ContextUsage::default() }
    }
}

/// What the entry at `index` takes when it is `shown` so.
pub(super) fn measure(
    rules: &RequestRules,
    history: &History,
    index: usize,
    shown: Shown,
) -> RequestSize {
    let counter = rules.token_counter;
    let own = match &history.entries[index].kind {
        _ if matches!(shown, Shown::Folded | Shown::Dropped) => return RequestSize::default(),
        EntryKind::Citations | EntryKind::Usage(_) | EntryKind::Pin => {
            return RequestSize::default();
        }
        EntryKind::User(user) if user.form == UserForm::Media && shown == Shown::Pointer => {
            RequestSize::of_text(counter, notes::CLEARED_MEDIA)
        }
        EntryKind::User(user) => {
            let reminder = user.plan.as_ref().and_then(|plan| plan.reminder.as_ref());
            let reminder = reminder.map(|it| RequestSize::of_text(counter, &it.text));
            RequestSize::of(counter, &user.content).plus(reminder.unwrap_or_default())
        }
        EntryKind::Text(content) | EntryKind::Compaction(content) | EntryKind::Other(content) => {
            RequestSize::of(counter, content)
        }
        EntryKind::Thinking(thinking) => RequestSize::of(counter, &thinking.content),
        EntryKind::Call { call, .. } => RequestSize::of_text(counter, &call.args_text())
            .plus(RequestSize::of_text(counter, &call.name)),
        EntryKind::Result(result) => measure_result(rules, history, result, shown),
    };
    own.plus(RequestSize::FRAME)
}

/// A result takes the same whether its reminder is in it or is yet to be added, so that a request
/// which goes through a second guard is cleared no further.
fn measure_result(
    rules: &RequestRules,
    history: &History,
    result: &ResultEntry,
    shown: Shown,
) -> RequestSize {
    let of_text = |text: &str| RequestSize::of_text(rules.token_counter, text);
    let path = || rules.planned_path(stand_in::saved_name(result, shown));
    let text = (shown != Shown::Whole)
        .then(|| stand_in::for_result(rules, history, result, shown, path()));
    let text = text.flatten();
    let own = match text {
        Some(pointer) if shown == Shown::Pointer => return of_text(&pointer),
        Some(_) if result.has_media => {
            return RequestSize::of(
                rules.token_counter,
                &result.edited(text.as_deref()).unwrap_or_default(),
            );
        }
        Some(text) => of_text(&text),
        None if result.has_media => RequestSize::of(rules.token_counter, &result.own.output),
        None => result.text_size(rules.token_counter),
    };
    if result.is_hosted() {
        return RequestSize { tokens: 0, ..own };
    }
    let separate = result.separate_reminder().map(|text| of_text(text).plus(RequestSize::FRAME));
    result.notes().map(of_text).chain(separate).sum::<RequestSize>().plus(own)
}
