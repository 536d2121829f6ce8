//! A conversation's input as the bindings pass it. What cannot be read goes on as it is.

use serde::de::DeserializeOwned;

use super::{Conversation, Part, Reply, Ruling};
use crate::event::EventKind;

impl Conversation {
    /// [`Conversation::catch_up`], with each part and the facts as JSON text.
    pub fn catch_up_json(&mut self, unchanged: usize, messages: Vec<Vec<String>>, facts: &str) {
        let mut problems = Vec::new();
        let mut part = |json: String| {
            read("a part of a message", &json, &mut problems)
                .unwrap_or(Part::Other { content: json.into() })
        };
        let messages = messages.into_iter().map(|it| it.into_iter().map(&mut part).collect());
        let messages = messages.collect();
        let facts = read("the request", facts, &mut problems).unwrap_or_default();
        self.catch_up(unchanged, messages, facts);
        let latest = self.history.latest();
        self.events.extend(problems.into_iter().map(|problem| (latest, problem.into())));
    }

    /// [`Conversation::after_reply`], with the reply as JSON text.
    pub fn after_reply_json(&mut self, reply: &str) -> Ruling {
        let mut problems = Vec::new();
        let ruling =
            read::<Reply>("the reply", reply, &mut problems).map(|it| self.after_reply(&it));
        let events = problems.into_iter().map(Into::into).collect();
        ruling.unwrap_or(Ruling { events, ..Ruling::default() })
    }
}

fn read<T: DeserializeOwned>(what: &str, json: &str, problems: &mut Vec<EventKind>) -> Option<T> {
    let passed =
        |why| EventKind::PassedThrough { reason: format!("{what} could not be read: {why}") };
    serde_json::from_str(json).map_err(|why| problems.push(passed(why))).ok()
}
