from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._args import args_json
from ._config import Config
from ._data import describe, well_formed
from ._errors import TurnGuardError, require_string, wrong_type
from ._finalize import conclude
from ._native import REFUSE, RUN
from ._returned import Returned, given_by_caller, returned_by_tool
from ._types import Decision, Finalized, StepResult, ToolCall, ToolResult, TurnGuardOptions

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Call = TypeVar("Call", bound=ToolCall)

# More threads than this gain nothing, and a model may ask for thousands of calls.
_MAX_THREADS = 64
_FLAGS = ("polling", "dedupe", "cut_off")


class _Step:
    """The calls of one step. An action is `RUN`, `REFUSE`, or the index of the call to reuse."""

    __slots__ = ("actions", "calls", "returns")

    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        self.actions: list[int] = []
        self.returns: dict[int, Returned] = {}

    def to_run(self) -> dict[int, ToolCall]:
        return {at: call for at, call in enumerate(self.calls) if self.actions[at] == RUN}


class TurnGuard:
    """Guards one turn: the steps between two user messages."""

    def __init__(self, **options: Unpack[TurnGuardOptions]) -> None:
        self._config = Config(options)
        self._core = _native.Guard(self._config.settings)
        self._step = _Step()

    @classmethod
    def restore(cls, snapshot: str, **options: Unpack[TurnGuardOptions]) -> Self:
        """The guard of which `snapshot()` gave `snapshot`. Options are not part of a snapshot."""
        require_string("snapshot", snapshot)
        guard = cls(**options)
        guard._core = _native.Guard(guard._config.settings, snapshot)
        return guard

    def snapshot(self) -> str:
        """The turn's counts and hashes as JSON, taken between steps. It holds no tool text."""
        return self._core.snapshot()

    @property
    def stopped(self) -> bool:
        """Whether the turn has been stopped. Further calls are refused."""
        return self._core.stopped()

    def forget(self) -> None:
        """Says that the model can no longer see the results so far, as after a compaction."""
        self._core.forget()

    def run_step(self, calls: Sequence[Call], execute: Callable[[Call], object]) -> StepResult:
        """Runs those of a step's calls that need running, and finalizes them all.

        A tool that raises an `Exception` gets an error result. Anything else ends the step.
        """
        step, config = self._open(calls, execute), self._config
        try:
            to_run = step.to_run()
            if config.concurrent and len(to_run) > 1:
                for index, returned in _run_on_threads(to_run, execute).items():
                    config.finish(self._give(step, index, returned))
            else:
                for index, call in to_run.items():
                    config.finish(self._give(step, index, _run(execute, call)))
        except BaseException:
            self._abandon(step)
            raise
        tasks, stopped = self._plan(step)
        results = [conclude(config, config.finish(task), step.returns) for task in tasks]
        return StepResult(results, stopped or any(done.stop_turn for done in results))

    async def arun_step(
        self, calls: Sequence[Call], execute: Callable[[Call], object]
    ) -> StepResult:
        """`run_step` for asyncio. `execute` may be async, and cancellation propagates."""
        step, config = self._open(calls, execute), self._config
        try:
            if config.concurrent:
                for index, returned in (await _run_as_tasks(step.to_run(), execute)).items():
                    await config.afinish(self._give(step, index, returned))
            else:
                for index, call in step.to_run().items():
                    await config.afinish(self._give(step, index, await _arun(execute, call)))
        except BaseException:
            self._abandon(step)
            raise
        tasks, stopped = self._plan(step)
        results = [conclude(config, await config.afinish(task), step.returns) for task in tasks]
        return StepResult(results, stopped or any(done.stop_turn for done in results))

    def begin_step(self) -> None:
        """Opens a step, and abandons any that is open."""
        self._core.begin_step()
        self._step = _Step()

    def check_tool_call(self, call: ToolCall) -> Decision:
        """Adds a call to the step, and says whether to run it."""
        action = self._core.check(*_read_call(call))
        self._step.calls.append(call)
        self._step.actions.append(action)
        if action in (RUN, REFUSE):
            return Decision("run" if action == RUN else "refuse")
        return Decision("reuse", self._step.calls[action].get("id") or "")

    def finalize_tool_result(self, id: str, result: ToolResult | str | None = None) -> Finalized:
        """Finalizes the step's next call, which must have this `id`.

        Only a call that ran has a `result`.
        """
        given = None if result is None else given_by_caller(result)
        step, config = self._step, self._config
        index = self._core.claim(require_string("id", id), given is not None)
        if given is not None and step.actions[index] == RUN:
            config.finish(self._give(step, index, given))
        return conclude(config, config.finish(self._core.plan_call(index)), step.returns)

    def end_step(self) -> None:
        """Closes the step."""
        self._core.end_step()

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

    def _give(self, step: _Step, index: int, returned: Returned) -> _native.Task:
        self._require_current(step)
        step.returns[index] = returned
        return self._core.give(index, returned.sent)

    def _plan(self, step: _Step) -> tuple[list[_native.Task], bool]:
        self._require_current(step)
        self._step = _Step()
        return self._core.plan_step(), self.stopped

    def _abandon(self, step: _Step) -> None:
        if self._step is step:
            self._core.end_step()

    def _require_current(self, step: _Step) -> None:
        if self._step is not step:
            raise TurnGuardError("wrong_order", _native.STEP_ABANDONED)


def _read_call(call: Any) -> tuple[Any, ...]:
    """The arguments for core's `check`."""
    if not isinstance(call, dict):
        raise wrong_type("call", "a dict", call)
    id = require_string("call.id", "" if call.get("id") is None else call["id"])
    name = require_string("call.name", call.get("name"))
    for flag in _FLAGS:
        if not isinstance(call.get(flag), bool | None):
            raise wrong_type(f"call.{flag}", "a boolean", call[flag])
    # With its arguments under another name, every call to a tool would be taken for one.
    if "args" not in call and (strays := [it for it in call if it not in ("id", "name", *_FLAGS)]):
        message = f'call.args must be given in place of "{strays[0]}", but is missing'
        raise TurnGuardError("invalid_argument", message)
    return (id, name, args_json(call.get("args"))), *map(call.get, _FLAGS)


def _failed(error: Exception) -> Returned:
    return returned_by_tool({"output": well_formed(describe(error)), "is_error": True})


def _run(execute: Callable[..., object], call: ToolCall) -> Returned:
    try:
        value = execute(call)
        if not isinstance(value, Awaitable):
            return returned_by_tool(value)
    except Exception as error:
        return _failed(error)
    getattr(value, "close", bool)()
    raise wrong_type("execute's result", "a value (arun_step takes async tools)", value)


async def _arun(execute: Callable[..., object], call: ToolCall) -> Returned:
    try:
        value = execute(call)
        return returned_by_tool(await value if isinstance(value, Awaitable) else value)
    except Exception as error:
        return _failed(error)


def _run_on_threads(
    calls: dict[int, ToolCall], execute: Callable[..., object]
) -> dict[int, Returned]:
    pool = ThreadPoolExecutor(_MAX_THREADS, "turnguard")
    try:
        futures = [pool.submit(copy_context().run, _run, execute, call) for call in calls.values()]
        return {index: future.result() for index, future in zip(calls, futures, strict=True)}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


async def _run_as_tasks(
    calls: dict[int, ToolCall], execute: Callable[..., object]
) -> dict[int, Returned]:
    import asyncio  # Slow to import, and already loaded wherever this runs.

    tasks = [asyncio.ensure_future(_arun(execute, call)) for call in calls.values()]
    try:
        return dict(zip(calls, await asyncio.gather(*tasks), strict=True))
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise
