"""The cap of a chat model, through the wrappers that LangChain puts around one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core import exceptions
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableBinding, RunnableWithFallbacks
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from .._adapter import Caps, Prompt, should_retry
from .._adapter.cap_settings import (
    CAP_NAMES,
    PASS_THROUGH_NAMES,
    Settings,
    held_by,
    lowest_cap,
    with_cap,
    without_caps,
)
from .._cap_guard import CapAttempt
from .._errors import ContextOverflowError

_CAP_HOLDERS = (*CAP_NAMES, *PASS_THROUGH_NAMES)


class _OutOfReach(Exception):
    """A cap can't be read or can't be set, so the request is to go as the user made it."""


class CappedCall:
    """One model call, with the cap that is to be tried next."""

    def __init__(self, request: ModelRequest[Any], caps: Caps | None) -> None:
        self._request = request
        self._caps = caps
        self._attempt: CapAttempt | None = None
        """The first model's. Its error is the one that comes out when all fallbacks fail."""

    def request(self) -> ModelRequest[Any]:
        request = self._request
        if self._caps is None:
            return request
        capping = _Capping(self._caps, _prompt(request), self._attempt)
        try:
            model, settings = capping.apply(request.model, [request.model_settings])
        except _OutOfReach:
            return request
        self._attempt = capping.first_attempt
        settings = without_caps(request.model_settings) | settings
        return request.override(model=model, model_settings=settings)

    def should_retry(self, error: Exception) -> bool:
        try:
            return self._attempt is not None and should_retry(self._attempt, error)
        except ContextOverflowError as overflow:
            if isinstance(error, exceptions.ContextOverflowError):
                return False
            raise exceptions.ContextOverflowError(str(overflow)) from overflow


class _Capping:
    """One walk from a wrapper down to its chat models. It changes copies only."""

    def __init__(self, caps: Caps, prompt: Prompt, retried: CapAttempt | None) -> None:
        self._caps = caps
        self._prompt = prompt
        self._retried = retried
        self.first_attempt: CapAttempt | None = None

    def apply(self, model: Any, outer: Sequence[Settings]) -> tuple[Any, dict[str, Any]]:
        """The capped model, and the settings that the request needs for it.

        `outer` are the settings that override the model's, strongest first.
        """
        if isinstance(model, BaseChatModel) and not any(map(_is_model, held_by(model))):
            return self._cap(model, outer)
        if isinstance(model, RunnableBinding):
            if model.config.get("configurable") and not isinstance(model.bound, BaseChatModel):
                raise _OutOfReach
            bound, settings = self.apply(model.bound, [*outer, model.kwargs])
            changes = {"bound": bound, "kwargs": without_caps(model.kwargs)}
            return model.model_copy(update=changes), settings
        if isinstance(model, RunnableWithFallbacks):
            capped = [self.apply(it, outer) for it in model.runnables]
            # The request's settings go to all of them, so they can't carry the cap of one.
            if any(settings for _, settings in capped):
                raise _OutOfReach
            first, *fallbacks = (it for it, _ in capped)
            return model.model_copy(update={"runnable": first, "fallbacks": fallbacks}), {}
        if build := getattr(type(model), "_model", None):
            # From `init_chat_model`: this builds the model that the run's config asks for. It stays
            # wrapped, or LangChain might choose another strategy for structured output.
            return self.apply(build(model).bind(), outer)
        raise _OutOfReach

    def _cap(
        self, model: BaseChatModel, outer: Sequence[Settings]
    ) -> tuple[BaseChatModel, dict[str, Any]]:
        own = {it: getattr(model, it) for it in _CAP_HOLDERS if it in type(model).model_fields}
        given = {name: it[name] for it in reversed(outer) for name in _CAP_HOLDERS if name in it}
        tokens = self._begin(model, lowest_cap(own, *outer)).tokens
        # An outer body replaces the model's own, which then can't carry the cap.
        outer_body = {"extra_body": given["extra_body"]} if "extra_body" in given else {}
        usable = {name: value for name, value in own.items() if name not in outer_body}
        field = next((it for it in CAP_NAMES if it in own), None)
        capped, settings = without_caps(own), {}
        if lowest_cap(outer_body):
            settings = with_cap(outer_body, tokens)
        elif field or lowest_cap(usable):
            capped |= with_cap(usable, tokens, field or CAP_NAMES[0])
        else:
            settings = with_cap(given, tokens)
        # A setting could replace the model's own cap, but not take it off.
        changes = {name: capped.get(name) for name in own if capped.get(name) != own[name]}
        return model.model_copy(update=changes) if changes else model, settings

    def _begin(self, model: BaseChatModel, own_cap: int | None) -> CapAttempt:
        name = getattr(model, "model_name", None) or getattr(model, "model", None)
        if self.first_attempt:
            return self._caps.begin(name, own_cap, self._prompt)
        self.first_attempt = self._retried or self._caps.begin(name, own_cap, self._prompt)
        return self.first_attempt


def _is_model(value: object) -> bool:
    return isinstance(value, Runnable) and not isinstance(value, BaseTool)


def _prompt(request: ModelRequest[Any]) -> Prompt:
    tools = [it if isinstance(it, dict) else convert_to_openai_tool(it) for it in request.tools]
    messages = [[it.content, getattr(it, "tool_calls", "")] for it in request.messages]
    measured = None
    for count, message in enumerate(request.messages, 1):
        if isinstance(message, AIMessage) and message.usage_metadata:
            measured = (count, message.usage_metadata["total_tokens"])
    return Prompt([request.system_prompt, tools], messages, measured)
