//! Notices calls that vary without getting anywhere. They may be honest work, so it only reminds.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::detail::{Detail, Edge};
use super::ladder::{Ladder, Verdict};
use super::quoted::Quoted;
use super::seen::{Clock, Novelty, Seen, fold, mix};
use super::wording::Gist;

/// An answer with fewer lines and fewer bytes than these may only acknowledge a write.
const DOCUMENT_LINES: usize = 10;
const DOCUMENT_BYTES: usize = 200;
/// The same, for a tool that only reads.
const FINDING_BYTES: usize = 40;

/// These return no rows when they succeed.
const SQL_WRITES: &[&str] = &["insert", "update", "delete", "create", "alter", "drop"];
/// These print nothing when they find nothing.
const SEARCH_COMMANDS: &[&str] = &["find", "grep", "rg", "locate", "which"];

/// A judged call.
pub(super) struct Outcome<'a> {
    pub(super) call: u64,
    pub(super) purpose: Purpose,
    pub(super) args: &'a Quoted<'a>,
    pub(super) answer: &'a Answer,
    pub(super) novelty: Novelty,
    pub(super) failed: bool,
    /// The call got this answer before, but for stamps.
    pub(super) only_restamped: bool,
    /// It is not one that the host wants run again within a step.
    pub(super) dedupe: bool,
}

/// What a call or a step brought, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Yield {
    /// Nothing that tells either way.
    #[default]
    Neutral,
    Stale,
    Fresh,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stall {
    lines: Seen<4_096>,
    /// Steps in a row that brought nothing unseen.
    stale: u64,
    /// Steps with a known failure, since the last call that may have changed something.
    retries: u64,
    #[serde(skip)]
    step: Step,
}

#[derive(Clone, Debug, Default)]
struct Step {
    brought: Yield,
    retried: bool,
    /// How often each call has got the same answer since the step's last news.
    rounds: HashMap<u64, u64>,
    most_rounds: u64,
}

impl Stall {
    pub(super) fn begin_step(&mut self) {
        self.step = Step::default();
    }

    /// For news that has no lines to show.
    pub(super) fn start_over(&mut self) {
        (self.stale, self.retries, self.step.brought) = (0, 0, Yield::Fresh);
    }

    pub(super) fn add(&mut self, outcome: &Outcome, clock: Clock) {
        let brought = self.brought_by(outcome, clock);
        if brought > self.step.brought {
            self.step.brought = brought;
            self.stale = if brought == Yield::Stale { self.stale.saturating_add(1) } else { 0 };
        }
        let is_known = outcome.novelty == Novelty::Known;
        if !is_known && (outcome.failed || !outcome.purpose.only_looks()) {
            self.retries = outcome.failed.into();
            self.step.retried = outcome.failed;
        } else if outcome.failed && !std::mem::replace(&mut self.step.retried, true) {
            self.retries = self.retries.saturating_add(1);
        }
        if !is_known {
            self.step.rounds = HashMap::default();
        }
        if outcome.dedupe {
            let rounds = self.step.rounds.entry(outcome.call).or_default();
            *rounds = rounds.saturating_add(1);
            self.step.most_rounds = self.step.most_rounds.max(*rounds);
        }
    }

    /// The verdict on the open step so far.
    pub(super) fn verdict(&self, ladder: Ladder) -> Option<Verdict> {
        let stale = (self.step.brought == Yield::Stale).then_some(self.stale);
        let retries = self.step.retried.then_some(self.retries);
        let over_steps = stale.into_iter().chain(retries).find_map(|count| ladder.stalled(count));
        over_steps.or_else(|| ladder.stalled_in_step(self.step.most_rounds))
    }

    fn brought_by(&mut self, outcome: &Outcome, clock: Clock) -> Yield {
        let Outcome { answer, novelty, failed, purpose, .. } = *outcome;
        let Some(detail) = answer.detail.as_deref() else {
            let is_known = self.lines.recall(fold(answer.hash), clock) == Novelty::Known;
            return if is_known || novelty == Novelty::Known { Yield::Stale } else { Yield::Fresh };
        };
        let is_document = detail.gist != Gist::Done
            && match purpose {
                Purpose::Search => true,
                Purpose::Write => false,
                Purpose::Read => detail.bytes >= FINDING_BYTES,
                Purpose::Unknown => {
                    detail.lines.len().saturating_add(detail.edges.len()) >= DOCUMENT_LINES
                        || detail.bytes >= DOCUMENT_BYTES
                }
            };
        let is_seen = self.recall_lines(outcome, detail, clock) || novelty == Novelty::Known;
        let is_empty = purpose != Purpose::Write
            && match detail.gist {
                Gist::NothingFound => !outcome.args.start_with(SQL_WRITES),
                Gist::Blank => outcome.args.start_with(SEARCH_COMMANDS),
                Gist::Done | Gist::Other => false,
            };
        if novelty == Novelty::Refetched {
            Yield::Fresh
        } else if is_empty
            || is_seen && failed
            || is_document && (is_seen || outcome.only_restamped)
        {
            Yield::Stale
        } else if is_seen && (purpose.only_looks() || novelty == Novelty::Known) {
            Yield::Neutral
        } else {
            Yield::Fresh
        }
    }

    /// Remembers the answer's lines, and says whether the model has seen them all.
    fn recall_lines(&mut self, outcome: &Outcome, detail: &Detail, clock: Clock) -> bool {
        let mut is_known = |hash| self.lines.recall(hash, clock) == Novelty::Known;
        let unscored = (outcome.purpose == Purpose::Search).then(|| detail.unscored_lines());
        let unscored = unscored.flatten();
        let lines = unscored.as_ref().unwrap_or(&detail.lines);
        let unseen = lines.iter().filter(|&&line| !is_known(line)).count();
        // Around a document, a new call's own words and numbers are to be expected.
        let is_framed = !is_known(mix(outcome.call, 0)) && detail.lines.len() > 1 && unseen == 0;
        let is_unseen = |edge: &&Edge| {
            let (is_seen, has_known_form) = (is_known(edge.hash), is_known(!edge.form));
            !(is_seen || is_framed && (has_known_form || outcome.args.are_echoed_in(&edge.text)))
        };
        detail.edges.iter().filter(is_unseen).count() == 0 && unseen == 0
    }
}

/// What a tool is for, as far as its name and its options tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Search,
    Read,
    Write,
    Unknown,
}

impl Purpose {
    /// A name with verbs of two kinds, such as `search_replace`, is the one that is listed first.
    const VERBS: [(Self, &str); 3] = [
        (Self::Write, "write create insert update delete remove replace add set put send save"),
        (Self::Search, "search grep glob find lookup"),
        (Self::Read, "read view open scroll think"),
    ];

    pub(super) fn of(tool: &str, read_only: bool) -> Self {
        let words =
            || tool.as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() && b.is_ascii_lowercase());
        let has = |verb: &str| words().any(|word| word.eq_ignore_ascii_case(verb.as_bytes()));
        let named = Self::VERBS.iter().find(|(_, verbs)| verbs.split(' ').any(has));
        match named.map_or(Self::Unknown, |(purpose, _)| *purpose) {
            Self::Write | Self::Unknown if read_only => Self::Read,
            purpose => purpose,
        }
    }

    const fn only_looks(self) -> bool {
        matches!(self, Self::Search | Self::Read)
    }
}
