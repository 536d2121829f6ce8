//! What the words of a call and of its answer suggest. These are guesses, so they may raise
//! a doubt or hold back a stop, but never make a step a certain repeat.

use super::expressions::Expressions;
use crate::preview::tells_of_failure;
use crate::text::{first_chars, last_chars};

/// An answer says how it went within this many characters of its start, or of its end.
const EDGE_CHARS: usize = 256;

/// A longer answer is a document, whatever it says about running, unless it is a record that opens
/// with its status.
const STATUS_BYTES: usize = 1_000;

/// Longer arguments are a file or a program, whatever they say about sleeping.
const COMMAND_BYTES: usize = 8_000;

/// Whether an answer with no flag is a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    No,
    /// Its first line has a word for one.
    ByWording,
    ByExitCode,
}

impl Failure {
    pub(super) fn of(text: &str) -> Self {
        static EXIT_CODE: Expressions = Expressions::new(|| {
            vec![r#"(?:exit(?:ed with)?[ _-]?(?:code|status)|return[ _]?code)\\?["'>:= ]{1,3}-?\d"#]
        });
        let exit_code = [start_of(text), last_chars(text, EDGE_CHARS)]
            .into_iter()
            .find_map(|edge| EXIT_CODE.find_in(edge).next().map(|found| &edge[found.range()]));
        match exit_code {
            Some(code) if code.ends_with('0') => Self::No,
            Some(_) => Self::ByExitCode,
            None if announces_failure(text) => Self::ByWording,
            None => Self::No,
        }
    }
}

/// Whether the first line of `text` says that something failed.
fn announces_failure(text: &str) -> bool {
    static NOT_OK: Expressions = Expressions::new(|| vec![r"\b(?:ok|success)<is>false|^usage:"]);
    static HARMLESS: Expressions = Expressions::new(|| {
        vec![
            r"^warn|\b(?:no|0) \w{1,16} (?:error|fail)|(?:error|failure) count<is>0",
            // What a record says of itself. An API's own status is `error`.
            r"(?:status|state|decision|conclusion)<is>(?:denied|refused|rejected|failed)",
            // `Not found, so it was created`
            r"(?:,|\b(?:was|and)) (?:created|stored|written|saved|fetched)\b",
        ]
    });
    // `error(s)` would read as the call of a function.
    let line = &first_line(text).replace("(s)", "s");
    NOT_OK.are_in(line)
        || (tells_of_failure(line) && !HARMLESS.are_in(line) && !announces_success(text))
}

/// Whether the first line of `text` says that something was done.
pub(super) fn announces_success(text: &str) -> bool {
    static SUCCESS: Expressions = Expressions::new(|| {
        vec![
            r"\b(?:successfully|succeeded)\b|\b(?:ok|success)<is>true",
            r"^(?:ok|done|wrote|sent|saved|created|updated|deleted|added)\b",
        ]
    });
    SUCCESS.are_in(first_line(text))
}

/// Whether `text` says that a search found nothing. Only from a search does an empty answer say so.
pub(super) fn finds_nothing(text: &str, purpose: Purpose) -> bool {
    static NOTHING: Expressions = Expressions::new(|| {
        vec![r"^(?:found )?(?:no|0) (?:match|result|hit)|\b(?:matches|results|hits)<is>\[\]"]
    });
    let is_empty = || matches!(text.trim(), "" | "[]" | "{}");
    text.len() <= EDGE_CHARS
        && purpose != Purpose::Write
        && (NOTHING.are_in(first_line(text)) || purpose == Purpose::Search && is_empty())
}

/// Whether `text` says that work is still under way. A word such as `running` must be the status that
/// it reports, not a word in passing.
pub(super) fn says_still_running(text: &str) -> bool {
    static STATUS: Expressions = Expressions::new(|| {
        vec![
            r"\bstill (?:<under way>|working|active|alive)\b|(?:\b|_)in[ _-]?progress\b",
            r"\bplease wait\b|\bcheck (?:back|again) (?:in|later)\b|(?-i:[a-z](?:Creating|Initializing))\b",
            r"\b(?:is_?)?(?:(?:done|finished|ready)<is>false|<under way><is>true)\b",
            r"\bnot (?:yet )?(?:ready|finished|done|completed?)\b|\b\d\d?(?:\.\d\d?)?% (?:done|complete)",
            r"\b(?:job|task|process|build|run|command|deployment|pipeline|workflow|server|service|export)s? (?:[\w#'.-]{0,40}\d[\w'.-]{0,40} |[\w'.-]{1,40} (?:is|are) )?(?:is |are )?(?:currently )?<under way>\b",
            // Alone on its line, in a tag or in a table's column.
            r#"(?m)(?:^|\\n|[>:|\t]|  )[ "]{0,2}<under way>[. "]{0,4}(?:\r?$|\\n|[<|\t}]|  )"#,
            r"\A<under way> (?:for|since|\()",
            "进行中|進行中|运行中|執行中|実行中|处理中|處理中|処理中|排队中|진행 중|실행 중|выполняется",
            r"\b(?:en cours|en curso|en proceso|em andamento|in corso|in bearbeitung|läuft noch)\b",
        ]
    });
    static FIELD: Expressions = Expressions::new(|| {
        vec![
            r"(?:status|state|phase)\w{0,8}<is>(?:<under way>|in[ _-]?progress|working|started|submitted|scheduled)\b",
        ]
    });
    static DENIAL: Expressions = Expressions::new(|| vec![r"\bno \w{1,16} (?:is )?in progress"]);
    if text.len() > STATUS_BYTES {
        return text.starts_with('{') && FIELD.are_in(start_of(text));
    }
    FIELD.are_in(text) || STATUS.are_in(text) && !DENIAL.are_in(text)
}

/// Whether a tool keeps the model's own plan, whose items are in progress while nothing runs.
pub(super) fn keeps_plan(tool: &str) -> bool {
    has_word(tool, "todo todos plan")
}

/// Whether `text`, which is a call's arguments or an action written as text, sleeps or waits.
pub(super) fn has_wait_command(text: &str) -> bool {
    static WAITS: Expressions = Expressions::new(|| {
        vec![
            r#"<start>sleep(?: {1,2}(?:-\w{1,12} )?|", ?")(?:\$|[\d.]{0,8}\d[smh]?(?:[\s"';&|)`\\]|$))"#,
            r"<start>(?:sleep\([\w.]|(?:set|waitFor)Timeout\()",
            r#"(?:^|["\n;&]|\\n) ?wait [\d$%]| --watch\b|\btail --pid\b"#,
            r"\b(?:kubectl|docker|aws \w{1,16}|az \w{1,16}) wait\b|\bgh run watch\b|\btimeout /t\b",
            // The action of a tool that has many, as in computer use.
            r"(?:action|type|command|cmd)<is>(?:wait|sleep|poll)\b",
            r#""(?:wait|block)(?:_?time)?(?:_?(?:ms|seconds|secs))?": ?(?:true|[1-9])"#,
            // Typing nothing into a terminal only waits for its output.
            r#""(?:chars|keystrokes)": ?"""#,
        ]
    });
    text.len() <= COMMAND_BYTES && WAITS.are_in(text)
}

/// What a call is for, as far as its tool's name and its command tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Write,
    Wait,
    Search,
    Read,
    Unknown,
}

