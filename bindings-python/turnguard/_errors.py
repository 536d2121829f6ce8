from __future__ import annotations


class TurnGuardError(Exception):
    """Wrong use of turnguard. `code` is stable; the message names the field and what is allowed."""

    code: str

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


def wrong_type(name: str, allowed: str, got: object) -> TurnGuardError:
    message = f"{name} must be {allowed}, but is of type {type(got).__name__}"
    return TurnGuardError("invalid_argument", message)
