//! Which results are too long, alone or together.

use super::reminder::split_reminder;
use crate::preview::{Cut, READ_SAVED_OUTPUT, header_chars, parse_preview};
use crate::settings::{MAX_CHARS, Settings};
use crate::text::first_chars;
use crate::window::Density;

/// How dense a text is in tokens is judged by so much of its start.
const SAMPLE_CHARS: usize = 1 << 18;
/// JSON shows a field's name within so much of its start.
const JSON_OPENING_CHARS: usize = 2_000;

/// A result's text, its limits, and how many calls of the step get it.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "unrelated facts")]
pub(super) struct Size {
    pub(super) chars: usize,
    pub(super) copies: usize,
    /// It carries a digest, or has the form of our previews.
    pub(super) may_be_preview: bool,
    /// Longer text is cut for its own size.
    pub(super) limit: usize,
    /// How much text like this a step may hold. Dense text uses the budget up sooner.
    step_limit: usize,
    /// About how long its preview would be.
    preview: usize,
    /// The same without its focus, for which no other result is cut.
    least_preview: usize,
    has_own_limit: bool,
    /// It is instructions, which are cut only if they cannot be sent.
    is_kept: bool,
    /// JSON is first written compactly, and may then fill all the space that it is given.
    may_be_json: bool,
    from_read_tool: bool,
    is_page: bool,
}

/// What the results of a step have used of its budget.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spent {
    all: usize,
    on_pages: usize,
}

impl Settings {
    /// The cut for a result of `tool` that is judged on its own. It has so many `chars` of `text`.
    pub(crate) fn cut_alone(&self, tool: &str, text: &str, chars: usize) -> Option<Cut> {
        let size = Size { chars, ..self.weighed(self.size_for(tool), text, None) };
        let is_over = chars > size.limit && !self.is_exempt(size, &mut Spent::default());
        is_over.then(|| self.cut(size, usize::MAX))
    }

    /// The cut for a result that has to come down to so many `chars`.
    pub(crate) fn cut_to(&self, chars: usize) -> Cut {
        Cut { limit: chars.min(self.max_chars), char_budget: Some(chars), step_limit: None }
    }

    /// Whether the caller has set a limit for the results of `tool`.
    pub(crate) fn has_given_limit(&self, tool: &str) -> bool {
        self.options.max_chars.is_some() || self.size_for(tool).has_own_limit
    }

    /// The limits of a result of `tool`, before its text is known.
    pub(super) fn size_for(&self, tool: &str) -> Size {
        let policy = self.repeats.tools.get(tool);
        let own_limit = policy.and_then(|policy| policy.max_chars);
        let is_kept = policy.is_some_and(|policy| policy.keep);
        let limit = own_limit.unwrap_or(if is_kept { usize::MAX } else { self.max_chars });
        let rules = &self.preview;
        let ends = rules.head_chars.saturating_add(rules.tail_chars);
        let without_focus = ends.saturating_add(self.header_chars(true));
        let size = Size {
            limit,
            step_limit: self.max_step_chars,
            preview: without_focus.saturating_add(rules.focus_chars).min(limit).max(without_focus),
            least_preview: without_focus,
            has_own_limit: own_limit.is_some(),
            is_kept,
            from_read_tool: tool == rules.reader.name,
            is_page: tool == READ_SAVED_OUTPUT,
            ..Size::default()
        };
        self.allowing_own_limit(size)
    }

    /// `size` with the limits that suit the window, for a result with this `text`. Limits that were
    /// given do not shrink. A caller that has counted the text gives its `density`.
    pub(super) fn weighed(&self, mut size: Size, text: &str, density: Option<Density>) -> Size {
        let sample = first_chars(text, SAMPLE_CHARS);
        let [_, own, _] = split_reminder(self, sample);
        size.may_be_preview |= parse_preview(own).is_some();
        size.may_be_json = first_chars(sample, JSON_OPENING_CHARS).contains("\":");
        let Some(window) = self.preview.window() else { return size };
        let density = density.unwrap_or_else(|| Density::of(self.preview.counter, sample));
        let share = |tokens| density.chars_in(tokens).max(1);
        if size.is_kept && !size.has_own_limit {
            size.limit = share(window.tokens());
        } else if !size.has_own_limit && self.options.max_chars.is_none() {
            size.limit = size.limit.min(share(window.result_tokens()));
        }
        if self.options.max_step_chars.is_none() {
            size.step_limit = size.step_limit.min(share(window.step_tokens()));
        }
        let header = self.header_chars(size.from_read_tool);
        if let Some(tokens) = self.preview.preview_tokens() {
            size.preview = size.preview.min(share(tokens).max(header));
            size.least_preview = size.least_preview.min(size.preview);
        }
        self.allowing_own_limit(size)
    }

    fn header_chars(&self, from_read_tool: bool) -> usize {
        header_chars(self.output_dir.path_chars(), from_read_tool)
    }

