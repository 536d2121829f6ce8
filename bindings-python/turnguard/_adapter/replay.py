"""A finished step, shown to a guard so that it counts the step and says what to change."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .._guard import TurnGuard
from .._types import Finalized, StepResult, ToolCall, ToolResult
from .step import Note

T = TypeVar("T")


@dataclass(slots=True)
class Outcome:
    """A call of a finished step, and what the framework holds as its result."""

    call: ToolCall
    result: ToolResult
    note: Note
    is_editable: bool = True

    @property
    def was_reused(self) -> bool:
        return "reuses" in self.note

    @property
    def was_refused(self) -> bool:
        return "refused" in self.note

    def for_guard(self) -> ToolResult:
        """The result, with the digest of the tool's own output where the text is not that."""
        if self.is_editable:
            return {**self.result, "digest": self.note.get("digest")}
        # With no text there is nothing to save, and the digest still tells results apart.
        return {**self.result, "output": "", "digest": str(self.result["output"])}


@dataclass(slots=True)
class Replayed:
    snapshot: str
    stopped: bool
    edits: dict[int, Finalized]
    """The results that must change, by the index of their outcome."""
    reminder: str | None
    """To send as a message of its own."""


class _IndexedCall(ToolCall):
    index: int
    """Of its outcome, since ids may repeat."""


class Replay:
    """Stands in for the tools: run `calls` through a guard with `execute`, then `conclude`."""

    def __init__(self, outcomes: Sequence[Outcome], *, separate_reminder: bool) -> None:
        self._outcomes = outcomes
        self._separate_reminder = separate_reminder
        self._executed: set[int] = set()
        originals = {it.note["reuses"] for it in outcomes if it.was_reused}
        # Only calls that did share a result may do so again. Others may have ended differently.
        self.calls: list[_IndexedCall] = [
            {**it.call, "index": index, "dedupe": it.was_reused or it.call["id"] in originals}
            for index, it in enumerate(outcomes)
        ]

    def execute(self, call: _IndexedCall) -> ToolResult:
        self._executed.add(call["index"])
        return self._outcomes[call["index"]].for_guard()

    def conclude(self, guard: TurnGuard, step: StepResult) -> Replayed:
        edits, message = {}, None
        for index, done in enumerate(step.results):
            may_edit = self._may_edit(index)
            takes_reminder = may_edit and not self._separate_reminder
            if done.reminder and not takes_reminder:
                message = done.reminder.text
            if (done.reminder and takes_reminder) or (done.digest and may_edit):
                edits[index] = done
        return Replayed(guard.snapshot(), step.stop_turn, edits, message)

    def _may_edit(self, index: int) -> bool:
        """Not where the guard now skips a call that got an answer of its own, say from a person."""
        outcome = self._outcomes[index]
        # Of duplicates, the guard runs the first, though a later one may be the one that ran.
        may_be_skipped = bool(self.calls[index].get("dedupe")) or outcome.was_refused
        return outcome.is_editable and (may_be_skipped or index in self._executed)


def pair(calls: Iterable[ToolCall], answers: Iterable[tuple[str, T]]) -> list[tuple[ToolCall, T]]:
    """The calls that have an answer, each with its own. Ids that repeat are paired in order."""
    waiting: defaultdict[str, deque[T]] = defaultdict(deque)
    for call_id, answer in answers:
        waiting[call_id].append(answer)
    return [(call, waiting[call["id"]].popleft()) for call in calls if waiting[call["id"]]]


def tool_result(output: object, *, failed: bool) -> ToolResult:
    """A result that is not flagged may still read as a failure, which is for core to tell."""
    return {"output": output, "is_error": True} if failed else {"output": output}
