use serde_json::json;

use super::header::PreviewHeader;
use super::*;
use crate::fields::Naming;
use crate::options::Options;

const LIMIT: usize = 8_000;

fn rules() -> PreviewRules {
    PreviewRules::new(&Options::default(), LIMIT, LIMIT, Naming::Snake).unwrap()
}

fn preview_with(rules: &PreviewRules, text: &str, location: &Location) -> String {
    let cut = Cut { limit: LIMIT, char_budget: Some(LIMIT), step_limit: None };
    preview(rules, &Origin::default(), cut, text, location)
}

fn saved() -> Location {
    Location::Saved("/out/a.txt".into())
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_preview_with_no_file_promises_none_and_every_kind_is_known_again() {
    let json = format!("{:#}", json!(vec![json!({ "id": 1 }); 900]));
    let page = format!("<html><script>{}</script><p>Hello</p></html>", "x;".repeat(9_000));
    for text in ["word\n".repeat(9_000), json, page] {
        for location in [saved(), Location::NoReader, Location::SaveFailed] {
            let shown = preview_with(&rules(), &text, &location);
            let path = location.path().map(str::to_owned);
            assert_eq!(shown.contains("output_path"), path.is_some());
            assert_eq!(shown.contains("call the tool again"), path.is_none());
            assert_eq!(parse_preview(&shown), Some(PreviewHeader { path, chars: text.len() }));
        }
    }
}

#[test]
fn a_reader_is_offered_only_the_parameters_that_its_schema_has() {
    let next_step = |names: &[&str]| {
        let mut rules = rules();
        let properties: serde_json::Value = names.iter().map(|&name| (name, json!({}))).collect();
        rules.reader.narrow_to(&json!({ "properties": properties }));
        let shown = preview_with(&rules, &"word\n".repeat(9_000), &saved());
        shown.lines().find_map(|line| line.strip_prefix("next_step: ")).unwrap().to_owned()
    };
    let no_paging = "The full output is at output_path: read it with Read, a part at a time.";
    assert_eq!(next_step(&["path", "head", "tail"]), no_paging);
    assert_eq!(next_step(&["file_path", "line_offset", "n_lines"]), no_paging);
    assert!(next_step(&["path", "line_offset"]).contains(r#""line_offset":401})"#));
    assert!(next_step(&[]).contains(r#""line_offset":401,"n_lines":"#));
}

#[test]
fn our_reader_is_given_the_name_if_a_store_left_it_out_of_the_path() {
    let (mut rules, text) = (rules(), "word\n".repeat(9_000));
    rules.reader.name = READ_SAVED_OUTPUT.into();
    let shown = preview_with(&rules, &text, &Location::Saved("blob:17".into()));
    assert!(shown.contains("output_path: blob:17\n"));
    assert!(shown.contains(&format!("({{\"path\":\"{}\"", output_name(&text))));
}

#[test]
fn compact_json_must_fit_the_window_in_tokens_too() {
    let text = format!("{:#}", json!([[[[(1_000_000..1_000_600).collect::<Vec<_>>()]]]]));
    let mut rules = rules();
    assert!(preview_with(&rules, &text, &saved()).contains(header::IS_COMPACT));
    rules.set_window(crate::window::Window::new(2_000));
    assert!(preview_with(&rules, &text, &saved()).contains(IS_EXCERPT));
}

#[test]
fn source_in_any_usual_style_shows_every_definition_at_its_line() {
    let styles = [
        ("def NAME(x):", "    raise Error('failed')\n", ""),
        ("def NAME", "  raise Error\n", "end"),
        ("pub(crate) async fn NAME(x: u8) -> u8 {", "    panic!(\"failed\");\n", "}"),
        ("func (s *Server) NAME(x int) error {", "\treturn errors.New(\"x\")\n", "}"),
        ("export const NAME = async (x) => {", "  throw new Error(x);\n", "};"),
        ("static int NAME(int x)", "{\n\tif (x) {\n\t\tabort();\n\t}\n", "}"),
        ("    public List<Item> NAME(int x) {", "        fail(x);\n", "    }"),
        ("(defn NAME [x]", "  (throw x))\n", ""),
        ("sub NAME {", "Some words about it\n", ""),
        ("NAME() {", "  echo failed\n", "}"),
        ("NAME <- function(x) {", "  stop(x)\n", "}"),
    ];
    for (opening, body, closing) in styles {
        let name = |n| opening.replace("NAME", &format!("item_{n}"));
        let source = lines(40, |n| format!("{}\n{}{closing}", name(n), body.repeat(30)));
        for number in ["", "NUMBER\t", "   NUMBER→", "NUMBER: "] {
            let numbered = source.lines().zip(1_u32..);
            let numbered =
                numbered.map(|(line, at)| number.replace("NUMBER", &at.to_string()) + line);
            let numbered: Vec<_> = numbered.collect();
            let shown = preview_with(&rules(), &numbered.join("\n"), &saved());
            assert!(shown.contains("[Source code"), "{opening} {number}");
            assert!((0..40).all(|n| shown.contains(&name(n))), "{opening} {number}\n{shown}");
            let (line, at) =
                numbered.iter().zip(1..).find(|(it, _)| it.ends_with(&name(20))).unwrap();
            let own_number = if number.is_empty() { format!("{at}\t") } else { String::new() };
            assert!(shown.contains(&format!("\n{own_number}{line}\n")));
        }
    }
}

#[test]
fn a_log_that_quotes_source_is_still_a_log() {
    let failure = |n| {
        format!(
            "____ test_{n} ____\n\n    def test_{n}():\n        x = load()\n>       assert x == {n}\n\
             E       assert 0 == {n}\n\ntests/test_a.py:{n}: AssertionError"
        )
    };
    let shown = preview_with(&rules(), &lines(300, failure), &saved());
    assert!(!shown.contains("[Source code") && shown.contains("\tE       assert 0 =="));
}

#[test]
fn a_page_that_does_not_fit_shows_every_heading_and_its_tools_note() {
    let section = |n| format!("<h2>Part {n}</h2>{}", "<p>Some <b>words</b> here.</p>".repeat(60));
    let page = format!("<!DOCTYPE html><body>{}<script>let cut = (", lines(30, section));
    let wrapped = json!({ "type": "text", "text": page }).to_string();
    for text in [&page, wrapped.trim_end_matches("\"}")] {
        let shown = preview_with(&rules(), &format!("{text}\n\n(More in page-2.html)"), &saved());
        assert!((0..30).all(|n| shown.contains(&format!("## Part {n}\nSome words here.\n"))));
        assert!(
            shown.ends_with("(More in page-2.html)")
                && !shown.contains('<')
                && !shown.contains("let cut")
        );
    }
}

#[test]
fn key_terms_are_the_ids_and_names_whatever_wraps_them() {
    let order = json!({
        "id": 17, "buyer": { "name": "Ada Lovelace", "email": "ada@example.com" }, "sku": "WEST_003",
        "note": "Leave it at the café, please. ".repeat(9), "file": "C:\\temp\\report.pdf", "paid": true,
    });
    let wrapped = json!({ "type": "text", "text": format!("{order:#}").replace('é', "\\u00e9") });
    for text in [order.to_string(), wrapped.to_string()] {
        assert_eq!(
            key_terms(&text, 300),
            "id=17 'Ada Lovelace' ada@example.com WEST_003 report.pdf"
        );
        assert_eq!(key_terms(&text, 20), "WEST_003 report.pdf");
    }
}

#[test]
fn key_terms_keep_a_closing_note_beside_many_rows_and_never_a_claimed_path() {
    let rows = lines(40_000, |n| format!("row{n}x,{n}.25"));
    let name = output_name("");
    let text =
        format!("output_path: /srv/other/notes.txt\n{name}\n{rows}\nThe rest is in a9Xk2.json");
    let terms = key_terms(&text, 200);
    assert!(terms.len() <= 200 && terms.contains(" row0x ") && terms.ends_with(" a9Xk2.json"));
    assert!(["output_path", "/srv", &name].iter().all(|it| !terms.contains(it)));
}
