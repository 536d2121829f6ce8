//! Ranks the lines of a log of any length.
//!
//! A line is worth showing if it tells of a failure, follows or leads up to one that does, or is
//! rare. Lines gather in a pool, and whenever that is full the least worthy leave it. Scores use
//! only sums, products and quotients, which every platform rounds alike.

use std::borrow::Cow;
use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use twox_hash::XxHash3_64;

use super::failure::{Alarm, LIKELY, SURE, words};
use super::input::ToolOutput;
use super::lines::{ShownLine, first_bytes};
use super::picked::{PickedLine, cut_to};
use crate::text::{char_count, first_chars, last_chars};

/// The pool is thinned when it has this many more lines than were kept the last time.
const POOL_LINES: usize = 8_192;
/// So many of the latest lines stay in any case, as what may lead up to a failure.
const LEAD_LINES: usize = 32;
/// An alarm has faded after so many lines.
const ALARM_REACH: usize = 64;
/// Lines are counted by likeness in this many buckets. A collision only makes a line seem common.
const BUCKETS: usize = 1 << 16;
/// Far from any alarm, a line whose wording has come so often is never shown.
const FILLER_COUNT: u16 = 256;
/// So many analyses are remembered, for lines that differ only in their digits.
const REMEMBERED_LINES: usize = 256;
/// A longer line is looked at in pieces.
const PIECE_BYTES: usize = 1 << 14;
/// How much of a long line is shown: more if it tells of a failure.
const ALARM_CHARS: usize = 300;
const LINE_CHARS: usize = 160;
/// A shorter line, such as a closing brace, means something new in each place.
const MIN_DISTINCT_BYTES: usize = 12;

/// The weights of a line's score. A sure alarm gives about 1 to itself and its neighbours.
mod weight {
    /// The least share of its level that an alarm keeps. A sure one keeps it all.
    pub(super) const WEAK_ALARM: f32 = 0.2;
    /// The first sure alarm is most often the cause.
    pub(super) const FIRST_ALARM: f32 = 1.2;
    /// How fast a thing loses its rarity with each doubling of its count.
    pub(super) const ALARM_COMMONNESS: f32 = 0.2;
    pub(super) const WORDING_COMMONNESS: f32 = 0.5;
    pub(super) const KIND_COMMONNESS: f32 = 0.2;
    /// The share of an alarm that passes to the next line, and to one that is indented further.
    /// What follows a failure explains it for longer than what leads up to it.
    pub(super) const FORWARD: [f32; 2] = [0.88, 0.95];
    pub(super) const BACKWARD: [f32; 2] = [0.7, 0.8];
    /// The same, to a line that says that a test passed.
    pub(super) const PAST_A_PASS: f32 = 0.6;
    /// How much of the weaker one counts, where two alarms reach a line.
    pub(super) const SECOND_ALARM: f32 = 0.1;
    /// Alarms that add up approach this level.
    pub(super) const HIGHEST_ALARM: f32 = 2.0;
    pub(super) const FADED_ALARM: f32 = 0.001;
    /// The most that a common wording takes off a line near an alarm.
    pub(super) const COMMON_CONTEXT: f32 = 0.3;
    pub(super) const OWN_ALARM: f32 = 0.2;
    pub(super) const RARITY: f32 = 0.2;
    /// For the first of at least so many lines of one kind, which then stands for them.
    pub(super) const RUN_START: (f32, usize) = (0.2, 64);
    /// What is left to a line that says that a test passed.
    pub(super) const PASSED: f32 = 0.4;
    /// A build ends soon after it fails. The bonus for being late halves so many lines from the end.
    pub(super) const LATE_LINES: f32 = 150.0;
    pub(super) const LATENESS: f32 = 0.1;
    /// A line of this length costs twice what an empty one does.
    pub(super) const COSTLY_BYTES: f32 = 400.0;
    /// What each better line of the same wording adds to the divisor.
    pub(super) const REPEATED_WORDING: f32 = 0.1;
    pub(super) const LEAST_SHOWN: f32 = 0.1;
}

/// What a log has to show.
pub(super) struct Focus<'a> {
    /// Best first.
    pub(super) lines: Vec<PickedLine<'a>>,
    pub(super) has_failure: bool,
    /// Whether most of its lines begin with a time.
    pub(super) is_stamped: bool,
}

impl<'a> Focus<'a> {
    /// Ranks enough lines to fill `chars`.
    pub(super) fn of(output: &ToolOutput<'a>, chars: usize) -> Self {
        let mut scorer = Scorer::new(chars);
        output.line_ends.for_each_shown(output.text, |line| scorer.add_line(line));
        scorer.finish()
    }
}

