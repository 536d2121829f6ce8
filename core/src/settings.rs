//! Options after checking, with every default filled in.

use std::path::PathBuf;

use serde_json::Value;

use crate::error::Error;
use crate::fields::Naming;
use crate::loops::{Ladder, RepeatRules};
use crate::options::{Function, Options, Placement, Policy, Runaway};
use crate::preview::PreviewRules;
use crate::store::{OutputDir, SavedOutputTool};
use crate::window::Window;

/// agent-core's limit. Text of exactly this length passes.
pub(crate) const MAX_CHARS: usize = 50_000;
/// Four results of the largest size. A step of exactly this length passes.
const MAX_STEP_CHARS: usize = 200_000;
const MAX_SAVED_BYTES: u64 = 1 << 30;
/// agent-core's ladder. Each rung applies from its count on.
const LADDER: Ladder = Ladder { remind: [3, 5, 8], stop: 12 };

/// Checked [`Options`], which any number of turns can share.
#[derive(Clone, Debug)]
pub struct Settings {
    /// As they were given.
    pub(crate) options: Options,
    naming: Naming,
    pub(crate) repeats: RepeatRules,
    pub(crate) preview: PreviewRules,
    pub(crate) output_dir: OutputDir,
    pub(crate) reminders: Option<[String; 3]>,
    /// `None` is agent-core's place, the end, for as long as the text and the reminder fit.
    pub(crate) placement: Option<Placement>,
    pub(crate) max_chars: usize,
    pub(crate) max_step_chars: usize,
    pub(crate) clean_output: bool,
    pub(crate) observe: bool,
    pub(crate) runaway: Runaway,
}

impl Settings {
    /// Checks `options`. An error spells their names by `naming`.
    ///
    /// # Errors
    /// If an option is out of range.
    pub fn new(options: Options, naming: Naming) -> Result<Self, Error> {
        let max_chars = options.max_chars.unwrap_or(MAX_CHARS);
        let max_step_chars = options.max_step_chars.unwrap_or(MAX_STEP_CHARS);
        if let Some(url) = options.output_dir.as_ref().filter(|dir| dir.starts_with("file:")) {
            return Err(Error::invalid_option(
                &naming.spell("outputDir"),
                "a path, not a URL",
                url.display(),
            ));
        }
        at_least(1, "maxChars", max_chars, naming)?;
        at_least(1, "maxStepChars", max_step_chars, naming)?;
        for (tool, policy) in &options.tools {
            if policy.max_chars == Some(0) {
                let name = format!("tools.{tool}.{}", naming.spell("maxChars"));
                return Err(Error::invalid_option(&name, "a whole number, 1 or more", 0));
            }
        }
        if let Some(steps) = options.max_steps {
            at_least(1, "maxSteps", steps, naming)?;
        }
        if let Some(count) = options.refuse_repeats {
            at_least(2, "refuseRepeats", count, naming)?;
        }
        let preview = PreviewRules::new(&options, max_chars, max_step_chars, naming)?;
        let quota = Some(options.max_saved_bytes.unwrap_or(MAX_SAVED_BYTES));
        let mut settings = Self {
            options: options.clone(),
            naming,
            repeats: RepeatRules {
                ladder: ladder(&options)?,
                policy: options.policy.unwrap_or(Policy::Progress),
                refuse_from: options.refuse_repeats,
                max_steps: options.max_steps,
                tools: options.tools,
                as_agent_core: false,
            },
            preview,
            output_dir: OutputDir::new(options.output_dir, quota),
            reminders: options.reminders,
            placement: Some(options.reminder_placement.unwrap_or(Placement::Prepend)),
            max_step_chars,
            max_chars,
            clean_output: options.clean_output,
            observe: options.observe,
            runaway: options.runaway.unwrap_or(Runaway::Text),
        };
        if settings.has_load() {
            settings.use_load();
        }
        Ok(settings)
    }

    /// Reads and checks options as the Node and Python packages take them.
    ///
    /// # Errors
    /// If an option is unknown, of the wrong type or out of range.
    pub fn from_json(json: &Value, naming: Naming) -> Result<Self, Error> {
        Self::new(Options::from_json(json, naming)?, naming)
    }

    /// The options as they were given.
    #[must_use]
    pub const fn options(&self) -> &Options {
        &self.options
    }

    /// How the caller spells the names of options.
    #[must_use]
    pub const fn naming(&self) -> Naming {
        self.naming
    }

    /// Whether outputs go to the caller's `store` instead of the output folder.
    #[must_use]
    pub const fn has_store(&self) -> bool {
        self.options.store.is_some()
    }

    /// Whether the caller's `load` can fetch a saved output.
    #[must_use]
    pub const fn has_load(&self) -> bool {
        self.options.load.is_some()
    }

    /// Notes that the caller has a `load`. Only our own paging tool can make use of that.
    pub(crate) fn use_load(&mut self) {
        self.options.load = Some(Function);
        if self.options.read_tool.is_none() {
            self.preview.reader = SavedOutputTool::new().read_tool.into();
        }
    }

    /// Limits that were not given shrink to suit `window`.
    pub(crate) fn set_window(&mut self, window: Option<Window>) {
        self.preview.set_window(window);
    }

    /// These settings with `dir` as the output folder, unless one was set.
    #[must_use]
    pub fn or_output_dir(mut self, dir: PathBuf) -> Self {
        if self.output_dir.is_default() {
            self.output_dir = OutputDir::new(Some(dir), self.output_dir.quota);
        }
        self
    }

    /// Text up to this length is not saved for its own size.
    #[must_use]
    pub const fn max_chars(&self) -> usize {
        self.max_chars
    }

    /// Whether a verdict depends on what a call returned.
    #[must_use]
    pub fn reads_answers(&self) -> bool {
        self.repeats.policy == Policy::Progress
    }

    /// The counts at which reminders begin, and the count that stops the turn.
    #[must_use]
    pub const fn thresholds(&self) -> ([u64; 3], u64) {
        (self.repeats.ladder.remind, self.repeats.ladder.stop)
    }
}

fn at_least<T: PartialOrd + std::fmt::Display + Copy>(
    least: T,
    name: &str,
    value: T,
    naming: Naming,
) -> Result<(), Error> {
    if value >= least {
        return Ok(());
    }
    Err(Error::invalid_option(
        &naming.spell(name),
        format_args!("a whole number, {least} or more"),
        value,
    ))
}

fn ladder(options: &Options) -> Result<Ladder, Error> {
    let remind @ [first, second, third] = options.remind_at.unwrap_or(LADDER.remind);
    let stop = options.stop_at.unwrap_or(LADDER.stop);
    if [2, first, second, third, stop].is_sorted() {
        return Ok(Ladder { remind, stop });
    }
    let got = format!("remind {remind:?} and stop {stop}");
    Err(Error::invalid_option("thresholds", "in rising order, from 2 or more", got))
}
