"""Pydantic AI's messages, as core reads them and as its edits change them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, Protocol

from pydantic_ai.messages import (
    BinaryContent,
    CachePoint,
    CompactionPart,
    FilePart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    RetryFeedbackPart,
    SystemPromptPart,
    TextContent,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from .._conversation import METADATA_KEY, Change, Part, Ruling, outline
from .._types import Stop

_NATIVE_TOOL_PARTS = (NativeToolCallPart, NativeToolReturnPart)
# Nothing in a later step depends on these, unless they have a `tool_kind`.
_KNOWN_PARTS = (
    *(SystemPromptPart, UserPromptPart, ToolReturnPart, RetryFeedbackPart),
    *(TextPart, ThinkingPart, FilePart, ToolCallPart, *_NATIVE_TOOL_PARTS),
)


class _Result(Protocol):
    def all_messages(self) -> list[ModelMessage]: ...


def stop_of(result: _Result | Sequence[ModelMessage]) -> Stop | None:
    """Why the guard ended the latest turn of a run's result, or of its messages. Else `None`."""
    response = last_response(result if isinstance(result, Sequence) else result.all_messages())
    stop = (response.metadata or {}).get(METADATA_KEY, {}).get("stop") if response else None
    return Stop(**stop) if stop else None


class Messages:
    def __init__(self) -> None:
        self.output_tools: set[str] = set()
        self._media: dict[int, Any] = {}
        """The framework's object for each block that is not text. A page may bring one back."""

    def read(self, message: ModelMessage) -> list[Part]:
        parts = [it for part in message.parts for it in self._read_part(part, message)]
        if isinstance(message, ModelResponse):
            parts.append(outline.usage(message.usage.input_tokens))
        return parts if _is_self_contained(message) else [*parts, outline.PIN]

    def _read_part(self, part: Any, message: ModelMessage) -> list[Part]:
        if isinstance(part, ToolReturnPart):
            return [self._result(part)]
        if isinstance(part, UserPromptPart):
            if isinstance(said := part.content, str):
                return outline.user(said)
            return [
                outline.content("other", "")
                if isinstance(it, CachePoint)
                else outline.content("user", [self._block(it)])
                for it in said or [""]
            ]
        if isinstance(part, CompactionPart) and (summary := part.content or part.encrypted_content):
            return [outline.content("compaction", summary)]
        if isinstance(part, ToolCallPart):
            return [self._call(part)]
        if isinstance(part, ThinkingPart):
            # OpenAI refuses the items that followed its reasoning without it.
            return [outline.thinking(part.content, is_required=(part.id or "").startswith("rs_"))]
        if isinstance(part, FilePart):
            return [outline.content("text", [self._block(part.content)])]
        kind = "text" if isinstance(message, ModelResponse) else "other"
        own = outline.content(kind, getattr(part, "content", None) or getattr(part, "args", ""))
        return [own, outline.CITATIONS] if _cites(part) else [own]

    def _call(self, part: ToolCallPart) -> Part:
        is_answer = part.tool_name in self.output_tools
        return outline.call(part.tool_call_id, part.tool_name, part.args or {}, isAnswer=is_answer)

    def reply_of(self, response: ModelResponse) -> Part:
        own_reason = (response.provider_details or {}).get("finish_reason")
        is_cut = response.finish_reason == "length" and own_reason in (None, "incomplete")
        plain = (TextPart, ThinkingPart, ToolCallPart)
        return outline.reply(
            response.text or "",
            list(map(self._call, response.tool_calls)),
            has_other_content=not all(isinstance(it, plain) for it in response.parts),
            finish_reason="length" if is_cut else own_reason or response.finish_reason,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
        )

    def identify(self, message: ModelMessage) -> object:
        # A history processor may change a part in place.
        return [(it, getattr(it, "content", None)) for it in message.parts]

    def write(self, message: ModelMessage, changes: Sequence[Change]) -> ModelMessage:
        remaining = iter(changes)
        parts: Any = [it for part in message.parts if (it := self._edited(part, remaining))]
        return replace(message, parts=parts)

    def user_message(self, text: str) -> ModelMessage:
        return ModelRequest.user_text_prompt(text)

    def error_result(self, *, id: str, name: str, text: str, is_free_text: bool) -> ModelMessage:
        return ModelRequest([ToolReturnPart(name, text, id, outcome="failed")])

    def _edited(self, part: Any, changes: Iterator[Change]) -> Any:
        """Takes a change for each part that it was read as. `None` if it is removed."""
        if isinstance(part, UserPromptPart):
            said = part.content if isinstance(part.content, str) else list(part.content)
            kept = outline.edited_user(said, changes, str)
            return replace(part, content=kept) if kept else None
        change = next(changes)
        if _cites(part) and next(changes)["action"] == "remove":
            details = {key: it for key, it in part.provider_details.items() if key != "citations"}
            part = replace(part, citations=None, provider_details=details)
        if change["action"] == "replace":
            if isinstance(output := change["output"], list):
                output = [it["text"] if "text" in it else self._media[_key(it)] for it in output]
            outcome = "success" if change.get("clears_error") else part.outcome
            return replace(part, content=output, outcome=outcome)
        if change["action"] == "set_arguments":
            return replace(part, args=change["args"])
        return None if change["action"] == "remove" else part

    def _result(self, part: ToolReturnPart) -> Part:
        text, files = part.model_response_str(wrap_if_error=False), part.files
        return outline.result(
            part.tool_call_id,
            [*map(self._block, [text, *files])] if files else text,
            failed=part.outcome != "success",
            isFixed=_is_read_back(part),
        )

    def _block(self, item: Any) -> dict[str, Any]:
        if isinstance(item, str | TextContent):
            return {"type": "text", "text": getattr(item, "content", item)}
        if isinstance(item, BinaryContent):
            kind = "image" if item.is_image else "file"
            block = {"type": kind, "mediaType": item.media_type, "data": item.base64}
        else:
            kind = "image" if item.kind == "image-url" else "file"
            block = {
                "type": kind,
                "url": getattr(item, "url", None) or getattr(item, "file_id", ""),
            }
        self._media[_key(block)] = item
        return block


