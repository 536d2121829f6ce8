//! Compares an answer line by line, to see that a new call brought only what was known.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::call::Checked;
use super::quoted::words;
use super::seen::{Clock, Seen};
use super::wording::{Purpose, announces_success};

/// An answer with fewer lines and fewer bytes than these may only acknowledge a write.
const DOCUMENT_LINES: usize = 10;
const DOCUMENT_BYTES: usize = 200;
/// The same, for a tool that only reads.
const READ_BYTES: usize = 40;
/// A header or a footer is no longer.
const FRAME_BYTES: usize = 200;

/// The lines of the turn's answers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SeenLines(Seen<4_096>);

impl SeenLines {
    /// Remembers the lines of `text`, and says whether it is a document that has no unseen one.
    pub(super) fn add_is_stale(&mut self, call: &Checked, text: &str, clock: Clock) -> bool {
        let lines: Vec<_> = lines(text).collect();
        let mut is_seen = !lines.is_empty();
        for (index, line) in lines.iter().enumerate() {
            let is_outer = index == 0 || index.saturating_add(1) == lines.len();
            is_seen &= if is_outer && lines.len() > 2 && line.len() <= FRAME_BYTES {
                // Here a tool echoes its arguments, or counts its results.
                let plain = words(line).filter(|word| !word.iter().any(u8::is_ascii_digit));
                self.0.add_is_known(call.quoted.hash_without(0, plain), clock)
                    | self.0.add_is_known(XxHash3_64::oneshot(line.as_bytes()), clock)
            } else {
                self.0.add_is_known(XxHash3_64::oneshot(line.as_bytes()), clock)
            };
        }
        let is_document = match call.purpose {
            Purpose::Write => false,
            Purpose::Search => true,
            Purpose::Read => text.len() >= READ_BYTES,
            Purpose::Wait | Purpose::Unknown => {
                lines.len() >= DOCUMENT_LINES || text.len() >= DOCUMENT_BYTES
            }
        };
        is_seen && is_document && !announces_success(text)
    }
}

/// JSON on one line is taken apart too, at its objects and at the line ends in its strings.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let breaks =
        memchr::memchr3_iter(b'\n', b'{', b'\\', bytes).filter_map(|at| match bytes[at..] {
            [b'\\', b'n', ..] => Some((at, 2)),
            [b'\\', ..] => None,
            _ => Some((at, 1)),
        });
    let pieces = breaks.chain([(text.len(), 0)]).scan(0, |start, (end, length)| {
        text.get(std::mem::replace(start, end.saturating_add(length))..end)
    });
    pieces.map(str::trim_ascii).filter(|line| line.contains(char::is_alphanumeric))
}

/// The hash of `text` without the numbers in its last line, if that stands under other text and has
/// any. Hosts put a tally there.
pub(super) fn hash_without_tally(text: &str) -> Option<u64> {
    let (above, last) = text.trim_end().rsplit_once('\n')?;
    let is_digit = |letter: char| letter.is_ascii_digit();
    (last.len() <= FRAME_BYTES && last.contains(is_digit)).then(|| {
        let seed = XxHash3_64::oneshot(above.as_bytes());
        XxHash3_64::oneshot_with_seed(seed, last.replace(is_digit, "").as_bytes())
    })
}
