//! Turns a provider's error into a verdict, in four steps: gather its text (`input`), respell that
//! in a small vocabulary (`vocabulary`), find what it states (`facts`), and decide (`verdict`).

mod facts;
mod input;
mod verdict;
mod vocabulary;

pub use input::ProviderError;
pub(crate) use verdict::MIN_USEFUL_ROOM;
pub use verdict::{
    ProviderErrorAction, ProviderErrorKind, ProviderErrorVerdict, classify_provider_error,
    sent_cap_from_json,
};

#[cfg(test)]
mod tests;
