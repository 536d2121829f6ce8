//! Tells what kind of record each object of a file is, and finds the histories in it.

use super::claude_code::ClaudeCode;
use super::kimi_code::KimiCode;
use super::ledger::{Ledger, LogEntry, NO_REQUEST};
use super::litellm;
use super::transcript::{Stretch, Transcript};
use crate::wire::Json;

/// Where a log that wraps each request keeps its body, as an object or as JSON text.
const BODY_KEYS: [&str; 3] = ["body", "request_body", "request"];

/// One file, as far as it has been read.
pub(super) struct LogFile<'a> {
    name: &'a str,
    ledger: &'a mut Ledger,
    /// Whether any record so far held a request.
    pub(super) has_requests: bool,
    transcript: Transcript,
    /// The conversation that the transcript's last stretch belonged to, unless that one is over.
    conversation: Option<usize>,
    claude_code: ClaudeCode,
    kimi_code: KimiCode,
}

impl<'a> LogFile<'a> {
    pub(super) fn new(name: &'a str, ledger: &'a mut Ledger) -> Self {
        Self {
            name,
            ledger,
            has_requests: false,
            transcript: Transcript::default(),
            conversation: None,
            claude_code: ClaudeCode::default(),
            kimi_code: KimiCode::default(),
        }
    }

    /// Takes the object that begins on `line`, or says why it cannot.
    pub(super) fn read(&mut self, text: &str, line: u64) -> Result<(), String> {
        let record = Json::parse(text).map_err(|error| error.to_string())?;
        if !is_event(&record) {
            return self.read_request(&record, line);
        }
        // Each passes over the other's events, and over the bookkeeping that both write.
        self.transcript.line = line;
        self.claude_code.read(&record, &mut self.transcript);
        self.kimi_code.read(&record, &mut self.transcript);
        self.replay_transcript()
    }

    pub(super) fn end(&mut self) -> Result<(), String> {
        self.transcript.end();
        self.replay_transcript()
    }

    fn read_request(&mut self, record: &Json<'_>, line: u64) -> Result<(), String> {
        let wrapped = if record.has("call_type") {
            let Some(body) = litellm::request_in(record)? else { return Ok(()) };
            Some(body.into())
        } else {
            let body = BODY_KEYS.iter().find_map(|key| record.get(key));
            let body = body.filter(|_| !has_history(record));
            body.map(|body| body.string().unwrap_or_else(|| body.source().into()))
        };
        let entry = LogEntry { file: self.name, line, conversation: None, is_rebuilt: false };
        let added = match wrapped {
            Some(text) => self.ledger.add(&Json::parse(&text).map_err(|_| NO_REQUEST)?, entry),
            None => self.ledger.add(record, entry),
        };
        self.has_requests |= added?.is_some();
        Ok(())
    }

    fn replay_transcript(&mut self) -> Result<(), String> {
        for Stretch { body, line, is_last } in std::mem::take(&mut self.transcript.finished) {
            let conversation = self.conversation;
            let entry = LogEntry { file: self.name, line, conversation, is_rebuilt: true };
            let added = self.ledger.add(&Json::parse(&body).map_err(|_| NO_REQUEST)?, entry)?;
            self.has_requests |= added.is_some();
            self.conversation = added.or(conversation).filter(|_| !is_last);
        }
        Ok(())
    }
}

/// Whether it is a line of a transcript. kimi-code has events with an `input`, but none with a model too.
fn is_event(record: &Json<'_>) -> bool {
    let is_request = has_history(record) && record.has("model");
    record.has("type") && !is_request && !BODY_KEYS.iter().any(|key| record.has(key))
}

fn has_history(record: &Json<'_>) -> bool {
    ["messages", "input", "contents"].iter().any(|key| record.has(key))
}
