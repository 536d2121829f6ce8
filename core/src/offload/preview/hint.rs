//! The `next_step` line: calls that work as written, and whose answers fit under the limit.

use serde_json::{Map, Value};

use super::excerpt::Excerpt;
use crate::fields::{Naming, whole_or_digits};
use crate::offload::room::Room;
use crate::offload::rules::OffloadRules;
use crate::options::ReadTool;
use crate::text::{char_count, inert, label, last_chars, line_breaks};

/// agent-core's `Read` returns at most this many lines, and cuts each at the length below.
const MAX_PAGE_LINES: usize = 1_000;
const LONG_LINE_CHARS: usize = 2_000;
/// As long as a line number and a tab.
const LINE_PREFIX: &str = "1000000\t";
/// The end of the original file was not seen, so only a short page of it is sure to fit.
const ORIGINAL_END_LINES: usize = 100;
const MAX_ORIGINAL_PATH_BYTES: usize = 1_024;

const ASK_FOR_LESS: &str = "The full output is at output_path. If you need what is left out and \
    cannot read that file, call the tool again and ask for a smaller part.";

/// A call to `tool` as a model would write it. JSON keeps any path on one line.
pub(crate) fn call(tool: &ReadTool, path: &str, args: &[(&str, Value)]) -> String {
    let mut all = Map::from_iter([(tool.path_arg.clone(), path.into())]);
    all.extend(args.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
    format!("{}({})", label(&tool.name), inert(&Value::Object(all).to_string()))
}

pub(super) struct Hint<'a> {
    pub(super) rules: &'a OffloadRules,
    /// The saved file.
    pub(super) path: &'a str,
    /// The arguments of the call, if it was to the paging tool itself.
    pub(super) read_args: Option<&'a Value>,
}

/// The whole lines that fit one page, and whether any line looked at is too long to page.
struct Page {
    lines: usize,
    has_long_line: bool,
}

