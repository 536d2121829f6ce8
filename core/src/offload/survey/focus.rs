//! Chooses the lines that matter from a text of any length.
//!
//! A line is worth showing if it tells of a failure, follows or leads up to one that does, or is
//! rare. Lines gather in a pool, and whenever that is full the least worthy leave it.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::ops::Range;

use super::signs::{Alarm, Likeness};
use crate::text::{char_count, first_chars, last_chars};

/// The pool is thinned when it has this many more lines than were kept the last time.
const POOL_LINES: usize = 8_192;
/// So many of the latest lines stay in any case, as what may lead up to a failure.
const LEAD_LINES: usize = 32;
/// Lines are counted by likeness in this many buckets. A collision only makes a line seem common.
const BUCKETS: usize = 1 << 16;
/// How much of a long line is shown: more if it tells of a failure.
const ALARM_CHARS: usize = 300;
const LINE_CHARS: usize = 160;
/// From this level on, a line is taken to tell of a failure.
const FAILURE: f32 = 0.6;
/// Fewer lines than this are not worth a count.
const MIN_RUN: usize = 4;

/// Where a line is.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// Its number for the model's paging tool.
    pub(crate) number: usize,
    pub(crate) bytes: Range<usize>,
}

#[derive(Debug)]
struct Line {
    /// Counts the lines that are not blank.
    index: usize,
    place: Place,
    /// The time that a build server put before it, and the rest.
    stamp: String,
    text: String,
    alarm: f32,
    has_passed: bool,
    indent: usize,
    likeness: Likeness,
    /// The index of the last line in its run of one kind.
    run_end: usize,
    starts_run: bool,
    worth: f32,
}

#[derive(Debug)]
pub(crate) struct Focus {
    /// The most that a preview can show.
    room: usize,
    /// In order while lines are added, and by falling worth once closed.
    pool: Vec<Line>,
    full_at: usize,
    lines: usize,
    counts: Vec<u16>,
    first_failure: Option<usize>,
}

impl Focus {
    pub(crate) fn new(room: usize) -> Self {
        let counts = vec![0; BUCKETS];
        Self { room, pool: Vec::new(), full_at: POOL_LINES, lines: 0, counts, first_failure: None }
    }

    /// Takes the next line, or with `is_rest` more of a very long one.
    pub(crate) fn add(&mut self, line: &str, place: Place, is_red: bool, is_rest: bool) {
        let (stamp, line) = split_stamp(line.trim_end());
        let alarm = Alarm::of(line, is_red);
        if line.is_empty() || (is_rest && alarm.level < FAILURE) {
            return;
        }
        let text = shortened(line, alarm, is_rest);
        let likeness = Likeness::of(&text);
        for hash in [likeness.wording, !likeness.kind] {
            if let Some(count) = self.counts.get_mut(bucket(hash)) {
                *count = count.saturating_add(1);
            }
        }
        let index = self.lines;
        self.lines = index.saturating_add(1);
        if alarm.level >= 1.0 {
            self.first_failure.get_or_insert(index);
        }
        let starts_run = self.pool.last().is_none_or(|last| last.likeness.kind != likeness.kind);
        if starts_run {
            self.end_run();
        }
        let (has_passed, indent) =
            (alarm.has_passed, line.len().saturating_sub(line.trim_start().len()));
        let (stamp, alarm, run_end) = (stamp.to_owned(), alarm.level, usize::MAX);
        self.pool.push(Line {
            index,
            place,
            stamp,
            text,
            alarm,
            has_passed,
            indent,
            likeness,
            run_end,
            starts_run,
            worth: 0.0,
        });
        if self.pool.len() >= self.full_at {
            self.weigh();
            let latest = self.pool.split_off(self.pool.len().saturating_sub(LEAD_LINES));
            self.keep_best();
            self.pool.sort_unstable_by_key(|line| line.index);
            self.pool.extend(latest);
            self.full_at = self.pool.len().saturating_mul(2).saturating_add(POOL_LINES);
        }
    }

    /// After the last line.
    pub(crate) fn close(&mut self) {
        self.end_run();
        self.weigh();
        self.keep_best();
    }

    fn end_run(&mut self) {
        let last = self.pool.last().map_or(0, |line| line.index);
        let run = self.pool.iter_mut().rev().take_while(|line| line.run_end == usize::MAX);
        run.for_each(|line| line.run_end = last);
    }

