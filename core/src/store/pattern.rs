//! A model's pattern, as a regular expression of known cost.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_REGEX_BYTES: usize = 1 << 24;
/// A class of up to so many characters, such as a letter in either case, costs what a letter does.
const NARROW_CLASS: usize = 4;
/// Up to this width the regex crate's automaton stays small, and takes one step a byte.
const CHEAP_WIDTH: usize = 10;
const CHEAP_SEARCH_BYTES: usize = 1 << 27;
/// Past it, a search may take a step for each byte and each unit of width. So many take a second.
const MAX_STEPS: usize = 50_000_000;
const MAX_WIDTH: usize = 4_096;

pub(super) struct SearchPattern {
    pub(super) regex: Regex,
    /// Whether the pattern could only be taken as plain text.
    pub(super) only_as_text: bool,
    /// How much text one call searches.
    pub(super) max_bytes: usize,
}

impl SearchPattern {
    /// Models often mean `items[0]` or `main(` literally, so the text itself matches too.
    pub(super) fn new(pattern: &str) -> Result<Self, regex::Error> {
        let build = |source: &str| RegexBuilder::new(source).size_limit(MAX_REGEX_BYTES).build();
        let literal = regex::escape(pattern);
        let as_regex = |source: &str| {
            let max_bytes = match width(&regex_syntax::parse(source).ok()?) {
                ..=CHEAP_WIDTH => CHEAP_SEARCH_BYTES,
                width @ ..=MAX_WIDTH => MAX_STEPS.checked_div(width)?,
                _ => return None,
            };
            let regex = build(&format!("{literal}|(?:{source})")).ok()?;
            Some(Self { regex, only_as_text: false, max_bytes })
        };
        match as_regex(&without_padding(pattern)).or_else(|| as_regex(pattern)) {
            Some(pattern) => Ok(pattern),
            None => Ok(Self {
                regex: build(&literal)?,
                only_as_text: true,
                max_bytes: CHEAP_SEARCH_BYTES,
            }),
        }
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

/// About how many matches can be under way at once: the wide classes, with counts written out.
fn width(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            (class.iter().map(regex_syntax::hir::ClassUnicodeRange::len).sum::<usize>()
                > NARROW_CLASS)
                .into()
        }
        HirKind::Class(Class::Bytes(_)) => 1,
        HirKind::Repetition(it) => {
            width(&it.sub).max(1).saturating_mul(it.max.unwrap_or(it.min).max(1) as usize)
        }
        kind => kind.subs().iter().map(width).fold(0, usize::saturating_add),
    }
}
