//! Reads a provider's request as a conversation's messages, and writes its edits as a patch.
//!
//! Each format only translates. It names the kinds of block that it knows, and pins a step that
//! holds any other, so that the conversation leaves that step where it is.

mod anthropic;
mod blocks;
mod chat;
mod gemini;
mod responses;
mod syntax;

use serde::Deserialize;
use serde_json::json;

pub(super) use anthropic::UNSIGNED;
pub(super) use syntax::RequestHead;

use super::json::Json;
use crate::call::cap::{CapChange, Provider};
use crate::content::Patch;
use crate::conversation::{Change, Edit, Message, RequestEdits, RequestInfo};
use crate::error::Error;
use syntax::{PartPath, Syntax};

const A_REQUEST: &str = "a request for OpenAI's Chat Completions or Responses, Anthropic's \
    Messages or Gemini";

/// The API that a request's body is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RequestFormat {
    /// OpenAI's Chat Completions, and the servers that speak it.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`, as it is sent or as Google's SDKs take it.
    Gemini,
}

impl RequestFormat {
    pub(super) const fn provider(self) -> Provider {
        match self {
            Self::Chat => Provider::OpenAi,
            Self::Responses => Provider::OpenAiResponses,
            Self::Anthropic => Provider::Anthropic,
            Self::Gemini => Provider::GoogleGenAi,
        }
    }

    /// The field that lists the messages.
    const fn history_key(self) -> &'static str {
        match self {
            Self::Chat | Self::Anthropic => "messages",
            Self::Responses => "input",
            Self::Gemini => "contents",
        }
    }

    fn syntax(self, body: &Json<'_>) -> &'static dyn Syntax {
        match self {
            Self::Chat => chat::spelling_of(body),
            Self::Responses => &responses::Responses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::Gemini => &gemini::Gemini,
        }
    }

    /// Tells the formats apart by shape. A body that could be Chat or Anthropic takes the same edits.
    fn of(body: &Json<'_>) -> Option<Self> {
        if !body.has("messages") {
            return [Self::Gemini, Self::Responses]
                .into_iter()
                .find(|it| body.has(it.history_key()));
        }
        for message in body.list("messages") {
            if message.has("tool_calls") || message.has("tool_call_id") {
                return Some(Self::Chat);
            }
            for block in message.list("content") {
                match &*block.word("type") {
                    "tool_use" | "tool_result" | "redacted_thinking" | "compaction" => {
                        return Some(Self::Anthropic);
                    }
                    "thinking" if block.has("signature") => return Some(Self::Anthropic),
                    // The AI SDK's messages, and Bedrock's Converse.
                    kind if kind == "tool-call" || block.has("toolUse") => return None,
                    _ => {}
                }
            }
        }
        Some(if body.has("system") { Self::Anthropic } else { Self::Chat })
    }
}

/// Its error says where the JSON breaks, and quotes none of it.
pub(super) fn parse(body: &str) -> Result<Json<'_>, Error> {
    if !body.trim_ascii_start().starts_with('{') {
        return Err(refused("no JSON object"));
    }
    Json::parse(body).map_err(|error| refused(&format!("not valid JSON: {error}")))
}

fn refused(got: &str) -> Error {
    Error::invalid_argument("body", A_REQUEST, got)
}

/// A request that has been read, and where each of its parts stands.
#[derive(Debug)]
pub(crate) struct RequestBody {
    pub(super) format: RequestFormat,
    pub(super) head: RequestHead,
    syntax: &'static dyn Syntax,
    /// For each message, one for each part.
    paths: Vec<Vec<PartPath>>,
}

