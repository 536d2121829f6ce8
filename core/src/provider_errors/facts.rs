//! Finds the quantities and the claims in a respelled message. Nothing is decided here.
//!
//! In a pattern, `#` captures a number, `~` is a space, and `_` is any punctuation and small words.
//! Every gap is bounded, which keeps the search linear. There is no look-around, so "not followed
//! by a word" is spelt with the letters that it cannot start with: `~[^OC]` is no OUTPUT or CAP.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::vocabulary::{pattern, respell};

const NUMBER: &str = r"\b(\d{1,12}k?)\b";
const FILLER: &str = r"(?: [~:=(\[,] | \b(?: is | of | was | are | has | have | be | the | a | an | only | about
    | approximately | around | estimated | value | set | to | for | this | that | its | your | model | models
    | allowed | configured | currently | at~least | tokens? | count | length | size )\b ){0,14}";

/// Alternative phrasings of one fact, the surest first.
pub(super) struct Phrases(Vec<Regex>);

impl Phrases {
    fn new(sources: &[&str]) -> Self {
        let compile = |source: &&str| pattern(&source.replace('_', FILLER).replace('#', NUMBER));
        Self(sources.iter().map(compile).collect())
    }

    fn numbers_in(&self, text: &[u8]) -> Vec<u64> {
        let Some(found) = self.0.iter().find_map(|phrase| phrase.captures(text)) else {
            return Vec::new();
        };
        found.iter().skip(1).flatten().filter_map(|digits| number(digits.as_bytes())).collect()
    }

    fn number_in(&self, text: &[u8]) -> Option<u64> {
        self.numbers_in(text).first().copied()
    }
}

fn number(digits: &[u8]) -> Option<u64> {
    let digits = str::from_utf8(digits).ok()?;
    match digits.strip_suffix('k') {
        Some(thousands) => thousands.parse::<u64>().ok()?.checked_mul(1000),
        None => digits.parse().ok(),
    }
}

