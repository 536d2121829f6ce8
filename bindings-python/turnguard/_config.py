from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, cast

from . import _native
from ._awaiting import start
from ._store import acall_in_time, call_in_time
from ._types import Load, Store, TurnGuardEvent


class Config:
    """Options that core has checked, and the caller's functions, which stay on this side."""

    __slots__ = ("concurrent", "load", "observes", "on_event", "settings", "store")

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.store: Store | None = options.get("store")
        self.load: Load | None = options.get("load")
        self.on_event = options.get("on_event")
        self.concurrent = options.get("concurrent") is True
        self.observes = options.get("observe") is True
        self.settings = _native.Settings(options)

    def finish(self, task: _native.Task) -> Any:
        """The value of `task`, for which `store` and `load` are called as it needs them."""
        requests, value = task.advance([])
        while requests is not None:
            replies = [(name, *call_in_time(self._call(name, text))) for name, text in requests]
            requests, value = task.advance(replies)
        return value

    async def afinish(self, task: _native.Task) -> Any:
        """`finish` for asyncio, which neither long work nor a slow `store` blocks."""
        import asyncio  # Slow to import, and already loaded wherever this runs.

        replies: list[tuple[str, str | None, str | None]] = []
        while True:
            advance = partial(task.advance, replies)
            requests, value = advance() if task.is_quick else await asyncio.to_thread(advance)
            if requests is None:
                return value
            replies = [(name, *await acall_in_time(self._call(name, it))) for name, it in requests]

    def _call(self, name: str, text: str | None) -> Callable[[], object]:
        if text is None:
            return partial(cast(Load, self.load), name)
        return partial(cast(Store, self.store), name, text)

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
