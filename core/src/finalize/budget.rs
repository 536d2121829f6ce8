//! Which results are too long, alone or together.

use crate::offload::Cut;
use crate::settings::Settings;

/// A result's text, and how many calls of the step get it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Size {
    pub(super) chars: usize,
    pub(super) copies: usize,
    pub(super) is_digested: bool,
    pub(super) from_read_tool: bool,
}

impl Size {
    const fn total(self) -> usize {
        self.chars.saturating_mul(self.copies)
    }
}

impl Settings {
    /// The cut for a result that is judged on its own.
    #[must_use]
    pub fn cut_alone(&self, chars: usize) -> Option<Cut> {
        (chars > self.max_chars()).then(|| self.cut(chars, usize::MAX))
    }

    /// The cut for the next result of a step that has `spent` so much, which it then adds to.
    pub(super) fn cut_next(&self, size: Size, spent: &mut usize) -> Option<Cut> {
        let chars = size.chars;
        let room = self.max_step_chars.saturating_sub(*spent).max(self.preview_chars());
        let is_over = chars > room.min(self.max_chars()) && !self.is_preview(size);
        let cut = is_over.then(|| self.cut(chars, room));
        *spent = spent.saturating_add(if cut.is_some() { self.preview_chars() } else { chars });
        cut
    }

    /// The cuts for a whole step: the largest first, until the rest leave room for their previews.
    pub(super) fn cut_step(&self, sizes: &[Size]) -> Vec<(usize, Cut)> {
        let mut whole = sizes.iter().map(|size| size.total()).fold(0, usize::saturating_add);
        if whole <= self.max_step_chars.min(self.max_chars()) {
            return Vec::new();
        }
        let may_cut = |size: &Size| {
            let shortest = self.offload.header_chars(size.from_read_tool).min(self.max_chars());
            size.copies > 0 && size.chars > shortest && !self.is_preview(*size)
        };
        let mut largest_first: Vec<_> =
            sizes.iter().enumerate().filter(|it| may_cut(it.1)).collect();
        largest_first.sort_by_key(|(_, size)| std::cmp::Reverse(size.chars));

        let (mut cut, mut previews) = (Vec::new(), 0);
        let room = |whole, previews| match self.max_step_chars.checked_sub(whole) {
            Some(spare) => spare.checked_div(previews).unwrap_or(usize::MAX),
            None => 0,
        };
        for (index, size) in largest_first {
            let room = room(whole, previews);
            let fits = room >= self.preview_chars() || size.chars <= room;
            if fits && size.chars <= self.max_chars() {
                break;
            }
            whole = whole.saturating_sub(size.total());
            previews = size.copies.saturating_add(previews);
            cut.push((index, size.chars));
        }
        let room = room(whole, previews);
        cut.into_iter().map(|(index, chars)| (index, self.cut(chars, room))).collect()
    }

    fn cut(&self, chars: usize, room: usize) -> Cut {
        let passes_alone = chars <= self.max_chars();
        // A limit with little room beside the header is not meant for the preview.
        let limit_holds = self.max_chars() / 2 >= self.offload.header_chars(false);
        let has_bound = passes_alone || room < self.max_chars() || limit_holds;
        Cut {
            chars,
            room: has_bound.then_some(room.min(chars).min(self.max_chars())),
            step_limit: passes_alone.then_some(self.max_step_chars),
            step_began: None,
        }
    }

    /// A replayed preview is left alone, even under a limit that is shorter than its header.
    fn is_preview(&self, size: Size) -> bool {
        size.is_digested && size.chars <= self.preview_chars().saturating_mul(2)
    }

    fn preview_chars(&self) -> usize {
        let rules = &self.offload;
        rules.head_chars.saturating_add(rules.tail_chars).saturating_add(rules.header_chars(true))
    }
}
