"""Runs a caller's async function from code that cannot await it.

asyncio is slow to import, and only these callers need it.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

# An event loop holds its tasks weakly.
_tasks: set[object] = set()


def run_here(pending: Awaitable[object]) -> object:
    """Waits on this thread, which must have no loop."""
    import asyncio

    async def wait() -> object:
        return await pending

    return asyncio.run(wait())


def wait_for(pending: Awaitable[object]) -> object:
    """Waits on another thread, in case this one has a loop."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run_here, pending).result()


def start(pending: Awaitable[object], on_error: Callable[[Exception], None]) -> None:
    """Leaves it to this thread's loop, or waits for it if there is none."""
    import asyncio

    async def wait() -> None:
        try:
            await pending
        except Exception as error:
            on_error(error)

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        wait_for(wait())
    else:
        task = loop.create_task(wait())
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
