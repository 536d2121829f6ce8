//! The model's arguments, read as generously as their meaning allows.

use serde_json::Value;

use super::tool::{CHAR_OFFSET, LINE_OFFSET, N_LINES, PATH, PATTERN};
use crate::fields::{Naming, quoted, whole_or_digits};
use crate::text::label;

/// A pattern is repeated in the line under a page, which has to fit.
const MAX_PATTERN_BYTES: usize = 1_000;

/// Where to begin. A negative number counts from the end.
#[derive(Clone, Copy, Debug)]
pub(super) enum PageStart {
    Line(i64),
    Char(i64),
}

#[derive(Debug)]
pub(super) struct PageRequest {
    pub(super) path: String,
    pub(super) start: PageStart,
    pub(super) lines: Option<usize>,
    pub(super) pattern: Option<String>,
}

impl PageRequest {
    pub(super) fn parse(args: &Value) -> Result<Self, String> {
        let parsed = args.as_str().and_then(|raw| serde_json::from_str::<Value>(raw).ok());
        let Some(args) = parsed.as_ref().unwrap_or(args).as_object() else {
            return Err(format!("the arguments must be a JSON object with a {PATH}."));
        };
        let (mut path, mut line, mut lines, mut char, mut pattern) = (None, None, None, None, None);
        // Some models fill every parameter, with null or "" for those that they don't mean.
        for (key, value) in args.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match &*Naming::Snake.spell(key) {
                PATH => path = Some(text(PATH, value)?.trim().to_owned()),
                PATTERN => pattern = Some(text(PATTERN, value)?),
                LINE_OFFSET => line = Some(number(LINE_OFFSET, value)?),
                CHAR_OFFSET => char = Some(number(CHAR_OFFSET, value)?),
                N_LINES => lines = Some(number(N_LINES, value)?),
                _ => {
                    return Err(format!(
                        "there is no parameter \"{}\". The parameters are {PATH}, {LINE_OFFSET}, \
                         {N_LINES}, {CHAR_OFFSET} and {PATTERN}.",
                        label(key)
                    ));
                }
            }
        }
        if pattern.as_ref().is_some_and(|pattern| pattern.len() > MAX_PATTERN_BYTES) {
            return Err(format!("{PATTERN} must be at most {MAX_PATTERN_BYTES} bytes long."));
        }
        let start = match (line, char) {
            (None, Some(char)) => PageStart::Char(char),
            (line, None | Some(0)) => PageStart::Line(line.unwrap_or(1)),
            (Some(0 | 1), Some(char)) => PageStart::Char(char),
            _ => return Err(format!("give {LINE_OFFSET} or {CHAR_OFFSET}, not both.")),
        };
        let positive = |lines: i64| {
            let count = usize::try_from(lines).ok().filter(|&count| count > 0);
            count.ok_or_else(|| format!("{N_LINES} must be 1 or more, but is {lines}."))
        };
        Ok(Self {
            path: path.ok_or_else(|| format!("{PATH} is missing. Give an output_path."))?,
            start,
            lines: lines.map(positive).transpose()?,
            pattern,
        })
    }
}

fn text(name: &str, value: &Value) -> Result<String, String> {
    let text = value.as_str().map(str::to_owned);
    text.ok_or_else(|| format!("{name} must be a string, but is {}.", quoted(value)))
}

fn number(name: &str, value: &Value) -> Result<i64, String> {
    whole_or_digits(value)
        .ok_or_else(|| format!("{name} must be a whole number, but is {}.", quoted(value)))
}
