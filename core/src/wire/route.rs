//! Which HTTP requests are a model's.

use super::formats::RequestFormat;

/// Headers that vouch for the body's bytes, or say that they are not plain.
#[rustfmt::skip]
const BINDING_HEADERS: &[&str] = &[
    "content-digest", "content-encoding", "content-md5", "digest", "repr-digest", "signature",
    "x-amz-content-sha256", "x-content-sha256",
];

/// How paths end. Vertex and Bedrock put Claude behind routes that other models share.
const ENDINGS: &[(&str, RequestFormat)] = &[
    ("/chat/completions", RequestFormat::Chat),
    ("/responses", RequestFormat::Responses),
    ("/messages", RequestFormat::Anthropic),
    (":generateContent", RequestFormat::Gemini),
    (":streamGenerateContent", RequestFormat::Gemini),
    (":rawPredict", RequestFormat::Anthropic),
    (":streamRawPredict", RequestFormat::Anthropic),
    ("/invoke", RequestFormat::Anthropic),
    ("/invoke-with-response-stream", RequestFormat::Anthropic),
];

/// Where a model's request goes.
#[derive(Clone, Debug)]
pub struct Route {
    pub(super) format: RequestFormat,
    /// The host and the path, without the action, or the credentials that a URL may hold.
    pub(super) endpoint: String,
    pub(super) is_streamed: bool,
}

impl Route {
    /// `None` for a request that is to pass as it is.
    #[must_use]
    pub fn of(method: &str, url: &str, headers: &[(String, String)]) -> Option<Self> {
        let (address, query) = url.split_once(['?', '#']).unwrap_or((url, ""));
        let is_signed = query.contains("X-Amz-Signature=") || headers.iter().any(binds_body);
        if !method.eq_ignore_ascii_case("POST") || is_signed {
            return None;
        }
        let address = address.split_once("://").map_or(address, |(_, rest)| rest);
        let (authority, path) = address.split_at(address.find('/')?);
        let host = authority.rsplit('@').next()?;
        let path = path.trim_end_matches('/').replace("%3A", ":");
        let (base, &(ending, format)) =
            ENDINGS.iter().find_map(|it| Some((path.strip_suffix(it.0)?, it)))?;
        let is_shared = ending.contains("Predict") || ending.contains("invoke");
        if is_shared && !base.contains("anthropic") {
            return None;
        }
        Some(Self {
            format,
            endpoint: [host, base].concat(),
            is_streamed: ending.contains("stream"),
        })
    }

    /// For the APIs that name it in the path.
    pub(super) fn model(&self) -> &str {
        self.endpoint.rsplit('/').next().unwrap_or_default()
    }
}

fn binds_body((name, value): &(String, String)) -> bool {
    let name = name.to_ascii_lowercase();
    let is_signature = ["AWS4-", "Signature "].iter().any(|scheme| value.starts_with(scheme));
    BINDING_HEADERS.contains(&&*name) || name == "authorization" && is_signature
}
