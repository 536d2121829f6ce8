//! Finds the quantities and the claims in a respelled message. Nothing is decided here.
//!
//! In a pattern, `#` captures a number, `~` is a space, and `_` is any punctuation and small words.
//! Every gap is bounded, which keeps the search linear. There is no look-around, so "not followed
//! by a word" is spelt with the letters that it cannot start with: `~[^OC]` is no OUTPUT or CAP.

use once_cell::race::OnceBox;
use regex::bytes::Regex;

use super::vocabulary::{pattern, respell};

const NUMBER: &str = r"\b(\d{1,12}k?)\b";
const FILLER: &str = r"(?: [~:=(\[,] | \b(?: is | of | was | are | has | have | be | the | a | an | only | about
    | approximately | around | estimated | value | set | to | for | this | that | its | your | model | models
    | just | which | allowed | configured | currently | at~least | tokens? | count | length | size )\b ){0,14}";

/// Alternative phrasings of one fact, the surest first.
pub(super) struct Phrases {
    sources: &'static [&'static str],
    /// Compiled when a message first needs them.
    compiled: OnceBox<Vec<Regex>>,
}

impl Phrases {
    pub(super) const fn new(sources: &'static [&'static str]) -> Self {
        Self { sources, compiled: OnceBox::new() }
    }

    pub(super) fn patterns(&self) -> &[Regex] {
        let compile = |source: &&str| pattern(&source.replace('_', FILLER).replace('#', NUMBER));
        self.compiled.get_or_init(|| Box::new(self.sources.iter().map(compile).collect()))
    }

    pub(super) fn are_in(&self, text: &[u8]) -> bool {
        self.patterns().iter().any(|phrase| phrase.is_match(text))
    }

    fn numbers_in(&self, text: &[u8]) -> Vec<u64> {
        let Some(found) = self.patterns().iter().find_map(|phrase| phrase.captures(text)) else {
            return Vec::new();
        };
        found.iter().skip(1).flatten().filter_map(|digits| number(digits.as_bytes())).collect()
    }

    pub(super) fn number_in(&self, text: &[u8]) -> Option<u64> {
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

/// Each pattern follows an example of what it is for.
macro_rules! phrases {
    ($($(#[$doc:meta])* $name:ident = [$($example:literal => $source:literal),+ $(,)?];)+) => {
        $($(#[$doc])*
        pub(super) static $name: Phrases = Phrases::new(&[$($source),+]);)+

        #[test]
        fn each_pattern_finds_its_example() {
            let mut missed = Vec::new();
            $(for (phrase, example) in $name.patterns().iter().zip([$($example),+]) {
                missed.extend((!phrase.is_match(&respell(example))).then_some(example));
            })+
            assert_eq!(missed, [""; 0]);
        }
    };
}

phrases! {
    /// Limits on time or on the server's hardware, whatever words they borrow.
    CAPACITY = [
        "Limit of 7000 tokens per minute" =>
            r"\b(?: per~(?:min|minute|hour|day|second|month) | [tr]p[mdh] | today | vram
                 | (?:of|available|enough|gpu|system)~memory | failed~to~load
                 | in[~-]flight | queued? | overloaded | busy )\b | tokens/min",
    ];
    /// The request was accepted, and its answer ran into the cap.
    ANSWER_CUT = [
        "The response was truncated" =>
            r"WINDOW [^.]{0,24} OVER~(?:while~generating|before~any~response)
              | (?:response|OUTPUT)~(?:was~|is~)?(?:truncated|cut~off|incomplete)",
    ];
    /// Limits on an account.
    QUOTA = [
        "Rate limit exceeded" =>
            r"\b(?: rate~?limit\w* | OVER~requests | quota | credits?
                 | afford | billing | balance | throttl\w+ | (?:daily|weekly|monthly|usage|spend\w*)~(?:\w+~){0,2}limit
                 | free~(?:tier|plan) | please~wait | try~again~(?:in|later) | concurren\w+
                 | (?:for|on|per)~(?:this~|your~|the~)?(?:api~key|key|account|organi[sz]ation|project|plan|subscription) )\b",
    ];
    /// Limits on something other than tokens.
    OTHER_UNIT = [
        "Input exceeds the limit of 20 images" =>
            r"\b(?: bytes? | [kmg]i?b | pixels? | images? | pages | files? | audio | video | array | items | batch
                 | string~(?:OVER|with) | payload | entity | memory | deadline | timed?~?out | dimensions? )\b
              | (?:\d|OVER|number~of)~(?:tools|functions)\b | OVER~PROMPT | PROMPT~?(?:\[\d|\.\d) | \d~PROMPT~(?:[^t]|t[^o]|$)",
    ];
    TOKENS = ["9000 tokens" => r"\btokens?\b | WINDOW | CAP"];
    THINKING_BUDGET = [
        "thinking.budget_tokens is too large" => r"(?:thinking|reasoning)[~.]?(?:budget|tokens) | budget~tokens",
    ];
    PROMPT_OR_CAP = ["max_tokens" => r"PROMPT | CAP"];

    /// The prompt, the cap and the window, in that order.
    SUM = [
        "exceed context limit: 41000 + 16000 > 50000" => r"#(?:~tokens)?~?\+~?#(?:~tokens)?(?:~?=\d+)?\)?~OVER~#",
        "Input (7000) plus requested output (2000) is more than 8192" =>
            r"PROMPT _ #\)?~(?:\+|plus)~(?:requested~)?(?:CAP|OUTPUT) _ #\)? _ OVER _ (?:WINDOW _)? #",
    ];
    /// One figure for the prompt and the cap together.
    JOINT_SIZE = [
        "The number of input and maximum output tokens (9000) exceeded the context window" =>
            r"PROMPT~(?:tokens~)?(?:\+|and|plus)~(?:the~)?(?:CAP|OUTPUT|CEILING) _ #\)?~(?:is~)?OVER",
    ];
    /// A total that goes by one of the window's names, and then the window.
    TOTAL_THEN_WINDOW = [
        "max_total_tokens (9000) must be less than or equal to max_seq_len (8192)" =>
            r"WINDOW _ #\)?~(?:(?:must|should)~be~|is~)?(?:OVER|ATMOST|less~than) _ (?:WINDOW|limit|max(?:imum)?) _ #",
        "longer than the maximum sequence length for this model (9000 > 8192)" => r"WINDOW _ #~OVER~#\)",
        "exceeds max token count (9000 / 8192)" => r"OVER _ (?:WINDOW|CAP~count|limit) _ #~?/~?#",
    ];
    WINDOW_SIZE = [
        "The maximum context length is 8192 tokens" => r"WINDOW (?:~?=~WINDOW)? _ # (?:$|[^\d])",
        "The maximum context length of Llama-3.1-8B is 8192" =>
            r"WINDOW~(?:of|for)~[a-z@][a-z0-9./@:-]*(?:~[a-z0-9./-]+){0,2}~is~#",
        "too large for model with 8192 maximum context length" => r"#~(?:tokens?~)?WINDOW | #-token~WINDOW",
        "The context window is over its limit of 8192" =>
            r"WINDOW~(?:OVER~)?[^\d.]{0,24}\b(?:limit|max|maximum) _ #",
    ];
    /// The window, where the message calls it a mere limit.
    LIMIT = [
        "9000 tokens > 8192 maximum" => r"OVER~#~(?:tokens~)?max",
        "exceeds the limit of 8192" =>
            r"(?: \blimit | \bmax(?:imum)?(?:~number)? | ATMOST | less~than | must~be~< | OVER~(?:the~)?CAP~count ) _ #",
        "Range of input length should be [1, 8192]" => r"\brange\b[^\d]{0,40}\d{1,2},~?#",
        "9000 tokens exceeds 8192" => r"\d(?:~tokens)?\)?~OVER _ # | OVER _ #~tokens?~limit",
    ];
    /// A prompt that is listed in parts: text, tools, images.
    PROMPT_PARTS = [
        "5000 in the messages, 900 in the functions" =>
            r"#~(?:tokens~)?(?:in|of|from)~(?:the~|your~)?(?:text~)?PROMPT (?:~PROMPT)?
              (?: [~,;]+(?:and~)? #~(?:tokens~)?(?:in|of|from)~(?:the~)?(?:function|tool|image|system|file|audio)s?(?:~PROMPT)? )?
              (?: [~,;]+(?:and~)? #~(?:tokens~)?(?:in|of|from)~(?:the~)?(?:function|tool|image|system|file|audio)s?(?:~PROMPT)? )?",
    ];
    PROMPT_SIZE = [
        "You passed 9000 input tokens" => r"(?:^|[^r]~|[^o]r~|[(=]) #~PROMPT~tokens",
        "Your messages resulted in 9000 tokens" =>
            r"PROMPT (?:~(?:contains?|resulted~in|uses?|takes?|totals?|requires?|with))? _ #",
        "prompt is too long: 9000 tokens > 8192" => r"PROMPT _ OVER _ #(?:~tokens)?(?:~OVER|,|~\()",
        "The request contains 9000 tokens" => r"request~(?:contains|has) _ #~tokens | keep~the~first~#",
        "max_model_len=8192, got=9000" => r"WINDOW~?=\d+,~got=#",
    ];
    LOWER_BOUND = [
        "Your prompt contains at least 9000 input tokens" =>
            r"at~least~\d+~PROMPT | PROMPT~[a-z~]{0,16}at~least~\d",
    ];
    CAP_SIZE = [
        "4000 in the completion" => r"#~(?:tokens~)?(?:in|for)~(?:the~)?OUTPUT",
        "You requested 4000 output tokens" =>
            r"(?:requested|and|\+|reserved?)~#~(?:OUTPUT|CAP) | #~(?:tokens~)?reserved",
        "max_tokens is too large: 4000" => r"CAP (?:~or~CAP)? (?:~is~OVER~:)? _ #",
        "Requested generation length 4000" => r"OUTPUT _ #",
    ];
    /// A size that may or may not include the cap.
    TOTAL_SIZE = [
        "Answering will take 9000 tokens" =>
            r"(?: requested | request | total | current | got | received | you~(?:sent|provided|passed) | will~(?:take|need|require) ) _ # (?:$|[^\d~]|~[^OC])",
        "9000 tokens is too long" => r"#~tokens\)?~(?:is~)?OVER | OVER~tokens _ #",
    ];

    FIELD_REFUSED = [
        "Unsupported parameter: 'max_tokens'" =>
            r"(?: unsupported | unrecognized | unknown | unexpected | extra~forbidden | not~support | additional~propert )
              (?: [~:,.(\[] | \b(?: loc | body | request | parameters? | params? | arguments? | keyword | field | name | key
                                   | keys | supplied | property | in | object | the | s\) ) ){1,16} CAP (?:$|~$|~[^OA])",
        "'max_tokens' is not supported" =>
            r"CAP [~:,.)\]]{0,6} (?: (?:parameter|field)~ | msg:~ )? (?: is~ | are~ )?
              (?: not~(?:supported|allowed|permitted|recognized|a~valid~(?:param|field|arg)) | unsupported | deprecated | was~unexpected | extra~PROMPT )",
        "Use 'max_completion_tokens' instead" =>
            r"CAP~(?:and|or)~CAP~[^.]{0,40}(?:same~time|both|together|simultaneous|exclusive)
              | (?:both|only~one~of)~CAP~(?:and|or)~CAP | use~CAP~instead",
    ];
    CAP_TOO_SMALL = [
        "max_tokens: Field required" =>
            r"CAP [^.]{0,48} (?: below~(?:the~)?minimum | too~(?:small|low) | positive | is~required | field~required )",
        "max_tokens must be at least 16" => r"CAP [^.]{0,48} (?:must|should)~be~(?: at~least | OVER )",
    ];
    UPPER_BOUND = ["at most 4096" => r"ATMOST~\d | less~than~\d"];
    /// What a server says when it works out the cap itself, from a prompt that overflows.
    NEGATIVE_CAP = ["max_tokens must be at least 1, got -40" => r"got~-\d"];
    CAP_TOO_LARGE = [
        "max_tokens must be at most 4096" =>
            r"(?: CAP | OUTPUT~tokens | requested~OUTPUT ) .{0,96} (?: OVER | ATMOST | range | between | less~than | maximum~value | \[\d{1,2},~?\d+\] )",
        "The valid range of max_tokens" =>
            r"(?: range | OVER | maximum~value ) [^.]{0,24} CAP | OVER .{0,48} CEILING | ATMOST~\d+~OUTPUT | generate~ATMOST | CEILING _ \d",
    ];
    EXCLUSIVE_CEILING = ["from 1 (inclusive) to 4097 (exclusive)" => r"#~\(exclusive | \[\d{1,2},~?#\)"];
    CEILING = [
        "4096, which is the maximum allowed number of output tokens" => r"CEILING _ # | #,~which~is~the~CEILING",
        "should be [1, 4096]" =>
            r"(?: \[\d{1,2},~? | (?:between|from)~\d{1,2}~(?:\(inclusive\)~)?(?:and|to)~ | range _ \d{1,2}~?-~? ) #",
        "must be at most 4096" => r"(?: ATMOST | \blimit | \bmax(?:imum)? | less~than ) _ #",
        "exceeds the maximum allowed for model 'm-3.3' (4096)" =>
            r"(?: \blimit | \bmax(?:imum)? | CEILING ) (?:~allowed)?~(?:for|of)~[a-z0-9./@:~-]{1,64}? (?: ~\( | :~ | ~is~ ) #",
        "does not support max tokens > 4096" => r"OVER~#",
    ];
    /// A limit on the cap that changes with the prompt, and so is no ceiling.
    ROOM = [
        "the remaining tokens" =>
            r"\bremain(?:s|ing)\b | tokens~(?:are~)?(?:left|available) | available~(?:OUTPUT~)?tokens",
    ];
    /// SGLang words its window as OpenAI words a ceiling, but for a space after the full stop.
    WINDOW_AS_CEILING = [
        "too large: 9000.This model supports at most 8192 completion tokens" => r"\d\.this~model~supports~ATMOST~#",
    ];

    WINDOW_EXCEEDED = [
        "Context length exceeded" =>
            r"(?: OVER | ATMOST ) .{0,96} WINDOW | WINDOW [^.]{0,32} (?: OVER | \bfull\b | reached | exhausted )",
        "Please reduce the length of the messages" =>
            r"out~of~(?:room~in~the~)?(?:context|WINDOW) | reduce~the~length~of~the~PROMPT | total~tokens [^.]{0,32} OVER~max
              | OVER~(?:for~)?(?:the~)?(?:model~)?context\b | context~(?:is~)?(?:OVER|full)",
    ];
    /// Some servers refuse a prompt by stating their window, and nothing else.
    ONLY_THE_WINDOW = ["input token limit is 8192" => r"(?:^|^\d{3}|[:.\]]) ~?(?:the~)? WINDOW _ #(?:~tokens)? (?:$|[.,}])"];
    TOKEN_LIMIT_EXCEEDED = [
        "Too many tokens" =>
            r"OVER~tokens | tokens?~[^.]{0,48} OVER [^.]{0,48} (?:limit|max|CAP) | token~limit~(?:is~|was~)?OVER
              | OVER [^.]{0,32} (?:token~limit|number~of~tokens) | token数量?~OVER",
    ];
    PROMPT_EXCEEDS = [
        "The prompt is too long" => r"PROMPT (?: _ \d+ _ \)? )? _ OVER",
        "`inputs` must have less than 8192 tokens" =>
            r"PROMPT _ (?: \d+ _ )? (?:(?:must|should)~(?:be~|have~)?)? (?:ATMOST|less~than) | range~of~PROMPT~length | OVER~PROMPT~tokens",
        "Message exceeds token limit" => r"\bmessage~OVER _ token~limit",
        "The number of tokens to keep" =>
            r"tokens~in~(?:the~)?(?:request|PROMPT)~[^.]{0,16}OVER | tokens~to~keep | reduce~the~(?:length~of~the~PROMPT~?(?:\.|$|or~(?:fu|to)) | PROMPT~token)",
        "Request body too large for this model. Max size: 8000 tokens" =>
            r"request~(?:body~)?(?:is~)?OVER .{0,64} \bmax(?:imum)? _ \d+~tokens",
        "input tokens (9000) plus prefix length (0) must be < 8192" =>
            r"PROMPT~tokens~\(\d+\) [a-z0-9~()]{0,32} must~be~<",
    ];
    /// The message counts the answer as part of what is too large.
    CAP_COUNTED = [
        "`inputs` tokens + `max_new_tokens`" =>
            r"(?: PROMPT | tokens ) [^.]{0,24} (?: \+ | \band | plus ) ~?(?:the~|requested~)*(?:CAP|OUTPUT|CEILING)
              | (?:CAP|OUTPUT) [^.]{0,24} (?: \+ | \band | plus ) ~?(?:the~)?PROMPT | requested~token~count",
    ];
    MENTIONS_OUTPUT_TOKENS = ["requested 4000 output tokens" => r"\d~OUTPUT~tokens"];
}

/// A message, ready to be asked what it states.
pub(super) struct ErrorText(Vec<u8>);

/// The sizes that a message gives, in tokens.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct StatedSizes {
    pub window: Option<u64>,
    pub prompt: Option<u64>,
    pub cap: Option<u64>,
    pub total: Option<u64>,
}

impl ErrorText {
    pub(super) fn of(message: &str) -> Self {
        Self(respell(message))
    }

    pub(super) fn sizes(&self) -> StatedSizes {
        let text = &self.0;
        if let [prompt, cap, window] = SUM.numbers_in(text)[..] {
            return StatedSizes {
                window: Some(window),
                prompt: Some(prompt),
                cap: Some(cap),
                total: None,
            };
        }
        let parts = PROMPT_PARTS.numbers_in(text).into_iter().reduce(u64::saturating_add);
        let window = WINDOW_SIZE.number_in(text).or_else(|| WINDOW_AS_CEILING.number_in(text));
        let (total, window) = match TOTAL_THEN_WINDOW.numbers_in(text)[..] {
            [total, window] if total > window => (Some(total), Some(window)),
            _ => (JOINT_SIZE.number_in(text), window),
        };
        StatedSizes {
            window: window.filter(|window| *window > 0),
            prompt: parts.or_else(|| PROMPT_SIZE.number_in(text)),
            cap: CAP_SIZE.number_in(text).filter(|cap| Some(*cap) != total),
            total: total.or_else(|| TOTAL_SIZE.number_in(text)),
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
        claim.are_in(&self.0)
    }
}
