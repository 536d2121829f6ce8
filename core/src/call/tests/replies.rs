use super::Scripted::{Call, Reply};
use super::*;

const RUNAWAY: &str = "Let me check the log once more. ";

#[test]
fn a_reply_that_contradicts_itself_is_asked_for_once_more() {
    let faults: [(fn() -> Scripted, _); 4] = [
        (|| Reply("", "tool_use", None), "missing_call"),
        (|| Reply("I will read it.", "tool_calls", None), "missing_call"),
        (|| Reply("", "MALFORMED_FUNCTION_CALL", None), "malformed_call"),
        (|| Call(r#"{"path":"a"#, "tool_calls"), "unfinished_call"),
    ];
    for (reply, reason) in faults {
        let bad_reply = format!("bad_reply {reason}");
        let played = Guard::new().play(&reads("Go.", 1), |_| reply());
        assert!(played.is_answered_after(2));
        assert_eq!(played.events, [&bad_reply, "retry bad_reply", &bad_reply]);

        let begun = Guard { can_resend: false, ..Guard::new() };
        let kept_by_server =
            Guard { request: json!({ "serverKeepsHistory": true }), ..Guard::new() };
        for guard in [begun, kept_by_server] {
            assert_eq!(guard.play(&reads("Go.", 1), |_| reply()).events, [&*bad_reply]);
        }
    }
}

#[test]
fn an_empty_reply_is_only_reported() {
    assert_eq!(
        Guard::new().play(&reads("Go.", 1), |_| Reply(" \n", "end_turn", None)).events,
        ["bad_reply empty"]
    );
}

#[test]
fn a_sound_reply_gives_no_event() {
    for reply in [
        Call("", "tool_use"),
        Call("*** Begin Patch", "completed"),
        Call("{}", "STOP"),
        Reply("", "queued", None),
    ] {
        assert_eq!(Guard::new().play(&reads("Go.", 1), in_turn([reply])).events, [""; 0]);
    }
    let mut warming = Guard::new().capped(0);
    warming.info.wire = Some((Provider::Anthropic, Some(CapField::MaxTokens)));
    assert_eq!(warming.play(&reads("Go.", 1), |_| Reply("", "max_tokens", None)).events, [""; 0]);
}

#[test]
fn the_first_reply_stands_if_the_second_try_fails() {
    for first in [Reply("", "tool_use", None), Reply("The first part", "length", Some((40, 1_024)))]
    {
        let played = Guard::new()
            .play(&reads("Go.", 1), in_turn([first, Scripted::Error(500, String::new())]));
        assert!(played.is_answered_after(2), "{played:?}");
    }
}

#[test]
fn a_raised_cap_is_no_reason_to_clear() {
    let server = in_turn([Reply("The", "length", None), refuse("Input is too long.")]);
    assert!(Guard::new().play(&reads("Go.", 30), server).is_answered_after(2));
}

#[test]
fn a_cut_reply_is_asked_for_again_only_if_a_default_cap_cut_it() {
    let caps = |guard: Guard, finish, usage| {
        guard.play(&reads("Go.", 0), in_turn([Reply("The", finish, Some(usage))])).caps()
    };
    assert_eq!(caps(Guard::new(), "length", (1_024, 1_024)), [None, Some(16_384)]);
    assert_eq!(caps(Guard::new().capped(256), "length", (40, 256)), [Some(256)]);
    assert_eq!(
        caps(Guard { info: CallInfo::default(), ..Guard::new() }, "length", (40, 256)),
        [None]
    );
    // In these three it was the window.
    assert_eq!(
        caps(Guard::with(&json!({ "maxContextTokens": 3_000 })), "length", (1_000, 2_000)),
        [None]
    );
    assert_eq!(caps(Guard::new(), "length", (41, 2_007)), [None]);
    assert_eq!(caps(Guard::new(), "model_context_window_exceeded", (40, 256)), [None]);
}

#[test]
fn an_empty_reply_for_a_full_window_is_an_overflow() {
    let full = |sent: Sent| match sent.size.tokens {
        25_000.. => Reply("", "model_context_window_exceeded", None),
        _ => ANSWER,
    };
    let played = Guard::new().play(&reads("Go.", 30), full);
    assert!(played.is_answered_after(2), "{played:?}");
    assert_eq!(played.retries(), ["too_many_tokens"]);
}

#[test]
fn a_dropped_prompt_is_reported_only_when_nothing_else_explains_the_count() {
    let is_reported = |guard: &Guard, history: &Value, read| {
        let played = guard.play(history, |_| Reply("Done.", "stop", Some((read, 3))));
        played.events.contains(&"prompt_dropped".to_owned())
    };
    let (guard, long) = (Guard::new(), reads("Go.", 30));
    assert!(is_reported(&guard, &long, 4_096));
    // A tokenizer that takes eight bytes a token, and a stub.
    assert!(!is_reported(&guard, &long, long.to_string().len() as u64 / 8));
    assert!(!is_reported(&guard, &long, 10));
    assert!(!is_reported(&guard, &screenshots("Go.", 20), 2_000));
    assert!(!is_reported(
        &guard,
        &history("Go.", (0..9).map(|n| (n, format!("{n}{:9000}", "").into()))),
        700
    ));
    let request = json!({ "serverClearsResults": true });
    assert!(!is_reported(&Guard { request, ..Guard::new() }, &long, 4_096));
    let info = CallInfo { model: "anthropic/claude-opus-5".into(), ..CallInfo::default() };
    assert!(!is_reported(&Guard { info, ..Guard::new() }, &long, 4_096));
}

#[test]
fn a_runaway_is_always_reported_and_hung_up_on_where_that_is_safe() {
    let info = CallInfo { must_finish: true, ..CallInfo::default() };
    for (guard, hangs_up) in [
        (Guard::new(), true),
        (Guard::with(&json!({ "runaway": "none" })), false),
        (Guard::with(&json!({ "observe": true })), false),
        (Guard { request: json!({ "serverKeepsHistory": true }), ..Guard::new() }, false),
        (Guard { info, ..Guard::new() }, false),
    ] {
        let (_, mut call) = guard.begin(&reads("Go.", 0));
        (0..2_000).for_each(|_| call.reply().on_text(RUNAWAY));
        assert_eq!(call.reply().should_hang_up(), hangs_up);
        assert_eq!(
            json!(call.take_events())
                .as_array()
                .unwrap()
                .iter()
                .map(|it| &it["type"])
                .collect::<Vec<_>>(),
            ["runaway_text"]
        );
    }
}

#[test]
fn only_the_wire_guard_refuses_to_go_past_a_stop() {
    let past_stop = history("Go.", (0..13).map(|_| (0, "No such page.".into())));
    let adapter = Guard { info: CallInfo::default(), ..Guard::new() };
    for (guard, history, refuses) in [
        (&Guard::new(), &stopped_loop(), false),
        (&Guard::new(), &past_stop, true),
        (&adapter, &past_stop, false),
    ] {
        let (mut conversation, mut call) = guard.begin(history);
        let attempt = call.next_request(&mut conversation, Vec::new());
        assert_eq!(matches!(attempt, TaskState::Done(Attempt { refusal: Some(_), .. })), refuses);
    }
}
