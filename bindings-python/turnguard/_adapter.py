"""What the framework adapters share.

A framework runs the tools itself, and may pause between any two. So no guard stays open: a `Step`
is planned from the turn's snapshot, and once it is over its results are replayed through a guard.
"""

from __future__ import annotations

import asyncio
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypedDict, TypeVar, cast

from ._cap import CapOptions
from ._cap_guard import CapAttempt, CapGuard
from ._errors import wrong_type
from ._estimate import estimate_tokens
from ._finalize import afinalize_tool_result, finalize_tool_result
from ._guard import TurnGuard
from ._saved_output import SAVED_OUTPUT_TOOL, run_saved_output_tool
from ._types import Finalized, StepResult, ToolCall, ToolResult, TurnGuardOptions

T = TypeVar("T")

METADATA_KEY = "turnguard"


class AdapterOptions(TurnGuardOptions, total=False):
    cap: CapOptions | None
    """`CapGuard`'s options. Without them, the completion cap is left alone."""


class Note(TypedDict, total=False):
    """What a replay must know of a result, besides its text. It is stored, so it is plain JSON."""

    digest: str
    reuses: str
    refused: bool


@dataclass(slots=True)
class Outcome:
    """A call of a finished step, and what the framework holds as its result."""

    call: ToolCall
    result: ToolResult
    note: Note
    is_editable: bool = True


@dataclass(slots=True)
class Replayed:
    snapshot: str
    stopped: bool
    edits: dict[int, Finalized]
    """The results that must change, by the index of their outcome."""
    reminder: str | None
    """To send as a message of its own."""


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

    def read(self, args: object) -> str:
        return run_saved_output_tool(args, **self._options)

    def plan(self, snapshot: str | None, calls: Sequence[ToolCall]) -> Step:
        return Step(self._guard(snapshot, on_event=None, reminder_placement="separate"), calls)

    def shorten(self, call: ToolCall, result: ToolResult) -> Finalized:
        return finalize_tool_result(**self._arrival(call, result))

    async def ashorten(self, call: ToolCall, result: ToolResult) -> Finalized:
        return await afinalize_tool_result(**self._arrival(call, result))

    def replay(self, snapshot: str | None, outcomes: Sequence[Outcome]) -> Replayed:
        replay = _Replay(outcomes)
        guard = self._guard(snapshot, **replay.overrides)
        return self._conclude(guard, replay, guard.run_step(replay.calls, replay.execute))

    async def areplay(
        self, snapshot: str | None, outcomes: Sequence[Outcome], *, quiet: bool = False
    ) -> Replayed:
        replay = _Replay(outcomes)
        guard = self._guard(snapshot, **replay.overrides, **({"on_event": None} if quiet else {}))
        return self._conclude(guard, replay, await guard.arun_step(replay.calls, replay.execute))

    def _guard(self, snapshot: str | None, **overrides: Any) -> TurnGuard:
        options = {**self._options, **overrides}
        return TurnGuard.restore(snapshot, **options) if snapshot else TurnGuard(**options)

    def _arrival(self, call: ToolCall, result: ToolResult) -> dict[str, Any]:
        origin = {"tool_name": call["name"], "tool_call_id": call["id"], "args": call["args"]}
        return {**self._options, **origin, "result": result}

    def _conclude(self, guard: TurnGuard, replay: _Replay, step: StepResult) -> Replayed:
        replayed = Replayed(guard.snapshot(), step.stop_turn, {}, None)
        is_separate = self._options.get("reminder_placement") == "separate"
        for index, done in enumerate(step.results):
            may_edit = replay.may_edit(index)
            if done.reminder and (is_separate or not may_edit):
                replayed.reminder = done.reminder.text
            if may_edit and (done.digest or (done.reminder and not is_separate)):
                replayed.edits[index] = done
        return replayed


class _Replay:
    """Makes a guard see a finished step as it went: reused and refused only where it was."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self._outcomes = outcomes
        self._executed: set[int] = set()
        originals = {it.note["reuses"] for it in outcomes if "reuses" in it.note}
        self.calls: list[ToolCall] = [
            {**it.call, "dedupe": "reuses" in it.note or it.call["id"] in originals}
            for it in outcomes
        ]
        self._index_of = {id(call): index for index, call in enumerate(self.calls)}
        any_refused = any("refused" in it.note for it in outcomes)
        self.overrides: dict[str, None] = {} if any_refused else {"refuse_repeats": None}

    def execute(self, call: ToolCall) -> ToolResult:
        index = self._index_of[id(call)]
        self._executed.add(index)
        outcome = self._outcomes[index]
        if not outcome.is_editable:
            return {**outcome.result, "output": "", "digest": str(outcome.result["output"])}
        return {**outcome.result, "digest": outcome.note.get("digest")}

    def may_edit(self, index: int) -> bool:
        """Not where the guard would have refused a call that got an answer, say from a person."""
        outcome = self._outcomes[index]
        is_guards = "reuses" in outcome.note or "refused" in outcome.note
        return outcome.is_editable and (is_guards or index in self._executed)


@dataclass(slots=True)
class _Duplicates:
    """Calls that share a result. The first to arrive runs, since any other may never arrive."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    async_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    served: list[str] = field(default_factory=list)
    """The call that ran, then those that got its outcome."""
    value: Any = None
    error: Exception | None = None

    def has_outcome_for(self, call_id: str) -> bool:
        # A call that comes back is being retried.
        return bool(self.served) and call_id not in self.served

    def keep(self, call_id: str, value: T, error: Exception | None = None) -> T:
        self.served, self.value, self.error = [call_id], value, error
        return value


