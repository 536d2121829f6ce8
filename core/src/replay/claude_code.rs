//! Claude Code's transcripts: `~/.claude/projects/PROJECT/SESSION.jsonl`, and a file for each subagent.
//! A line holds one block of a reply, or a user's message, and names the line before it.

use std::collections::HashMap;

use super::transcript::{Transcript, source_at, text_block};
use crate::wire::Json;

/// The model of a message that Claude Code made up, such as the report of an API error.
const NO_MODEL: &str = "<synthetic>";

#[derive(Default)]
pub(super) struct ClaudeCode {
    reply_id: String,
    /// How many steps there were after each line, by its `uuid`.
    steps_after: HashMap<String, usize>,
    /// Whether the file is a subagent's. Early versions mixed their lines into the parent's file.
    is_sidechain: Option<bool>,
}

impl ClaudeCode {
    pub(super) fn read(&mut self, line: &Json<'_>, transcript: &mut Transcript) {
        if let Some(shape) = line.get("shape").filter(|shape| !shape.list("tools").is_empty()) {
            (transcript.system, transcript.tools) =
                (source_at(shape, "system"), source_at(shape, "tools"));
        }
        let is_sidechain = line.field("isSidechain") == true;
        let is_inlined =
            || is_sidechain && self.is_sidechain == Some(false) && !line.has("agentId");
        if !line.has("uuid") || is_inlined() {
            return;
        }
        self.is_sidechain = Some(is_sidechain);
        match (&*line.word("type"), line.get("message")) {
            ("assistant", Some(message)) => self.read_reply(message, transcript),
            ("user", Some(message)) => self.read_user(line, message, transcript),
            ("system", _) if line.word("subtype") == "compact_boundary" => {
                transcript.rewind(0);
                self.steps_after.clear();
            }
            ("attachment", _) => {
                for text in line.list("rendered").iter().map(|it| it.word("content")) {
                    let (step, role) = (transcript.step(), line.word("renderedRole"));
                    if role == "system" { &mut step.system } else { &mut step.user }
                        .push(text_block(&text));
                }
            }
            _ => {}
        }
        self.steps_after.insert(line.word("uuid").into(), transcript.step_count());
    }

    fn read_reply(&mut self, message: &Json<'_>, transcript: &mut Transcript) {
        if message.word("model") == NO_MODEL {
            return;
        }
        // A call's result may be written before the reply's next call is.
        let id = message.word("id");
        if id != self.reply_id || id.is_empty() {
            transcript.begin_step();
        }
        (self.reply_id, transcript.model) = (id.into(), message.word("model").into());
        transcript.step().reply.extend(blocks(message).into_iter().map(|(_, block)| block));
    }

    fn read_user(&mut self, line: &Json<'_>, message: &Json<'_>, transcript: &mut Transcript) {
        let blocks = blocks(message);
        // A result's parent is its call, which need not be the latest line.
        if blocks.iter().all(|(is_result, _)| !is_result) {
            if line
                .members()
                .any(|(_, key, parent)| key == "parentUuid" && parent.source() == "null")
            {
                transcript.end();
                self.steps_after.clear();
            } else if let Some(&steps) = self.steps_after.get(&*line.word("parentUuid"))
                && steps < transcript.step_count()
            {
                transcript.rewind(steps);
            }
        }
        for (is_result, block) in blocks {
            let step = transcript.step();
            if is_result { &mut step.results } else { &mut step.user }.push(block);
        }
    }
}

/// A message's blocks, each with whether it is a result.
fn blocks(message: &Json<'_>) -> Vec<(bool, String)> {
    let text = message.get("content").and_then(Json::string).map(|text| (false, text_block(&text)));
    let block = |it: &Json<'_>| (it.word("type") == "tool_result", it.source().to_owned());
    text.into_iter().chain(message.list("content").iter().map(block)).collect()
}
