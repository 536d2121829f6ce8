//! Runs the command: the one place in a replay that opens files and prints.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use super::arguments::{ABOUT, Command, FORMATS, ReplayArguments, USAGE};
use super::console::{Console, write_error};
use super::ledger::{Ledger, NO_REQUEST};
use super::log_file::LogFile;
use super::records::{Record, Records};
use super::report::add;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;

const LOG_EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];

/// Runs `turnguard` with the words that follow it on the command line, and returns its exit status.
#[must_use]
pub fn run_command(words: Vec<OsString>) -> u8 {
    let status = Command::parse(words).and_then(|command| match command {
        Command::Help => Ok(print(format_args!("{USAGE}\n\n{ABOUT}\n\n{FORMATS}\n"))),
        Command::Version => Ok(print(format_args!("{}\n", env!("CARGO_PKG_VERSION")))),
        Command::Replay(arguments) => replay(&arguments),
    });
    status.unwrap_or_else(|problem| {
        write_error(format_args!("turnguard: {problem}\n{USAGE}\n"));
        WRONG_USAGE
    })
}

fn replay(arguments: &ReplayArguments) -> Result<u8, String> {
    let mut ledger = Ledger::new(arguments.window, arguments.paging)?;
    let mut files = Vec::new();
    for path in &arguments.paths {
        find_logs(path, &mut files);
    }
    let size =
        |path: &PathBuf| Some(path.metadata().ok().filter(std::fs::Metadata::is_file)?.len());
    let console = Console::new(files.iter().map(size).sum());
    let mut reader = LogReader { console, bytes_read: 0, skipped_lines: 0 };
    let mut has_failed = false;
    for path in &files {
        if let Err(error) = reader.read(path, arguments.paths.contains(path), &mut ledger) {
            reader.console.warn(&format!("{}: cannot be read: {error}", path.display()));
            has_failed = true;
        }
    }
    reader.console.clear_progress();

    let report = ledger.into_report(reader.skipped_lines);
    if report.conversations.is_empty() {
        write_error(format_args!("turnguard: no conversation was found.\n{FORMATS}\n"));
        return Ok(FAILURE);
    }
    let status = if arguments.json {
        print(serde_json::to_string_pretty(&report).map_err(|error| error.to_string())? + "\n")
    } else {
        print(report)
    };
    Ok(if has_failed { FAILURE } else { status })
}

/// Adds `path`, or the logs at any depth in it. A folder that cannot be listed fails when it is read.
fn find_logs(path: &Path, files: &mut Vec<PathBuf>) {
    let Ok(entries) = path.read_dir() else { return files.push(path.to_owned()) };
    let mut entries: Vec<_> = entries.flatten().collect();
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let extension = path.extension().unwrap_or_default();
        // A link to a folder is not followed, since it may lead in a circle.
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            find_logs(&path, files);
        } else if LOG_EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)) {
            files.push(path);
        }
    }
}

struct LogReader {
    console: Console,
    /// Of the files that are finished.
    bytes_read: u64,
    skipped_lines: u64,
}

impl LogReader {
    /// A folder also holds settings and indexes, so a file that the user has not named may well be
    /// JSON of another kind.
    fn read(&mut self, path: &Path, is_named: bool, ledger: &mut Ledger) -> io::Result<()> {
        let (name, input): (_, Box<dyn Read>) = match path.to_string_lossy() {
            name if name == "-" => ("stdin".into(), Box::new(io::stdin())),
            name => (name, Box::new(File::open(path)?)),
        };
        let (mut records, mut file) = (Records::new(input), LogFile::new(&name, ledger));
        while let Some(Record { first_line, last_line, text }) = records.next()? {
            self.console.show_progress(self.bytes_read.saturating_add(records.bytes_read()));
            let Err(reason) = text.and_then(|text| file.read(&text, first_line)) else { continue };
            if is_named || file.has_requests || reason != NO_REQUEST {
                let more = last_line.saturating_sub(first_line);
                let end = if more > 0 { format!("-{last_line}") } else { String::new() };
                self.console.warn(&format!("{name}:{first_line}{end}: skipped: {reason}"));
                add(&mut self.skipped_lines, more.saturating_add(1));
            }
        }
        add(&mut self.bytes_read, records.bytes_read());
        file.end().map_err(io::Error::other)?;
        if is_named && !file.has_requests {
            self.console.warn(&format!("{name}: holds no conversation"));
        }
        Ok(())
    }
}

fn print(text: impl Display) -> u8 {
    let mut out = io::stdout();
    match out.write_all(text.to_string().as_bytes()).and_then(|()| out.flush()) {
        // Whoever closed the pipe has read enough.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            write_error(format_args!("turnguard: cannot print the report: {error}\n"));
            FAILURE
        }
        _ => SUCCESS,
    }
}
