"""Calls the caller's `store` or `load` on a thread, so that it cannot block a loop or a turn."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from os import PathLike, fspath
from threading import Thread

from . import _native
from ._awaiting import run_here, wait_for
from ._data import BYTES, as_text, describe

# What sqlite3, asyncio and greenlet say of an object that only its own thread may use.
_WRONG_THREAD = re.compile("(same|different) thread|no (running|current) event loop")

Outcome = tuple[str | None, str | None]
"""The text that the function returned, which is for core to check, and why it failed, if it did."""


def call_in_time(call: Callable[[], object]) -> Outcome:
    def to_its_end(wait_on: Callable[[Awaitable[object]], object] = wait_for) -> object:
        value = call()
        return wait_on(value) if isinstance(value, Awaitable) else value

    calling = on_thread(partial(to_its_end, run_here))
    if not wait([calling], _native.STORE_SECONDS).done:
        return None, _native.STORE_TIMED_OUT
    return _outcome(to_its_end if _needs_own_thread(calling) else calling.result)


async def acall_in_time(call: Callable[[], object]) -> Outcome:
    import asyncio  # Slow to import, and already loaded wherever this runs.

    async def to_its_end() -> object:
        calling = on_thread(call)
        await asyncio.gather(asyncio.wrap_future(calling), return_exceptions=True)
        value = call() if _needs_own_thread(calling) else calling.result()
        return await value if isinstance(value, Awaitable) else value

    running = asyncio.ensure_future(to_its_end())
    try:
        done, _ = await asyncio.wait([running], timeout=_native.STORE_SECONDS)
    finally:
        running.cancel()
    return _outcome(running.result) if done else (None, _native.STORE_TIMED_OUT)


def on_thread(work: Callable[[], object]) -> Future[object]:
    """A pool's thread would keep the process from ending while `work` hangs."""
    future: Future[object] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=copy_context().run, args=[run], name="turnguard-store", daemon=True).start()
    return future


def _needs_own_thread(call: Future[object]) -> bool:
    return _WRONG_THREAD.search(describe(call.exception())) is not None


def _outcome(result: Callable[[], object]) -> Outcome:
    try:
        value = result()
        value = fspath(value) if isinstance(value, PathLike) else value
    except Exception as error:
        return None, describe(error)
    if isinstance(value, (str, *BYTES)):
        return as_text(value), None
    return None, None if value is None else f"it returned {type(value).__name__}, not text"
