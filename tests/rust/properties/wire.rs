use fastrand::Rng;
use serde_json::{Value, json};
use turnguard::{EventKind, Options, Placement, PreparedRequest, RequestFormat, prepare_request};

use crate::requests::{
    FORMATS, READER, Script, assert_accepted, body, call, history_key, result, said, step,
    values_in,
};
use crate::{for_each_seed, mutated, text};

fn options(rng: &mut Rng, window: Option<u64>) -> Options {
    let mut options = Options::default();
    options.max_chars = rng.bool().then_some(4_000);
    options.max_context_tokens = window;
    options.reminder_placement =
        rng.choice([Placement::Prepend, Placement::Append, Placement::Separate]);
    options
}

fn count(prepared: &PreparedRequest, is_it: fn(&EventKind) -> bool) -> usize {
    prepared.events.iter().filter(|event| is_it(&event.kind)).count()
}

fn messages(prepared: &PreparedRequest, format: RequestFormat) -> Vec<Value> {
    let sent: Value = serde_json::from_str(&prepared.body).unwrap();
    sent[history_key(format)].as_array().unwrap().clone()
}

#[test]
fn each_request_is_accepted_only_appends_and_comes_back_unchanged_from_a_second_guard() {
    let (mut cleared, mut mended, mut stopped) = (0, 0, 0);
    for_each_seed(|rng| {
        let format = rng.choice(FORMATS).unwrap();
        let window = rng.bool().then(|| rng.u64(5_000..9_000));
        let (options, tools) = (options(rng, window), &["read", READER][..rng.usize(1..3)]);
        let outputs = (0..rng.usize(1..9)).map(|it| text(rng, [2500, 5, 500][it % 3])).collect();
        let mut script = Script::new(rng, format, outputs);
        let (mut before, mut batches_before) = (Vec::new(), 0);
        for _ in 0..rng.usize(1..20) {
            script.add_step(rng);
            let prepare =
                |body: &str| prepare_request(body, Some(format), options.clone()).unwrap();
            let prepared = prepare(&body(format, tools, &script.history));
            assert_eq!(prepare(&prepared.body).body, prepared.body, "a second pass changed it");

            let now = messages(&prepared, format);
            let batches = count(&prepared, |it| matches!(it, EventKind::Cleared { .. }));
            assert!(now.starts_with(&before) || batches > batches_before, "it did not only append");
            assert_accepted(&now);
            let values: Vec<_> = now.iter().flat_map(values_in).collect();
            assert!(
                script.untouchable.iter().all(|it| values.contains(&it)),
                "it edited the unknown"
            );
            // A step that is yet to grow will be planned again.
            if !script.ends_in_reply() {
                (before, batches_before) = (now, batches);
            }
            mended += count(&prepared, |it| matches!(it, EventKind::Mended { .. }));
            stopped += usize::from(prepared.stop_turn);
        }
        cleared += batches_before;
    });
    assert!(cleared > 0 && mended > 0 && stopped > 0);
}

