from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any

from . import _native
from ._args import args_json
from ._config import Config
from ._errors import require_string
from ._patch import patched
from ._returned import Returned, given_by_caller
from ._types import Finalized, FinalizeOptions, Reminder, Saved, ToolResult

if TYPE_CHECKING:
    from typing_extensions import Unpack


def conclude(config: Config, done: dict[str, Any], returns: Mapping[int, Returned]) -> Finalized:
    """Reports the events of core's `Finished`, and applies its patches."""
    for event in done["events"]:
        config.emit(event)
    refused: ToolResult = {"output": "", "is_error": True}
    result = refused if done["source"] is None else returns[done["source"]].result
    if done["patches"]:
        result = {**result, "output": reduce(patched, done["patches"], result["output"])}
    if done["stop_turn"] and result.get("stop_turn") is not True:
        result = {**result, "stop_turn": True}
    return Finalized(
        result=result,
        stop_turn=done["stop_turn"],
        reminder=Reminder(**done["reminder"]) if "reminder" in done else None,
        saved=Saved(**done["saved"]) if "saved" in done else None,
        save_error=done.get("save_error"),
        digest=done.get("digest"),
    )


def _start(
    config: Config, id: object, name: object, args: object, given: Returned, repeat_count: object
) -> _native.Task:
    call = require_string("tool_call_id", id), require_string("tool_name", name), args_json(args)
    count = 1 if repeat_count is None else repeat_count
    return _native.finalize_counted(config.settings, call, given.sent, count)


def finalize_tool_result(
    *,
    tool_name: str,
    tool_call_id: str,
    result: ToolResult | str,
    args: object = None,
    repeat_count: int = 1,
    **options: Unpack[FinalizeOptions],
) -> Finalized:
    """Saves and previews oversized output, then adds the reminder.

    For hosts that count repeats themselves. With `args`, the hint can page the original file, and
    a read of a saved file is not saved again.
    """
    config, given = Config(options), given_by_caller(result)
    task = _start(config, tool_call_id, tool_name, args, given, repeat_count)
    return conclude(config, config.finish(task), {0: given})


async def afinalize_tool_result(
    *,
    tool_name: str,
    tool_call_id: str,
    result: ToolResult | str,
    args: object = None,
    repeat_count: int = 1,
    **options: Unpack[FinalizeOptions],
) -> Finalized:
    """`finalize_tool_result` for asyncio: it writes on a thread, and awaits an async `store`."""
    config, given = Config(options), given_by_caller(result)
    task = _start(config, tool_call_id, tool_name, args, given, repeat_count)
    return conclude(config, await config.afinish(task), {0: given})
