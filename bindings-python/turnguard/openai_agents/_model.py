"""The model's side: the last step, and the cap."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import Any

from agents import FunctionTool, Handoff, Model, ModelResponse, ModelSettings, Tool
from agents.items import TResponseOutputItem, TResponseStreamEvent
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import (
    ResponseCompletedEvent,
    ResponseOutputMessage,
    ResponseOutputText,
    ResponseTextDeltaEvent,
)

from .._adapter import Caps, Prompt, is_answer, should_retry
from .._adapter.cap_settings import lowest_cap, with_cap
from .._native import STOPPED_TEXT
from ._turn import current


class _ModelCall:
    """One model call: without tools after the stop, and with the cap that is to be tried next."""

    def __init__(
        self,
        model: GuardedModel,
        instructions: str | None,
        input: Any,
        settings: ModelSettings,
        tools: list[Tool],
        handoffs: list[Handoff],
    ) -> None:
        turn = current.get()
        self.is_last = turn is not None and turn.stopped
        if self.is_last:
            tools, handoffs = [], []
            settings = replace(settings, tool_choice=None, parallel_tool_calls=None)
        self.tools, self.handoffs, self._settings = tools, handoffs, settings
        self._attempt = None
        if model.caps:
            name = getattr(model.inner, "model", None)
            prompt = _prompt(instructions, input, tools, turn.used_tokens if turn else 0)
            self._attempt = model.caps.begin(name, lowest_cap(vars(settings)), prompt)

    def settings(self) -> ModelSettings:
        if self._attempt is None:
            return self._settings
        capped = with_cap(vars(self._settings), self._attempt.tokens)
        return replace(self._settings, **{"max_tokens": None, **capped})

    def should_retry(self, error: Exception) -> bool:
        return self._attempt is not None and should_retry(self._attempt, error)


class GuardedModel(Model):
    def __init__(self, inner: Model, caps: Caps | None) -> None:
        self.inner = inner
        self.caps = caps

    def __getattribute__(self, name: str) -> Any:
        # `__getattr__` would miss the methods for which `Model` has a default.
        is_ours = name in ("inner", "caps", "get_response", "stream_response") or name[:2] == "__"
        return super().__getattribute__(name) if is_ours else getattr(self.inner, name)

    async def get_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: Any,
        handoffs: list[Handoff],
        tracing: Any,
        **rest: Any,
    ) -> ModelResponse:
        call = _ModelCall(self, system_instructions, input, model_settings, tools, handoffs)
        while True:
            try:
                response = await self.inner.get_response(
                    system_instructions=system_instructions,
                    input=input,
                    model_settings=call.settings(),
                    tools=call.tools,
                    output_schema=output_schema,
                    handoffs=call.handoffs,
                    tracing=tracing,
                    **rest,
                )
            except Exception as error:
                if not call.should_retry(error):
                    raise
            else:
                if call.is_last and not _is_answer(response.output):
                    return replace(response, output=[_stopped_message()])
                return response

    async def stream_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: Any,
        handoffs: list[Handoff],
        tracing: Any,
        **rest: Any,
    ) -> AsyncIterator[TResponseStreamEvent]:
        call = _ModelCall(self, system_instructions, input, model_settings, tools, handoffs)
        has_begun = False
        streamed: list[TResponseOutputItem] = []
        while True:
            request = (call.settings(), call.tools, output_schema, call.handoffs, tracing)
            stream = self.inner.stream_response(system_instructions, input, *request, **rest)
            try:
                async for event in stream:
                    has_begun = True
                    for passed in _in_last_step(event, streamed) if call.is_last else (event,):
                        yield passed
                return
            except Exception as error:
                if has_begun or not call.should_retry(error):
                    raise
            finally:
                if close := getattr(stream, "aclose", None):
                    await close()


def _prompt(instructions: str | None, input: Any, tools: list[Tool], used_tokens: int) -> Prompt:
    functions = [it for it in tools if isinstance(it, FunctionTool)]
    schemas = [[it.name, it.description, it.params_json_schema] for it in functions]
    items = [input] if isinstance(input, str) else input
    # All but the outputs at the end was in the last request or its response.
    count = len(items)
    while (
        count and isinstance(last := items[count - 1], dict) and last.get("type") != "function_call"
    ):
        count -= 1
    return Prompt([instructions, schemas], items, (count, used_tokens) if used_tokens else None)


def _is_answer(output: Sequence[TResponseOutputItem]) -> bool:
    parts = [part for it in output if it.type == "message" for part in it.content]
    return is_answer(
        "".join(it.text for it in parts if it.type == "output_text"),
        has_media=any(it.type != "output_text" for it in parts),
        calls_tools=any(it.type == "function_call" for it in output),
    )


def _stopped_message() -> ResponseOutputMessage:
    # The SDK takes this id off before it sends the item to a server that never issued it.
    text = ResponseOutputText(type="output_text", text=STOPPED_TEXT, annotations=[])
    return ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status="completed", content=[text]
    )


def _in_last_step(
    event: TResponseStreamEvent, streamed: list[TResponseOutputItem]
) -> list[TResponseStreamEvent]:
    """Holds back the events of calls that will not run, and ends with an answer."""
    if event.type == "response.output_item.done":
        streamed.append(event.item)
    item_type = getattr(getattr(event, "item", None), "type", None)
    if item_type == "function_call" or event.type.startswith("response.function_call_"):
        return []
    # Some servers leave the output out of their last event.
    if not isinstance(event, ResponseCompletedEvent) or _is_answer(
        event.response.output or streamed
    ):
        return [event]
    delta = ResponseTextDeltaEvent(
        type="response.output_text.delta",
        delta=STOPPED_TEXT,
        item_id=FAKE_RESPONSES_ID,
        output_index=0,
        content_index=0,
        logprobs=[],
        sequence_number=event.sequence_number,
    )
    response = event.response.model_copy(update={"output": [_stopped_message()]})
    return [delta, event.model_copy(update={"response": response})]
