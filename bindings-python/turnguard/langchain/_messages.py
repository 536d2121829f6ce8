"""LangChain's messages, as core reads them and as its edits change them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, cast

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.messages.tool import tool_call
from langchain_core.utils.json import parse_partial_json

from .._conversation import METADATA_KEY, Change, Part, Ruling, outline
from .._data import json_text
from .._types import Stop

Block = dict[str, Any]

_CALLS = ("tool_use", "function_call", "custom_tool_call", "tool_call", "invalid_tool_call")
_THINKING = ("thinking", "redacted_thinking", "reasoning_content", "reasoning")
_CITATIONS = ("citations", "annotations")
# Where a gateway's client keeps Claude's signed thinking, in `additional_kwargs`.
_GATEWAY_THINKING = ("thinking_blocks", "reasoning_details")
_FINISH_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


def stop_of(result: Mapping[str, Any] | Sequence[BaseMessage]) -> Stop | None:
    """Why the guard ended the latest turn of an agent's state, or of its messages. Else `None`."""
    result = getattr(result, "value", result)
    reply = last_reply(result["messages"] if isinstance(result, Mapping) else result)
    stop = notes(reply).get("stop") if reply else None
    return Stop(**stop) if stop else None


class Messages:
    def __init__(self) -> None:
        self.final_tools: set[str] = set()
        """The tools whose result ends the run."""

    def read(self, message: AnyMessage) -> list[Part]:
        if isinstance(message, ToolMessage):
            return [_result(message)]
        if isinstance(message, AIMessage):
            pins = [] if _is_self_contained(message) else [outline.PIN]
            return [part for part, _ in self._reply_parts(message)] + pins
        if getattr(message, "role", message.type) not in ("human", "user"):
            return [outline.content("other", _content(message))]
        parts = outline.user(_content(message))
        for at, block in enumerate(blocks_of(message)):
            if block.get("type") != "text" and _is_unknown(HumanMessage([block]).content_blocks[0]):
                parts[at] = outline.content("other", block)
                parts.append(outline.PIN)
        return parts

    def _reply_parts(self, reply: AIMessage) -> Iterator[tuple[Part, int | str]]:
        """Each with the index of its block or call, or its key in `additional_kwargs`."""
        calls, blocks = calls_in(reply), blocks_of(reply)
        for at, block in enumerate(blocks):
            kind, own = block.get("type"), _unwrapped(block)
            if own.get("type") in _THINKING:
                # OpenAI's has an id, and the items after it are refused without it.
                yield outline.thinking([own], is_required="id" in own), at
            elif own.get("type") == "compaction" and (own.get("content") or own.get("id")):
                yield outline.content("compaction", [own]), at
            elif kind not in _CALLS:
                yield outline.content("text", [block]), at
                if any(map(block.get, _CITATIONS)):
                    yield outline.CITATIONS, at
        for key in filter(reply.additional_kwargs.get, _GATEWAY_THINKING):
            yield outline.thinking(reply.additional_kwargs[key], is_required=False), key
        for at, call in enumerate(calls):
            yield call_of(call, reply, isAnswer=call["name"] in self.final_tools), at
        if not (blocks or calls):
            yield outline.content("text", ""), 0
        if usage := reply.usage_metadata:
            yield outline.usage(usage["input_tokens"]), ""

    def identify(self, message: AnyMessage) -> object:
        return message.id, message.content, message.type == "ai" and message.tool_calls

    def write(self, message: AnyMessage, changes: Sequence[Change]) -> AnyMessage:
        if isinstance(message, AIMessage):
            return self._edited_reply(message, changes)
        if not isinstance(message, ToolMessage):
            content = outline.edited_user(_content(message), iter(changes), _text_block)
            return message.model_copy(update={"content": content})
        content = changes[0]["output"]
        if isinstance(content, list):
            # Its own media may hold bytes, which did not survive as JSON.
            media = (it for it in blocks_of(message) if "text" not in it)
            content = [it if "text" in it else next(media, it) for it in content]
        status = "success" if changes[0].get("clears_error") else message.status
        return message.model_copy(update={"content": content, "status": status})

    def _edited_reply(self, reply: AIMessage, changes: Sequence[Change]) -> AIMessage:
        blocks, extras = dict(enumerate(blocks_of(reply))), dict(reply.additional_kwargs)
        mended = {}
        for (part, at), change in zip(self._reply_parts(reply), changes, strict=False):
            if change["action"] == "keep":
                continue
            if isinstance(at, str):
                extras.pop(at, None)
            elif change["action"] == "set_arguments":
                mended[at] = change["args"]
            elif part is not outline.CITATIONS:
                blocks.pop(at, None)
            elif at in blocks:
                blocks[at] = {key: it for key, it in blocks[at].items() if key not in _CITATIONS}
        content = reply.content if isinstance(reply.content, str) else list(blocks.values())
        reply = reply.model_copy(update={"content": content, "additional_kwargs": extras})
        return _with_arguments(reply, mended) if mended else reply

    def user_message(self, text: str) -> AnyMessage:
        return HumanMessage(text)

    def error_result(self, *, id: str, name: str, text: str, is_free_text: bool) -> AnyMessage:
        return ToolMessage(text, tool_call_id=id, name=name, status="error")


