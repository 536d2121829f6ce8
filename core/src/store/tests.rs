use std::fs::{self, File, FileTimes};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::fields::Naming;
use crate::options::Options;
use crate::preview::PreviewRules;

fn rules() -> PreviewRules {
    PreviewRules::new(&Options::default(), 4_000, 4_000, Naming::Snake).unwrap()
}

fn folder(quota: Option<u64>) -> (OutputDir, TempDir) {
    let temp = tempfile::tempdir().unwrap();
    (OutputDir::new(Some(temp.path().into()), quota), temp)
}

fn save(dir: &OutputDir, text: &str) -> Result<String, String> {
    dir.save(&output_name(text), text)
}

fn make_old(path: &str, hours: u64) {
    let then = SystemTime::now().checked_sub(Duration::from_secs(hours.saturating_mul(3_600)));
    let times = FileTimes::new().set_accessed(then.unwrap()).set_modified(then.unwrap());
    File::options().write(true).open(path).unwrap().set_times(times).unwrap();
}

fn next_args(page: &str) -> Option<Value> {
    let (_, call) = page.rsplit_once("\nnext_step: To read on, call read_saved_output(")?;
    serde_json::from_str(call.strip_suffix(").")?).ok()
}

#[test]
fn a_text_in_memory_gives_the_very_pages_of_its_file() {
    let (dir, _temp) = folder(None);
    let log = "one\r\n\x1b[31m語 two\x1b[0m\n😀 three\n".repeat(400);
    for text in [json!({ "stdout": log }).to_string(), log] {
        for path in [save(&dir, &text).unwrap(), output_name(&text)] {
            for mut args in
                [json!({}), json!({ "char_offset": -9_000 }), json!({ "pattern": "two" })]
            {
                args["path"] = path.as_str().into();
                assert_eq!(requested_name(&args), Some(output_name(&text)));
                let (mut next, mut pages) = (Some(args), 0_u32);
                while let Some(args) = next {
                    let page = read_text(&rules(), &args, Ok(Some(&text)));
                    assert_eq!(page, read_file(&rules(), &dir, &args));
                    (next, pages) = (next_args(&page), pages.saturating_add(1));
                }
                assert!(pages > 1);
            }
        }
    }
}

#[test]
fn a_costly_search_stops_at_the_same_place_each_time_and_misses_nothing_at_the_seam() {
    let pattern = "MARK.{0,1000}END";
    let stop = 50_000_000 / 1_000;
    let text = format!("{}MARK and END{}", "x".repeat(stop - 2), "y".repeat(60_000) + "MARK END");
    let args = json!({ "path": output_name(&text), "pattern": pattern });
    let first = read_text(&rules(), &args, Ok(Some(&text)));
    assert!(first.contains("MARK and END") && first.contains("stopped early"));
    assert_eq!(first, read_text(&rules(), &args, Ok(Some(&text))));
    let later = |page: &String| Some(read_text(&rules(), &next_args(page)?, Ok(Some(&text))));
    let pages: Vec<_> = std::iter::successors(Some(first), later).collect();
    assert_eq!(pages.concat().matches("yMARK END").count(), 1);
}

#[test]
fn a_name_is_found_in_a_url_and_a_failed_lookup_gets_a_plain_answer() {
    let name = output_name("");
    let args = json!({ "path": format!("s3://bucket/{}?version=2", name.to_uppercase()) });
    assert_eq!(requested_name(&args.to_string().into()), Some(name.clone()));
    let gone = read_text(&rules(), &args, Ok(None));
    assert!(gone.starts_with(&format!("Error: {name} is gone")));
    assert_eq!(gone, read_file(&rules(), &folder(None).0, &args));
    let failed = read_text(&rules(), &args, Err("no answer"));
    assert_eq!(failed, format!("Error: {name} could not be read: no answer."));
}

#[test]
fn the_quota_deletes_only_what_was_not_written_or_read_for_a_day() {
    let (dir, _temp) = folder(Some(500));
    let texts = ["a", "b", "c", "d", "e", "f", "g"].map(|letter| letter.repeat(100));
    let paths: Vec<_> = texts[..5].iter().map(|text| save(&dir, text).unwrap()).collect();
    assert!(save(&dir, &texts[5]).unwrap_err().contains("used in the last day fill the quota"));

    paths.iter().zip([25, 25, 25, 25, 23]).for_each(|(path, hours)| make_old(path, hours));
    read_file(&rules(), &dir, &json!({ "path": paths[0] }));
    dir.ensure_saved(&output_name(&texts[1]), &texts[1]).unwrap();
    let by_the_host = FileTimes::new().set_accessed(SystemTime::now());
    File::options().write(true).open(&paths[2]).unwrap().set_times(by_the_host).unwrap();
    save(&dir, &texts[5]).unwrap();
    assert!(save(&dir, &texts[6]).is_err());
    let left: Vec<_> = paths.iter().map(|path| Path::new(path).exists()).collect();
    assert_eq!(left, [true, true, true, false, true]);
}

#[test]
fn a_file_that_is_there_is_not_written_again_and_one_that_is_cut_short_is() {
    let (dir, _temp) = folder(Some(10));
    let (name, path) = (output_name("0123456789"), save(&dir, "0123456789").unwrap());
    let written = || fs::metadata(&path).unwrap().modified().unwrap();
    let before = written();
    assert_eq!((dir.ensure_saved(&name, "0123456789"), written()), (Ok(path.clone()), before));
    fs::write(&path, "0123").unwrap();
    dir.ensure_saved(&name, "0123456789").unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "0123456789");
}
