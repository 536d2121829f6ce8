"""Pydantic AI's messages, as core reads them and as its edits change them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from pydantic_ai.messages import (
    BinaryContent,
    FilePart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from .._conversation import METADATA_KEY, Change, outline
from .._types import Stop


class _Result(Protocol):
    def all_messages(self) -> list[ModelMessage]: ...


def stop_of(result: _Result | Sequence[ModelMessage]) -> Stop | None:
    """Why the guard ended the latest turn of a run's result, or of its messages. Else `None`."""
    response = last_response(result if isinstance(result, Sequence) else result.all_messages())
    stop = _ours(response).get("stop") if response else None
    return Stop(**stop) if stop else None


class Messages:
    def __init__(self) -> None:
        self.output_tools: set[str] = set()
        self._notes: dict[str, Any] = {}
        """Releases before 0.3 stored previews, with their digests in the response before them."""

    def read(self, message: ModelMessage) -> list[outline.Part]:
        if isinstance(message, ModelRequest):
            return [self._request_part(it) for it in message.parts]
        self._notes = _ours(message).get("notes", {})
        parts = [self._response_part(it, message) for it in message.parts]
        return [*parts, outline.usage(message.usage.input_tokens)]

    def _request_part(self, part: object) -> outline.Part:
        if isinstance(part, ToolReturnPart):
            return result_of(part, self._notes.get(part.tool_call_id, {}).get("digest"))
        if isinstance(part, UserPromptPart):
            said = part.content
            return outline.user(said if isinstance(said, str) else [*map(_content, said)])
        return outline.other(getattr(part, "content", ""))

    def _response_part(self, part: object, response: ModelResponse) -> outline.Part:
        if isinstance(part, ToolCallPart):
            return call_of(part, is_answer=part.tool_name in self.output_tools)
        if isinstance(part, ThinkingPart) and _is_claudes(response):
            return outline.thinking(part.content)
        if isinstance(part, FilePart):
            return outline.text([_content(part.content)])
        return outline.text(getattr(part, "content", None) or getattr(part, "args", None) or "")

    def identify(self, message: ModelMessage) -> object:
        # A history processor may change a part in place.
        return [(it, getattr(it, "content", None)) for it in message.parts]

    def write(self, message: ModelMessage, changes: Sequence[Change]) -> ModelMessage:
        parts: Any = []
        for part, change in zip(message.parts, changes, strict=False):
            if isinstance(part, ToolReturnPart) and change["action"] == "replace":
                parts.append(edited(part, change))
            elif change["action"] == "keep":
                parts.append(part)
        return replace(message, parts=parts)

    def say(self, text: str) -> ModelMessage:
        return ModelRequest.user_text_prompt(text)


def last_response(messages: Sequence[ModelMessage]) -> ModelResponse | None:
    return next((it for it in reversed(messages) if isinstance(it, ModelResponse)), None)


def call_of(part: ToolCallPart, *, is_answer: bool = False) -> outline.Part:
    return outline.call(part.tool_call_id, part.tool_name, part.args or {}, is_answer=is_answer)


def result_of(part: ToolReturnPart, digest: str | None = None) -> outline.Part:
    text, files = part.model_response_str(wrap_if_error=False), part.files
    return outline.result(
        part.tool_call_id,
        [*map(_content, [text, *files])] if files else text,
        failed=part.outcome != "success",
        digest=digest,
        # The framework reads some results back, such as the tools that a search has found.
        is_fixed=part.tool_kind is not None and not isinstance(part.content, str),
    )


def edited(part: ToolReturnPart, change: Change) -> ToolReturnPart:
    output = outline.with_own_media(change["output"], part.files)
    if isinstance(output, list):
        output = [it["text"] if isinstance(it, dict) else it for it in output]
    return replace(part, content=output)


def metadata_with(response: ModelResponse, **ours: object) -> dict[str, Any]:
    return {**(response.metadata or {}), METADATA_KEY: _ours(response) | ours}


def _ours(response: ModelResponse) -> dict[str, Any]:
    return dict((response.metadata or {}).get(METADATA_KEY, {}))


def _is_claudes(response: ModelResponse) -> bool:
    return response.provider_name == "anthropic" or "claude" in (response.model_name or "")


def _content(item: Any) -> dict[str, Any]:
    if isinstance(item, str | TextContent):
        return {"type": "text", "text": getattr(item, "content", item)}
    if isinstance(item, BinaryContent):
        kind = "image" if item.is_image else "file"
        return {"type": kind, "mediaType": item.media_type, "data": item.base64}
    kind = "image" if item.kind == "image-url" else item.kind
    return {"type": kind, "url": getattr(item, "url", None) or getattr(item, "file_id", "")}
