"""The function tools of one step, which carry out the ruling on its reply."""

from __future__ import annotations

from copy import copy
from inspect import isawaitable
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ModelBehaviorError,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOriginType,
)
from agents.tool import get_function_tool_origin, invoke_function_tool
from agents.tool_context import ToolContext

from .._conversation import Part, Ruling, Run
from .._native import STOPPED_TEXT
from .._saved_output import SAVED_OUTPUT_TOOL


class Toolbox:
    """It has copies of the agent's tools, and changes only those whose calls are not just run."""

    def __init__(self, tools: list[Tool]) -> None:
        self.tools = [copy(it) if isinstance(it, FunctionTool) else it for it in tools]
        self.functions = {
            it.qualified_name: (it, own)
            for it, own in zip(self.tools, tools, strict=True)
            if isinstance(it, FunctionTool) and isinstance(own, FunctionTool)
        }
        """Each copy and its original, by name."""
        self.answers: dict[str, str] = {}
        """What the calls that are not to run get, by id."""
        self.calls: list[Part] = []
        self.last_words: str | None = None
        """Set if the run must end, though the reply has calls."""

    def enforce(self, ruling: Ruling, calls: list[Part], said: str) -> None:
        self.calls = calls
        if ruling.dropped and len(ruling.dropped) == len(calls):
            self.last_words = ruling.closing or said
        self.answers |= {calls[at]["id"]: STOPPED_TEXT for at in ruling.dropped}
        for name in {it["name"] for it in calls} & self.functions.keys():
            tool, own = self.functions[name]
            ids = [it["id"] for it in calls if it["name"] == name]
            for call_id in ids:
                # A repeat that may be put to a person is theirs to decide.
                is_cut = ruling.has_cut_call and call_id == calls[-1]["id"]
                if (is_cut or not tool.needs_approval) and (refusal := ruling.refuse(call_id)):
                    self.answers[call_id] = refusal
            if answered := [it for it in ids if it in self.answers]:
                guardrails = [_answering(self.answers), *(tool.tool_input_guardrails or ())]
                tool.tool_input_guardrails = guardrails
            if len(answered) == len(ids):
                tool.needs_approval = False
            elif len(ids) > 1 and _may_share(tool):
                _share(tool, own, ruling)

    async def check_enabled(self, context: RunContextWrapper[Any], agent: Agent[Any]) -> None:
        """The SDK checks this again before it runs a tool, but doesn't know the copies."""
        for name in {it["name"] for it in self.calls} & self.functions.keys():
            rule = self.functions[name][1].is_enabled
            verdict = rule(context, agent) if callable(rule) else rule
            if not (await verdict if isawaitable(verdict) else verdict):
                raise ModelBehaviorError(f"Tool {name} is disabled for agent {agent.name}.")


def _answering(answers: dict[str, str]) -> ToolInputGuardrail[Any]:
    def turnguard(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        if (answer := answers.get(data.context.tool_call_id)) is None:
            return ToolGuardrailFunctionOutput.allow()
        return ToolGuardrailFunctionOutput.reject_content(answer)

    return ToolInputGuardrail(turnguard)


def _may_share(tool: FunctionTool) -> bool:
    """A pause belongs to one call, and only the call that failed is excused from its schema."""
    origin = get_function_tool_origin(tool)
    is_agent = origin is not None and origin.type is ToolOriginType.AGENT_AS_TOOL
    return not (tool.needs_approval or is_agent or tool.output_json_schema)


def _share(tool: FunctionTool, own: FunctionTool, ruling: Ruling) -> None:
    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        return await ruling.arun(
            context.tool_call_id,
            lambda: invoke_function_tool(function_tool=own, context=context, arguments=arguments),
        )

    # The original keeps the time, so that its timeout is shared too.
    tool.on_invoke_tool, tool.timeout_seconds = invoke, None


def reader(run: Run[Any]) -> FunctionTool:
    async def read(context: ToolContext[Any], arguments: str) -> str:
        return await run.aread_saved_output(arguments)

    tool = SAVED_OUTPUT_TOOL
    return FunctionTool(
        tool.name, tool.description, tool.parameters, read, strict_json_schema=False
    )
