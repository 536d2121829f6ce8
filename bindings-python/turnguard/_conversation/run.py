"""One run of an agent: its messages on their way to core, and each model call's tries."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from .. import _native
from .._data import json_text
from .._errors import ContextOverflowError
from .._provider_errors import error_json
from .._saved_output import aread_page, read_page
from .._types import Stop
from .model_settings import CapChange, ModelInfo
from .outline import Change, Part
from .ruling import Ruling
from .setup import Setup

M = TypeVar("M")
ReplyPart = Literal["text", "thinking", "call"]


class MessageFormat(Protocol[M]):
    def read(self, message: M, /) -> list[Part]: ...

    def identify(self, message: M, /) -> object:
        """Cheap, and equal for as long as the message reads the same, even if it is a copy."""

    def write(self, message: M, changes: Sequence[Change], /) -> M:
        """A copy with one change for each part that `read` gave. Some part stays."""

    def user_message(self, text: str, /) -> M: ...

    def error_result(self, *, id: str, name: str, text: str, is_free_text: bool) -> M: ...


@dataclass(frozen=True, slots=True)
class Attempt(Generic[M]):
    """What to send."""

    messages: list[M]
    stop: Stop | None
    """Set if this is the last step."""
    forbids_calls: bool
    cap: CapChange | None
    """`None` leaves it as the user set it."""


class Run(Generic[M]):
    """A new one that is given the same history makes the same requests, so it is never stored.

    A model call is `begin`, and then `next_request` and `on_reply` or `on_error` until they return
    a ruling.
    """

    def __init__(self, setup: Setup, format: MessageFormat[M]) -> None:
        self.setup, self._format = setup, format
        self.model = ModelInfo()
        self.attempt: Attempt[M] | None = None
        """The latest, until its reply or error has come."""
        self.response: Any = None
        """The framework's object for the latest reply that came."""
        self.ruling: Ruling | None = None
        self._call_ids: list[str] = []
        self._messages: Sequence[M] = ()
        self._held_by_server = 0
        self._has_streamed = False
        self.forget()

    def forget(self) -> None:
        """The next messages are those of another conversation."""
        self._native = _native.Run(self.setup.native)
        self._known: list[object] = []

    def begin(
        self,
        messages: Sequence[M],
        model: ModelInfo,
        *,
        system: object = None,
        tools: Sequence[object] = (),
        calls_stay_allowed: bool = False,
        held_by_server: int = 0,
    ) -> None:
        """The first `held_by_server` of `messages` are counted, but not sent."""
        known = list(map(self._format.identify, messages))
        unchanged = _common_start(self._known, known)
        parts = [[json_text(it) for it in self._format.read(m)] for m in messages[unchanged:]]
        request = {
            "model": model.name,
            "system": system,
            "tools": tools,
            "callsStayAllowed": calls_stay_allowed,
            "serverKeepsHistory": model.server_keeps_history,
            "serverClearsResults": model.server_clears_results,
        }
        self._native.begin(unchanged, parts, json_text(request), model.to_json())
        self._known, self._messages, self._held_by_server = known, messages, held_by_server
        self.model, self.response = model, None

    def next_request(self) -> Attempt[M]:
        return self._attempt(self.setup.config.finish(self._native.next_request()))

    async def anext_request(self) -> Attempt[M]:
        return self._attempt(await self.setup.config.afinish(self._native.next_request()))

    def allow_calls(self) -> None:
        """The model has turned out to have no way to forbid them."""
        self._native.allow_calls()

    def cap_for(self, model: ModelInfo) -> CapChange | None:
        """For another model that may get the same request, such as a fallback."""
        return self._cap(self._native.first_cap(model.to_json()), model)

    def on_delta(self, part: ReplyPart, piece: str, tool: str = "", call_id: str = "") -> bool:
        """Takes a piece of the streamed reply. True: hang up, and end it as if it hit its cap."""
        self._has_streamed |= bool(piece) and part != "thinking"
        hangs_up = self._native.on_delta(part, piece, tool, call_id)
        self._emit_events()
        return hangs_up

    def on_reply(self, response: Any, reply: Part, can_resend: bool | None = None) -> Ruling | None:
        """`None`: send again. By default that is possible until text or a call has streamed."""
        self.response, self._call_ids = response, [it["id"] for it in reply["calls"]]
        return self._follow(self._native.on_reply(json_text(reply), self._can(can_resend)))

    def on_error(self, error: Exception, can_resend: bool | None = None) -> Ruling | None:
        """Raises if nothing helps. A ruling is for `response`, the reply to an earlier try."""
        if self.attempt is None:
            raise error
        move = self._native.on_error(error_json(error), self._can(can_resend))
        ruling = self._follow(move)
        if move["action"] != "fail":
            return ruling
        overflow = move["overflow"] and ContextOverflowError(**move["overflow"])
        if overflow and (told := self.overflow_error(error, overflow)) is not error:
            raise told from error
        raise error

    def overflow_error(self, error: Exception, overflow: ContextOverflowError) -> Exception:
        """What tells the framework that only its own compaction can help."""
        return overflow

    def read_saved_output(self, args: object) -> str:
        page = self._native.read_saved_output(args)
        return read_page(self.setup.config, args) if page is None else page

    async def aread_saved_output(self, args: object) -> str:
        page = await asyncio.to_thread(self._native.read_saved_output, args)
        return await aread_page(self.setup.config, args) if page is None else page

    def _attempt(self, request: dict[str, Any]) -> Attempt[M]:
        self._emit_events()
        edits = {it["message"]: it for it in request["edits"]}
        sent: list[M] = []
        for at, message in list(enumerate(self._messages))[self._held_by_server :]:
            sent += self._edited(message, edits[at]) if at in edits else [message]
        stop = request["stop"] and Stop(**request["stop"])
        cap = self._cap(request["cap"], self.model)
        self.attempt = Attempt(sent, stop, request["forbids_calls"], cap)
        self.ruling, self._has_streamed = None, False
        return self.attempt

    def _edited(self, message: M, edit: dict[str, Any]) -> list[M]:
        kept = [] if edit["is_gone"] else [message]
        if kept and any(it["action"] != "keep" for it in edit["changes"]):
            kept = [self._format.write(message, edit["changes"])]
        results = (self._format.error_result(**it) for it in edit["added_results"])
        return [*kept, *results, *map(self._format.user_message, edit["notes"])]

    def _cap(self, change: dict[str, Any] | None, model: ModelInfo) -> CapChange | None:
        if change is not None:
            return CapChange(**change)
        # The settings may hold a higher cap beside the lowest one, which is all that core knows.
        return CapChange(model.cap_tokens) if model.cap_tokens and self.setup.sets_caps else None

    def _can(self, resend: bool | None) -> bool:
        return not self._has_streamed if resend is None else resend

    def _follow(self, move: dict[str, Any]) -> Ruling | None:
        self._emit_events()
        self.attempt = None
        if move["action"] == "deliver":
            self.ruling = Ruling(self._call_ids, move, self.setup.config.emit)
        return self.ruling

    def _emit_events(self) -> None:
        for event in self._native.take_events():
            self.setup.config.emit(event)


def _common_start(old: list[object], new: list[object]) -> int:
    count = 0
    # Comparing a tool's own objects may raise, as it does for arrays.
    with suppress(Exception):
        while old[count] == new[count]:
            count += 1
    return count
