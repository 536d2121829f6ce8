"""An agent whose tools, hooks and model report to the run that is using it.

The guard is part of the agent's class, so that clones keep it, whichever fields they replace.
"""

from __future__ import annotations

from asyncio import Task, current_task
from collections.abc import Collection
from contextlib import suppress
from typing import Any, ClassVar, TypeVar, cast
from weakref import WeakKeyDictionary, ref

from agents import (
    Agent,
    AgentHooks,
    AgentOutputSchema,
    AgentOutputSchemaBase,
    FunctionTool,
    Model,
    ModelResponse,
    ModelSettings,
    RunContextWrapper,
    Tool,
    ToolsToFinalOutputResult,
)
from agents.result import RunResultBase
from typing_extensions import Unpack

from .._conversation import METADATA_KEY, AdapterOptions, Setup
from .._errors import TurnGuardError, wrong_type
from .._types import Stop
from ._model import GuardedModel, GuardedName
from ._run import AgentRun, Step
from ._tools import Toolbox, reader

AgentT = TypeVar("AgentT", bound=Agent[Any])
Context = RunContextWrapper[Any]


def with_turn_guard(agent: AgentT, **options: Unpack[AdapterOptions]) -> AgentT:
    """A copy of `agent` whose turns are guarded. Takes `TurnGuard`'s options, and `cap`.

    Set `max_steps` below the run's `max_turns`, or the SDK may raise before the model answers.
    """
    if not isinstance(agent, Agent):
        raise wrong_type("agent", "an Agent", agent)
    if isinstance(agent, _Guarded):
        raise TurnGuardError("invalid_argument", f'agent "{agent.name}" has a turn guard already')
    guard = {
        "_setup": Setup(options),
        "_runs": WeakKeyDictionary(),
        "_tasks": WeakKeyDictionary(),
    }
    guarded: Any = object.__new__(type(type(agent).__name__, (_Guarded, type(agent)), guard))
    vars(guarded).update(vars(agent.clone(tools=[*agent.tools], handoffs=[*agent.handoffs])))
    guarded.model, guarded.hooks = agent.model, agent.hooks
    return cast(AgentT, guarded)


def stop_of(result: RunResultBase) -> Stop | None:
    """Why the guard ended the run that gave `result`, or `None` if it did not."""
    if not isinstance(result, RunResultBase):
        raise wrong_type("result", "what Runner.run or Runner.run_streamed returned", result)
    return next((vars(it).get(METADATA_KEY) for it in result.raw_responses[-1:]), None)


class _Guarded:
    _setup: ClassVar[Setup]
    _runs: ClassVar[WeakKeyDictionary[Context, AgentRun]]
    _tasks: ClassVar[WeakKeyDictionary[Any, ref[AgentRun]]]

    def _run(self) -> AgentRun | None:
        """The run that is reading a field. It does so in the task that chose its tools."""
        task: Task[Any] | None = None
        with suppress(RuntimeError):
            task = current_task()
        found = self._tasks.get(task) if task else None
        return found() if found else None

    async def get_all_tools(self, run_context: Context) -> list[Tool]:
        tools: list[Tool] = await super().get_all_tools(run_context)  # type: ignore[misc]
        if (run := self._runs.get(run_context)) is None:
            run = self._runs[run_context] = AgentRun(self._setup)
        if self._setup.adds_reader_to(it.name for it in tools):
            tools = [*tools, reader(run)]
        self._tasks[current_task()] = ref(run)
        model = vars(self)["model"]
        run.step, run.behavior = Step(tools, model), None
        functions = [it for it, _ in run.step.toolbox.functions.values()]
        run.format.final_tools = _final_tools(vars(self)["tool_use_behavior"], functions)
        if not isinstance(model, Model) and run.provider is None:
            for tool in functions:
                _learn_provider(tool, ref(run))
        return run.step.toolbox.tools

    async def get_system_prompt(self, run_context: Context) -> str | None:
        prompt: str | None = await super().get_system_prompt(run_context)  # type: ignore[misc]
        if run := self._runs.get(run_context):
            run.step.takes_model = run.lends_model
        return prompt

    @property
    def model(self) -> Any:
        model, run = vars(self)["model"], self._run()
        if run is None or not run.step.takes_model:
            return model
        if run.step.model is None and isinstance(model, Model):
            run.step.model = GuardedModel(model, run)
        elif run.step.model is None and run.provider:
            run.step.model = GuardedName(run.provider.get_model(model), run)
        return model if run.step.model is None else run.step.model

    @model.setter
    def model(self, model: Any) -> None:
        if isinstance(model, GuardedModel):
            model = (str(model) or None) if isinstance(model, GuardedName) else model.inner
        if self._setup.sets_caps and not isinstance(model, Model):
            allowed = "a Model when cap is given, such as OpenAIProvider().get_model(name)"
            raise wrong_type("agent.model", allowed, model)
        vars(self)["model"] = model

    @property
    def model_settings(self) -> ModelSettings:
        run = self._run()
        if run and isinstance(run.step.model, GuardedName):
            # The SDK has its model, and now needs the name, to choose that name's default settings.
            run.step.takes_model = False
        return cast(ModelSettings, vars(self)["model_settings"])

    @model_settings.setter
    def model_settings(self, settings: ModelSettings) -> None:
        vars(self)["model_settings"] = settings

    @property
    def tool_use_behavior(self) -> Any:
        run = self._run()
        return (run and run.behavior) or vars(self)["tool_use_behavior"]

    @tool_use_behavior.setter
    def tool_use_behavior(self, behavior: Any) -> None:
        vars(self)["tool_use_behavior"] = behavior

    @property
    def hooks(self) -> AgentHooks[Any] | None:
        return cast(AgentHooks[Any], vars(self)["hooks"])

    @hooks.setter
    def hooks(self, hooks: AgentHooks[Any] | None) -> None:
        vars(self)["hooks"] = _Hooks(hooks.inner if isinstance(hooks, _Hooks) else hooks)


