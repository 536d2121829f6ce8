use fastrand::Rng;
use serde_json::{Value, json};
use turnguard::{Action, Options, ToolCall, TurnGuard};

use crate::{for_each_seed, mutated, text};

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => (rng.i64(..) >> rng.u8(..64)).into(),
        3 => (f64::from(rng.i16(..)) + 0.5).into(),
        4 => text(rng, 40).into(),
        5 => (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (text(rng, 2), value(rng, depth - 1))).collect(),
    }
}

fn is_same_call(a: Value, b: Value) -> bool {
    let mut guard = TurnGuard::new(Options::default()).unwrap();
    guard.begin_step();
    let [_, second] =
        [a, b].map(|args| guard.check_tool_call(&ToolCall::new("", "t", args)).unwrap());
    second == Action::Reuse(0)
}

#[test]
fn any_spelling_of_a_value_is_the_same_call() {
    for_each_seed(|rng| {
        let args = json!([value(rng, 4)]);
        let mut sorted = args.clone();
        sorted.sort_all_objects();
        assert!(is_same_call(args, format!("{sorted:#}").into()));
    });
}

#[test]
fn edited_text_is_the_same_call_only_if_it_spells_the_same_value() {
    for_each_seed(|rng| {
        let args = json!([value(rng, 3)]);
        let edited = mutated(rng, &args.to_string());
        let parsed = serde_json::from_str::<Value>(&edited).ok();
        if is_same_call(args.clone(), edited.as_str().into()) {
            // `0` and `-0` are one number to us, and two to serde.
            assert!(parsed == Some(args) || parsed.is_some() && edited.contains("-0"), "{edited}");
        }
    });
}
