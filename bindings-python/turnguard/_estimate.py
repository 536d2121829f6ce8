from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from . import _native
from ._errors import TurnGuardError, wrong_type

# Bytes go on the wire as base64, and core counts that without reading it.
_BYTES = "data:application/octet-stream;base64,"


def _as_on_the_wire(value: object) -> object:
    if isinstance(value, bytes | bytearray | memoryview):
        return _BYTES
    if isinstance(value, Mapping):
        return dict(value)
    # The SDKs' and frameworks' message objects are pydantic models or dataclasses.
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return str(value)


def estimate_tokens(request: object, *, model: str | None = None) -> int:
    """Estimates the tokens in text, messages, tool schemas or a whole request, in any shape.

    It goes by the family of `model`, and without one errs high. An image counts a flat figure.
    """
    if not isinstance(model, str | None):
        raise wrong_type("model", "a string", model)
    if request is None or isinstance(request, int | float | Iterator) or callable(request):
        raise wrong_type("request", "text, a list or an object", request)
    try:
        text = json.dumps(request, ensure_ascii=False, default=_as_on_the_wire)
    except Exception as why:
        raise TurnGuardError("invalid_argument", f"request must be JSON data: {why}") from why
    return _native.estimate_tokens(text, model or "")
