//! kimi-code's transcripts: `~/.kimi-code/sessions/…/agents/AGENT/wire.jsonl`. A line is an event,
//! and those of type `context.*` change the history.

use serde_json::json;

use super::transcript::{Transcript, source_at, text_block};
use crate::wire::Json;

#[derive(Default)]
pub(super) struct KimiCode {
    /// What the person typed, which outlasts a compaction.
    prompts: Vec<String>,
    /// For each prompt that can be undone: the steps before it, and the blocks of earlier prompts.
    undo_points: Vec<(usize, usize)>,
}

impl KimiCode {
    pub(super) fn read(&mut self, line: &Json<'_>, transcript: &mut Transcript) {
        match (&*line.word("type"), line.get("message").or(line.get("event"))) {
            ("metadata" | "context.clear", _) => {
                transcript.end();
                *self = Self::default();
            }
            ("config.update" | "profile.bind", _) if line.has("systemPrompt") => {
                transcript.system = source_at(line, "systemPrompt");
            }
            ("llm.tools_snapshot", _) => transcript.tools = source_at(line, "tools"),
            ("llm.request", _) => transcript.model = line.word("model").into(),
            ("context.append_message", Some(message)) => self.read_message(message, transcript),
            ("context.append_loop_event", Some(event)) => read_loop_event(event, transcript),
            ("context.apply_compaction", _) => {
                transcript.rewind(0);
                self.undo_points.clear();
                let summary = line.get("contextSummary").or(line.get("summary"));
                let summary = text_block(&summary.and_then(Json::string).unwrap_or_default());
                transcript.step().user = [&self.prompts[..], &[summary]].concat();
            }
            ("context.undo", _) => {
                let count = line.field("count").as_u64().and_then(|it| it.try_into().ok());
                let kept = self.undo_points.len().checked_sub(count.unwrap_or(1));
                if let Some((steps, prompts)) =
                    kept.and_then(|it| self.undo_points.drain(it..).next())
                {
                    transcript.rewind(steps);
                    self.prompts.truncate(prompts);
                }
            }
            _ => {}
        }
    }

    fn read_message(&mut self, message: &Json<'_>, transcript: &mut Transcript) {
        let blocks: Vec<_> = message.list("content").iter().map(block).collect();
        match &*message.word("role") {
            // A session that was imported or forked begins with whole messages.
            "assistant" => {
                transcript.begin_step();
                let calls = message.list("toolCalls").iter().map(|it| {
                    let tool = it.get("function").unwrap_or(it);
                    let args = tool.word("arguments");
                    call(&it.word("id"), tool, Json::parse(&args).ok().as_ref())
                });
                transcript.step().reply.extend(blocks.into_iter().chain(calls));
            }
            "tool" => transcript.step().results.push(result(message, message, &blocks)),
            _ => {
                if message.get("origin").is_none_or(|origin| origin.word("kind") == "user") {
                    self.undo_points.push((transcript.step_count(), self.prompts.len()));
                    self.prompts.extend(blocks.iter().cloned());
                }
                transcript.step().user.extend(blocks);
            }
        }
    }
}

fn read_loop_event(event: &Json<'_>, transcript: &mut Transcript) {
    match (&*event.word("type"), event.get("part").or(event.get("result"))) {
        ("step.begin", _) => transcript.begin_step(),
        ("content.part", Some(part)) => transcript.step().reply.push(block(part)),
        ("tool.call", _) => {
            transcript.step().reply.push(call(&event.word("toolCallId"), event, event.get("args")));
        }
        ("tool.result", Some(outcome)) => {
            let text = |key| Some(text_block(&outcome.get(key)?.string()?));
            let parts = outcome.list("output").iter().map(block);
            let blocks: Vec<_> =
                text("output").into_iter().chain(parts).chain(text("note")).collect();
            transcript.step().results.push(result(event, outcome, &blocks));
        }
        _ => {}
    }
}

fn block(part: &Json<'_>) -> String {
    match &*part.word("type") {
        "text" => text_block(&part.word("text")),
        "think" => json!({ "type": "thinking", "thinking": part.word("think") }).to_string(),
        // An image, a video or a sound. The part stands in for its address.
        _ => json!({ "type": "image", "source": { "type": "url", "url": part.source() } })
            .to_string(),
    }
}

fn call(id: &str, tool: &Json<'_>, args: Option<&Json<'_>>) -> String {
    let (id, name, args) = (json!(id), json!(tool.word("name")), args.map_or("{}", Json::source));
    format!(r#"{{"type":"tool_use","id":{id},"name":{name},"input":{args}}}"#)
}

fn result(answered: &Json<'_>, outcome: &Json<'_>, blocks: &[String]) -> String {
    let (id, is_error) = (json!(answered.word("toolCallId")), outcome.field("isError") == true);
    let content = blocks.join(",");
    format!(
        r#"{{"type":"tool_result","tool_use_id":{id},"is_error":{is_error},"content":[{content}]}}"#
    )
}
