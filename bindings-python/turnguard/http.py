"""The wire guard, for any SDK that takes an `httpx2` or `httpx` client."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, closing
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._errors import wrong_type
from ._wire import WireGuard, WireOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["guard_async_client", "guard_client"]

# Which library's classes these are is only known at run time.
_Client: TypeAlias = Any
_Request: TypeAlias = Any
_Response: TypeAlias = Any


def guard_client(client: _Client = None, **options: Unpack[WireOptions]) -> _Client:
    """A client that prepares each model request, corrects a refused cap, learns the window from an
    overflow, and hangs up on a reply that runs away. Other requests pass as they are.

    It is the default client of the SDK that you have imported. Give `client` to have that one
    guarded and returned instead.
    """
    guard = WireGuard(options)
    client = _default_client("") if client is None else client
    if not hasattr(client, "send") or not hasattr(client, "close"):
        raise wrong_type("client", "an httpx2 or httpx Client", client)
    client.send = partial(_send, guard, client.send)
    return client


def guard_async_client(client: _Client = None, **options: Unpack[WireOptions]) -> _Client:
    """`guard_client` for asyncio."""
    guard = WireGuard(options)
    client = _default_client("Async") if client is None else client
    if not hasattr(client, "send") or not hasattr(client, "aclose"):
        raise wrong_type("client", "an httpx2 or httpx AsyncClient", client)
    client.send = partial(_asend, guard, client.send)
    return client


def _default_client(kind: str) -> _Client:
    # Anthropic's comes first: it takes no other library's client, and OpenAI's SDK takes either.
    for sdk in ("anthropic", "openai"):
        if default := getattr(sys.modules.get(sdk), f"Default{kind}HttpxClient", None):
            return default()
    names = sorted(("httpx2", "httpx"), key=lambda name: name not in sys.modules)
    name = next(filter(importlib.util.find_spec, names), None)
    if name is None:
        raise ImportError("turnguard.http needs httpx2 or httpx: pip install 'turnguard[httpx2]'")
    httpx = importlib.import_module(name)
    # As those SDKs set theirs up. The library's own five seconds are too short for a model.
    return getattr(httpx, f"{kind}Client")(
        timeout=httpx.Timeout(600, connect=5),
        limits=httpx.Limits(max_connections=1000, max_keepalive_connections=100),
        follow_redirects=True,
    )


def _send(
    guard: WireGuard,
    send: Callable[..., _Response],
    request: _Request,
    *,
    stream: bool = False,
    **settings: Any,
) -> _Response:
    exchange = _Exchange.of(guard, request)
    if exchange is None:
        return send(request, stream=stream, **settings)
    with exchange:
        while exchange.sends(guard.complete(exchange.native)):
            response = send(exchange.request(), stream=True, **settings)
            try:
                handling = exchange.receive(response)
                if handling == "watch":
                    response.iter_bytes = partial(exchange.watched, response, response.iter_bytes)
                if handling != "read":
                    if not stream:
                        response.read()
                    return response
                exchange.keep(response, response.read())
            except BaseException:
                response.close()
                raise
    return exchange.best


async def _asend(
    guard: WireGuard,
    send: Callable[..., Awaitable[_Response]],
    request: _Request,
    *,
    stream: bool = False,
    **settings: Any,
) -> _Response:
    exchange = _Exchange.of(guard, request)
    if exchange is None:
        return await send(request, stream=stream, **settings)
    with exchange:
        while exchange.sends(await guard.acomplete(exchange.native)):
            response = await send(exchange.request(), stream=True, **settings)
            try:
                handling = exchange.receive(response)
                if handling == "watch":
                    response.aiter_bytes = partial(
                        exchange.awatched, response, response.aiter_bytes
                    )
                if handling != "read":
                    if not stream:
                        await response.aread()
                    return response
                exchange.keep(response, await response.aread())
            except BaseException:
                await response.aclose()
                raise
    return exchange.best


class _Exchange:
    """One request and its response, on their way through core."""

    def __init__(self, guard: WireGuard, request: _Request, native: _native.Exchange) -> None:
        self._guard = guard
        self._given = request
        self._is_watched = False
        self.native = native
        self.best: _Response = None
        """The last response that succeeded, or else the last."""

    @classmethod
    def of(cls, guard: WireGuard, request: _Request) -> _Exchange | None:
        try:
            body = request.content
        except RuntimeError:  # It is a stream or a form, and so an upload.
            return None
        headers = request.headers.multi_items()
        native = guard.native.exchange(request.method, str(request.url), headers, body)
        return None if native is None else cls(guard, request, native)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        """A reply that has come is not lost to the failure of a try for a better one."""
        if not self._is_watched:
            self._end()
        return isinstance(error, Exception) and self._has_reply()

    def _has_reply(self) -> bool:
        return self.best is not None and bool(self.best.is_success)

    def sends(self, step: str) -> bool:
        self._report()
        return step == "send"

    def request(self) -> _Request:
        given, body = self._given, self.native.changed_body()
        if body is None:
            return given
        headers = given.headers.copy()
        headers["content-length"] = str(len(body))
        return type(given)(
            given.method, given.url, headers=headers, content=body, extensions=given.extensions
        )

    def receive(self, response: _Response) -> str:
        content_type = response.headers.get("content-type", "")
        handling = self.native.receive(response.status_code, content_type)
        self._is_watched = handling == "watch"
        return handling

    def keep(self, response: _Response, body: bytes) -> None:
        self.native.receive_body(body)
        if response.is_success or not self._has_reply():
            self.best = response

    def watched(
        self, response: _Response, read: Callable[..., Any], chunk_size: int | None = None
    ) -> Iterator[bytes]:
        """Every way to read a response's decoded body goes through `iter_bytes`."""
        try:
            with closing(read(chunk_size)) as chunks:
                for chunk in chunks:
                    if last := self._last_bytes(chunk):
                        response.close()
                        yield last
                        return
                    yield chunk
        finally:
            self._end()

    async def awatched(
        self, response: _Response, read: Callable[..., Any], chunk_size: int | None = None
    ) -> AsyncIterator[bytes]:
        try:
            async with aclosing(read(chunk_size)) as chunks:
                async for chunk in chunks:
                    if last := self._last_bytes(chunk):
                        await response.aclose()
                        yield last
                        return
                    yield chunk
        finally:
            self._end()

    def _last_bytes(self, chunk: bytes) -> bytes | None:
        last = self.native.receive_chunk(chunk)
        self._report()
        return last

    def _end(self) -> None:
        self.native.end()
        self._report()

    def _report(self) -> None:
        for event in self.native.take_events():
            self._guard.config.emit(event)