    /// A tool's own limit was given, so a step's default one does not overrule it.
    fn allowing_own_limit(&self, size: Size) -> Size {
        let stands = size.has_own_limit && self.options.max_step_chars.is_none();
        Size { step_limit: size.step_limit.max(if stands { size.limit } else { 0 }), ..size }
    }

    /// The cut for the next result of a step that has `spent` so much, which it then adds to.
    pub(super) fn cut_next(&self, size: Size, spent: &mut Spent) -> Option<Cut> {
        let left = self.max_step_chars.saturating_sub(spent.all);
        let chars_left = self.chars_for(size, left).max(size.least_preview);
        let is_over = size.chars > size.limit || size.chars > chars_left && self.gives_way(size);
        let cut = (!self.is_exempt(size, spent) && is_over).then(|| self.cut(size, chars_left));
        let most = if size.may_be_json { size.limit } else { size.preview };
        let shown = cut.map_or(size.chars, |cut| most.min(cut.char_budget.unwrap_or(most)));
        spent.all = spent.all.saturating_add(self.cost(size, shown));
        cut
    }

    /// The cuts for a whole step: those over their own limit, and then the largest, until the rest
    /// leave space for their previews.
    pub(super) fn cut_step(&self, sizes: &[Size]) -> Vec<(usize, Cut)> {
        let total = |size: Size| self.cost(size, size.chars).saturating_mul(size.copies);
        let mut whole = sizes.iter().copied().map(total).fold(0, usize::saturating_add);
        let mut spent = Spent::default();
        let may_cut = |&(_, size): &(usize, Size)| {
            let may_go = size.chars > size.limit || self.gives_way(size);
            !self.is_exempt(size, &mut spent) && size.copies > 0 && may_go
        };
        let mut in_order: Vec<_> = sizes.iter().copied().enumerate().filter(may_cut).collect();
        in_order.sort_by_key(|&(_, size)| {
            std::cmp::Reverse((size.chars > size.limit, self.cost(size, size.chars)))
        });

        let (mut cut, mut previews) = (Vec::new(), 0);
        let share = |size, whole, previews| match self.max_step_chars.checked_sub(whole) {
            Some(spare) => self.chars_for(size, spare).checked_div(previews).unwrap_or(usize::MAX),
            None => 0,
        };
        for (index, size) in in_order {
            let fits = share(size, whole, previews) >= size.least_preview.min(size.chars);
            if fits && size.chars <= size.limit {
                break;
            }
            whole = whole.saturating_sub(total(size));
            previews = size.copies.saturating_add(previews);
            cut.push((index, size));
        }
        let with_share = |(index, size)| (index, self.cut(size, share(size, whole, previews)));
        cut.into_iter().map(with_share).collect()
    }

    /// Whether a result within its own limit may be cut for its step's sake. A preview has to save
    /// half of it, and cannot be shorter than its header.
    fn gives_way(&self, size: Size) -> bool {
        !size.is_kept && size.chars / 2 > self.header_chars(false)
    }

    fn cut(&self, size: Size, chars_left: usize) -> Cut {
        let Size { chars, limit, .. } = size;
        let passes_alone = chars <= limit;
        let header = self.header_chars(false);
        let char_budget = if passes_alone && !size.is_page {
            Some(chars_left.min(chars / 2))
        } else if passes_alone || chars_left < limit || limit / 2 >= header {
            Some(chars_left.min(chars).min(limit))
        } else {
            // A limit with little space beside the header is for the text alone. A preview's ends
            // have given way to `max_chars` already, but not to a lower limit.
            (limit < self.max_chars).then(|| header.saturating_add(limit))
        };
        Cut { limit, char_budget, step_limit: passes_alone.then_some(size.step_limit) }
    }

    /// A preview is left alone, even under a limit that is shorter than its header. So is a page,
    /// unless the step's earlier pages have used its whole budget.
    fn is_exempt(&self, size: Size, spent: &mut Spent) -> bool {
        if size.is_page && size.chars <= size.limit.max(MAX_CHARS) {
            let before = spent.on_pages;
            spent.on_pages = before.saturating_add(self.cost(size, size.chars));
            return before <= self.max_step_chars;
        }
        size.may_be_preview && size.chars <= self.size_for("").preview.saturating_mul(2)
    }

    /// How much of the step's budget so many `chars` of a result take.
    fn cost(&self, size: Size, chars: usize) -> usize {
        scaled(chars, self.max_step_chars, size.step_limit)
    }

    /// The reverse of [`Settings::cost`].
    fn chars_for(&self, size: Size, cost: usize) -> usize {
        scaled(cost, size.step_limit, self.max_step_chars)
    }
}

fn scaled(value: usize, times: usize, per: usize) -> usize {
    let scaled = (value as u128).saturating_mul(times as u128).checked_div(per as u128);
    scaled.and_then(|scaled| scaled.try_into().ok()).unwrap_or(usize::MAX)
}
