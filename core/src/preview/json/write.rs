//! Writes JSON without indentation, and lists of like records as tables:
//!
//! ```text
//! {"orders":[table of 3 rows; every row has status="paid"; columns: id,buyer.name
//! 17,"Ada"
//! 18,"Grace",coupon="SPRING"
//! 19,
//! ]}
//! ```
//!
//! An empty cell is a key that the record lacks, and a key that few records have follows their
//! cells. What does not fit whole is written as its shape, with counts in place of what is left out.

use std::fmt::Write;

use foldhash::HashMap;

use super::parse::JsonNode;
use crate::preview::terms::is_naming_key;
use crate::text::{char_count, first_chars};

const MIN_TABLE_ROWS: usize = 3;
const MAX_COLUMNS: usize = 400;
/// Of a table that does not fit, a row may take this much however many rows there are.
const MIN_ROW_CHARS: usize = 150;
/// An object with more members is a list by another name, and its first show what it holds.
const MAX_MEMBERS: usize = 200;
/// A value gets at least this much. It is also what a note such as `… (12 items)` takes.
const MIN_CHARS: usize = 30;
/// How much is shown of a string that is cut.
const TEXT_START_CHARS: usize = 200;

/// All of `node`, if that takes at most `chars`.
pub(in crate::preview) fn write_whole(node: &JsonNode, chars: usize) -> Option<String> {
    whole(node, chars, false)
}

/// `is_cell` keeps a table inside another on one line.
fn whole(node: &JsonNode, chars: usize, is_cell: bool) -> Option<String> {
    let mut chars_left =
        chars.checked_sub(2).or(matches!(node, JsonNode::Literal(_)).then_some(0))?;
    let mut part = |prefix: String, node| {
        let part = prefix + &whole(node, chars_left, is_cell)?;
        chars_left = chars_left.checked_sub(char_count(&part))?;
        Some(part)
    };
    let text = match node {
        JsonNode::Literal(word) => word.clone(),
        JsonNode::Text(text) if text.len() / 3 <= chars => quoted(text),
        JsonNode::List(items, count) if items.len() == *count && *count <= chars => {
            if let Some(table) = RecordTable::of(items) {
                table.write_whole(chars, is_cell)?
            } else {
                let items = items.iter().map(|item| part(String::new(), item));
                format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(","))
            }
        }
        JsonNode::Object(members, count) if members.len() == *count => {
            let members = members.iter().map(|(key, value)| part(quoted(key) + ":", value));
            format!("{{{}}}", members.collect::<Option<Vec<_>>>()?.join(","))
        }
        _ => return None,
    };
    (char_count(&text) <= chars).then_some(text)
}

/// As much of `node` as about `chars` allow.
pub(in crate::preview) fn write_shape(node: &JsonNode, chars: usize) -> String {
    whole(node, chars, false).unwrap_or_else(|| match node {
        JsonNode::Literal(word) => cut_text(word, chars),
        JsonNode::Text(text) => cut_text(text, chars),
        JsonNode::List(items, count) => list_shape(items, *count, chars),
        JsonNode::Object(members, count) => object_shape(members, *count, chars),
    })
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn cut_text(text: &str, chars: usize) -> String {
    let start = first_chars(text, chars.saturating_sub(MIN_CHARS).min(TEXT_START_CHARS));
    format!("{}… ({} characters)", quoted(start), char_count(text))
}

fn list_shape(items: &[JsonNode], count: usize, chars: usize) -> String {
    // No row takes less than two characters, so later ones cannot be shown.
    let sample = &items[..items.len().min(chars / 2)];
    let last = items.last().filter(|_| items.len() == count && sample.len() < count);
    let rows: Vec<_> = sample.iter().chain(last).collect();
    let has_last = items.len() == count;
    let table =
        RecordTable::of(rows).and_then(|it| it.write_part(&items[0], count, has_last, chars));
    table.unwrap_or_else(|| {
        let mut chars_left = chars.saturating_sub(MIN_CHARS);
        let mut shown = Vec::new();
        for (item, index) in items.iter().zip(0_usize..) {
            // Half of what is left goes to each, so that the first shows the most.
            let share = if index.saturating_add(1) == count { chars_left } else { chars_left / 2 };
            if share < MIN_CHARS {
                break;
            }
            let text = write_shape(item, share);
            chars_left = chars_left.saturating_sub(char_count(&text).saturating_add(1));
            shown.push(text);
        }
        shown.extend((shown.len() < count).then(|| format!("… ({count} items)")));
        format!("[{}]", shown.join(","))
    })
}

/// The smallest members are served first, so that the large ones share what they leave.
fn object_shape(members: &[(String, JsonNode)], count: usize, chars: usize) -> String {
    let sample_size =
        if count > MAX_MEMBERS { (chars / MIN_ROW_CHARS).clamp(1, MAX_MEMBERS) } else { count };
    let sample = members.iter().take(sample_size);
    let mut by_size: Vec<_> = sample.enumerate().collect();
    by_size.sort_by_cached_key(|(_, (_, value))| {
        whole(value, chars, false).map_or(usize::MAX, |it| it.len())
    });
    let (mut chars_left, mut shown) = (chars.saturating_sub(MIN_CHARS), Vec::new());
    for (members_left, (index, (key, value))) in (1..=by_size.len()).rev().zip(by_size) {
        let share = chars_left.checked_div(members_left).unwrap_or(0).saturating_sub(key.len());
        let member = format!(
            "{}:{}",
            quoted(key),
            write_shape(value, share.saturating_sub(4).max(MIN_CHARS))
        );
        if let Some(rest) = chars_left.checked_sub(char_count(&member).saturating_add(1)) {
            chars_left = rest;
            shown.push((index, member));
        }
    }
    shown.sort_unstable();
    let more = (shown.len() < count).then(|| format!("… ({count} keys)"));
    let members: Vec<_> = shown.into_iter().map(|(_, member)| member).chain(more).collect();
    format!("{{{}}}", members.join(","))
}

/// Records with mostly the same keys.
#[derive(Default)]
struct RecordTable<'a> {
    columns: Vec<Column<'a>>,
    by_path: HashMap<String, usize>,
    rows: usize,
}

