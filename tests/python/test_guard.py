"""What a guard does with things that only Python has: its own types, asyncio, threads."""

import asyncio
import copy
import dataclasses
import datetime
import enum
import os
import subprocess
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import pytest
from turnguard import TurnGuard, TurnGuardError, finalize_tool_result, read_saved_output


def call(args):
    return {"id": "c", "name": "tool", "args": args}


def outputs(step):
    return [done.result["output"] for done in step.results]


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def compare(a, b):
    """The types of the events when `a` and `b` are called in one step."""
    events = []
    TurnGuard(on_event=events.append).run_step([call(a), call(b)], lambda _: "x")
    return [event.type for event in events]


@dataclasses.dataclass
class Point:
    x: int


class Colour(enum.Enum):
    RED = "red"


class Unreadable:
    def model_dump(self):
        raise ValueError("unreadable")

    def __repr__(self):
        raise ValueError("unprintable")


CYCLIC = {"a": 1}
CYCLIC["a"] = CYCLIC
SHARED = []
for _ in range(60):
    SHARED = [SHARED, SHARED]

SAME = {
    "a tuple and a list": ((1, 2.0), [1, 2]),
    "objects and their data": ([Point(1), Colour.RED, {2, 1}], [{"x": 1}, "red", [1, 2]]),
    "a date and its text": ([datetime.date(2031, 1, 31)], ["2031-01-31"]),
    "a mapping and a dict": (types.MappingProxyType({"a": 1}), {"a": 1}),
    "a huge integer and its digits": ([10**30 + 1], f"[{10**30 + 1}]"),
    "a lone surrogate, raw and parsed": ('["\\ud800"]', ["\ud800"]),
}
DIFFERENT = {
    "lone surrogates": (["\ud800"], ["\udc00"]),
    "True and 1": ([True], [1]),
    "huge integers": ([10**30], [10**30 + 1]),
    "bytes": ([b"a"], [b"b"]),
}
UNKEYABLE = {
    "a cycle": CYCLIC,
    "depth 100,000": nested(100_000),
    "a graph that doubles at each level": SHARED,
    "an object that is no data": [object()],
    "an object that raises": [Unreadable()],
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_call(name):
    assert compare(*SAME[name]) == ["reuse"]


@pytest.mark.parametrize("name", DIFFERENT)
def test_different_calls(name):
    assert compare(*DIFFERENT[name]) == []


@pytest.mark.parametrize("name", UNKEYABLE)
def test_calls_that_run_and_match_nothing(name):
    assert compare(UNKEYABLE[name], UNKEYABLE[name]) == ["unkeyable_args"] * 2


def test_arguments_that_use_the_guard_or_change_while_they_are_read():
    guard = TurnGuard()
    args = {}

    class Meddler:
        def model_dump(self):
            args.clear()
            guard.begin_step()

    args.update(a=Meddler(), b=1)
    assert outputs(guard.run_step([call(args)], lambda _: "x")) == ["x"]


@pytest.mark.parametrize("name", ["a cycle", "depth 100,000", "an object that raises"])
def test_any_output_passes_and_can_take_a_reminder(name, tmp_path):
    result = {"output": UNKEYABLE[name]}
    request = {"tool_name": "t", "tool_call_id": "c", "result": result, "output_dir": tmp_path}
    done = finalize_tool_result(**request, repeat_count=3)
    assert done.result["output"].startswith("<system-reminder>")


def test_a_result_that_needs_no_change_is_the_same_dict_and_none_is_mutated(tmp_path):
    small = {"output": [{"type": "text", "text": "x"}]}
    assert TurnGuard().run_step([call(1)], lambda _: small).results[0].result is small
    large = {"output": [{"type": "resource", "resource": {"text": "x" * 60_000}}]}
    before = copy.deepcopy(large)
    done = finalize_tool_result(
        tool_name="t", tool_call_id="c", result=large, repeat_count=12, output_dir=tmp_path
    )
    assert done.saved
    assert large == before


def test_a_tool_that_raises_becomes_an_error_result_and_counts():
    guard = TurnGuard()
    steps = [guard.run_step([call(1)], lambda _: {}["gone"]) for _ in range(3)]
    assert steps[0].results[0].result == {"output": "KeyError: 'gone'", "is_error": True}
    assert steps[2].results[0].reminder.count == 3


@pytest.mark.parametrize("concurrent", [False, True])
def test_an_interrupt_propagates_and_the_guard_goes_on(concurrent):
    guard = TurnGuard(concurrent=concurrent)
    with pytest.raises(SystemExit):
        guard.run_step([call(1), call(2)], lambda _: sys.exit())
    assert outputs(TurnGuard.restore(guard.snapshot()).run_step([call(1)], lambda _: "x")) == ["x"]


def test_concurrent_calls_run_at_once():
    both = threading.Barrier(2, timeout=30)
    step = TurnGuard(concurrent=True).run_step([call(1), call(1), call(2)], lambda _: both.wait())
    assert sorted(outputs(step)[1:]) == [0, 1]


@pytest.mark.parametrize(
    ("concurrent", "wanted"), [(False, [1, -1, 2, -2]), (True, [1, 2, -1, -2])]
)
def test_arun_step_runs_in_order_or_at_once(concurrent, wanted):
    log = []

    async def execute(given):
        log.append(given["args"])
        await asyncio.sleep(0)
        log.append(-given["args"])
        return 1 // (2 - given["args"])

    step = asyncio.run(TurnGuard(concurrent=concurrent).arun_step([call(1), call(2)], execute))
    assert log == wanted
    assert [done.result.get("is_error") for done in step.results] == [None, True]


@pytest.mark.parametrize("concurrent", [False, True])
def test_cancelling_arun_step_leaves_nothing_running(concurrent):
    guard = TurnGuard(concurrent=concurrent)

    async def main():
        step = guard.arun_step([call(1), call(2)], lambda _: asyncio.Event().wait())
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(step, 0.01)
        return asyncio.all_tasks()

    assert len(asyncio.run(main())) == 1
    assert not TurnGuard.restore(guard.snapshot()).stopped


def test_a_step_that_is_overtaken_runs_no_more_tools():
    guard = TurnGuard()
    ran = []
    with pytest.raises(TurnGuardError, match="abandoned"):
        guard.run_step([call(1), call(2)], lambda it: ran.append(it["args"]) or guard.begin_step())
    assert ran == [1]


def test_a_listener_may_fail_or_use_the_guard(caplog):
    guard = TurnGuard(on_event=lambda _: guard.snapshot() / 0)
    assert outputs(guard.run_step([call(1), call(1)], lambda _: "x")) == ["x", "x"]
    assert caplog.records[0].exc_info[0] is TypeError


def test_a_listener_may_be_async():
    events = []

    async def listen(event):
        events.append(event.type)

    async def main():
        await TurnGuard(on_event=listen).arun_step([call(1), call(1)], str)
        await asyncio.sleep(0)

    TurnGuard(on_event=listen).run_step([call(1), call(1)], str)
    asyncio.run(main())
    assert events == ["reuse", "reuse"]


def test_a_tool_may_return_a_dict_that_answers_to_any_attribute():
    output = type("DotDict", (dict,), {"__getattr__": dict.get})(rows=1)
    assert outputs(TurnGuard().run_step([call(1)], lambda _: output)) == [output]


REQUEST = {"tool_name": "t", "tool_call_id": "c", "result": "x"}


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: TurnGuard(maxChars=1), 'unknown option "maxChars"; .* max_chars,'),
        (lambda: TurnGuard(max_chars=float("nan")), 'max_chars must be .*"NaN"'),
        (lambda: TurnGuard(tools=CYCLIC), 'unknown option "tools.a.a"'),
        (lambda: TurnGuard(reminders=nested(100_000)), "reminders must be three texts"),
        (lambda: TurnGuard.restore(b"{}"), "snapshot must be a string"),
        (lambda: TurnGuard().run_step(call(1), str), "calls must be a list"),
        (lambda: TurnGuard().run_step([call(1)], None), "execute must be a function"),
        (lambda: TurnGuard().run_step([call(1)], lambda _: asyncio.sleep(0)), "arun_step"),
        (lambda: TurnGuard().run_step([None], str), "call must be a dict"),
        (lambda: TurnGuard().run_step([{"id": "c"}], str), "call.name must be a string"),
        (lambda: TurnGuard().run_step([{**call(1), "dedupe": 0}], str), "call.dedupe must be"),
        (lambda: TurnGuard().run_step([{"name": "t", "input": 1}], str), 'call.args .* "input"'),
        (lambda: TurnGuard().finalize_tool_result(1, "x"), "id must be a string"),
        (lambda: finalize_tool_result(**{**REQUEST, "tool_name": 1}), "tool_name must be a string"),
        (lambda: finalize_tool_result(**{**REQUEST, "result": {}}), "result must be"),
        (lambda: finalize_tool_result(**REQUEST, repeat_count=2.5), r"repeat_count must be .*2\.5"),
        (lambda: read_saved_output("a", output_dir=1), "output_dir must be"),
    ],
)
def test_wrong_types_get_an_error_that_names_the_argument(attempt, message):
    with pytest.raises(TurnGuardError, match=message):
        attempt()