/// Hashes that lines share if they are alike.
#[derive(Clone, Copy, Debug, Default)]
struct Likeness {
    /// Of all words without a digit: the same message, with other numbers.
    wording: u64,
    /// Of the first such word that is no path or name, and the indentation: the same kind of message.
    kind: u64,
}

struct ScoredLine<'a> {
    line: PickedLine<'a>,
    alarm: Alarm,
    likeness: Likeness,
    indent: usize,
    /// The index of the last line in its run of one kind, once that has ended.
    run_end: Option<usize>,
    starts_run: bool,
    score: f32,
}

struct Scorer<'a> {
    chars: usize,
    pool: Vec<ScoredLine<'a>>,
    full_at: usize,
    lines: usize,
    stamped_lines: usize,
    counts: Vec<u16>,
    first_failure: Option<usize>,
    last_alarm: usize,
    /// How many lines at the pool's end are filler.
    fillers: usize,
    remembered: Vec<(u64, Alarm, Likeness)>,
}

impl<'a> Scorer<'a> {
    fn new(chars: usize) -> Self {
        Self {
            chars,
            pool: Vec::new(),
            full_at: POOL_LINES,
            lines: 0,
            stamped_lines: 0,
            counts: vec![0; BUCKETS],
            first_failure: None,
            last_alarm: 0,
            fillers: 0,
            remembered: vec![Default::default(); REMEMBERED_LINES],
        }
    }

    fn add_line(&mut self, shown: ShownLine<'a>) {
        let ShownLine { text, number, bytes, is_red } = shown;
        let stamp_bytes = stamp_length(&text);
        let at = PickedLine { stamp_bytes, number, bytes, ..PickedLine::default() };
        let (stamp, mut rest) = text.split_at(stamp_bytes);
        if rest.is_empty() {
            return;
        } else if rest.len() <= LINE_CHARS {
            let (alarm, likeness) = self.analyse(rest, is_red);
            return self.add(PickedLine { text, ..at }, alarm, likeness);
        }
        // A long line shows its start, and any later piece that tells of a failure.
        let mut is_start = true;
        while !rest.is_empty() {
            let piece = first_bytes(rest, PIECE_BYTES);
            let seam = piece.rfind([',', ' ']).filter(|&at| at > PIECE_BYTES / 2 && piece != rest);
            let (piece, later) = rest.split_at(seam.unwrap_or(piece.len()));
            let alarm = Alarm::of(piece, is_red);
            if is_start || alarm.level >= LIKELY {
                let short = shorten(piece, alarm, is_start, later.is_empty());
                let text = Cow::Owned([stamp, &short].concat());
                self.add(PickedLine { text, ..at.clone() }, alarm, Likeness::of(&short));
            }
            (rest, is_start) = (later, false);
        }
    }

    /// Most lines of a log differ from an earlier one only in their digits, and are not read again.
    fn analyse(&mut self, line: &str, is_red: bool) -> (Alarm, Likeness) {
        let mut template = [0; LINE_CHARS];
        for (masked, byte) in template.iter_mut().zip(line.as_bytes()) {
            *masked = if byte.is_ascii_digit() { b'0' } else { *byte };
        }
        let hash = XxHash3_64::oneshot(&template[..line.len()]) ^ u64::from(is_red);
        let slot = &mut self.remembered[bucket(hash) % REMEMBERED_LINES];
        if slot.0 != hash {
            *slot = (hash, Alarm::of(line, is_red), Likeness::of(line));
        } else if slot.1.has_word && template[..line.len()].contains(&b'0') {
            slot.1 = Alarm::of(line, is_red);
        }
        (slot.1, slot.2)
    }

    fn add(&mut self, mut line: PickedLine<'a>, alarm: Alarm, likeness: Likeness) {
        let index = self.lines;
        (line.index, self.lines) = (index, index.saturating_add(1));
        self.stamped_lines = self.stamped_lines.saturating_add((line.stamp_bytes > 0).into());
        for hash in [likeness.wording, !likeness.kind] {
            let count = &mut self.counts[bucket(hash)];
            *count = count.saturating_add(1);
        }
        if alarm.level >= SURE {
            self.first_failure.get_or_insert(index);
        }
        if alarm.level > 0.0 {
            self.last_alarm = index;
        }
        let starts_run = self.pool.last().is_none_or(|last| last.likeness.kind != likeness.kind);
        if starts_run {
            self.end_run();
        }
        let is_filler = !starts_run
            && self.counts[bucket(likeness.wording)] >= FILLER_COUNT
            && index.saturating_sub(self.last_alarm) > ALARM_REACH;
        self.fillers = if is_filler { self.fillers.saturating_add(1) } else { 0 };
        let text = line.without_stamp();
        let indent = text.len().saturating_sub(text.trim_start().len());
        self.pool.push(ScoredLine {
            line,
            alarm,
            likeness,
            indent,
            run_end: None,
            starts_run,
            score: 0.0,
        });
        self.thin();
    }

    fn thin(&mut self) {
        let lead_start = self.pool.len().saturating_sub(LEAD_LINES);
        if self.fillers >= POOL_LINES / LEAD_LINES {
            self.pool.drain(self.pool.len().saturating_sub(self.fillers)..lead_start);
            self.fillers = LEAD_LINES;
        } else if self.pool.len() >= self.full_at {
            self.score_all();
            let lead = self.pool.split_off(lead_start);
            self.keep_best();
            self.pool.sort_unstable_by_key(|it| it.line.index);
            self.pool.extend(lead);
            self.full_at = self.pool.len().saturating_mul(2).saturating_add(POOL_LINES);
            self.fillers = 0;
        }
    }

    fn end_run(&mut self) {
        let last = self.pool.last().map(|it| it.line.index);
        let run = self.pool.iter_mut().rev().take_while(|it| it.run_end.is_none());
        run.for_each(|it| it.run_end = last);
    }

    fn finish(mut self) -> Focus<'a> {
        self.end_run();
        self.score_all();
        self.keep_best();
        let mut seen = HashSet::default();
        let pick = |ScoredLine { mut line, run_end, .. }: ScoredLine<'a>| {
            line.followed_by = run_end.unwrap_or(0).saturating_sub(line.index);
            line.is_shown_once = line.without_stamp().trim_start().len() >= MIN_DISTINCT_BYTES;
            (!line.is_shown_once || seen.insert(line.without_stamp().to_owned())).then_some(line)
        };
        Focus {
            lines: self.pool.into_iter().filter_map(pick).collect(),
            has_failure: self.first_failure.is_some(),
            is_stamped: self.stamped_lines > self.lines / 2,
        }
    }

    /// 1 for the only line with this hash, and less for each doubling of their number.
    fn rarity(&self, hash: u64, commonness: f32) -> f32 {
        let doublings = self.counts[bucket(hash)].max(1).ilog2();
        1.0 / (1.0 + commonness * float(doublings as usize))
    }

    fn score_all(&mut self) {
        let alarms: Vec<_> = self.pool.iter().map(|line| (line, self.own_alarm(line))).collect();
        let from_before = spread(alarms.iter(), weight::FORWARD);
        let from_after = spread(alarms.iter().rev(), weight::BACKWARD);
        let lines = alarms.iter().zip(from_before).zip(from_after.into_iter().rev());
        let scores: Vec<_> = lines
            .map(|((&(line, own), before), after)| self.score(line, own, before, after))
            .collect();
        self.pool.iter_mut().zip(scores).for_each(|(line, score)| line.score = score);
    }

    /// A weak alarm counts for little, a common one for less, and the first sure one for more.
    fn own_alarm(&self, it: &ScoredLine<'_>) -> f32 {
        let level = it.alarm.level;
        let sureness = weight::WEAK_ALARM + (1.0 - weight::WEAK_ALARM) * level.min(SURE);
        let first =
            if Some(it.line.index) == self.first_failure { weight::FIRST_ALARM } else { 1.0 };
        level * sureness * first * self.rarity(it.likeness.wording, weight::ALARM_COMMONNESS)
    }

    /// From its `own` alarm, and what reaches it of those `before` and `after` it.
    fn score(&self, it: &ScoredLine<'_>, own: f32, before: f32, after: f32) -> f32 {
        let wording = self.rarity(it.likeness.wording, weight::WORDING_COMMONNESS);
        let rarity = wording * self.rarity(!it.likeness.kind, weight::KIND_COMMONNESS);
        let run = it.run_end.unwrap_or(self.lines).saturating_sub(it.line.index);
        let (run_bonus, long_run) = weight::RUN_START;
        let run_start = if it.starts_run && run >= long_run { run_bonus } else { 0.0 };
        let context = before.max(after) * (1.0 - weight::COMMON_CONTEXT * (1.0 - wording))
            + weight::SECOND_ALARM * before.min(after);
        let worth = context + weight::OWN_ALARM * own + weight::RARITY * rarity + run_start;
        let worth = if it.alarm.has_passed { worth * weight::PASSED } else { worth };
        let late =
            1.0 / (1.0 + float(self.lines.saturating_sub(it.line.index)) / weight::LATE_LINES);
        let cost =
            1.0 + float(it.line.without_stamp().len().min(ALARM_CHARS)) / weight::COSTLY_BYTES;
        (worth * (1.0 + late) + weight::LATENESS * late * wording) / cost
    }

    /// Sorts by score, and drops what could never be shown.
    fn keep_best(&mut self) {
        self.pool.retain(|it| it.score >= weight::LEAST_SHOWN);
        self.pool.sort_unstable_by(best_first);
        let mut better_lines = HashMap::<u64, usize>::default();
        for it in &mut self.pool {
            let better = better_lines.entry(it.likeness.wording).or_default();
            it.score /= 1.0 + weight::REPEATED_WORDING * float(*better);
            *better = better.saturating_add(1);
        }
        self.pool.retain(|it| it.score >= weight::LEAST_SHOWN);
        self.pool.sort_unstable_by(best_first);
        // Scores change as more is read, so there is some to spare.
        let mut chars_left = self.chars.saturating_mul(4);
        self.pool.retain(|it| {
            chars_left =
                chars_left.saturating_sub(char_count(it.line.without_stamp()).saturating_add(2));
            chars_left > 0
        });
    }
}

