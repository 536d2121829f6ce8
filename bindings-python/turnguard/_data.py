"""Python objects as the data that a model would be sent."""

from __future__ import annotations

import dataclasses
import enum
import json
import reprlib
import sys
from collections.abc import Collection, Mapping, Set
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

# Their text is their whole value. Any other object's may be just its address.
_TEXTUAL_MODULES = frozenset({"datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid"})

BYTES = (bytes, bytearray, memoryview)
_SCALARS = (str, int, float, type(None))


def as_data(value: object) -> object:
    """One step toward JSON for a value that is not JSON. Raises `TypeError` if there is none."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if callable(dump := getattr(value, "model_dump", None)):
        return dump()
    package = type(value).__module__.partition(".")[0]
    if package in _TEXTUAL_MODULES:
        return str(value)
    # Arrays and tables print only their corners.
    if package == "pandas" and callable(pairs := getattr(value, "items", None)):
        return [[label, item] for label, item in pairs()]
    for method in ("tolist", "to_dicts", "to_pylist", "to_list"):
        if callable(convert := getattr(value, method, None)):
            return convert()
    if isinstance(value, Collection) and not isinstance(value, range):
        return list(value)
    raise TypeError(f"{type(value).__name__} is not data")


def _data_or_text(value: object) -> object:
    if isinstance(value, BYTES):
        return as_text(value)
    try:
        return as_data(value)
    except TypeError:
        kind = type(value)
        held = attributes(value)
        prints_address = kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__
        may_be_content = "type" in held or "content" in held
        return held if held and (prints_address or may_be_content) else str(value)


def attributes(value: object) -> dict[str, object]:
    """The public attributes that an object holds itself."""
    slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()))
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    held.update(getattr(value, "__dict__", ()))
    return {name: field for name, field in held.items() if not name.startswith("_")}


def as_text(value: object) -> str:
    """A string or bytes as they are, and anything else as its JSON text."""
    if isinstance(value, str):
        # The native side calls `str`'s own methods, which a subclass could have replaced.
        return str.__str__(value)
    if isinstance(value, BYTES):
        return bytes(value).decode(errors="backslashreplace")
    return json_text(value)


def json_text(value: object) -> str:
    """`value` as compact JSON, as JavaScript writes it, or else as Python prints it."""
    dumps = partial(json.dumps, ensure_ascii=False, separators=(",", ":"), default=_data_or_text)
    with suppress(Exception):
        return dumps(value)
    with suppress(Exception):
        return dumps(_with_json_keys(value, ()))
    # It is cyclic or too deep, which `reprlib` survives.
    printer = reprlib.Repr()
    for limit in ("dict", "list", "tuple", "set", "string", "other"):
        setattr(printer, f"max{limit}", sys.maxsize)
    return describe(value, printer)


def _with_json_keys(value: object, holders: tuple[int, ...]) -> object:
    """`value` with keys such as dates as text. A dict in which two would be one becomes pairs."""
    if isinstance(value, _SCALARS):
        return value
    if id(value) in holders:
        raise ValueError("it is cyclic")
    convert = partial(_with_json_keys, holders=(*holders, id(value)))
    if isinstance(value, list | tuple):
        return list(map(convert, value))
    if not isinstance(value, dict):
        return convert(_data_or_text(value))
    pairs = [(convert(key), convert(item)) for key, item in value.items()]
    fields = {key if isinstance(key, _SCALARS) else json_text(key): item for key, item in pairs}
    return fields if len(fields) == len(pairs) else pairs


def describe(value: object, printer: reprlib.Repr | None = None) -> str:
    """Even printing can raise."""
    try:
        return printer.repr(value) if printer else f"{type(value).__name__}: {value}"
    except Exception:
        return f"a {type(value).__name__} that cannot be printed"


def well_formed(text: str) -> str:
    """`text` with U+FFFD for each lone surrogate."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
