//! Turns a provider's error into a verdict, in four steps: gather its text (`input`), respell that
//! in a small vocabulary (`vocabulary`), find what it states (`phrases`), and decide (`verdict`).
//! `refusal` knows the errors that are not about tokens, which only a [`ModelCall`] acts on.
//!
//! [`ModelCall`]: super::ModelCall

mod input;
mod phrases;
mod refusal;
mod verdict;
mod vocabulary;

pub use input::ProviderError;
pub(crate) use refusal::{Refusal, read_refusal};
pub(crate) use verdict::MIN_ANSWER_TOKENS;
pub use verdict::{
    ProviderErrorAction, ProviderErrorKind, ProviderErrorVerdict, classify_provider_error,
    sent_cap_from_json,
};

#[cfg(test)]
mod tests;
