"""Python objects as the data that a model would be sent."""

from __future__ import annotations

import dataclasses
import enum
import json
import reprlib
import sys
from collections.abc import Mapping, Set

# Their text is their whole value. Any other object's may be just its address.
_TEXTUAL_MODULES = frozenset({"datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid"})


def as_data(value: object) -> object:
    """One step toward JSON for a value that is not JSON. Raises `TypeError` if there is none."""
    if isinstance(value, Mapping):
        return dict(value)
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
    if type(value).__module__.partition(".")[0] in _TEXTUAL_MODULES:
        return str(value)
    raise TypeError(f"{type(value).__name__} is not data")


def _data_or_text(value: object) -> object:
    try:
        return as_data(value)
    except TypeError:
        return str(value)


def json_text(value: object) -> str:
    """`value` as compact JSON, as JavaScript writes it, or else as Python prints it."""
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_data_or_text)
    except Exception:
        # It is cyclic, too deep, or has keys that JSON lacks. `reprlib` survives all three.
        printer = reprlib.Repr()
        for limit in ("dict", "list", "tuple", "set", "string", "other"):
            setattr(printer, f"max{limit}", sys.maxsize)
        return describe(value, printer)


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
