//! A turn's memory as JSON: hashes and counts, with a format version and a checksum.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use super::consecutive::Streak;
use super::progress::Progress;
use crate::error::{Error, ErrorCode};

const FORMAT: u64 = 1;
/// Four times the largest snapshot that can be written.
const MAX_BYTES: usize = 1 << 20;

/// Everything that outlives a step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Memory {
    pub(super) stopped: bool,
    /// Polling calls since another call brought news.
    pub(super) polls: u64,
    pub(super) progress: Progress,
    pub(super) streak: Streak,
}

impl Memory {
    pub(super) fn to_json(&self) -> String {
        json!({ "version": FORMAT, "turn": self, "checksum": self.checksum() }).to_string()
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
        if json["checksum"] != memory.checksum() {
            return Err(damaged(&"its checksum does not match"));
        }
        Ok(memory)
    }

    /// Of our own spelling, so that a database may reorder or indent the JSON.
    fn checksum(&self) -> String {
        format!("{:016x}", XxHash3_64::oneshot(json!(self).to_string().as_bytes()))
    }
}

/// Hashes as one sorted hex string, since JSON numbers lose bits in JavaScript.
pub(super) mod hashes {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(in super::super) fn serialize<'a, S: Serializer>(
        hashes: impl IntoIterator<Item = &'a u64>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let mut hex: Vec<_> = hashes.into_iter().map(|hash| format!("{hash:016x}")).collect();
        hex.sort_unstable();
        serializer.serialize_str(&hex.concat())
    }

    pub(in super::super) fn deserialize<'de, D: Deserializer<'de>, T: FromIterator<u64>>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        let hash = |hex| u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok();
        let text = String::deserialize(deserializer)?;
        let hashes: Option<T> = text.as_bytes().chunks(16).map(hash).collect();
        hashes.ok_or_else(|| D::Error::custom("a hash is not hexadecimal"))
    }
}
