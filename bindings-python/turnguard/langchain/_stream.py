"""Listens to the reply of one model call, if it streams."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from traceback import clear_frames
from typing import Any, ClassVar, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, AnyMessage, message_chunk_to_message
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.tracers.context import register_configure_hook

from .._conversation import Run
from ._messages import blocks_of

# Unlike a callback on the model, this needs no copy of it, and reaches through any wrapper.
_listener: ContextVar[Listener | None] = ContextVar("turnguard_listener", default=None)
register_configure_hook(cast(Any, _listener), inheritable=False)


class _HangUp(BaseException):
    """Not an `Exception`, which a retry or a fallback would answer with another request."""

    # `agenerate` takes whatever is no `Exception` for a result, before it raises it.
    generations: ClassVar[list[Any]] = []
    llm_output = None


class Listener(BaseCallbackHandler):
    run_inline = True

    def __init__(self, run: Run[AnyMessage], sent: Sequence[AnyMessage]) -> None:
        self._run = run
        self._sent_count = len(sent)
        self._run_id: object = None
        self._chunks: list[AIMessageChunk] = []
        self._calls: dict[object, tuple[str, str, list[str]]] = {}

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Ends early if the reply runs away."""
        token = _listener.set(self)
        try:
            yield
        except _HangUp as hang_up:
            # The frames hold the stream, which stays open until they let go.
            clear_frames(hang_up.__traceback__)
        finally:
            _listener.reset(token)

    def on_chat_model_start(self, serialized: Any, messages: Any, **given: Any) -> None:
        # Other middleware may ask a model something of its own.
        if len(messages[0]) >= self._sent_count:
            self._run_id, self._chunks, self._calls = given["run_id"], [], {}

    def on_llm_new_token(self, token: Any, **given: Any) -> None:
        chunk = getattr(given.get("chunk"), "message", None)
        if given["run_id"] == self._run_id and isinstance(chunk, AIMessageChunk):
            self._chunks.append(chunk)
            if any(self._hang_ups(chunk)):
                raise _HangUp

    def _hang_ups(self, chunk: AIMessageChunk) -> Iterator[bool]:
        for block in chunk.content_blocks:
            if block["type"] == "reasoning":
                yield self._run.on_delta("thinking", block.get("reasoning", ""))
        yield self._run.on_delta("text", chunk.text)
        for it in chunk.tool_call_chunks:
            key = it["id"] if it["index"] is None else it["index"]
            name, call_id, args = self._calls.setdefault(
                key, (it["name"] or "", it["id"] or "", [])
            )
            args.append(it["args"] or "")
            yield self._run.on_delta("call", args[-1], name, call_id)

    def raw_args(self) -> dict[str, str]:
        """By call id, as the model wrote them. LangChain repairs those that are unfinished."""
        return {call_id: "".join(args) for _, call_id, args in self._calls.values() if call_id}

    def reply_so_far(self) -> AIMessage:
        reply = cast(AIMessage, message_chunk_to_message(add_ai_message_chunks(*self._chunks)))
        reply.response_metadata["finish_reason"] = "length"
        if not isinstance(reply.content, str):
            blocks = (it for it in blocks_of(reply) if not _is_unsigned_thinking(it))
            reply.content = list(map(_without_stored_id, blocks))
        reply.response_metadata.pop("id", None)
        return reply


def _without_stored_id(block: dict[str, Any]) -> dict[str, Any]:
    """OpenAI does not store a reply that was hung up on, and would refuse the ids of its items."""
    is_item = block.get("type") in ("text", "function_call")
    return {key: it for key, it in block.items() if key != "id"} if is_item else block


def _is_unsigned_thinking(block: dict[str, Any]) -> bool:
    """Claude would refuse it in the next request."""
    inner = block.get("extras") or block.get("reasoning_content") or block
    return block.get("type") in ("thinking", "reasoning", "reasoning_content") and not inner.get(
        "signature"
    )
