"""Reads and rewrites the text of an output: a string, content parts, or data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import _native
from ._data import json_text, well_formed

# A dict, or a Pydantic model such as MCP's `TextContent`.
Part = Any


class Parts:
    """A list of content parts, and where its text is."""

    def __init__(self, parts: Sequence[Part], texts: dict[int, bool], text_type: str) -> None:
        self._parts = parts
        self._in_resource = texts
        self._text_type = text_type

    @classmethod
    def of(cls, output: object) -> Parts | None:
        if not isinstance(output, list | tuple):
            return None
        layout = _native.layout_of([_outline(item) for item in output])
        return cls(output, dict(layout[0]), layout[1]) if layout else None

    def text(self) -> str:
        return "".join(map(self._text_at, self._in_resource))

    def media(self) -> list[Part] | None:
        return [p for index, p in enumerate(self._parts) if index not in self._in_resource] or None

    def replace_text(self, text: str) -> list[Part]:
        first = next(iter(self._in_resource))
        parts = enumerate(self._with_text(first, text))
        return [part for index, part in parts if index == first or index not in self._in_resource]

    def surround(self, before: str, after: str) -> list[Part]:
        joined = len(self._parts) - 1 if after else next(iter(self._in_resource), -1)
        if joined in self._in_resource:
            return self._with_text(joined, well_formed(before + self._text_at(joined) + after))
        added = {"type": self._text_type, "text": before + after}
        return [*self._parts, added] if after else [added, *self._parts]

    def _text_at(self, index: int) -> str:
        part = _fields(self._parts[index])
        text: str = (_fields(part["resource"]) if self._in_resource[index] else part)["text"]
        return text

    def _with_text(self, index: int, text: str) -> list[Part]:
        parts = list(self._parts)
        part = parts[index]
        if self._in_resource[index]:
            parts[index] = _edited(part, resource=_edited(_fields(part)["resource"], text=text))
        else:
            parts[index] = _edited(part, text=text)
        return parts


def _fields(item: object) -> dict[Any, Any]:
    if isinstance(item, dict):
        return item
    return vars(item) if hasattr(type(item), "model_copy") else {}


def _edited(part: Part, **fields: object) -> Part:
    return {**part, **fields} if isinstance(part, dict) else part.model_copy(update=fields)


def _outline(item: object) -> dict[str, object] | None:
    """The shape of an item, which is all that core needs, without its text or its image data."""
    fields = _fields(item)
    if not isinstance(fields.get("type"), str):
        return None
    outline: dict[str, object] = {k: _blank(v) for k, v in fields.items() if isinstance(k, str)}
    if resource := _fields(fields.get("resource")):
        outline["resource"] = {"text": _blank(resource.get("text"))}
    return {**outline, "type": fields["type"]}


def _blank(value: object) -> str | int:
    return "" if isinstance(value, str) else 0


def measure(output: object) -> tuple[str, Parts | None]:
    if isinstance(output, str):
        # The native side calls `str`'s own methods, which a subclass could have replaced.
        return str.__str__(output), None
    if isinstance(output, bytes):
        return output.decode(errors="backslashreplace"), None
    parts = Parts.of(output)
    return (parts.text() if parts else json_text(output)), parts


def surround(output: object, before: str, after: str) -> str | list[Part]:
    text, parts = measure(output)
    return parts.surround(before, after) if parts else well_formed(before + text + after)
