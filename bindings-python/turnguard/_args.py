"""A call's arguments as JSON text, which is how core takes them."""

from __future__ import annotations

import json
from collections.abc import Iterator

from . import _native
from ._data import as_data

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def args_json(args: object) -> str | None:
    """A string is the provider's raw text. `None` if `args` is cyclic, past a limit, or no data."""
    try:
        text = args if isinstance(args, str) else _encode(_plain(args, _values_left()))
    except Exception:
        return None
    # This writes a lone surrogate as JSON does.
    return str.encode(text, errors="backslashreplace").decode()


def _values_left() -> Iterator[int]:
    """Bounds the walk of a graph that shares its parts."""
    return iter(range(_native.MAX_ARG_VALUES))


def _plain(value: object, left: Iterator[int]) -> object:
    next(left)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        # Of a copy, because converting a member runs code that could change the dict.
        return {str(key): _plain(member, left) for key, member in dict(value).items()}
    if isinstance(value, list | tuple):
        return [_plain(item, left) for item in value]
    if isinstance(value, bytes):
        return {"\0bytes": value.decode("latin-1")}
    return _plain(as_data(value), left)
