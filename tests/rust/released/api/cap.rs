use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fmt::Display;
use std::str::FromStr;

use serde::Serialize;
use serde_json::Value;
use turnguard::{
    CAP_ENV_VARS, CapAttempt, CapField, CapGuard, CapReason, CapRequest, CompletionCap,
    ContextOverflow, ContextUsage, Error, Naming, Provider, ProviderError, ProviderErrorAction,
    ProviderErrorKind, ProviderErrorVerdict, classify_provider_error, compute_completion_cap,
    estimate_text_tokens, estimate_tokens, parts,
};

use super::Auto;

implements!(parts::CapSetting: Copy + Debug + Eq + Auto);
fn match_cap_setting(it: parts::CapSetting) {
    match it {
        parts::CapSetting::Explicit(field0) => {
            let _: u64 = field0;
        }
        parts::CapSetting::Unset => {}
        parts::CapSetting::OptedOut => {}
    }
}
fn cap_setting_from_host(
    max_completion_tokens: Option<f64>,
    env: &BTreeMap<String, String>,
    max_output_size: Option<f64>,
) -> parts::CapSetting {
    parts::CapSetting::from_host(max_completion_tokens, env, max_output_size)
}

implements!(parts::HostCap: Copy + Debug + Eq + Auto);
fn read_host_cap(it: parts::HostCap) {
    let _: u64 = it.tokens;
    let _: bool = it.with_usage;
}

implements!(parts::HostCapRequest: Clone + Debug + Default + PartialEq + Auto);
fn build_host_cap_request(
    engine: parts::HostEngine,
    protocol: String,
    provider_type: Option<String>,
    model: Option<String>,
    hard_cap: Option<f64>,
    max_context_tokens: Option<f64>,
    used_context_tokens: Option<f64>,
    estimated_tail_tokens: Option<f64>,
    static_prompt_tokens: Option<f64>,
) -> parts::HostCapRequest {
    parts::HostCapRequest {
        engine,
        protocol,
        provider_type,
        model,
        hard_cap,
        max_context_tokens,
        used_context_tokens,
        estimated_tail_tokens,
        static_prompt_tokens,
    }
}
fn host_cap_request_cap(it: &parts::HostCapRequest) -> Option<parts::HostCap> {
    parts::HostCapRequest::cap(it)
}

implements!(parts::HostEngine: Copy + Debug + Default + Eq + Auto);
fn match_host_engine(it: parts::HostEngine) {
    match it {
        parts::HostEngine::V1 => {}
        parts::HostEngine::V2 => {}
    }
}

fn call_estimate_json_tokens(json: &str) -> Result<u64, Error> {
    parts::estimate_json_tokens(json)
}

fn call_sent_cap_from_json(json: &Value, naming: Naming) -> Result<Option<u64>, Error> {
    parts::sent_cap_from_json(json, naming)
}

const _: [&str; 2] = CAP_ENV_VARS;

implements!(CapAttempt: Clone + Debug + Auto);
const fn cap_attempt_cap(it: &CapAttempt) -> &CompletionCap {
    CapAttempt::cap(it)
}
const fn cap_attempt_overflow(it: &CapAttempt) -> Option<ContextOverflow> {
    CapAttempt::overflow(it)
}
fn cap_attempt_retry(it: &mut CapAttempt, error: &ProviderError) -> Result<bool, ContextOverflow> {
    CapAttempt::retry(it, error)
}

implements!(CapField: Copy + Debug + Eq + Serialize + Auto);
fn match_cap_field(it: CapField) {
    match it {
        CapField::MaxTokens => {}
        CapField::MaxCompletionTokens => {}
        CapField::MaxOutputTokens => {}
        CapField::GoogleMaxOutputTokens => {}
        _ => {}
    }
}
const fn cap_field_as_str(it: CapField) -> &'static str {
    CapField::as_str(it)
}
implements!(&str: From<CapField>);

implements!(CapGuard: Clone + Debug + Auto);
fn cap_guard_new(request: CapRequest) -> CapGuard {
    CapGuard::new(request)
}
fn cap_guard_begin(it: &CapGuard, usage: ContextUsage) -> CapAttempt {
    CapGuard::begin(it, usage)
}
fn cap_guard_begin_unverified(it: &CapGuard, usage: ContextUsage) -> CapAttempt {
    CapGuard::begin_unverified(it, usage)
}

implements!(CapReason: Copy + Debug + Eq + Serialize + Auto);
fn match_cap_reason(it: CapReason) {
    match it {
        CapReason::Explicit => {}
        CapReason::Room => {}
        CapReason::Ceiling => {}
        CapReason::Fallback => {}
        CapReason::Minimum => {}
        CapReason::Unset => {}
        CapReason::Disabled => {}
        CapReason::Oversized => {}
        _ => {}
    }
}

