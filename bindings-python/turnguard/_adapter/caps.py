"""The completion cap of each request."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from .._cap import CapOptions, ContextUsage
from .._cap_guard import CapAttempt, CapGuard
from .._errors import wrong_type
from .._estimate import estimate_tokens


@dataclass(frozen=True, slots=True)
class Prompt:
    """A request, as far as its size goes."""

    static: object
    messages: Sequence[object]
    measured: tuple[int, int] | None
    """How many of the messages the provider has counted, and as how many tokens."""

    def usage(self) -> ContextUsage:
        # Frameworks trim history and keep the old usage figures, so those are only an upper bound.
        whole = estimate_tokens([self.static, *self.messages])
        if self.measured is not None:
            count, used = self.measured
            tail = estimate_tokens(self.messages[count:])
            if used + tail <= whole:
                return {"used_context_tokens": used, "estimated_tail_tokens": tail}
        return {"estimated_tail_tokens": whole}


class Caps:
    """A `CapGuard` for each model that an agent turns out to use."""

    def __init__(self, options: CapOptions) -> None:
        if not isinstance(options, Mapping):
            raise wrong_type("cap", 'a dict such as {"provider": "openai"}', options)
        self._options: CapOptions = {**options, "env": options.get("env") or {}}
        CapGuard(**self._options)
        self._guard_for = lru_cache(self._new_guard)

    def begin(self, model: object, own_cap: int | None, prompt: Prompt) -> CapAttempt:
        """`model` is its name, if it has one. `own_cap` is the lowest set in the framework."""
        guard = self._guard_for(model if isinstance(model, str) else None, own_cap)
        return guard.begin_unverified(prompt.usage())

    def _new_guard(self, model: str | None, own_cap: int | None) -> CapGuard:
        options: CapOptions = {**self._options, "model": self._options.get("model") or model}
        if own_cap is not None:
            options["existing_cap_tokens"] = own_cap
        return CapGuard(**options)


def should_retry(attempt: CapAttempt, error: Exception) -> bool:
    """The framework names the cap's field, so only another number makes another request."""
    sent = attempt.tokens
    return attempt.retry(error) and attempt.tokens != sent
