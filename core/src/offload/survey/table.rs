//! The header and the number of rows of a table: CSV with any usual separator, or one drawn with `|`.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// A header longer than this, or with more columns, is not recognised.
const MAX_HEADER_BYTES: usize = 1 << 14;
const MAX_COLUMNS: usize = 1_024;

#[derive(Debug)]
pub(crate) struct Table {
    reader: Reader,
    separator: u8,
    /// The record under way: its start, where its cells end, and how much it has of each.
    text: Vec<u8>,
    ends: Vec<usize>,
    filled: (usize, usize),
    header: Vec<String>,
    /// The records as wide as the header, and all others that are not blank.
    rows: usize,
    others: usize,
}

impl Table {
    /// A reader for the whole text, if `sample`, its start, is a table.
    pub(crate) fn like(sample: &str) -> Option<Self> {
        let tried = SEPARATORS.map(|separator| {
            let mut table = Self::new(separator);
            table.push(sample);
            table
        });
        let best = tried.iter().filter(|it| it.is_table()).max_by_key(|it| it.header.len())?;
        Some(Self::new(best.separator))
    }

    fn new(separator: u8) -> Self {
        Self {
            reader: ReaderBuilder::new().delimiter(separator).build(),
            separator,
            text: vec![0; MAX_HEADER_BYTES],
            ends: vec![0; MAX_COLUMNS],
            filled: (0, 0),
            header: Vec::new(),
            rows: 0,
            others: 0,
        }
    }

    pub(crate) fn push(&mut self, text: &str) {
        let mut input = text.as_bytes();
        while !input.is_empty() {
            input = input.split_at(self.read(input)).1;
        }
    }

    /// After the last text, which may end without a line break.
    pub(crate) fn close(&mut self) {
        self.read(&[]);
    }

    fn read(&mut self, input: &[u8]) -> usize {
        let (bytes, cells) = self.filled;
        // What overflows is written over the start, which only a header needs.
        let text = self.text.split_at_mut(bytes % MAX_HEADER_BYTES).1;
        let ends = self.ends.split_at_mut(cells % MAX_COLUMNS).1;
        let (result, read, more_bytes, more_cells) = self.reader.read_record(input, text, ends);
        self.filled = (bytes.saturating_add(more_bytes), cells.saturating_add(more_cells));
        if result == ReadRecordResult::Record {
            self.count_record();
            self.filled = (0, 0);
        }
        read
    }

    fn count_record(&mut self) {
        let (bytes, cells) = self.filled;
        let text = self.text.get(..bytes).unwrap_or(&self.text);
        if text.iter().all(|byte| b" -:=+".contains(byte)) {
            // An empty row, or the rule under a header.
        } else if cells == self.header.len() {
            self.rows = self.rows.saturating_add(1);
        } else if let Some(header) = self.as_header().filter(|_| self.rows == 0) {
            // What was taken for the header was a title.
            self.header = header;
        } else {
            self.others = self.others.saturating_add(1);
        }
    }

    /// Names fill most of a header's cells, and its first is no number, date or sentence.
    fn as_header(&self) -> Option<Vec<String>> {
        let mut start = 0;
        let cell = |&end: &usize| {
            let cell = self.text.get(std::mem::replace(&mut start, end)..end)?;
            Some(String::from_utf8_lossy(cell).trim_start_matches('\u{feff}').trim().to_owned())
        };
        let cells: Vec<_> =
            self.ends.get(..self.filled.1)?.iter().map(cell).collect::<Option<_>>()?;
        let mut names = cells.iter().filter(|cell| !cell.is_empty());
        let is_name = |cell: &String| {
            !cell.starts_with(|it: char| it.is_ascii_digit() || "{[".contains(it))
                && !cell.contains(':')
                && cell.split(' ').count() <= 4
        };
        let is_full = names.clone().count() > cells.len().saturating_sub(2).max(2) / 2;
        (is_full && names.next().is_some_and(is_name)).then_some(cells)
    }

    const fn is_table(&self) -> bool {
        self.rows > 2 && self.rows / 4 >= self.others
    }

    pub(crate) fn summary(&self) -> Option<String> {
        let names: Vec<_> = self
            .header
            .iter()
            .filter(|it| !it.is_empty())
            .map(|it| it.replace(char::is_control, " "))
            .collect();
        let odd = match self.others {
            0 => String::new(),
            others => format!(" (and {others} of another width)"),
        };
        self.is_table()
            .then(|| format!("{} rows{odd} under the header: {}", self.rows, names.join(", ")))
    }
}
