//! What a reply has said so far, in any format, and whether it has become a loop.

use serde_json::Value;

use crate::call::runaway::RepetitionWatch;
use crate::conversation::{Call, Reply};
use crate::event::{Event, EventKind, ReplyPart};
use crate::window::likely_tokens;

#[derive(Debug, Default)]
pub(super) struct Heard {
    /// With only the start of its text, and its last call, which is all that a cap can cut.
    reply: Reply,
    is_finished: bool,
    /// The part that is being written. A text that another part interrupts starts anew.
    watch: Option<(ReplyPart, RepetitionWatch)>,
    /// The parts that became loops, in order, each with its event.
    loops: Vec<(ReplyPart, Event)>,
    bytes: usize,
    likely_tokens: u64,
}

impl Heard {
    /// `piece` counts only if it is a string, here and below.
    pub(super) fn text(&mut self, piece: &Value) {
        let piece = self.hear(ReplyPart::Text, piece);
        if self.reply.text.is_empty() {
            piece.trim().clone_into(&mut self.reply.text);
        }
    }

    pub(super) fn thinking(&mut self, piece: &Value) {
        self.hear(ReplyPart::Thinking, piece);
    }

    /// Begins a call.
    pub(super) fn call(&mut self, id: &Value, name: &Value) {
        let [id, name] = [id, name].map(|text| text.as_str().unwrap_or_default().to_owned());
        self.reply.calls = vec![Call { id, name, args: "".into(), ..Call::default() }];
        self.watch = None;
    }

    pub(super) fn args(&mut self, piece: &Value) {
        let piece = self.hear(ReplyPart::Call, piece);
        if let [Call { args: Value::String(args), .. }] = &mut *self.reply.calls {
            args.push_str(piece);
        }
    }

    pub(super) fn used(&mut self, output_tokens: Option<u64>) {
        self.reply.output_tokens = output_tokens.or(self.reply.output_tokens);
    }

    pub(super) const fn finished(&mut self, hit_cap: bool) {
        (self.is_finished, self.reply.hit_cap) = (true, hit_cap);
    }

    fn hear<'a>(&mut self, part: ReplyPart, piece: &'a Value) -> &'a str {
        let Some(piece) = piece.as_str().filter(|piece| !piece.is_empty()) else { return "" };
        self.bytes = self.bytes.saturating_add(piece.len());
        self.likely_tokens = self.likely_tokens.saturating_add(likely_tokens(piece));
        self.watch.take_if(|(watched, _)| *watched != part);
        let (_, watch) = self.watch.get_or_insert_with(|| (part, RepetitionWatch::new()));
        if watch.push(piece) && self.loops.iter().all(|(known, _)| *known != part) {
            let call = self.reply.calls.last().filter(|_| part == ReplyPart::Call);
            let (name, id) = call.map_or(("", ""), |call| (&call.name, &call.id));
            self.loops.push((part, Event::new(EventKind::RunawayText { part }, name, id)));
        }
        piece
    }

    pub(super) const fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub(super) fn loops(&self) -> &[(ReplyPart, Event)] {
        &self.loops
    }

    /// The size of its text, thinking and arguments.
    pub(super) const fn bytes(&self) -> usize {
        self.bytes
    }

    /// As reported, or else as estimated.
    pub(super) fn output_tokens(&self) -> u64 {
        self.reply.output_tokens.unwrap_or(self.likely_tokens)
    }

    /// The `cut_off` event, if it is due for a request that carried `cap`.
    pub(super) fn cut_event(&mut self, cap: Option<u64>) -> Option<Event> {
        self.reply.cap = cap;
        self.reply.cut_event()
    }
}
