"""Prepares a request's body, and what the HTTP clients share with that."""

from __future__ import annotations

import base64
import json
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from inspect import ismethod
from typing import TYPE_CHECKING, Any, Literal, cast

from . import _native
from ._config import Config
from ._data import as_data, describe
from ._errors import TurnGuardError, wrong_type
from ._patch import patched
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


# The first guard that was given each `store`, which knows what that store holds. A bound method is
# a new object each time that it is named, so the key is the id of its object, and its function's.
_first_guards: dict[tuple[int, int], _native.WireGuard] = {}


class WireGuard:
    """Options that core has checked, and what is known of the servers."""

    def __init__(self, options: WireOptions) -> None:
        self.config = Config({name: it for name, it in options.items() if name != "format"})
        store = self.config.store
        owner, function = (store.__self__, store.__func__) if ismethod(store) else (store, None)
        key = (id(owner), id(function))
        first = _first_guards.get(key)
        self.native = _native.WireGuard(self.config.settings, options.get("format"), first)
        if store is not None and first is None:
            with suppress(TypeError):  # Nothing would tell us when such an object's id is reused.
                weakref.finalize(owner, _first_guards.pop, key, None)
                _first_guards[key] = self.native


def prepare_request(body: Mapping[str, Any], **options: Unpack[WireOptions]) -> PreparedRequest:
    """Gives a model's request its previews, its reminders and its last step, and clears old results
    to fit a window.

    Keep the tools' own outputs in your history, and prepare it anew for each request. The history
    may hold an SDK's message objects.
    """
    guard = WireGuard(options)
    return _prepared(guard, body, guard.config.finish(guard.native.prepare(body_json(body))))


async def aprepare_request(
    body: Mapping[str, Any], **options: Unpack[WireOptions]
) -> PreparedRequest:
    """`prepare_request` for asyncio: it works on a thread, and awaits an async `store`."""
    guard = WireGuard(options)
    return _prepared(guard, body, await guard.config.afinish(guard.native.prepare(body_json(body))))


def _prepared(guard: WireGuard, body: object, changes: dict[str, Any]) -> PreparedRequest:
    for event in changes["events"][changes["first_new_event"] :]:
        guard.config.emit(event)
    events = [TurnGuardEvent(**event) for event in changes["events"]]
    return PreparedRequest(patched(body, changes["patch"], _as_json), changes["stop_turn"], events)


def body_json(body: object) -> str:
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
