"""Messages in core's terms: the parts of `conversation/input.rs`, and the changes to them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .._args import args_json
from .._data import json_text

Part = dict[str, Any]
Change = dict[str, Any]
"""Its `action` is keep, remove, replace, set_arguments or append_text."""

CITATIONS: Part = {"kind": "citations"}
PIN: Part = {"kind": "pin"}
"""Keeps its step from being folded or mended. It stands for nothing, so it goes last."""


def content(kind: str, value: object) -> Part:
    """`kind` is user, text, compaction or other."""
    return {"kind": kind, "content": value}


def user(said: object) -> list[Part]:
    """A part for each block, so that an image can be cleared without the text beside it."""
    if isinstance(said, list) and said:
        return [content("user", [it]) for it in said]
    return [content("user", said)]


def thinking(value: object, *, is_required: bool) -> Part:
    return {"kind": "thinking", "content": value, "isRequired": is_required}


def usage(input_tokens: int) -> Part:
    return {"kind": "usage", "inputTokens": input_tokens}


def call(id: str, name: str, args: object, **flags: bool) -> Part:
    """`args` is the provider's raw text, or what the framework made of it."""
    text = args_json(args)
    given = {
        "args": json_text(args) if text is None else text,
        "isParsed": not isinstance(args, str),
    }
    return {"kind": "call", "id": id, "name": name, **given, **flags}


def result(id: str, output: object, *, failed: bool = False, **flags: bool) -> Part:
    """`output` is text or content blocks. One that has not `failed` may still read as a failure."""
    return {"kind": "result", "id": id, "output": output, "isError": failed or None, **flags}


def reply(
    text: str,
    calls: Sequence[Part],
    *,
    has_other_content: bool = False,
    finish_reason: str | None = None,
    input_tokens: int | None = None,
    output_tokens: int | None = None,
) -> Part:
    tokens = {"inputTokens": input_tokens or None, "outputTokens": output_tokens or None}
    end = {"hasMedia": has_other_content, "finishReason": finish_reason}
    return {"text": text, "calls": list(calls), **end, **tokens}


def tool(name: str, description: str | None, parameters: object) -> dict[str, object]:
    return {"name": name, "description": description, "parameters": parameters}


def is_hosted(call: Mapping[str, Any]) -> bool:
    """Whether code that the provider runs made this call."""
    return bool((call.get("caller") or {}).get("type", "direct") != "direct")


def edited_user(said: Any, changes: Iterator[Change], text_block: Callable[[str], Any]) -> Any:
    """Takes a change for each part that `user` gave. Empty if nothing is left."""
    is_list = isinstance(said, list)
    kept = []
    for block in said if is_list and said else [said]:
        if (change := next(changes))["action"] != "remove":
            kept.append(block)
        if change["action"] == "append_text":
            kept.append(text_block(change["text"]) if is_list else change["text"])
    return kept if is_list else "\n\n".join(kept)