impl Purpose {
    /// A name with verbs of two kinds, such as `search_replace`, is of the kind listed first.
    const VERBS: [(Self, &str); 4] = [
        (
            Self::Write,
            "write edit patch create insert update delete remove replace add set put send save",
        ),
        (Self::Wait, "wait sleep poll await delay pause"),
        (Self::Search, "search grep glob find lookup"),
        (Self::Read, "read view open scroll think"),
    ];

    pub(super) fn of(tool: &str, arguments: &str, is_read_only: bool) -> Self {
        static SEARCHES: Expressions =
            Expressions::new(|| vec![r#"(?:^|[:\[] ?")(?:grep|rg|find|locate|which) "#]);
        let named = Self::VERBS.iter().find(|(_, verbs)| has_word(tool, verbs));
        match named.map_or(Self::Unknown, |(purpose, _)| *purpose) {
            Self::Unknown | Self::Read if has_wait_command(arguments) => Self::Wait,
            Self::Write | Self::Unknown if is_read_only => Self::Read,
            Self::Unknown if SEARCHES.are_in(start_of(arguments)) => Self::Search,
            purpose => purpose,
        }
    }

    pub(super) const fn only_looks(self) -> bool {
        matches!(self, Self::Search | Self::Read)
    }
}

/// Whether a name in snake or camel case has any of `words`, which are parted by spaces.
fn has_word(name: &str, words: &str) -> bool {
    let mut own =
        name.as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() && b.is_ascii_lowercase());
    own.any(|own| words.split(' ').any(|word| own.eq_ignore_ascii_case(word.as_bytes())))
}

fn start_of(text: &str) -> &str {
    first_chars(text, EDGE_CHARS)
}

/// It starts at the first word, since JSON may put its first key on the next line.
fn first_line(text: &str) -> &str {
    let start =
        start_of(text).trim_start_matches(|it: char| it.is_whitespace() || "{[#".contains(it));
    start.lines().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{has_wait_command, says_still_running};

    #[test]
    fn a_wait_is_known_wherever_it_stands_in_a_command() {
        for text in [
            "ssh box 'sleep 60; ls out'",
            "if [ ! -f done ]; then /bin/sleep 1m; fi",
            "docker exec web sleep 0.5",
            "Start-Sleep -Seconds 30",
            "time.sleep(POLL)",
            "await new Promise((done) => setTimeout(done, 60000))",
            "gh pr checks 7 --watch",
            r#"{"WaitTimeSeconds":20}"#,
            r#"{"session":7,"chars":""}"#,
        ] {
            assert!(has_wait_command(text), "{text}");
        }
        for text in ["grep sleep 1.txt", "cat asleep 5", r#"{"cmd":"ls","yield_time_ms":1000}"#] {
            assert!(!has_wait_command(text), "{text}");
        }
    }

    #[test]
    fn a_status_is_known_as_services_write_it() {
        let long = |start: &str| format!("{start}{}", " ".repeat(2_000));
        for text in [
            "CREATE_IN_PROGRESS",
            "web 0/1 ContainerCreating",
            r#"{"state":"STARTED"}"#,
            r#"{"name":"operations/7","done":false}"#,
            r#"{"building":true}"#,
            "Check back in 30 seconds.",
            &long(r#"{"status":"in_progress","jobs":["#),
        ] {
            assert!(says_still_running(text), "{text}");
        }
        for text in ["fatal: No rebase in progress?", &long("status: running")] {
            assert!(!says_still_running(text), "{text}");
        }
    }
}
