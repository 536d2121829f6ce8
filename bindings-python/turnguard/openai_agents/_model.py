"""What needs a place around the model: the tool choice, the cap, and the reply before the SDK."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from agents import Model, ModelBehaviorError, ModelResponse, ModelSettings, Usage
from agents.items import TResponseStreamEvent

from .._caps import CappedCall
from .._conversation.cap_settings import lowest_cap, thinking_budget, with_budget, with_cap
from ._run import Run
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

    def __init__(self, inner: Model, run: Run) -> None:
        self.inner, self.run = inner, run

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "inner"), name)

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        call = _ModelCall(self, args, kwargs)
        if not call.is_the_runs:
            return await self.inner.get_response(*args, **kwargs)
        while True:
            given = await call.arguments()
            try:
                response = await self.inner.get_response(**given)
            except Exception as error:
                if not call.should_retry(error):
                    raise
            else:
                return replace(response, output=self.run.amend(response, call.cap, hit_cap=False))

    def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        call = _ModelCall(self, args, kwargs)
        if not call.is_the_runs:
            return self.inner.stream_response(*args, **kwargs)
        return self._stream(call)

    async def _stream(self, call: _ModelCall) -> AsyncIterator[TResponseStreamEvent]:
        while True:
            given = await call.arguments()
            # A server that keeps the history would never know the reply that we hung up on.
            may_hang_up = not (given.get("previous_response_id") or given.get("conversation_id"))
            listener = Listener(self.run, call.cap, may_hang_up=may_hang_up)
            positional = [given.pop(name) for name in _PARAMETERS]
            stream = self.inner.stream_response(*positional, **given)
            try:
                async for event in stream:
                    for passed in listener.take(event):
                        yield passed
                    if listener.is_over:
                        break
                return
            except Exception as error:
                if not call.should_retry(error, has_begun=listener.has_begun):
                    raise
            finally:
                if close := getattr(stream, "aclose", None):
                    await close()


# Not a subclass, whose default methods would hide those of `inner`.
Model.register(GuardedModel)


class GuardedName(GuardedModel, str):
    """It still reads as the name, for an input filter that looks at `agent.model`."""

    def __new__(cls, inner: Model, run: Run) -> GuardedName:
        return super().__new__(cls, run.request.model_name)


class _ModelCall:
    def __init__(self, model: GuardedModel, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._inner, self._run = model.inner, model.run
        self._given = dict(zip(_PARAMETERS, args, strict=False)) | kwargs
        self._capped: list[CappedCall] = []
        self.is_the_runs = self._given.get("input") is self._run.request.input
        self.cap: int | None = None

    async def arguments(self) -> dict[str, Any]:
        run, settings = self._run, self._given["model_settings"]
        items = await run.prepare(may_forbid_calls=self._may_forbid_calls(settings))
        if run.request.prepared and run.request.prepared.forbids_calls:
            # Claude takes no other field beside "none".
            settings = replace(settings, tool_choice="none", parallel_tool_calls=None)
        return self._given | {"input": items, "model_settings": self._with_cap(settings)}

    def should_retry(self, error: Exception, *, has_begun: bool = False) -> bool:
        if isinstance(error, ModelBehaviorError) and "finish_reason='length'" in str(error):
            # This is all that the SDK shows of a reply that spent its cap on thinking.
            self._run.rule(ModelResponse([], Usage(), None), hit_cap=True)
            return False
        return not has_begun and self._run.conversation.should_retry(error, self._capped)

    def _may_forbid_calls(self, settings: ModelSettings) -> bool:
        passed_through = (it for it in (settings.extra_args, settings.extra_body) if it)
        return (
            bool(self._given["tools"] or self._given["handoffs"])
            and settings.tool_choice in (None, "auto", "none")
            and not any(isinstance(it, dict) and "tool_choice" in it for it in passed_through)
            # LiteLLM and any-llm reach Bedrock, which has no tool choice of "none".
            and not self._run.request.model_name.startswith("bedrock")
        )

    def _with_cap(self, settings: ModelSettings) -> ModelSettings:
        own, caps = vars(settings), self._run.setup.caps
        self.cap = lowest_cap(own)
        if caps is None:
            return settings
        if not self._capped:
            begun = caps.begin(
                # OpenAI's model classes keep their client to themselves.
                endpoint=str(getattr(self._inner, "base_url", None) or id(self._inner)),
                model=self._run.request.model_name or None,
                cap_tokens=self.cap,
                thinking_budget_tokens=thinking_budget(own),
                usage=self._run.conversation.usage(),
            )
            self._capped.append(begun)
        self.cap, change = self._capped[0].cap_on_wire, self._capped[0].to_set
        if change is None:
            return settings
        new = with_budget(with_cap(own, change.cap_tokens), change.thinking_budget_tokens)
        return replace(settings, **{it: new.get(it) for it in own if new.get(it) is not own[it]})
