//! What the requests through one transport share.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::prepare::Preparation;
use super::reply::UnstoredResponses;
use super::request::RequestFormat;
use crate::call::ServerLimits;
use crate::conversation::Setup;
use crate::error::Error;
use crate::fields;
use crate::settings::Settings;

/// Checked options, and what is known of the servers. Clones share that.
#[derive(Clone, Debug)]
pub struct WireGuard {
    pub(super) setup: Setup,
    pub(super) format: Option<RequestFormat>,
    pub(super) limits: ServerLimits,
    pub(super) unstored: Arc<UnstoredResponses>,
}

impl WireGuard {
    /// `format` is that option as the caller gave it, or null.
    ///
    /// # Errors
    /// If it names no format.
    pub fn new(settings: &Arc<Settings>, format: &Value) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct WireOptions {
            format: Option<RequestFormat>,
        }
        let WireOptions { format } =
            fields::read(&json!({ "format": format }), settings.naming(), "")?;
        let (limits, unstored) = (ServerLimits::new(None), Arc::new(UnstoredResponses::new()));
        Ok(Self { setup: Setup::new(settings), format, limits, unstored })
    }

    /// This guard, knowing what `earlier` has saved. Both must have the same store.
    #[must_use]
    pub fn sharing_store_with(self, earlier: &Self) -> Self {
        Self { setup: self.setup.sharing_store_with(&earlier.setup), ..self }
    }

    /// For one body that the caller sends.
    #[must_use]
    pub fn preparation(&self) -> Preparation {
        Preparation::new(&self.setup, self.format)
    }
}