class _Hooks(AgentHooks[Any]):
    """The guard's two hooks, around the user's. They stand in where the SDK has another model."""

    def __init__(self, inner: AgentHooks[Any] | None) -> None:
        self.inner = inner or AgentHooks()

    def __getattribute__(self, name: str) -> Any:
        is_ours = name in ("inner", "on_llm_start", "on_llm_end") or name[:2] == "__"
        return super().__getattribute__(name) if is_ours else getattr(self.inner, name)

    async def on_llm_start(
        self, context: Context, agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        await self.inner.on_llm_start(context, agent, system_prompt, input_items)
        if run := agent._runs.get(context):
            step = run.step
            step.takes_model, step.instructions, step.input = False, system_prompt, input_items
            if step.model is None:
                # This list is made for the one request, and is the very one that the model gets.
                input_items[:] = await run.edit_input(agent.model_settings)

    async def on_llm_end(self, context: Context, agent: Any, response: ModelResponse) -> None:
        if (run := agent._runs.get(context)) and run.step.input is not None:
            step, ruling = run.step, run.ruling
            if not step.is_ruled:
                # If ours was taken but never called, it was not the SDK that took it.
                run.lends_model &= step.model is None
                ruling = run.rule_late(response)
            # A tool's error leads back to the context, which the run must not keep alive.
            run.step, run.ruling = Step([], None), None
            run.behavior = _behavior(step.toolbox, run.format.final_tools, agent.output_type)
            vars(response).update({METADATA_KEY: ruling.stop} if ruling and ruling.stop else {})
            if all(it.type in ("message", "reasoning") for it in response.output):
                del agent._runs[context]
            else:
                await step.toolbox.check_enabled(context, agent)
        await self.inner.on_llm_end(context, agent, response)


def _final_tools(behavior: Any, tools: list[FunctionTool]) -> set[str]:
    names = behavior.get("stop_at_tool_names", ()) if isinstance(behavior, dict) else ()
    return {
        it.qualified_name
        for it in tools
        if behavior == "stop_on_first_tool" or it.name in names or it.qualified_name in names
    }


def _behavior(toolbox: Toolbox, final_tools: Collection[str], output_type: Any) -> Any:
    if (said := toolbox.last_words) is not None:
        return lambda *_: ToolsToFinalOutputResult(True, _final_output(output_type, said))
    # A refusal is no final output.
    calls = [it for it in toolbox.calls if it["name"] in final_tools] or toolbox.calls
    return "run_llm_again" if all(it["id"] in toolbox.answers for it in calls) else None


def _final_output(output_type: Any, text: str) -> Any:
    if output_type in (None, str):
        return text
    is_schema = isinstance(output_type, AgentOutputSchemaBase)
    schema = output_type if is_schema else AgentOutputSchema(output_type)
    return text if schema.is_plain_text() else schema.validate_json(text)


def _learn_provider(tool: FunctionTool, of: ref[AgentRun]) -> None:
    own = tool.custom_data_extractor

    def extract(done: Any) -> Any:
        if (run := of()) and done.tool_context.run_config:
            run.provider = done.tool_context.run_config.model_provider
        return own(done) if own else None

    tool.custom_data_extractor = extract