impl Hint<'_> {
    pub(super) fn after_preview(&self, excerpt: &Excerpt, head: &str) -> String {
        if !self.rules.can_page {
            return ASK_FOR_LESS.to_owned();
        }
        let room = Room::of_page(self.rules, self.path);
        let form = self.rules.numbering(excerpt.survey.form);
        let read = form.breaks_in(head);
        let onward = Page::of(form.lines(&excerpt.start).skip(read), room);
        let ending = Page::of(form.lines(&excerpt.end).collect::<Vec<_>>().into_iter().rev(), room);
        let last_page_line = excerpt.lines(form).saturating_sub(ending.lines).saturating_add(1);
        let end_chars = char_count(room.start_of(last_chars(&excerpt.end, room.chars)));
        let end_chars = char_count(room.start_of(last_chars(&excerpt.end, end_chars)));

        let mut steps = Vec::new();
        let mut offer = |purpose, page: &Page, line, char_offset| {
            let by_char = self.by_char(char_offset).filter(|_| page.has_long_line);
            let by_line = || (page.lines > 0).then(|| self.by_line(self.path, line, page.lines));
            steps
                .extend(by_char.or_else(by_line).map(|call| format!("To {purpose}, call {call}.")));
        };
        offer("read on", &onward, read.saturating_add(1), char_count(head));
        offer("read the end", &ending, last_page_line, excerpt.chars.saturating_sub(end_chars));
        steps.extend(self.search());
        if onward.has_long_line || ending.has_long_line {
            steps.extend(self.long_line_advice(char_count(head)));
        }
        steps.extend(self.original(line_breaks(head), onward.lines.min(ending.lines)));
        steps.join(" ")
    }

    pub(super) fn after_reread(&self, head: &str) -> String {
        if !self.rules.can_page {
            return ASK_FOR_LESS.to_owned();
        }
        let from_start = || Self { read_args: None, ..*self }.call_after(head);
        match (self.read_args.and_then(|_| self.call_after(head)), from_start()) {
            (Some(call), _) => format!("To read on, call {call}."),
            (None, Some(call)) => format!(
                "Ask for a smaller part. If this is the file from its start, read on with {call}."
            ),
            (None, None) => self.long_line_advice(char_count(head)).unwrap_or_default(),
        }
    }

    /// The call that goes on after `head`, if it is known where in the file that ends.
    fn call_after(&self, head: &str) -> Option<String> {
        let tool = &self.rules.read_tool;
        let after = |start: i64, count: usize| start.checked_add(count.try_into().ok()?);
        let pattern = tool.pattern_arg.as_deref().and_then(|name| Some((name, self.arg(name)?)));
        let first_line = self.number_arg(&tool.offset_arg);
        let first_char = tool.char_offset_arg.as_deref().and_then(|name| self.number_arg(name));
        let is_by_char =
            pattern.is_none() && first_char.is_some_and(|it| it != 0 || first_line.is_none());
        let whole_lines = head.rsplit_once('\n').map(|(lines, _)| lines).filter(|_| !is_by_char);
        let Some(whole_lines) = whole_lines else {
            // Inside a line that was reached by its number, the character offset is not known.
            let start = first_char.or(first_line.is_none_or(|line| line == 1).then_some(0));
            let prefix = if is_by_char || self.read_args.is_none() { 0 } else { LINE_PREFIX.len() };
            return self.by_char(after(start?, char_count(head).saturating_sub(prefix))?);
        };
        let lines = line_breaks(head);
        // A paging tool's own line numbers also hold for a search, and for an offset from the end.
        let numbered = || whole_lines.rsplit('\n').next()?.split_once('\t')?.0.trim().parse().ok();
        let next = match self.read_args.and_then(|_| numbered()) {
            Some(last) => after(last, 1)?,
            None => after(first_line.filter(|&line| line != 0).unwrap_or(1), lines)?,
        };
        let page = lines.saturating_sub(lines / 5).min(MAX_PAGE_LINES);
        let mut args = vec![(&*tool.offset_arg, next.into()), (&*tool.limit_arg, page.into())];
        args.extend(pattern.map(|(name, pattern)| (name, pattern.clone())));
        Some(call(tool, self.path, &args))
    }

    /// An argument of the call to the paging tool, read as leniently as our own tool reads it.
    fn arg(&self, name: &str) -> Option<&Value> {
        let mut args = self.read_args?.as_object()?.iter();
        let (_, value) = args.find(|(key, _)| *key == name || Naming::Snake.spell(key) == name)?;
        Some(value).filter(|value| !value.is_null() && *value != "")
    }

    fn number_arg(&self, name: &str) -> Option<i64> {
        whole_or_digits(self.arg(name)?)
    }

    fn by_line(&self, path: &str, first: impl Into<Value>, lines: usize) -> String {
        let tool = &self.rules.read_tool;
        call(tool, path, &[(&tool.offset_arg, first.into()), (&tool.limit_arg, lines.into())])
    }

    fn by_char(&self, offset: impl Into<Value>) -> Option<String> {
        let tool = &self.rules.read_tool;
        Some(call(tool, self.path, &[(tool.char_offset_arg.as_deref()?, offset.into())]))
    }

    fn search(&self) -> Option<String> {
        let pattern = self.rules.read_tool.pattern_arg.as_deref()?;
        Some(format!("To search, give {} (a regular expression) with the path.", label(pattern)))
    }

    /// For a paging tool that has no character offset.
    fn long_line_advice(&self, shown_chars: usize) -> Option<String> {
        self.rules.read_tool.char_offset_arg.is_none().then(|| {
            format!(
                "Some lines are too long to page by line: search output_path (as with grep -o), or \
                 read it by character offset (as with cut -c). The start shown here is \
                 {shown_chars} characters."
            )
        })
    }

    /// The saved file holds only what the paging tool returned, which may be part of its file.
    fn original(&self, read: usize, lines: usize) -> Option<String> {
        let (args, tool) = (self.read_args?, &self.rules.read_tool);
        let lines = lines.max(1);
        let end_lines = lines.min(ORIGINAL_END_LINES);
        let from_end = i64::try_from(end_lines).ok()?.saturating_neg();
        let path = args.get(&tool.path_arg).and_then(Value::as_str);
        let Some(path) = path.filter(|path| path.len() <= MAX_ORIGINAL_PATH_BYTES) else {
            let [name, offset, limit] =
                [&tool.name, &tool.offset_arg, &tool.limit_arg].map(|it| label(it));
            return Some(format!(
                "The original file may go on past this output: to page it, call {name} on it with \
                 {offset} and with {limit} at most {lines}; {offset} {from_end} reads its end."
            ));
        };
        let first = self.number_arg(&tool.offset_arg).filter(|&line| line != 0).unwrap_or(1);
        let next = match first.saturating_add(read.try_into().ok()?) {
            next if first < 0 => next.min(-1),
            next => next,
        };
        Some(format!(
            "The original file may go on past this output: to page it, call {}; to read its end, \
             call {}.",
            self.by_line(path, next, lines),
            self.by_line(path, from_end, end_lines),
        ))
    }
}

impl Page {
    fn of<'a>(lines: impl Iterator<Item = &'a str>, mut room: Room) -> Self {
        let mut page = Self { lines: 0, has_long_line: false };
        for line in lines.take(MAX_PAGE_LINES) {
            page.has_long_line |= char_count(line) > LONG_LINE_CHARS;
            if !room.take(&[LINE_PREFIX, line].concat()) {
                break;
            }
            page.lines = page.lines.saturating_add(1);
        }
        page.has_long_line |= page.lines == 0;
        page
    }
}
