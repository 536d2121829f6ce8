from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TYPE_CHECKING, TypeVar

from . import _native
from ._data import describe, well_formed
from ._errors import TurnGuardError, wrong_type
from ._finalize import Config, Plan, Save, conclude, given_result, shorten
from ._native import REFUSE, RUN, Returned
from ._types import Decision, Finalized, StepResult, ToolCall, ToolResult, TurnGuardOptions

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Call = TypeVar("Call", bound=ToolCall)

# More threads than this gain nothing, and a model may ask for thousands of calls.
_MAX_THREADS = 64


class _Step:
    """The calls of one step. An action is `RUN`, `REFUSE`, or the index of the call to reuse."""

    __slots__ = ("actions", "calls", "shortened")

    def __init__(self, calls: list[ToolCall], actions: list[int]) -> None:
        self.calls = calls
        self.actions = actions
        self.shortened: dict[int, Finalized] = {}


class TurnGuard:
    """Guards one turn: the steps between two user messages."""

    def __init__(self, **options: Unpack[TurnGuardOptions]) -> None:
        self._config = Config(options)
        self._turn = _native.Turn(self._config.settings)
        self._step = _Step([], [])

    @classmethod
    def restore(cls, snapshot: str, **options: Unpack[TurnGuardOptions]) -> Self:
        """The guard of which `snapshot()` gave `snapshot`. Options are not part of a snapshot."""
        if not isinstance(snapshot, str):
            raise wrong_type("snapshot", "a string", snapshot)
        guard = cls(**options)
        guard._turn = _native.Turn(guard._config.settings, snapshot)
        return guard

    def snapshot(self) -> str:
        """The turn's counts and hashes as JSON, taken between steps. It holds no tool text."""
        return self._turn.snapshot()

    @property
    def stopped(self) -> bool:
        """Whether the turn has been stopped. Further calls are refused."""
        return self._turn.stopped()

    def forget(self) -> None:
        """Says that the model can no longer see the results so far, as after a compaction."""
        self._turn.forget()

    def run_step(self, calls: Sequence[Call], execute: Callable[[Call], object]) -> StepResult:
        """Runs those of a step's calls that need running, and finalizes them all.

        A tool that raises an `Exception` gets an error result. Anything else ends the step.
        """
        step = self._open(calls, execute)
        try:
            if self._config.concurrent and step.actions.count(RUN) > 1:
                returns = _run_on_threads(step, execute)
                self._require_current(step)
            else:
                returns = []
                for index, action in enumerate(step.actions):
                    returns.append(_run(execute, step.calls[index]) if action == RUN else None)
                    self._require_current(step)
        except BaseException:
            self._abandon(step)
            raise
        plans, stopped = self._plan(returns)
        planned = enumerate(zip(returns, plans, strict=True))
        return StepResult([self._carry_out(step, index, *it) for index, it in planned], stopped)

    async def arun_step(
        self, calls: Sequence[Call], execute: Callable[[Call], object]
    ) -> StepResult:
        """`run_step` for asyncio. `execute` may be async, and cancellation propagates."""
        step = self._open(calls, execute)
        try:
            if self._config.concurrent:
                returns = await _run_as_tasks(step, execute)
                self._require_current(step)
            else:
                returns = []
                for call, action in zip(step.calls, step.actions, strict=True):
                    returns.append(await _arun(execute, call) if action == RUN else None)
                    self._require_current(step)
        except BaseException:
            self._abandon(step)
            raise
        plans, stopped = self._plan(returns)
        results = []
        for index, (returned, plan) in enumerate(zip(returns, plans, strict=True)):
            short = self._shorten(step, index, returned, plan)
            step.shortened[index] = await short.arun() if isinstance(short, Save) else short
            results.append(conclude(self._config, step.shortened[index], plan))
        return StepResult(results, stopped)

    def begin_step(self) -> None:
        """Opens a step, and abandons any that is open."""
        self._turn.begin_step()
        self._step = _Step([], [])

    def check_tool_call(self, call: ToolCall) -> Decision:
        """Adds a call to the step, and says whether to run it."""
        action = self._turn.check(call)
        self._step.calls.append(call)
        self._step.actions.append(action)
        if action in (RUN, REFUSE):
            return Decision("run" if action == RUN else "refuse")
        return Decision("reuse", self._step.calls[action].get("id") or "")

    def finalize_tool_result(self, id: str, result: ToolResult | str | None = None) -> Finalized:
        """Finalizes the step's next call, which must have this `id`.

        Only a call that ran has a `result`.
        """
        given = None if result is None else given_result(result)
        step, index = self._step, self._turn.claim(id, given is not None)
        returned = given if step.actions[index] == RUN else None
        plan = self._turn.plan_call(index, returned)
        return self._carry_out(step, index, returned, plan)

    def end_step(self) -> None:
        """Closes the step."""
        self._turn.end_step()

    def _open(self, calls: Sequence[ToolCall], execute: object) -> _Step:
        if not isinstance(calls, (list, tuple)):
            raise wrong_type("calls", "a list", calls)
        if not callable(execute):
            raise wrong_type("execute", "a function", execute)
        self.begin_step()
        try:
            for call in list(calls):
                self.check_tool_call(call)
        except BaseException:
            self.end_step()
            raise
        return self._step

    def _plan(self, returns: list[Returned | None]) -> tuple[list[Plan], bool]:
        plans = self._turn.plan_step(returns)
        return plans, self.stopped or any(it.stop_turn for it in returns if it)

    def _abandon(self, step: _Step) -> None:
        if self._step is step:
            self._turn.end_step()

    def _require_current(self, step: _Step) -> None:
        if self._step is not step:
            raise TurnGuardError("wrong_order", _native.STEP_ABANDONED)

    def _shorten(
        self, step: _Step, index: int, returned: Returned | None, plan: Plan
    ) -> Finalized | Save:
        if step.actions[index] < 0:
            return shorten(self._config, step.calls[index], returned, plan)
        lost = Finalized({"output": _native.LOST_RESULT_TEXT, "is_error": True})
        return step.shortened.get(step.actions[index], lost)

    def _carry_out(
        self, step: _Step, index: int, returned: Returned | None, plan: Plan
    ) -> Finalized:
        short = self._shorten(step, index, returned, plan)
        step.shortened[index] = short.run() if isinstance(short, Save) else short
        return conclude(self._config, step.shortened[index], plan)


