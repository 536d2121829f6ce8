"""What must sit right around the model that sends a request: its cap, and an ear on its stream.

There it sees every setting, and a refused cap is corrected before any fallback or compaction.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from pydantic_ai import ModelSettings, RunContext
from pydantic_ai.exceptions import ModelContextWindowExceededError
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

from .._caps import Caps
from .._conversation import Conversation
from .._conversation.cap_settings import held_by, lowest_cap, thinking_budget, with_budget, with_cap
from .._errors import ContextOverflowError

T = TypeVar("T")


@dataclass
class Sending:
    """What a run shares with the models that send its requests."""

    conversation: Conversation[ModelMessage]
    caps: Caps | None
    cap: int | None = None
    """That of the latest request."""
    amend: Callable[[ModelResponse], ModelResponse] | None = None
    """Applies to a streamed reply once it has ended."""


class GuardedModel(WrapperModel):
    def __init__(self, wrapped: Model, sending: Sending, *, listens: bool = False) -> None:
        super().__init__(wrapped)
        self._sending = sending
        self._listens = listens

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        call = _ModelCall(self.wrapped, self._sending, model_settings)
        while True:
            try:
                return await call.model.request(messages, call.settings(), model_request_parameters)
            except Exception as error:
                if not call.should_retry(error):
                    raise

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        call = _ModelCall(self.wrapped, self._sending, model_settings)
        async with AsyncExitStack() as stack:
            stream = None
            while stream is None:
                opening = call.model.request_stream(
                    messages, call.settings(), model_request_parameters, run_context
                )
                try:
                    stream = await stack.enter_async_context(opening)
                except Exception as error:
                    if not call.should_retry(error):
                        raise
            yield _heard(stream, self._sending) if self._listens else stream


class _ModelCall:
    """One model call. A model that wraps others leaves the cap to them.

    One that holds others in a way of its own gets no cap from us, which could raise theirs.
    """

    def __init__(self, model: Model, sending: Sending, settings: ModelSettings | None) -> None:
        self.model, self._sending, self._settings, self._call = model, sending, settings, None
        if sending.caps is None:
            return
        if isinstance(model, FallbackModel):
            models = [GuardedModel(it, sending) for it in model.models]
            self.model = _view(model, models=property(lambda _: models))
        elif isinstance(model, WrapperModel):
            wrapped = GuardedModel(model.wrapped, sending)
            self.model = _view(model, wrapped=property(lambda _: wrapped))
        elif not any(isinstance(it, Model) for it in held_by(model)):
            self._call = sending.caps.begin(
                endpoint=model.base_url,
                model=model.model_name,
                cap_tokens=lowest_cap(model.settings or {}, settings or {}),
                thinking_budget_tokens=thinking_budget(
                    {**(model.settings or {}), **(settings or {})}
                ),
                usage=sending.conversation.usage(),
            )

    def settings(self) -> ModelSettings | None:
        if self._call is None:
            return self._settings
        self._sending.cap = self._call.cap_on_wire
        if (change := self._call.to_set) is None:
            return self._settings
        own = self.model.settings or {}
        settings = with_cap({**own, **(self._settings or {})}, change.cap_tokens)
        if "max_tokens" in own:
            # Only an explicit `None` takes the model's own cap off.
            settings.setdefault("max_tokens", None)
        return cast(ModelSettings, with_budget(settings, change.thinking_budget_tokens)) or None

    def should_retry(self, error: Exception) -> bool:
        try:
            return self._call is not None and self._call.retry(error)
        except ContextOverflowError as overflow:
            if isinstance(error, ModelContextWindowExceededError):
                return False
            name = self.model.model_name
            raise ModelContextWindowExceededError(name, str(overflow)) from overflow


def _heard(stream: StreamedResponse, sending: Sending) -> StreamedResponse:
    """`stream`, but one that runs away ends as if it had hit its cap."""
    has_ended, amend = False, sending.amend

    async def listen() -> AsyncIterator[ModelResponseStreamEvent]:
        nonlocal has_ended
        parts = {}
        async for event in stream:
            yield event
            if isinstance(event, PartStartEvent):
                parts[event.index] = event.part
            if isinstance(event, PartStartEvent | PartDeltaEvent) and _runs_away(
                sending.conversation, parts.get(event.index), event
            ):
                stream.finish_reason = "length"
                with suppress(NotImplementedError):
                    await stream.close_stream()
                yield PartEndEvent(index=event.index, part=stream.get().parts[-1])
                break
        has_ended = True

    def get(_: object) -> ModelResponse:
        response = stream.get()
        if has_ended and stream.finish_reason == "length":
            response = replace(response, state="complete")
        return amend(response) if amend and has_ended else response

    events = listen()
    return _view(stream, __aiter__=lambda _: events, get=get)


def _runs_away(
    conversation: Conversation[ModelMessage], part: object, event: PartStartEvent | PartDeltaEvent
) -> bool:
    holder, suffix = (event.delta, "_delta") if isinstance(event, PartDeltaEvent) else (part, "")
    piece = getattr(holder, ("args" if isinstance(part, ToolCallPart) else "content") + suffix, "")
    if not isinstance(piece, str):
        return False
    if isinstance(part, ToolCallPart):
        return conversation.hear("call", piece, part.tool_name, part.tool_call_id)
    if isinstance(part, ThinkingPart):
        return conversation.hear("thinking", piece)
    return isinstance(part, TextPart) and conversation.hear("text", piece)


def _view(original: T, **members: object) -> T:
    """`original` with some members replaced. Unlike a copy, it shares the original's state."""
    view: T = object.__new__(type(type(original).__name__, (type(original),), members))
    view.__dict__ = original.__dict__
    return view
