//! What the drop-ins for kimi-code ask of core. Numbers cross as doubles: JSON has no NaN.

use std::sync::Arc;

use napi::bindgen_prelude::External;
use napi_derive::napi;
use serde_json::json;
use turnguard::bindings::Plan;
use turnguard::bindings::{self, AnswerOutcome, HostCapRequest};
use turnguard::{CAP_ENV_VARS, Naming, Options, Settings};

use crate::json::{Result, print, thrown};
use crate::settings::SettingsHandle;

#[napi(catch_unwind)]
pub fn agent_core_constants() -> Result<String> {
    let settings = Settings::for_agent_core(Options::default(), Naming::Camel).map_err(thrown)?;
    let (remind @ [first, _, last], stop) = settings.thresholds();
    print(&json!({ "agentCore": {
        "remind": remind,
        "stop": stop,
        "firstReminder": Plan::agent_core_suffix(&settings, 1, first),
        "lastReminder": Plan::agent_core_suffix(&settings, 3, last),
        "breakerEnvVar": bindings::BREAKER_ENV_VAR,
        "stopReason": bindings::BREAKER_STOP_REASON,
        "answerStepText": bindings::ANSWER_STEP_TEXT,
    }}))
}

#[napi(object)]
#[derive(Debug)]
pub struct HostBudget {
    pub hard_cap: Option<i64>,
}

/// `env` holds the values of `CAP_ENV_VARS`, in order. `None` is an opt-out.
#[napi(catch_unwind)]
pub fn resolve_host_budget(
    max_completion_tokens: Option<f64>,
    env: Vec<Option<f64>>,
    max_output_size: Option<f64>,
) -> Option<HostBudget> {
    let env = CAP_ENV_VARS.into_iter().zip(env);
    let env = env.filter_map(|(name, value)| Some((name.to_owned(), value?.to_string()))).collect();
    let budget = bindings::HostBudget::resolve(max_completion_tokens, &env, max_output_size)?;
    Some(HostBudget { hard_cap: budget.hard_cap.and_then(|tokens| tokens.try_into().ok()) })
}

#[napi(object)]
#[derive(Debug)]
pub struct HostRequest {
    pub protocol: Option<String>,
    pub provider_type: Option<String>,
    pub model: Option<String>,
    pub opted_out: bool,
    pub hard_cap: Option<f64>,
    pub max_context_tokens: Option<f64>,
    pub used_context_tokens: Option<f64>,
    pub estimated_tail_tokens: Option<f64>,
    pub static_prompt_tokens: Option<f64>,
}

#[napi(object)]
#[derive(Debug)]
pub struct HostCap {
    pub tokens: i64,
    pub with_usage: bool,
}

#[napi(catch_unwind)]
pub fn host_cap(request: HostRequest) -> Option<HostCap> {
    let request = HostCapRequest {
        protocol: request.protocol.unwrap_or_default(),
        provider_type: request.provider_type,
        model: request.model,
        opted_out: request.opted_out,
        hard_cap: request.hard_cap,
        max_context_tokens: request.max_context_tokens,
        used_context_tokens: request.used_context_tokens,
        estimated_tail_tokens: request.estimated_tail_tokens,
        static_prompt_tokens: request.static_prompt_tokens,
    };
    let cap = request.cap()?;
    Some(HostCap { tokens: cap.tokens.try_into().ok()?, with_usage: cap.with_usage })
}

#[napi(catch_unwind)]
pub fn with_breaker(settings: &SettingsHandle, switched: Option<String>) -> SettingsHandle {
    External::new(Arc::new(bindings::with_breaker(Settings::clone(settings), switched.as_deref())))
}

#[napi]
#[derive(Debug, Default)]
pub struct Breaker(bindings::Breaker);

#[napi]
impl Breaker {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi(catch_unwind)]
    pub fn begin_step(&mut self) {
        self.0.begin_step();
    }

    #[napi(catch_unwind)]
    pub fn count_call(&mut self, call: String, step: u32) -> Option<u32> {
        self.0.count_call(&call, step.into())
    }

    #[napi(catch_unwind)]
    pub fn stop(&mut self) {
        self.0.stop();
    }

    #[napi(catch_unwind)]
    pub fn asks_for_answer(&mut self) -> bool {
        self.0.asks_for_answer()
    }

    #[napi(catch_unwind)]
    pub fn loop_replied(&mut self, granted: bool) {
        self.0.loop_replied(granted);
    }

    #[napi(catch_unwind)]
    pub fn refuses_call(&mut self) -> bool {
        self.0.refuses_call()
    }

    #[napi(catch_unwind)]
    pub fn end_answer(&mut self) -> Option<&'static str> {
        self.0.end_answer().map(AnswerOutcome::as_str)
    }
}
