"""turnguard for LangChain: `create_agent(model, tools, middleware=[TurnGuardMiddleware()])`."""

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
from langchain_core import exceptions
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.messages import ToolCall as LangChainCall
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.channels import UntrackedValue
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Command
from typing_extensions import NotRequired, TypedDict, Unpack

from ._adapter import (
    METADATA_KEY,
    Adapter,
    AdapterOptions,
    Caps,
    Outcome,
    Prompt,
    Replayed,
    Step,
    is_answer,
    pair,
    should_retry,
    tool_result,
)
from ._cap_guard import CapAttempt, ContextOverflowError
from ._native import STOPPED_TEXT
from ._saved_output import SAVED_OUTPUT_TOOL
from ._types import Finalized, ToolCall, ToolResult

__all__ = ["TurnGuardMiddleware"]

_Answer = ToolMessage | Command[Any]

# What the chat model classes call their cap.
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")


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
        self.tools = [_reader(self._adapter)] if self._adapter.has_reader else []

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
        call = _ModelCall(request, self._adapter.caps)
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
        call = _ModelCall(request, self._adapter.caps)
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
            answer = handler(request)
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
            answer = await handler(request)
            if not isinstance(answer, ToolMessage) or _is_direct(request):
                return answer
            return _edited(answer, await self._adapter.ashorten(call, _result(answer)))

        if step is None:
            return await run()
        answer = _refusal(step, call) or await step.arun(call["id"], run, (GraphBubbleUp,))
        return _own(answer, step, call)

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


class _ModelCall:
    """One model call: without tools after the stop, and with the cap that is to be tried next."""

    def __init__(self, request: ModelRequest[Any], caps: Caps | None) -> None:
        if _turn(request.state)["stopped"]:
            # LangChain adds the structured output tool later, so that one stays.
            settings = _without(request.model_settings, "parallel_tool_calls")
            request = request.override(tools=[], tool_choice=None, model_settings=settings)
        self._request = request
        self._attempt: CapAttempt | None = None
        if caps is None:
            return
        model, settings = request.model, request.model_settings
        self._setting = next((it for it in _CAP_FIELDS if it in settings), None)
        self._field = next((it for it in _CAP_FIELDS if it in _fields(model)), None)
        models_cap = getattr(model, self._field) if self._field else None
        self._own_cap = settings[self._setting] if self._setting else models_cap
        name = getattr(model, "model_name", None) or getattr(model, "model", None)
        self._attempt = caps.begin(name, self._own_cap, _prompt(request))

    def request(self) -> ModelRequest[Any]:
        request = self._request
        if self._attempt is None or (tokens := self._attempt.tokens) == self._own_cap:
            return request
        settings = _without(request.model_settings, self._setting)
        if self._field:
            # A setting could replace the model's own cap, but not take it off.
            model = request.model.model_copy(update={self._field: tokens})
            return request.override(model=model, model_settings=settings)
        cap = {} if tokens is None else {self._setting or _CAP_FIELDS[0]: tokens}
        return request.override(model_settings={**settings, **cap})

    def should_retry(self, error: Exception) -> bool:
        try:
            return self._attempt is not None and should_retry(self._attempt, error)
        except ContextOverflowError as overflow:
            if isinstance(error, exceptions.ContextOverflowError):
                return False
            raise exceptions.ContextOverflowError(str(overflow)) from overflow


def _is_answer(message: AIMessage, response: ModelResponse[Any]) -> bool:
    return is_answer(
        message.text,
        calls_tools=bool(message.tool_calls or message.invalid_tool_calls),
        has_output=response.structured_response is not None,
    )


def _fields(model: object) -> dict[str, Any]:
    return getattr(type(model), "model_fields", {})


def _without(settings: dict[str, Any], name: str | None) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != name}


def _prompt(request: ModelRequest[Any]) -> Prompt:
    tools = [it if isinstance(it, dict) else convert_to_openai_tool(it) for it in request.tools]
    messages = [[it.content, getattr(it, "tool_calls", "")] for it in request.messages]
    measured = None
    for count, message in enumerate(request.messages, 1):
        if isinstance(message, AIMessage) and message.usage_metadata:
            measured = (count, message.usage_metadata["total_tokens"])
    return Prompt([request.system_prompt, tools], messages, measured)


def _reader(adapter: Adapter) -> StructuredTool:
    tool = SAVED_OUTPUT_TOOL
    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.parameters,
        func=lambda **args: adapter.read(args),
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
