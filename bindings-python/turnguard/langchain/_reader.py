"""The paging tool. It is added to each request, since only a request shows all the other tools."""

from __future__ import annotations

from typing import Any

from langchain.agents.middleware import ModelRequest, ToolCallRequest
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel

from .._conversation import Setup
from .._saved_output import SAVED_OUTPUT_TOOL as READER
from ._state import GraphRun

_OFFERED = StructuredTool(
    name=READER.name, description=READER.description, args_schema=READER.parameters
)


class _NoArguments(BaseModel):
    """As keywords, a model's arguments could collide with LangChain's own, such as `self`."""


def offer_reader(setup: Setup, request: ModelRequest[Any]) -> ModelRequest[Any]:
    if not setup.adds_reader_to(map(_name, request.tools)):
        return request
    return request.override(tools=[*request.tools, _OFFERED])


def serve_reader(run: GraphRun, request: ToolCallRequest) -> ToolCallRequest:
    call = request.tool_call
    if request.tool or call["name"] != READER.name or not run.setup.adds_reader_to([""]):
        return request
    update = {
        "args_schema": _NoArguments,
        "func": lambda: run.read_saved_output(call["args"]),
        "coroutine": lambda: run.aread_saved_output(call["args"]),
    }
    return request.override(tool=_OFFERED.model_copy(update=update))


def _name(tool: BaseTool | dict[str, Any]) -> str:
    return tool.get("function", tool).get("name", "") if isinstance(tool, dict) else tool.name