def _failed(error: Exception) -> Returned:
    return Returned({"output": well_formed(describe(error)), "is_error": True})


def _run(execute: Callable[..., object], call: ToolCall) -> Returned:
    try:
        value = execute(call)
        if not isinstance(value, Awaitable):
            return Returned(value)
    except Exception as error:
        return _failed(error)
    getattr(value, "close", bool)()
    raise wrong_type("execute's result", "a value (arun_step takes async tools)", value)


async def _arun(execute: Callable[..., object], call: ToolCall) -> Returned:
    try:
        value = execute(call)
        return Returned(await value if isinstance(value, Awaitable) else value)
    except Exception as error:
        return _failed(error)


def _run_on_threads(step: _Step, execute: Callable[..., object]) -> list[Returned | None]:
    pool = ThreadPoolExecutor(_MAX_THREADS, "turnguard")
    try:
        futures = [
            pool.submit(copy_context().run, _run, execute, call) if action == RUN else None
            for call, action in zip(step.calls, step.actions, strict=True)
        ]
        return [future.result() if future else None for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


async def _run_as_tasks(step: _Step, execute: Callable[..., object]) -> list[Returned | None]:
    import asyncio  # Slow to import, and already loaded wherever this runs.

    tasks = [
        asyncio.ensure_future(_arun(execute, call)) if action == RUN else None
        for call, action in zip(step.calls, step.actions, strict=True)
    ]
    started = [task for task in tasks if task]
    try:
        await asyncio.gather(*started)
    except BaseException:
        for task in started:
            task.cancel()
        await asyncio.gather(*started, return_exceptions=True)
        raise
    return [task.result() if task else None for task in tasks]
