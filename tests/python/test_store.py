"""A caller's store that is slow, hangs, or is tied to its thread."""

import asyncio
import contextvars
import sqlite3
import threading

import pytest
from turnguard import _native, afinalize_tool_result, finalize_tool_result

REQUEST = {"tool_name": "Bash", "tool_call_id": "c", "result": "x\n" * 40_000}
both_ways = pytest.mark.parametrize(
    "finalize",
    [finalize_tool_result, lambda **request: asyncio.run(afinalize_tool_result(**request))],
    ids=["sync", "async"],
)


def test_the_loop_runs_while_a_synchronous_store_waits():
    async def main():
        loop, released = asyncio.get_running_loop(), threading.Event()

        def store(name, text):
            loop.call_soon_threadsafe(released.set)
            return "kept" if released.wait(20) else "blocked"

        return await afinalize_tool_result(**REQUEST, store=store)

    assert asyncio.run(main()).saved.path == "kept"


@both_ways
def test_a_store_that_hangs_is_given_up(finalize, monkeypatch):
    assert f"within {_native.STORE_SECONDS} seconds" in _native.STORE_TIMED_OUT
    monkeypatch.setattr(_native, "STORE_SECONDS", 0.05)
    released = threading.Event()

    async def waits(name, text):
        await asyncio.sleep(2)
        return "late"

    for store in (lambda *_: released.wait(), waits):
        done = finalize(**REQUEST, store=store)
        assert done.save_error == "the store failed: it gave no answer within 60 seconds"
    released.set()


@both_ways
def test_a_store_may_use_an_object_of_the_callers_thread(finalize):
    database = sqlite3.connect(":memory:")
    database.execute("create table saved (text)")

    def store(name, text):
        return f"row/{database.execute('insert into saved values (?)', [text]).lastrowid}"

    assert finalize(**REQUEST, store=store).saved.path == "row/1"
    database.close()


@both_ways
def test_a_store_sees_the_callers_context(finalize):
    tenant = contextvars.ContextVar("tenant")
    tenant.set("acme")
    assert finalize(**REQUEST, store=lambda *_: tenant.get()).saved.path == "acme"
