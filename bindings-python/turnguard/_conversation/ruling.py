"""Carries out core's ruling on a reply, while the framework runs its calls."""

from __future__ import annotations

import asyncio
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from .._types import Stop

T = TypeVar("T")
Event = dict[str, Any]
Pauses = tuple[type[Exception], ...]


@dataclass(slots=True)
class _Duplicates:
    """Calls that share an outcome. The first to arrive runs, since any other may never arrive."""

    event: Event
    waiting: Counter[str] = field(default_factory=Counter)
    """The ids that have yet to arrive. One that comes back is being retried, and runs."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    async_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    ran: str | None = None
    value: Any = None
    error: Exception | None = None

    def serves(self, call_id: str) -> bool:
        self.waiting[call_id] -= 1
        return self.ran is not None and self.waiting[call_id] >= 0

    @contextmanager
    def running(self, call_id: str, pauses: Pauses) -> Iterator[None]:
        try:
            yield
            self.ran, self.error = call_id, None
        except pauses:
            raise
        except Exception as error:
            self.ran, self.error = call_id, error
            raise


class Ruling:
    """What becomes of one reply. It is never stored, so after a pause each call runs as decided."""

    def __init__(
        self, ids: Sequence[str], ruling: dict[str, Any], emit: Callable[[Event], None]
    ) -> None:
        self.call_ids = ids
        self.closing: str | None = ruling["closing"]
        """Takes the reply's place, since the run must end and the model gave no answer."""
        self.stop: Stop | None = ruling["stop"] and Stop(**ruling["stop"])
        """Set if the reply ends a stopped turn."""
        self.dropped: set[int] = set()
        """The indexes of the calls to take out of the reply."""
        self.has_cut_call: bool = ruling.get("has_cut_call", False)
        """The last call is refused, since the cap cut it."""
        self._emit = emit
        self._refusals: dict[str, dict[str, Any]] = {}
        self._duplicates: dict[str, _Duplicates] = {}
        for index, decision in enumerate(ruling["decisions"]):
            if decision["action"] == "drop":
                self.dropped.add(index)
            elif decision["action"] == "refuse":
                self._refusals[ids[index]] = decision
            elif decision["action"] == "share":
                original = ids[decision["original"]]
                first = _Duplicates(decision["event"], Counter([original]))
                shared = self._duplicates[ids[index]] = self._duplicates.setdefault(original, first)
                shared.waiting[ids[index]] += 1

    def refuse(self, call_id: str) -> str | None:
        """The call's error text, if it is not to run."""
        if (refusal := self._refusals.get(call_id)) is None:
            return None
        self._emit(refusal["event"])
        return cast(str, refusal["text"])

    def run(self, call_id: str, tool: Callable[[], T], pauses: Pauses = ()) -> T:
        """Runs `tool`, or returns or raises as a duplicate did. `pauses` are never shared."""
        if (shared := self._duplicates.get(call_id)) is None:
            return tool()
        with shared.lock:
            if shared.serves(call_id):
                return cast(T, self._reuse(call_id, shared))
            with shared.running(call_id, pauses):
                shared.value = tool()
            return cast(T, shared.value)

    async def arun(self, call_id: str, tool: Callable[[], Awaitable[T]], pauses: Pauses = ()) -> T:
        if (shared := self._duplicates.get(call_id)) is None:
            return await tool()
        async with shared.async_lock:
            if shared.serves(call_id):
                return cast(T, self._reuse(call_id, shared))
            with shared.running(call_id, pauses):
                shared.value = await tool()
            return cast(T, shared.value)

    def _reuse(self, call_id: str, shared: _Duplicates) -> object:
        self._emit(shared.event | {"tool_call_id": call_id, "original_id": shared.ran})
        if shared.error:
            raise shared.error
        return shared.value