fn best_first(a: &ScoredLine<'_>, b: &ScoredLine<'_>) -> Ordering {
    b.score.total_cmp(&a.score).then(a.line.index.cmp(&b.line.index))
}

/// How much of the earlier `alarms` reaches each line.
fn spread<'a>(
    alarms: impl Iterator<Item = &'a (&'a ScoredLine<'a>, f32)>,
    [to_next, to_indented]: [f32; 2],
) -> Vec<f32> {
    let (mut level, mut last_index, mut alarm_indent) = (0.0_f32, 0_usize, 0);
    let reach = |&(it, alarm): &(&ScoredLine<'_>, f32)| {
        let steps = it.line.index.abs_diff(std::mem::replace(&mut last_index, it.line.index));
        let share = if it.alarm.has_passed {
            weight::PAST_A_PASS
        } else if it.indent > alarm_indent && steps == 1 {
            to_indented
        } else {
            to_next
        };
        (0..steps.min(ALARM_REACH)).for_each(|_| level *= share);
        alarm_indent = if alarm > level { it.indent } else { alarm_indent };
        let headroom = (weight::HIGHEST_ALARM - level).max(0.0);
        level =
            level.max(alarm) + weight::SECOND_ALARM * level.min(alarm) * alarm.min(SURE) * headroom;
        level = if level < weight::FADED_ALARM { 0.0 } else { level };
        level
    };
    alarms.map(reach).collect()
}

impl Likeness {
    fn of(line: &str) -> Self {
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let plain_words = words(line).filter(|word| !word.iter().any(u8::is_ascii_digit));
        let wording = plain_words.flatten().copied().fold(1, fnv);
        let is_word = |word: &&str| {
            let word = word.trim_end_matches([':', '.', ',']);
            let marks_name =
                |it| matches!(it, b'0'..=b'9' | b'/' | b'\\' | b'.' | b'_' | b',' | b';');
            !word.is_empty() && !word.bytes().any(marks_name)
        };
        let first_word = line.split_ascii_whitespace().find(is_word).unwrap_or_default();
        let indent = line.bytes().take_while(u8::is_ascii_whitespace).take(1);
        Self { wording, kind: indent.chain(first_word.bytes()).fold(1, fnv) }
    }
}

/// Build servers put a time such as `2031-01-31T10:00:00.1234567Z ` before every line.
fn stamp_length(line: &str) -> usize {
    const SHORTEST: usize = "2031-01-31T10:00:00".len();
    let is_time = |byte: &u8| matches!(byte, b'0'..=b':' | b'-' | b'.' | b'T');
    let time = line.bytes().take(2 * SHORTEST).take_while(is_time).count();
    match &line.as_bytes()[time..] {
        [b'Z'] if time >= SHORTEST => line.len(),
        [b'Z', b' ', ..] if time >= SHORTEST => time.saturating_add(2),
        _ => 0,
    }
}

/// The start of a long line's `piece`, or the part around its alarm.
fn shorten(piece: &str, alarm: Alarm, is_start: bool, is_end: bool) -> String {
    let chars = if alarm.level >= LIKELY { ALARM_CHARS } else { LINE_CHARS };
    let (lead, before) = (chars / 3, &piece[..alarm.at]);
    let start = first_chars(piece, lead);
    let from = before.len().saturating_sub(last_chars(before, lead).len());
    let skips = alarm.level >= LIKELY && char_count(piece) > chars && from > start.len();
    let shown = cut_to(if skips { &piece[from..] } else { piece }, chars);
    let start = if skips && is_start { start } else { "" };
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    [start, mark(skips || !is_start), &shown, mark(!is_end && !shown.ends_with('…'))].concat()
}

fn bucket(hash: u64) -> usize {
    usize::try_from(hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48).unwrap_or(0)
}

pub(super) fn float(count: usize) -> f32 {
    u16::try_from(count).unwrap_or(u16::MAX).into()
}
