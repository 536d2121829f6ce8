//! Gathers the text of an error from wherever an SDK or a gateway put it.

use serde_json::Value;

/// A longer message is read as its first and last halves of this many bytes.
const MAX_MESSAGE_BYTES: usize = 64 * 1024;

/// What a provider answered a request with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProviderError {
    /// The HTTP status, if there was one.
    pub status: Option<u16>,
    /// The message, or the whole body.
    pub message: String,
}

impl From<&str> for ProviderError {
    fn from(message: &str) -> Self {
        Self { status: None, message: message.to_owned() }
    }
}

impl ProviderError {
    /// The fields that are read from an exception or a body. The rest may quote the request, and a
    /// prompt that talks about context windows must not be taken for the provider's words.
    pub const FIELDS: [&str; 24] = [
        // First, because a binding copies an object once, and `errors` has this one too.
        "lastError",
        "status",
        "statusCode",
        "status_code",
        "code",
        "type",
        "param",
        "loc",
        "message",
        "Message",
        "msg",
        "n_prompt_tokens",
        "n_ctx",
        "detail",
        "details",
        "error",
        "errors",
        "body",
        "responseBody",
        "response",
        "data",
        "metadata",
        "raw",
        "cause",
    ];

    /// How many levels of causes and nested bodies are read.
    pub const MAX_DEPTH: usize = 32;

    /// How many values a binding copies out of one exception.
    pub const MAX_VALUES: usize = 1000;

    /// Reads a string, a JSON body, or the [`FIELDS`](Self::FIELDS) of an exception.
    ///
    /// ```
    /// # use turnguard::ProviderError;
    /// let body = serde_json::json!({ "error": { "code": 400, "message": "Prompt too long" } });
    /// assert_eq!(ProviderError::from_json(&body).status, Some(400));
    /// ```
    #[must_use]
    pub fn from_json(json: &Value) -> Self {
        let mut error = Self::default();
        error.gather("", json, Self::MAX_DEPTH);
        error
    }

    fn gather(&mut self, field: &str, value: &Value, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else { return };
        match value {
            Value::String(text) => self.message.extend([text, ".\n"]),
            Value::Number(number) if field.starts_with("status") || field == "code" => {
                let status = number.as_u64().and_then(|number| u16::try_from(number).ok());
                self.status = self.status.or(status.filter(|status| (100..600).contains(status)));
            }
            Value::Number(number) => self.message.extend([field, "=", &number.to_string(), ".\n"]),
            Value::Array(items) => items.iter().for_each(|item| self.gather(field, item, depth)),
            // What a retry loop throws: its earlier attempts failed for reasons that have passed.
            Value::Object(_) if !value["lastError"].is_null() => {
                self.gather("", &value["lastError"], depth);
            }
            Value::Object(object) => {
                for field in Self::FIELDS {
                    self.gather(field, object.get(field).unwrap_or(&Value::Null), depth);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Whether the status says that the same request may be answered later.
    pub(crate) const fn is_transient(&self) -> bool {
        matches!(self.status, Some(408 | 429 | 500..))
    }

    /// The message, within the size bound.
    pub(super) fn bounded_message(&self) -> String {
        let bytes = self.message.as_bytes();
        if bytes.len() <= MAX_MESSAGE_BYTES {
            return self.message.clone();
        }
        let half = MAX_MESSAGE_BYTES / 2;
        let [head, tail] = [&bytes[..half], &bytes[bytes.len().saturating_sub(half)..]]
            .map(String::from_utf8_lossy);
        // Half a number would be read as a smaller one.
        let in_number = |letter: char| letter.is_ascii_digit() || letter == ',';
        format!("{} {}", head.trim_end_matches(in_number), tail.trim_start_matches(in_number))
    }
}
