use super::*;

const STALE: &str = "messages.1.content.0: The block is bound to a different conversation.";

#[test]
fn each_fault_is_mended_in_its_turn() {
    let mut history = reads("Go.", 30);
    let the_loop = stopped_loop();
    history.as_array_mut().unwrap().extend(the_loop.as_array().unwrap()[1..].iter().cloned());
    let played = Guard::new().capped(9_000).play(&history, |sent| match sent {
        Sent { size, .. } if size.bytes > 90_000 => Scripted::Error(413, String::new()),
        Sent { lacks_thinking: false, .. } => refuse(STALE),
        Sent { cap: Some(8_001..), .. } => refuse("max_tokens must be at most 8000"),
        Sent { size, .. } if size.tokens > 4_000 => with_window(4_000)(sent),
        Sent { forbids_calls: true, .. } => refuse("request_rejected"),
        _ => ANSWER,
    });
    let order = ["too_many_bytes", "stale_thinking", "cap_retry", "too_many_tokens", "tool_choice"];
    assert_eq!(played.retries(), order);
    assert!(played.is_answered_after(6), "{played:?}");
}

#[test]
fn no_server_gets_more_requests_than_the_bound() {
    let played =
        Guard::new().capped(9_000).play(&reads("Go.", 200), |_| refuse("Context length exceeded"));
    assert!(played.fails_after(MAX_REQUESTS), "{played:?}");
    let played = Guard::new().play(&reads("Go.", 200), |_| refuse("Input is too long."));
    assert!(played.fails_after(5), "{played:?}");
    assert!(played.sent.is_sorted_by(|a, b| a.size.tokens > b.size.tokens));
}

#[test]
fn an_error_that_nothing_would_mend_passes_at_once() {
    for (status, message) in
        [(400, "Unknown model"), (429, "Too many tokens, please wait"), (503, "")]
    {
        let played =
            Guard::new().play(&reads("Go.", 30), |_| Scripted::Error(status, message.into()));
        assert!(played.fails_after(1), "{message}");
    }
    assert!(Guard::new().play(&reads("Go.", 0), |_| refuse("Input is too long.")).fails_after(1));
}

#[test]
fn thinking_that_another_process_made_stale_is_dropped_once() {
    assert!(Guard::new().play(&reads("Go.", 3), |_| refuse(STALE)).fails_after(2));
    assert!(Guard::new().play(&reads("Go.", 0), |_| refuse(STALE)).fails_after(1));
}

#[test]
fn an_image_that_is_too_large_does_not_end_its_conversation_for_good() {
    let source =
        json!({ "type": "base64", "media_type": "image/png", "data": "iVBOR".repeat(12_000) });
    let outputs = [json!([{ "type": "image", "source": source }]), "Next.".into()];
    let server = |sent: Sent| {
        if sent.size.images > 0 { refuse("image exceeds 50 KB maximum") } else { ANSWER }
    };
    let guard = Guard::new();
    assert!(
        guard.play(&history("One.", outputs.into_iter().enumerate()), server).is_answered_after(2)
    );
    assert!(guard.play(&reads("Two.", 30), server).sent[0].size.bytes > 50_000);
}

#[test]
fn a_named_window_holds_for_its_endpoint_and_model() {
    let mut guard = Guard::new();
    assert!(guard.play(&reads("One.", 30), with_window(16_000)).is_answered_after(2));
    assert!(guard.play(&reads("Two.", 30), with_window(16_000)).is_answered_after(1));
    for (endpoint, model) in [("other", ""), ("", "other")] {
        (guard.info.endpoint, guard.info.model) = (endpoint.into(), model.into());
        assert!(guard.play(&reads("Two.", 30), with_window(16_000)).is_answered_after(2));
    }
}

#[test]
fn a_guess_holds_for_its_conversation_alone() {
    let guard = Guard::new();
    let first = guard.play(&reads("One.", 60), with_secret_window(10_000));
    assert!(matches!(first.end, NextMove::Deliver(_)), "{first:?}");
    // The first guess that fits may still be too high, and is then corrected once.
    let later = (61..80).map(|steps| guard.play(&reads("One.", steps), with_secret_window(10_000)));
    assert!(later.map(|it| it.retries().len()).sum::<usize>() <= 1);
    // The second opens with the same words.
    for other in [
        reads("Two.", 60),
        history("One.", (0..61).map(|n| (n + 1, "another page. ".repeat(300).into()))),
    ] {
        assert_eq!(
            guard.play(&other, |_| ANSWER).sent[0].size,
            Guard::new().play(&other, |_| ANSWER).sent[0].size
        );
    }
}

