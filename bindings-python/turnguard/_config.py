from __future__ import annotations

import logging
from collections.abc import Awaitable, Mapping
from typing import Any, cast

from . import _native
from ._awaiting import start
from ._store import Stored, acall_store, call_store
from ._types import Store, TurnGuardEvent


class Config:
    """Options that core has checked, and the caller's functions, which stay on this side."""

    __slots__ = ("concurrent", "observes", "on_event", "settings", "store")

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.store: Store | None = options.get("store")
        self.on_event = options.get("on_event")
        self.concurrent = options.get("concurrent") is True
        self.observes = options.get("observe") is True
        # Core refuses whatever is left under these names.
        functions = {name: None for name in ("store", "on_event") if callable(options.get(name))}
        self.settings = _native.Settings({**options, **functions})

    def call_store(self, name: str, text: str) -> Stored:
        """Saves with the caller's `store`, within core's time limit."""
        return call_store(cast(Store, self.store), name, text)

    async def acall_store(self, name: str, text: str) -> Stored:
        """`call_store` for asyncio, which a slow `store` does not block."""
        return await acall_store(cast(Store, self.store), name, text)

    def emit(self, event: dict[str, Any] | None) -> None:
        """A listener that fails must not take the turn with it."""
        if self.on_event is None or event is None:
            return
        try:
            pending = self.on_event(TurnGuardEvent(**event))
            if isinstance(pending, Awaitable):
                start(pending, _log_listener_error)
        except Exception as error:
            _log_listener_error(error)


def _log_listener_error(error: Exception) -> None:
    logging.getLogger("turnguard").error("on_event raised", exc_info=error)
