"""What must sit right around each model that sends a request: its cap, its errors and its stream.

There it sees every setting, and a refusal is mended before any fallback or compaction.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar, cast

from pydantic_ai import ModelSettings, RunContext
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartEndEvent,
    PartStartEvent,
    TextPart,
    ThinkingPart,
    ToolCallPart,
)
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel

from .._conversation.model_settings import with_budget, with_cap
from ._messages import ruled
from ._run import AgentRun, model_info

T = TypeVar("T")


def guarded(model: Model, run: AgentRun) -> Model:
    if isinstance(model, FallbackModel):
        models = [guarded(it, run) for it in model.models]
        return _view(model, models=property(lambda _: models))
    if isinstance(model, WrapperModel):
        wrapped = guarded(model.wrapped, run)
        return _view(model, wrapped=property(lambda _: wrapped))
    return _GuardedModel(model, run)


class _GuardedModel(WrapperModel):
    def __init__(self, wrapped: Model, run: AgentRun) -> None:
        super().__init__(wrapped)
        self._run = run

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        settings = self._capped(model_settings)
        try:
            return await self.wrapped.request(messages, settings, model_request_parameters)
        except Exception as error:
            return self._run.recover(error)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        opening = self.wrapped.request_stream(
            messages, self._capped(model_settings), model_request_parameters, run_context
        )
        async with AsyncExitStack() as stack:
            try:
                stream = await stack.enter_async_context(opening)
            except Exception as error:
                self._run.recover(error)
                raise
            yield _watched(stream, self._run)

    def _capped(self, given: ModelSettings | None) -> ModelSettings | None:
        run, own = self._run, self.wrapped.settings or {}
        info = model_info(self.wrapped, given or {})
        # A fallback has a cap of its own, and a wrapper may have added one.
        is_planned = self.wrapped is run.first_model and info.cap_tokens == run.model.cap_tokens
        if (cap := run.attempt.cap if run.attempt and is_planned else run.cap_for(info)) is None:
            return given
        settings = with_cap({**own, **(given or {})}, cap.cap_tokens)
        if "max_tokens" in own:
            # Only an explicit `None` takes the model's own cap off.
            settings.setdefault("max_tokens", None)
        return cast(ModelSettings, with_budget(settings, cap.thinking_budget_tokens)) or None


def _watched(stream: StreamedResponse, run: AgentRun) -> StreamedResponse:
    """`stream`, but one that runs away ends as if it had hit its cap."""
    has_ended = has_hung_up = False
    is_last_step = run.attempt is not None and run.attempt.stop is not None

    async def watch() -> AsyncIterator[ModelResponseStreamEvent]:
        nonlocal has_ended, has_hung_up
        parts = {}
        async for event in stream:
            yield event
            if isinstance(event, PartStartEvent):
                parts[event.index] = event.part
            if isinstance(event, PartStartEvent | PartDeltaEvent) and _runs_away(
                run, parts.get(event.index), event
            ):
                stream.finish_reason, has_hung_up = "length", True
                with suppress(NotImplementedError):
                    await stream.close_stream()
                yield PartEndEvent(index=event.index, part=stream.get().parts[-1])
                break
        has_ended = True

    def get(_: object) -> ModelResponse:
        response = _hung_up_on(stream.get()) if has_ended and has_hung_up else stream.get()
        if not (has_ended and is_last_step) or response.state == "suspended":
            return response
        # `run_stream` hands an answer over, and runs its calls, before `after_model_request`.
        return ruled(response, run.ruling) if run.ruling else run.accept(response)

    events = watch()
    return _view(stream, __aiter__=lambda _: events, get=get)


def _hung_up_on(response: ModelResponse) -> ModelResponse:
    if (response.provider_response_id or "").startswith("resp_"):
        # OpenAI has not stored it, and would refuse its ids.
        parts: Any = response.parts
        parts = [replace(it, id=None) if hasattr(it, "id") else it for it in parts]
        response = replace(response, parts=parts, provider_response_id=None)
    return replace(response, state="complete")


def _runs_away(run: AgentRun, part: object, event: PartStartEvent | PartDeltaEvent) -> bool:
    holder, suffix = (event.delta, "_delta") if isinstance(event, PartDeltaEvent) else (part, "")
    piece = getattr(holder, ("args" if isinstance(part, ToolCallPart) else "content") + suffix, "")
    if isinstance(part, ToolCallPart):
        piece = piece if isinstance(piece, str) else ""
        return run.on_delta("call", piece, part.tool_name, part.tool_call_id)
    if isinstance(part, ThinkingPart):
        return run.on_delta("thinking", piece or "")
    return isinstance(part, TextPart) and run.on_delta("text", piece)


def _view(original: T, **members: object) -> T:
    """`original` with some members replaced. Unlike a copy, it shares the original's state."""
    view: T = object.__new__(type(type(original).__name__, (type(original),), members))
    view.__dict__ = original.__dict__
    return view
