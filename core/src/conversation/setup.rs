//! What the conversations of one guard share, and the rules that hold for one request.

use std::sync::Arc;

use serde_json::Value;

use super::cache::Cache;
use super::input::RequestInfo;
use super::size::Limits;
use crate::call::cap::binds_thinking;
use crate::options::{Options, ToolPolicy};
use crate::preview::{READ_SAVED_OUTPUT, ReaderTool};
use crate::settings::Settings;
use crate::store::SavedOutputTool;
use crate::tokens::TokenCounter;
use crate::window::Window;

/// Checked options. Clones share the memory of what the caller's store has saved.
#[derive(Clone, Debug)]
pub struct Setup {
    settings: Arc<Settings>,
    /// The paths that the store returned, by name.
    pub(super) stored_paths: Arc<Cache<String, String>>,
}

impl Setup {
    #[must_use]
    pub fn new(settings: &Arc<Settings>) -> Self {
        Self { settings: Arc::clone(settings), stored_paths: Arc::new(Cache::new()) }
    }

    /// This setup, remembering what the store of `other` has saved. Both must have the same store.
    #[must_use]
    pub fn sharing_store_with(self, other: &Self) -> Self {
        Self { stored_paths: Arc::clone(&other.stored_paths), ..self }
    }

    #[must_use]
    pub const fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// The options as they were given.
    #[must_use]
    pub fn options(&self) -> &Options {
        self.settings.options()
    }

    #[must_use]
    pub fn observes(&self) -> bool {
        self.options().observe
    }

    /// Whether an adapter adds the paging tool to these. Without tools there is no output to page,
    /// and a user's tool keeps its name.
    pub fn adds_reader_to(&self, tools: &[impl AsRef<str>]) -> bool {
        let is_free = !tools.is_empty() && tools.iter().all(|it| it.as_ref() != READ_SAVED_OUTPUT);
        is_free && self.hosts_reader().is_none() && !self.observes()
    }

    fn hosts_reader(&self) -> Option<ReaderTool> {
        self.options().read_tool.clone().map(ReaderTool::from).filter(|tool| !tool.is_ours())
    }
}

/// Where the model can read back what it is not shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReadBack {
    /// It has `read_saved_output`, which we answer from the history.
    History,
    /// It has a tool that reads the files that we write.
    Files,
    /// It cannot, so nothing is hidden that can be sent.
    Nowhere,
}

/// The settings, suited to one request's model, tools and limits.
#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(super) struct RequestRules {
    /// Without `observe`: the decisions are the same then, and only their effects are withheld.
    pub(super) settings: Arc<Settings>,
    pub(super) read_back: ReadBack,
    pub(super) writes_files: bool,
    pub(super) token_counter: TokenCounter,
    pub(super) binds_thinking: bool,
    pub(super) server_keeps_history: bool,
    pub(super) server_clears_results: bool,
    /// What a request is cleared to fit.
    pub(super) limits: Limits,
}

