//! A turn's memory as JSON: hashes and counts, with a format version and a checksum.

use serde::Deserialize;
use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use super::counts::{Counts, Run};
use super::memory::Memory;
use crate::error::{Error, ErrorCode};

const FORMAT: u64 = 2;

/// More than the largest snapshot that can be written.
const MAX_BYTES: usize = 1 << 20;

/// The order in which 0.1.0 wrote its fields, and so the one that its checksums cover.
#[rustfmt::skip]
const FIRST_FIELDS: &[&str] = &[
    "stopped", "polls", "progress", "seen", "newer", "older", "run", "steps", "opening", "calls",
    "hadSuccess", "cameRound", "latest", "latestSteps", "streak", "call", "count",
];

pub(super) fn write(memory: &Memory) -> String {
    let turn = json!(memory);
    json!({ "version": FORMAT, "turn": turn, "checksum": checksum(&turn) }).to_string()
}

pub(super) fn read(text: &str) -> Result<Memory, Error> {
    let damaged = |why: &dyn std::fmt::Display| {
        Error::new(ErrorCode::InvalidSnapshot, format!("the snapshot is damaged: {why}"))
    };
    if text.len() > MAX_BYTES {
        return Err(damaged(&format_args!("it is longer than {MAX_BYTES} bytes")));
    }
    let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|_| damaged(&"it is not JSON"))?;
    let memory = match json["version"].as_u64() {
        Some(FORMAT) => Memory::deserialize(&json["turn"]),
        Some(1) => from_format_1(&json["turn"]),
        Some(newer) if newer > FORMAT => {
            let message = format!(
                "the snapshot has format version {newer}, and this turnguard reads up to \
                 {FORMAT}: upgrade turnguard"
            );
            return Err(Error::new(ErrorCode::UnsupportedSnapshot, message));
        }
        _ => return Err(damaged(&"it has no format version")),
    };
    let memory = memory.map_err(|error| damaged(&error))?;
    if json["checksum"] != checksum(&json["turn"]) {
        return Err(damaged(&"its checksum does not match"));
    }
    Ok(memory)
}

/// Reads what 0.1.0 and 0.2.0 wrote. The first had no clock and no stall.
fn from_format_1(turn: &Value) -> Result<Memory, serde_json::Error> {
    let (progress, stall) = (&turn["progress"], &turn["stall"]);
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let mut run = Run::deserialize(&progress["run"])?;
    let steps = run.steps;
    // Those releases counted guesses, and new arguments that met one error, toward the stop.
    run.steps = steps.saturating_sub(count(&progress["run"]["delay"]));
    let has_only_errors = progress["run"]["hadSuccess"] == false;
    if has_only_errors && run.calls.len() > 1 {
        run = Run::default();
    }
    let mut counts = Counts::deserialize(json!({ "lastCall": progress["latest"] }))?;
    counts.changes = count(&progress["latestSteps"]);
    counts.errors = if has_only_errors { steps } else { 0 };
    counts.errors_since_change = count(&stall["retries"]);
    counts.stalls = count(&stall["stale"]);
    counts.since_progress = count(&turn["polls"]).max(steps).max(counts.changes).max(counts.stalls);
    Ok(Memory {
        stopped: bool::deserialize(&turn["stopped"])?,
        clock: Option::deserialize(&progress["clock"])?.unwrap_or_default(),
        streak: Deserialize::deserialize(&turn["streak"])?,
        seen: Deserialize::deserialize(&progress["seen"])?,
        lines: Option::deserialize(&stall["lines"])?.unwrap_or_default(),
        format_1_loop_calls: if run.steps > 1 { run.calls.clone() } else { Vec::new() },
        counts: Counts { run, ..counts },
    })
}

/// Of the stored value in one spelling, so that a database may reorder or indent the JSON.
fn checksum(turn: &Value) -> String {
    format!("{:016x}", XxHash3_64::oneshot(canonical(turn).to_string().as_bytes()))
}

/// `value` with its fields in the order of [`FIRST_FIELDS`], and any others after them by name.
fn canonical(value: &Value) -> Value {
    let Some(object) = value.as_object() else { return value.clone() };
    let rank = |name: &str| FIRST_FIELDS.iter().take_while(|&&first| first != name).count();
    let mut fields: Vec<_> = object.iter().collect();
    fields.sort_unstable_by_key(|&(name, _)| (rank(name), name));
    fields.into_iter().map(|(name, field)| (name, canonical(field))).collect()
}
