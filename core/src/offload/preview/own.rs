//! The form of a preview: how it is known again, and how the output inside it is kept from
//! imitating it.

use std::borrow::Cow;

use once_cell::race::OnceBox;
use regex::Regex;

use crate::text::{char_count, inert};

pub(super) const OPENING: &str = "Tool output exceeded ";
pub(super) const FOR_THE_STEP: &str = " for this step's results together";
pub(super) const IS_PREVIEW: &str = "this is a preview";
pub(super) const IS_REREAD: &str =
    "this is as much as fits. It is from a saved file, so it was not saved again";
pub(super) const BODY: &str = "\n\n[preview]\n";
pub(super) const LEFT_OUT: &str = " characters left out";

/// Escapes lengthen what a preview shows, and a reminder may follow it.
const SPARE_CHARS: usize = 1_000;

const OUR_LINES: &str = r"(?m)(^|[\u2028\u2029])([ \t]*(?:Tool output exceeded |(?:tool_name|tool_call_id|output_size_[a-z]+|output_path|next_step):|\[preview\]|\[\.\.\. [0-9]+ characters left out))";
const OUR_TAGS: &str = r"(?i-u)<(\s*/?\s*system-reminder)";
static LINES: OnceBox<Option<Regex>> = OnceBox::new();
static TAGS: OnceBox<Option<Regex>> = OnceBox::new();

/// What one of our previews says of the output that it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OwnPreview {
    /// Absent if the save failed.
    pub(crate) path: Option<String>,
    /// The length of that output.
    pub(crate) chars: usize,
}

/// Knows a preview of any release, without a reminder before it, by its exact form. One that more
/// output follows is not a preview.
pub(crate) fn own_preview(text: &str) -> Option<OwnPreview> {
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
    let path = field("output_path: ").map(unescaped);
    field("next_step: ")?;
    let is_exact = matches!(about, IS_PREVIEW | IS_REREAD) && lines.next().is_none();
    let adds_up = accounted_chars(body)? <= chars.saturating_add(SPARE_CHARS);
    (is_exact && adds_up).then_some(OwnPreview { path, chars })
}

/// The two ends that `body` shows, and what it says is left out between them.
fn accounted_chars(body: &str) -> Option<usize> {
    let (at, left_out) = body.match_indices("[... ").find_map(|(at, mark)| {
        let rest = body.split_at(at).1.strip_prefix(mark)?;
        let (digits, rest) = rest.split_at(rest.find(' ')?);
        Some((at, digits.parse::<usize>().ok().filter(|_| rest.starts_with(LEFT_OUT))?))
    })?;
    let (head, rest) = body.split_at(at);
    let tail = rest.rsplit_once(" ...]")?.1;
    Some(char_count(head).saturating_add(left_out).saturating_add(char_count(tail)))
}

/// Undoes [`inert`].
fn unescaped(path: &str) -> String {
    let mut pieces = path.split("\\u");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let letter = piece.split_at_checked(4).and_then(|(hex, rest)| {
            let letter = char::from_u32(u32::from_str_radix(hex, 16).ok()?)?.to_string();
            (inert(&letter) != letter).then_some([letter, rest.to_owned()])
        });
        plain.extend(letter.unwrap_or_else(|| ["\\u".to_owned(), piece.to_owned()]));
    }
    plain
}

/// A tool's `output`, with `> ` before each line that looks like one of ours, and [`without_tags`].
pub(super) fn defused(output: &str) -> String {
    without_tags(&replaced(
        LINES.get_or_init(|| Regex::new(OUR_LINES).ok().into()).as_ref(),
        output,
        "$1> $2",
    ))
    .into_owned()
}

/// `text`, unable to open or close a reminder.
pub(super) fn without_tags(text: &str) -> Cow<'_, str> {
    replaced(TAGS.get_or_init(|| Regex::new(OUR_TAGS).ok().into()).as_ref(), text, r"\u003c$1")
}

fn replaced<'a>(regex: Option<&Regex>, text: &'a str, with: &str) -> Cow<'a, str> {
    regex.map_or(text.into(), |regex| regex.replace_all(text, with))
}
