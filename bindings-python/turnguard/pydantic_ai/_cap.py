"""The cap, set right around the model that sends a request.

There it sees every setting, and a refused cap is corrected before any fallback or compaction.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, cast

from pydantic_ai import ModelSettings, RunContext
from pydantic_ai.exceptions import ModelContextWindowExceededError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel

from .._adapter import Caps, Prompt, should_retry
from .._adapter.cap_settings import held_by, lowest_cap, with_cap
from .._errors import ContextOverflowError


class CappedModel(WrapperModel):
    def __init__(self, wrapped: Model, caps: Caps) -> None:
        super().__init__(wrapped)
        self._caps = caps

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        parameters = model_request_parameters
        call = _ModelCall(self.wrapped, self._caps, model_settings, messages, parameters)
        while True:
            try:
                return await call.model.request(messages, call.settings(), parameters)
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
        parameters = model_request_parameters
        call = _ModelCall(self.wrapped, self._caps, model_settings, messages, parameters)
        async with AsyncExitStack() as stack:
            stream = None
            while stream is None:
                opening = call.model.request_stream(
                    messages, call.settings(), parameters, run_context
                )
                try:
                    stream = await stack.enter_async_context(opening)
                except Exception as error:
                    if not call.should_retry(error):
                        raise
            yield stream


class _ModelCall:
    """One model call. A model that wraps others leaves the cap to them.

    One that holds others in a way of its own gets no cap from us, which could raise theirs.
    """

    def __init__(
        self,
        model: Model,
        caps: Caps,
        settings: ModelSettings | None,
        messages: list[ModelMessage],
        parameters: ModelRequestParameters,
    ) -> None:
        self.model, self._settings, self._attempt = model, settings, None
        if isinstance(model, FallbackModel):
            self.model = _view(model, "models", [CappedModel(it, caps) for it in model.models])
        elif isinstance(model, WrapperModel):
            self.model = _view(model, "wrapped", CappedModel(model.wrapped, caps))
        elif not any(isinstance(it, Model) for it in held_by(model)):
            own_cap = lowest_cap(model.settings or {}, settings or {})
            self._attempt = caps.begin(model.model_name, own_cap, _prompt(messages, parameters))

    def settings(self) -> ModelSettings | None:
        if self._attempt is None:
            return self._settings
        own = self.model.settings or {}
        settings = with_cap({**own, **(self._settings or {})}, self._attempt.tokens)
        if "max_tokens" in own:
            # Only an explicit `None` takes the model's own cap off.
            settings.setdefault("max_tokens", None)
        return cast(ModelSettings, settings) or None

    def should_retry(self, error: Exception) -> bool:
        try:
            return self._attempt is not None and should_retry(self._attempt, error)
        except ContextOverflowError as overflow:
            if isinstance(error, ModelContextWindowExceededError):
                return False
            name = self.model.model_name
            raise ModelContextWindowExceededError(name, str(overflow)) from overflow


def _view(model: Model, name: str, value: object) -> Model:
    """`model` with one attribute replaced. Unlike a copy, it writes its state to the original."""
    view_type = type(type(model).__name__, (type(model),), {name: property(lambda _: value)})
    view: Model = object.__new__(view_type)
    view.__dict__ = model.__dict__
    return view


def _prompt(history: list[ModelMessage], parameters: ModelRequestParameters) -> Prompt:
    tools = [*parameters.function_tools, *parameters.output_tools]
    static = [
        [it.content for it in parameters.instruction_parts or ()],
        [[it.name, it.description, it.parameters_json_schema] for it in tools],
    ]
    messages, measured = [], None
    for count, message in enumerate(history, 1):
        messages.append([getattr(it, "content", getattr(it, "args", "")) for it in message.parts])
        if isinstance(message, ModelResponse) and message.usage.input_tokens:
            measured = (count, message.usage.total_tokens)
    return Prompt(static, messages, measured)
