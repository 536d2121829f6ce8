"""One run's model calls. The framework makes each try, when a hook asks it for another."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from typing import Any

from pydantic_ai.exceptions import ModelContextWindowExceededError, RetryModelRequest
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestContext
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel

from .._conversation import ModelInfo, Run, Setup, outline
from .._conversation.model_settings import held_by
from .._errors import ContextOverflowError
from ._messages import Messages, ruled


class Resend(Exception):
    """Carries our wish for another try out of a model, past any fallback, to a hook."""


class AgentRun(Run[ModelMessage]):
    def __init__(self, setup: Setup) -> None:
        self.format = Messages()
        super().__init__(setup, self.format)
        self.first_model: Model | None = None
        """The one that the request is planned for. Any others are its fallbacks."""
        self.resends = self._streams = False

    async def edit(self, request: ModelRequestContext) -> None:
        models = _senders(request.model)
        if not (self.resends and request.attempt > 1 and models[0] is self.first_model):
            await asyncio.to_thread(self._begin, request, models)
        self.first_model, self._streams, self.resends = models[0], request.streaming, False
        attempt = await self.anext_request()
        request.messages = attempt.messages
        if attempt.forbids_calls:
            request.model_settings = {**(request.model_settings or {}), "tool_choice": "none"}

    def _begin(self, request: ModelRequestContext, models: list[Model]) -> None:
        parameters, settings = request.model_request_parameters, request.model_settings or {}
        self.format.output_tools = {it.name for it in parameters.output_tools}
        choice = {**(request.model.settings or {}), **settings}.get("tool_choice")
        # For a tool choice of none, Mistral's client takes the tools away.
        is_free = choice in (None, "auto") and all(it.system != "mistral" for it in models)
        clients = " ".join(type(it).__name__ for it in models)
        tools = parameters.declared_tool_defs.values()
        self.begin(
            request.messages,
            model_info(models[0], settings)._replace(client=clients),
            system=[it.content for it in parameters.instruction_parts or ()],
            tools=[
                outline.tool(it.name, it.description, it.parameters_json_schema) for it in tools
            ],
            calls_stay_allowed=bool(parameters.output_tools) or not is_free,
        )

    def accept(self, response: ModelResponse) -> ModelResponse:
        """`response` as core's ruling leaves it, unless it is to be asked for again."""
        reply = self.format.reply_of(response)
        # The framework cannot take back a reply that `run_stream` has handed over.
        ruling = self.on_reply(response, reply, can_resend=not self._streams)
        self.resends = ruling is None
        if ruling is None:
            raise RetryModelRequest
        return ruled(response, ruling)

    def recover(self, error: Exception) -> ModelResponse:
        """Raises `Resend` or the error, unless the reply to an earlier try can stand."""
        if ruling := self.on_error(error):
            return ruled(self.response, ruling)
        self.resends = True
        raise Resend from error

    def overflow_error(self, error: Exception, overflow: ContextOverflowError) -> Exception:
        is_told = isinstance(error, ModelContextWindowExceededError)
        return error if is_told else ModelContextWindowExceededError(self.model.name, str(overflow))


def model_info(model: Model, settings: Mapping[str, Any]) -> ModelInfo:
    """A model that holds others in its own way gets no cap from us, which could raise theirs."""
    where = type(model).__name__, model.base_url or "", model.model_name
    info = ModelInfo.of(*where, settings, model.settings or {})
    return info._replace(cap_is_fixed=any(isinstance(it, Model) for it in held_by(model)))


def _senders(model: Model) -> list[Model]:
    """The models inside any wrappers and fallback chains, in the order that they are tried."""
    if isinstance(model, FallbackModel):
        return [inner for it in model.models for inner in _senders(it)]
    return _senders(model.wrapped) if isinstance(model, WrapperModel) else [model]
