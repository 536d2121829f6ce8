"""LiteLLM hands a hook objects, and core reads JSON. What core leaves alone keeps its object."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from typing import Any

from litellm.types.llms.openai import GenericEvent
from litellm.types.utils import ModelResponseStream

from .._gateway import GatewayCall
from .._wire import RequestFormat


async def guard_reply(call: GatewayCall, reply: Any) -> Any:
    if isinstance(reply, dict):
        return await call.reply(reply) or reply
    before = reply.model_dump(mode="json", warnings=False)
    if (after := await call.reply(before)) is None:
        return reply
    # A copy keeps the cost and the headers that LiteLLM has put on the object.
    parsed = type(reply)(**after)
    changed = [name for name in after if after[name] != before.get(name)]
    return reply.model_copy(update={name: getattr(parsed, name) for name in changed})


async def guard_stream(
    call: GatewayCall,
    format: RequestFormat,
    chunks: AsyncIterator[Any],
    on_fault: Callable[[], None],
) -> AsyncGenerator[Any, None]:
    """After a fault, the chunks that core holds go on as they came, and so does the rest."""
    held: deque[tuple[bytes, Any]] = deque()
    failure: Exception | None = None

    async def events() -> AsyncIterator[bytes]:
        nonlocal failure
        while True:
            try:
                chunk = await anext(chunks)
            except StopAsyncIteration:
                return
            except Exception as error:
                failure = error
                await report_error(call, error)
                return
            try:
                held.append((event := _as_event(chunk), chunk))
            except Exception:
                held.append((b"", chunk))
                raise
            yield event

    try:
        async for output in call.stream(events()):
            at = 0
            while held and output.startswith(held[0][0], at):
                event, chunk = held.popleft()
                at += len(event)
                yield chunk
            if at < len(output):
                rewritten = list(_as_chunks(output[at:], format))
                held.clear()
                for chunk in rewritten:
                    yield chunk
    except Exception:
        on_fault()
        for _, chunk in held:
            yield chunk
        if failure is None:
            async for chunk in chunks:
                yield chunk
    if failure:
        raise failure


async def report_error(call: GatewayCall, error: Exception) -> None:
    body = {"error": {"message": str(getattr(error, "message", error))}}
    await call.error(int(getattr(error, "status_code", 500)), json.dumps(body))


def _as_event(chunk: Any) -> bytes:
    if isinstance(chunk, bytes):
        return chunk
    if isinstance(chunk, str):
        return chunk.encode()
    if isinstance(chunk, dict):
        return f"data: {json.dumps(chunk)}\n\n".encode()
    data = chunk.model_dump_json(exclude_none=True, exclude_unset=True, warnings=False)
    return f"data: {data}\n\n".encode()


def _as_chunks(events: bytes, format: RequestFormat) -> Iterator[Any]:
    if format == "anthropic":
        yield events
        return
    kind = ModelResponseStream if format == "chat" else GenericEvent
    for line in events.splitlines():
        # The proxy writes the closing `data: [DONE]` itself.
        if line.startswith(b"data: {"):
            yield kind(**json.loads(line.removeprefix(b"data: ")))
