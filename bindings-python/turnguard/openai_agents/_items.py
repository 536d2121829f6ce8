"""The SDK's items, which are the Responses API's, as parts of a conversation."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import ResponseOutputMessage, ResponseOutputText

from .._conversation import Change, outline

Item = Any

# The calls that the SDK runs, and where each has its arguments. A computer's action means something
# else on every screen, so its id stands in, and it is never a repeat.
_ARGUMENTS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "call_id",
}
_TEXT_OUTPUTS = ("function_call_output", "custom_tool_call_output")


class Items:
    def __init__(self) -> None:
        self.final_tools: Collection[str] = ()
        """The tools whose result ends the run."""

    def read(self, item: Item) -> list[outline.Part]:
        kind = kind_of(item)
        if kind in _ARGUMENTS:
            return [call_of(item, self.final_tools)]
        if kind.removesuffix("_output") in _ARGUMENTS:
            output, is_fixed = item.get("output"), kind not in _TEXT_OUTPUTS
            return [outline.result(item.get("call_id", ""), output, is_fixed=is_fixed)]
        if kind == "user":
            return [outline.user(item.get("content"))]
        if kind == "reasoning":
            return [outline.thinking([item.get("summary"), item.get("content")])]
        if kind in ("system", "developer", "compaction"):
            return [outline.other(item.get("content", ""))]
        return [outline.text(item.get("content") if kind == "assistant" else item)]

    def identify(self, item: Item) -> object:
        # An input filter may change an item in place.
        return dict(item) if isinstance(item, dict) else item

    def write(self, item: Item, changes: Sequence[Change]) -> Item:
        return {**item, "output": changes[0]["output"]}

    def say(self, text: str) -> Item:
        return {"role": "user", "content": text}


def kind_of(item: Item) -> str:
    """Its role or type. What a hosted program calls has none, since the model never sees it."""
    if not isinstance(item, dict) or (item.get("caller") or {}).get("type") == "program":
        return ""
    return str(item.get("role") or item.get("type"))


def is_call(item: Item) -> bool:
    return kind_of(item) in _ARGUMENTS


def call_of(item: Item, final_tools: Collection[str]) -> outline.Part:
    name = ".".join(filter(None, (item.get("namespace"), item.get("name"))))
    return outline.call(
        item.get("call_id", ""),
        name or item["type"].removesuffix("_call"),
        item.get(_ARGUMENTS[item["type"]]),
        cut_off=item["type"] == "function_call" and item.get("status") == "incomplete",
        is_answer=name in final_tools,
    )


def message(text: str, status: Any = "completed") -> ResponseOutputMessage:
    # The SDK takes this id off before it sends the item to a server that never issued it.
    part = ResponseOutputText(type="output_text", text=text, annotations=[])
    return ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status=status, content=[part]
    )
