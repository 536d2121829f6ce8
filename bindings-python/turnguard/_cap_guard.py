from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._cap import CapField, CapOptions, CapReason, CompletionCap, ContextUsage, with_env
from ._errors import ContextOverflowError, TurnGuardError, wrong_type
from ._provider_errors import error_json

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


class CapAttempt:
    """One model call, from `CapGuard.begin`. Its cap is the one to send now."""

    tokens: int | None
    field: CapField | None
    params: dict[str, Any]
    reason: CapReason
    thinking_budget_tokens: int | None
    warnings: list[str]
    overflow: ContextOverflowError | None
    """Set when the measured usage already fills the window. `send` raises it with no request."""

    def __init__(self, state: _native.CapAttempt) -> None:
        self._state = state
        self.overflow = state.overflow()
        self._read_cap()

    def _read_cap(self) -> None:
        cap = CompletionCap(**self._state.cap())
        self.tokens, self.field, self.params = cap.tokens, cap.field, cap.params
        self.reason, self.warnings = cap.reason, cap.warnings
        self.thinking_budget_tokens = cap.thinking_budget_tokens

    def retry(self, error: object) -> bool:
        """Takes the error that the request got.

        True means send again, with the updated cap; False that no cap would help. Raises
        `ContextOverflowError` when only compaction would.
        """
        try:
            again = self._state.retry(error_json(error))
        except ContextOverflowError as overflow:
            raise overflow from (error if isinstance(error, BaseException) else None)
        self._read_cap()
        return again


class CapGuard:
    """Chooses the caps for one model on one endpoint, and remembers the server's limits.

    Threads and tasks may share one. Usage figures among the options stand in for those that a call
    leaves out.
    """

    def __init__(self, **options: Unpack[CapOptions]) -> None:
        self._guard = _native.CapGuard(with_env(options))

    def begin(self, usage: ContextUsage | None = None) -> CapAttempt:
        """What `send` is made of, for streams and for frameworks that do their own retrying."""
        return CapAttempt(self._guard.begin({} if usage is None else usage))

    def begin_unverified(self, usage: ContextUsage | None = None) -> CapAttempt:
        """Like `begin`, for a measurement that may be stale or the sum of several prompts.

        One that fills the window counts as an estimate, so that the server decides.
        """
        return CapAttempt(self._guard.begin_unverified({} if usage is None else usage))

    def send(self, usage: ContextUsage, send: Callable[[dict[str, Any]], T]) -> T:
        """Calls `send` with the cap, and again with a better one if the server refuses it.

        Raises `ContextOverflowError` when only compaction would, and any other error untouched.
        """
        attempt = self._begin_sending(usage, send)
        while True:
            try:
                response = send(attempt.params)
            except Exception as error:
                if not attempt.retry(error):
                    raise
            else:
                if isinstance(response, Coroutine):
                    # Its errors would come later, where nothing retries them.
                    response.close()
                    raise TurnGuardError("invalid_argument", "send returned a coroutine; use asend")
                return response

    async def asend(self, usage: ContextUsage, send: Callable[[dict[str, Any]], Awaitable[T]]) -> T:
        """The asyncio twin of `send`."""
        attempt = self._begin_sending(usage, send)
        while True:
            try:
                return await send(attempt.params)
            except Exception as error:
                if not attempt.retry(error):
                    raise

    def _begin_sending(self, usage: ContextUsage, send: object) -> CapAttempt:
        if not callable(send):
            raise wrong_type("send", "a function", send)
        attempt = self.begin(usage)
        if attempt.overflow:
            raise attempt.overflow
        return attempt
