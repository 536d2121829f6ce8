use std::fmt::Display;

/// Wrong use of the library. Nothing that a model, a tool or a disk does is an `Error`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    code: ErrorCode,
    message: String,
}

/// What kind of wrong use an [`Error`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorCode {
    /// An option that does not exist, or is misspelt.
    UnknownOption,
    /// An option of the wrong type or out of range.
    InvalidOption,
    /// A call, a result or another argument of the wrong shape.
    InvalidArgument,
    /// A provider name that is not in the cap table.
    UnknownProvider,
    /// A guard's methods were called out of order.
    WrongOrder,
    /// A snapshot that is damaged, or is not one.
    InvalidSnapshot,
    /// A snapshot written by a newer release.
    UnsupportedSnapshot,
}

impl ErrorCode {
    /// The stable spelling, which is `error.code` in Node and Python.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::UnknownOption => "unknown_option",
            Self::InvalidOption => "invalid_option",
            Self::InvalidArgument => "invalid_argument",
            Self::UnknownProvider => "unknown_provider",
            Self::WrongOrder => "wrong_order",
            Self::InvalidSnapshot => "invalid_snapshot",
            Self::UnsupportedSnapshot => "unsupported_snapshot",
        }
    }
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn invalid_option(field: &str, allowed: impl Display, got: impl Display) -> Self {
        Self::new(ErrorCode::InvalidOption, format!("{field} must be {allowed}, but is {got}"))
    }

    /// The error for an argument that a binding could not convert.
    #[must_use]
    pub fn invalid_argument(name: &str, allowed: impl Display, got: impl Display) -> Self {
        Self { code: ErrorCode::InvalidArgument, ..Self::invalid_option(name, allowed, got) }
    }

    /// The error for a step whose tools return after the guard has moved on.
    #[must_use]
    pub fn step_abandoned() -> Self {
        let message = "this step was abandoned: the guard was used for another meanwhile";
        Self::new(ErrorCode::WrongOrder, message)
    }

    /// What kind of wrong use this is.
    #[must_use]
    pub const fn code(&self) -> ErrorCode {
        self.code
    }
}
