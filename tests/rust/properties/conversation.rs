use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;
use serde_json::Value;
use turnguard::bindings::{
    Call, CallResult, Change, Conversation, Edit, Facts, Host, Message, Part, Request, Setup,
};
use turnguard::{EventKind, Naming, Options, Placement};

use crate::for_each_seed;

/// A framework, which applies each edit until another names its message.
struct Framework {
    conversation: Conversation,
    edits: BTreeMap<usize, Edit>,
}

impl Framework {
    fn new(setup: &Setup) -> Self {
        Self { conversation: Conversation::new(setup), edits: BTreeMap::new() }
    }

    fn send(&mut self, history: &[Message], unchanged: usize) -> (Vec<Message>, Request) {
        let facts = Facts { model: "claude-opus-5-5".into(), ..Facts::default() };
        self.conversation.catch_up(unchanged, history[unchanged..].to_vec(), facts);
        let request = self.conversation.before_request().unwrap();
        self.edits.split_off(&unchanged);
        self.edits.extend(request.edits.iter().map(|edit| (edit.message, edit.clone())));
        let sent = |(at, message)| edited(message, self.edits.get(&at));
        (history.iter().enumerate().flat_map(sent).collect(), request)
    }
}

fn edited(message: &Message, edit: Option<&Edit>) -> Vec<Message> {
    let Some(edit) = edit else { return vec![message.clone()] };
    let changed = |(part, change): (&Part, &Change)| match (part.clone(), change.clone()) {
        (_, Change::Remove) => None,
        (Part::Result(result), Change::Replace { output, digest }) => {
            Some(Part::Result(CallResult { output, digest, ..result }))
        }
        (part, _) => Some(part),
    };
    let kept = message.iter().zip(&edit.changes).filter_map(changed).collect();
    let notes = edit.notes.iter().map(|note| vec![Part::User { content: note.as_str().into() }]);
    (!edit.is_gone).then_some(kept).into_iter().chain(notes).collect()
}

/// What the provider gets, which has no digests.
fn on_the_wire(messages: &[Message]) -> Vec<String> {
    let part = |part: &Part| match part {
        Part::Result(result) => format!("{} {}", result.id, result.output),
        other => format!("{other:?}"),
    };
    messages.iter().flatten().map(part).collect()
}

fn setup(rng: &mut Rng, dir: &Path, host: Host, window: Option<u64>) -> Setup {
    let mut options = Options::default();
    options.output_dir = Some(dir.into());
    options.max_chars = Some(4_000);
    options.max_context_tokens = window;
    options.reminder_placement =
        rng.choice([Placement::Prepend, Placement::Append, Placement::Separate]);
    Setup::new(options, Naming::Snake, host, false).unwrap()
}

/// The messages of one step. Calls and answers come from so few that the model often loops.
fn step(rng: &mut Rng, number: usize, variety: usize) -> Vec<Message> {
    let say = |text: &str| vec![Part::User { content: text.into() }];
    if rng.usize(..12) == 0 {
        return vec![vec![Part::Text { content: "Done.".into() }], say("And now?")];
    }
    let mut messages = vec![vec![Part::Thinking { content: format!("Step {number}.").into() }]];
    for index in 0..rng.usize(1..3) {
        let (id, which) = (format!("c{number}_{index}"), rng.usize(..variety));
        let text = |lines: usize| format!("the line of file {which}\n").repeat(lines);
        let args: Value = [text([1, 1, 30][which % 3])].into();
        let call = Call { id: id.clone(), name: "read".into(), args, ..Call::default() };
        messages[0].push(Part::Call(call));
        let output = text([60, 1, 1, 250][which % 4]).into();
        messages.push(vec![Part::Result(CallResult { id, output, ..CallResult::default() })]);
    }
    messages.extend((rng.usize(..6) == 0).then(|| say("Mind the list.")));
    messages
}

fn has_cleared(request: &Request) -> bool {
    request.events.iter().any(|event| matches!(event.kind, EventKind::Cleared { .. }))
}

fn assert_paired(messages: &[Message]) {
    let ids = |of: fn(&Part) -> Option<&String>| messages.iter().flatten().filter_map(of).collect();
    let calls: Vec<_> = ids(|it| if let Part::Call(call) = it { Some(&call.id) } else { None });
    assert_eq!(calls, ids(|it| if let Part::Result(it) = it { Some(&it.id) } else { None }));
}

#[test]
fn any_process_makes_the_same_requests_and_each_only_adds() {
    let (dir, mut batches) = (tempfile::tempdir().unwrap(), 0);
    for_each_seed(|rng| {
        let window = rng.bool().then_some(6_000);
        let setup = setup(rng, dir.path(), Host::EditsRequests, window);
        let (mut kept, variety) = (Framework::new(&setup), rng.usize(1..9));
        let mut history = vec![vec![Part::User { content: "Go.".into() }]];
        let (mut unchanged, mut before) = (0, Vec::new());
        for number in 0..rng.usize(1..30) {
            history.extend(step(rng, number, variety));
            let (sent, request) = kept.send(&history, unchanged);
            let now = on_the_wire(&sent);
            assert!(now.starts_with(&before) || has_cleared(&request));
            assert_paired(&sent);
            batches += usize::from(has_cleared(&request));
            (unchanged, before) = (history.len(), now);
        }
        let (anew, _) = Framework::new(&setup).send(&history, 0);
        assert_eq!(on_the_wire(&anew), before);
        let (again, _) = Framework::new(&setup).send(&anew, 0);
        assert_eq!(on_the_wire(&again), before, "a second pass changed it");
    });
    assert!(batches > 0);
}

#[test]
fn a_history_that_keeps_its_edits_gets_the_same_requests() {
    let dir = tempfile::tempdir().unwrap();
    for_each_seed(|rng| {
        let [raw_setup, keeping_setup] = [Host::EditsRequests, Host::KeepsEdits]
            .map(|host| setup(&mut rng.clone(), dir.path(), host, None));
        let (mut raw, mut keeping) = (Framework::new(&raw_setup), Framework::new(&keeping_setup));
        let opening = vec![vec![Part::User { content: "Go.".into() }]];
        let (mut raw_history, mut history) = (opening.clone(), opening);
        let (mut raw_unchanged, mut unchanged, variety) = (0, 0, rng.usize(1..9));
        for number in 0..rng.usize(1..20) {
            let messages = step(rng, number, variety);
            raw_history.extend(messages.clone());
            history.extend(messages);
            if rng.usize(..5) == 0 {
                (keeping, unchanged) = (Framework::new(&keeping_setup), 0);
            }
            let (wanted, _) = raw.send(&raw_history, raw_unchanged);
            let (sent, request) = keeping.send(&history, unchanged);
            assert_eq!(on_the_wire(&sent), on_the_wire(&wanted));
            assert!(request.edits.iter().all(|edit| edit.is_lasting || edit.notes.is_empty()));
            unchanged = request.edits.first().map_or(history.len(), |edit| edit.message);
            (raw_unchanged, history) = (raw_history.len(), sent);
        }
    });
}

#[test]
fn what_a_keeping_history_has_sent_is_never_edited() {
    let dir = tempfile::tempdir().unwrap();
    for_each_seed(|rng| {
        let setup = setup(rng, dir.path(), Host::KeepsEdits, None);
        let mut history: Vec<_> = (0..15).flat_map(|number| step(rng, number, 4)).collect();
        history.push(vec![Part::Text { content: "Done.".into() }]);
        assert_eq!(Framework::new(&setup).send(&history, 0).1.edits, []);
    });
}
