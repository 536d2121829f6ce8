//! The `next_step` line: calls that work as written, and whose answers fit under the limit.

use serde_json::Value;

use super::input::{Location, Origin, ToolOutput};
use super::lines::first_bytes;
use super::name::{output_name, output_names_in};
use super::page_budget::PageBudget;
use super::reader::ReaderTool;
use super::rules::PreviewRules;
use crate::fields::{Naming, whole_or_digits};
use crate::text::{char_count, label, last_chars, line_breaks};

/// agent-core's `Read` returns at most this many lines, and cuts each at the length below.
const MAX_PAGE_LINES: usize = 1_000;
const LONG_LINE_CHARS: usize = 2_000;
/// As long as a line number and a tab.
const LINE_PREFIX: &str = "1000000\t";
/// The end of the original file was not seen, so only a short page of it is sure to fit.
const ORIGINAL_END_LINES: usize = 100;
const MAX_ORIGINAL_PATH_BYTES: usize = 1_024;

const NO_READER: &str =
    "If you need what is left out, call the tool again and ask for a smaller part.";
const NOT_SAVED: &str = "The full output could not be saved, so there is no file to read. \
    If you need what is left out, call the tool again and ask for a smaller part.";
const NO_ORIGINAL: &str =
    "If you need the exact original, call the tool again and ask for a smaller part.";

pub(super) struct Hint<'a> {
    rules: &'a PreviewRules,
    reader: &'a ReaderTool,
    output: &'a ToolOutput<'a>,
    location: &'a Location,
    /// What to give the reader.
    path: String,
    /// The arguments of the call, if it was to the reader itself.
    reader_args: Option<Value>,
}

/// The whole lines that fit one page, and whether any line looked at is too long to page.
struct PageFit {
    lines: usize,
    has_long_line: bool,
}

impl<'a> Hint<'a> {
    pub(super) fn new(
        rules: &'a PreviewRules,
        origin: &Origin,
        output: &'a ToolOutput<'a>,
        location: &'a Location,
    ) -> Self {
        let reader = &rules.reader;
        let path = match location {
            // Our reader goes by the name, which a caller's store may leave out of its paths.
            Location::Saved(path) if reader.is_ours() && output_names_in(path).next().is_none() => {
                output_name(output.text)
            }
            _ => location.path().unwrap_or_default().to_owned(),
        };
        let reader_args = (origin.tool_name == reader.name)
            .then(|| serde_json::from_str(&origin.args).unwrap_or_default());
        Self { rules, reader, output, location, path, reader_args }
    }

    pub(super) fn after_rewrite(&self) -> String {
        if self.location.path().is_none() {
            return NO_ORIGINAL.to_owned();
        }
        let name = label(&self.reader.name);
        let is_by_name = self.location.path() != Some(&self.path);
        let at = if is_by_name { &self.path } else { "output_path" };
        format!("The exact original is at {at}, which {name} reads. Use it to quote or edit.")
    }

