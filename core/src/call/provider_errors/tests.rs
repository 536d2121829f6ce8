//! Seeded properties of the classifier. `TURNGUARD_FUZZ_CASES` makes the run longer.

use fastrand::Rng;

use super::*;

const PIECES: &str = "max_tokens|max_completion_tokens|maximum context length|n_ctx|prompt|input|\
    messages|output|completion|tokens|is|exceeds|too long|at least|at most|limit|range|requested|\
    in the|functions|unsupported|must be|greater than|got|per minute|bytes|(exclusive)|'input':|\
    0|1|255|256|4,096|8k|200000|999999999999k|99999999999999999999999|-7|+|>|<=|=|:|.|,|(|)|[|]|{|\
    \"|\\|\\u003e|\n|上下文|超过|🙂|\u{0}";

fn messages() -> impl Iterator<Item = (String, Option<u64>)> {
    let cases =
        std::env::var("TURNGUARD_FUZZ_CASES").map_or(20_000, |cases| cases.parse().unwrap());
    let pieces: Vec<_> = PIECES.split('|').collect();
    let mut rng = Rng::with_seed(3);
    (0..cases).map(move |_: u64| {
        let words: Vec<_> = (0..rng.usize(..24)).map(|_| *rng.choice(&pieces).unwrap()).collect();
        let cap = rng.choice([None, Some(0), Some(300), Some(u64::MAX)]).unwrap();
        (words.join(if rng.u8(..8) == 0 { "" } else { " " }), cap)
    })
}

fn classify(message: &str, cap: Option<u64>) -> ProviderErrorVerdict {
    classify_provider_error(&message.into(), cap)
}

#[test]
fn any_message_gets_a_verdict_that_agrees_with_its_own_figures() {
    for (message, cap) in messages() {
        let verdict = classify(&message, cap);
        let room = verdict.window.zip(verdict.prompt_tokens).map(|(w, p)| w.saturating_sub(p));
        match verdict.kind {
            ProviderErrorKind::PromptTooLong => {
                assert_eq!(verdict.action, ProviderErrorAction::Compact, "{message:?}");
                assert!(room.is_none_or(|room| room == 0), "{message:?} {cap:?} {verdict:?}");
            }
            ProviderErrorKind::CapExceedsWindow => {
                let compacts = verdict.action == ProviderErrorAction::Compact;
                assert!(
                    room.is_none_or(|room| compacts == (room < MIN_ANSWER_TOKENS)),
                    "{message:?}"
                );
            }
            _ => assert_ne!(verdict.action, ProviderErrorAction::Compact, "{message:?}"),
        }
    }
}

#[test]
fn letter_case_and_extra_spaces_change_nothing() {
    for (message, cap) in messages().filter(|(message, _)| !message.contains("'input':")) {
        let retyped = message.to_ascii_uppercase().replace(' ', " \r\n\t");
        assert_eq!(classify(&retyped, cap), classify(&message, cap), "{message:?}");
    }
}

#[test]
fn a_long_message_may_be_cut_inside_a_character() {
    for padding in ["", "a", "ab", "abc"] {
        let message = format!("{padding}{} Prompt too long {padding}", "🙂".repeat(20_000));
        assert_eq!(classify(&message, None).kind, ProviderErrorKind::PromptTooLong);
    }
}