impl RequestRules {
    /// `saves_fail` turns a reader of files into none, since its files would not be there.
    pub(super) fn new(
        setup: &Setup,
        info: &RequestInfo,
        learned: Limits,
        saves_fail: bool,
    ) -> Self {
        /// What the largest providers accept.
        const MAX_REQUEST_BYTES: u64 = 32_000_000;

        let (mut read_back, reader) = find_reader(setup, info);
        if saves_fail && read_back == ReadBack::Files {
            read_back = ReadBack::Nowhere;
        }
        let given = setup.options().max_context_tokens.filter(|&tokens| tokens > 0);
        let window = given.into_iter().chain(learned.tokens).min();
        let token_counter = TokenCounter::for_model(&info.model);

        let mut settings = Settings::clone(&setup.settings);
        settings.observe = false;
        settings.set_window(window.and_then(Window::new));
        settings.preview.set_counter(token_counter);
        settings.preview.reader = reader;
        let read_only = ToolPolicy { read_only: true, ..ToolPolicy::default() };
        settings.repeats.tools.entry(READ_SAVED_OUTPUT.to_owned()).or_insert(read_only);

        // A server that makes its own room may fit a request that seems too long to us.
        let is_left_to_server = info.server_clears_results && read_back == ReadBack::Nowhere;
        let tokens = if is_left_to_server { learned.tokens } else { window };
        let bytes = learned.bytes.or(tokens.map(|_| MAX_REQUEST_BYTES));
        let limits = Limits { tokens, bytes, ..learned };
        let is_asked_for = setup.options().output_dir.is_some() || setup.settings.has_store();
        Self {
            settings: settings.into(),
            read_back,
            writes_files: (is_asked_for || read_back == ReadBack::Files) && !setup.observes(),
            token_counter,
            binds_thinking: binds_thinking(&info.model),
            server_keeps_history: info.server_keeps_history,
            server_clears_results: info.server_clears_results,
            limits: if info.server_keeps_history { Limits::default() } else { limits },
        }
    }

    /// Whether the same history makes the same request under `other`.
    pub(super) fn lays_out_like(&self, other: &Self) -> bool {
        let key = |it: &Self| {
            let server = (it.server_keeps_history, it.server_clears_results);
            (it.read_back, it.token_counter, it.binds_thinking, server, it.limits)
        };
        self.settings.preview == other.settings.preview && key(self) == key(other)
    }

    pub(super) fn reader(&self) -> &ReaderTool {
        &self.settings.preview.reader
    }

    /// What `output_path` is for the text of this `name`, if its save goes as it should.
    pub(super) fn planned_path(&self, name: &str) -> Option<String> {
        match self.read_back {
            ReadBack::History => Some(name.to_owned()),
            ReadBack::Files => Some(self.settings.output_dir.path_of(name)),
            ReadBack::Nowhere => None,
        }
    }
}

fn find_reader(setup: &Setup, info: &RequestInfo) -> (ReadBack, ReaderTool) {
    if let Some(mut reader) = setup.hosts_reader() {
        let schema = find_tool(&info.tools, &reader.name).map(parameters);
        // A host that lists no tools may describe them in its prompt.
        if schema.is_some() || info.tools.as_array().is_none_or(Vec::is_empty) {
            reader.narrow_to(schema.unwrap_or_default());
            return (ReadBack::Files, reader);
        }
    }
    // Under `observe` an adapter adds no tool, but the events tell what would happen with it.
    let would_add = setup.observes() && !info.cannot_refuse_calls;
    let read_back = if find_tool(&info.tools, READ_SAVED_OUTPUT).is_none() && !would_add {
        ReadBack::Nowhere
    } else if !info.server_keeps_history {
        ReadBack::History
    } else if setup.settings.has_store() && !setup.settings.has_load() {
        ReadBack::Nowhere
    } else {
        ReadBack::Files
    };
    (read_back, SavedOutputTool::new().read_tool.into())
}

/// The tool of this name, in a list in any provider's shape.
fn find_tool<'a>(tools: &'a Value, name: &str) -> Option<&'a Value> {
    const HOLDERS: [&str; 4] =
        ["function", "functionDeclarations", "function_declarations", "tools"];
    match tools {
        Value::Array(tools) => tools.iter().find_map(|tool| find_tool(tool, name)),
        Value::Object(_) if tools["name"] == name => Some(tools),
        Value::Object(_) => HOLDERS.iter().find_map(|holder| find_tool(&tools[holder], name)),
        _ => None,
    }
}

fn parameters(tool: &Value) -> &Value {
    const FIELDS: [&str; 5] = [
        "parameters",
        "input_schema",
        "inputSchema",
        "parametersJsonSchema",
        "parameters_json_schema",
    ];
    FIELDS.iter().find_map(|field| tool.get(field)).unwrap_or_default()
}
