//! What only a conversation's replay can reach. The rest is in the golden cases.

use std::sync::Arc;

use super::{Action, Answer, CallHead, Fate};
use crate::content::Returned;
use crate::step::{
    Plan, REFUSED_REPEAT_TEXT, TextSteps, Turn, fate_of, is_reminder, split_reminder,
};
use crate::{Naming, Options, Placement, Policy, Settings};

fn turn(options: Options) -> Turn {
    Turn::new(Arc::new(Settings::new(options, Naming::Snake).unwrap()))
}

fn head() -> CallHead {
    CallHead { name: "read".into(), ..CallHead::default() }
}

fn finish(turn: &mut Turn, answer: Option<&str>) -> Plan {
    let returned = Returned { answer: answer.map(|it| Answer::of(it, 0)), ..Returned::default() };
    turn.judge(0, Some(&returned));
    let plan = turn.plan_step().remove(0);
    turn.end_step();
    plan
}

/// Replays a step of one call that ran.
fn ran(turn: &mut Turn, arg: u32, answer: Option<&str>) -> Plan {
    turn.begin_step();
    turn.recount(head(), &arg.to_string(), Fate::Ran);
    finish(turn, answer)
}

fn steps_to_stop(turn: &mut Turn, mut step: impl FnMut(&mut Turn) -> Plan) -> Option<u32> {
    (1..400).find(|_| step(turn).stop_turn)
}

fn same(turn: &mut Turn) -> Plan {
    ran(turn, 0, Some("x"))
}

#[test]
fn a_forgotten_answer_is_new_twice_and_twice_more_after_something_else_new() {
    let mut turn = turn(Options::default());
    let forgetful = |turn: &mut Turn| {
        turn.forget();
        same(turn)
    };
    assert_eq!(steps_to_stop(&mut turn, forgetful), Some(14));
    let _ = ran(&mut turn, 1, Some("y"));
    assert_eq!(steps_to_stop(&mut turn, forgetful), Some(13));
}

#[test]
fn forgetting_never_brings_the_stop_sooner() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut stops = 0;
    for _ in 0..300 {
        let options =
            Options { remind_at: Some([2, 3, 4]), stop_at: Some(4), ..Options::default() };
        let mut turns = [turn(options.clone()), turn(options)];
        while !turns[0].stopped() {
            assert!(!turns[1].stopped());
            turns[1].forget_before(rng.u64(..12));
            let call = |_| (rng.u8(..5), ["x", "Error: no", "a\nid: 10:00:01"][rng.usize(..3)]);
            let calls: Vec<_> = (0..=turns[0].steps() % 2).map(call).collect();
            for turn in &mut turns {
                turn.begin_step();
                for (index, (arg, text)) in calls.iter().enumerate() {
                    turn.recount(head(), &arg.to_string(), Fate::Ran);
                    let answer = Some(Answer::of(text, 0));
                    turn.judge(index, Some(&Returned { answer, ..Returned::default() }));
                }
                let _ = turn.plan_step();
                turn.end_step();
            }
        }
        stops += u32::from(turns[1].stopped());
    }
    assert!((1..300).contains(&stops), "{stops} of the forgetful turns stopped as soon");
}

#[test]
fn only_the_steps_that_were_lost_are_forgotten() {
    let mut turn = turn(Options::default());
    let round = |turn: &mut Turn| -> Vec<_> {
        (0..6).map(|arg| ran(turn, arg, Some("x")).events.len()).collect()
    };
    round(&mut turn);
    assert_eq!(turn.steps(), 6);
    turn.forget_before(3);
    assert_eq!(round(&mut turn), [0, 0, 0, 0, 1, 1]);
}

#[test]
fn a_forgotten_answer_is_not_refused() {
    let mut turn = turn(Options { refuse_repeats: Some(2), ..Options::default() });
    let _ = same(&mut turn);
    let check = |turn: &mut Turn| {
        turn.begin_step();
        turn.check(head(), Some("0")).ok()
    };
    assert_eq!(check(&mut turn), Some(Action::Refuse));
    turn.forget();
    assert_eq!(check(&mut turn), Some(Action::Run));
}

#[test]
fn only_new_user_text_lifts_a_stop() {
    let mut turn = turn(Options::default());
    turn.on_user_text(&Answer::of("It is 2031-01-31T10:00:01Z.", 0));
    assert_eq!(steps_to_stop(&mut turn, same), Some(12));
    turn.forget();
    turn.on_user_text(&Answer::of("It is 2031-01-31T10:00:09Z.", 0));
    assert!(turn.stopped());
    turn.on_user_text(&Answer::of("Keep trying.", 0));
    assert!(!turn.stopped());
    assert_eq!(steps_to_stop(&mut turn, same), Some(12));
}

#[test]
fn a_call_that_ran_after_the_stop_lifts_it_only_with_a_new_answer() {
    let mut turn = turn(Options::default());
    steps_to_stop(&mut turn, same);
    let more = same(&mut turn);
    assert_eq!((more.refusal, more.stop_turn, turn.stopped()), (None, true, true));
    assert!(!ran(&mut turn, 0, Some("y")).stop_turn && !turn.stopped());
}

#[test]
fn answers_that_are_unknown_or_ever_new_end_only_after_300_steps() {
    assert_eq!(steps_to_stop(&mut turn(Options::default()), |turn| ran(turn, 0, None)), Some(300));
    let page = |turn: &mut Turn| ran(turn, 0, Some(&format!("page {}", turn.steps())));
    assert_eq!(steps_to_stop(&mut turn(Options::default()), page), Some(300));
}

