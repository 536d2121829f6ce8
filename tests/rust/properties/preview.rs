use std::fs;

use serde_json::json;
use turnguard::{Options, Placement, ToolCall, ToolResult, TurnGuard, finalize_tool_result};

use crate::{chars, for_each_seed, plain_text, text};

/// More than the header lines and a reminder can take, with a short path.
const FRAME_CHARS: usize = 2_500;

#[test]
fn the_reminder_is_visible_the_file_is_the_output_and_the_preview_is_bounded() {
    for_each_seed(|rng| {
        let (dir, output) = (tempfile::tempdir().unwrap(), plain_text(rng, 2_000));
        let max_chars = (chars(&output) + rng.usize(..3)).saturating_sub(1 << rng.u8(..12)).max(1);
        let head = rng.usize(..=max_chars);
        let tail = rng.usize(..=max_chars - head);
        let placement = rng.choice([Placement::Prepend, Placement::Append]).unwrap();
        let mut options = Options::default();
        options.output_dir = Some(dir.path().into());
        options.max_chars = Some(max_chars);
        (options.preview_head_chars, options.preview_tail_chars) = (Some(head), Some(tail));
        options.reminder_placement = Some(placement);
        let fails = rng.u8(..5) == 0;
        options.max_saved_bytes = fails.then_some(0);
        let name = if rng.bool() { "Read".to_owned() } else { text(rng, 300) };
        let args = json!({ "path": text(rng, 9), "line_offset": rng.i64(..) >> rng.u8(..64) });
        let call = ToolCall::new(text(rng, 300), name, args);

        let result = ToolResult::new(output.as_str());
        let done = finalize_tool_result(&call, result, rng.u64(3..20), options).unwrap();
        let (shown, reminder) = (done.result.output.as_str().unwrap(), done.reminder.unwrap().text);
        let body = match placement {
            Placement::Prepend => shown.strip_prefix(&format!("{reminder}\n\n")).unwrap(),
            _ => shown.strip_suffix(&format!("\n\n{reminder}")).unwrap(),
        };
        if chars(&output) <= max_chars {
            return assert_eq!(body, output);
        }
        let saved = done.saved.map(|saved| fs::read_to_string(saved.path).unwrap());
        assert_eq!(saved.as_ref(), (!fails).then_some(&output));
        assert!(chars(shown) <= head + tail + FRAME_CHARS);

        let (header, excerpt) = body.split_once("\n\n[preview]\n").unwrap();
        assert_eq!(header.lines().count(), if fails { 7 } else { 8 });
        let (start, rest) = excerpt.split_once("[... ").unwrap();
        let (gap, end) = rest.split_once(" ...]").unwrap();
        let end = end.strip_prefix('\n').unwrap_or(end);
        let left_out: usize = gap.split(' ').next().unwrap().parse().unwrap();
        // A line break is added to a start that has none.
        let start = [start, start.strip_suffix('\n').unwrap_or(start)]
            .into_iter()
            .find(|start| chars(start) + left_out + chars(end) == chars(&output));
        assert!(output.starts_with(start.unwrap()) && output.ends_with(end) && left_out > 0);
    });
}

#[test]
fn a_step_fits_its_budget() {
    for_each_seed(|rng| {
        let dir = tempfile::tempdir().unwrap();
        let calls: Vec<_> =
            (0..rng.u8(1..12)).map(|_| ToolCall::new("", "t", rng.u8(..6))).collect();
        let budget = calls.len() * rng.usize(1_000..6_000);
        let mut options = Options::default();
        options.output_dir = Some(dir.path().into());
        (options.max_step_chars, options.max_chars) =
            (Some(budget), Some(rng.usize(4_000..20_000)));
        let step = TurnGuard::new(options)
            .unwrap()
            .run_step(&calls, |_| ToolResult::new(text(rng, 4_000)));
        let shown = step.results.iter().map(|done| chars(done.result.output.as_str().unwrap()));
        assert!(shown.sum::<usize>() <= budget);
    });
}