    pub(super) fn after_excerpt(&self, head: &str) -> String {
        match self.location {
            Location::NoReader => return NO_READER.to_owned(),
            Location::SaveFailed => return NOT_SAVED.to_owned(),
            Location::Saved(_) | Location::Reread(_) => {}
        }
        let (output, budget) = (self.output, PageBudget::new(self.rules, &self.path));
        let numbering = self.rules.numbering(output.line_ends);
        // One line more than fits is enough to see where a page ends.
        let reach = budget.chars.saturating_add(LONG_LINE_CHARS);
        let rest = &output.text[numbering.whole_lines(head).len()..];
        let onward =
            PageFit::of(numbering.split(first_bytes(rest, reach.saturating_mul(3))), budget);
        let last_lines: Vec<_> = numbering.split(last_chars(output.text, reach)).collect();
        let ending = PageFit::of(last_lines.into_iter().rev(), budget);

        let mut steps = Vec::new();
        let mut offer = |purpose,
                         page: &PageFit,
                         lines_before: usize,
                         chars_before: &dyn Fn() -> usize| {
            let by_char = page.has_long_line.then(|| self.by_char(chars_before())).flatten();
            let first = lines_before.saturating_add(1);
            let by_line = || self.by_line(&self.path, first, page.lines).filter(|_| page.lines > 0);
            steps
                .extend(by_char.or_else(by_line).map(|call| format!("To {purpose}, call {call}.")));
        };
        offer("read on", &onward, numbering.count_breaks(head), &|| char_count(head));
        let before_last_page = output.count_lines(numbering).saturating_sub(ending.lines);
        offer("read the end", &ending, before_last_page, &|| {
            // Twice, since the budget measures a text's start, and the page is its end.
            let fit = |chars| char_count(budget.start_of(last_chars(output.text, chars)));
            output.chars.saturating_sub(fit(fit(budget.chars)))
        });
        if self.reader.offset_arg.is_none() || self.reader.path_arg.is_none() {
            steps.push(self.without_paging());
        }
        steps.extend(self.search());
        if onward.has_long_line || ending.has_long_line {
            steps.extend(self.long_line_advice(head));
        }
        steps.extend(self.original(line_breaks(head), onward.lines.min(ending.lines)));
        steps.join(" ")
    }

    pub(super) fn after_reread(&self, head: &str) -> String {
        let args = self.reader_args.as_ref();
        match (args.and_then(|_| self.call_after(head, args)), self.call_after(head, None)) {
            (Some(call), _) => format!("To read on, call {call}."),
            (None, Some(call)) => format!(
                "Ask for a smaller part. If this is the file from its start, read on with {call}."
            ),
            (None, None) if self.reader.offset_arg.is_none() => self.without_paging(),
            (None, None) => self.long_line_advice(head).unwrap_or_else(|| self.without_paging()),
        }
    }

    /// The call that goes on after `head`, if it is known where that ends. `args` are those of the
    /// reader's call that returned it; without them it is the start of the file.
    fn call_after(&self, head: &str, args: Option<&Value>) -> Option<String> {
        let reader = self.reader;
        let after = |start: i64, count: usize| start.checked_add(count.try_into().ok()?);
        let pattern = reader.pattern_arg.as_deref().zip(arg(args, reader.pattern_arg.as_ref()));
        let first_line = arg(args, reader.offset_arg.as_ref()).and_then(whole_or_digits);
        let first_char = arg(args, reader.char_offset_arg.as_ref()).and_then(whole_or_digits);
        let is_by_char =
            pattern.is_none() && first_char.is_some_and(|it| it != 0 || first_line.is_none());
        let whole_lines = head.rsplit_once('\n').map(|(lines, _)| lines).filter(|_| !is_by_char);
        let Some(whole_lines) = whole_lines else {
            // Inside a line that was reached by its number, the character offset is not known.
            let start = first_char.or(first_line.is_none_or(|line| line == 1).then_some(0));
            let prefix = if is_by_char || args.is_none() { 0 } else { LINE_PREFIX.len() };
            return self.by_char(after(start?, char_count(head).saturating_sub(prefix))?);
        };
        let lines = line_breaks(head);
        // A reader's own line numbers also hold for a search, and for an offset from the end.
        let numbered = || whole_lines.rsplit('\n').next()?.split_once('\t')?.0.trim().parse().ok();
        let next = match args.and_then(|_| numbered()) {
            Some(last) => after(last, 1)?,
            None => after(first_line.filter(|&line| line != 0).unwrap_or(1), lines)?,
        };
        let mut args = self.line_args(next, lines.saturating_sub(lines / 5).min(MAX_PAGE_LINES))?;
        args.extend(pattern.map(|(name, pattern)| (name, pattern.clone())));
        reader.call(&self.path, &args)
    }

