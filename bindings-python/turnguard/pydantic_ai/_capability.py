"""The capability: Pydantic AI's hooks around each request and each tool call."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

from pydantic_ai import AbstractToolset, RunContext, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import (
    ApprovalRequired,
    CallDeferred,
    RetryModelRequest,
    ToolFailed,
    ToolFailedError,
    ToolRetryError,
)
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models import Model, ModelRequestContext
from typing_extensions import Self, Unpack

from .._conversation import AdapterOptions, Setup
from ._messages import last_response
from ._model import guarded
from ._reader import WithReader
from ._run import AgentRun, Resend

_PAUSES = (ApprovalRequired, CallDeferred)


class TurnGuardCapability(AbstractCapability[Any]):
    """Guards each turn of an agent. Takes `TurnGuard`'s options, and `cap`.

    All that it decides follows from the message history, so a turn can go on in any process.
    """

    def __init__(self, **options: Unpack[AdapterOptions]) -> None:
        self._run = AgentRun(Setup(options))

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        capability = copy(self)
        capability._run = AgentRun(self._run.setup)
        return capability

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        return WithReader(toolset, self._run) if self._run.setup.adds_reader_to([""]) else None

    def get_wrapper_model(self, model: Model) -> Model | None:
        return guarded(model, self._run) if self._run.attempt else None

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        await self._run.edit(request_context)
        return request_context

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        with suppress(Resend):
            if not self._run.resends:
                return self._run.recover(error)
        raise RetryModelRequest from error

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        return response if self._run.ruling else self._run.accept(response)

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        """A cut call fails here, before it can wait for a person or cost a retry."""
        ruling = self._run.ruling
        if ruling and ruling.has_cut_call and call.tool_call_id == ruling.call_ids[-1]:
            raise ToolFailed(ruling.refuse(call.tool_call_id) or "")
        return args

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        ruling, call_id, response = self._run.ruling, call.tool_call_id, last_response(ctx.messages)
        # Otherwise one tool is calling another.
        is_the_models = response and any(it.tool_call_id == call_id for it in response.tool_calls)
        if ruling is None or ctx.tool_call_approved or not is_the_models:
            return await handler(args)
        if refusal := ruling.refuse(call_id):
            raise ToolFailed(refusal)
        try:
            return await ruling.arun(call_id, lambda: handler(args), _PAUSES)
        except (ToolRetryError, ToolFailedError) as error:
            # A failure holds its finished result, which may name a duplicate of this call.
            part = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
            if isinstance(part, ToolReturnPart) and part.tool_call_id != call_id:
                raise type(error)(replace(part, tool_call_id=call_id)) from error
            raise
