"""Moves one request's bytes between the caller, core and an httpx client. Core does the deciding.

`SyncExchange` and `AsyncExchange` differ only in what they await.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import wait
from contextlib import aclosing, suppress
from datetime import timedelta
from functools import cache
from time import perf_counter
from typing import Any, TypeAlias

from . import _native
from ._config import Config
from ._store import on_thread

# Whether these are httpx's classes or httpx2's is only known at run time.
Request: TypeAlias = Any
Response: TypeAlias = Any


class _Exchange:
    def __init__(
        self,
        config: Config,
        native: _native.Exchange,
        request: Request,
        send: Callable[[Request], Any],
    ) -> None:
        self._config, self._native, self._given, self._send = config, native, request, send
        self._httpx = sys.modules[type(request).__module__.partition(".")[0]]
        self._started = perf_counter()
        self._response: Response = None
        """The latest."""
        self._is_relayed = False
        """Its body is to go through core."""
        with suppress(self._httpx.RequestNotRead):  # A form or a stream is left unread.
            native.push_body(request.content)

    def _request_for(self, step: dict[str, Any]) -> Request | None:
        """What to send, if anything."""
        self._report()
        given = self._given
        if step["action"] == "refuse":
            headers = {"content-type": "application/json"}
            self._response = self._httpx.Response(
                step["status"], headers=headers, content=step["body"], request=given
            )
            self._response.elapsed = timedelta()
        if step["action"] != "send":
            return None
        body = self._native.take_body()
        if body is None and not step["headers"]:
            return given
        headers = given.headers.copy()
        headers.update(dict(step["headers"]))
        content = given.content if body is None else body
        return self._httpx.Request(
            given.method, given.url, headers=headers, content=content, extensions=given.extensions
        )

    def _is_error(self, response: Response) -> bool:
        """Takes a response's head, and says whether core wants to see its body and go on."""
        content_type = response.headers.get("content-type", "")
        handling = self._native.on_response(response.status_code, content_type)
        self._response, self._is_relayed = response, handling == "relay"
        return handling == "read"

    def _with_body(self, chunks: object, close: Callable[[], Any]) -> Response:
        """The latest response, with a body that is already decoded."""
        latest = self._response
        headers = latest.headers.copy()
        for name in ("content-encoding", "content-length"):
            headers.pop(name, None)

        def on_close() -> Any:
            response.elapsed = timedelta(seconds=perf_counter() - self._started)
            return close()

        is_async = isinstance(chunks, AsyncIterator)
        response = self._httpx.Response(
            latest.status_code,
            headers=headers,
            stream=_stream_class(self._httpx, is_async)(chunks, on_close),
            request=latest.request,
            extensions=latest.extensions,
            history=latest.history,
            default_encoding=latest.default_encoding,
        )
        return response

    def _take(self) -> list[bytes]:
        self._report()
        output = self._native.take_output()
        return [output] if output else []

    def _end(self) -> None:
        self._native.end()
        self._report()

    def _report(self) -> None:
        for event in self._native.take_events():
            self._config.emit(event)


class SyncExchange(_Exchange):
    def run(self) -> Response:
        try:
            self._send_until_accepted()
        except BaseException:
            self._close()
            raise
        if self._is_relayed:
            return self._with_body(self._output(), self._close)
        self._end()
        return self._response

    def _send_until_accepted(self) -> None:
        self._is_relayed = False
        while request := self._request_for(self._config.finish(self._native.advance())):
            self._hang_up()
            if not self._is_error(self._send(request)):
                return
            self._read_error(self._response)

    def _read_error(self, response: Response) -> None:
        """Shows core as much of the body as comes in time. The caller can still read all of it."""
        chunks, start = response.iter_bytes(), bytearray()

        def read_start() -> None:
            while len(start) < self._native.ERROR_BODY_BYTES and (chunk := next(chunks, b"")):
                start.extend(chunk)

        def read_all() -> Iterator[bytes]:
            reading.result()
            yield bytes(start)
            yield from chunks

        def close() -> None:
            # It is not safe to close a socket under a thread that reads it.
            reading.add_done_callback(lambda _: response.close())

        reading = on_thread(read_start)
        self._response = self._with_body(read_all(), close)
        wait([reading], self._native.ERROR_BODY_SECONDS)
        self._native.on_error_body(bytes(start))

    def _output(self) -> Iterator[bytes]:
        try:
            while self._is_relayed:
                for chunk in self._response.iter_bytes():
                    if not self._native.on_chunk(chunk):
                        break
                    yield from self._take()
                self._hang_up()
                self._send_until_accepted()
        except Exception:
            if not self._native.on_failure():
                raise
        finally:
            self._close()
        yield from self._take()

    def _hang_up(self) -> None:
        if self._response is not None:
            self._response.close()

    def _close(self) -> None:
        self._end()
        self._hang_up()


class AsyncExchange(_Exchange):
    async def run(self) -> Response:
        try:
            await self._send_until_accepted()
        except BaseException:
            await self._close()
            raise
        if self._is_relayed:
            return self._with_body(self._output(), self._close)
        self._end()
        return self._response

    async def _send_until_accepted(self) -> None:
        self._is_relayed = False
        while request := self._request_for(await self._config.afinish(self._native.advance())):
            await self._hang_up()
            if not self._is_error(await self._send(request)):
                return
            await self._read_error(self._response)

    async def _read_error(self, response: Response) -> None:
        import asyncio  # Slow to import, and already loaded wherever this runs.

        chunks, start = response.aiter_bytes(), bytearray()

        async def read_start() -> None:
            while len(start) < self._native.ERROR_BODY_BYTES and (
                chunk := await anext(chunks, b"")
            ):
                start.extend(chunk)

        async def read_all() -> AsyncIterator[bytes]:
            await reading
            yield bytes(start)
            async for chunk in chunks:
                yield chunk

        async def close() -> None:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
            await response.aclose()

        reading = asyncio.ensure_future(read_start())
        self._response = self._with_body(read_all(), close)
        await asyncio.wait([reading], timeout=self._native.ERROR_BODY_SECONDS)
        self._native.on_error_body(bytes(start))

    async def _output(self) -> AsyncIterator[bytes]:
        try:
            while self._is_relayed:
                async with aclosing(self._response.aiter_bytes()) as chunks:
                    async for chunk in chunks:
                        if not self._native.on_chunk(chunk):
                            break
                        for output in self._take():
                            yield output
                await self._hang_up()
                await self._send_until_accepted()
        except Exception:
            if not self._native.on_failure():
                raise
        finally:
            await self._close()
        for output in self._take():
            yield output

    async def _hang_up(self) -> None:
        if self._response is not None:
            await self._response.aclose()

    async def _close(self) -> None:
        self._end()
        await self._hang_up()


class _Body:
    def __init__(self, chunks: Any, close: Callable[[], Any]) -> None:
        self._chunks, self._close = chunks, close

    def __iter__(self) -> Any:
        return self._chunks

    def __aiter__(self) -> Any:
        return self._chunks

    def close(self) -> None:
        self._close()

    def aclose(self) -> Awaitable[None]:
        closing: Awaitable[None] = self._close()
        return closing


@cache
def _stream_class(httpx: Any, is_async: bool) -> type[_Body]:
    """Each library takes only a subclass of its own."""
    return type("Body", (_Body, httpx.AsyncByteStream if is_async else httpx.SyncByteStream), {})
