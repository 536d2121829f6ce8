//! A model's pattern, as a regular expression of known cost.

use std::io;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

const MAX_REGEX_BYTES: usize = 1 << 24;
/// At worst, a search takes a step for each character of the text and each of the pattern, with its
/// counts written out. Past the first of these lengths it is costly, and past the second too large.
const CHEAP_LENGTH: u32 = 256;
const MAX_LENGTH: u32 = 4_096;

pub(super) struct Pattern {
    pub(super) regex: Regex,
    /// Whether the pattern could only be taken as plain text.
    pub(super) only_as_text: bool,
    pub(super) is_costly: bool,
}

impl Pattern {
    /// Models often mean `items[0]` or `main(` literally, so the text itself matches too.
    pub(super) fn new(pattern: &str) -> io::Result<Self> {
        let build = |source: &str| RegexBuilder::new(source).size_limit(MAX_REGEX_BYTES).build();
        let literal = regex::escape(pattern);
        let as_regex = |source: &str| {
            let length = length(&regex_syntax::parse(source).ok()?);
            let regex =
                (length <= MAX_LENGTH).then(|| build(&format!("{literal}|(?:{source})")))?;
            Some(Self { regex: regex.ok()?, only_as_text: false, is_costly: length > CHEAP_LENGTH })
        };
        if let Some(pattern) = as_regex(&without_padding(pattern)).or_else(|| as_regex(pattern)) {
            return Ok(pattern);
        }
        let regex = build(&literal).map_err(io::Error::other)?;
        Ok(Self { regex, only_as_text: true, is_costly: false })
    }
}

/// `.*` or `.{0,200}` at either end finds the same lines, but is slow, and hides where in a long
/// line the match is.
fn without_padding(pattern: &str) -> String {
    let any = r"\.(?:\*|\{0?,[0-9]*\})\??";
    let padded =
        Regex::new(&format!(r"(?s)^(\(\?[a-z]+\))?(?:{any})?((?:\\.|[^\\])+?)(?:{any})?$"));
    padded.map_or_else(|_| pattern.to_owned(), |it| it.replace(pattern, "$1$2").into_owned())
}

fn length(hir: &Hir) -> u32 {
    match hir.kind() {
        HirKind::Literal(text) => text.0.len().try_into().unwrap_or(u32::MAX),
        HirKind::Repetition(it) => length(&it.sub).saturating_mul(it.max.unwrap_or(it.min).max(1)),
        kind => kind.subs().iter().map(length).fold(0, u32::saturating_add).max(1),
    }
}