#[test]
fn limits_that_led_to_no_answer_are_forgotten() {
    let (guard, history) = (Guard::new(), reads("Go.", 30));
    let refused =
        guard.play(&history, |_| refuse("prompt is too long: 30000 tokens > 16000 maximum"));
    assert_eq!(guard.play(&history, |_| ANSWER).sent[0].size, refused.sent[0].size);
}

#[test]
fn a_server_that_is_only_busy_takes_no_limit_back() {
    let (guard, history) = (Guard::new(), reads("Go.", 30));
    let busy = in_turn([refuse("Input is too long."), Scripted::Error(503, String::new())]);
    let failed = guard.play(&history, busy);
    assert_eq!(guard.play(&history, |_| ANSWER).sent[0].size, failed.sent[1].size);
}

#[test]
fn a_window_expires_but_not_for_a_conversation_that_it_cleared() {
    let guard = Guard::new();
    assert!(guard.play(&reads("One.", 30), with_window(16_000)).is_answered_after(2));
    let cleared = guard.play(&reads("Two.", 30), |_| ANSWER).sent[0].size;
    for _ in 0..100 {
        drop(guard.begin(&reads("Small.", 0)));
    }
    assert_eq!(guard.play(&reads("Two.", 30), |_| ANSWER).sent[0].size, cleared);
    assert!(guard.play(&reads("Three.", 30), |_| ANSWER).sent[0].size.tokens > 16_000);
}

#[test]
fn limits_are_kept_for_the_models_that_were_used_last() {
    let mut guard = Guard::new().capped(9_000);
    for (others, cap) in [(255, 8_000), (256, 9_000)] {
        guard.play(&reads("Go.", 0), in_turn([refuse("max_tokens must be at most 8000")]));
        for other in 0..others {
            guard.info.model = format!("other-{other}");
            drop(guard.begin(&reads("Go.", 0)));
        }
        guard.info.model.clear();
        assert_eq!(guard.play(&reads("Go.", 0), |_| ANSWER).caps(), [Some(cap)]);
    }
}

#[test]
fn a_count_of_images_is_for_all_and_a_count_of_large_ones_is_not() {
    let large = "image dimensions exceed max allowed size for many-image requests: 2000 pixels";
    for (message, requests) in
        [("Too many images. Max is 20.", 1), (large, 2), ("Too many images", 2)]
    {
        let server = |sent: Sent| if sent.size.images > 20 { refuse(message) } else { ANSWER };
        let guard = Guard::new();
        assert_eq!(guard.play(&screenshots("One.", 21), server).retries(), ["too_many_images"]);
        assert!(guard.play(&screenshots("One.", 22), server).is_answered_after(1), "{message}");
        assert!(
            guard.play(&screenshots("Two.", 21), server).is_answered_after(requests),
            "{message}"
        );
    }
}

#[test]
fn what_cannot_be_sent_again_serves_the_next_call() {
    let guard = Guard { can_resend: false, ..Guard::new() };
    let no_choice = |sent: Sent| if sent.forbids_calls { refuse("No.") } else { ANSWER };
    let servers: [(Value, &dyn Fn(Sent) -> Scripted); 2] =
        [(reads("One.", 30), &with_secret_window(25_000)), (stopped_loop(), &no_choice)];
    for (history, server) in servers {
        let first = guard.play(&history, server);
        assert!(first.fails_after(1) && first.retries().is_empty(), "{first:?}");
        assert!(guard.play(&history, server).is_answered_after(1));
    }
}

#[test]
fn clearing_drops_thinking_that_is_bound() {
    for (model, is_bound) in [("claude-opus-5-5", true), ("anthropic/claude-sonnet-4-5", false)] {
        let mut guard = Guard::new();
        guard.info.model = model.into();
        let played = guard.play(&reads("Go.", 30), with_window(16_000));
        assert_eq!(played.sent[1].lacks_thinking, is_bound);
    }
}