impl RequestBody {
    /// Without a `format`, the body's shape tells it. `route_model` is for APIs that name the model
    /// in the path.
    pub(crate) fn read(
        body: &Json<'_>,
        format: Option<RequestFormat>,
        route_model: &str,
    ) -> Result<(Self, Vec<Message>, RequestInfo), Error> {
        let format = format.or_else(|| RequestFormat::of(body));
        let format = format.ok_or_else(|| refused("in none of those shapes"))?;
        let key = format.history_key();
        // Gemini and Responses also take a text, and Responses a stored prompt.
        let has_history = match body.get(key) {
            Some(history) => history.is_list() || key != "messages",
            None => format == RequestFormat::Responses,
        };
        if !has_history {
            return Err(refused(&format!("without a list of \"{key}\"")));
        }
        let syntax = format.syntax(body);
        let (mut head, mut info) = syntax.read_head(body);
        head.model = body.get("model").and_then(Json::string).unwrap_or(route_model.into()).into();
        info.model.clone_from(&head.model);
        (info.server_keeps_history, info.cannot_refuse_calls) = (head.server_keeps_history, true);
        // Providers refuse a tool choice without tools.
        info.calls_stay_allowed |=
            head.forces_call || info.tools.as_array().is_none_or(Vec::is_empty);
        let messages = syntax.read_messages(body.list(key)).into_iter();
        let (messages, paths) = messages.map(|parts| parts.into_iter().unzip()).unzip();
        Ok((Self { format, head, syntax, paths }, messages, info))
    }

    /// The changes to `body`, which must be the one that was read.
    pub(super) fn patch(
        &self,
        body: &Json<'_>,
        edits: &RequestEdits,
        cap: Option<CapChange>,
    ) -> Patch {
        let (key, mut patch) = (self.format.history_key(), Patch::default());
        for edit in &edits.edits {
            self.write_edit(body.list(key), edit, patch.at(key).item(edit.message));
        }
        if edits.forbids_calls {
            self.syntax.forbid_calls(body, &mut patch);
        }
        if let Some(cap) = cap {
            self.syntax.write_cap(body, cap, &mut patch);
        }
        patch
    }

    fn write_edit(&self, messages: &[Json<'_>], edit: &Edit, patch: &mut Patch) {
        let (message, paths) = (&messages[edit.message], &self.paths[edit.message]);
        self.add_results(message, edit, patch);
        let takes_notes = self.syntax.takes_text_after(&messages[..edit.message]);
        for note in edit.notes.iter().filter(|_| takes_notes) {
            patch.follow_with(self.syntax.user_message(note));
        }
        if edit.is_gone {
            return patch.remove();
        }
        for (change, &path) in edit.changes.iter().zip(paths) {
            let Some(part) = path.find(message) else { continue };
            match change {
                Change::Keep => {}
                Change::Remove => path.patch(patch).remove(),
                Change::Replace { output, clears_error } => {
                    self.syntax.write_output(
                        part,
                        output.clone(),
                        *clears_error,
                        path.patch(patch),
                    );
                }
                Change::SetArguments { args } => {
                    self.syntax.write_arguments(part, args, path.patch(patch));
                }
                Change::AppendText { text } => self.append_text(message, path, text, patch),
            }
        }
    }

    /// Where a message lists its results, the new ones join them.
    fn add_results(&self, message: &Json<'_>, edit: &Edit, patch: &mut Patch) {
        if edit.added_results.is_empty() {
            return;
        }
        let results = edit.added_results.iter().map(|it| self.syntax.error_result(it));
        let mut parts = edit.changes.iter().zip(&self.paths[edit.message]);
        let last_result = parts.rfind(|(change, path)| {
            **change != Change::Remove
                && matches!(path, PartPath::Item(..))
                && path.find(message).is_some_and(|part| self.syntax.is_listed_result(part))
        });
        match last_result {
            Some((_, last)) => results.for_each(|it| last.patch(patch).follow_with(it)),
            None => {
                for message in self.syntax.messages_for(results.collect()) {
                    patch.follow_with(message);
                }
            }
        }
    }

    fn append_text(&self, message: &Json<'_>, part: PartPath, text: &str, patch: &mut Patch) {
        if let PartPath::Item(..) = part {
            part.patch(patch).follow_with(self.syntax.text_block(text));
        } else if let Some(content) = message.get("content").and_then(Json::string) {
            patch.at("content").set(json!(format!("{content}\n\n{text}")));
        } else {
            patch.follow_with(self.syntax.user_message(text));
        }
    }
}
