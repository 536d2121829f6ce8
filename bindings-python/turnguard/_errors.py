from __future__ import annotations


class TurnGuardError(Exception):
    """Wrong use of turnguard. `code` is stable; the message names the field and what is allowed."""

    code: str

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class ContextOverflowError(Exception):
    """The prompt does not fit, or leaves too little for a useful answer. Compact and send again."""

    window: int | None
    prompt_tokens: int | None
    """The prompt takes at least this many tokens."""

    def __init__(
        self, message: str, window: int | None = None, prompt_tokens: int | None = None
    ) -> None:
        super().__init__(message)
        self.window = window
        self.prompt_tokens = prompt_tokens


def wrong_type(name: str, allowed: str, got: object) -> TurnGuardError:
    message = f"{name} must be {allowed}, but is of type {type(got).__name__}"
    return TurnGuardError("invalid_argument", message)


def require_string(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a string", value)
    return value
