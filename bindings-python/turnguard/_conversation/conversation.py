"""One run's messages, on their way to core and back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from .. import _native
from .._cap import ContextUsage
from .._caps import CappedCall
from .._data import json_text
from .._errors import ContextOverflowError
from .._provider_errors import error_json
from .._types import Stop
from .outline import Change, Part
from .setup import Setup
from .step import Step

M = TypeVar("M")
ReplyPart = Literal["text", "thinking", "call"]


class Dialect(Protocol[M]):
    """A framework's messages."""

    def read(self, message: M, /) -> list[Part]: ...

    def identify(self, message: M, /) -> object:
        """Cheap, and equal for as long as the message reads the same, even if it is a copy."""

    def write(self, message: M, changes: Sequence[Change], /) -> M:
        """A copy with one change for each part that `read` gave. Some part stays."""

    def say(self, text: str, /) -> M:
        """A user message."""


@dataclass(frozen=True, slots=True)
class Facts:
    """What a request holds besides its messages."""

    model: str = ""
    preamble: Callable[[], object] = tuple
    """Gives the system prompt and the tools, if their size matters."""
    calls_stay_allowed: bool = False
    """The provider cannot forbid calls, the user forced a choice, or a tool is how it answers."""
    server_keeps_history: bool = False


@dataclass(frozen=True, slots=True)
class Prepared(Generic[M]):
    messages: list[M]
    """To send."""
    stop: Stop | None
    """Set if this is the last step."""
    forbids_calls: bool


class Conversation(Generic[M]):
    """A new one that is given the same history makes the same requests, so it is never stored."""

    def __init__(self, setup: Setup, dialect: Dialect[M]) -> None:
        self._setup = setup
        self._dialect = dialect
        self._native = _native.Conversation(setup.native)
        self._known: list[object] = []
        self._edited: dict[int, list[M]] = {}

    def __deepcopy__(self, memo: object) -> Conversation[M]:
        """Tools may copy the state that holds it."""
        return self

    def prepare(self, messages: Sequence[M], facts: Facts) -> Prepared[M]:
        self._catch_up(messages, facts)
        return self._apply(messages, self._setup.request(self._native))

    async def aprepare(self, messages: Sequence[M], facts: Facts) -> Prepared[M]:
        request = await self._setup.arequest(self._native, lambda: self._catch_up(messages, facts))
        return self._apply(messages, request)

    def usage(self) -> ContextUsage:
        """The size of the request that was prepared last."""
        used, tail = self._native.usage()
        return {"used_context_tokens": used, "estimated_tail_tokens": tail}

    def hear(self, part: ReplyPart, piece: str, tool: str = "", call_id: str = "") -> bool:
        """Takes a piece of the streamed reply. True: hang up, and end it as if it hit its cap."""
        event, ends = self._native.hear(part, piece, tool, call_id) or (None, False)
        self._setup.config.emit(event)
        return ends

    def after_reply(self, reply: Part) -> Step:
        ruling = self._native.after_reply(json_text(reply))
        self._emit(ruling["events"])
        return Step([it["id"] for it in reply["calls"]], ruling, self._setup.config.emit)

    def cures(self, error: Exception) -> bool:
        """Whether the request that got `error` is worth preparing and sending again."""
        return self._native.cures(error_json(error))

    def should_retry(self, error: Exception, calls: list[CappedCall]) -> bool:
        """`cures`, once another cap has been tried for the first of `calls`.

        A request with less in it needs its caps anew, so `calls` is then emptied. Raises
        `ContextOverflowError` if only the host's compaction can help.
        """
        try:
            if calls and calls[0].retry(error):
                return True
        except ContextOverflowError:
            if not self.cures(error):
                raise
        else:
            if not self.cures(error):
                return False
        calls.clear()
        return True

    def _catch_up(self, messages: Sequence[M], facts: Facts) -> None:
        known = list(map(self._dialect.identify, messages))
        unchanged = _common_start(self._known, known)
        parts = [[json_text(it) for it in self._dialect.read(m)] for m in messages[unchanged:]]
        told = {
            "model": facts.model,
            "preamble": json_text(facts.preamble()) if self._setup.needs_size else None,
            "callsStayAllowed": facts.calls_stay_allowed,
            "serverKeepsHistory": facts.server_keeps_history,
        }
        self._native.catch_up(unchanged, parts, json_text(told))
        for index in range(unchanged, len(self._known)):
            self._edited.pop(index, None)
        self._known = known

    def _apply(self, messages: Sequence[M], request: dict[str, Any]) -> Prepared[M]:
        self._emit(request["events"])
        for edit in request["edits"]:
            index, changes = edit["message"], edit["changes"]
            kept = [] if edit["isGone"] else [messages[index]]
            if kept and any(it["action"] != "keep" for it in changes):
                kept = [self._dialect.write(messages[index], changes)]
            self._edited[index] = [*kept, *map(self._dialect.say, edit["notes"])]
        sent = [it for at, own in enumerate(messages) for it in self._edited.get(at, (own,))]
        stop = request["stop"] and Stop(**request["stop"])
        return Prepared(sent, stop, request["forbids_calls"])

    def _emit(self, events: list[dict[str, Any]]) -> None:
        for event in events:
            self._setup.config.emit(event)


def _common_start(old: list[object], new: list[object]) -> int:
    count = 0
    # Comparing a tool's own objects may raise, as it does for arrays.
    with suppress(Exception):
        if new[: len(old)] == old:
            return len(old)
    with suppress(Exception):
        while old[count] == new[count]:
            count += 1
    return count
