"""An agent whose tools, hooks and model report to the turn of the run that is using it."""

from __future__ import annotations

import asyncio
from copy import copy
from inspect import isawaitable
from typing import Any, ClassVar, TypeVar, cast
from weakref import WeakKeyDictionary

from agents import Agent, AgentHooks, FunctionTool, Model, ModelResponse, RunContextWrapper, Tool
from agents.tool_context import ToolContext
from typing_extensions import Unpack

from .._adapter import Adapter, AdapterOptions
from .._errors import TurnGuardError, wrong_type
from .._saved_output import SAVED_OUTPUT_TOOL
from ._model import GuardedModel
from ._turn import Turn, current

AgentT = TypeVar("AgentT", bound=Agent[Any])


def with_turn_guard(agent: AgentT, **options: Unpack[AdapterOptions]) -> AgentT:
    """A copy of `agent` whose turns are guarded. Takes `TurnGuard`'s options, and `cap`.

    Run it with a `max_turns` above the stop threshold: the SDK's default ends a loop first, with
    an exception.
    """
    if not isinstance(agent, Agent):
        raise wrong_type("agent", "an Agent", agent)
    if isinstance(agent, _Guarded):
        raise TurnGuardError("invalid_argument", f'agent "{agent.name}" has a turn guard already')
    # The guard is part of the class, so that clones keep it, whichever fields they replace.
    guard = {"_adapter": Adapter(options), "_turns": WeakKeyDictionary[Any, Turn]()}
    guarded: Any = object.__new__(type(type(agent).__name__, (_Guarded, type(agent)), guard))
    vars(guarded).update(vars(agent.clone(tools=[*agent.tools], handoffs=[*agent.handoffs])))
    guarded.model, guarded.hooks = agent.model, agent.hooks
    return cast(AgentT, guarded)


class _Guarded:
    _adapter: ClassVar[Adapter]
    _turns: ClassVar[WeakKeyDictionary[RunContextWrapper[Any], Turn]]

    @property
    def model(self) -> str | Model | None:
        model: str | Model | None = vars(self)["model"]
        turn = current.get()
        if isinstance(model, Model) or turn is None or turn.adapter is not self._adapter:
            return model
        # A name is for the run's provider to resolve, so it is wrapped only for the last step.
        if turn.stopped and turn.provider:
            return GuardedModel(turn.provider.get_model(model), None)
        return model

    @model.setter
    def model(self, model: str | Model | None) -> None:
        model = model.inner if isinstance(model, GuardedModel) else model
        caps = self._adapter.caps
        if isinstance(model, Model):
            model = GuardedModel(model, caps)
        elif caps:
            allowed = "a Model when cap is given, such as OpenAIProvider().get_model(name)"
            raise wrong_type("agent.model", allowed, model)
        vars(self)["model"] = model

    @property
    def hooks(self) -> AgentHooks[Any] | None:
        return cast(AgentHooks[Any], vars(self)["hooks"])

    @hooks.setter
    def hooks(self, hooks: AgentHooks[Any] | None) -> None:
        vars(self)["hooks"] = _Hooks(hooks.inner if isinstance(hooks, _Hooks) else hooks)

    def _turn_of(self, context: RunContextWrapper[Any]) -> Turn:
        return self._turns.setdefault(context, Turn(self._adapter))

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        turn = self._turn_of(run_context)
        current.set(turn)
        await turn.close_step()
        if turn.stopped:
            return []
        tools: list[Tool] = await super().get_all_tools(run_context)  # type: ignore[misc]
        if self._adapter.adds_reader_to([it.name for it in tools]):
            tools = [*tools, _reader(self._adapter)]
        return [_watched(it, turn) if isinstance(it, FunctionTool) else it for it in tools]


class _Hooks(AgentHooks[Any]):
    """The guard's two hooks, ahead of the user's."""

    def __init__(self, inner: AgentHooks[Any] | None) -> None:
        self.inner = inner or AgentHooks()

    def __getattribute__(self, name: str) -> Any:
        is_ours = name in ("inner", "on_llm_start", "on_llm_end") or name[:2] == "__"
        return super().__getattribute__(name) if is_ours else getattr(self.inner, name)

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Any,
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        # This list is made for the one request, and is the very one that the model gets.
        input_items[:] = await agent._turn_of(context).edit(input_items)
        await self.inner.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Any, response: ModelResponse
    ) -> None:
        turn = agent._turn_of(context)
        turn.open_step(response)
        if all(it.type in ("message", "reasoning") for it in response.output):
            # The turn is over, though the caller may use its context again.
            turn.stopped = False
            del agent._turns[context]
        await self.inner.on_llm_end(context, agent, response)


def _reader(adapter: Adapter) -> FunctionTool:
    async def read(context: ToolContext[Any], arguments: str) -> str:
        return await asyncio.to_thread(adapter.read, arguments)

    tool = SAVED_OUTPUT_TOOL
    return FunctionTool(
        tool.name, tool.description, tool.parameters, read, strict_json_schema=False
    )


def _watched(tool: FunctionTool, turn: Turn) -> FunctionTool:
    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        step, call_id = turn.step, context.tool_call_id
        if step is None:
            return await tool.on_invoke_tool(context, arguments)
        refusal = step.refuse(call_id)
        return refusal or await step.arun(call_id, lambda: tool.on_invoke_tool(context, arguments))

    # No other hook sees an output as the model will: screened by guardrails, and converted.
    async def record(done: Any) -> Any:
        turn.add_output(copy(done.raw_item))
        if config := done.tool_context.run_config:
            turn.provider = config.model_provider
        data = tool.custom_data_extractor(done) if tool.custom_data_extractor else None
        return await data if isawaitable(data) else data

    watched = copy(tool)
    watched.custom_data_extractor = record
    # The first two may be put to a person, call by call. The third can't return a refusal's text.
    if not (tool.needs_approval or tool._is_agent_tool or tool.output_json_schema):
        watched.on_invoke_tool = invoke
    return watched
