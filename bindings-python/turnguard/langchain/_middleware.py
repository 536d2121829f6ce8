"""The middleware: LangChain's hooks, in their sync and async forms."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain_core.messages import ToolMessage, convert_to_messages
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Command
from typing_extensions import Unpack

from .._conversation import AdapterOptions, Ruling, Setup, outline
from ._call import ModelCall
from ._messages import call_of, last_reply, notes
from ._reader import serve_reader
from ._state import GraphRun, State, run_in

_Answer = ToolMessage | Command[Any]
_PAUSES = (GraphBubbleUp,)


class TurnGuardMiddleware(AgentMiddleware[State, Any, Any]):
    """Guards each turn of an agent. Takes `TurnGuard`'s options, and `cap`.

    All that it decides follows from the messages, so a turn can go on in any process.
    """

    state_schema = State

    def __init__(self, **options: Unpack[AdapterOptions]) -> None:
        self._setup = Setup(options)

    def before_model(self, state: State, runtime: Runtime[Any]) -> None:
        """Stored threads may wait at this node, and LangGraph resumes none without it."""

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        call = ModelCall(run_in(request.state, self._setup), request)
        call.begin()
        while call.response is None:
            with call.trying(call.run.next_request()) as sent:
                call.received = handler(sent)
        return call.response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        call = ModelCall(run_in(request.state, self._setup), request)
        await asyncio.to_thread(call.begin)
        while call.response is None:
            with call.trying(await call.run.anext_request()) as sent:
                call.received = await handler(sent)
        return call.response

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Answer]
    ) -> _Answer:
        run = run_in(request.state, self._setup)

        def tool() -> tuple[ToolCallRequest, _Answer]:
            return request, handler(serve_reader(run, request))

        if (ruling := _ruling(run, request)) is None:
            return tool()[1]
        return _refusal(request, ruling) or _own(request, *ruling.run(_id(request), tool, _PAUSES))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        run = run_in(request.state, self._setup)

        async def tool() -> tuple[ToolCallRequest, _Answer]:
            return request, await handler(serve_reader(run, request))

        if (ruling := _ruling(run, request)) is None:
            return (await tool())[1]
        refusal = _refusal(request, ruling)
        return refusal or _own(request, *await ruling.arun(_id(request), tool, _PAUSES))


def _ruling(run: GraphRun, request: ToolCallRequest) -> Ruling | None:
    """After a pause each call runs as decided, unless it is still the one that the cap cut."""
    if run.ruling:
        return run.ruling
    reply = last_reply(request.state["messages"])
    if reply and notes(reply).get("cut_off") and request.tool_call in reply.tool_calls[-1:]:
        cut = outline.reply("", [call_of(request.tool_call, cutOff=True)])
        return GraphRun(run.setup).on_reply(reply, cut, can_resend=False)
    return None


def _id(request: ToolCallRequest) -> str:
    return request.tool_call["id"] or ""


def _refusal(request: ToolCallRequest, ruling: Ruling) -> ToolMessage | None:
    if (text := ruling.refuse(_id(request))) is None:
        return None
    name = request.tool_call["name"]
    return ToolMessage(text, tool_call_id=_id(request), name=name, status="error")


def _own(request: ToolCallRequest, ran: ToolCallRequest, answer: _Answer) -> _Answer:
    """`answer` as this call's. Of a `Command`, a duplicate gets the message and not the effects."""
    if ran is request:
        return answer
    message = _message_in(answer, _id(ran)) or ToolMessage("", tool_call_id="")
    return message.model_copy(update={"tool_call_id": _id(request), "id": None})


def _message_in(answer: object, call_id: str) -> ToolMessage | None:
    if isinstance(answer, ToolMessage):
        return answer if answer.tool_call_id == call_id else None
    if isinstance(answer, Command) and isinstance(answer.update, dict):
        answer = convert_to_messages(answer.update.get("messages", []))
    if not isinstance(answer, list):
        return None
    return next(filter(None, (_message_in(it, call_id) for it in answer)), None)
