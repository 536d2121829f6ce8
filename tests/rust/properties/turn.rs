use fastrand::Rng;
use turnguard::{Options, StepResult, ToolCall, ToolResult, TurnGuard};

use crate::{for_each_seed, mutated, text};

/// A step drawn from few enough calls and answers that loops happen.
fn random_step(guard: &mut TurnGuard, rng: &mut Rng) -> StepResult {
    let calls: Vec<_> = (0..rng.u8(1..3)).map(|_| ToolCall::new("", "t", rng.u8(..3))).collect();
    guard.run_step(&calls, |_| match rng.u8(..12) {
        0 => ToolResult::new(text(rng, 30)),
        1 => ToolResult::error(text(rng, 30)),
        2..6 => ToolResult::new("Error"),
        _ => ToolResult::new("same"),
    })
}

#[test]
fn a_restored_guard_decides_as_the_original_and_no_stop_comes_unwarned() {
    for_each_seed(|rng| {
        let mut options = Options::default();
        options.refuse_repeats = rng.bool().then(|| rng.u64(2..9));
        let mut guard = TurnGuard::new(options.clone()).unwrap();
        let mut warnings = 0;
        while !guard.stopped() {
            let mut restored =
                TurnGuard::restore(&guard.snapshot().unwrap(), options.clone()).unwrap();
            let step = random_step(&mut restored, &mut rng.clone());
            assert_eq!(random_step(&mut guard, rng), step);
            let reminders = step.results.iter().filter(|done| done.reminder.is_some()).count();
            assert!(reminders <= 1);
            warnings += reminders;
        }
        assert!(warnings >= 8);
    });
}

#[test]
fn an_edited_snapshot_is_refused_or_means_the_same() {
    for_each_seed(|rng| {
        let mut guard = TurnGuard::new(Options::default()).unwrap();
        for _ in 0..rng.u8(..9) {
            random_step(&mut guard, rng);
        }
        let snapshot = guard.snapshot().unwrap();
        match TurnGuard::restore(&mutated(rng, &snapshot), Options::default()) {
            Ok(restored) => assert_eq!(restored.snapshot().unwrap(), snapshot),
            Err(error) => assert!(error.code().as_str().ends_with("_snapshot")),
        }
    });
}

#[test]
fn the_snapshot_of_a_very_long_turn_stays_small_and_opens() {
    let mut guard = TurnGuard::new(Options::default()).unwrap();
    for number in 0..50_000 {
        guard.run_step(&[ToolCall::new("", "t", number)], |_| ToolResult::new("ok"));
    }
    let snapshot = guard.snapshot().unwrap();
    assert!(snapshot.len() < 600_000);
    assert_eq!(
        TurnGuard::restore(&snapshot, Options::default()).unwrap().snapshot().unwrap(),
        snapshot
    );
}
