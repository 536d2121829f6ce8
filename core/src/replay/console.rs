//! What a replay says on standard error while it runs.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use super::report::{grouped, printable};

const REDRAW_AFTER: Duration = Duration::from_millis(100);

pub(super) struct Console {
    /// Of all the files, unless one is a pipe.
    total_bytes: Option<u64>,
    is_terminal: bool,
    /// When the line of progress was drawn, and how long it is.
    drawn: Option<(Instant, usize)>,
}

impl Console {
    pub(super) fn new(total_bytes: Option<u64>) -> Self {
        Self { total_bytes, is_terminal: io::stderr().is_terminal(), drawn: None }
    }

    pub(super) fn show_progress(&mut self, bytes: u64) {
        if !self.is_terminal || self.drawn.is_some_and(|(at, _)| at.elapsed() < REDRAW_AFTER) {
            return;
        }
        let percent = self.total_bytes.and_then(|all| bytes.saturating_mul(100).checked_div(all));
        let percent = percent.map(|it| format!(" ({it}%)")).unwrap_or_default();
        let line = format!("Replaying: {} MB{percent}", grouped(bytes / 1_000_000));
        write_error(format_args!("\r{line}"));
        self.drawn = Some((Instant::now(), line.len()));
    }

    pub(super) fn clear_progress(&mut self) {
        if let Some((_, width)) = self.drawn.take() {
            write_error(format_args!("\r{:width$}\r", ""));
        }
    }

    pub(super) fn warn(&mut self, message: &str) {
        self.clear_progress();
        write_error(format_args!("{}\n", printable(message)));
    }
}

/// Unlike `eprint!`, this does not panic on a closed pipe.
pub(super) fn write_error(text: impl Display) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}
