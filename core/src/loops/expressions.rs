//! Regular expressions that are compiled on first use.

use once_cell::race::OnceBox;
use regex_automata::Match;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// The most that a thread keeps of one search's states. With the default of 2 MB, real tool output
/// keeps emptying the cache, and the search for noise takes three times as long.
const CACHE_BYTES: usize = 8 << 20;

/// Names for what many expressions need. Text is often JSON, so quotes and line ends may be escaped.
const SHORTHANDS: [(&str, &str); 6] = [
    ("<start>", r"(?:\b|\\[nrt])"),
    ("<is>", r#"\\?["']? ?[:=] ?\\?["']?"#),
    (
        "<under way>",
        "(?:running|pending|queued|waiting|processing|starting|building|loading|deploying|provisioning|creating|initiali[sz]ing|busy)",
    ),
    ("<number>", r"\d[\d,.]{0,14}k?"),
    ("<datetime>", r"\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:_-]\d\d[:_-]\d\d(?:[.,_]\d{1,9})?Z?"),
    (
        "<measured>",
        r"(?:(?:\d{1,4}m)?\d{1,9}\.\d{1,9} ?(?:s|secs?|seconds?)|\d{1,9}(?:\.\d{1,9})? ?(?:[mnu]s|µs|milliseconds))\b",
    ),
];

/// Expressions that are searched for together. Letter case is ignored, and `\b`, `\d` and `\w` are
/// ASCII, which keeps the search to one table lookup a byte. Every repetition must be bounded, or
/// finding all matches could take quadratic time.
pub(super) struct Expressions {
    sources: fn() -> Vec<&'static str>,
    compiled: OnceBox<Option<Regex>>,
}

impl Expressions {
    pub(super) const fn new(sources: fn() -> Vec<&'static str>) -> Self {
        Self { sources, compiled: OnceBox::new() }
    }

    pub(super) fn are_in(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }

    /// The matches in order. Where two start at one place, the expression listed first wins.
    pub(super) fn find_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Match> + 'a {
        self.regex().into_iter().flat_map(move |regex| regex.find_iter(text))
    }

    /// `None` only if a source is wrong, which the tests of its examples would show.
    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let expand = |source: &str| {
                let shorthands = SHORTHANDS.iter();
                shorthands.fold(source.to_owned(), |it, (name, meaning)| it.replace(name, meaning))
            };
            let sources: Vec<_> = (self.sources)().into_iter().map(expand).collect();
            let syntax = syntax::Config::new().unicode(false).case_insensitive(true);
            let config = Regex::config().hybrid_cache_capacity(CACHE_BYTES);
            Box::new(Regex::builder().syntax(syntax).configure(config).build_many(&sources).ok())
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}
