"""The paging tool. It wraps the agent's toolset, since only there are the other tools known."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pydantic_ai import RunContext, ToolDefinition, ToolsetTool, WrapperToolset
from pydantic_core import SchemaValidator, core_schema

from .._conversation import Run
from .._saved_output import SAVED_OUTPUT_TOOL

# The reader answers bad arguments itself, which costs none of the run's retries. Pydantic AI can't
# pass `None` on to a tool.
_ANY_ARGS = SchemaValidator(
    core_schema.no_info_plain_validator_function(lambda args: {} if args is None else args)
)


class _ReaderTool(ToolsetTool[Any]):
    """Tells ours from a user's tool of the same name."""


@dataclass
class WithReader(WrapperToolset[Any]):
    run: Run[Any]

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        if not self.run.setup.adds_reader_to(tools):
            return tools
        tool = SAVED_OUTPUT_TOOL
        definition = ToolDefinition(
            name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
        )
        reader = _ReaderTool(
            toolset=self, tool_def=definition, max_retries=ctx.max_retries, args_validator=_ANY_ARGS
        )
        return {**tools, tool.name: reader}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if isinstance(tool, _ReaderTool):
            return await self.run.aread_saved_output(tool_args)
        return await super().call_tool(name, tool_args, ctx, tool)
