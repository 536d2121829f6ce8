from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from . import _native

ProviderErrorKind = Literal[
    "prompt_too_long",
    "cap_exceeds_window",
    "cap_exceeds_model_limit",
    "cap_field_unsupported",
    "cap_too_small",
    "other",
]


class ProviderErrorVerdict(NamedTuple):
    """What an error means, with the figures that it gave."""

    kind: ProviderErrorKind
    action: Literal["compact", "retry", "none"]
    """`retry` means the same prompt with a lower cap, no cap, or the other field name."""
    window: int | None = None
    prompt_tokens: int | None = None
    """Tools included."""
    prompt_is_lower_bound: bool | None = None
    """Set with `prompt_tokens`: whether the server stopped counting there."""
    output_limit: int | None = None
    """The largest cap that the model accepts."""


def _field(value: object, name: str) -> object:
    # A property that raises must not hide the other fields.
    with suppress(Exception):
        if isinstance(value, Mapping):
            return value.get(name)
        found = getattr(value, name, None)
        if found is None and isinstance(value, BaseException):
            if name == "message":
                return str(value)
            if name == "cause":
                return value.__cause__
        return found
    return None


def error_json(error: object) -> str:
    """The fields of `error` that core reads."""
    # Holds the objects too, so that no id is reused.
    seen: dict[int, object] = {}
    values_left = _native.ERROR_VALUES

    def copy(value: object, depth: int) -> object:
        nonlocal values_left
        if value is None or depth == 0 or values_left == 0 or id(value) in seen:
            return None
        values_left -= 1
        if isinstance(value, str) or (isinstance(value, int) and value.bit_length() < 64):
            return value
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        seen[id(value)] = value
        if isinstance(value, list | tuple):
            return [copy(item, depth - 1) for item in value[:values_left]]
        return {name: copy(_field(value, name), depth - 1) for name in _native.ERROR_FIELDS}

    return json.dumps(copy(error, _native.ERROR_DEPTH), ensure_ascii=False)


def classify_provider_error(error: object, *, cap: int | None = None) -> ProviderErrorVerdict:
    """Says whether `error` is a full context, a wrong cap or something else.

    `error` is a string, a dict such as a JSON body, or what a provider's SDK raises. `cap` is the
    cap that the request carried, or 0 for none; it settles ambiguous messages.
    """
    return ProviderErrorVerdict(**_native.classify_provider_error(error_json(error), {"cap": cap}))
