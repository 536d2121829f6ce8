//! The header of a preview, read back.

use crate::text::char_count;

pub(super) const OPENING: &str = "Tool output exceeded ";
pub(super) const FOR_THE_STEP: &str = " for this step's results together";
pub(super) const IS_PREVIEW: &str = "this is a preview";
pub(super) const IS_REREAD: &str =
    "this is as much as fits. It is from a saved file, so it was not saved again";
pub(super) const BODY: &str = "\n\n[preview]\n";

/// What one of our previews says of the output that it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OwnPreview {
    /// Absent if the save failed.
    pub(crate) path: Option<String>,
    /// The length of that output.
    pub(crate) chars: usize,
}

/// Knows a preview of any release, without a reminder before it, by its exact form.
pub(crate) fn own_preview(text: &str) -> Option<OwnPreview> {
    let (header, body) = text.strip_prefix(OPENING)?.split_once(BODY)?;
    let mut lines = header.split('\n').peekable();
    let (limit, about) = lines.next()?.strip_suffix('.')?.split_once("; ")?;
    let (limit, unit) = limit.strip_suffix(FOR_THE_STEP).unwrap_or(limit).split_once(' ')?;
    limit.parse::<u64>().ok()?;
    let mut field = |name: &str| {
        lines.next_if(|line| line.starts_with(name)).and_then(|line| line.strip_prefix(name))
    };
    field("tool_name: ").and(field("tool_call_id: "))?;
    let mut number = |name| field(name)?.parse::<usize>().ok();
    let chars = number("output_size_chars: ")?;
    number("output_size_bytes: ").and(number("output_size_lines: "))?;
    let path = field("output_path: ").map(unescaped);
    field("next_step: ")?;
    let is_exact = matches!(unit, "characters" | "tokens")
        && matches!(about, IS_PREVIEW | IS_REREAD)
        && lines.next().is_none();
    // A few markers aside, a preview shows less than there was.
    let is_short = char_count(body) <= chars.saturating_add(200);
    (is_exact && is_short).then_some(OwnPreview { path, chars })
}

/// Undoes [`inert`](crate::text::inert).
fn unescaped(path: &str) -> String {
    let mut pieces = path.split("\\u");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let letter = piece.split_at_checked(4).and_then(|(hex, rest)| {
            let letter = char::from_u32(u32::from_str_radix(hex, 16).ok()?)?.to_string();
            (crate::text::inert(&letter) != letter).then_some([letter, rest.to_owned()])
        });
        plain.extend(letter.unwrap_or_else(|| ["\\u".to_owned(), piece.to_owned()]));
    }
    plain
}
