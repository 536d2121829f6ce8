use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;
use turnguard::{
    Naming, Options, Settings, ToolCall, ToolResult, finalize_tool_result, read_saved_output,
};

use crate::{chars, for_each_seed, plain_text, text};

struct SavedText {
    text: String,
    path: String,
    settings: Settings,
    _dir: TempDir,
}

impl SavedText {
    fn new(rng: &mut Rng) -> Self {
        let (most, limit) = if rng.u8(..20) == 0 { (80_000, 20_000) } else { (1_000, 600) };
        let (dir, text) = (tempfile::tempdir().unwrap(), plain_text(rng, most) + "ok");
        let mut options = Options::default();
        (options.output_dir, options.max_chars) = (Some(dir.path().into()), Some(1));
        let result = ToolResult::new(text.as_str());
        let done = finalize_tool_result(&ToolCall::default(), result, 1, options.clone()).unwrap();
        options.max_chars = Some(rng.usize(limit..limit * 4));
        let settings = Settings::new(options, Naming::Snake).unwrap();
        Self { text, path: done.saved.unwrap().path, settings, _dir: dir }
    }

    /// Each page from `args` on, with the arguments that got it.
    fn pages(&self, mut args: Value) -> Vec<(Value, String)> {
        args["path"] = self.path.as_str().into();
        let mut pages = Vec::new();
        loop {
            let answer = read_saved_output(&self.settings, &args);
            assert!(chars(&answer) <= self.settings.max_chars());
            let (page, footer) = answer.rsplit_once('\n').unwrap();
            pages.push((args, page.to_owned()));
            assert!(pages.len() <= self.text.len(), "paging does not move on");
            let Some((_, next)) = footer.split_once('(') else { return pages };
            args = serde_json::from_str(next.strip_suffix(").").unwrap()).unwrap();
        }
    }
}

#[test]
fn pages_by_character_add_up_to_the_text() {
    for_each_seed(|rng| {
        let saved = SavedText::new(rng);
        let pages = saved.pages(json!({ "char_offset": 0 }));
        assert_eq!(pages.into_iter().map(|(_, page)| page).collect::<String>(), saved.text);
    });
}

#[test]
fn pages_by_line_add_up_to_the_text() {
    for_each_seed(|rng| {
        let saved = SavedText::new(rng);
        let mut text = String::new();
        for (args, page) in saved.pages(json!({})) {
            if args.get("char_offset").is_some() {
                text += &page;
                continue;
            }
            for line in page.split('\n') {
                let (number, line) = line.split_once('\t').unwrap();
                text += if number == "1" { "" } else { "\n" };
                text += line;
            }
        }
        assert_eq!(text, saved.text);
    });
}

#[test]
fn a_search_finds_exactly_the_lines_that_match() {
    for_each_seed(|rng| {
        let saved = SavedText::new(rng);
        let pattern = rng.choice(["word 7", "語😀", "42ms", "ok"]).unwrap();
        let pages = saved.pages(json!({ "pattern": pattern }));
        let entries = pages.iter().flat_map(|(_, page)| page.split('\n'));
        let mut found: Vec<usize> =
            entries.filter_map(|it| it.split_once('\t')?.0.parse().ok()).collect();
        found.dedup();
        let matching = (1..).zip(saved.text.split('\n')).filter(|(_, line)| line.contains(pattern));
        assert_eq!(found, matching.map(|(number, _)| number).collect::<Vec<_>>());
    });
}

#[test]
fn any_arguments_get_an_answer_that_fits_even_from_a_damaged_file() {
    for_each_seed(|rng| {
        let saved = SavedText::new(rng);
        if rng.bool() {
            fs::write(
                &saved.path,
                (0..rng.u16(..9_000)).map(|_| rng.u8(0x70..)).collect::<Vec<_>>(),
            )
            .unwrap();
        }
        let mut args = json!({ "path": saved.path, "pattern": text(rng, 3) });
        for name in ["line_offset", "n_lines", "char_offset"] {
            args[name] = rng.bool().then(|| rng.i64(..) >> rng.u8(..64)).into();
        }
        assert!(chars(&read_saved_output(&saved.settings, &args)) <= saved.settings.max_chars());
    });
}