struct Column<'a> {
    /// Such as `buyer.name`.
    path: String,
    key: &'a str,
    /// Each with its row, in order.
    cells: Vec<(usize, &'a JsonNode)>,
}

impl<'a> RecordTable<'a> {
    fn of(records: impl IntoIterator<Item = &'a JsonNode>) -> Option<Self> {
        let mut table = Self::default();
        for record in records {
            matches!(record, JsonNode::Object(_, 1..)).then_some(())?;
            table.add(&mut String::new(), "", record)?;
            table.rows = table.rows.saturating_add(1);
        }
        let cells = |column: &Column<'_>| column.cells.len();
        let common: usize = table.columns.iter().filter(|it| table.is_common(it)).map(cells).sum();
        let are_alike = common > table.columns.iter().map(cells).sum::<usize>() / 2;
        (table.rows >= MIN_TABLE_ROWS && are_alike).then_some(table)
    }

    /// A model cannot count a long run of commas, so only keys that most records have get a column.
    const fn is_common(&self, column: &Column<'_>) -> bool {
        column.cells.len() > self.rows / 2
    }

    /// Adds the cells of `node`, which is at `path` in the current row.
    fn add(&mut self, path: &mut String, key: &'a str, node: &'a JsonNode) -> Option<()> {
        let outer = path.len();
        match node {
            JsonNode::Object(members, count @ 1..) if members.len() == *count => {
                for (key, value) in members {
                    let is_plain = |it: char| it.is_alphanumeric() || "_- /@$".contains(it);
                    path.push_str(if outer > 0 { "." } else { "" });
                    let is_plain = !key.is_empty() && key.chars().all(is_plain);
                    path.push_str(&if is_plain { key.clone() } else { quoted(key) });
                    self.add(path, key, value)?;
                    path.truncate(outer);
                }
            }
            JsonNode::List(items, 1) if matches!(items[..], [JsonNode::Object(..)]) => {
                path.push_str("[0]");
                self.add(path, key, &items[0])?;
                path.truncate(outer);
            }
            _ => {
                if !self.by_path.contains_key(path) {
                    (self.columns.len() < MAX_COLUMNS).then_some(())?;
                    self.by_path.insert(path.clone(), self.columns.len());
                    self.columns.push(Column { path: path.clone(), key, cells: Vec::new() });
                }
                let cells = &mut self.columns[self.by_path[path]].cells;
                // A key that a record has twice has no place in a table.
                cells.last().is_none_or(|(row, _)| *row != self.rows).then_some(())?;
                cells.push((self.rows, node));
            }
        }
        Some(())
    }

    fn is_constant(&self, column: &Column<'_>) -> bool {
        column.cells.len() == self.rows
            && column.cells.iter().all(|cell| cell.1 == column.cells[0].1)
    }

    /// A column's cells as text, if together they take at most `chars`.
    fn write_column<'c>(&self, column: &'c Column<'_>, chars: usize) -> Option<WrittenColumn<'c>> {
        let name = self.is_common(column).then_some(&*column.path);
        let mut cells = HashMap::default();
        let mut chars_left = chars.checked_sub(if name.is_some() { self.rows } else { 0 })?;
        for &(row, node) in &column.cells {
            let value = whole(node, chars_left, true)?;
            let cell = if name.is_some() { value } else { format!("{}={value}", column.path) };
            chars_left = chars_left.checked_sub(char_count(&cell))?;
            cells.insert(row, cell);
        }
        Some(WrittenColumn { name, cells, chars: chars.saturating_sub(chars_left) })
    }