#[test]
fn a_last_step_is_not_sent_again_for_a_fault_of_the_account_or_the_server() {
    for status in [401, 429, 500] {
        assert!(
            Guard::new()
                .play(&stopped_loop(), |_| Scripted::Error(status, "No.".into()))
                .fails_after(1)
        );
    }
    assert!(Guard::new().play(&stopped_loop(), |_| refuse("No.")).fails_after(2));
}

#[test]
fn converse_is_never_sent_a_choice_of_none() {
    let converse = ["amazon-bedrock", "BedrockConverseModel", "ChatBedrockConverse"];
    for client in converse.into_iter().chain(["bedrock.anthropic.messages", "ChatOpenAI"]) {
        let mut guard = Guard::new();
        guard.info.client = client.into();
        let forbids_calls = guard.play(&stopped_loop(), |_| ANSWER).sent[0].forbids_calls;
        assert_eq!(forbids_calls, !converse.contains(&client), "{client}");
    }
}

#[test]
fn only_the_cap_option_turns_an_overflow_into_ours() {
    let server = ServerLimits::new(Some(CapRequest::new(Provider::OpenAi)));
    let guard = Guard { server, info: CallInfo::default(), ..Guard::new() };
    let played =
        guard.play(&reads("Go.", 0), |_| refuse("prompt is too long: 900 tokens > 800 maximum"));
    let overflow = &json!(played.end)["overflow"];
    assert_eq!((&overflow["window"], &overflow["promptTokens"]), (&json!(800), &json!(900)));
}

#[test]
fn the_cap_option_takes_the_guards_window_unless_it_has_its_own() {
    let cap_under = |max_context_tokens| {
        let server = ServerLimits::new(Some(CapRequest {
            max_context_tokens,
            ..CapRequest::new(Provider::OpenAi)
        }));
        let info = CallInfo { cap_tokens: Some(90_000), ..CallInfo::default() };
        let guard = Guard { server, info, ..Guard::with(&json!({ "maxContextTokens": 50_000 })) };
        guard.play(&reads("Go.", 5), |_| ANSWER).sent[0].cap.unwrap()
    };
    assert!(cap_under(None) < 50_000);
    assert_eq!(cap_under(Some(60_000)), cap_under(None) + 10_000);
}

#[test]
fn no_table_overrules_a_first_request() {
    for (provider, field, model, cap_tokens) in [
        (Provider::Anthropic, Some(CapField::MaxTokens), "claude-3-haiku", Some(100_000)),
        (Provider::Anthropic, None, "claude-opus-4-1", None),
        (Provider::OpenAi, Some(CapField::MaxTokens), "gpt-5", Some(500)),
        (Provider::OpenAi, Some(CapField::MaxCompletionTokens), "local", Some(500)),
        (Provider::OpenAiResponses, Some(CapField::MaxOutputTokens), "gpt-5", Some(1)),
    ] {
        for wire in [Some((provider, field)), None] {
            let (model, thinking_budget_tokens) = (model.into(), Some(2_000));
            let info =
                CallInfo { model, cap_tokens, thinking_budget_tokens, wire, ..CallInfo::default() };
            let (mut conversation, mut call) =
                Guard { info, ..Guard::new() }.begin(&reads("Go.", 1));
            let attempt = call.next_request(&mut conversation, Vec::new());
            assert!(matches!(attempt, TaskState::Done(Attempt { cap: None, .. })), "{attempt:?}");
        }
    }
}

#[test]
fn observing_sends_nothing_again_and_learns_no_limit() {
    let (guard, history) = (Guard::with(&json!({ "observe": true })), reads("Go.", 30));
    let refused = guard.play(&history, with_window(16_000));
    assert!(refused.fails_after(1));
    for reply in [Scripted::Reply("", "tool_use", None), Scripted::Reply("The", "length", None)] {
        let played = guard.play(&history, in_turn([reply]));
        assert!(played.is_answered_after(1));
        assert_eq!((played.sent[0].size, played.sent[0].cap), (refused.sent[0].size, None));
    }
}
