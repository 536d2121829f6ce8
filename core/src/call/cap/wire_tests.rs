//! The rules for requests on the wire, which no binding reaches directly.

use super::*;
use crate::EventKind;

const CEILING_8000: &str = "max_tokens must be at most 8000";

fn chat(caps: &Caps, model: &str, cap_tokens: Option<u64>) -> CappedCall {
    let facts = CapFacts { model: Some(model.to_owned()), cap_tokens, ..CapFacts::default() };
    caps.begin_on_wire(Provider::OpenAi, cap_tokens.map(|_| CapField::MaxTokens), facts)
}

fn written(call: &CappedCall) -> Option<(CapField, u64)> {
    call.change().and_then(|change| change.field.zip(change.cap_tokens))
}

#[test]
fn no_table_overrules_a_first_request() {
    let requests = [
        (Provider::Anthropic, CapField::MaxTokens, "claude-3-haiku", Some(100_000)),
        (Provider::Anthropic, CapField::MaxTokens, "claude-opus-4-1", None),
        (Provider::OpenAi, CapField::MaxTokens, "gpt-5", Some(500)),
        (Provider::OpenAi, CapField::MaxCompletionTokens, "local", Some(500)),
        (Provider::OpenAiResponses, CapField::MaxOutputTokens, "gpt-5", Some(1)),
    ];
    for (provider, field, model, cap_tokens) in requests {
        let (model, thinking_budget_tokens) = (Some(model.to_owned()), Some(2000));
        let facts = CapFacts { model, cap_tokens, thinking_budget_tokens, ..CapFacts::default() };
        assert_eq!(
            Caps::for_wire(false).begin_on_wire(provider, Some(field), facts).change(),
            None
        );
    }
}

#[test]
fn a_refused_field_is_renamed_from_then_on() {
    let caps = Caps::for_wire(false);
    let mut call = chat(&caps, "m", Some(500));
    assert_eq!(call.retry(&"Unsupported parameter: 'max_tokens'".into()), Ok(true));
    assert_eq!(written(&call), Some((CapField::MaxCompletionTokens, 500)));
    assert_eq!(written(&chat(&caps, "m", Some(90))), Some((CapField::MaxCompletionTokens, 90)));
}

#[test]
fn an_overflow_gives_the_window_and_the_prompt() {
    let error = "prompt is too long: 9000 tokens > 8000 maximum".into();
    let overflow = chat(&Caps::for_wire(false), "m", None).retry(&error).unwrap_err();
    assert_eq!((overflow.window, overflow.prompt_tokens), (Some(8000), Some(9000)));
}

#[test]
fn a_low_default_is_raised_once_in_the_models_own_field() {
    let mut call = chat(&Caps::for_wire(false), "gpt-5", None);
    assert!(call.raise_default(4096, true));
    assert_eq!(written(&call), Some((CapField::MaxCompletionTokens, 16_384)));
    let event = EventKind::CapRetry { old_cap: None, new_cap: Some(16_384) };
    assert_eq!(call.take_events(), [event.into()]);
    assert!(!call.raise_default(4096, true));
}

#[test]
fn neither_a_long_reply_nor_the_users_cap_is_a_low_default() {
    let caps = Caps::for_wire(false);
    assert!(!chat(&caps, "m", None).raise_default(4097, true));
    assert!(!chat(&caps, "m", Some(256)).raise_default(256, true));
    assert_eq!(chat(&caps, "m", None).change(), None);
}

#[test]
fn a_cut_stream_teaches_later_requests_that_have_no_cap_for_good() {
    let caps = Caps::for_wire(false);
    let mut call = chat(&caps, "m", None);
    assert!(!call.raise_default(256, false));
    assert_eq!((call.change(), call.take_events()), (None, vec![]));
    for _ in 0..200 {
        assert_eq!(written(&chat(&caps, "m", None)), Some((CapField::MaxTokens, 16_384)));
        assert_eq!(chat(&caps, "m", Some(256)).change(), None);
    }
}

#[test]
fn a_raised_cap_is_corrected_only_while_it_beats_the_cut_reply() {
    let caps = Caps::for_wire(false);
    let mut call = chat(&caps, "roomy", None);
    assert!(call.raise_default(2000, true));
    assert_eq!(call.retry(&CEILING_8000.into()), Ok(true));
    assert_eq!(chat(&caps, "roomy", None).cap_on_wire(), Some(8000));

    let mut call = chat(&caps, "small", None);
    assert!(call.raise_default(2000, true));
    assert_eq!(call.retry(&"max_tokens must be at most 2000".into()), Ok(false));
    assert_eq!(chat(&caps, "small", None).change(), None);
}

#[test]
fn a_raised_cap_that_is_refused_gives_way_to_the_request_as_it_came() {
    for refusal in ["Bad request", "Context length exceeded"] {
        let caps = Caps::for_wire(false);
        chat(&caps, "m", None).raise_default(256, false);
        let mut call = chat(&caps, "m", None);
        assert_eq!(call.retry(&refusal.into()), Ok(true));
        assert_eq!((call.change(), chat(&caps, "m", None).change()), (None, None));
    }
}

#[test]
fn observing_raises_nothing() {
    let caps = Caps::for_wire(true);
    let mut call = chat(&caps, "m", None);
    assert!(!call.raise_default(256, true));
    assert_eq!((call.change(), chat(&caps, "m", None).change()), (None, None));
}

#[test]
fn lessons_are_kept_for_the_models_that_were_used_last() {
    let caps = Caps::for_wire(false);
    for (others, cap) in [(255, 8000), (256, 9000)] {
        chat(&caps, "m", Some(9000)).retry(&CEILING_8000.into()).unwrap();
        for other in 0..others {
            drop(chat(&caps, &format!("other-{other}"), None));
        }
        assert_eq!(chat(&caps, "m", Some(9000)).cap_on_wire(), Some(cap));
    }
}
