"""Applies core's changes to the caller's own objects. See `core/src/content/patch.rs`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any

from ._data import as_data, as_text, well_formed

Patch = Mapping[str, Any]
ToData = Callable[[Any], Any] | None


def patched(given: Any, patch: Patch, to_data: ToData = None) -> Any:
    """A changed copy, which shares with `given` whatever did not change.

    A changed object keeps its class, unless there is a `to_data` to make a dict or a list of it.
    """
    change = _in_list if "before" in patch or "after" in patch else _changed
    return change(given, patch, to_data)


def _in_list(given: Any, patch: Patch, to_data: ToData) -> list[Any]:
    own = [] if patch.get("gone") else [_changed(given, patch, to_data)]
    return [*patch.get("before", ()), *own, *patch.get("after", ())]


def _changed(given: Any, patch: Patch, to_data: ToData) -> Any:
    if "value" in patch:
        return patch["value"]
    if around := patch.get("around"):
        return well_formed(as_text(given).join(around))
    if not (within := patch.get("within")):
        return given
    if not isinstance(given, Mapping | list | tuple | None):
        if to_data is None and all(hasattr(given, name) for name in within):
            return _changed_object(given, within)
        # Core read the value's JSON, so that is what the keys lead through.
        given = (to_data or _data_of)(given)
    if isinstance(given, list | tuple):
        lists = (_in_list(item, within.get(str(at), {}), to_data) for at, item in enumerate(given))
        return [item for items in lists for item in items]
    fields = dict(given or {})
    for key, change in within.items():
        if change.get("gone"):
            fields.pop(key, None)
        else:
            fields[key] = _changed(fields.get(key), change, to_data)
    return fields


def _data_of(given: object) -> object:
    try:
        return as_data(given)
    except TypeError:
        return vars(given)


def _changed_object(given: Any, within: Mapping[str, Patch]) -> Any:
    changed = copy.copy(given)
    extra = getattr(changed, "__pydantic_extra__", None) or {}
    for name, change in within.items():
        own = getattr(given, name)
        value = None if change.get("gone") else _changed(own, change, None)
        if isinstance(own, list | tuple) and isinstance(value, list):
            value = _as_parts_of(given, name, value)
        if name in extra:
            extra[name] = value
        else:
            # The copy is ours, even if its class is frozen.
            object.__setattr__(changed, name, value)
    return changed


def _as_parts_of(holder: Any, field: str, parts: list[Any]) -> list[Any]:
    """`parts`, with each new one in the class that a Pydantic `holder` has for it."""
    try:
        return list(getattr(type(holder).model_validate({field: parts}), field))
    except (AttributeError, ValueError):
        return parts
