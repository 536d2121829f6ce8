"""The caps of a framework's requests, for the adapters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from . import _native
from ._cap import CapOptions, ContextUsage, with_env
from ._cap_guard import retried
from ._config import Config
from ._errors import wrong_type

if TYPE_CHECKING:
    from typing_extensions import Unpack


class CapFacts(TypedDict, total=False):
    """One request, as the framework would send it."""

    endpoint: str | None
    """Anything that tells one server from another."""
    model: str | None
    cap_tokens: int | None
    thinking_budget_tokens: int | None
    adds_budget: bool
    """The client sends the sum of the two as the cap."""
    usage: ContextUsage | None


class CapChange(NamedTuple):
    cap_tokens: int | None = None
    """None takes the cap off."""
    thinking_budget_tokens: int | None = None
    """None leaves it as it is. 0 turns thinking off."""


class CappedCall:
    """One model call."""

    def __init__(self, call: _native.CappedCall, config: Config, own_cap: int | None) -> None:
        self._call = call
        self._config = config
        self._own_cap = own_cap

    @property
    def change(self) -> CapChange | None:
        """What to change in the request as the framework made it. None: send it untouched."""
        change = self._call.change()
        return None if change is None else CapChange(**change)

    @property
    def to_set(self) -> CapChange | None:
        """`change`, or else the request's own cap: its settings may hold a higher one as well."""
        is_restated = self._own_cap and not self._config.observes
        return self.change or (CapChange(self._own_cap) if is_restated else None)

    @property
    def cap_on_wire(self) -> int | None:
        """The cap that reaches the server now, if it is known."""
        return self._call.cap_on_wire()

    def retry(self, error: object) -> bool:
        """Takes the error that the request got. True means send again, with the new `change`.

        Raises `ContextOverflowError` when compaction is the cure.
        """
        again = retried(self._call, error)
        for event in self._call.take_events():
            self._config.emit(event)
        return again


class Caps:
    """Keeps what each endpoint has taught about each model."""

    def __init__(self, options: CapOptions, config: Config) -> None:
        if not isinstance(options, Mapping):
            raise wrong_type("cap", 'a dict such as {"provider": "openai"}', options)
        own = with_env({**options, "env": options.get("env") or {}})
        self._caps = _native.Caps(own, config.settings)
        self._config = config

    def begin(self, **facts: Unpack[CapFacts]) -> CappedCall:
        return CappedCall(self._caps.begin(facts), self._config, facts.get("cap_tokens"))
