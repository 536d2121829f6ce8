"""What needs a place around the model: the tool choice, the cap, and the reply before the SDK."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from agents import Model, ModelBehaviorError, ModelResponse, ModelSettings, Usage
from agents.items import TResponseStreamEvent

from .._conversation import Ruling
from .._conversation.model_settings import with_budget, with_cap
from ._run import AgentRun
from ._stream import Listener

_PARAMETERS = (
    "system_instructions",
    "input",
    "model_settings",
    "tools",
    "output_schema",
    "handoffs",
    "tracing",
)


class GuardedModel:
    """`inner`, for one step of `run`. Whatever else it is asked goes straight through."""

    def __init__(self, inner: Model, run: AgentRun) -> None:
        self.inner, self._run = inner, run

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "inner"), name)

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        run, given = self._run, dict(zip(_PARAMETERS, args, strict=False)) | kwargs
        if given.get("input") != run.step.input:
            return await self.inner.get_response(*args, **kwargs)
        await self._begin(given)
        ruling = None
        while ruling is None:
            sent = await self._edited(given)
            try:
                response = await self.inner.get_response(**sent)
            except Exception as error:
                ruling = self._on_error(error, can_resend=True)
            else:
                ruling = run.rule(response, can_resend=True)
        latest: ModelResponse = run.response[0]
        latest.output = run.enforce(ruling)
        return latest

    def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        given = dict(zip(_PARAMETERS, args, strict=False)) | kwargs
        if given.get("input") != self._run.step.input:
            return self.inner.stream_response(*args, **kwargs)
        return self._stream(given)

    async def _stream(self, given: dict[str, Any]) -> AsyncIterator[TResponseStreamEvent]:
        await self._begin(given)
        while True:
            sent, listener = await self._edited(given), Listener(self._run)
            stream = self.inner.stream_response(*[sent.pop(it) for it in _PARAMETERS], **sent)
            try:
                async for event in stream:
                    for passed in listener.take(event):
                        yield passed
                    if listener.is_over:
                        break
                if listener.failure:
                    yield listener.failure
                return
            except Exception as error:
                self._on_error(error, can_resend=not listener.has_begun)
            finally:
                if close := getattr(stream, "aclose", None):
                    await close()

    async def _begin(self, given: dict[str, Any]) -> None:
        settings: ModelSettings = given["model_settings"]
        passed_through = (it for it in (settings.extra_args, settings.extra_body) if it)
        is_free = (
            bool(given["tools"] or given["handoffs"])
            and settings.tool_choice in (None, "auto", "none")
            and not any(isinstance(it, dict) and "tool_choice" in it for it in passed_through)
        )
        model = self._run.step.model_info(vars(settings), given)
        await self._run.begin_step(model, given["handoffs"], calls_stay_allowed=not is_free)

    async def _edited(self, given: dict[str, Any]) -> dict[str, Any]:
        attempt, settings = await self._run.anext_request(), given["model_settings"]
        self._run.step.is_last = attempt.stop is not None
        if attempt.forbids_calls:
            # Claude takes no other field beside "none".
            settings = replace(settings, tool_choice="none", parallel_tool_calls=None)
        if cap := attempt.cap:
            own = vars(settings)
            new = with_budget(with_cap(own, cap.cap_tokens), cap.thinking_budget_tokens)
            changes = {it: new.get(it) for it in own if new.get(it) is not own[it]}
            settings = replace(settings, **changes)
        return given | {"input": attempt.messages, "model_settings": settings}

    def _on_error(self, error: Exception, *, can_resend: bool) -> Ruling | None:
        if isinstance(error, ModelBehaviorError) and "finish_reason='length'" in str(error):
            # This is all that the SDK shows of a reply that spent its cap on thinking.
            self._run.rule(ModelResponse([], Usage(), None), "length", can_resend=False)
        return self._run.on_error(error, can_resend)


# Not a subclass, whose default methods would hide those of `inner`.
Model.register(GuardedModel)


class GuardedName(GuardedModel, str):
    """It still reads as the name, for an input filter that looks at `agent.model`."""

    def __new__(cls, inner: Model, run: AgentRun) -> GuardedName:
        return super().__new__(cls, run.step.model_name)
