"""The paging tool. It is added to each request, since only a request shows all the other tools."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import ModelRequest, ToolCallRequest
from langchain_core.tools import BaseTool

from .._adapter import Adapter
from .._saved_output import SAVED_OUTPUT_TOOL


class _ReaderTool(BaseTool):
    read: Callable[[object], str]

    def _to_args_and_kwargs(
        self, tool_input: Any, tool_call_id: str | None
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        # As keywords, a model's arguments could collide with LangChain's own, such as `self`.
        return (tool_input,), {}

    def _run(self, args: object) -> str:
        return self.read(args)


class Reader:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        tool = SAVED_OUTPUT_TOOL
        self._tool = _ReaderTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            read=adapter.read,
        )

    def offer(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        if not self._adapter.adds_reader_to([_name(it) for it in request.tools]):
            return request
        return request.override(tools=[*request.tools, self._tool])

    def serve(self, request: ToolCallRequest) -> ToolCallRequest:
        is_unclaimed = request.tool is None and request.tool_call["name"] == self._tool.name
        if not (is_unclaimed and self._adapter.has_reader):
            return request
        return request.override(tool=self._tool)


def _name(tool: BaseTool | dict[str, Any]) -> str:
    return tool.get("function", tool).get("name", "") if isinstance(tool, dict) else tool.name