    fn write_whole(&self, chars: usize, is_cell: bool) -> Option<String> {
        let (mut constants, mut columns, mut chars_left) = (Vec::new(), Vec::new(), chars);
        for column in &self.columns {
            if self.is_constant(column) {
                let value = whole(column.cells[0].1, chars_left, true)?;
                chars_left = chars_left.checked_sub(char_count(&value))?;
                constants.push(format!("{}={value}", column.path));
            } else {
                let column = self.write_column(column, chars_left)?;
                chars_left = chars_left.saturating_sub(column.chars);
                columns.push(column);
            }
        }
        let mut text = format!("[table of {} rows", self.rows);
        if !constants.is_empty() {
            text.extend(["; every row has ", &constants.join(",")]);
        }
        if !columns.is_empty() {
            // Each row takes a character at least, even if it has no cell.
            chars.checked_sub(self.rows)?;
            text.extend(["; columns: ", &header(&columns)]);
            let (open, close) = if is_cell { (" (", ")") } else { ("\n", "") };
            (0..self.rows).for_each(|row| text.extend([open, &write_row(&columns, row), close]));
            text.push_str(if is_cell { "" } else { "\n" });
        }
        Some(text + "]")
    }

    /// The `first` of `count` records for their shape, and then as many rows as fit, of the columns
    /// that tell them apart. With `has_last`, the table's last row is the list's.
    fn write_part(
        &self,
        first: &JsonNode,
        count: usize,
        has_last: bool,
        chars: usize,
    ) -> Option<String> {
        let row_chars = chars.checked_div(count)?.max(MIN_ROW_CHARS.min(chars / 4));
        let mut varying: Vec<_> =
            self.columns.iter().enumerate().filter(|(_, it)| !self.is_constant(it)).collect();
        varying.sort_by_key(|(_, it)| (!is_naming_key(it.key), it.path.matches('.').count()));
        let (mut chosen, mut cells_left) = (Vec::new(), row_chars.saturating_mul(self.rows));
        let mut header_left = chars / 4;
        for (index, column) in varying {
            // No one column takes more than half, so that a long text does not push out the rest.
            let most = cells_left.min(row_chars.saturating_mul(self.rows) / 2);
            if let Some(left) = header_left.checked_sub(column.path.len())
                && let Some(written) = self.write_column(column, most)
            {
                (header_left, cells_left) = (left, cells_left.saturating_sub(written.chars));
                chosen.push((index, written));
            }
        }
        chosen.sort_by_key(|(index, _)| *index);
        let columns: Vec<_> = chosen.into_iter().map(|(_, column)| column).collect();
        let mut text = match columns.len() {
            0 => return None,
            shown if shown == self.columns.len() => format!("[table of {count} rows; columns: "),
            _ => format!(
                "[table of {count} rows; the first is {}; some columns: ",
                write_shape(first, chars / 3)
            ),
        };
        text.extend([&header(&columns), "\n"]);
        let rows = if has_last { self.rows.saturating_sub(1) } else { self.rows };
        let last = if has_last { write_row(&columns, rows) + "\n" } else { String::new() };
        let mut chars_left = chars.checked_sub(
            [&text, &last].map(char_count).iter().sum::<usize>().saturating_add(MIN_CHARS),
        )?;
        let mut left_out = count.saturating_sub(has_last.into());
        for row in (0..rows).map(|row| write_row(&columns, row)) {
            let Some(left) = chars_left.checked_sub(char_count(&row).saturating_add(1)) else {
                break;
            };
            (chars_left, left_out) = (left, left_out.saturating_sub(1));
            text.extend([&row, "\n"]);
        }
        if left_out > 0 {
            let _ = writeln!(text, "… ({left_out} more rows)");
        }
        Some(text + &last + "]")
    }
}

struct WrittenColumn<'a> {
    /// `None` if each cell has the name in it.
    name: Option<&'a str>,
    /// By row.
    cells: HashMap<usize, String>,
    chars: usize,
}

fn header(columns: &[WrittenColumn<'_>]) -> String {
    columns.iter().filter_map(|column| column.name).collect::<Vec<_>>().join(",")
}

fn write_row(columns: &[WrittenColumn<'_>], row: usize) -> String {
    let (named, rare): (Vec<_>, Vec<_>) = columns.iter().partition(|column| column.name.is_some());
    let cells = named.into_iter().map(|column| column.cells.get(&row).map_or("", String::as_str));
    let extras = rare.into_iter().filter_map(|column| Some(column.cells.get(&row)?.as_str()));
    cells.chain(extras).collect::<Vec<_>>().join(",")
}
