use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};
use turnguard::bindings::{
    Call, CallResult, Conversation, Limits, Message, Part, RequestEdits, RequestInfo, Setup,
    TaskState, Thinking,
};
use turnguard::{EventKind, Naming, Options, Placement, Settings};

use crate::for_each_seed;

fn request(conversation: &mut Conversation, history: &[Message], unchanged: usize) -> RequestEdits {
    let tools = json!([{ "name": "read" }, { "name": "read_saved_output" }]);
    let info = RequestInfo { model: "claude-opus-5-5".into(), tools, ..RequestInfo::default() };
    conversation.catch_up(unchanged, history[unchanged..].to_vec(), info);
    let TaskState::Done(request) = conversation.before_request(Vec::new()) else {
        panic!("it has no store")
    };
    request
}

fn setup(rng: &mut Rng, window: Option<u64>) -> Setup {
    let mut options = Options::default();
    options.max_chars = Some(4_000);
    options.max_context_tokens = window;
    options.reminder_placement =
        rng.choice([Placement::Prepend, Placement::Append, Placement::Separate]);
    Setup::new(&Arc::new(Settings::new(options, Naming::Snake).unwrap()))
}

/// The messages of one step. Calls and answers come from so few that the model often loops.
fn step(rng: &mut Rng, number: usize, variety: usize) -> Vec<Message> {
    let say = |text: &str| vec![Part::User { content: text.into() }];
    let thinking = Thinking { content: format!("Step {number}.").into(), ..Thinking::default() };
    let mut messages = vec![vec![Part::Thinking(thinking)]];
    if rng.usize(..12) == 0 {
        messages[0].push(Part::Text { content: "Done.".into() });
        messages.push(say("And now?"));
        return messages;
    }
    if rng.usize(..30) == 0 {
        messages[0].insert(0, Part::Compaction { content: "Summary.".into() });
    }
    for index in 0..rng.usize(1..3) {
        let (id, which) = (format!("c{number}_{index}"), rng.usize(..variety));
        let text = |lines: usize| format!("the line of file {which}\n").repeat(lines);
        let args: Value = [text([1, 1, 30][which % 3])].into();
        messages[0].push(Part::Call(Call {
            id: id.clone(),
            name: "read".into(),
            args,
            ..Call::default()
        }));
        let output = text([60, 1, 1, 250][which % 4]).into();
        messages.push(vec![Part::Result(CallResult { id, output, ..CallResult::default() })]);
    }
    messages.extend((rng.usize(..6) == 0).then(|| say("Mind the list.")));
    messages
}

#[test]
fn a_conversation_that_is_kept_makes_the_requests_that_any_other_process_would() {
    let mut batches = 0;
    for_each_seed(|rng| {
        let window = rng.bool().then_some(6_000);
        let (setup, variety) = (setup(rng, window), rng.usize(1..9));
        let mut kept = Conversation::new(&setup);
        let (mut history, mut told) = (vec![vec![Part::User { content: "Go.".into() }]], 0);
        for number in 0..rng.usize(1..30) {
            history.extend(step(rng, number, variety));
            // A framework that copies its messages has some of them read again.
            let unchanged = if rng.usize(..5) == 0 { rng.usize(..=told) } else { told };
            let ours = request(&mut kept, &history, unchanged);
            let theirs = request(&mut Conversation::new(&setup), &history, 0);
            assert_eq!(
                (&ours.edits, ours.stop, &ours.events),
                (&theirs.edits, theirs.stop, &theirs.events)
            );
            batches += ours
                .events
                .iter()
                .filter(|it| matches!(it.kind, EventKind::Cleared { .. }))
                .count();
            told = history.len();
        }
    });
    assert!(batches > 0);
}

#[test]
fn a_limit_that_is_learned_is_kept_and_its_event_gives_the_sizes() {
    let mut shrunk = 0;
    for_each_seed(|rng| {
        let history: Vec<_> = (0..30).flat_map(|number| step(rng, number, 1_000)).collect();
        let mut conversation = Conversation::new(&setup(rng, None));
        let _ = request(&mut conversation, &history, 0);
        let before = conversation.size();
        let (tokens, bytes) = if rng.bool() { (Some(8_000), None) } else { (None, Some(24_000)) };
        conversation.set_limits(Limits { tokens, bytes, ..Limits::default() });
        let after = conversation.size();
        assert!(
            tokens.is_none_or(|it| after.tokens <= it) && bytes.is_none_or(|it| after.bytes <= it)
        );

        let TaskState::Done(again) = conversation.before_request(Vec::new()) else {
            panic!("it has no store")
        };
        let told = again.events.iter().find_map(|event| match event.kind {
            EventKind::Cleared { tokens_before, tokens_after, .. } => {
                Some((tokens_before, tokens_after))
            }
            _ => None,
        });
        assert_eq!(told, (after != before).then_some((before.tokens, after.tokens)));
        shrunk += usize::from(after.tokens < before.tokens);
    });
    assert!(shrunk > 0);
}
