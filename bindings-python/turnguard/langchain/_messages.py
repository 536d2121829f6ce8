"""LangChain's messages, as core reads them and as its edits change them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.messages.tool import tool_call
from langchain_core.utils.json import parse_partial_json

from .._conversation import METADATA_KEY, Change, Step, outline
from .._types import Stop

M = TypeVar("M", bound=BaseMessage)

_CALL_BLOCKS = ("tool_use", "function_call", "tool_call", "invalid_tool_call")
_CLAUDES_THINKING = ("thinking", "redacted_thinking", "reasoning_content")
_FINISH_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_CAP_REASONS = ("length", "max_tokens", "MAX_TOKENS", "max_output_tokens")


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

    def read(self, message: AnyMessage) -> list[outline.Part]:
        if isinstance(message, ToolMessage):
            return [result_of(message)]
        if not isinstance(message, AIMessage):
            is_user = getattr(message, "role", message.type) in ("human", "user")
            return [(outline.user if is_user else outline.other)(_parts(message))]
        blocks = [it for it in blocks_of(message) if it.get("type") not in _CALL_BLOCKS]
        usage = message.usage_metadata
        return [
            outline.text([it for it in blocks if not _is_thinking(it, message)]),
            *(outline.thinking([it]) for it in blocks if _is_thinking(it, message)),
            *(call_of(it, is_answer=it["name"] in self.final_tools) for it in calls_in(message)),
            *([outline.usage(usage["input_tokens"])] if usage else []),
        ]

    def identify(self, message: AnyMessage) -> object:
        return message.id, message.content, message.type == "ai" and message.tool_calls

    def write(self, message: AnyMessage, changes: Sequence[Change]) -> AnyMessage:
        if isinstance(message, ToolMessage):
            return edited(message, changes[0])
        # All that a reply can lose without going altogether is its thinking.
        content = [it for it in blocks_of(message) if not _is_thinking(it, message)]
        return message.model_copy(update={"content": content})

    def say(self, text: str) -> AnyMessage:
        return HumanMessage(text)


def last_reply(messages: Sequence[BaseMessage]) -> AIMessage | None:
    return next((it for it in reversed(messages) if isinstance(it, AIMessage)), None)


def calls_in(reply: AIMessage) -> list[Mapping[str, Any]]:
    return [*reply.tool_calls, *reply.invalid_tool_calls]


def call_of(call: Mapping[str, Any], *, is_answer: bool = False) -> outline.Part:
    args = {} if call["args"] is None else call["args"]
    return outline.call(call["id"] or "", call["name"] or "", args, is_answer=is_answer)


def result_of(message: ToolMessage) -> outline.Part:
    # Releases before 0.3 stored previews, each with a digest of the output that it stands for.
    failed, digest = message.status == "error", notes(message).get("digest")
    return outline.result(message.tool_call_id, _parts(message), failed=failed, digest=digest)


def hit_cap(reply: AIMessage) -> bool:
    metadata = reply.response_metadata
    reason = (metadata.get("incomplete_details") or {}).get("reason")
    return any(it in _CAP_REASONS for it in (reason, *map(metadata.get, _FINISH_FIELDS)))


def edited(message: ToolMessage, change: Change) -> ToolMessage:
    if change["action"] == "keep":
        return message
    media = (it for it in blocks_of(message) if "text" not in it)
    content = outline.with_own_media(change["output"], media)
    return message.model_copy(update={"content": content})


def ruled(reply: AIMessage, step: Step) -> AIMessage:
    """`reply` as core's ruling leaves it."""
    stop = step.stop and asdict(step.stop)
    if step.closing:
        # Without the reply's id, a stream shows it as a message of its own.
        closing = AIMessage(step.closing, name=reply.name, usage_metadata=reply.usage_metadata)
        return noted(closing, stop=stop)
    if step.dropped:
        reply = _with_calls(
            reply, [it for at, it in enumerate(calls_in(reply)) if at not in step.dropped]
        )
    elif step.has_cut_call and reply.invalid_tool_calls:
        # LangChain would end the run, and the model would never hear of the cut.
        *invalid, cut = reply.invalid_tool_calls
        call = tool_call(name=cut["name"] or "", args=_repaired(cut["args"]), id=cut["id"])
        update = {"tool_calls": [*reply.tool_calls, call], "invalid_tool_calls": invalid}
        reply = reply.model_copy(update=update)
    return noted(reply, stop=stop, cut_off=step.has_cut_call)


def notes(message: BaseMessage) -> dict[str, Any]:
    return dict(message.response_metadata.get(METADATA_KEY, {}))


def noted(message: M, **given: object) -> M:
    if not (new := {name: it for name, it in given.items() if it}):
        return message
    metadata = {**message.response_metadata, METADATA_KEY: notes(message) | new}
    return message.model_copy(update={"response_metadata": metadata})


def blocks_of(message: BaseMessage) -> list[dict[str, Any]]:
    content = [message.content] if isinstance(message.content, str) else message.content
    return [{"type": "text", "text": it} if isinstance(it, str) else it for it in content if it]


def _parts(message: BaseMessage) -> str | list[dict[str, Any]]:
    return message.content if isinstance(message.content, str) else blocks_of(message)


def _is_thinking(block: dict[str, Any], message: BaseMessage) -> bool:
    is_standard = block.get("type") == "reasoning"
    provider = message.response_metadata.get("model_provider") or ""
    return block.get("type") in _CLAUDES_THINKING or (
        is_standard and provider.startswith(("anthropic", "bedrock"))
    )


def _with_calls(reply: AIMessage, kept: list[Mapping[str, Any]]) -> AIMessage:
    """A provider's own form of a call may also be in the content, or in `additional_kwargs`."""
    ids = {it["id"] for it in kept}
    content = [
        it
        for it in blocks_of(reply)
        if it.get("type") not in _CALL_BLOCKS or it.get("call_id", it.get("id")) in ids
    ]
    update = {
        "content": reply.content if isinstance(reply.content, str) else content,
        "tool_calls": kept,
        "invalid_tool_calls": [],
        "additional_kwargs": {
            name: it
            for name, it in reply.additional_kwargs.items()
            if name not in ("tool_calls", "function_call")
        },
    }
    return reply.model_copy(update=update)


def _repaired(args: str | None) -> dict[str, Any]:
    try:
        return dict(parse_partial_json(args or "{}"))
    except (ValueError, TypeError):
        return {}
