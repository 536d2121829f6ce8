//! What the conversations of one adapter or wire guard share.

use std::sync::Arc;

use super::cache::Cache;
use crate::error::Error;
use crate::fields::Naming;
use crate::offload::SavedOutputTool;
use crate::options::{Options, ToolPolicy};
use crate::settings::Settings;

/// Who holds the conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// A framework whose history keeps each tool's own output. Every request is edited anew.
    EditsRequests,
    /// A framework whose history keeps the previews and reminders. What the model has replied to
    /// was sent as it stands there, so only the latest step is edited.
    KeepsEdits,
    /// The wire guard, which can run no tool.
    Wire {
        /// The request has `read_saved_output` among its tools.
        offers_reader: bool,
    },
}

/// Checked options. Clones share what the caller's store has saved.
#[derive(Clone, Debug)]
pub struct Setup {
    options: Options,
    naming: Naming,
    pub(super) host: Host,
    /// Without `observe`, since the verdicts are the same and only their effects are withheld.
    pub(super) settings: Arc<Settings>,
    /// Tells apart settings that give different previews.
    pub(super) preview_rules: Arc<str>,
    /// The paths that the store returned, by name. `None` saves in the output folder.
    pub(super) store: Option<Arc<Cache<String>>>,
    has_reader: bool,
}

impl Setup {
    /// # Errors
    /// If an option is out of range.
    pub fn new(
        options: Options,
        naming: Naming,
        host: Host,
        has_store: bool,
    ) -> Result<Self, Error> {
        Self::with_store(options, naming, host, has_store.then(|| Arc::new(Cache::new())))
    }

    /// This setup for one request of the wire guard, under the window that holds for it.
    pub(crate) fn for_request(
        &self,
        offers_reader: bool,
        window: Option<u64>,
    ) -> Result<Self, Error> {
        let options = Options { max_context_tokens: window, ..self.options.clone() };
        Self::with_store(options, self.naming, Host::Wire { offers_reader }, self.store.clone())
    }

    fn with_store(
        options: Options,
        naming: Naming,
        host: Host,
        store: Option<Arc<Cache<String>>>,
    ) -> Result<Self, Error> {
        let reader = SavedOutputTool::new().read_tool;
        let is_wanted = options.read_tool.as_ref().is_none_or(|tool| tool.name == reader.name);
        let has_reader = match host {
            Host::Wire { offers_reader } => is_wanted && offers_reader,
            // Our reader reads the output folder, and a store keeps its texts elsewhere.
            Host::EditsRequests | Host::KeepsEdits => is_wanted && store.is_none(),
        };
        let mut effective = Options { observe: false, ..options.clone() };
        if has_reader {
            let read_only = ToolPolicy { read_only: true, ..ToolPolicy::default() };
            effective.tools.entry(reader.name.clone()).or_insert(read_only);
            effective.read_tool = Some(reader);
        }
        let can_page = effective.read_tool.is_some();
        let mut settings = Settings::new(effective, naming)?;
        settings.offload.can_page = can_page;
        let preview_rules = format!("{:?}", settings.offload).into();
        Ok(Self {
            options,
            naming,
            host,
            settings: settings.into(),
            preview_rules,
            store,
            has_reader,
        })
    }

    /// The options as they were given.
    #[must_use]
    pub const fn options(&self) -> &Options {
        &self.options
    }

    /// What the paging tool is to be run with.
    #[must_use]
    pub const fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// Whether an adapter adds the paging tool to these. Without tools there is no output to page,
    /// and a user's tool keeps its name.
    pub fn adds_reader_to(&self, tools: &[impl AsRef<str>]) -> bool {
        let reader = &self.settings.offload.read_tool.name;
        let is_free = !tools.is_empty() && tools.iter().all(|tool| tool.as_ref() != reader);
        self.has_reader && is_free && !self.observes()
    }

    pub(super) const fn observes(&self) -> bool {
        self.options.observe
    }

    /// On the wire, a model that cannot read the rest gets it all, unless a limit was asked for.
    pub(super) fn may_shorten(&self, tool: &str) -> bool {
        let Self { options, settings, .. } = self;
        let own_limit = options.tools.get(tool).and_then(|tool| tool.max_chars);
        !matches!(self.host, Host::Wire { .. })
            || settings.offload.can_page
            || settings.offload.window.is_some()
            || own_limit.or(options.max_chars).is_some()
    }
}
