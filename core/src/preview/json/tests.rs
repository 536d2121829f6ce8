use fastrand::Rng;
use serde_json::{Value, json};

use super::parse::JsonNode;
use super::{JsonDocument, unescape, write_shape, write_whole};
use crate::text::char_count;

fn random_text(rng: &mut Rng) -> String {
    let pieces = ["a", "id", "\n", "\"", "\\", "n", "😀", "語", "\u{1}", ",", "]", "{", " "];
    (0..rng.u8(..5)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn random_value(rng: &mut Rng, depth: u8) -> Value {
    let Some(depth) = depth.checked_sub(1) else { return rng.u8(..3).into() };
    match rng.u8(..8) {
        0 => Value::Null,
        1 => (rng.f64() * 1e30).into(),
        2 => random_text(rng).into(),
        3 => (0..rng.u8(..5)).map(|_| random_value(rng, depth)).collect(),
        4 => (0..rng.u8(..5)).map(|_| (random_text(rng), random_value(rng, depth))).collect(),
        _ => (0..rng.u8(..6)).map(|_| random_record(rng, depth)).collect(),
    }
}

fn random_record(rng: &mut Rng, depth: u8) -> Value {
    let mut record = json!({ "id": rng.u32(..), "kind": "same" });
    for key in ["a", "b.c", ""] {
        if rng.bool() {
            record[key] = random_value(rng, depth);
        }
    }
    record
}

fn to_value(node: &JsonNode) -> Value {
    match node {
        JsonNode::Literal(word) => serde_json::from_str(word).unwrap(),
        JsonNode::Text(text) => text.as_str().into(),
        JsonNode::List(items, _) => items.iter().map(to_value).collect(),
        JsonNode::Object(members, _) => {
            members.iter().map(|(key, value)| (key.clone(), to_value(value))).collect()
        }
    }
}

fn scalars(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(scalars).collect(),
        Value::Object(members) => members.values().flat_map(scalars).collect(),
        scalar => vec![scalar.to_string()],
    }
}

fn compact(text: &str) -> String {
    write_whole(&JsonDocument::parse(text).unwrap().root, usize::MAX).unwrap()
}

#[test]
fn it_reads_what_serde_reads_and_writes_every_value() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let value = json!([random_value(rng, 4)]);
        let text = if rng.bool() { format!("{value:#}") } else { value.to_string() };
        let document = JsonDocument::parse(&text).unwrap();
        assert_eq!((to_value(&document.root), document.is_cut_short), (value.clone(), false));
        let written = compact(&text);
        assert!(scalars(&value).iter().all(|scalar| written.contains(scalar)), "seed {seed}");
        let chars = rng.usize(..2_000);
        assert!(write_whole(&document.root, chars).is_none_or(|it| char_count(it) <= chars));
        assert!(char_count(write_shape(&document.root, chars)) <= chars.saturating_add(60));
    }
}

#[test]
fn json_that_is_cut_anywhere_says_so_and_loses_none_of_the_note_after_it() {
    let rows = json!([{ "id": 1, "name": "語\n".repeat(80) }, { "id": 22, "tags": ["x", null] }]);
    let wrapped = json!({ "type": "text", "text": format!("{rows:#}") }).to_string();
    for text in [rows.to_string(), wrapped] {
        for cut in (250..text.len()).filter(|&at| text.is_char_boundary(at)) {
            let cut_text = format!("{}\n(see part-2.json)", &text[..cut]);
            let document = JsonDocument::parse(&cut_text).unwrap();
            assert!(document.is_cut_short && document.after.ends_with("\n(see part-2.json)"));
        }
    }
}

#[test]
fn numbers_are_written_as_they_came() {
    let numbers = "[12345678901234567890123,1.10,1e400,-0,NaN,-Infinity]";
    assert_eq!(compact(&numbers.replace(']', ",]")), numbers);
    assert_eq!(compact(&numbers.replace(',', ",\n  ")), numbers);
}

#[test]
fn a_table_tells_a_missing_key_from_null_and_a_dotted_key_from_a_nested_one() {
    let rows = r#"[{"a":{"b":1},"a.b":2,"c":null},{"a":{"b":3},"a.b":4,"d":[]},{"a":{"b":5},"a.b":6,"c":7}]"#;
    assert_eq!(
        compact(rows),
        "[table of 3 rows; columns: a.b,\"a.b\",c\n1,2,null\n3,4,,d=[]\n5,6,7\n]"
    );
}

#[test]
fn a_key_that_a_record_has_twice_keeps_both_values() {
    let rows = r#"[{"a":1,"a":2},{"a":3},{"a":4}]"#;
    assert_eq!(compact(rows), rows);
}

#[test]
fn only_an_envelope_that_says_nothing_else_is_dropped() {
    assert_eq!(compact(r#"{"type":"text","text":"hi","meta":null}"#), r#""hi""#);
    let message = r#"{"type":"text","text":"hi","from":"ada"}"#;
    assert_eq!(compact(message), message);
}

#[test]
fn a_list_too_long_to_keep_is_counted_and_never_passes_as_whole() {
    let text = format!("{{\"all\":[{}0],\"next\":\"abc\"}}", "0,".repeat(300_000));
    let root = JsonDocument::parse(&text).unwrap().root;
    assert_eq!(write_whole(&root, usize::MAX), None);
    assert!(write_shape(&root, 200).ends_with("… (300001 items)],\"next\":\"abc\"}"));
}

#[test]
fn nesting_without_end_is_not_json() {
    assert!(JsonDocument::parse(&"[".repeat(100_000)).is_none());
}

#[test]
fn escapes_that_are_broken_stay_as_they_are() {
    assert_eq!(unescape(r"\ud83d\ude00 \ud83d\u0041 \q \u12"), "😀 \u{fffd}A \\q \\u12");
}
