"""One model call: its request, its retries and its reply."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core import exceptions
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from .._conversation import Conversation, Facts, Prepared, Setup, outline
from .._errors import ContextOverflowError
from ._messages import call_of, calls_in, hit_cap, last_reply, ruled
from ._models import Models
from ._reader import offer_reader
from ._state import run_in
from ._stream import Listener


class ModelCall:
    def __init__(self, setup: Setup, request: ModelRequest[Any]) -> None:
        self._setup = setup
        self._request = request = offer_reader(setup, request)
        self._run = run = run_in(request.state)
        self._models = Models(request)
        self._output_tools = _output_tools(request.response_format)
        direct = (it.name for it in request.tools if not isinstance(it, dict) and it.return_direct)
        run.messages.final_tools = {*self._output_tools, *direct}
        self.conversation = run.conversation = run.conversation or Conversation(setup, run.messages)
        # With structured output, LangChain sets the tool choice itself.
        is_free = request.tool_choice in (None, "auto") and request.response_format is None
        self.facts = Facts(
            self._models.name, self._preamble, not (is_free and self._models.no_calls)
        )

    def _preamble(self) -> object:
        tools = self._request.tools
        system = self._request.system_message
        schemas = [it if isinstance(it, dict) else convert_to_openai_tool(it) for it in tools]
        return [system and system.content, schemas]

    def request(self, prepared: Prepared[AnyMessage]) -> ModelRequest[Any]:
        self.listener = Listener(self.conversation, prepared.messages)
        request = self._request.override(messages=prepared.messages)
        if prepared.forbids_calls:
            settings = dict(request.model_settings)
            # Anthropic's client would put it into the tool choice, where it is refused.
            settings.pop("parallel_tool_calls", None)
            request = request.override(tool_choice=self._models.no_calls, model_settings=settings)
        if caps := self._setup.caps:
            return self._models.capped(request, caps, self.conversation.usage())
        return request

    def should_retry(self, error: Exception) -> bool:
        try:
            return self.conversation.should_retry(error, self._models.calls)
        except ContextOverflowError as overflow:
            if isinstance(error, exceptions.ContextOverflowError):
                return False
            raise exceptions.ContextOverflowError(str(overflow)) from overflow

    def accept(self, response: ModelResponse[Any] | None) -> ModelResponse[Any]:
        """Takes `None` if we hung up."""
        response = response or ModelResponse([self.listener.reply_so_far()])
        if reply := last_reply(response.result):
            response = replace(response, result=self._ruled(response, reply))
        return response

    def _ruled(self, response: ModelResponse[Any], reply: AIMessage) -> list[Any]:
        raw, usage, calls = self.listener.raw_args(), reply.usage_metadata, calls_in(reply)
        answers = self._output_tools if response.structured_response is not None else ()
        told = outline.reply(
            reply.text,
            [
                call_of(
                    {**it, "args": raw.get(it["id"]) or it["args"]}, is_answer=it["name"] in answers
                )
                for it in calls
            ],
            has_media=any(it["type"] in ("image", "audio", "file") for it in reply.content_blocks),
            hit_cap=hit_cap(reply),
            cap=self._models.cap,
            input_tokens=usage["input_tokens"] if usage else None,
            output_tokens=usage["output_tokens"] if usage else None,
        )
        step = self._run.step = self.conversation.after_reply(told)
        # No tool node answers a call for structured output, so it can't be refused.
        step.has_cut_call = step.has_cut_call and calls[-1]["name"] not in self._output_tools
        dropped = {calls[at]["id"] for at in step.dropped}
        return [
            ruled(reply, step) if it is reply else it
            for it in response.result
            if not (isinstance(it, ToolMessage) and it.tool_call_id in dropped)
        ]


def _output_tools(given: Any) -> set[str]:
    if given is None or isinstance(given, ProviderStrategy):
        return set()
    if not isinstance(given, ToolStrategy):
        given = ToolStrategy(given.schema if isinstance(given, AutoStrategy) else given)
    return {it.name for it in given.schema_specs}