/// Each set of phrases is compiled when a message first needs it.
macro_rules! phrases {
    ($($(#[$doc:meta])* $name:ident = [$($source:expr),+ $(,)?];)+) => {
        $($(#[$doc])*
        pub(super) static $name: LazyLock<Phrases> =
            LazyLock::new(|| Phrases::new(&[$($source),+]));)+
    };
}

phrases! {
    /// Limits on time or on the server's hardware, whatever words they borrow.
    CAPACITY = [
        r"\b(?: per~(?:min|minute|hour|day|second|month) | [tr]p[mdh] | today | vram
             | (?:of|available|enough|gpu|system)~memory | failed~to~load
             | in[~-]flight | queued? | overloaded | busy )\b | tokens/min",
    ];
    /// The request was accepted, and its answer ran into the cap.
    ANSWER_CUT = [
        r"WINDOW [^.]{0,24} OVER~(?:while~generating|before~any~response)
          | (?:response|OUTPUT)~(?:was~|is~)?(?:truncated|cut~off|incomplete)",
    ];
    /// Limits on an account.
    QUOTA = [
        r"\b(?: rate~?limit\w* | OVER~requests | quota | credits?
             | afford | billing | balance | throttl\w+ | (?:daily|weekly|monthly|usage|spend\w*)~(?:\w+~){0,2}limit
             | free~(?:tier|plan) | please~wait | try~again~(?:in|later) | concurren\w+
             | (?:for|on|per)~(?:this~|your~|the~)?(?:api~key|key|account|organi[sz]ation|project|plan|subscription) )\b",
    ];
    /// Limits on something other than tokens.
    OTHER_UNIT = [
        r"\b(?: bytes? | [kmg]i?b | pixels? | images? | pages | files? | audio | video | array | items | batch
             | string~(?:OVER|with) | payload | entity | memory | deadline | timed?~?out | dimensions? )\b
          | (?:\d|OVER|number~of)~(?:tools|functions)\b | OVER~PROMPT | PROMPT~?(?:\[\d|\.\d) | \d~PROMPT~(?:[^t]|t[^o]|$)",
    ];
    TOKENS = [r"\btokens?\b | WINDOW | CAP"];
    THINKING_BUDGET = [r"(?:thinking|reasoning)[~.]?(?:budget|tokens) | budget~tokens"];
    PROMPT_OR_CAP = [r"PROMPT | CAP"];

    /// The prompt, the cap and the window, in that order.
    SUM = [r"#(?:~tokens)?~?\+~?#(?:~tokens)?(?:~?=\d+)?\)?~OVER~#"];
    WINDOW_SIZE = [
        r"WINDOW (?:~?=~WINDOW)? _ # (?:$|[^\d])",
        r"#~(?:tokens?~)?WINDOW | #-token~WINDOW",
        r"WINDOW~(?:OVER~)?[^\d.]{0,24}\b(?:limit|max|maximum) _ #",
    ];
    /// The window, where the message calls it a mere limit.
    LIMIT = [
        r"OVER~#~(?:tokens~)?max",
        r"(?: \blimit | \bmax(?:imum)?(?:~number)? | ATMOST | less~than ) _ #",
        r"\brange\b[^\d]{0,40}\d{1,2},~?#",
        r"\d(?:~tokens)?\)?~OVER _ # | OVER _ #~tokens?~limit",
    ];
    /// A prompt that is listed in parts: text, tools, images.
    PROMPT_PARTS = [
        r"#~(?:tokens~)?(?:in|of|from)~(?:the~|your~)?(?:text~)?PROMPT (?:~PROMPT)?
          (?: [~,;]+(?:and~)? #~(?:tokens~)?(?:in|of|from)~(?:the~)?(?:function|tool|image|system|file|audio)s?(?:~PROMPT)? )?
          (?: [~,;]+(?:and~)? #~(?:tokens~)?(?:in|of|from)~(?:the~)?(?:function|tool|image|system|file|audio)s?(?:~PROMPT)? )?",
    ];
    PROMPT_SIZE = [
        r"(?:^|[^r]~|[^o]r~|[(=]) #~PROMPT~tokens",
        r"PROMPT (?:~(?:contains?|resulted~in|uses?|takes?|totals?|requires?|with))? _ #",
        r"PROMPT _ OVER _ #(?:~tokens)?(?:~OVER|,|~\()",
        r"request~(?:contains|has) _ #~tokens | keep~the~first~#",
        r"WINDOW~?=\d+,~got=#",
    ];
    LOWER_BOUND = [r"at~least~\d+~PROMPT | PROMPT~[a-z~]{0,16}at~least~\d"];
    CAP_SIZE = [
        r"#~(?:tokens~)?(?:in|for)~(?:the~)?OUTPUT",
        r"(?:requested|and|\+|reserved?)~#~(?:OUTPUT|CAP) | #~(?:tokens~)?reserved",
        r"CAP (?:~or~CAP)? (?:~is~OVER~:)? _ #",
        r"OUTPUT _ #",
    ];
    /// A size that may or may not include the cap.
    TOTAL_SIZE = [
        r"(?: requested | request | total | current | got | received | you~(?:sent|provided|passed) ) _ # (?:$|[^\d~]|~[^OC])",
        r"#~tokens\)?~(?:is~)?OVER | OVER~tokens _ #",
    ];

    FIELD_REFUSED = [
        r"(?: unsupported | unrecognized | unknown | unexpected | extra~forbidden | not~support | additional~propert )
          (?: [~:,.(\[] | \b(?: loc | body | request | parameters? | params? | arguments? | keyword | field | name | key
                               | keys | supplied | property | in | object | the | s\) ) ){1,16} CAP (?:$|~$|~[^OA])",
        r"CAP [~:,.)\]]{0,6} (?: (?:parameter|field)~ | msg:~ )? (?: is~ | are~ )?
          (?: not~(?:supported|allowed|permitted|recognized) | unsupported | deprecated | was~unexpected | extra~PROMPT )",
        r"CAP~(?:and|or)~CAP~[^.]{0,40}(?:same~time|both|together|simultaneous|exclusive)
          | (?:both|only~one~of)~CAP~(?:and|or)~CAP | use~CAP~instead",
    ];
    CAP_TOO_SMALL = [
        r"CAP [^.]{0,48} (?: below~(?:the~)?minimum | too~(?:small|low) | positive | is~required | field~required )",
        r"CAP [^.]{0,48} (?:must|should)~be~(?: at~least | OVER )",
    ];
    UPPER_BOUND = [r"ATMOST~\d | less~than~\d"];
    /// What a server says when it works out the cap itself, from a prompt that overflows.
    NEGATIVE_CAP = [r"got~-\d"];
    CAP_TOO_LARGE = [
        r"(?: CAP | OUTPUT~tokens | requested~OUTPUT ) .{0,96} (?: OVER | ATMOST | range | between | less~than | maximum~value | \[\d{1,2},~?\d+\] )",
        r"(?: range | OVER | maximum~value ) [^.]{0,24} CAP | OVER .{0,48} CEILING | ATMOST~\d+~OUTPUT | CEILING _ \d",
    ];
    EXCLUSIVE_CEILING = [r"#~\(exclusive | \[\d{1,2},~?#\)"];
    CEILING = [
        r"CEILING _ # | #,~which~is~the~CEILING",
        r"(?: \[\d{1,2},~? | (?:between|from)~\d{1,2}~(?:\(inclusive\)~)?(?:and|to)~ | range _ \d{1,2}~?-~? ) #",
        r"(?: ATMOST | \blimit | \bmax(?:imum)? | less~than ) _ #",
        r"OVER~#",
    ];
    /// A limit on the cap that changes with the prompt, and so is no ceiling.
    ROOM = [r"\bremain(?:s|ing)\b | tokens~(?:are~)?(?:left|available) | available~(?:OUTPUT~)?tokens"];
    /// SGLang words its window as OpenAI words a ceiling, but for a space after the full stop.
    WINDOW_AS_CEILING = [r"\d\.this~model~supports~ATMOST~#"];

    WINDOW_EXCEEDED = [
        r"(?: OVER | ATMOST ) .{0,96} WINDOW | WINDOW [^.]{0,32} (?: OVER | \bfull\b | reached | exhausted )",
        r"out~of~(?:room~in~the~)?(?:context|WINDOW) | reduce~the~length~of~the~PROMPT | total~tokens [^.]{0,32} OVER~max
          | OVER~(?:the~)?context\b | context~(?:is~)?(?:OVER|full)",
    ];
    TOKEN_LIMIT_EXCEEDED = [
        r"OVER~tokens | tokens?~[^.]{0,48} OVER [^.]{0,48} (?:limit|max|CAP) | token~limit~(?:is~|was~)?OVER
          | OVER [^.]{0,32} token~limit",
    ];
    PROMPT_EXCEEDS = [
        r"PROMPT (?: _ \d+ _ \)? )? _ OVER",
        r"PROMPT _ (?: \d+ _ )? (?:(?:must|should)~(?:be~|have~)?)? (?:ATMOST|less~than) | range~of~PROMPT~length | OVER~PROMPT~tokens",
        r"tokens~in~(?:the~)?(?:request|PROMPT)~[^.]{0,16}OVER | tokens~to~keep | reduce~the~(?:length~of~the~PROMPT~?(?:\.|$|or~[ft]) | PROMPT~token)",
    ];
    /// The message counts the answer as part of what is too large.
    CAP_COUNTED = [
        r"(?: PROMPT | tokens ) [^.]{0,24} (?: \+ | \band | plus ) ~?(?:the~|requested~)*(?:CAP|OUTPUT)
          | (?:CAP|OUTPUT) [^.]{0,24} (?: \+ | \band | plus ) ~?(?:the~)?PROMPT | requested~token~count",
    ];
    MENTIONS_OUTPUT_TOKENS = [r"\d~OUTPUT~tokens"];
}

/// A message, ready to be asked what it states.
pub(super) struct Facts(Vec<u8>);

/// The sizes that a message gives, in tokens.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sizes {
    pub window: Option<u64>,
    pub prompt: Option<u64>,
    pub cap: Option<u64>,
    pub total: Option<u64>,
}

impl Facts {
    pub(super) fn of(message: &str) -> Self {
        Self(respell(message))
    }

    pub(super) fn sizes(&self) -> Sizes {
        let text = &self.0;
        if let [prompt, cap, window] = SUM.numbers_in(text)[..] {
            return Sizes {
                window: Some(window),
                prompt: Some(prompt),
                cap: Some(cap),
                total: None,
            };
        }
        let parts = PROMPT_PARTS.numbers_in(text).into_iter().reduce(u64::saturating_add);
        let window = WINDOW_SIZE.number_in(text).or_else(|| WINDOW_AS_CEILING.number_in(text));
        Sizes {
            window: window.filter(|window| *window > 0),
            prompt: parts.or_else(|| PROMPT_SIZE.number_in(text)),
            cap: CAP_SIZE.number_in(text),
            total: TOTAL_SIZE.number_in(text),
        }
    }

    /// A limit that the message does not call a window.
    pub(super) fn limit(&self) -> Option<u64> {
        LIMIT.number_in(&self.0).filter(|limit| *limit > 0)
    }

    pub(super) fn ceiling(&self) -> Option<u64> {
        let exclusive = EXCLUSIVE_CEILING.number_in(&self.0).map(|end| end.saturating_sub(1));
        exclusive.or_else(|| CEILING.number_in(&self.0)).filter(|ceiling| *ceiling > 0)
    }

    pub(super) fn says(&self, claim: &Phrases) -> bool {
        claim.0.iter().any(|phrase| phrase.is_match(&self.0))
    }
}
