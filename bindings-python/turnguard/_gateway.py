"""The wire guard for a gateway's hooks, which see a request and its reply but send nothing."""

from __future__ import annotations

import json
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from typing import Any

from ._wire import RequestFormat, WireGuard, body_json


class Refused(Exception):
    """The caller has gone on after a final stop. Answer with this, and send nothing."""

    def __init__(self, status: int, body: dict[str, Any]) -> None:
        super().__init__(body["error"]["message"])
        self.status, self.body = status, body


class GatewayCall:
    """One request: `prepare` it, and then pass on its `reply`, its `stream` or its `error`.

    It never sends again or hangs up. What an error shows serves the guard's next call.
    """

    def __init__(self, guard: WireGuard, format: RequestFormat) -> None:
        self._config = guard.config
        self._native = guard.native.gateway_exchange(format)

    async def prepare(self, body: Mapping[str, Any]) -> Mapping[str, Any]:
        """The body to send, which is `body` itself if nothing changes."""
        self._native.push_body(body_json(body).encode())
        step = await self._advance()
        if step["action"] == "refuse":
            self.close()
            raise Refused(step["status"], json.loads(step["body"]))
        changed = self._native.take_body()
        return body if changed is None else json.loads(changed)

    async def reply(self, reply: Mapping[str, Any]) -> dict[str, Any] | None:
        """What takes the reply's place, if anything does."""
        given = body_json(reply).encode()
        self._native.on_response(200, "application/json")
        self._native.on_chunk(given)
        output = await self._finish()
        return None if output == given else json.loads(output)

    async def stream(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        """Relays server-sent events. Those of a turn's last step come together at the end."""
        self._native.on_response(200, "text/event-stream")
        try:
            async for chunk in chunks:
                self._native.on_chunk(chunk)
                self._report()
                if output := self._native.take_output():
                    yield output
            if output := await self._finish():
                yield output
        finally:
            self.close()

    async def error(self, status: int, body: str) -> None:
        self._native.on_response(status, "application/json")
        self._native.on_error_body(body.encode(errors="replace"))
        await self._finish()

    def close(self) -> None:
        self._native.end()
        self._report()

    async def _finish(self) -> bytes:
        await self._advance()
        self.close()
        return self._native.take_output()

    async def _advance(self) -> dict[str, Any]:
        step: dict[str, Any] = await self._config.afinish(self._native.advance())
        self._report()
        return step

    def _report(self) -> None:
        for event in self._native.take_events():
            self._config.emit(event)