implements!(CapRequest: Clone + Debug + Eq + Auto);
fn build_cap_request(
    provider: Provider,
    model: Option<String>,
    max_context_tokens: Option<u64>,
    usage: ContextUsage,
    max_completion_tokens: Option<i64>,
    max_output_size: Option<u64>,
    existing_cap_tokens: Option<u64>,
    safety_margin_tokens: u64,
    thinking_budget_tokens: Option<u64>,
    env: BTreeMap<String, String>,
) -> CapRequest {
    CapRequest {
        provider,
        model,
        max_context_tokens,
        usage,
        max_completion_tokens,
        max_output_size,
        existing_cap_tokens,
        safety_margin_tokens,
        thinking_budget_tokens,
        env,
    }
}
fn cap_request_new(provider: Provider) -> CapRequest {
    CapRequest::new(provider)
}
fn cap_request_from_json(json: &Value, naming: Naming) -> Result<CapRequest, Error> {
    CapRequest::from_json(json, naming)
}

implements!(CompletionCap: Clone + Debug + Eq + Serialize + Auto);
fn read_completion_cap(it: CompletionCap) {
    let _: Option<u64> = it.tokens;
    let _: Option<CapField> = it.field;
    let _: BTreeMap<&'static str, u64> = it.params;
    let _: CapReason = it.reason;
    let _: bool = it.context_full;
    let _: Option<u64> = it.thinking_budget_tokens;
    let _: Vec<String> = it.warnings;
}

implements!(ContextOverflow: Copy + Debug + Eq + Serialize + Display + std::error::Error + Auto);
fn read_context_overflow(it: ContextOverflow) {
    let _: Option<u64> = it.window;
    let _: Option<u64> = it.prompt_tokens;
}

implements!(ContextUsage: Copy + Debug + Default + Eq + Auto);
fn build_context_usage(
    used_context_tokens: Option<u64>,
    estimated_tail_tokens: Option<u64>,
    static_prompt_tokens: Option<u64>,
) -> ContextUsage {
    ContextUsage { used_context_tokens, estimated_tail_tokens, static_prompt_tokens }
}
fn context_usage_from_json(json: &Value, naming: Naming) -> Result<ContextUsage, Error> {
    ContextUsage::from_json(json, naming)
}

implements!(Provider: Copy + Debug + Eq + FromStr + Auto);
fn match_provider(it: Provider) {
    match it {
        Provider::OpenAi => {}
        Provider::OpenAiResponses => {}
        Provider::Anthropic => {}
        Provider::GoogleGenAi => {}
        Provider::Kimi => {}
        Provider::KimiResponses => {}
        _ => {}
    }
}

fn call_compute_completion_cap(request: &CapRequest) -> CompletionCap {
    compute_completion_cap(request)
}

fn call_estimate_text_tokens(text: &str) -> u64 {
    estimate_text_tokens(text)
}

fn call_estimate_tokens(request: &Value) -> u64 {
    estimate_tokens(request)
}

implements!(ProviderError: Clone + Debug + Default + Eq + for<'a> From<&'a str> + Auto);
fn build_provider_error(status: Option<u16>, message: String) -> ProviderError {
    ProviderError { status, message }
}
const _: [&str; 24] = ProviderError::FIELDS;
const _: usize = ProviderError::MAX_DEPTH;
const _: usize = ProviderError::MAX_VALUES;
fn provider_error_from_json(json: &Value) -> ProviderError {
    ProviderError::from_json(json)
}

implements!(ProviderErrorAction: Copy + Debug + Default + Eq + Serialize + Auto);
fn match_provider_error_action(it: ProviderErrorAction) {
    match it {
        ProviderErrorAction::Compact => {}
        ProviderErrorAction::Retry => {}
        ProviderErrorAction::None => {}
    }
}

implements!(ProviderErrorKind: Copy + Debug + Default + Eq + Serialize + Auto);
fn match_provider_error_kind(it: ProviderErrorKind) {
    match it {
        ProviderErrorKind::PromptTooLong => {}
        ProviderErrorKind::CapExceedsWindow => {}
        ProviderErrorKind::CapExceedsModelLimit => {}
        ProviderErrorKind::CapFieldUnsupported => {}
        ProviderErrorKind::CapTooSmall => {}
        ProviderErrorKind::Other => {}
        _ => {}
    }
}

implements!(ProviderErrorVerdict: Copy + Debug + Default + Eq + Serialize + Auto);
fn read_provider_error_verdict(it: ProviderErrorVerdict) {
    let _: ProviderErrorKind = it.kind;
    let _: ProviderErrorAction = it.action;
    let _: Option<u64> = it.window;
    let _: Option<u64> = it.prompt_tokens;
    let _: Option<bool> = it.prompt_is_lower_bound;
    let _: Option<u64> = it.output_limit;
}

fn call_classify_provider_error(
    error: &ProviderError,
    sent_cap: Option<u64>,
) -> ProviderErrorVerdict {
    classify_provider_error(error, sent_cap)
}
