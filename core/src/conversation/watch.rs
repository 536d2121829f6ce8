//! Watches a reply while it streams, for a part that becomes a loop.

use serde::Serialize;

use super::Conversation;
use crate::call::runaway::RepetitionWatch;
use crate::event::{Event, EventKind, ReplyPart};
use crate::options::Runaway;

/// A part of a reply has become a loop.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Looped {
    pub event: Event,
    /// The caller is to hang up, and end the reply as one that hit its cap.
    pub ends: bool,
}

#[derive(Debug, Default)]
pub(super) struct ReplyWatch {
    /// The part that is being written, with its call's id. One that is interrupted starts anew.
    current: Option<(ReplyPart, String, RepetitionWatch)>,
    told: Vec<ReplyPart>,
}

impl Conversation {
    /// Takes the next piece of the reply to the last request. `tool` and `id` are those of a call.
    /// Each kind of part is told once.
    pub fn hear(&mut self, part: ReplyPart, piece: &str, tool: &str, id: &str) -> Option<Looped> {
        let ReplyWatch { current, told } = &mut self.watch;
        if piece.is_empty() || told.contains(&part) {
            return None;
        }
        current.take_if(|(known, known_id, _)| *known != part || known_id != id);
        let (.., watch) = current.get_or_insert_with(|| (part, id.into(), RepetitionWatch::new()));
        watch.push(piece).then(|| {
            told.push(part);
            let ends = match self.setup.settings.runaway {
                Runaway::All => true,
                Runaway::Text => part != ReplyPart::Call,
                Runaway::None => false,
            };
            let event = Event::new(EventKind::RunawayText { part }, tool, id);
            Looped { event, ends: ends && !self.setup.observes() }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::{Host, Setup};
    use crate::{Naming, Options};

    /// Whether each loop that is told ends the reply.
    fn ends(options: &serde_json::Value, pieces: &[(ReplyPart, &str)]) -> Vec<bool> {
        let options = Options::from_json(options, Naming::Snake).unwrap();
        let setup = Setup::new(options, Naming::Snake, Host::KeepsEdits, false).unwrap();
        let mut conversation = Conversation::new(&setup);
        let heard = pieces.iter().cycle().take(1_000).filter_map(|&(part, id)| {
            conversation.hear(part, "I will now check the log once more. ", "", id)
        });
        heard.map(|looped| looped.ends).collect()
    }

    #[test]
    fn the_options_say_which_loops_end_a_reply() {
        for (options, text, call) in [
            (serde_json::json!({}), true, false),
            (serde_json::json!({ "runaway": "all" }), true, true),
            (serde_json::json!({ "runaway": "none" }), false, false),
            (serde_json::json!({ "runaway": "all", "observe": true }), false, false),
        ] {
            assert_eq!(ends(&options, &[(ReplyPart::Text, "")]), [text]);
            assert_eq!(ends(&options, &[(ReplyPart::Thinking, "")]), [text]);
            assert_eq!(ends(&options, &[(ReplyPart::Call, "a")]), [call]);
        }
    }

    #[test]
    fn calls_that_resemble_each_other_are_no_loop() {
        let calls = [(ReplyPart::Call, "a"), (ReplyPart::Call, "b")];
        assert!(ends(&serde_json::json!({}), &calls).is_empty());
    }
}