def last_response(messages: Sequence[ModelMessage]) -> ModelResponse | None:
    return next((it for it in reversed(messages) if isinstance(it, ModelResponse)), None)


def ruled(response: ModelResponse, ruling: Ruling) -> ModelResponse:
    """`response` as core's ruling leaves it."""
    if ruling.has_cut_call:
        # With "length", the framework would raise before the model has heard of the cut.
        return replace(response, finish_reason="tool_call")
    if ruling.stop is None:
        return response
    metadata = {**(response.metadata or {}), METADATA_KEY: {"stop": asdict(ruling.stop)}}
    if ruling.closing:
        closing = [TextPart(ruling.closing)]
        return replace(response, parts=closing, finish_reason="stop", metadata=metadata)
    dropped = {id(response.tool_calls[at]) for at in ruling.dropped}
    parts = [it for it in response.parts if id(it) not in dropped]
    return replace(response, parts=parts, metadata=metadata)


def _is_read_back(part: Any) -> bool:
    """The framework reads some results again, such as the tools that a search has found."""
    is_result = isinstance(part, ToolReturnPart | NativeToolReturnPart)
    return is_result and part.tool_kind is not None and not isinstance(part.content, str)


def _is_self_contained(message: ModelMessage) -> bool:
    """Whether we know all its parts, and no later step depends on them."""
    open_calls: set[str] = set()
    for part in message.parts:
        if not isinstance(part, _KNOWN_PARTS) or _is_read_back(part):
            return False
        open_calls ^= {part.tool_call_id} if isinstance(part, _NATIVE_TOOL_PARTS) else set()
    return not open_calls and message.state != "suspended"


def _cites(part: object) -> bool:
    return isinstance(part, TextPart) and "citations" in (part.provider_details or {})


def _key(media: dict[str, Any]) -> int:
    return hash(media.get("data") or media.get("url"))