def steps_until_stopped(folder, output):
    guard = TurnGuard(output_dir=folder)
    steps = 0
    while not guard.stopped:
        assert guard.run_step([call(1)], lambda _: output).results[0].saved
        steps += 1
    return steps


def test_threads_each_guard_their_own_turn(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        steps = pool.map(lambda n: steps_until_stopped(tmp_path, "語é"[n % 2] * 60_000), range(16))
        assert list(steps) == [12] * 16
    assert len(list(tmp_path.iterdir())) == 2


def run_script(script, *args):
    command = [sys.executable, "-W", "ignore", "-c", script, *map(str, args)]
    return subprocess.run(command, capture_output=True, check=True, text=True, timeout=300).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif(not os.getenv("TURNGUARD_RELEASE_TESTS"), reason="run by npm run test:release")
def test_a_million_distinct_calls_hold_under_10_mb():
    # Not ru_maxrss, which starts at the peak of the process that started this one.
    script = """
import pathlib, turnguard
def peak_kb():
    return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
guard = turnguard.TurnGuard()
before = peak_kb()
for n in range(1_000_000):
    guard.run_step([{"id": "", "name": "t", "args": {"n": n}}], lambda _: "ok")
after = peak_kb()
leak = b"x" * 20_000_000
print(after - before, peak_kb() - after)
"""
    grown, leaked = map(int, run_script(script).split())
    assert grown < 10_000 < leaked
