"""Reads and rewrites the text of an output, by following the paths that core gives."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Mapping
from typing import Any

from . import _native
from ._data import BYTES, as_text, attributes, json_text, well_formed

Path = list[Any]

_FIELDS = frozenset(_native.OUTLINE_FIELDS)


class Output:
    """A string, bytes, data, or content parts, which may be dicts, objects or Pydantic models."""

    __slots__ = ("_map", "_root", "is_error", "media", "text")

    def __init__(self, output: object) -> None:
        self._root: Any = output
        self._map: dict[str, Any] | None = None
        self.is_error: bool | None = None
        self.media: list[object] = []
        if not isinstance(output, str):
            self._map, self.is_error = _native.map_output(_outline(output, ()))
        if self._map is None:
            self.text = as_text(output)
            return
        if self._map["is_lone_part"]:
            self._root = [output]
        pieces = self._map["texts"]
        self.text = "".join(it["lead"] + as_text(self._follow(it["path"])) for it in pieces)
        self.media = [self._follow(path) for path in self._map["media"]]

    @property
    def is_whole_result(self) -> bool:
        """Whether it is a result of another's making, such as MCP's."""
        return self._map is not None and not isinstance(self._root, list | tuple)

    def media_text(self) -> str:
        """Stands for media that cannot be hashed as it is."""
        return json_text(self.media)

    def replace_text(self, text: str) -> object:
        if self._map is None:
            return text
        draft = _Draft(self._root)
        for path in reversed(self._map["dropped"]):
            draft.remove(path)
        draft.write(self._map["start"], lambda _: text)
        return draft.value

    def surround(self, before: str, after: str) -> object:
        if self._map is None:
            return well_formed(before + self.text + after)
        draft = _Draft(self._root)
        if after:
            draft.write(self._map["end"], lambda own: well_formed(own + after))
        if before:
            draft.write(self._map["start"], lambda own: well_formed(before + own))
        return draft.value

    def cleaned(self) -> object:
        """The output as `clean_output` shows it, or `None` if that is no different."""
        draft = _Draft(self._root)
        for path in [it["path"] for it in self._map["texts"]] if self._map else [[]]:
            own = self._follow(path)
            if (text := _native.clean(as_text(own))) is not None:
                draft.set(path, text if isinstance(own, (str, *BYTES)) else _parsed(text))
        if draft.value is self._root:
            return None
        return draft.value[0] if self._map and self._map["is_lone_part"] else draft.value

    def _follow(self, path: Path) -> Any:
        value = self._root
        for step in path:
            value = _get(value, step)
        return value


class _Draft:
    """Edits a copy of an output. Each list or object on the way to an edit is copied once."""

    def __init__(self, root: object) -> None:
        self._holder: list[Any] = [root]
        self._copies: dict[int, object] = {}

    @property
    def value(self) -> Any:
        return self._holder[0]

    def set(self, path: Path, value: object) -> None:
        _put(*self._open(path), value)

    def remove(self, path: Path) -> None:
        holder, last = self._open(path)
        if isinstance(holder, list | dict):
            del holder[last]
        else:
            _put(holder, last, None)

    def write(self, place: dict[str, Any], edit: Callable[[str], str]) -> None:
        holder, last = self._open(place["path"])
        if place["part"] is None:
            _put(holder, last, edit(_get(holder, last)))
        else:
            part = {**place["part"], "text": edit("")}
            holder.insert(last, _as_part_of(self.value, place["path"][0], part))

    def _open(self, path: Path) -> tuple[Any, Any]:
        holder: Any = self._holder
        last = 0
        for step in path:
            inner = _get(holder, last)
            if id(inner) not in self._copies:
                inner = _copy(inner)
                self._copies[id(inner)] = inner
                _put(holder, last, inner)
            holder, last = inner, step
        return holder, last


def _fields(value: object) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    extra = getattr(value, "__pydantic_extra__", None)
    return {**attributes(value), **(extra if isinstance(extra, dict) else {})}


def _get(holder: Any, step: int | str) -> Any:
    return holder[step] if isinstance(step, int) else _fields(holder)[step]


def _put(holder: Any, step: Any, value: object) -> None:
    if isinstance(holder, list | dict):
        holder[step] = value
    elif step in (extra := getattr(holder, "__pydantic_extra__", None) or {}):
        extra[step] = value
    else:
        # The copy is ours, even if its class is frozen.
        object.__setattr__(holder, step, value)


def _copy(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(value)
    return dict(value) if isinstance(value, Mapping) else copy.copy(value)


def _as_part_of(envelope: Any, field: str, part: dict[str, Any]) -> object:
    """`part` in the class that a Pydantic `envelope` has for it."""
    try:
        return getattr(type(envelope).model_validate({field: [part]}), field)[0]
    except (AttributeError, ValueError):
        return part


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _outline(value: object, holders: tuple[int, ...], name: str | None = None) -> object:
    """The shape of a value, which is all that core needs, without its text or its image data."""
    if isinstance(value, str):
        return value if name in _native.OUTLINE_WORDS else ""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return 0
    is_read = (name is None or name in _FIELDS) and len(holders) < _native.OUTLINE_DEPTH
    if not is_read or id(value) in holders:
        return {}
    within = (*holders, id(value))
    if isinstance(value, list | tuple):
        return [_outline(item, within) for item in value]
    fields = _fields(value)
    if _FIELDS.isdisjoint(fields) or not all(isinstance(key, str) for key in fields):
        return {}
    return {key: _outline(field, within, key) for key, field in fields.items()}
