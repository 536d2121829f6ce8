//! Respells a message so that the many names of one thing become one upper-case word.
//!
//! | word | stands for |
//! | --- | --- |
//! | `CAP` | the request's cap, by any field name |
//! | `CEILING` | the most that the model writes |
//! | `WINDOW` | the context window |
//! | `PROMPT` | the input |
//! | `OUTPUT` | the completion |
//! | `OVER` | exceeds, is too long |
//! | `ATMOST` | must not exceed |
//!
//! The rest is in lower case, with single spaces, no quotes and no separators inside numbers.

use once_cell::race::OnceBox;
use regex::bytes::{Captures, Regex, RegexBuilder};

/// Compiles a pattern over ASCII classes. White space in it is ignored, and `~` is one space.
#[expect(clippy::expect_used, reason = "every pattern is a constant, and the tests compile each")]
pub(super) fn pattern(source: &str) -> Regex {
    let mut builder = RegexBuilder::new(&source.replace('~', r"\x20"));
    builder.unicode(false).ignore_whitespace(true).build().expect("a valid pattern")
}

/// Applied in order, to undo what transport and typography did to the words.
const CLEAN_UP: [(&str, &str); 12] = [
    // A validation error quotes the request, whose words are not the provider's.
    (
        r#"(?:["'](?:input|messages|content|failed_generation|flagged_input)\\*["']:~?|input_value=)\\*[\[{"'].*"#,
        " ",
    ),
    // So does a complaint about a part of it, with a quotation of several words in mid-sentence.
    (
        r#"(\b(?: malformed | near | flagged | content | arguments | snippet | messages[\[.]\d+
                | invalid\s+(?:json|text|string|character|value) | unexpected\s+(?:token|character|text) )\b
            (?: [^"{}]{0,80}? [\w\])] )?? ) :?\s+\\*
           (?: "(?:[^"\s]+\s+){3}[^"]* | '(?:[^'\s]+\s+){3}[^']* | `(?:[^`\s]+\s+){3}[^`]* | “.*?” )"#,
        "$1 ",
    ),
    // To a validator, the "input" is any value that it checks.
    (r#"input~(should~(?:be|have|match)) | ["']input\\*["']:"#, "$1"),
    (r"\\+u003e | &gt;", ">"),
    (r"\\+u003c | &lt;", "<"),
    (r"\\+u00(?:22|27|60) | &quot; | &\#39; | ‘ | ’ | “ | ” | [`'\x22*]", ""),
    // Neither an address nor MiniMax's error code is a quantity.
    (r"https?://[^\s\\,}]* | \(2013\)", " "),
    // A framework's budget for a whole run, by the name of its setting.
    (r"\b(?:input|output|total|request|response)_tokens_limit\b", "usage limit"),
    (r"(?:\\+[nrt] | [\s\\_] | \xC2\xA0)+", " "),
    (r"\b(\d{1,3}),(\d{3}),(\d{3})\b | \b(\d{1,3}),(\d{3})\b", "$1$2$3$4$5"),
    (r"~?(?:：|:)~?", ": "),
    (r"~?=~?", "="),
];

/// Applied next, so that what is not about tokens does not read as if it were.
const DISAMBIGUATE: [(&str, &str); 3] = [
    // Every figure that is left may be tokens, and every "exceeded" may be a size.
    (r"\b\d+~(?:characters?|chars|words|bytes)\b", "some bytes"),
    (
        r"(rate~?limit|quota)s?~(?:exceeded|reached) | exceeded~(?:\w+~){0,2}(rate~?limit|quota)",
        "$1$2",
    ),
    // What is itself exceeded is a limit, not the request's cap.
    (r"max~tokens~(of~\d+~exceeded)", "context window $1"),
];

/// Where two entries match at one place, the first wins.
const WORDS: [(&str, &str); 7] = [
    (
        "CEILING",
        r"\b(?: max(?:imum)?~(?:allowed~)?(?:number~of~(?:output|completion)~tokens
                                          | (?:output|completion)~(?:length|limit|size))
              | (?:maximum|models~max)~(?:allowed~)?(?:output|completion)~tokens
              | (?:output|completion)~(?:tokens?~)?limit )\b",
    ),
    (
        "WINDOW",
        r"\b(?: (?:max(?:imum|\.)?~?)?context[~-]?(?:window|length|size|limit|len)(?:~(?:size|limit|length))?
              | max(?:imum)?~context | (?:available|models)~context(?:~(?:window|length|size))? | n~?ctx | num~ctx
              | max(?:imum)?~(?:allowed~)?(?:model|seq|sequence|prompt|input|total)~(?:length|len|tokens?|size)
              | models?~(?:max(?:imum)?~length|token~limit) | max~position~embeddings | max~num~tokens
              | total~tokens?~limit | max(?:imum)?~supported~sequence~length
              | (?:input|prompt)~tokens?~limit~(?:of|is) )\b
          | (?:最大)?上下文(?:长度|窗口)? | 最大长度(?:限制)?",
    ),
    (
        "CAP",
        r"\b(?: max[~-]?(?:(?:completion|output|new|gen)[~-]?)?tokens?(?:~to~sample)?
              | maximum~tokens~(?:you~requested|value) | max~gen~len | num~predict | n~predict )\b",
    ),
    (
        "ATMOST",
        r"<= | ≤ | \b(?: (?:less|lower|smaller)~(?:than~)?or~equal~to | at~most | (?:up|limited|capped)~(?:to|at)
              | (?:no|not|not~be|cannot~be|cant~be)~(?:more|greater|larger|higher|longer)~than
              | (?:not|cannot|cant)~exceed | only~(?:supports|accepts|allows) )\b
          | 不能(?:超过|大于) | 小于或?等于",
    ),
    (
        "OVER",
        r"\b(?: exceed(?:s|ed|ing)? | overflow(?:s|ed)? | too~(?:long|large|big|high|many)
              | (?:longer|greater|larger|more|bigger)~than | (?:not|cannot|doesnt|wont)~fit
              | above | beyond | surpass(?:es|ed)? )\b | >=? | 超过 | 超出 | 超长 | 过长",
    ),
    (
        "PROMPT",
        r"\b(?: prompts? | inputs? | messages | conversation | history | n~keep )\b | 输入的?(?:内容|长度|文本|~?tokens?~?数量?)?",
    ),
    ("OUTPUT", r"\b(?: completion | output | generation | prediction )\b | 输出"),
];

