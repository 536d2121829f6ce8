"""The parts that core reads a message as. They are described in core's `outline.rs`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict

from .._data import json_text

Part = dict[str, Any]


class _Action(TypedDict):
    action: Literal["keep", "remove", "replace"]


class Change(_Action, total=False):
    output: Any


def user(content: object) -> Part:
    return {"kind": "user", "content": content}


def text(content: object) -> Part:
    return {"kind": "text", "content": content}


def thinking(content: object) -> Part:
    return {"kind": "thinking", "content": content}


def other(content: object) -> Part:
    return {"kind": "other", "content": content}


def usage(input_tokens: int) -> Part:
    return {"kind": "usage", "inputTokens": input_tokens}


def call(
    id: str, name: str, args: object, *, cut_off: bool = False, is_answer: bool = False
) -> Part:
    """`args` is the provider's raw text, or what the framework made of it."""
    given = {"args": args} if isinstance(args, str) else {"args": json_text(args), "isParsed": True}
    return {
        "kind": "call",
        "id": id,
        "name": name,
        "cutOff": cut_off,
        "isAnswer": is_answer,
    } | given


def result(
    id: str,
    output: object,
    *,
    failed: bool = False,
    digest: str | None = None,
    is_fixed: bool = False,
) -> Part:
    """`output` is text or content parts. One that has not `failed` may still read as a failure."""
    flags = {"isError": failed or None, "digest": digest, "isFixed": is_fixed}
    return {"kind": "result", "id": id, "output": output, **flags}


def reply(
    text: str,
    calls: Sequence[Part],
    *,
    has_media: bool = False,
    hit_cap: bool = False,
    cap: int | None = None,
    input_tokens: int | None = None,
    output_tokens: int | None = None,
) -> Part:
    size = {
        "hitCap": hit_cap,
        "cap": cap,
        "inputTokens": input_tokens,
        "outputTokens": output_tokens,
    }
    return {"text": text, "calls": list(calls), "hasMedia": has_media, **size}


def with_own_media(output: Any, media: Iterable[object]) -> Any:
    """Core's `output`, with the framework's own objects for the parts that are not text."""
    if not isinstance(output, list):
        return output
    media = iter(media)
    return [it if "text" in it else next(media, it) for it in output]
