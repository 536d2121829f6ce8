//! Guards a conversation where it is sent. A request holds all of it, so that needs no hooks.
//!
//! [`prepare_request`] edits one body. An [`Exchange`] also sees the response, and says whether to
//! send again or hang up. Neither touches the network: a binding only moves the bytes.

mod exchange;
mod guard;
mod guarded;
mod json;
mod patch;
mod prepare;
mod reply;
mod request;
mod route;

pub use exchange::{ERROR_BODY_BYTES, ERROR_BODY_SECONDS, Exchange};
pub use guard::WireGuard;
pub use guarded::{Handling, TransportStep};
pub(crate) use json::Json;
pub use prepare::{BodyChanges, Preparation, PreparedRequest, prepare_request};
pub(crate) use request::RequestBody;
pub use request::RequestFormat;
pub use route::Route;
