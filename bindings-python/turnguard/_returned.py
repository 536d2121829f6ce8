"""What a tool returned, read once and written for core."""

from __future__ import annotations

from typing import NamedTuple, cast

from . import _native
from ._data import BYTES, as_text, json_text
from ._errors import wrong_type
from ._types import ToolResult

_RESULT_FIELDS = frozenset(_native.RESULT_FIELDS)
_FLAGS = ("is_error", "isError", "stop_turn", "digest")


class Returned(NamedTuple):
    result: ToolResult
    sent: tuple[str, bool, str]
    """The fields of core's `SentResult`."""


def returned_by_tool(value: object) -> Returned:
    """From what `execute` returned: a result if it has an `output`, and otherwise the output."""
    is_result = (
        isinstance(value, dict)
        and "output" in value
        and (value["output"] is not None or _RESULT_FIELDS.issuperset(value))
    )
    return _read(cast(ToolResult, value) if is_result else {"output": value})


def given_by_caller(value: object) -> Returned:
    """From a caller's `result` argument."""
    if isinstance(value, dict) and "output" in value:
        return _read(cast(ToolResult, value))
    returned = _read({"output": value})
    text, is_json, _ = returned.sent
    if not is_json or _native.holds_parts(text):
        return returned
    raise wrong_type("result", 'a string or a dict with an "output"', value)


def _read(result: ToolResult) -> Returned:
    output = result["output"]
    fields = {name: it for name, it in result.items() if output is None or name in _FLAGS}
    is_json = not isinstance(output, (str, *BYTES))
    return Returned(result, (as_text(output), is_json, json_text(fields) if fields else ""))
