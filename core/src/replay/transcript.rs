//! Rebuilds the history that an agent sent from its transcript, as a request to Anthropic's Messages.
//! All JSON here is text, so that arguments stay exactly as they were recorded.

use serde_json::json;

use crate::wire::Json;

/// A reply, and what follows it before the next. Each is a list of content blocks.
#[derive(Default)]
pub(super) struct TranscriptStep {
    pub(super) reply: Vec<String>,
    pub(super) results: Vec<String>,
    pub(super) user: Vec<String>,
    pub(super) system: Vec<String>,
}

/// A history at its longest, just before it was compacted, rewound or left.
pub(super) struct Stretch {
    pub(super) body: String,
    /// The line on which it began.
    pub(super) line: u64,
    /// It is the conversation's last, so the next stretch begins another.
    pub(super) is_last: bool,
}

#[derive(Default)]
pub(super) struct Transcript {
    pub(super) model: String,
    pub(super) system: Option<String>,
    pub(super) tools: Option<String>,
    /// The line that is being read.
    pub(super) line: u64,
    /// Those that are yet to be replayed.
    pub(super) finished: Vec<Stretch>,
    first_line: u64,
    steps: Vec<TranscriptStep>,
}

impl Transcript {
    pub(super) const fn step_count(&self) -> usize {
        self.steps.len()
    }

    pub(super) fn begin_step(&mut self) {
        self.first_line = if self.steps.is_empty() { self.line } else { self.first_line };
        self.steps.push(TranscriptStep::default());
    }

    /// The latest step. The first has no reply.
    pub(super) fn step(&mut self) -> &mut TranscriptStep {
        if self.steps.is_empty() {
            self.begin_step();
        }
        let latest = self.steps.len().saturating_sub(1);
        &mut self.steps[latest]
    }

    /// The conversation goes on from its first `steps`, without what the user said after them.
    pub(super) fn rewind(&mut self, steps: usize) {
        self.finish(false);
        self.steps.truncate(steps);
        if let Some(step) = self.steps.last_mut() {
            step.user.clear();
        }
    }

    /// The conversation is over.
    pub(super) fn end(&mut self) {
        self.finish(true);
        self.steps.clear();
    }

    fn finish(&mut self, is_last: bool) {
        // A reply that nothing follows was never sent back.
        let is_followed = |step: &TranscriptStep| !step.results.is_empty() || !step.user.is_empty();
        let sent = self.steps.iter().rposition(is_followed).map_or(0, |at| at.saturating_add(1));
        let messages = self.steps[..sent].iter().flat_map(|step| {
            let user = [&step.results[..], &step.user].concat();
            [
                message("assistant", &step.reply),
                message("user", &user),
                message("system", &step.system),
            ]
        });
        let messages = messages.flatten().collect::<Vec<_>>().join(",");
        let [system, tools] = [&self.system, &self.tools].map(|it| it.as_deref().unwrap_or("null"));
        let model = json!(self.model);
        let body = format!(
            r#"{{"model":{model},"system":{system},"tools":{tools},"messages":[{messages}]}}"#
        );
        self.finished.push(Stretch { body, line: self.first_line, is_last });
    }
}

fn message(role: &str, blocks: &[String]) -> Option<String> {
    (!blocks.is_empty()).then(|| format!(r#"{{"role":"{role}","content":[{}]}}"#, blocks.join(",")))
}

pub(super) fn text_block(text: &str) -> String {
    json!({ "type": "text", "text": text }).to_string()
}

/// The value at `key`, as it was written.
pub(super) fn source_at(holder: &Json<'_>, key: &str) -> Option<String> {
    holder.get(key).map(|value| value.source().to_owned())
}
