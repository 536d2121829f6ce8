"""Carries out core's plan for one result."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from . import _native
from ._config import Config as Config
from ._data import BYTES, json_text
from ._errors import wrong_type
from ._native import Returned
from ._output import Output
from ._types import (
    Finalized,
    FinalizeOptions,
    Reminder,
    Saved,
    ToolCall,
    ToolResult,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

Plan = dict[str, Any]


def given_result(value: object) -> Returned:
    is_result = isinstance(value, dict) and "output" in value
    returned = Returned(value, is_result)
    if is_result or isinstance(value, (str, *BYTES)) or returned.output.is_whole_result:
        return returned
    raise wrong_type("result", 'a string or a dict with an "output"', value)


class Save:
    """One oversized output on its way to a file or a store."""

    def __init__(self, config: Config, call: ToolCall, returned: Returned, cut: object) -> None:
        args = call.get("args")
        origin = (
            call["name"],
            call.get("id") or "",
            args if isinstance(args, str) else json_text(args),
        )
        self._config = config
        self._returned = returned
        self._offload = _native.Offload(config.settings, origin, cut, config.store is not None)

    def run(self) -> Finalized:
        name = self._offload.write(self._returned.output.text)
        if name is not None:
            self._offload.stored(*self._config.call_store(name, self._returned.output.text))
        return self._finish()

    async def arun(self) -> Finalized:
        import asyncio  # Slow to import, and already loaded wherever this runs.

        name = await asyncio.to_thread(self._offload.write, self._returned.output.text)
        if name is not None:
            self._offload.stored(*await self._config.acall_store(name, self._returned.output.text))
        return self._finish()

    def _finish(self) -> Finalized:
        offloaded, event = self._offload.finish()
        self._config.emit(event)
        returned, preview = self._returned, offloaded["preview"]
        own_digest = returned.result.get("digest")
        return Finalized(
            result={**returned.result, "output": returned.output.replace_text(preview)},
            stop_turn=returned.stop_turn,
            saved=Saved(**offloaded["saved"]) if "saved" in offloaded else None,
            save_error=offloaded.get("save_error"),
            digest=own_digest if isinstance(own_digest, str) else returned.digest,
        )


def shorten(
    config: Config, call: ToolCall, returned: Returned | None, plan: Plan
) -> Finalized | Save:
    """The first half of a plan: the result without its reminder, as duplicates share it."""
    if returned is None:
        return Finalized({"output": plan.get("refusal", ""), "is_error": True})
    if "cut" in plan:
        return Save(config, call, returned, plan["cut"])
    if plan["clean"] and (shown := returned.output.cleaned()) is not None:
        return Finalized({**returned.result, "output": shown}, returned.stop_turn)
    return Finalized(returned.result, returned.stop_turn)


def conclude(config: Config, shortened: Finalized, plan: Plan) -> Finalized:
    """The second half: the reminder and the stop."""
    done = replace(shortened)
    for event in plan["events"]:
        config.emit(event)
    if "reminder" in plan:
        done.reminder = Reminder(**plan["reminder"])
    if plan["before"] or plan["after"]:
        output = Output(done.result["output"]).surround(plan["before"], plan["after"])
        done.result = {**done.result, "output": output}
    if plan["stop_turn"]:
        done.result = {**done.result, "stop_turn": True}
        done.stop_turn = True
    return done


def _begin(
    call: ToolCall, result: object, repeat_count: int, options: FinalizeOptions
) -> tuple[Config, Finalized | Save, Plan]:
    for name, value in (("tool_name", call["name"]), ("tool_call_id", call["id"])):
        if not isinstance(value, str):
            raise wrong_type(name, "a string", value)
    config = Config(options)
    returned = given_result(result)
    count = 1 if repeat_count is None else repeat_count
    plan = config.settings.plan_for_count(call["name"], call["id"], returned, count)
    return config, shorten(config, call, returned, plan), plan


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
    call: ToolCall = {"id": tool_call_id, "name": tool_name, "args": args}
    config, short, plan = _begin(call, result, repeat_count, options)
    return conclude(config, short.run() if isinstance(short, Save) else short, plan)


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
    call: ToolCall = {"id": tool_call_id, "name": tool_name, "args": args}
    config, short, plan = _begin(call, result, repeat_count, options)
    return conclude(config, await short.arun() if isinstance(short, Save) else short, plan)
