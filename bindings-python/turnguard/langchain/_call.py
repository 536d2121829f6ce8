"""One model call: its request, its retries and its reply."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp

from .._conversation import Attempt, Ruling
from ._messages import call_of, calls_in, last_reply, reply_of, ruled
from ._models import Models
from ._reader import offer_reader
from ._state import GraphRun
from ._stream import Listener


class ModelCall:
    def __init__(self, run: GraphRun, request: ModelRequest[Any]) -> None:
        self.run = run
        self.received: ModelResponse[Any] | None = None
        """What the current try got. It stays `None` if we hang up."""
        self.response: ModelResponse[Any] | None = None
        """What the agent is to get, once that is settled."""
        self._request = offer_reader(run.setup, request)
        self._models = Models(request)
        self._output_tools = _output_tools(request.response_format)

    def begin(self) -> None:
        request, tools = self._request, self._request.tools
        direct = (it.name for it in tools if not isinstance(it, dict) and it.return_direct)
        self.run.format.final_tools = {*self._output_tools, *direct}
        # With structured output, LangChain sets the tool choice itself.
        is_free = request.tool_choice in (None, "auto") and request.response_format is None
        self.run.begin(
            request.messages,
            self._models.first,
            system=request.system_message and request.system_message.content,
            tools=[it if isinstance(it, dict) else convert_to_openai_tool(it) for it in tools],
            calls_stay_allowed=not is_free,
        )

    @contextmanager
    def trying(self, attempt: Attempt[AnyMessage]) -> Iterator[ModelRequest[Any]]:
        """Gives the request, and tells core what became of it."""
        request, listener = self._edited(attempt), Listener(self.run, attempt.messages)
        self.received = None
        try:
            with listener.listening():
                yield request
        except GraphBubbleUp:
            raise
        except Exception as error:
            ruling = self.run.on_error(error)
        else:
            response = self.received or ModelResponse([listener.reply_so_far()])
            if (reply := last_reply(response.result)) is None:
                self.response = response
                return
            raw = listener.raw_args()
            answers = self._output_tools if response.structured_response is not None else ()
            given = ({**it, "args": raw.get(it["id"]) or it["args"]} for it in calls_in(reply))
            calls = [call_of(it, reply, isAnswer=it["name"] in answers) for it in given]
            ruling = self.run.on_reply((response, reply), reply_of(reply, calls))
        self.response = self._ruled(ruling) if ruling else None

    def _edited(self, attempt: Attempt[AnyMessage]) -> ModelRequest[Any]:
        request = self._request.override(messages=attempt.messages)
        if attempt.forbids_calls and (choice := self._models.choice_that_forbids_calls()):
            settings = dict(request.model_settings)
            # Anthropic's client would put it into the tool choice, where it is refused.
            settings.pop("parallel_tool_calls", None)
            request = request.override(tool_choice=choice, model_settings=settings)
        elif attempt.forbids_calls:
            self.run.allow_calls()
        return self._models.capped(request, attempt.cap, self.run.cap_for)

    def _ruled(self, ruling: Ruling) -> ModelResponse[Any]:
        response, reply = cast(tuple[ModelResponse[Any], AIMessage], self.run.response)
        calls = calls_in(reply)
        # No tool node answers a call for structured output, so it can't be refused.
        ruling.has_cut_call = ruling.has_cut_call and calls[-1]["name"] not in self._output_tools
        dropped = {calls[at]["id"] for at in ruling.dropped}
        result = [
            ruled(reply, ruling) if it is reply else it
            for it in response.result
            if not (isinstance(it, ToolMessage) and it.tool_call_id in dropped)
        ]
        return replace(response, result=result)


def _output_tools(given: Any) -> set[str]:
    if given is None or isinstance(given, ProviderStrategy):
        return set()
    if not isinstance(given, ToolStrategy):
        given = ToolStrategy(given.schema if isinstance(given, AutoStrategy) else given)
    return {it.name for it in given.schema_specs}
