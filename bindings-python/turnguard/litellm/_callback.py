"""The proxy's hooks, in the order in which a request meets them."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

import litellm
from litellm.exceptions import GuardrailRaisedException
from litellm.integrations.custom_logger import CustomLogger

from .._gateway import GatewayCall, Refused
from .._types import TurnGuardEvent, TurnGuardOptions
from .._wire import RequestFormat, WireGuard, WireOptions
from ._deployment import options_for
from ._reply import guard_reply, guard_stream, report_error

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FORMATS: dict[str, RequestFormat] = {
    "acompletion": "chat",
    "aresponses": "responses",
    "anthropic_messages": "anthropic",
}
# LiteLLM mixes a request's fields with its own objects and the deployment's keys.
_BODY_FIELDS = (
    *("model", "messages", "input", "system", "instructions", "stream", "n"),
    *("tools", "tool_choice", "functions", "function_call", "thinking", "reasoning"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
    *("previous_response_id", "conversation", "thread", "store"),
    *("context_management", "truncation"),
)
_MAX_GUARDS = 4096

# A child of the proxy's logger, so that it goes where the proxy's log does, in the same format.
_log = logging.getLogger("LiteLLM Proxy.turnguard")
_log.setLevel(logging.INFO)


@dataclass
class _Request:
    route: str
    call: GatewayCall | None = None
    """The router's latest attempt."""

    def take_call(self) -> GatewayCall | None:
        call, self.call = self.call, None
        return call


class TurnGuardCallback(CustomLogger):
    """Guards the proxy's Chat, Responses and Messages routes. A fault lets the request through.

    A deployment's `model_info.turnguard` overrides `options`, and those override the config's
    `callback_settings.turnguard`. Events go to the proxy's log, unless `on_event` is given.
    """

    def __init__(self, **options: Unpack[TurnGuardOptions]) -> None:
        super().__init__()
        configured = litellm.callback_settings.get("turnguard") or {}
        self._options: dict[str, Any] = {"on_event": _log_event, **configured, **options}
        self._guard_for = lru_cache(_MAX_GUARDS)(self._new_guard)
        # A wrong option stops the proxy from starting.
        self._new_guard("", "{}")
        # By the logging object, which all hooks get. A call's id is the client's to choose.
        self._requests: WeakKeyDictionary[object, _Request] = WeakKeyDictionary()

    def _new_guard(self, _deployment: str, options: str) -> WireGuard:
        """Each deployment has its own, since a guard remembers what its server refused."""
        return WireGuard(cast(WireOptions, {**self._options, **json.loads(options)}))

    def _request(self, data: Mapping[str, Any]) -> _Request | None:
        key = data.get("litellm_logging_obj")
        return None if key is None else self._requests.get(key)

    def _attempted(self, data: Mapping[str, Any], call_type: Any) -> _Request | None:
        """LiteLLM calls the hooks a second time when it turns one API into another."""
        request = self._request(data)
        return request if request and call_type == request.route else None

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: Any, data: dict[str, Any], call_type: str
    ) -> None:
        if call_type in _FORMATS:
            with _logging_faults():
                self._requests[data["litellm_logging_obj"]] = _Request(call_type)

    async def async_pre_call_deployment_hook(
        self, kwargs: dict[str, Any], call_type: Any
    ) -> dict[str, Any] | None:
        """Edits a copy for this attempt, so a retry or a fallback starts from the client's own."""
        try:
            request = self._attempted(kwargs, call_type)
            return await self._prepare(request, kwargs) if request else None
        except Refused as refusal:
            # The router neither retries this nor holds it against the deployment.
            raise GuardrailRaisedException(
                "turnguard", str(refusal), False, refusal.status, blocked_content=True
            ) from None
        except Exception:
            _log_fault()
            return None

    async def _prepare(self, request: _Request, kwargs: dict[str, Any]) -> dict[str, Any] | None:
        request.call = None
        # LiteLLM asks some servers for their window, and blocks while it does.
        options = await asyncio.to_thread(options_for, kwargs, self._options)
        if options is None:
            return None
        deployment = f"{kwargs.get('api_base')} {(kwargs.get('model_info') or {}).get('id')}"
        guard = self._guard_for(deployment, json.dumps(options, sort_keys=True))
        call = GatewayCall(guard, _FORMATS[request.route])
        given = {name: kwargs[name] for name in _BODY_FIELDS if kwargs.get(name) is not None}
        body = await call.prepare(given)
        request.call = call
        if body is given:
            return None
        return {**{name: it for name, it in kwargs.items() if name not in given}, **body}

    async def async_post_call_failure_deployment_hook(
        self,
        request_data: Mapping[str, Any],
        exception: Exception,
        call_type: Any,
        fallback_depth: int | None = None,
    ) -> None:
        with _logging_faults():
            request = self._attempted(request_data, call_type)
            if request and (call := request.take_call()):
                await report_error(call, exception)

    async def async_post_call_success_hook(
        self, data: dict[str, Any], user_api_key_dict: Any, response: Any
    ) -> Any:
        with _logging_faults():
            request = self._request(data)
            if request and (call := request.take_call()):
                return await guard_reply(call, response)
        return response

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: dict[str, Any]
    ) -> AsyncGenerator[Any, None]:
        chunks: AsyncIterator[Any] = aiter(response)
        request = self._request(request_data)
        if request and (call := request.take_call()):
            guarded = guard_stream(call, _FORMATS[request.route], chunks, _log_fault)
            async with aclosing(guarded):
                async for chunk in guarded:
                    yield chunk
        else:
            async for chunk in chunks:
                yield chunk


@contextmanager
def _logging_faults() -> Iterator[None]:
    try:
        yield
    except Exception:
        _log_fault()


def _log_fault() -> None:
    _log.exception("turnguard failed, so this request goes on without it")


def _log_event(event: TurnGuardEvent) -> None:
    fields = {name: it for name, it in asdict(event).items() if it not in (None, "")}
    _log.info("turnguard %s", json.dumps(fields))