type Replacements = OnceBox<Vec<(Regex, &'static str)>>;

fn replace(text: Vec<u8>, table: &[(&str, &'static str)], compiled: &Replacements) -> Vec<u8> {
    let compile = || table.iter().map(|(source, with)| (pattern(source), *with)).collect();
    let replacements = compiled.get_or_init(|| Box::new(compile())).iter();
    replacements.fold(text, |text, (it, with)| it.replace_all(&text, with.as_bytes()).into_owned())
}

/// The provider's own words, in lower case, without what it quotes of the request.
pub(super) fn clean_up(message: &str) -> Vec<u8> {
    static COMPILED: Replacements = OnceBox::new();
    replace(message.to_ascii_lowercase().into_bytes(), &CLEAN_UP, &COMPILED)
}

pub(super) fn respell(message: &str) -> Vec<u8> {
    static COMPILED: Replacements = OnceBox::new();
    static ANY_WORD: OnceBox<Regex> = OnceBox::new();
    let any_word = ANY_WORD.get_or_init(|| {
        Box::new(pattern(&WORDS.map(|(_, source)| format!("({source})")).join("|")))
    });

    let text = replace(clean_up(message), &DISAMBIGUATE, &COMPILED);
    let text = any_word.replace_all(&text, |found: &Captures| {
        let mut groups = WORDS.iter().zip(found.iter().skip(1));
        let word = groups.find(|(_, group)| group.is_some()).map_or("", |((word, _), _)| word);
        format!(" {word} ")
    });
    let mut text = text.into_owned();
    text.dedup_by(|next, last| *next == b' ' && *last == b' ');
    text
}
