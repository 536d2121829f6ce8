"""An adapter's options, and the guards that are made from them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from .._cap import CapOptions
from .._finalize import afinalize_tool_result, finalize_tool_result
from .._guard import TurnGuard
from .._saved_output import SAVED_OUTPUT_TOOL, run_saved_output_tool
from .._types import Finalized, ToolCall, ToolResult, TurnGuardOptions
from .caps import Caps
from .replay import Outcome, Replay, Replayed
from .step import Step

METADATA_KEY = "turnguard"


class AdapterOptions(TurnGuardOptions, total=False):
    cap: CapOptions | None
    """`CapGuard`'s options. Without them, the completion cap is left alone."""


class Adapter:
    """One adapter's options, checked once. It holds nothing of any turn."""

    def __init__(self, given: AdapterOptions) -> None:
        options: dict[str, Any] = dict(given)
        cap = options.pop("cap", None)
        TurnGuard(**options)
        self.caps = None if cap is None else Caps(cap)
        reader = SAVED_OUTPUT_TOOL
        # The built-in reader reads files, and a store keeps its text elsewhere.
        wants_reader = options.get("read_tool") in (None, reader.read_tool)
        self.has_reader = wants_reader and options.get("store") is None
        if self.has_reader:
            options["read_tool"] = reader.read_tool
            options["tools"] = {reader.name: {"read_only": True}, **(options.get("tools") or {})}
        self._options = {**options, "concurrent": None}

    def adds_reader_to(self, tool_names: Collection[str]) -> bool:
        """Without tools there is no output to page, and a user's tool keeps its name."""
        return self.has_reader and bool(tool_names) and SAVED_OUTPUT_TOOL.name not in tool_names

    def read(self, args: object) -> str:
        return run_saved_output_tool(args, **self._options)

    def plan(self, snapshot: str | None, calls: Sequence[ToolCall]) -> Step:
        return Step(self._guard(snapshot, on_event=None, reminder_placement="separate"), calls)

    def shorten(self, call: ToolCall, result: ToolResult) -> Finalized:
        return finalize_tool_result(**self._arrival(call, result))

    async def ashorten(self, call: ToolCall, result: ToolResult) -> Finalized:
        return await afinalize_tool_result(**self._arrival(call, result))

    def replay(self, snapshot: str | None, outcomes: Sequence[Outcome]) -> Replayed:
        replay, guard = self._begin_replay(snapshot, outcomes)
        return replay.conclude(guard, guard.run_step(replay.calls, replay.execute))

    async def areplay(
        self, snapshot: str | None, outcomes: Sequence[Outcome], *, quiet: bool = False
    ) -> Replayed:
        overrides = {"on_event": None} if quiet else {}
        replay, guard = self._begin_replay(snapshot, outcomes, **overrides)
        return replay.conclude(guard, await guard.arun_step(replay.calls, replay.execute))

    def _begin_replay(
        self, snapshot: str | None, outcomes: Sequence[Outcome], **overrides: Any
    ) -> tuple[Replay, TurnGuard]:
        if not any(it.was_refused for it in outcomes):
            # The calls ran, as they do after a pause, so their results must count.
            overrides["refuse_repeats"] = None
        is_separate = self._options.get("reminder_placement") == "separate"
        return Replay(outcomes, separate_reminder=is_separate), self._guard(snapshot, **overrides)

    def _guard(self, snapshot: str | None, **overrides: Any) -> TurnGuard:
        options = {**self._options, **overrides}
        return TurnGuard.restore(snapshot, **options) if snapshot else TurnGuard(**options)

    def _arrival(self, call: ToolCall, result: ToolResult) -> dict[str, Any]:
        origin = {"tool_name": call["name"], "tool_call_id": call["id"], "args": call["args"]}
        return {**self._options, **origin, "result": result}