def last_reply(messages: Sequence[BaseMessage]) -> AIMessage | None:
    return next((it for it in reversed(messages) if isinstance(it, AIMessage)), None)


def calls_in(reply: AIMessage) -> list[Mapping[str, Any]]:
    return [*reply.tool_calls, *reply.invalid_tool_calls]


def call_of(call: Mapping[str, Any], reply: AIMessage | None = None, **flags: bool) -> Part:
    """What LangChain's own form of a call leaves out is in the provider's, in `reply`."""
    own = next((it for it in blocks_of(reply) if _call_id(it) == call["id"]), {}) if reply else {}
    own = own.get("extras", {}) | own
    return outline.call(
        call["id"] or "",
        call["name"] or "",
        {} if call["args"] is None else call["args"],
        isHosted=outline.is_hosted(own),
        isAsync=bool(own.get("async")),
        isBuiltin=own.get("type") == "custom_tool_call" or "toolset_name" in own,
        **flags,
    )


def reply_of(reply: AIMessage, calls: list[Part]) -> Part:
    metadata, usage = reply.response_metadata, reply.usage_metadata
    reason = (metadata.get("incomplete_details") or {}).get("reason")
    reasons = (it for it in (reason, *map(metadata.get, _FINISH_FIELDS)) if isinstance(it, str))
    kinds = {_unwrapped(it).get("type") for it in blocks_of(reply)} - {"text", *_THINKING, *_CALLS}
    return outline.reply(
        reply.text,
        calls,
        has_other_content=bool(kinds)
        or any(map(reply.additional_kwargs.get, ("refusal", "audio"))),
        finish_reason=next(reasons, None),
        input_tokens=usage["input_tokens"] if usage else None,
        output_tokens=usage["output_tokens"] if usage else None,
    )


def ruled(reply: AIMessage, ruling: Ruling) -> AIMessage:
    """`reply` as core's ruling leaves it."""
    calls = calls_in(reply)
    if ruling.closing:
        # Without the reply's id, a stream shows it as a message of its own.
        reply = AIMessage(ruling.closing, name=reply.name, usage_metadata=reply.usage_metadata)
    elif ruling.dropped:
        reply = _with_calls(reply, [it for at, it in enumerate(calls) if at not in ruling.dropped])
    elif ruling.has_cut_call and reply.invalid_tool_calls:
        # LangChain would end the run, and the model would never hear of the cut.
        reply = _with_arguments(reply, {len(calls) - 1: _repaired(calls[-1]["args"])})
    given = {"stop": ruling.stop and asdict(ruling.stop), "cut_off": ruling.has_cut_call}
    if not (ours := {name: it for name, it in given.items() if it}):
        return reply
    metadata = {**reply.response_metadata, METADATA_KEY: ours}
    return reply.model_copy(update={"response_metadata": metadata})