/// All the strings in `messages`.
fn words_in(messages: &[Value]) -> String {
    messages.iter().flat_map(values_in).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

/// What a model gets if it pages through the output of this `name`, whose handler finds no file.
fn read_back(script: &Script, options: &Options, name: &str) -> String {
    let (format, mut whole) = (script.format, String::new());
    let mut args = json!({ "path": name, "char_offset": 0 }).to_string();
    loop {
        let calls = vec![call(format, "page", READER, &args)];
        let asked =
            step(format, Vec::new(), calls, vec![result(format, "page", READER, "No such file.")]);
        let body = body(format, &["read", READER], &[script.history.clone(), asked].concat());
        let sent =
            messages(&prepare_request(&body, Some(format), options.clone()).unwrap(), format);
        let strings = sent.iter().flat_map(values_in).filter_map(Value::as_str);
        let mut pages =
            strings.filter(|it| it.contains("\n[end of file]") || it.contains("\nnext_step: To"));
        let page = pages.next_back().unwrap();
        let Some((text, next)) =
            page.split_once(&format!("\nnext_step: To read on, call {READER}("))
        else {
            return whole + page;
        };
        whole.push_str(text);
        next[..=next.find('}').unwrap()].clone_into(&mut args);
    }
}

#[test]
fn every_character_of_every_result_is_in_the_request_or_can_be_read_back() {
    let (mut hidden, mut folded) = (0, 0);
    for_each_seed(|rng| {
        let (format, window) = (rng.choice(FORMATS).unwrap(), rng.u64(4_000..8_000));
        let mut options = options(rng, Some(window));
        options.reminder_placement = Some(Placement::Separate);
        let mut output = |number: usize| {
            let line = |line: usize| format!("Line {line} of output {number}: 語 é 😀.");
            (0..rng.usize(1..[300, 3, 40][number % 3])).map(line).collect::<Vec<_>>().join(" ")
        };
        let outputs = (0..12).map(&mut output).collect();
        let mut script = Script::new(rng, format, outputs);
        for _ in 0..rng.usize(1..25) {
            script.add_step(rng);
        }
        script.history.push(said(format, "user", "Go on."));
        let body = body(format, &["read", READER], &script.history);
        let prepared = prepare_request(&body, Some(format), options.clone()).unwrap();
        let sent = words_in(&messages(&prepared, format));
        let mut names: Vec<_> = sent.split("output_path: ").skip(1).collect();
        names = names.iter().filter_map(|it| it.split([' ', '\n', '\\']).next()).collect();
        names.sort_unstable();
        names.dedup();
        let read: Vec<_> = names.iter().map(|name| read_back(&script, &options, name)).collect();
        for output in script.returned.iter().filter(|it| !sent.contains(*it)) {
            assert!(read.iter().any(|it| it.contains(output)), "{output:.60} cannot be reached");
            hidden += 1;
        }
        folded += usize::from(read.iter().any(|it| it.contains("[You called read]")));
    });
    assert!(hidden > 0 && folded > 0);
}

#[test]
fn a_damaged_body_is_refused_or_stays_json() {
    let (mut refused, mut edited) = (0, 0);
    for_each_seed(|rng| {
        let format = rng.choice(FORMATS).unwrap();
        let mut script = Script::new(rng, format, vec!["x".into()]);
        (0..4).for_each(|_| script.add_step(rng));
        let body = mutated(rng, &body(format, &["read"], &script.history));
        let Ok(prepared) = prepare_request(&body, Some(format), Options::default()) else {
            refused += 1;
            return;
        };
        serde_json::from_str::<serde::de::IgnoredAny>(&prepared.body).unwrap();
        edited += usize::from(prepared.body != body);
    });
    assert!(refused > 0 && edited > 0);
}

#[test]
fn a_result_that_is_data_takes_the_same_room_once_it_has_its_reminder() {
    let rows: Vec<_> = (0..20).map(|id| json!({ "id": id, "name": "a \"row\"" })).collect();
    let looped = |number: usize| {
        let call = json!({ "functionCall": { "name": "read", "args": { "page": number / 4 } } });
        let result = json!({ "functionResponse": { "name": "read", "response": { "rows": rows, "page": number / 4 } } });
        step(RequestFormat::Gemini, Vec::new(), vec![call], vec![result])
    };
    let body = body(
        RequestFormat::Gemini,
        &["read", READER],
        &(0..24).flat_map(looped).collect::<Vec<_>>(),
    );
    for window in (3_000..15_000).step_by(50) {
        let mut options = Options::default();
        options.max_context_tokens = Some(window);
        let prepared = prepare_request(&body, None, options.clone()).unwrap().body;
        assert_eq!(
            prepare_request(&prepared, None, options).unwrap().body,
            prepared,
            "at {window}"
        );
    }
}
