//! The parts of an answer that are compared one by one: its lines, its stamps and its last line.

use std::ops::Range;

use twox_hash::XxHash3_64;

use super::noise::{Kind, label, scan};
use super::wording::{Gist, gist, names_spending};

/// Longer answers are not searched for quoted arguments. No error message comes near this.
const KEPT_BYTES: usize = 1 << 14;
/// Stamps under further names count as one field.
const MAX_FIELDS: usize = 16;
/// A header or a footer is no longer.
const EDGE_BYTES: usize = 200;
/// An answer that is mostly stamps, and has more than this, is a list of them.
const MAX_STAMPS: usize = 3;
/// So few words are only a label for the value beside them.
const TERSE_WORDS: usize = 3;

/// A piece of text, with `#` for its noise.
#[derive(Debug, Default)]
pub(super) struct Blanked {
    /// Without what is incidental.
    pub(super) text: Vec<u8>,
    /// Without the stamps too.
    pub(super) bare: Vec<u8>,
    /// Where each is in `text`.
    stamps: Vec<(Range<usize>, Kind)>,
    /// The number of stamps, their bytes and all bytes, in every piece so far.
    totals: [usize; 3],
}

impl Blanked {
    /// Replaces the piece.
    pub(super) fn read(&mut self, piece: &[u8]) {
        let totals = self.totals;
        self.blank(piece, Kind::Incidental);
        // `latency: 12.4 ms` has nothing else to say, so that is no incidental.
        let words = self.bare.split(|byte| !is_in_word(*byte) && *byte != b'_');
        let is_terse = words.filter(|word| !word.is_empty()).nth(TERSE_WORDS).is_none();
        if is_terse && !self.bare.iter().any(u8::is_ascii_digit) && self.text != piece {
            self.totals = totals;
            self.blank(piece, Kind::Stamp);
        }
    }

    /// What is incidental counts as `incidental`.
    fn blank(&mut self, piece: &[u8], incidental: Kind) {
        let Self { text, bare, stamps, totals } = self;
        stamps.clear();
        for buffer in [&mut *text, &mut *bare] {
            buffer.clear();
            buffer.reserve(piece.len());
        }
        let mut copied = 0;
        scan(piece, |range, kind| {
            let gap = piece.get(copied..range.start).unwrap_or_default();
            copied = range.end;
            text.extend_from_slice(gap);
            bare.extend_from_slice(gap);
            bare.push(b'#');
            let kind = if kind == Kind::Incidental { incidental } else { kind };
            if kind == Kind::Incidental {
                text.push(b'#');
            } else {
                let start = text.len();
                text.extend_from_slice(piece.get(range).unwrap_or_default());
                stamps.push((start..text.len(), kind));
            }
        });
        text.extend_from_slice(piece.split_at(copied).1);
        bare.extend_from_slice(piece.split_at(copied).1);
        let added = [stamps.len(), stamps.iter().map(|(range, _)| range.len()).sum(), text.len()];
        for (total, more) in totals.iter_mut().zip(added) {
            *total = total.saturating_add(more);
        }
    }

    pub(super) const fn is_list(&self) -> bool {
        let [stamps, stamp_bytes, bytes] = self.totals;
        stamps > MAX_STAMPS && stamp_bytes > bytes.saturating_sub(stamp_bytes).saturating_mul(2)
    }
}

/// The stamps that follow one name.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub(super) name: u64,
    pub(super) values: u64,
    /// It is more than a long number.
    pub(super) is_stamp: bool,
    pub(super) in_footer: bool,
}

/// A short last line with numbers in it, under other text.
#[derive(Clone, Debug)]
pub(super) struct Footer {
    /// Its hash without the numbers, and with them.
    pub(super) form: u64,
    pub(super) hash: u64,
    pub(super) numbers: Vec<u32>,
    /// A number counts something, as in `3 passed` and `3/40`.
    pub(super) is_tally: bool,
    /// It names something that an agent spends, and so is no progress of the work.
    pub(super) is_meter: bool,
    /// The hash of the bare text above it.
    pub(super) above: u64,
}

/// The first or last line, where a tool echoes its arguments or counts its results.
#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub(super) hash: u64,
    pub(super) form: u64,
    pub(super) text: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct Detail {
    /// The bare text, if it is short.
    pub(super) text: Option<Vec<u8>>,
    pub(super) bytes: usize,
    pub(super) gist: Gist,
    /// It is one line, or one JSON object.
    pub(super) is_record: bool,
    /// The hashes of the lines that are not edges.
    pub(super) lines: Vec<u64>,
    pub(super) edges: Vec<Edge>,
    pub(super) fields: Vec<Field>,
    pub(super) footer: Option<Footer>,
}

impl Detail {
    pub(super) fn of(blanked: Blanked) -> Self {
        let Blanked { text, bare, .. } = &blanked;
        let footer = Footer::of(text, bare).filter(|_| !blanked.is_list());
        let footer_start =
            if footer.is_some() { split_last_line(text).0.len() } else { text.len() };
        let (lines, edges) = split_edges(text);
        Self {
            bytes: text.len(),
            gist: gist(bare),
            is_record: bare.starts_with(b"{")
                || bare.split(|&byte| byte == b'\n').filter(|it| has_word(it)).nth(1).is_none(),
            lines,
            edges,
            fields: if blanked.is_list() { Vec::new() } else { fields(&blanked, footer_start) },
            footer,
            text: Some(blanked.bare).filter(|bare| bare.len() <= KEPT_BYTES),
        }
    }