    /// 1 for the only line with this hash, and less for each doubling of their number.
    fn rarity(&self, hash: u64, fall: f32) -> f32 {
        let count = self.counts.get(bucket(hash)).copied().unwrap_or(1);
        1.0 / (1.0 + fall * doublings(count.into()))
    }

    fn weigh(&mut self) {
        let alarms: Vec<_> = self.pool.iter().map(|line| (line, self.alarm(line))).collect();
        // What follows a failure explains it for longer than what leads up to it.
        let after = spread(alarms.iter(), [0.88, 0.95]);
        let before = spread(alarms.iter().rev(), [0.7, 0.8]);
        let lines = alarms.iter().zip(after).zip(before.into_iter().rev());
        let worths: Vec<_> = lines
            .map(|((&(line, own), after), before)| self.worth(line, own, after, before))
            .collect();
        self.pool.iter_mut().zip(worths).for_each(|(line, worth)| line.worth = worth);
    }

    /// A weak alarm counts for little, a common one for less, and the first sure one for more.
    fn alarm(&self, line: &Line) -> f32 {
        let sureness = 0.2 + 0.8 * line.alarm.min(1.0);
        let first = if Some(line.index) == self.first_failure { 1.2 } else { 1.0 };
        line.alarm * sureness * first * self.rarity(line.likeness.wording, 0.2)
    }

    /// From its `own` alarm, and those that it comes `after` and `before`. Late lines get more,
    /// since a build ends soon after it fails, and long ones less, since they cost more room.
    fn worth(&self, line: &Line, own: f32, after: f32, before: f32) -> f32 {
        let wording = self.rarity(line.likeness.wording, 0.5);
        let rare = wording * self.rarity(!line.likeness.kind, 0.2);
        let run = line.run_end.min(self.lines).saturating_sub(line.index);
        let heads_run = if line.starts_run && run >= 64 { 0.2 } else { 0.0 };
        let context = after.max(before) * (1.0 - 0.3 * (1.0 - wording)) + 0.1 * after.min(before);
        let worth = context + 0.2 * own + 0.2 * rare + heads_run;
        let worth = if line.has_passed { worth * 0.4 } else { worth };
        let late = 1.0 / (1.0 + float(self.lines.saturating_sub(line.index)) / 150.0);
        let cost = 1.0 + float(line.text.len().min(ALARM_CHARS)) / 400.0;
        (worth * (1.0 + late) + 0.1 * late * wording) / cost
    }

    /// Sorts by worth, and drops what could never be shown.
    fn keep_best(&mut self) {
        let by_worth = |a: &Line, b: &Line| b.worth.total_cmp(&a.worth).then(a.index.cmp(&b.index));
        self.pool.sort_unstable_by(by_worth);
        // Each line of one wording says less than the one before.
        let mut seen = HashMap::<u64, usize, foldhash::fast::RandomState>::default();
        for line in &mut self.pool {
            let earlier = seen.entry(line.likeness.wording).or_default();
            line.worth /= 1.0 + 0.1 * float(*earlier);
            *earlier = earlier.saturating_add(1);
        }
        self.pool.retain(|line| line.worth >= 0.1);
        self.pool.sort_unstable_by(by_worth);
        // Worth changes as more is read, so there is some to spare.
        let mut room = self.room.saturating_mul(4);
        self.pool.retain(|line| {
            room = room.saturating_sub(char_count(&line.text).saturating_add(2));
            room > 0
        });
    }

    /// Whether any line surely tells of a failure.
    pub(crate) const fn has_failure(&self) -> bool {
        self.first_failure.is_some()
    }

    /// The best lines that reach into `gap` and are not `shown` already, in order and in at most
    /// `room` characters. The gap's number is that of its last line.
    pub(crate) fn lines(&self, gap: &Place, shown: &str, room: usize, numbered: bool) -> String {
        let mut seen = HashSet::new();
        let is_news = |line: &&Line| {
            // A short line, such as a closing brace, means something new in each place.
            line.text.trim_start().len() < 12
                || (!shown.contains(line.text.trim_matches('…')) && seen.insert(line.text.clone()))
        };
        let in_gap = |line: &&Line| {
            line.place.bytes.end > gap.bytes.start && line.place.bytes.start < gap.bytes.end
        };
        let best: Vec<_> = self.pool.iter().filter(in_gap).filter(is_news).collect();
        let first =
            |count: usize| written(best.iter().copied().take(count).collect(), gap, numbered);
        let counts: Vec<_> = (1..=best.len()).collect();
        let text = first(counts.partition_point(|&count| char_count(first(count)) <= room));
        if !text.is_empty() || best.is_empty() || room <= 40 {
            return text;
        }
        // Not even the best line fits, so it is cut.
        let whole = first(1);
        format!(
            "{}…\n",
            first_chars(whole.lines().next().unwrap_or_default(), room.saturating_sub(2))
        )
    }
}

