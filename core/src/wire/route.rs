//! Which HTTP requests are a model's, and which of those can be guarded.

use super::json::Json;
use super::request::RequestFormat;

/// Headers that vouch for the body's bytes.
#[rustfmt::skip]
const SIGNING_HEADERS: &[&str] = &[
    "content-digest", "content-md5", "digest", "repr-digest", "signature", "x-amz-content-sha256",
    "x-content-sha256",
];

/// What the end of a path says about the request.
#[derive(Clone, Copy, Debug)]
enum Api {
    Known(RequestFormat),
    /// Vertex's or Bedrock's route for any vendor's model. Of those, only Claude's format is known.
    AnyVendor,
    /// With its name.
    Unsupported(&'static str),
}

const PATH_ENDINGS: &[(&str, Api)] = &[
    ("/chat/completions", Api::Known(RequestFormat::Chat)),
    ("/responses", Api::Known(RequestFormat::Responses)),
    ("/messages", Api::Known(RequestFormat::Anthropic)),
    (":generateContent", Api::Known(RequestFormat::Gemini)),
    (":streamGenerateContent", Api::Known(RequestFormat::Gemini)),
    (":rawPredict", Api::AnyVendor),
    (":streamRawPredict", Api::AnyVendor),
    ("/invoke", Api::AnyVendor),
    ("/invoke-with-response-stream", Api::AnyVendor),
    ("/converse", Api::Unsupported("Bedrock's Converse")),
    ("/converse-stream", Api::Unsupported("Bedrock's Converse")),
    ("/interactions", Api::Unsupported("Gemini's Interactions API")),
    ("/api/chat", Api::Unsupported("Ollama's own chat API")),
    ("/v2/chat", Api::Unsupported("Cohere's own chat API")),
];

/// Other services have such routes too, so there the body must show that it is for a model.
const COMMON_ENDINGS: [&str; 6] =
    ["/messages", "/invoke", ":rawPredict", "/interactions", "/api/chat", "/v2/chat"];

/// Where a request goes, and what its headers mean for a change to its body.
#[derive(Clone, Debug)]
pub struct Route {
    api: Api,
    ending: &'static str,
    /// The host and the path, without the ending, or the credentials that a URL may hold.
    pub(super) endpoint: String,
    /// Why the body's bytes must stay as they are.
    seal: Option<&'static str>,
    has_content_length: bool,
    idempotency_keys: Vec<(String, String)>,
    /// A gateway's hook sees a request once, and another worker may see the next.
    pub(super) is_gateway: bool,
}

impl Route {
    /// `None` for a request that is certainly not a model's.
    #[must_use]
    pub fn of(method: &str, url: &str, headers: &[(String, String)]) -> Option<Self> {
        if !method.eq_ignore_ascii_case("POST") {
            return None;
        }
        let (address, query) = url.split_once(['?', '#']).unwrap_or((url, ""));
        let address = address.split_once("://").map_or(address, |(_, rest)| rest);
        let (authority, path) = address.split_at(address.find('/')?);
        let host = authority.rsplit('@').next()?;
        let path = path.trim_end_matches('/').replace("%3A", ":").replace("%2F", "/");
        let (base, &(ending, api)) =
            PATH_ENDINGS.iter().find_map(|it| Some((path.strip_suffix(it.0)?, it)))?;
        let headers = || headers.iter().map(|(name, it)| (name.to_ascii_lowercase(), it.clone()));
        let signed_url = query.contains("X-Amz-Signature=").then_some("signed");
        Some(Self {
            api,
            ending,
            endpoint: [host, base].concat(),
            seal: signed_url.or_else(|| headers().find_map(|(name, value)| seal(&name, &value))),
            has_content_length: headers().any(|(name, _)| name == "content-length"),
            idempotency_keys: headers().filter(|it| it.0.ends_with("idempotency-key")).collect(),
            is_gateway: false,
        })
    }

    /// For a request that a gateway has parsed, and sends by itself.
    #[must_use]
    pub const fn in_gateway(format: RequestFormat) -> Self {
        Self {
            api: Api::Known(format),
            ending: "",
            endpoint: String::new(),
            seal: None,
            has_content_length: false,
            idempotency_keys: Vec::new(),
            is_gateway: true,
        }
    }

    /// The model, for the APIs that name it in the path.
    pub(super) fn model(&self) -> &str {
        let (base, last) = self.endpoint.rsplit_once('/').unwrap_or_default();
        if base.contains("/model") || base.ends_with("/deployments") { last } else { "" }
    }

    pub(super) fn is_streamed(&self) -> bool {
        self.ending.contains("stream")
    }

    /// `body` is `None` if it cannot be read.
    pub(super) fn is_for_model(&self, body: Option<&Json<'_>>) -> bool {
        let has = |keys: &[&str]| body.is_some_and(|body| keys.iter().any(|key| body.has(key)));
        !COMMON_ENDINGS.contains(&self.ending) || has(&["model", "agent", "messages"])
    }

    /// Why the body must pass as it is, whatever it holds.
    pub(super) fn sealed_because(&self) -> Option<String> {
        self.seal.map(|seal| format!("the request is {seal}, so it cannot be changed"))
    }

    /// # Errors
    /// Why the request cannot be guarded.
    pub(super) fn format(&self, body: &Json<'_>) -> Result<RequestFormat, String> {
        match self.api {
            Api::Known(format) => Ok(format),
            // The path of an inference profile names no vendor.
            Api::AnyVendor
                if body.has("anthropic_version") || self.endpoint.contains("anthropic") =>
            {
                Ok(RequestFormat::Anthropic)
            }
            Api::AnyVendor => Err("on this route, only Claude's requests can be guarded".into()),
            Api::Unsupported(name) => Err(format!("a request to {name} cannot be guarded")),
        }
    }

    /// The headers to replace when `changed` is sent, or else the caller's body, after `resends`
    /// earlier requests.
    pub(super) fn headers_for(
        &self,
        changed: Option<&str>,
        resends: usize,
    ) -> Vec<(String, String)> {
        let length = changed.filter(|_| self.has_content_length).map(str::len);
        let mut headers =
            Vec::from_iter(length.map(|it| ("content-length".into(), it.to_string())));
        if changed.is_some() || resends > 0 {
            let body = changed.unwrap_or_default();
            let keys = self.idempotency_keys.iter();
            headers.extend(keys.map(|(name, key)| (name.clone(), derived_key(key, resends, body))));
        }
        headers
    }
}

fn seal(name: &str, value: &str) -> Option<&'static str> {
    let is_signature = ["AWS4-", "Signature "].iter().any(|scheme| value.starts_with(scheme));
    if SIGNING_HEADERS.contains(&name) || name == "authorization" && is_signature {
        return Some("signed");
    }
    (name == "content-encoding" && !value.eq_ignore_ascii_case("identity")).then_some("compressed")
}

/// A server refuses a key that it has seen with another body, or replays its first answer. This one
/// is the same whenever the caller's own retry leads to the same request. Some servers want a UUID.
fn derived_key(key: &str, resends: usize, body: &str) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{key}\n{resends}\n").as_bytes()).update(body.as_bytes());
    let hex = hasher.finalize().to_hex();
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}
