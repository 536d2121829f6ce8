//! A call of the open step.

use super::consecutive::InRow;
use super::ladder::Verdict;
use super::quoted::Quoted;
use super::wording::Purpose;

/// A tool call, apart from its arguments.
#[derive(Clone, Debug, Default)]
pub struct CallHead {
    /// The provider's id for the call. It may repeat, or be empty.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Overrides the tool's [`ToolPolicy::polling`](crate::ToolPolicy::polling).
    pub polling: Option<bool>,
    /// Overrides the tool's [`ToolPolicy::dedupe`](crate::ToolPolicy::dedupe).
    pub dedupe: Option<bool>,
}

/// What to do with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Action {
    /// Run the tool.
    Run,
    /// Don't run it: the step's call at this index has its result.
    Reuse(usize),
    /// Don't run it: it gets an error result.
    Refuse,
}

/// What became of a call in a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Ran,
    Refused,
    /// The reply hit its cap inside the call, which was not run.
    CutOff,
}

/// A call that has been checked, and perhaps judged.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(crate) struct Checked {
    pub(crate) head: CallHead,
    pub(crate) action: Action,
    pub(crate) verdict: Verdict,
    /// It was made after the turn had been stopped.
    pub(crate) after_stop: bool,
    pub(crate) is_cut_off: bool,
    /// The hash of its tool and arguments, if they can be compared.
    pub(super) key: Option<u64>,
    /// The same without the arguments that only describe the call, if it has any.
    pub(super) undescribed_key: Option<u64>,
    pub(super) purpose: Purpose,
    pub(super) polling: bool,
    pub(super) dedupe: bool,
    pub(super) in_row: InRow,
    pub(super) quoted: Quoted,
}

impl Checked {
    pub(crate) const fn is_keyed(&self) -> bool {
        self.key.is_some()
    }
}
