//! The reply side of the providers' formats: what a reply says, and how to end one early.

mod anthropic;
mod chat;
mod format;
mod gemini;
mod relay;
mod responses;
mod responses_stream;
mod sse;
mod unstored;

pub(super) use format::ReplyFormat;
pub(super) use relay::{Framing, Relay, ReplyOutcome};
pub(super) use unstored::UnstoredResponses;

use super::request::RequestFormat;

/// A reader for one reply.
pub(super) fn reply_format(format: RequestFormat) -> Box<dyn ReplyFormat> {
    match format {
        RequestFormat::Chat => Box::<chat::ChatReply>::default(),
        RequestFormat::Responses => Box::<responses::ResponsesReply>::default(),
        RequestFormat::Anthropic => Box::<anthropic::AnthropicReply>::default(),
        RequestFormat::Gemini => Box::<gemini::GeminiReply>::default(),
    }
}
