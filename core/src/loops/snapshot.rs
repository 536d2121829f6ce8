//! A turn's memory as JSON: hashes and counts, with a format version and a checksum.

use serde::Deserialize;
use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use super::memory::Memory;
use crate::error::{Error, ErrorCode};

const FORMAT: u64 = 1;
/// More than the largest snapshot that can be written.
const MAX_BYTES: usize = 1 << 20;

/// The order in which 0.1.0 wrote its fields, and so the one that its checksums cover.
#[rustfmt::skip]
const FIRST_FIELDS: &[&str] = &[
    "stopped", "polls", "progress", "seen", "newer", "older", "run", "steps", "opening", "calls",
    "hadSuccess", "cameRound", "latest", "latestSteps", "streak", "call", "count",
];

impl Memory {
    pub(super) fn to_json(&self) -> String {
        let turn = json!(self);
        json!({ "version": FORMAT, "turn": turn, "checksum": checksum(&turn) }).to_string()
    }

    pub(super) fn from_json(text: &str) -> Result<Self, Error> {
        let damaged = |why: &dyn std::fmt::Display| {
            Error::new(ErrorCode::InvalidSnapshot, format!("the snapshot is damaged: {why}"))
        };
        if text.len() > MAX_BYTES {
            return Err(damaged(&format_args!("it is longer than {MAX_BYTES} bytes")));
        }
        let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|_| damaged(&"it is not JSON"))?;
        match json["version"].as_u64() {
            Some(FORMAT) => {}
            Some(newer) if newer > FORMAT => {
                let message = format!(
                    "the snapshot has format version {newer}, and this turnguard reads up to \
                     {FORMAT}: upgrade turnguard"
                );
                return Err(Error::new(ErrorCode::UnsupportedSnapshot, message));
            }
            _ => return Err(damaged(&"it has no format version")),
        }
        let memory = Self::deserialize(&json["turn"]).map_err(|error| damaged(&error))?;
        if json["checksum"] != checksum(&json["turn"]) {
            return Err(damaged(&"its checksum does not match"));
        }
        Ok(memory)
    }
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

/// Hashes as one sorted hex string, since JSON numbers lose bits in JavaScript.
pub(super) mod hashes {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(in super::super) fn to_hex<'a>(hashes: impl IntoIterator<Item = &'a u64>) -> String {
        let mut hex: Vec<_> = hashes.into_iter().map(|hash| format!("{hash:016x}")).collect();
        hex.sort_unstable();
        hex.concat()
    }

    pub(in super::super) fn from_hex(text: &str) -> Result<Vec<u64>, &'static str> {
        let hash = |hex| u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok();
        let hashes: Option<_> = text.as_bytes().chunks(16).map(hash).collect();
        hashes.ok_or("a hash is not hexadecimal")
    }

    pub(in super::super) fn serialize<S: Serializer>(
        hashes: &[u64],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&to_hex(hashes))
    }

    pub(in super::super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<u64>, D::Error> {
        from_hex(&String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
