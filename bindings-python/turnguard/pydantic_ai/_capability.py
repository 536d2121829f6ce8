"""The capability: Pydantic AI's hooks around each request and each tool call."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import asdict, replace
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
from pydantic_ai.messages import (
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    post_compaction_window,
)
from pydantic_ai.models import Model, ModelRequestContext
from typing_extensions import Self, Unpack

from .._conversation import AdapterOptions, Conversation, Facts, Setup, Step, outline
from .._conversation.cap_settings import lowest_cap
from ._messages import Messages, call_of, last_response, metadata_with
from ._model import GuardedModel, Sending
from ._reader import WithReader

_PAUSES = (ApprovalRequired, CallDeferred)
# Bedrock Converse has no tool choice of "none", and for Mistral it takes the tools away.
_CANNOT_FORBID_CALLS = ("bedrock", "mistral")


class _Run:
    def __init__(self, setup: Setup) -> None:
        self.messages = Messages()
        self.conversation = Conversation(setup, self.messages)
        self.sending = Sending(self.conversation, setup.caps)
        self.streams = False
        self.step: Step | None = None
        """The ruling on the reply to the latest request, once that has come."""
        self.cut_call_id: str | None = None

    def ruled(self, response: ModelResponse) -> ModelResponse:
        """`response` as core's ruling leaves it."""
        calls = response.tool_calls
        step = self.step = self.step or self.conversation.after_reply(self._told(response))
        self.cut_call_id = calls[-1].tool_call_id if step.has_cut_call else None
        if step.has_cut_call:
            # With "length", the framework would raise before the model has heard of the cut.
            return replace(response, finish_reason="tool_call")
        if step.stop is None:
            return response
        metadata = metadata_with(response, stop=asdict(step.stop))
        if step.closing:
            closing = [TextPart(step.closing)]
            return replace(response, parts=closing, finish_reason="stop", metadata=metadata)
        dropped = {id(calls[at]) for at in step.dropped}
        parts = [it for it in response.parts if id(it) not in dropped]
        return replace(response, parts=parts, metadata=metadata)

    def _told(self, response: ModelResponse) -> outline.Part:
        answers = self.messages.output_tools
        return outline.reply(
            response.text or "",
            [call_of(it, is_answer=it.tool_name in answers) for it in response.tool_calls],
            has_media=bool(response.files),
            hit_cap=response.finish_reason == "length",
            cap=self.sending.cap,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
        )


class TurnGuardCapability(AbstractCapability[Any]):
    """Guards each turn of an agent. Takes `TurnGuard`'s options, and `cap`.

    All that it decides follows from the message history, so a turn can go on in any process.
    """

    def __init__(self, **options: Unpack[AdapterOptions]) -> None:
        self._setup = Setup(options)
        self._run = _Run(self._setup)

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        capability = copy(self)
        capability._run = _Run(self._setup)
        return capability

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        return WithReader(toolset, self._setup) if self._setup.adds_reader_to([""]) else None

    def get_wrapper_model(self, model: Model) -> Model | None:
        run = self._run
        is_needed = run.streams or self._setup.caps
        return GuardedModel(model, run.sending, listens=True) if is_needed else None

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        run, request = self._run, request_context
        settings: Any = {**(request.model.settings or {}), **(request.model_settings or {})}
        run.messages.output_tools = _output_tools(request)
        run.streams, run.sending.cap = request.streaming, lowest_cap(settings)
        # What came before a provider's own compaction is in the list, but is not sent.
        start = len(request.messages) - len(post_compaction_window(request.messages))
        shown = request.messages[start:]
        prepared = await run.conversation.aprepare(shown, _facts(request, settings))
        request.messages, run.step = [*request.messages[:start], *prepared.messages], None
        # `run_stream` hands an answer over, and runs its calls, before `after_model_request`.
        run.sending.amend = run.ruled if prepared.stop else None
        if prepared.forbids_calls:
            request.model_settings = {**(request.model_settings or {}), "tool_choice": "none"}
        return request

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        if self._run.conversation.cures(error):
            raise RetryModelRequest from error
        raise error

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        run = self._run
        return response if run.step else run.ruled(response)

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        """A cut call fails here, before it can wait for a person or cost a retry."""
        run = self._run
        if run.step and call.tool_call_id == run.cut_call_id:
            raise ToolFailed(run.step.refuse(call.tool_call_id) or "")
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
        step, call_id, response = self._run.step, call.tool_call_id, last_response(ctx.messages)
        if not (response and any(it.tool_call_id == call_id for it in response.tool_calls)):
            # One tool is calling another, and wants the value itself.
            return await handler(args)

        try:
            if step is None or ctx.tool_call_approved:
                return await handler(args)
            if refusal := step.refuse(call_id):
                raise ToolFailed(refusal)
            return await step.arun(call_id, lambda: handler(args), _PAUSES)
        except (ToolRetryError, ToolFailedError) as error:
            # A failure holds its finished result, which may name a duplicate of this call.
            part = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
            if isinstance(part, ToolReturnPart) and part.tool_call_id != call_id:
                raise type(error)(replace(part, tool_call_id=call_id)) from error
            raise


def _output_tools(request: ModelRequestContext) -> set[str]:
    return {it.name for it in request.model_request_parameters.output_tools}


def _facts(request: ModelRequestContext, settings: dict[str, Any]) -> Facts:
    parameters = request.model_request_parameters

    def preamble() -> object:
        tools = [*parameters.function_tools, *parameters.output_tools]
        instructions = [it.content for it in parameters.instruction_parts or ()]
        return [
            instructions,
            [[it.name, it.description, it.parameters_json_schema] for it in tools],
        ]

    calls_stay_allowed = (
        bool(parameters.output_tools)
        or settings.get("tool_choice") not in (None, "auto")
        or any(it in request.model.system for it in _CANNOT_FORBID_CALLS)
    )
    return Facts(request.model.model_name, preamble, calls_stay_allowed)
