"""Prepares a request's body, and what the HTTP clients share with that."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, cast

from . import _native
from ._config import Config
from ._data import as_data, describe
from ._errors import TurnGuardError, wrong_type
from ._types import TurnGuardEvent, TurnGuardOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

RequestFormat = Literal["chat", "responses", "anthropic", "gemini"]


class WireOptions(TurnGuardOptions, total=False):
    format: RequestFormat | None
    """Overrides what the body's shape, or its route, suggests."""


@dataclass(frozen=True, slots=True)
class PreparedRequest:
    body: dict[str, Any]
    """To send. It shares with the given body whatever did not change."""
    stop_turn: bool
    """The turn has been stopped, so this is its last step."""
    events: list[TurnGuardEvent]
    """What happened, over the whole history. `on_event` hears only what is new in this request."""


class WireGuard:
    """Options that core has checked, and what servers have taught it."""

    def __init__(self, options: WireOptions) -> None:
        self.config = Config({name: it for name, it in options.items() if name != "format"})
        plain = {**options, "store": None, "on_event": None}
        self.native = _native.WireGuard(plain, self.config.store is not None)

    def complete(self, work: _native.Preparation | _native.Exchange) -> Any:
        """Advances until core has nothing left for the caller's store."""
        progress = work.advance([])
        while isinstance(progress, list):
            stored = [(it["name"], *self.config.call_store(**it)) for it in progress]
            progress = work.advance(stored)
        return progress

    async def acomplete(self, work: _native.Preparation | _native.Exchange) -> Any:
        import asyncio  # Slow to import, and already loaded wherever this runs.

        progress = await asyncio.to_thread(work.advance, [])
        while isinstance(progress, list):
            stored = [(it["name"], *await self.config.acall_store(**it)) for it in progress]
            progress = await asyncio.to_thread(work.advance, stored)
        return progress


def prepare_request(body: Mapping[str, Any], **options: Unpack[WireOptions]) -> PreparedRequest:
    """Gives a model's request its previews, its reminders and its last step, and clears old results
    to fit a window.

    Keep the tools' own outputs in your history, and prepare it anew for each request. The history
    may hold an SDK's message objects.
    """
    guard = WireGuard(options)
    return _prepared(guard, body, guard.complete(guard.native.prepare(_body_json(body))))


async def aprepare_request(
    body: Mapping[str, Any], **options: Unpack[WireOptions]
) -> PreparedRequest:
    """`prepare_request` for asyncio: it works on a thread, and awaits an async `store`."""
    guard = WireGuard(options)
    return _prepared(guard, body, await guard.acomplete(guard.native.prepare(_body_json(body))))


def _prepared(guard: WireGuard, body: object, changes: dict[str, Any]) -> PreparedRequest:
    for event in changes["events"][changes["first_new_event"] :]:
        guard.config.emit(event)
    events = [TurnGuardEvent(**event) for event in changes["events"]]
    return PreparedRequest(_patched(body, changes["patch"]), changes["stop_turn"], events)


def _body_json(body: object) -> str:
    if not isinstance(body, Mapping):
        raise wrong_type("body", "a dict", body)
    try:
        return json.dumps(body, separators=(",", ":"), allow_nan=False, default=_as_json)
    except (TypeError, ValueError, RecursionError) as error:
        message = f"body must be JSON data: {describe(error)}"
        raise TurnGuardError("invalid_argument", message) from error


def _as_json(value: object) -> object:
    """One step toward JSON, which leaves an SDK's objects below it as they are."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if hasattr(type(value), "model_fields"):
        return {name: it for name, it in cast(Iterable[Any], value) if it is not None}
    try:
        return as_data(value)
    except TypeError:
        # A function given as a tool, say. Its address would differ between processes.
        return getattr(value, "__name__", type(value).__name__)


def _patched(given: Any, patch: dict[str, Any]) -> Any:
    if "value" in patch:
        return patch["value"]
    if "within" not in patch:
        return given
    if isinstance(given, list | tuple):
        items = []
        for index, item in enumerate(given):
            change = patch["within"].get(str(index), {})
            items += [] if change.get("gone") else [_patched(item, change)]
            items += change.get("after", [])
        return items
    fields = {} if given is None else cast(dict[str, Any], _as_json(given))
    for key, change in patch["within"].items():
        if change.get("gone"):
            fields.pop(key, None)
        else:
            fields[key] = _patched(fields.get(key), change)
    return fields
