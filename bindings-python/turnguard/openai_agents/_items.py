"""The SDK's items, which are the Responses API's, as parts of a conversation."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import ResponseOutputMessage, ResponseOutputText

from .._conversation import Change, Part, outline
from .._data import json_text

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
# The caller's own tools. The results of the others have a shape that OpenAI defines.
_OWN_CALLS = ("function_call", "custom_tool_call")
# Those that the server runs, and that no later step depends on.
_SERVER_CALLS = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)


class Items:
    def __init__(self) -> None:
        self.final_tools: Collection[str] = ()
        """The tools whose result ends the run."""

    def read(self, item: Item) -> list[Part]:
        kind = kind_of(item)
        if is_call(item):
            return [call_of(item, self.final_tools)]
        if is_result(item):
            is_fixed = kind.removesuffix("_output") not in _OWN_CALLS
            return [outline.result(call_id_of(item), item.get("output"), isFixed=is_fixed)]
        if kind == "user":
            return outline.user(item.get("content"))
        if kind == "reasoning":
            # OpenAI refuses the items that followed its reasoning without it.
            is_required = (item.get("id") or "").startswith("rs_")
            said = [item.get("summary"), item.get("content")]
            return [outline.thinking(said, is_required=is_required)]
        if kind == "compaction":
            return [outline.content(kind, item.get("encrypted_content"))]
        if kind == "assistant" or kind in _SERVER_CALLS:
            return [outline.content("text", item.get("content", item))]
        other = outline.content("other", item)
        return [other] if kind in ("system", "developer") else [other, outline.PIN]

    def identify(self, item: Item) -> object:
        # An input filter may change an item in place.
        return dict(item) if isinstance(item, dict) else item

    def write(self, item: Item, changes: Sequence[Change]) -> Item:
        if is_call(item):
            return {**item, "arguments": json_text(changes[0]["args"])}
        if is_result(item):
            return {**item, "output": changes[0]["output"]}
        return {**item, "content": outline.edited_user(item["content"], iter(changes), _text_block)}

    def user_message(self, text: str) -> Item:
        return {"role": "user", "content": text}

    def error_result(self, *, id: str, name: str, text: str, is_free_text: bool) -> Item:
        return {"type": f"{_OWN_CALLS[is_free_text]}_output", "call_id": id, "output": text}


def kind_of(item: Item) -> str:
    """Its role or type."""
    return str(item.get("role") or item.get("type")) if isinstance(item, dict) else ""


def is_call(item: Item) -> bool:
    return kind_of(item) in _ARGUMENTS


def is_result(item: Item) -> bool:
    return kind_of(item).endswith("_output") and kind_of(item).removesuffix("_output") in _ARGUMENTS


def call_id_of(item: Item) -> str:
    """A local shell's result has its call's id as its own."""
    return str(item.get("call_id") or item.get("id") or "")


def call_of(item: Item, final_tools: Collection[str]) -> Part:
    kind = item["type"]
    name = ".".join(filter(None, (item.get("namespace"), item.get("name"))))
    return outline.call(
        call_id_of(item),
        name or kind.removesuffix("_call"),
        item.get(_ARGUMENTS[kind]),
        cutOff=kind == "function_call" and item.get("status") == "incomplete",
        isAnswer=name in final_tools,
        isHosted=outline.is_hosted(item),
        isAsync=bool(item.get("async") or item.get("async_")),
        isFreeText=kind != "function_call",
        isBuiltin=kind not in _OWN_CALLS,
    )


def _text_block(text: str) -> dict[str, str]:
    return {"type": "input_text", "text": text}


def message(text: str, status: Any = "completed") -> ResponseOutputMessage:
    # The SDK takes this id off before it sends the item to a server that never issued it.
    part = ResponseOutputText(type="output_text", text=text, annotations=[])
    return ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status=status, content=[part]
    )
