//! Which results are too long, alone or together.

use std::sync::LazyLock;

use super::reminder::split_reminder;
use crate::offload::{Cut, SavedOutputTool, own_preview};
use crate::settings::{MAX_CHARS, Settings};
use crate::text::{SLICE_CHARS, first_chars};
use crate::window::chars_in;

static PAGING_TOOL: LazyLock<String> = LazyLock::new(|| SavedOutputTool::new().read_tool.name);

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
    /// The cut for a result that is judged on its own.
    #[must_use]
    pub fn cut_alone(&self, chars: usize) -> Option<Cut> {
        self.cut_if_over(Size { chars, ..self.size_for("") })
    }

    /// The limits of a result of `tool`, before its text is known.
    pub(super) fn size_for(&self, tool: &str) -> Size {
        let own_limit = self.repeats.tools.get(tool).and_then(|tool| tool.max_chars);
        let limit = own_limit.unwrap_or(self.max_chars());
        let rules = &self.offload;
        let ends = rules.head_chars.saturating_add(rules.tail_chars);
        let without_focus = ends.saturating_add(rules.header_chars(true));
        let size = Size {
            limit,
            step_limit: self.max_step_chars,
            preview: without_focus.saturating_add(rules.focus_chars).min(limit).max(without_focus),
            least_preview: without_focus,
            has_own_limit: own_limit.is_some(),
            from_read_tool: tool == rules.read_tool.name,
            is_page: tool == PAGING_TOOL.as_str(),
            ..Size::default()
        };
        self.with_room_for_own_limit(size)
    }

    /// `size` with the limits that suit the window, for text that starts with `sample`.
    pub(super) fn weighed(&self, mut size: Size, sample: &str) -> Size {
        let [_, own, _] = split_reminder(self, sample);
        size.may_be_preview |= own_preview(own).is_some();
        let Some(window) = self.offload.window else { return size };
        let sample = first_chars(sample, SLICE_CHARS);
        let share = |tokens| chars_in(tokens, sample).max(1);
        if !size.has_own_limit && !self.has_max_chars {
            size.limit = size.limit.min(share(window.result_tokens()));
        }
        if !self.has_max_step_chars {
            size.step_limit = size.step_limit.min(share(window.step_tokens()));
        }
        let header = self.offload.header_chars(size.from_read_tool);
        if let Some(tokens) = self.offload.preview_tokens {
            size.preview = size.preview.min(share(tokens).max(header));
            size.least_preview = size.least_preview.min(size.preview);
        }
        self.with_room_for_own_limit(size)
    }

    /// A tool's own limit was given, so a step's default one does not overrule it.
    fn with_room_for_own_limit(&self, size: Size) -> Size {
        let stands = size.has_own_limit && !self.has_max_step_chars;
        Size { step_limit: size.step_limit.max(if stands { size.limit } else { 0 }), ..size }
    }

    pub(super) fn cut_if_over(&self, size: Size) -> Option<Cut> {
        let is_over = size.chars > size.limit && !self.is_exempt(size, &mut Spent::default());
        is_over.then(|| self.cut(size, usize::MAX))
    }

    /// The cut for the next result of a step that has `spent` so much, which it then adds to.
    pub(super) fn cut_next(&self, size: Size, spent: &mut Spent) -> Option<Cut> {
        let left = self.max_step_chars.saturating_sub(spent.all);
        let room = self.chars_for(size, left).max(size.least_preview);
        let is_over = !self.is_exempt(size, spent) && size.chars > room.min(size.limit);
        let shown = if is_over { size.preview.min(room) } else { size.chars };
        spent.all = spent.all.saturating_add(self.cost(size, shown));
        is_over.then(|| self.cut(size, room))
    }

    /// The cuts for a whole step: those over their own limit, and then the largest, until the rest
    /// leave room for their previews.
    pub(super) fn cut_step(&self, sizes: &[Size]) -> Vec<(usize, Cut)> {
        let total = |size: Size| self.cost(size, size.chars).saturating_mul(size.copies);
        let mut whole = sizes.iter().copied().map(total).fold(0, usize::saturating_add);
        let mut spent = Spent::default();
        let may_cut = |&(_, size): &(usize, Size)| {
            let shortest = self.offload.header_chars(size.from_read_tool).min(size.limit);
            !self.is_exempt(size, &mut spent) && size.copies > 0 && size.chars > shortest
        };
        let mut in_order: Vec<_> = sizes.iter().copied().enumerate().filter(may_cut).collect();
        in_order.sort_by_key(|&(_, size)| {
            std::cmp::Reverse((size.chars > size.limit, self.cost(size, size.chars)))
        });

        let (mut cut, mut previews) = (Vec::new(), 0);
        let room = |size, whole, previews| match self.max_step_chars.checked_sub(whole) {
            Some(spare) => self.chars_for(size, spare).checked_div(previews).unwrap_or(usize::MAX),
            None => 0,
        };
        for (index, size) in in_order {
            let fits = room(size, whole, previews) >= size.least_preview.min(size.chars);
            if fits && size.chars <= size.limit {
                break;
            }
            whole = whole.saturating_sub(total(size));
            previews = size.copies.saturating_add(previews);
            cut.push((index, size));
        }
        let with_room = |(index, size)| (index, self.cut(size, room(size, whole, previews)));
        cut.into_iter().map(with_room).collect()
    }

    fn cut(&self, size: Size, room: usize) -> Cut {
        let Size { chars, limit, .. } = size;
        let passes_alone = chars <= limit;
        let header = self.offload.header_chars(false);
        // A limit with little room beside the header is for the text alone. A preview's ends have
        // given way to `max_chars` already, but not to a lower limit.
        let room = if passes_alone || room < limit || limit / 2 >= header {
            Some(room.min(chars).min(limit))
        } else {
            (limit < self.max_chars()).then(|| header.saturating_add(limit))
        };
        let step_limit = passes_alone.then_some(size.step_limit);
        Cut { chars, limit, room, step_limit, step_began: None }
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
