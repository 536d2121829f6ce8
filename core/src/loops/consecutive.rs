//! agent-core's policy: count identical calls in a row, whatever they return.

use serde::{Deserialize, Serialize};

/// The identical calls that the finished steps ended with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Streak {
    #[serde(with = "super::seen::hex_list")]
    call: Vec<u64>,
    count: u64,
}

/// Where a call stands in its own step.
#[derive(Clone, Copy, Debug)]
pub(super) struct InRow {
    call: Option<u64>,
    count: u64,
    from_step_start: bool,
}

impl InRow {
    pub(super) fn after(previous: Option<Self>, call: Option<u64>) -> Self {
        match previous {
            Some(row) if call.is_some() && row.call == call => {
                Self { count: row.count.saturating_add(1), ..row }
            }
            _ => Self { call, count: 1, from_step_start: previous.is_none() },
        }
    }
}

impl Streak {
    pub(super) fn ends_with(&self, call: Option<u64>) -> bool {
        call.is_some() && self.call == call.as_slice()
    }

    /// The length of the streak at a call of the open step.
    pub(super) fn count_at(&self, row: InRow) -> u64 {
        let continues = row.from_step_start && self.ends_with(row.call);
        row.count.saturating_add(if continues { self.count } else { 0 })
    }

    pub(super) fn end_step(&mut self, last: InRow) {
        self.count = self.count_at(last);
        last.call.as_slice().clone_into(&mut self.call);
    }
}
