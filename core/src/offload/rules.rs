//! What a save is given: the settings, the decision to cut, and the call.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::files::Folder;
use super::lines::Form;
use crate::options::ReadTool;

/// The name of our own paging tool.
pub(super) const TOOL_NAME: &str = "read_saved_output";

#[derive(Clone, Debug)]
pub(crate) struct OffloadRules {
    pub(crate) max_chars: usize,
    /// The most that a page may take: less than `max_chars` under a small budget for the step.
    pub(crate) max_page_chars: usize,
    pub(crate) head_chars: usize,
    pub(crate) tail_chars: usize,
    pub(crate) focus_chars: usize,
    /// Whether the head's size is only the default, which gives way to a failure.
    pub(crate) head_gives_way: bool,
    /// The window's shares for a page and for a preview, unless their sizes were given.
    pub(crate) page_tokens: Option<u64>,
    pub(crate) preview_tokens: Option<u64>,
    /// Whether the model has `read_tool`. If not, a hint names no tool.
    pub(crate) can_page: bool,
    pub(crate) window: Option<crate::window::Window>,
    pub(crate) read_tool: ReadTool,
    pub(crate) folder: Folder,
    pub(crate) quota: Option<u64>,
}

impl OffloadRules {
    /// Where the file of this name is, or will be.
    pub(crate) fn path_of(&self, name: &str) -> String {
        self.folder.path().join(name).to_string_lossy().into_owned()
    }

    /// The most that a preview shows of an output.
    pub(super) const fn shown_chars(&self) -> usize {
        self.head_chars.saturating_add(self.tail_chars).saturating_add(self.focus_chars)
    }

    /// How the model's paging tool counts the lines of a text in this `form`. Only ours knows it.
    pub(super) fn numbering(&self, form: Form) -> Form {
        if self.can_page && self.read_tool.name == TOOL_NAME { form } else { Form::Plain }
    }
}

/// The decision that a result's text is too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cut {
    /// The length of the text.
    pub(crate) chars: usize,
    /// The limit for this result alone: its tool's, or the window's share for text this dense.
    pub(crate) limit: usize,
    /// The most that its replacement may take.
    pub(crate) room: Option<usize>,
    /// That budget, if the text would pass on its own.
    pub(crate) step_limit: Option<usize>,
    /// A time before the step's first save. The quota deletes no file that was handed out since.
    pub(crate) step_began: Option<SystemTime>,
}

/// The call whose output is being saved.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The tool's name.
    pub tool_name: String,
    /// The call's id.
    pub tool_call_id: String,
    /// The call's arguments as JSON text, or empty if they are not known.
    pub args: String,
}
