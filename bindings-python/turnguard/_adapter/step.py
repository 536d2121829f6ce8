"""A step while its tools run."""

from __future__ import annotations

import asyncio
import threading
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, TypeVar, cast

from .._guard import TurnGuard
from .._types import ToolCall

T = TypeVar("T")


class Note(TypedDict, total=False):
    """What a replay must know of a result, besides its text. It is stored, so it is plain JSON."""

    digest: str
    reuses: str
    refused: bool


@dataclass(slots=True)
class _Duplicates:
    """Calls that share a result. The first to arrive runs, since any other may never arrive."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    async_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    served: list[str] = field(default_factory=list)
    """The call that ran, then those that got its outcome."""
    value: Any = None
    error: Exception | None = None

    def has_outcome_for(self, call_id: str) -> bool:
        # A call that comes back is being retried.
        return bool(self.served) and call_id not in self.served

    def keep(self, call_id: str, value: T, error: Exception | None = None) -> T:
        self.served, self.value, self.error = [call_id], value, error
        return value


class Step:
    """The refusals and duplicates among one response's calls.

    It is never stored, so after a pause each call runs as the person decided.
    """

    def __init__(self, scratch: TurnGuard, calls: Sequence[ToolCall]) -> None:
        self.notes: defaultdict[str, Note] = defaultdict(Note)
        self._refusals: dict[str, str] = {}
        self._duplicates: dict[str, _Duplicates] = {}
        # A framework tells calls apart by id alone, so those that share one are simply run.
        uses = Counter(call["id"] for call in calls)
        scratch.begin_step()
        decisions = [scratch.check_tool_call(call) for call in calls]
        for call, decision in zip(calls, decisions, strict=True):
            call_id, original_id = call["id"], decision.original_id
            done = scratch.finalize_tool_result(call_id, "" if decision.action == "run" else None)
            if uses[call_id] > 1:
                continue
            if decision.action == "refuse":
                self._refusals[call_id] = done.result["output"]
            elif original_id is not None and uses[original_id] == 1:
                shared = self._duplicates.setdefault(original_id, _Duplicates())
                self._duplicates[call_id] = shared

    def __deepcopy__(self, memo: object) -> Step:
        """Tools may copy the state that holds it, and locks can't be copied."""
        return self

    @property
    def is_plain(self) -> bool:
        return not (self._refusals or self._duplicates)

    def refuse(self, call_id: str) -> str | None:
        """The call's error text, if it is not to run."""
        if call_id in self._refusals:
            self.notes[call_id]["refused"] = True
        return self._refusals.get(call_id)

    def run(
        self, call_id: str, tool: Callable[[], T], pauses: tuple[type[Exception], ...] = ()
    ) -> T:
        """Runs `tool`, or returns or raises as a duplicate did. `pauses` are never shared."""
        shared = self._duplicates.get(call_id)
        if shared is None:
            return tool()
        with shared.lock:
            if shared.has_outcome_for(call_id):
                return cast(T, self._reuse(call_id, shared))
            self._forget_reuse(call_id)
            try:
                return shared.keep(call_id, tool())
            except Exception as error:
                self._failed(call_id, shared, error, pauses)
                raise

    async def arun(
        self,
        call_id: str,
        tool: Callable[[], Awaitable[T]],
        pauses: tuple[type[Exception], ...] = (),
    ) -> T:
        shared = self._duplicates.get(call_id)
        if shared is None:
            return await tool()
        async with shared.async_lock:
            if shared.has_outcome_for(call_id):
                return cast(T, self._reuse(call_id, shared))
            self._forget_reuse(call_id)
            try:
                return shared.keep(call_id, await tool())
            except Exception as error:
                self._failed(call_id, shared, error, pauses)
                raise

    def _reuse(self, call_id: str, shared: _Duplicates) -> object:
        shared.served.append(call_id)
        self.notes[call_id]["reuses"] = shared.served[0]
        if shared.error:
            raise shared.error
        return shared.value

    def _forget_reuse(self, call_id: str) -> None:
        """A call that is retried after it shared a failure has an outcome of its own."""
        self.notes.pop(call_id, None)

    @staticmethod
    def _failed(
        call_id: str, shared: _Duplicates, error: Exception, pauses: tuple[type[Exception], ...]
    ) -> None:
        if not isinstance(error, pauses):
            shared.keep(call_id, None, error)
