"""The wire guard, for any SDK that takes an `httpx2` or `httpx` client."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Awaitable, Callable
from contextlib import aclosing, closing
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ._errors import wrong_type
from ._transport import AsyncExchange, Request, Response, SyncExchange
from ._wire import WireGuard, WireOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["guard_async_client", "guard_client"]

# Which library's class this is is only known at run time.
_Client: TypeAlias = Any


def guard_client(client: _Client = None, **options: Unpack[WireOptions]) -> _Client:
    """A client that prepares each model request, sends it again if the server refuses its cap or
    its size, ends a stopped turn, and hangs up on a reply that runs away. Other requests pass as
    they are.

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
    send: Callable[..., Response],
    request: Request,
    *,
    stream: bool = False,
    **settings: Any,
) -> Response:
    native = guard.native.exchange(request.method, str(request.url), request.headers.multi_items())
    if native is None:
        return send(request, stream=stream, **settings)
    send_one = partial(send, stream=True, **settings)
    response = SyncExchange(guard.config, native, request, send_one).run()
    if not stream:
        with closing(response):
            response.read()
    return response


async def _asend(
    guard: WireGuard,
    send: Callable[..., Awaitable[Response]],
    request: Request,
    *,
    stream: bool = False,
    **settings: Any,
) -> Response:
    native = guard.native.exchange(request.method, str(request.url), request.headers.multi_items())
    if native is None:
        return await send(request, stream=stream, **settings)
    send_one = partial(send, stream=True, **settings)
    response = await AsyncExchange(guard.config, native, request, send_one).run()
    if not stream:
        async with aclosing(response):
            await response.aread()
    return response
