//! Guards a conversation where it is sent. A request holds all of it, so that needs no hooks and no
//! state.
//!
//! [`prepare_request`] edits one body. An [`Exchange`] also sees the response, and says whether to
//! send again or hang up. Neither touches the network: a binding only moves the bytes.

mod editor;
mod exchange;
mod formats;
mod heard;
mod json;
mod lessons;
mod patch;
mod prepare;
mod reply;
mod route;
mod sse;
mod thinking;
mod tries;

use std::sync::Arc;

use serde_json::{Value, json};

pub use editor::{Progress, Stored};
pub use exchange::{Exchange, Handling, Next};
pub use formats::RequestFormat;
pub use prepare::{Changes, Preparation, PreparedRequest, prepare_request};
pub use route::Route;

use crate::call::cap::Caps;
use crate::conversation::{Host, Setup};
use crate::error::Error;
use crate::fields::{Fields, Naming};
use crate::options::Options;
use lessons::Lessons;

/// Checked options, and what servers have taught. Clones share that.
#[derive(Clone, Debug)]
pub struct WireGuard {
    setup: Arc<Setup>,
    format: Option<RequestFormat>,
    lessons: Arc<Lessons>,
}

impl WireGuard {
    fn new(
        options: Options,
        format: Option<RequestFormat>,
        naming: Naming,
        has_store: bool,
    ) -> Result<Self, Error> {
        let setup = Setup::new(options, naming, Host::Wire { offers_reader: false }, has_store)?;
        let lessons = Lessons::new(Caps::for_wire(setup.options().observe)).into();
        Ok(Self { setup: setup.into(), format, lessons })
    }

    /// Reads options as the Node and Python packages take them.
    ///
    /// # Errors
    /// If an option is unknown, of the wrong type or out of range.
    pub fn from_json(mut options: Value, naming: Naming, has_store: bool) -> Result<Self, Error> {
        let format = options.as_object_mut().and_then(|options| options.shift_remove("format"));
        let format = Fields::read(&json!({ "format": format }), naming, |fields| {
            fields.choice("format", &RequestFormat::NAMES)
        })?;
        Self::new(Options::from_json(&options, naming)?, format, naming, has_store)
    }
}
