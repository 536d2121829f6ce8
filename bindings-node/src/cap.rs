//! The completion cap, provider errors and the token estimate.

use napi_derive::napi;
use serde_json::json;
use turnguard::{CapRequest, ContextOverflow, ContextUsage, Naming, ProviderError};

use crate::json::{Result, parse, print, thrown};

/// What the TypeScript side must know to gather core's input.
#[napi(catch_unwind)]
pub fn cap_constants() -> Result<String> {
    print(&json!({
        "envVars": turnguard::CAP_ENV_VARS,
        "errorFields": ProviderError::FIELDS,
        "errorDepth": ProviderError::MAX_DEPTH,
        "errorValues": ProviderError::MAX_VALUES,
    }))
}

fn request(json: &str) -> Result<CapRequest> {
    CapRequest::from_json(&parse(json)?, Naming::Camel).map_err(thrown)
}

fn context_usage(json: &str) -> Result<ContextUsage> {
    ContextUsage::from_json(&parse(json)?, Naming::Camel).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn compute_completion_cap(options: String) -> Result<String> {
    print(&turnguard::compute_completion_cap(&request(&options)?))
}

#[napi(catch_unwind)]
pub fn classify_provider_error(error: String, sent: String) -> Result<String> {
    let cap =
        turnguard::bindings::sent_cap_from_json(&parse(&sent)?, Naming::Camel).map_err(thrown)?;
    print(&turnguard::classify_provider_error(&ProviderError::from_json(&parse(&error)?), cap))
}

#[napi(catch_unwind)]
pub fn estimate_tokens(request: String, model: String) -> Result<i64> {
    let tokens = turnguard::TokenCounter::for_model(&model).json(&request).map_err(thrown)?;
    Ok(tokens.try_into().unwrap_or(i64::MAX))
}

#[napi]
#[derive(Debug)]
pub struct CapGuard(turnguard::CapGuard);

#[napi]
impl CapGuard {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: String) -> Result<Self> {
        request(&options).map(turnguard::CapGuard::new).map(Self)
    }

    #[napi(catch_unwind)]
    pub fn begin(&self, usage: String) -> Result<CapAttempt> {
        Ok(CapAttempt(self.0.begin(context_usage(&usage)?)))
    }

    #[napi(catch_unwind)]
    pub fn begin_unverified(&self, usage: String) -> Result<CapAttempt> {
        Ok(CapAttempt(self.0.begin_unverified(context_usage(&usage)?)))
    }
}

#[napi]
#[derive(Debug)]
pub struct CapAttempt(turnguard::CapAttempt);

#[napi]
impl CapAttempt {
    #[napi(catch_unwind)]
    pub fn cap(&self) -> Result<String> {
        print(self.0.cap())
    }

    #[napi(catch_unwind)]
    pub fn overflow(&self) -> Result<Option<String>> {
        self.0.overflow().map(print_overflow).transpose()
    }

    /// `true`, `false`, or the overflow to throw.
    #[napi(catch_unwind)]
    pub fn retry(&mut self, error: String) -> Result<String> {
        let again = self.0.retry(&ProviderError::from_json(&parse(&error)?));
        again.map_or_else(print_overflow, |again| print(&again))
    }
}

fn print_overflow(overflow: ContextOverflow) -> Result<String> {
    print(&(overflow.to_string(), overflow))
}