fn written(mut lines: Vec<&Line>, gap: &Place, numbered: bool) -> String {
    lines.sort_unstable_by_key(|line| line.index);
    let (mut text, mut follows) = (String::new(), false);
    let nexts = lines.iter().skip(1).map(|line| line.index).chain([usize::MAX]);
    for (line, next) in lines.iter().zip(nexts) {
        if numbered {
            let _ = write!(text, "{}\t", line.place.number);
        }
        let stamp = if follows { "" } else { &line.stamp };
        text.extend([stamp, &line.text, "\n"]);
        let skipped = next.saturating_sub(1).saturating_sub(line.index);
        let in_gap = gap.number.saturating_sub(line.place.number);
        let alike = skipped.min(in_gap).min(line.run_end.saturating_sub(line.index));
        follows = skipped < MIN_RUN;
        if alike >= MIN_RUN {
            let _ = writeln!(text, "[+{alike} like it]");
        } else if !numbered && skipped > 0 && next < usize::MAX {
            text.push_str("…\n");
        }
    }
    text
}

/// How much of the alarms before it reaches each line. Each step keeps the first of `shares`, or
/// the second while lines are indented further than the one that raised the alarm.
fn spread<'a>(alarms: impl Iterator<Item = &'a (&'a Line, f32)>, shares: [f32; 2]) -> Vec<f32> {
    let (mut level, mut last, mut indent) = (0.0_f32, 0_usize, 0);
    let reach = |&(line, alarm): &(&Line, f32)| {
        let [beside, within] = shares;
        let steps = line.index.abs_diff(std::mem::replace(&mut last, line.index));
        let share = if line.has_passed {
            0.6
        } else if line.indent > indent && steps == 1 {
            within
        } else {
            beside
        };
        (0..steps.min(64)).for_each(|_| level *= share);
        indent = if alarm > level { line.indent } else { indent };
        // Alarms that come close together add up a little.
        level = level.max(alarm) + 0.1 * level.min(alarm) * alarm.min(1.0) * (2.0 - level).max(0.0);
        level = if level < 0.001 { 0.0 } else { level };
        level
    };
    alarms.map(reach).collect()
}

/// Build servers put a time such as `2031-01-31T10:00:00.1234567Z ` before every line.
fn split_stamp(line: &str) -> (&str, &str) {
    let length =
        line.bytes().take(40).position(|it| it == b'Z').map_or(0, |at| at.saturating_add(1));
    let (stamp, rest) = line.split_at(length);
    let is_stamp = length >= 20
        && stamp.bytes().all(|it| it.is_ascii_digit() || b"-T:.Z".contains(&it))
        && (rest.is_empty() || rest.starts_with(' '));
    line.split_at(if is_stamp { length.saturating_add(1).min(line.len()) } else { 0 })
}

/// The start of a long line, or the part around its alarm.
fn shortened(line: &str, alarm: Alarm, is_rest: bool) -> String {
    let room = if alarm.level >= FAILURE { ALARM_CHARS } else { LINE_CHARS };
    if line.len() <= room && !is_rest {
        return line.to_owned();
    }
    let before = line.split_at(alarm.at).0;
    let is_far = alarm.level >= FAILURE && char_count(before) > room / 2 && char_count(line) > room;
    let skipped =
        if is_far { before.len().saturating_sub(last_chars(before, room / 3).len()) } else { 0 };
    let (start, rest) = line.split_at(skipped);
    let (start, rest) = match first_chars(start, room / 3) {
        whole if whole.len() == start.len() => ("", line),
        start => (start, rest),
    };
    let shown = first_chars(rest, room);
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    let start = if is_rest { "" } else { start };
    [start, mark(is_rest || !start.is_empty()), shown, mark(shown.len() < rest.len())].concat()
}

fn bucket(hash: u64) -> usize {
    usize::try_from(hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48).unwrap_or(0)
}

/// Only sums, products and quotients are used, which every platform rounds alike.
fn float(count: usize) -> f32 {
    u16::try_from(count).unwrap_or(u16::MAX).into()
}

fn doublings(count: usize) -> f32 {
    float(count.max(1).ilog2() as usize)
}