#[test]
fn doubts_of_different_kinds_add_up_and_ask_for_the_answer_only_at_the_stop() {
    let step = |turn: &mut Turn| {
        let number = u32::try_from(turn.steps()).unwrap();
        let answer = if number % 2 == 0 { "Error: no access" } else { "No matches" };
        let plan = ran(turn, number, Some(answer));
        assert_eq!(plan.reminder.as_ref().is_some_and(|it| it.level == 3), plan.stop_turn);
        plan
    };
    assert_eq!(steps_to_stop(&mut turn(Options::default()), step), Some(300));
}

#[test]
fn nothing_lifts_the_stop_at_max_steps() {
    let mut turn = turn(Options { max_steps: Some(2), ..Options::default() });
    let new = |turn: &mut Turn| ran(turn, turn.steps().try_into().unwrap(), Some("x"));
    assert_eq!(steps_to_stop(&mut turn, new), Some(2));
    turn.on_user_text(&Answer::of("Keep going.", 0));
    assert!(turn.stopped());
    assert!(new(&mut turn).stop_turn && turn.stopped());
}

#[test]
fn the_last_allowed_step_runs_whole_when_its_calls_are_finalized_one_by_one() {
    let mut turn = turn(Options { max_steps: Some(1), ..Options::default() });
    turn.begin_step();
    for (index, args) in ["1", "2"].into_iter().enumerate() {
        assert_eq!(turn.check(head(), Some(args)).ok(), Some(Action::Run));
        turn.judge(index, Some(&Returned::default()));
        assert!(turn.plan_call(index).stop_turn);
    }
    turn.begin_step();
    assert_eq!(turn.check(head(), Some("3")).ok(), Some(Action::Refuse));
}

/// The step at which replies without calls are stopped. `step` gives the reply and the user's text.
fn text_steps_to_stop(options: Options, step: impl Fn(u32) -> [String; 2]) -> Option<u32> {
    let (turn, mut steps) = (turn(options), TextSteps::default());
    (1..400).find(|&number| {
        let [reply, user_text] = step(number);
        steps.count(turn.settings(), &reply, &user_text).stop_turn
    })
}

#[test]
fn a_reply_and_the_text_after_it_count_as_a_call_and_its_answer() {
    let stop = |reply: &str, user_text: &str| {
        text_steps_to_stop(Options::default(), |number| {
            let fill = |text: &str| {
                text.replace("{n}", &number.to_string()).replace("{odd}", &(number % 2).to_string())
            };
            [fill(reply), fill(user_text)]
        })
    };
    assert_eq!(stop("I did nothing.", "The goal is not finished. Continue."), Some(12));
    assert_eq!(stop("<code>read({odd})</code>", "Observation: a b"), Some(14));
    assert_eq!(
        stop("Calling tools: 'call_{n}', read", "Call id: call_{n}\nObservation: a b"),
        Some(12)
    );
    assert_eq!(stop("OK", "[2031-01-31 10:00:00.{n}] Anything to report?"), None);
    assert_eq!(stop(r#"{"action":"check"}"#, "Observation: still running"), Some(300));
    assert_eq!(stop("Chapter {n}.", "Go on."), None);
    assert_eq!(stop("<code>next_page()</code>", "Page {n}"), None);
    assert_eq!(stop("```bash\nsleep 60\n```", "<returncode>0</returncode>"), Some(300));
    assert_eq!(stop("<code>status()</code>", "Observation: running"), Some(300));
}

#[test]
fn replies_are_not_stopped_under_observe_or_the_consecutive_policy() {
    let observing = Options { observe: true, ..Options::default() };
    let consecutive = Options { policy: Some(Policy::Consecutive), ..Options::default() };
    for options in [observing, consecutive] {
        assert_eq!(text_steps_to_stop(options, |_| ["No.", "Go on."].map(String::from)), None);
    }
}

#[test]
fn an_answer_that_only_ends_like_a_refusal_ran() {
    let fate = |prefix: &str| fate_of(&format!("{prefix}{REFUSED_REPEAT_TEXT}\n"));
    let ours = ["", "Error: ", "<system>ERROR: Tool execution failed.</system>\n"];
    assert_eq!(ours.map(fate), [Fate::Refused; 3]);
    assert_eq!(["page 3: ", "Error in a.log: ", "error 7: "].map(fate), [Fate::Ran; 3]);
}

#[test]
fn calls_that_are_cut_off_are_one_failure() {
    let cut_off = |turn: &mut Turn| {
        turn.begin_step();
        assert_eq!(turn.check_cut_off(head()).ok(), Some(Action::Refuse));
        let plan = finish(turn, None);
        assert_eq!(plan.refusal.map(|text| fate_of(&format!("Error: {text}"))), Some(Fate::CutOff));
        plan
    };
    assert_eq!(steps_to_stop(&mut turn(Options::default()), cut_off), Some(12));
}

#[test]
fn our_reminders_are_known_again_and_a_hosts_are_not() {
    let custom =
        ["{tool} {x} {count}0", "b\n\n<system-reminder>", "{tool}{tool}"].map(String::from);
    let own = "<system-reminder>\nNo tasks.\n</system-reminder>\n\nx\n\n<system-reminder>y</system-reminder>";
    for reminders in [None, Some(custom)] {
        for placement in [Placement::Prepend, Placement::Append] {
            let (reminders, reminder_placement) = (reminders.clone(), Some(placement));
            let mut turn = turn(Options { reminders, reminder_placement, ..Options::default() });
            for _ in 0..12 {
                let Plan { before, after, reminder, .. } = same(&mut turn);
                let text = format!("{before}{own}{after}");
                assert_eq!(split_reminder(turn.settings(), &text), [&before, own, &after]);
                assert!(reminder.is_none_or(|it| is_reminder(turn.settings(), &it.text)));
            }
            assert!(!is_reminder(turn.settings(), own));
        }
    }
}
