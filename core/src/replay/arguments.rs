//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

pub(super) const USAGE: &str =
    "Usage: turnguard replay [--window TOKENS] [--paging] [--json] FILE...";

pub(super) const ABOUT: &str = "\
Prints what turnguard would have done to recorded conversations. It calls no model and writes no file.

  FILE             A log, a folder of .json and .jsonl logs, or - for standard input
  --window TOKENS  The model's context window, such as 128000 or 128k. Old results are cleared to fit it
  --paging         As if the requests offered read_saved_output, so that long results become previews
  --json           Print the report as JSON
  -h, --help       Print this
  --version        Print the version";

pub(super) const FORMATS: &str = "\
A log is UTF-8 JSON or JSON Lines, and holds any of:
  - request bodies for OpenAI's Chat Completions or Responses, Anthropic's Messages, or Gemini
  - LiteLLM's standard logging payloads, or rows of its spend logs
  - a transcript of Claude Code (~/.claude/projects) or of kimi-code (~/.kimi-code/sessions)";

/// A smaller number has lost its `k`.
const MIN_WINDOW: u64 = 1_000;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Command {
    Help,
    Version,
    Replay(ReplayArguments),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct ReplayArguments {
    pub(super) paths: Vec<PathBuf>,
    pub(super) window: Option<u64>,
    pub(super) paging: bool,
    pub(super) json: bool,
}

impl Command {
    /// `words` are those after the program's name.
    pub(super) fn parse(words: Vec<OsString>) -> Result<Self, String> {
        let (mut words, mut arguments) = (words.into_iter(), ReplayArguments::default());
        let mut has_command = false;
        while let Some(word) = words.next() {
            match &*word.to_string_lossy() {
                "-h" | "--help" => return Ok(Self::Help),
                "--version" => return Ok(Self::Version),
                "--json" => arguments.json = true,
                "--paging" => arguments.paging = true,
                "--window" => {
                    let value = words.next().unwrap_or_default();
                    arguments.window = Some(tokens(&value.to_string_lossy())?);
                }
                "--" => arguments.paths.extend(words.by_ref().map(PathBuf::from)),
                option if option.starts_with('-') && option != "-" => {
                    let value = option.strip_prefix("--window=");
                    let value = value.ok_or_else(|| format!("there is no option {option}"))?;
                    arguments.window = Some(tokens(value)?);
                }
                _ if has_command => arguments.paths.push(word.into()),
                "replay" => has_command = true,
                other => return Err(format!("there is no command \"{other}\"")),
            }
        }
        if !has_command || arguments.paths.is_empty() {
            return Err("name a log to replay, or see --help".to_owned());
        }
        Ok(Self::Replay(arguments))
    }
}

/// A count as people write it: 128000, 128,000, 128k or 1M.
fn tokens(text: &str) -> Result<u64, String> {
    let plain = text.trim().to_ascii_lowercase();
    let scaled = |suffix, zeros| Some(format!("{}{zeros}", plain.strip_suffix(suffix)?));
    let digits = scaled('k', "000").or_else(|| scaled('m', "000000")).unwrap_or(plain);
    // 1,5k is no fifteen thousand.
    let mut groups = digits.split([',', '_', ' ']).skip(1);
    let digits = groups.all(|it| it.len() % 3 == 0).then(|| digits.replace([',', '_', ' '], ""));
    digits.and_then(|it| it.parse().ok()).filter(|&count| count >= MIN_WINDOW).ok_or_else(|| {
        format!("--window takes a number of tokens, such as 128000 or 128k, but is \"{text}\"")
    })
}

#[test]
fn a_window_is_read_as_people_write_it() {
    for text in ["128000", " 128,000", "128_000", "128 000", "128k", "128K"] {
        assert_eq!(tokens(text), Ok(128_000), "{text}");
    }
    assert_eq!(tokens("1M"), Ok(1_000_000));
    for text in ["", "k", "128", "-5", "1,5k", "1.5M", "128.000", "large"] {
        assert!(tokens(text).is_err(), "{text}");
    }
}