def notes(message: BaseMessage) -> dict[str, Any]:
    return dict(message.response_metadata.get(METADATA_KEY, {}))


def blocks_of(message: BaseMessage) -> list[Block]:
    content = [message.content] if isinstance(message.content, str) else message.content
    return [_text_block(it) if isinstance(it, str) else it for it in content if it]


def _text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def _content(message: BaseMessage) -> str | list[Block]:
    return message.content if isinstance(message.content, str) else blocks_of(message)


def _result(message: ToolMessage) -> Part:
    return outline.result(
        message.tool_call_id,
        _content(message),
        failed=message.status == "error",
        isFixed=message.additional_kwargs.get("type") == "computer_call_output",
        isRunning=any(it.get("status") == "running" for it in blocks_of(message)),
    )


def _unwrapped(block: Mapping[str, Any]) -> Mapping[str, Any]:
    """LangChain's standard content wraps the provider's blocks that it has no type for."""
    return block["value"] if block.get("type") == "non_standard" else block


def _is_unknown(standard: Mapping[str, Any]) -> bool:
    return standard["type"] == "non_standard" and standard["value"].get("type") not in _THINKING


def _is_self_contained(reply: AIMessage) -> bool:
    """Whether we know all its blocks, and no later step depends on them."""
    ids = {it["id"] for it in calls_in(reply)}
    open_calls = {_call_id(it) for it in blocks_of(reply) if it.get("type") in _CALLS} - ids
    for it in cast(list[Block], reply.content_blocks):
        if _is_unknown(it) and _call_id(it["value"]) is None:
            return False
        # A tool search makes tools known to the steps after it.
        if it["type"] == "server_tool_call" and "tool_search" in it["name"]:
            return False
        if it["type"] in ("server_tool_call", "server_tool_result"):
            open_calls ^= {it.get("tool_call_id") or it.get("id")}
    return not open_calls


def _call_id(block: Mapping[str, Any]) -> str | None:
    return block.get("call_id", block.get("id")) if block.get("type") in _CALLS else None


def _with_arguments(reply: AIMessage, given: Mapping[int, dict[str, Any]]) -> AIMessage:
    """With those arguments for the calls at those indexes, also in the provider's own form."""
    calls = calls_in(reply)
    for at, args in given.items():
        calls[at] = tool_call(name=calls[at]["name"] or "", args=args, id=calls[at]["id"])
    new, content = {calls[at]["id"]: calls[at] for at in given}, []
    for block in blocks_of(reply):
        if (call := new.get(_call_id(block))) and "arguments" in block:
            block = {**block, "arguments": json_text(call["args"])}
        content.append({**call} if call and block["type"] == "invalid_tool_call" else block)
    return _with_calls(reply, calls, content)


def _with_calls(
    reply: AIMessage, calls: list[Mapping[str, Any]], blocks: list[Block] | None = None
) -> AIMessage:
    """A provider's own form of a call may also be in the content, or in `additional_kwargs`."""
    ids = {None, *(it["id"] for it in calls)}
    content = [it for it in blocks or blocks_of(reply) if _call_id(it) in ids]
    extras = reply.additional_kwargs
    update = {
        "content": reply.content if isinstance(reply.content, str) else content,
        "tool_calls": [it for it in calls if isinstance(it["args"], dict)],
        "invalid_tool_calls": [it for it in calls if not isinstance(it["args"], dict)],
        "additional_kwargs": {
            name: it for name, it in extras.items() if name not in ("tool_calls", "function_call")
        },
    }
    return reply.model_copy(update=update)


def _repaired(args: str | None) -> dict[str, Any]:
    try:
        return dict(parse_partial_json(args or "{}"))
    except (ValueError, TypeError):
        return {}