class Step:
    """The refusals and duplicates among one response's calls.

    It is never stored, so after a pause each call runs as the person decided.
    """

    def __init__(self, scratch: TurnGuard, calls: Sequence[ToolCall]) -> None:
        self.notes: defaultdict[str, Note] = defaultdict(Note)
        self._refusals: dict[str, str] = {}
        self._duplicates: dict[str, _Duplicates] = {}
        # A framework tells calls apart by id alone, so those that share one are simply run.
        uses = Counter(call["id"] for call in calls)
        scratch.begin_step()
        decisions = [scratch.check_tool_call(call) for call in calls]
        for call, decision in zip(calls, decisions, strict=True):
            call_id, original_id = call["id"], decision.original_id
            done = scratch.finalize_tool_result(call_id, "" if decision.action == "run" else None)
            if uses[call_id] > 1:
                continue
            if decision.action == "refuse":
                self._refusals[call_id] = done.result["output"]
            elif original_id is not None and uses[original_id] == 1:
                shared = self._duplicates.setdefault(original_id, _Duplicates())
                self._duplicates[call_id] = shared

    def __deepcopy__(self, memo: object) -> Step:
        """Tools may copy the state that holds it, and locks can't be copied."""
        return self

    @property
    def is_plain(self) -> bool:
        return not (self._refusals or self._duplicates)

    def refuse(self, call_id: str) -> str | None:
        """The call's error text, if it is not to run."""
        if call_id in self._refusals:
            self.notes[call_id]["refused"] = True
        return self._refusals.get(call_id)

    def run(
        self, call_id: str, tool: Callable[[], T], pauses: tuple[type[Exception], ...] = ()
    ) -> T:
        """Runs `tool`, or returns or raises as a duplicate did. `pauses` are never shared."""
        shared = self._duplicates.get(call_id)
        if shared is None:
            return tool()
        with shared.lock:
            if shared.has_outcome_for(call_id):
                return cast(T, self._reuse(call_id, shared))
            try:
                return shared.keep(call_id, tool())
            except Exception as error:
                self._failed(call_id, shared, error, pauses)
                raise

    async def arun(
        self,
        call_id: str,
        tool: Callable[[], Awaitable[T]],
        pauses: tuple[type[Exception], ...] = (),
    ) -> T:
        shared = self._duplicates.get(call_id)
        if shared is None:
            return await tool()
        async with shared.async_lock:
            if shared.has_outcome_for(call_id):
                return cast(T, self._reuse(call_id, shared))
            try:
                return shared.keep(call_id, await tool())
            except Exception as error:
                self._failed(call_id, shared, error, pauses)
                raise

    def _reuse(self, call_id: str, shared: _Duplicates) -> object:
        shared.served.append(call_id)
        self.notes[call_id]["reuses"] = shared.served[0]
        if shared.error:
            raise shared.error
        return shared.value

    @staticmethod
    def _failed(
        call_id: str, shared: _Duplicates, error: Exception, pauses: tuple[type[Exception], ...]
    ) -> None:
        if not isinstance(error, pauses):
            shared.keep(call_id, None, error)


def pair(calls: Iterable[ToolCall], answers: Iterable[tuple[str, T]]) -> list[tuple[ToolCall, T]]:
    """The calls that have an answer, each with its own. Ids that repeat are paired in order."""
    waiting: defaultdict[str, deque[T]] = defaultdict(deque)
    for call_id, answer in answers:
        waiting[call_id].append(answer)
    return [(call, waiting[call["id"]].popleft()) for call in calls if waiting[call["id"]]]


def tool_result(output: object, *, failed: bool) -> ToolResult:
    """A result that is not flagged may still read as a failure, which is for core to tell."""
    return {"output": output, "is_error": True} if failed else {"output": output}


@dataclass(frozen=True, slots=True)
class Prompt:
    """A request, as far as its size goes."""

    static: object
    messages: Sequence[object]
    measured: tuple[int, int] | None
    """How many of the messages the provider has counted, and as how many tokens."""

    def tokens(self) -> int:
        # Frameworks trim history and keep the old usage figures, so those are only an upper bound.
        whole = estimate_tokens([self.static, *self.messages])
        if self.measured is None:
            return whole
        count, tokens = self.measured
        return min(whole, tokens + estimate_tokens(self.messages[count:]))


class Caps:
    """A `CapGuard` for each model that an agent turns out to use."""

    def __init__(self, options: CapOptions) -> None:
        if not isinstance(options, Mapping):
            raise wrong_type("cap", 'a dict such as {"provider": "openai"}', options)
        self._options: CapOptions = {**options, "env": options.get("env") or {}}
        CapGuard(**self._options)
        self._guard_for = lru_cache(self._new_guard)

    def begin(self, model: object, own_cap: int | None, prompt: Prompt) -> CapAttempt:
        """`model` is its name, if it has one. `own_cap` is what the user set in the framework."""
        guard = self._guard_for(model if isinstance(model, str) else None, own_cap)
        return guard.begin({"estimated_tail_tokens": prompt.tokens()})

    def _new_guard(self, model: str | None, own_cap: int | None) -> CapGuard:
        options: CapOptions = {**self._options, "model": self._options.get("model") or model}
        explicit = [it for it in (own_cap, options.get("max_completion_tokens")) if it and it > 0]
        if explicit:
            options["max_completion_tokens"] = min(explicit)
        return CapGuard(**options)


def should_retry(attempt: CapAttempt, error: Exception) -> bool:
    """The framework names the cap's field, so only another number makes another request."""
    sent = attempt.tokens
    return attempt.retry(error) and attempt.tokens != sent