    /// As `lines`, without the scores below 1 that a search gives its hits.
    pub(super) fn unscored_lines(&self) -> Option<Vec<u64>> {
        let mut text = self.text.clone()?;
        let mut recent = [0; 2];
        text.retain(|&byte| {
            let is_score = recent == *b"0." && byte.is_ascii_digit();
            if !is_score {
                recent = [recent[1], byte];
            }
            !is_score
        });
        Some(split_edges(&text).0)
    }
}

impl Edge {
    fn new(line: &[u8]) -> Self {
        Self { hash: hash(line), form: form(line), text: line.to_vec() }
    }
}

impl Footer {
    fn of(text: &[u8], bare: &[u8]) -> Option<Self> {
        let (line, (above, bare_line)) = (split_last_line(text).1, split_last_line(bare));
        // A percentage is progress.
        (line.len() <= EDGE_BYTES && !line.contains(&b'%') && has_word(above)).then_some(())?;
        let numbers = line.split(|byte| !byte.is_ascii_digit() && *byte != b',');
        let number = |text: &[u8]| String::from_utf8_lossy(text).replace(',', "").parse().ok();
        let numbers: Vec<_> = numbers.filter(|it| !it.is_empty()).filter_map(number).collect();
        let (form, hash, above) = (form(bare_line), hash(bare_line), hash(above));
        let is_tally = line.windows(3).any(|it| matches!(it, [b'0'..=b'9', b' ' | b'/', _]));
        let is_meter = names_spending(line);
        (!numbers.is_empty()).then_some(Self { form, hash, numbers, is_tally, is_meter, above })
    }
}

fn fields(Blanked { text, stamps, .. }: &Blanked, footer_start: usize) -> Vec<Field> {
    let mut fields: Vec<Field> = Vec::new();
    let mut previous_end = 0;
    for (range, kind) in stamps {
        let name = hash(label(text.get(previous_end..range.start).unwrap_or_default()));
        previous_end = range.end;
        let in_footer = range.start >= footer_start;
        let is_same = |field: &Field| (field.name, field.in_footer) == (name, in_footer);
        let at = fields.iter().position(is_same).unwrap_or(fields.len()).min(MAX_FIELDS);
        if at == fields.len() {
            fields.push(Field { name, values: 0, is_stamp: false, in_footer });
        }
        if let (Some(field), Some(value)) = (fields.get_mut(at), text.get(range.clone())) {
            field.values = XxHash3_64::oneshot_with_seed(field.values, value);
            field.is_stamp |= *kind == Kind::Stamp;
        }
    }
    fields
}

/// The hashes of the inner lines, and the edges.
fn split_edges(text: &[u8]) -> (Vec<u64>, Vec<Edge>) {
    let mut lines = lines(text);
    let ends = [lines.next(), lines.next_back()].into_iter().flatten();
    let (edges, long): (Vec<_>, Vec<_>) = ends.partition(|line| line.len() <= EDGE_BYTES);
    (long.into_iter().chain(lines).map(hash).collect(), edges.into_iter().map(Edge::new).collect())
}

/// JSON on one line is taken apart too, at its objects and at the line breaks in its strings.
fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let is_break =
        |&at: &usize| !matches!(text.get(at..), Some([b'\\', next, ..]) if *next != b'n');
    let mut start = 0;
    let ends = memchr::memchr3_iter(b'\n', b'{', b'\\', text).filter(is_break).chain([text.len()]);
    let line = |end: usize| {
        let width = if text.get(end) == Some(&b'\\') { 2 } else { 1 };
        text.get(std::mem::replace(&mut start, end.saturating_add(width))..end)
    };
    let lines = ends.filter_map(line).map(<[u8]>::trim_ascii).filter(|line| has_word(line));
    lines.collect::<Vec<_>>().into_iter()
}

/// A closing tag on a line of its own is passed over.
pub(super) fn split_last_line(text: &[u8]) -> (&[u8], &[u8]) {
    fn split(text: &[u8]) -> (&[u8], &[u8]) {
        let text = text.trim_ascii_end();
        text.split_at(memchr::memrchr(b'\n', text).unwrap_or(0))
    }
    match split(text) {
        (above, [b'\n', b'<', b'/', tag @ .., b'>']) if !tag.contains(&b'>') => split(above),
        parts => parts,
    }
}

fn has_word(text: &[u8]) -> bool {
    text.iter().copied().any(is_in_word)
}

const fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// The hash of a line without the words that hold a digit.
fn form(line: &[u8]) -> u64 {
    let words = line.split(|byte| !is_in_word(*byte));
    let kept = words.filter(|word| !word.is_empty() && !word.iter().any(u8::is_ascii_digit));
    kept.fold(0, XxHash3_64::oneshot_with_seed)
}

fn hash(text: &[u8]) -> u64 {
    XxHash3_64::oneshot(text)
}
