//! The header and the number of rows of a table: CSV with any usual separator, or one drawn with `|`.

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::lines::first_bytes;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The separator is told from this much of the start. A longer header is not recognised.
const SAMPLE_BYTES: usize = 1 << 14;
const MAX_COLUMNS: usize = 1_024;
const MIN_ROWS: usize = 3;

/// What `text` is a table of, if it is one.
pub(super) fn describe_table(text: &str) -> Option<String> {
    let sample = first_bytes(text, SAMPLE_BYTES);
    let (separator, _) = (SEPARATORS.into_iter())
        .filter(|separator| sample.as_bytes().contains(separator))
        .filter_map(|separator| Some((separator, CsvTable::read(sample, separator)?)))
        .max_by_key(|(_, table)| table.header.len())?;
    let CsvTable { header, rows, other_rows } = CsvTable::read(text, separator)?;
    let names =
        header.iter().filter(|it| !it.is_empty()).map(|it| it.replace(char::is_control, " "));
    let names = names.collect::<Vec<_>>().join(", ");
    let others = match other_rows {
        0 => String::new(),
        count => format!(" (and {count} of another width)"),
    };
    Some(format!("{rows} rows{others} under the header: {names}"))
}

#[derive(Default)]
struct CsvTable {
    header: Vec<String>,
    /// The records as wide as the header, and all others that are not blank.
    rows: usize,
    other_rows: usize,
}

impl CsvTable {
    fn read(text: &str, separator: u8) -> Option<Self> {
        let mut reader = ReaderBuilder::new().delimiter(separator).build();
        let (mut record, mut cell_ends) = (vec![0; SAMPLE_BYTES], vec![0; MAX_COLUMNS]);
        let (mut table, mut input, mut bytes, mut cells) = (Self::default(), text.as_bytes(), 0, 0);
        loop {
            // A record that overflows is written over its start, which only a header needs.
            let (result, read, more_bytes, more_cells) = reader.read_record(
                input,
                &mut record[bytes % SAMPLE_BYTES..],
                &mut cell_ends[cells % MAX_COLUMNS..],
            );
            input = &input[read..];
            (bytes, cells) = (more_bytes.saturating_add(bytes), more_cells.saturating_add(cells));
            match result {
                ReadRecordResult::Record => {
                    table.count(
                        record.get(..bytes).unwrap_or(&record),
                        cell_ends.get(..cells),
                        cells,
                    );
                    (bytes, cells) = (0, 0);
                }
                ReadRecordResult::End => break,
                _ => {}
            }
        }
        (table.rows >= MIN_ROWS && table.rows / 4 >= table.other_rows).then_some(table)
    }

    fn count(&mut self, record: &[u8], cell_ends: Option<&[usize]>, cells: usize) {
        if record.iter().all(|byte| b" -:=+".contains(byte)) {
            // An empty row, or the rule under a header.
        } else if cells == self.header.len() {
            self.rows = self.rows.saturating_add(1);
        } else if let Some(header) =
            cell_ends.filter(|_| self.rows == 0).and_then(|it| as_header(record, it))
        {
            // Whatever was taken for the header before was a title.
            self.header = header;
        } else {
            self.other_rows = self.other_rows.saturating_add(1);
        }
    }
}

/// Names fill most of a header's cells, and its first is no number, date or sentence.
fn as_header(record: &[u8], cell_ends: &[usize]) -> Option<Vec<String>> {
    let mut start = 0;
    let cell = |&end: &usize| {
        let cell = record.get(std::mem::replace(&mut start, end)..end)?;
        Some(String::from_utf8_lossy(cell).trim_start_matches('\u{feff}').trim().to_owned())
    };
    let cells: Vec<_> = cell_ends.iter().map(cell).collect::<Option<_>>()?;
    let mut names = cells.iter().filter(|cell| !cell.is_empty());
    let is_name = |cell: &String| {
        !cell.starts_with(|it: char| it.is_ascii_digit() || "{[".contains(it))
            && !cell.contains(':')
            && cell.split(' ').count() <= 4
    };
    let is_full = names.clone().count() > cells.len().saturating_sub(2).max(2) / 2;
    (is_full && names.next().is_some_and(is_name)).then_some(cells)
}
