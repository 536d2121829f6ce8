"""The capability: it counts each step, and edits the results in the message history."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, TypedDict

from pydantic_ai import AbstractToolset, RunContext, ToolDefinition, ToolDenied
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import (
    ApprovalRequired,
    CallDeferred,
    ToolFailed,
    ToolFailedError,
    ToolRetryError,
)
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestContext
from typing_extensions import Self, Unpack

from .._adapter import (
    METADATA_KEY,
    Adapter,
    AdapterOptions,
    Note,
    Outcome,
    Step,
    is_answer,
    pair,
    tool_result,
)
from .._native import STOPPED_TEXT
from .._types import Finalized, ToolCall, ToolResult
from ._cap import CappedModel
from ._reader import WithReader

_PAUSES = (ApprovalRequired, CallDeferred)


class _OpenStep(TypedDict):
    """Kept in the metadata of a response until its calls are answered, to outlast a pause."""

    snapshot: str | None
    notes: dict[str, Note]


class _Run:
    def __init__(self, ctx: RunContext[Any]) -> None:
        self.open = _paused_step(ctx)
        self.snapshot = self.open["snapshot"] if self.open else None
        self.stopped = False
        self.step: Step | None = None


class TurnGuardCapability(AbstractCapability[Any]):
    """Guards each turn of an agent. Takes `TurnGuard`'s options, and `cap`.

    A turn that pauses keeps its counts in the message history.
    """

    _run: _Run

    def __init__(self, **options: Unpack[AdapterOptions]) -> None:
        self._adapter = Adapter(options)

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        capability = copy(self)
        capability._run = _Run(ctx)
        return capability

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        return WithReader(toolset, self._adapter) if self._adapter.has_reader else None

    def get_wrapper_model(self, model: Model) -> Model | None:
        return CappedModel(model, self._adapter.caps) if self._adapter.caps else None

    async def process_history(
        self, ctx: RunContext[Any], messages: list[ModelMessage]
    ) -> list[ModelMessage]:
        run = self._run
        response, requests = _last_step(messages)
        opened, run.open, run.step = run.open, None, None
        if response is None or opened is None or not requests:
            return messages
        parts = [it for request in requests for it in request.parts]
        returns = [(it.tool_call_id, it) for it in parts if isinstance(it, ToolReturnPart)]
        pairs = pair(map(_call, response.tool_calls), returns)
        outcomes = [
            Outcome(call, _result(part), opened["notes"].get(call["id"], {}), _is_editable(part))
            for call, part in pairs
        ]
        replayed = await self._adapter.areplay(run.snapshot, outcomes)
        run.snapshot, run.stopped = replayed.snapshot, replayed.stopped
        if response.run_id == ctx.run_id:
            _store(response, None)
        if not (replayed.edits or replayed.reminder):
            return messages
        edits = {id(pairs[at][1]): _edited(pairs[at][1], it) for at, it in replayed.edits.items()}
        edited = [replace(it, parts=[edits.get(id(p), p) for p in it.parts]) for it in requests]
        if replayed.reminder:
            edited[-1].parts = [*edited[-1].parts, UserPromptPart(replayed.reminder)]
        return [*messages[: -len(requests)], *edited]

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        request = request_context
        if self._run.stopped:
            parameters = request.model_request_parameters
            parameters = replace(parameters, function_tools=[], native_tools=[])
            request.model_request_parameters = parameters
            settings: Any = dict(request.model_settings or {})
            settings.pop("tool_choice", None)
            request.model_settings = settings or None
        return request

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        run = self._run
        if run.stopped and not _is_answer(response, request_context):
            return replace(response, parts=[TextPart(STOPPED_TEXT)], finish_reason="stop")
        if response.tool_calls:
            run.step = self._adapter.plan(run.snapshot, [_call(it) for it in response.tool_calls])
            run.open = {"snapshot": run.snapshot, "notes": {}}
            response = replace(response)
            _store(response, run.open)
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        opened, step, call_id = self._run.open, self._run.step, call.tool_call_id
        response, _ = _last_step(ctx.messages)
        if not (
            opened and response and any(it.tool_call_id == call_id for it in response.tool_calls)
        ):
            # One tool is calling another, and wants the value itself.
            return await handler(args)

        async def run() -> tuple[Any, Note]:
            return await self._shorten(call, await handler(args))

        note: Note = {}
        try:
            if step is None or ctx.tool_call_approved:
                value, note = await run()
            elif refusal := step.refuse(call_id):
                raise ToolFailed(refusal)
            else:
                value, note = await step.arun(call_id, run, _PAUSES)
            return value
        except (ToolRetryError, ToolFailedError) as error:
            # A failure holds its finished result, which may name a duplicate of this call.
            part = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
            if isinstance(part, ToolReturnPart) and part.tool_call_id != call_id:
                raise type(error)(replace(part, tool_call_id=call_id)) from error
            raise
        finally:
            if note := note | (step.notes.pop(call_id, {}) if step else {}):
                opened["notes"][call_id] = note
                _store(response, opened)

    async def _shorten(self, call: ToolCallPart, value: Any) -> tuple[Any, Note]:
        content = value.return_value if isinstance(value, ToolReturn) else value
        part = ToolReturnPart(call.tool_name, content, call.tool_call_id, tool_kind=call.tool_kind)
        if isinstance(value, ToolDenied) or not _is_editable(part):
            return value, {}
        done = await self._adapter.ashorten(_call(call), _result(part))
        if done.digest is None:
            return value, {}
        content = _edited(part, done).content
        value = replace(value, return_value=content) if isinstance(value, ToolReturn) else content
        return value, {"digest": done.digest}


def _last_step(messages: Sequence[ModelMessage]) -> tuple[ModelResponse | None, list[ModelRequest]]:
    requests: list[ModelRequest] = []
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            return message, requests[::-1]
        requests.append(message)
    return None, []


def _paused_step(ctx: RunContext[Any]) -> _OpenStep | None:
    """The step that this run resumes, unless the user has spoken since."""
    response, requests = _last_step(ctx.messages)
    has_prompt = any(isinstance(it, UserPromptPart) for request in requests for it in request.parts)
    if response is None or ctx.prompt is not None or has_prompt:
        return None
    stored: _OpenStep | None = (response.metadata or {}).get(METADATA_KEY)
    return deepcopy(stored)


def _store(response: ModelResponse, step: _OpenStep | None) -> None:
    others = {key: it for key, it in (response.metadata or {}).items() if key != METADATA_KEY}
    response.metadata = {**others, METADATA_KEY: step} if step else others or None


def _call(part: ToolCallPart) -> ToolCall:
    return {"id": part.tool_call_id, "name": part.tool_name, "args": part.args or {}}


def _is_editable(part: ToolReturnPart) -> bool:
    """The framework reads some results back, such as the tools that a search has found."""
    return part.tool_kind is None or isinstance(part.content, str)


def _result(part: ToolReturnPart) -> ToolResult:
    text = part.model_response_str(wrap_if_error=False)
    files = [{"type": "file", "file_id": it.identifier} for it in part.files]
    output = [{"type": "text", "text": text}, *files] if files else text
    return tool_result(output, failed=part.outcome != "success")


def _edited(part: ToolReturnPart, done: Finalized) -> ToolReturnPart:
    output = done.result["output"]
    if isinstance(output, str):
        return replace(part, content=output)
    files = iter(part.files)
    return replace(part, content=[it["text"] if "text" in it else next(files) for it in output])


def _is_answer(response: ModelResponse, request: ModelRequestContext) -> bool:
    output_tools = {it.name for it in request.model_request_parameters.output_tools}
    return is_answer(
        response.text or "",
        has_media=bool(response.files),
        calls_tools=bool(response.tool_calls),
        has_output=any(it.tool_name in output_tools for it in response.tool_calls),
    )
