"""Calls the caller's `store` on a thread, so that it can neither block a loop nor hang a turn."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from os import PathLike, fspath
from threading import Thread
from typing import NamedTuple

from . import _native
from ._awaiting import run_here, wait_for
from ._data import describe, well_formed
from ._types import Store

# What sqlite3, asyncio and greenlet say of an object that only its own thread may use.
_WRONG_THREAD = re.compile("(same|different) thread|no (running|current) event loop")


class Stored(NamedTuple):
    """The path that the store returned, which is for core to check, or else why it failed."""

    path: str
    error: str | None = None


def call_store(store: Store, name: str, text: str) -> Stored:
    def save(wait_on: Callable[[Awaitable[object]], object] = wait_for) -> object:
        path = store(name, well_formed(text))
        return wait_on(path) if isinstance(path, Awaitable) else path

    saving = _on_thread(partial(save, run_here))
    if not wait([saving], _native.STORE_SECONDS).done:
        return Stored("", _native.STORE_TIMED_OUT)
    return _outcome(save if _needs_own_thread(saving) else saving.result)


async def acall_store(store: Store, name: str, text: str) -> Stored:
    import asyncio  # Slow to import, and already loaded wherever this runs.

    async def save() -> object:
        call = partial(store, name, well_formed(text))
        calling = _on_thread(call)
        await asyncio.gather(asyncio.wrap_future(calling), return_exceptions=True)
        path = call() if _needs_own_thread(calling) else calling.result()
        return await path if isinstance(path, Awaitable) else path

    saving = asyncio.ensure_future(save())
    try:
        done, _ = await asyncio.wait([saving], timeout=_native.STORE_SECONDS)
    finally:
        saving.cancel()
    return _outcome(saving.result) if done else Stored("", _native.STORE_TIMED_OUT)


def _on_thread(work: Callable[[], object]) -> Future[object]:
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


def _outcome(result: Callable[[], object]) -> Stored:
    try:
        path = result()
        path = fspath(path) if isinstance(path, PathLike) else path
    except Exception as error:
        return Stored("", well_formed(describe(error)))
    return Stored(well_formed(path) if isinstance(path, str) else "")
