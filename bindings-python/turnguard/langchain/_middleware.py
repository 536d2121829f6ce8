"""The middleware: it counts each step, and keeps the counts in the graph's state."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.messages import ToolCall as LangChainCall
from langgraph.channels import UntrackedValue
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Command
from typing_extensions import NotRequired, TypedDict, Unpack

from .._adapter import (
    METADATA_KEY,
    Adapter,
    AdapterOptions,
    Outcome,
    Replayed,
    Step,
    is_answer,
    pair,
    tool_result,
)
from .._native import STOPPED_TEXT
from .._types import Finalized, ToolCall, ToolResult
from ._cap import CappedCall
from ._reader import Reader

_Answer = ToolMessage | Command[Any]


class _Turn(TypedDict):
    snapshot: str | None
    stopped: bool
    counted: str | None
    """The id of the last response whose step needs no replay."""


class _State(AgentState[Any]):
    turnguard: NotRequired[Annotated[_Turn, PrivateStateAttr]]
    turnguard_step: NotRequired[Annotated[Step | None, UntrackedValue, PrivateStateAttr]]


class TurnGuardMiddleware(AgentMiddleware[_State, Any, Any]):
    """Guards each turn of an agent. Takes `TurnGuard`'s options, and `cap`.

    The turn's counts live in the graph's state, so they go wherever its checkpoint goes.
    """

    state_schema = _State

    def __init__(self, **options: Unpack[AdapterOptions]) -> None:
        self._adapter = Adapter(options)
        self._reader = Reader(self._adapter)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        response, _ = _last_step(state["messages"])
        counted = response.id if response else None
        return {"turnguard": _Turn(snapshot=None, stopped=False, counted=counted)}

    def before_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        step = _FinishedStep(state)
        if not step.outcomes:
            return None
        return step.update(self._adapter.replay(_turn(state)["snapshot"], step.outcomes))

    async def abefore_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        step = _FinishedStep(state)
        if not step.outcomes:
            return None
        return step.update(await self._adapter.areplay(_turn(state)["snapshot"], step.outcomes))

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ExtendedModelResponse[Any]:
        call = self._begin_call(request)
        while True:
            try:
                response = handler(call.request())
            except Exception as error:
                if not call.should_retry(error):
                    raise
            else:
                return self._accept(_turn(request.state), response)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        call = self._begin_call(request)
        while True:
            try:
                response = await handler(call.request())
            except Exception as error:
                if not call.should_retry(error):
                    raise
            else:
                return self._accept(_turn(request.state), response)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Answer]
    ) -> _Answer:
        call, step = _call(request.tool_call), request.state.get("turnguard_step")

        def run() -> _Answer:
            answer = handler(self._reader.serve(request))
            if not isinstance(answer, ToolMessage) or _is_direct(request):
                return answer
            return _edited(answer, self._adapter.shorten(call, _result(answer)))

        if step is None:
            return run()
        answer = _refusal(step, call) or step.run(call["id"], run, (GraphBubbleUp,))
        return _own(answer, step, call)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        call, step = _call(request.tool_call), request.state.get("turnguard_step")

        async def run() -> _Answer:
            answer = await handler(self._reader.serve(request))
            if not isinstance(answer, ToolMessage) or _is_direct(request):
                return answer
            return _edited(answer, await self._adapter.ashorten(call, _result(answer)))

        if step is None:
            return await run()
        answer = _refusal(step, call) or await step.arun(call["id"], run, (GraphBubbleUp,))
        return _own(answer, step, call)

    def _begin_call(self, request: ModelRequest[Any]) -> CappedCall:
        is_last = _turn(request.state)["stopped"]
        request = _without_tools(request) if is_last else self._reader.offer(request)
        return CappedCall(request, self._adapter.caps)

    def _accept(self, turn: _Turn, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
        message, _ = _last_step(response.result)
        if message and turn["stopped"] and not _is_answer(message, response):
            usage = message.usage_metadata
            message = AIMessage(STOPPED_TEXT, name=message.name, usage_metadata=usage)
            response = ModelResponse([message])
        calls = [_call(it) for it in message.tool_calls] if message else []
        step = self._adapter.plan(turn["snapshot"], calls)
        update = {"turnguard_step": None if step.is_plain else step}
        return ExtendedModelResponse(response, Command(update=update))


class _FinishedStep:
    """The step that the messages end with, unless it has been counted."""

    def __init__(self, state: _State) -> None:
        response, answers = _last_step(state["messages"])
        self._id = response.id if response else None
        calls = response.tool_calls if response and self._id != _turn(state)["counted"] else []
        self._pairs = pair(map(_call, calls), ((it.tool_call_id, it) for it in answers))
        self.outcomes = [
            Outcome(call, _result(answer), answer.response_metadata.get(METADATA_KEY, {}))
            for call, answer in self._pairs
        ]

    def update(self, replayed: Replayed) -> dict[str, Any]:
        edits = replayed.edits.items()
        # An edited message keeps its id, and so takes the place of the old one.
        messages: list[BaseMessage] = [_edited(self._pairs[at][1], done) for at, done in edits]
        if replayed.reminder:
            messages.append(HumanMessage(replayed.reminder))
        turn = _Turn(snapshot=replayed.snapshot, stopped=replayed.stopped, counted=self._id)
        return {"turnguard": turn, "messages": messages} if messages else {"turnguard": turn}


def _without_tools(request: ModelRequest[Any]) -> ModelRequest[Any]:
    """LangChain adds the structured output tool later, so that one stays."""
    settings = dict(request.model_settings)
    settings.pop("parallel_tool_calls", None)
    return request.override(tools=[], tool_choice=None, model_settings=settings)


def _is_answer(message: AIMessage, response: ModelResponse[Any]) -> bool:
    return is_answer(
        message.text,
        calls_tools=bool(message.tool_calls or message.invalid_tool_calls),
        has_output=response.structured_response is not None,
    )


def _turn(state: Any) -> _Turn:
    turn: _Turn | None = state.get("turnguard")
    return turn or _Turn(snapshot=None, stopped=False, counted=None)


def _last_step(messages: Sequence[BaseMessage]) -> tuple[AIMessage | None, list[ToolMessage]]:
    for index in reversed(range(len(messages))):
        if isinstance(response := messages[index], AIMessage):
            return response, [it for it in messages[index:] if isinstance(it, ToolMessage)]
    return None, []


def _call(call: LangChainCall) -> ToolCall:
    return {"id": call["id"] or "", "name": call["name"], "args": call["args"]}


def _is_direct(request: ToolCallRequest) -> bool:
    """Such a tool answers the caller, who wants all of it."""
    return request.tool is not None and request.tool.return_direct


def _result(message: ToolMessage) -> ToolResult:
    output = message.content
    if not isinstance(output, str):
        output = [{"type": "text", "text": it} if isinstance(it, str) else it for it in output]
    return tool_result(output, failed=message.status == "error")


def _noted(message: ToolMessage, note: object, **changes: object) -> ToolMessage:
    metadata = dict(message.response_metadata)
    if note:
        metadata[METADATA_KEY] = metadata.get(METADATA_KEY, {}) | note
    return message.model_copy(update={**changes, "response_metadata": metadata})


def _edited(message: ToolMessage, done: Finalized) -> ToolMessage:
    if not (done.digest or done.reminder):
        return message
    return _noted(message, done.digest and {"digest": done.digest}, content=done.result["output"])


def _refusal(step: Step, call: ToolCall) -> ToolMessage | None:
    if (text := step.refuse(call["id"])) is None:
        return None
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")


def _own(answer: _Answer, step: Step, call: ToolCall) -> _Answer:
    """`answer` as this call's. Of a `Command`, a duplicate gets the message and not the effects."""
    note = step.notes.pop(call["id"], None)
    if not note:
        return answer
    answered_id = note.get("reuses", call["id"])
    message = _message_in(answer, answered_id) or ToolMessage("", tool_call_id=answered_id)
    return _noted(message, note, tool_call_id=call["id"], id=None)


def _message_in(answer: object, call_id: str) -> ToolMessage | None:
    if isinstance(answer, ToolMessage):
        return answer if answer.tool_call_id == call_id else None
    if isinstance(answer, Command) and isinstance(answer.update, dict):
        answer = convert_to_messages(answer.update.get("messages", []))
    if not isinstance(answer, list):
        return None
    return next(filter(None, (_message_in(it, call_id) for it in answer)), None)
