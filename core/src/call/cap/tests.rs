//! Seeded properties of the cap table, and of the guard against modelled servers.

#![allow(clippy::arithmetic_side_effects, reason = "an overflow fails the test")]

use fastrand::Rng;

use super::*;

const PROVIDERS: [Provider; 6] = [
    Provider::OpenAi,
    Provider::OpenAiResponses,
    Provider::Anthropic,
    Provider::GoogleGenAi,
    Provider::Kimi,
    Provider::KimiResponses,
];

/// Evenly spread over the orders of magnitude, so that every threshold is met.
fn figure(rng: &mut Rng) -> Option<u64> {
    let most = 1 << rng.u32(0..20);
    (rng.u8(0..4) > 0).then(|| rng.u64(0..=most))
}

fn requests() -> impl Iterator<Item = CapRequest> {
    let mut rng = Rng::with_seed(1);
    (0..200_000).map(move |_| CapRequest {
        model: rng.choice(["claude-3-haiku", "claude-opus-4-6", "gpt-5", "local"]).map(Into::into),
        max_context_tokens: figure(&mut rng),
        usage: ContextUsage {
            used_context_tokens: figure(&mut rng),
            estimated_tail_tokens: figure(&mut rng).filter(|_| rng.bool()),
            static_prompt_tokens: None,
        },
        max_output_size: figure(&mut rng),
        safety_margin_tokens: rng.u64(0..3) * 50,
        thinking_budget_tokens: figure(&mut rng),
        ..CapRequest::new(rng.choice(PROVIDERS).unwrap())
    })
}

#[test]
fn an_explicit_cap_exceeds_neither_itself_nor_a_known_room_but_for_the_minimum() {
    for request in requests() {
        let Some(explicit) = request.max_output_size.filter(|size| *size > 0) else { continue };
        let Some(tokens) = compute_completion_cap(&request).tokens else { continue };
        let most = explicit.min(request.tokens_left().unwrap_or(u64::MAX));
        let least = request.provider.min_cap();
        assert!((least..=most.max(least)).contains(&tokens), "{tokens} for {request:?}");
    }
}

#[test]
fn only_anthropic_and_kimi_get_a_cap_unasked() {
    for request in requests() {
        let cap = compute_completion_cap(&CapRequest { max_output_size: None, ..request.clone() });
        let needs_one = request.provider == Provider::Anthropic
            || (request.provider.is_kimi() && request.tokens_left().is_some());
        assert_eq!(cap.tokens.is_some(), needs_one, "{request:?}");
    }
}

#[test]
fn the_thinking_budget_is_below_the_cap_and_is_never_raised() {
    for request in requests() {
        let cap = compute_completion_cap(&request);
        assert_eq!(cap.thinking_budget_tokens.is_some(), request.thinking_budget_tokens.is_some());
        assert!(cap.thinking_budget_tokens <= request.thinking_budget_tokens, "{request:?}");
        assert!(cap.thinking_budget_tokens < cap.tokens.or(Some(u64::MAX)), "{request:?}");
    }
}

#[derive(Debug)]
struct Server {
    window: u64,
    ceiling: Option<u64>,
    wording: u8,
}

impl Server {
    fn refusal(&self, prompt: u64, cap: Option<u64>) -> Option<String> {
        let (window, cap) = (self.window, cap.unwrap_or(0));
        if let Some(ceiling) = self.ceiling.filter(|ceiling| cap > *ceiling) {
            return Some(format!("max_tokens must be at most {ceiling}"));
        }
        let (total, counted) = (prompt + cap, (window + 1).saturating_sub(cap));
        (total > window).then(|| match self.wording {
            0 => format!("input and max_tokens exceed context limit: {prompt} + {cap} > {window}"),
            1 if cap > window => format!("max_tokens={cap} is greater than max_model_len={window}"),
            1 => format!(
                "You passed {counted} input tokens and requested {cap} output tokens, \
                 but the context length is {window}"
            ),
            2 => format!("Request exceeded model token limit: {window} (requested: {total})"),
            _ => "Context length exceeded".to_owned(),
        })
    }
}

#[test]
fn the_guard_is_answered_whenever_there_is_room_and_keeps_its_promises() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..4000 {
        let window = rng.u64(1000..200_000);
        let ceiling = rng.bool().then(|| rng.u64(500..100_000));
        let server = Server { window, ceiling, wording: rng.u8(0..4) };
        let explicit = figure(&mut rng).filter(|cap| *cap >= 16);
        let provider = rng.choice(PROVIDERS).unwrap();
        let guard =
            CapGuard::new(CapRequest { max_output_size: explicit, ..CapRequest::new(provider) });

        for _ in 0..3 {
            let room = figure(&mut rng).unwrap_or(0).min(window);
            let prompt = if room == 0 { window + rng.u64(1..1000) } else { window - room };
            let usage =
                ContextUsage { estimated_tail_tokens: figure(&mut rng), ..ContextUsage::default() };
            let mut attempt = guard.begin(usage);
            let mut sent = vec![attempt.cap().tokens];
            let case = format!("{server:?} {provider:?} {explicit:?} {usage:?} prompt {prompt}");
            while let Some(refusal) = server.refusal(prompt, attempt.cap().tokens) {
                match attempt.retry(&refusal.as_str().into()) {
                    Ok(again) => assert!(again, "gave up after {sent:?}: {case}"),
                    Err(_) if room < 256 => break,
                    Err(overflow) => panic!("{overflow:?} is needless after {sent:?}: {case}"),
                }
                assert!(!sent.contains(&attempt.cap().tokens), "repeated in {sent:?}: {case}");
                sent.push(attempt.cap().tokens);
            }
            assert!(sent.len() <= 4, "{sent:?}: {case}");
            let within = |cap: &Option<u64>| cap.unwrap_or(0) <= explicit.unwrap_or(u64::MAX);
            assert!(sent.iter().all(within), "{sent:?}: {case}");
        }
    }
}

#[test]
fn the_original_cap_is_tried_again_after_a_hundred_calls() {
    let guard = CapGuard::new(CapRequest::new(Provider::Anthropic));
    let begin = || guard.begin(ContextUsage::default());
    assert_eq!(begin().retry(&"max_tokens must be at most 1000".into()), Ok(true));
    assert_eq!((0..200).position(|_| begin().cap().tokens == Some(64_000)), Some(100));
}

#[test]
fn threads_agree_on_the_lowest_ceiling() {
    let guard = CapGuard::new(CapRequest::new(Provider::Anthropic));
    std::thread::scope(|threads| {
        for ceiling in 1000..1016 {
            let mut attempt = guard.begin(ContextUsage::default());
            let refusal = format!("max_tokens must be at most {ceiling}");
            threads.spawn(move || attempt.retry(&refusal.as_str().into()));
        }
    });
    assert_eq!(guard.begin(ContextUsage::default()).cap().tokens, Some(1000));
}
