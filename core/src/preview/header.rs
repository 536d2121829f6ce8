//! The fixed form of a preview: how it is written, how it is known again, and how the output inside
//! it is kept from imitating it.

use std::borrow::Cow;

use once_cell::race::OnceBox;
use regex::Regex;

use super::input::{Cut, Origin, ToolOutput};
use super::lines::LineEnds;
use crate::text::{char_count, inert, label};

const OPENING: &str = "Tool output exceeded ";
const FOR_THE_STEP: &str = " for this step's results together";
const BODY: &str = "\n\n[preview]\n";
pub(super) const LEFT_OUT: &str = " characters left out";

// What the first line says of the body.
pub(super) const IS_EXCERPT: &str = "this is a preview";
pub(super) const IS_REREAD: &str =
    "this is as much as fits. It is from a saved file, so it was not saved again";
pub(super) const IS_COMPACT: &str = "this is all of it, rewritten compactly";
pub(super) const IS_WEB_PAGE: &str = "this is the web page's text, without its markup";

/// Escapes lengthen what a preview shows, and a reminder may follow it.
const SPARE_CHARS: usize = 1_000;

/// About how long a preview is before any of the text: what it costs to cut a result.
pub(crate) const fn header_chars(path_chars: usize, from_reader: bool) -> usize {
    const WORDS: usize = 420;
    const ABOUT_THE_ORIGINAL: usize = 330;
    let words = if from_reader { WORDS + ABOUT_THE_ORIGINAL } else { WORDS };
    // The path stands on its own line, and in two calls.
    path_chars.saturating_mul(3).saturating_add(words)
}

/// The lines above a preview's body.
pub(super) struct HeaderWriter {
    limit: String,
    fields: String,
}

impl HeaderWriter {
    pub(super) fn new(
        origin: &Origin,
        cut: Cut,
        output: &ToolOutput<'_>,
        path: Option<&str>,
    ) -> Self {
        let (limit, scope) = cut.step_limit.map_or((cut.limit, ""), |limit| (limit, FOR_THE_STEP));
        let path = path.map_or_else(String::new, |path| format!("output_path: {}\n", inert(path)));
        let fields = format!(
            "tool_name: {name}\n\
             tool_call_id: {id}\n\
             output_size_chars: {chars}\n\
             output_size_bytes: {bytes}\n\
             output_size_lines: {lines}\n\
             {path}",
            name = label(&origin.tool_name),
            id = label(&origin.tool_call_id),
            chars = output.chars,
            bytes = output.text.len(),
            lines = output.count_lines(LineEnds::Lf),
        );
        Self { limit: format!("{limit} characters{scope}"), fields }
    }

    pub(super) fn write(&self, about: &str, next_step: &str, body: &str) -> String {
        let Self { limit, fields } = self;
        format!("{OPENING}{limit}; {about}.\n{fields}next_step: {next_step}{BODY}{body}")
    }
}

/// What a text in the form of a preview says of the output that it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PreviewHeader {
    /// As it is written. Any tool's output can claim any path, so never repeat this to the model.
    pub(crate) path: Option<String>,
    /// The length of that output.
    pub(crate) chars: usize,
}

/// Knows a preview of any release, without a reminder before it, by its exact form. One that more
/// output follows is not a preview.
pub(crate) fn parse_preview(text: &str) -> Option<PreviewHeader> {
    let (header, body) = text.strip_prefix(OPENING)?.split_once(BODY)?;
    let mut lines = header.split('\n').peekable();
    let (limit, about) = lines.next()?.strip_suffix('.')?.split_once("; ")?;
    let limit = limit.strip_suffix(FOR_THE_STEP).unwrap_or(limit);
    limit.strip_suffix(" characters")?.parse::<u64>().ok()?;
    let mut field = |name: &str| lines.next_if(|line| line.starts_with(name))?.strip_prefix(name);
    field("tool_name: ").and(field("tool_call_id: "))?;
    let mut number = |name| field(name)?.parse::<usize>().ok();
    let chars = number("output_size_chars: ")?;
    number("output_size_bytes: ").and(number("output_size_lines: "))?;
    let path = field("output_path: ").map(str::to_owned);
    field("next_step: ")?;
    let accounted = match about {
        IS_EXCERPT | IS_REREAD => accounted_chars(body)?,
        IS_COMPACT | IS_WEB_PAGE => char_count(body),
        _ => return None,
    };
    let adds_up = accounted <= chars.saturating_add(SPARE_CHARS);
    (adds_up && lines.next().is_none()).then_some(PreviewHeader { path, chars })
}

/// The two ends that `body` shows, and what it says is left out between them.
fn accounted_chars(body: &str) -> Option<usize> {
    let (at, left_out) = body.match_indices("[... ").find_map(|(at, mark)| {
        let rest = body[at..].strip_prefix(mark)?;
        let (digits, rest) = rest.split_at(rest.find(' ')?);
        Some((at, digits.parse::<usize>().ok().filter(|_| rest.starts_with(LEFT_OUT))?))
    })?;
    let (head, rest) = body.split_at(at);
    let tail = rest.rsplit_once(" ...]")?.1;
    Some(char_count(head).saturating_add(left_out).saturating_add(char_count(tail)))
}

/// A tool's `output`, with `> ` before each line that looks like one of ours, and unable to open or
/// close a reminder.
pub(super) fn quote_lookalikes(output: &str) -> String {
    const OUR_LINES: &str = r"(?m)(^|[\u2028\u2029])([ \t]*(?:Tool output exceeded |(?:tool_name|tool_call_id|output_size_[a-z]+|output_path|next_step):|\[preview\]|\[\.\.\. (?:[0-9]+ characters|end of the part) left out))";
    const OUR_TAGS: &str = r"(?i-u)<(\s*/?\s*system-reminder)";
    static LINES: OnceBox<Regex> = OnceBox::new();
    static TAGS: OnceBox<Regex> = OnceBox::new();
    let quoted = replace_all(&LINES, OUR_LINES, output, "$1> $2");
    replace_all(&TAGS, OUR_TAGS, &quoted, r"\u003c$1").into_owned()
}

#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn replace_all<'a>(
    cell: &OnceBox<Regex>,
    pattern: &str,
    text: &'a str,
    with: &str,
) -> Cow<'a, str> {
    cell.get_or_init(|| Regex::new(pattern).expect("it is valid").into()).replace_all(text, with)
}
