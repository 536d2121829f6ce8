"""An adapter's options, checked once."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from .. import _native
from .._cap import CapOptions
from .._caps import Caps
from .._config import Config
from .._data import json_text
from .._types import TurnGuardOptions
from .outline import Part, reply
from .step import Step

METADATA_KEY = "turnguard"
"""Where a framework's message holds what the guard knows of it."""


class AdapterOptions(TurnGuardOptions, total=False):
    cap: CapOptions | None
    """`CapGuard`'s options. Without them, the completion cap is left alone."""


class Setup:
    """It holds nothing of any run."""

    def __init__(self, given: AdapterOptions) -> None:
        options: dict[str, Any] = {name: it for name, it in given.items() if name != "cap"}
        self.config = Config(options)
        plain = {**options, "store": None, "on_event": None}
        self.native = _native.Setup(plain, self.config.store is not None)
        self.caps = None if (cap := given.get("cap")) is None else Caps(cap, self.config)
        self.needs_size = bool(given.get("cap") or given.get("max_context_tokens"))

    def adds_reader_to(self, tool_names: Iterable[str]) -> bool:
        return self.native.adds_reader_to(list(tool_names))

    def read_saved_output(self, args: object) -> str:
        return self.native.read_saved_output(args)

    def cut_off(self, call: Part) -> Step:
        """For a call that the cap cut, whose `Step` was lost in a pause."""
        ruling = _native.Conversation(self.native).after_reply(
            json_text(reply("", [call | {"cutOff": True}]))
        )
        return Step([call["id"]], ruling, self.config.emit)

    def request(self, native: _native.Conversation) -> dict[str, Any]:
        """Core's next request, once the store has what it points to."""
        while isinstance(request := native.before_request(), list):
            for it in request:
                native.stored(it["name"], *self.config.call_store(**it))
        return request

    async def arequest(
        self, native: _native.Conversation, catch_up: Callable[[], None]
    ) -> dict[str, Any]:
        """`request` for asyncio. Reading and saving are left to a thread."""

        def begin() -> dict[str, Any] | list[dict[str, str]]:
            catch_up()
            return native.before_request()

        async def store(name: str, text: str) -> None:
            native.stored(name, *await self.config.acall_store(name, text))

        request = await asyncio.to_thread(begin)
        while isinstance(request, list):
            await asyncio.gather(*(store(**it) for it in request))
            request = await asyncio.to_thread(native.before_request)
        return request
