"""One run's view of its history.

The SDK has no place for an extension's state, and validates, screens and may return a tool's
output after the tool is done. So the history keeps each output as it was, the edits are made to
each request, and a resumed run finds its counts by going through the history again.

The SDK keeps one call and one output for each id. It skips a call whose id the run has already
answered, and adds nothing to the history. Such a call counts as a repeat with the earlier output.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from agents import ModelProvider, ModelResponse

from .._adapter import Adapter, Outcome, Step, pair
from .._types import ToolCall

Item = Any


class Turn:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.stopped = False
        self.step: Step | None = None
        self.used_tokens = 0
        self.provider: ModelProvider | None = None
        """The run's, known once a tool has been called."""
        self._snapshot: str | None = None
        self._has_begun = False
        self._calls: dict[str, Item] = {}
        """Those of the last response, by id."""
        self._outputs: dict[str, Item] = {}
        """Those of this run, by id."""
        self._counted: set[str] = set()
        self._edits: dict[str, tuple[object, object]] = {}
        self._reminders: dict[str, str] = {}

    def open_step(self, response: ModelResponse) -> None:
        self._calls = _by_id(response.to_input_items(), "function_call")
        self._counted -= self._calls.keys()
        self.step = self.adapter.plan(self._snapshot, [_call(it) for it in self._calls.values()])
        self.used_tokens = response.usage.total_tokens

    def add_output(self, item: Item) -> None:
        self._outputs |= _by_id([item], "function_call_output")

    async def close_step(self) -> None:
        """Counts the step if all of it is known, since tools are chosen before the input is."""
        if self._calls.keys() <= self._outputs.keys():
            await self._count_last_response(quiet=False)

    async def edit(self, items: Sequence[Item]) -> list[Item]:
        """A request's input as the model is to get it."""
        outputs = _by_id(items, "function_call_output")
        self._outputs |= {it: outputs[it] for it in self._calls if it in outputs}
        # Other outputs that are new come from an agent that took over, and has reported this step.
        was_handed_off = bool(outputs.keys() - self._calls.keys() - self._counted)
        await self._count_last_response(quiet=was_handed_off)
        steps = list(_steps(items))
        for step in steps:
            if step is not None:
                # Earlier steps were reported by the run or the agent that they belong to.
                await self._count(*step, quiet=step is not steps[-1])
            elif not self._has_begun:
                self._snapshot, self.stopped = None, False
        self._has_begun = True
        return list(self._edited(items))

    async def _count_last_response(self, *, quiet: bool) -> None:
        outputs = [self._outputs[it] for it in self._calls if it in self._outputs]
        await self._count([*self._calls.values()], outputs, quiet=quiet)

    async def _count(self, calls: list[Item], outputs: list[Item], *, quiet: bool) -> None:
        new = [(it["call_id"], it) for it in outputs if it["call_id"] not in self._counted]
        pairs = pair(map(_call, calls), new)
        if not pairs:
            return
        is_live = pairs[0][0]["id"] in self._calls
        step = self.step if self.step and is_live else self._step_as_it_went(pairs)
        outcomes = [
            Outcome(call, {"output": item["output"]}, step.notes[call["id"]])
            for call, item in pairs
        ]
        if self.stopped and not any(it.was_refused for it in outcomes):
            # The calls ran after all, as in a history from before the guard, and may need saving.
            replayed = await self.adapter.areplay(None, outcomes, quiet=quiet)
        else:
            replayed = await self.adapter.areplay(self._snapshot, outcomes, quiet=quiet)
            self._snapshot, self.stopped = replayed.snapshot, replayed.stopped
        for call, _ in pairs:
            self._counted.add(call["id"])
            self._edits.pop(call["id"], None)
            self._reminders.pop(call["id"], None)
        for index, done in replayed.edits.items():
            call, item = pairs[index]
            self._edits[call["id"]] = (item["output"], done.result["output"])
        if replayed.reminder:
            self._reminders[pairs[-1][0]["id"]] = replayed.reminder

    def _step_as_it_went(self, pairs: list[tuple[ToolCall, Item]]) -> Step:
        """In the history, a call that was refused is known by its output."""
        step = self.adapter.plan(self._snapshot, [call for call, _ in pairs])
        for call, item in pairs:
            if step.refuse(call["id"]) != item["output"]:
                step.notes.pop(call["id"], None)
        return step

    def _edited(self, items: Sequence[Item]) -> Iterator[Item]:
        reminders: list[Item] = []
        for item in items:
            if not _is(item, "function_call_output"):
                yield from reminders
                reminders.clear()
                yield item
                continue
            own, edited = self._edits.get(item["call_id"], (None, None))
            # An output that the user's input filter has changed stays as the filter wants it.
            yield {**item, "output": edited} if item["output"] == own else item
            if reminder := self._reminders.get(item["call_id"]):
                reminders.append({"role": "user", "content": reminder})
        yield from reminders


current: ContextVar[Turn | None] = ContextVar("turnguard.openai_agents.turn", default=None)
"""The turn of the request that is being made, since a `Model` is not told of its run."""


def _is(item: Item, kind: str) -> bool:
    """Calls that a hosted program makes are left out: their results go to it, not to the model."""
    if not isinstance(item, dict) or item.get("type") != kind or not item.get("call_id"):
        return False
    return (item.get("caller") or {}).get("type") != "program"


def _by_id(items: Sequence[Item], kind: str) -> dict[str, Item]:
    return {it["call_id"]: it for it in items if _is(it, kind)}


def _call(item: Item) -> ToolCall:
    name = ".".join(filter(None, (item.get("namespace"), item["name"])))
    return {"id": item["call_id"], "name": name, "args": item["arguments"]}


def _steps(items: Sequence[Item]) -> Iterator[tuple[list[Item], list[Item]] | None]:
    """The calls and outputs of each step, and `None` for each user message."""
    calls: list[Item] = []
    outputs: list[Item] = []
    for item in items:
        is_user = isinstance(item, dict) and item.get("role") == "user"
        if outputs and (is_user or _is(item, "function_call")):
            yield calls, outputs
            calls, outputs = [], []
        if is_user:
            yield None
        elif _is(item, "function_call"):
            calls.append(item)
        elif _is(item, "function_call_output"):
            outputs.append(item)
    if outputs:
        yield calls, outputs