    fn line_args(&self, first: impl Into<Value>, lines: usize) -> Option<Vec<(&str, Value)>> {
        let mut args = vec![(self.reader.offset_arg.as_deref()?, first.into())];
        args.extend(self.reader.limit_arg.as_deref().map(|name| (name, lines.into())));
        Some(args)
    }

    fn by_line(&self, path: &str, first: impl Into<Value>, lines: usize) -> Option<String> {
        self.reader.call(path, &self.line_args(first, lines)?)
    }

    fn by_char(&self, offset: impl Into<Value>) -> Option<String> {
        self.reader.call(&self.path, &[(self.reader.char_offset_arg.as_deref()?, offset.into())])
    }

    fn search(&self) -> Option<String> {
        let pattern = self.reader.pattern_arg.as_deref()?;
        Some(format!("To search, give {} (a regular expression) with the path.", label(pattern)))
    }

    /// For a reader whose schema lacks the parameters that we know.
    fn without_paging(&self) -> String {
        let name = label(&self.reader.name);
        format!("The full output is at output_path: read it with {name}, a part at a time.")
    }

    /// For a reader that has no character offset.
    fn long_line_advice(&self, head: &str) -> Option<String> {
        self.reader.char_offset_arg.is_none().then(|| {
            format!(
                "Some lines are too long to page by line: search output_path (as with grep -o), or \
                 read it by character offset (as with cut -c). The start shown here is {} \
                 characters.",
                char_count(head)
            )
        })
    }

    /// The saved file holds only what the reader returned, which may be part of the file it read.
    fn original(&self, lines_shown: usize, page_lines: usize) -> Option<String> {
        let (args, reader) = (Some(self.reader_args.as_ref()?), self.reader);
        let page_lines = page_lines.max(1);
        let end_lines = page_lines.min(ORIGINAL_END_LINES);
        let from_end = i64::try_from(end_lines).ok()?.saturating_neg();
        let path = arg(args, reader.path_arg.as_ref()).and_then(Value::as_str);
        let Some(path) = path.filter(|path| path.len() <= MAX_ORIGINAL_PATH_BYTES) else {
            let [name, offset, limit] =
                [&reader.name, reader.offset_arg.as_ref()?, reader.limit_arg.as_ref()?]
                    .map(|it| label(it));
            return Some(format!(
                "The original file may go on past this output: to page it, call {name} on it with \
                 {offset} and with {limit} at most {page_lines}; {offset} {from_end} reads its end."
            ));
        };
        let first = arg(args, reader.offset_arg.as_ref()).and_then(whole_or_digits);
        let first = first.filter(|&line| line != 0).unwrap_or(1);
        let next = match first.saturating_add(lines_shown.try_into().ok()?) {
            next if first < 0 => next.min(-1),
            next => next,
        };
        Some(format!(
            "The original file may go on past this output: to page it, call {}; to read its end, \
             call {}.",
            self.by_line(path, next, page_lines)?,
            self.by_line(path, from_end, end_lines)?,
        ))
    }
}

/// An argument of a call to the reader, read as leniently as our own tool reads it.
fn arg<'a>(args: Option<&'a Value>, name: Option<&String>) -> Option<&'a Value> {
    let (mut args, name) = (args?.as_object()?.iter(), name?);
    let (_, value) = args.find(|(key, _)| *key == name || Naming::Snake.spell(key) == **name)?;
    Some(value).filter(|value| !value.is_null() && *value != "")
}

impl PageFit {
    fn of<'a>(lines: impl Iterator<Item = &'a str>, mut budget: PageBudget) -> Self {
        let mut fit = Self { lines: 0, has_long_line: false };
        for line in lines.take(MAX_PAGE_LINES) {
            fit.has_long_line |= line.len() > LONG_LINE_CHARS && char_count(line) > LONG_LINE_CHARS;
            if !budget.try_spend(&[LINE_PREFIX, line]) {
                break;
            }
            fit.lines = fit.lines.saturating_add(1);
        }
        fit.has_long_line |= fit.lines == 0;
        fit
    }
}
