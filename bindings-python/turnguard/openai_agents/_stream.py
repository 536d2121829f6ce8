"""Listens to a streamed reply, and amends its last event, which is all that the SDK acts on."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from agents import ModelResponse, Usage
from agents.items import TResponseStreamEvent
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import (
    Response,
    ResponseCompletedEvent,
    ResponseIncompleteEvent,
    ResponseTextDeltaEvent,
)
from openai.types.responses.response import IncompleteDetails

from .._conversation import ReplyPart
from ._items import message
from ._run import AgentRun

_PARTS: dict[str, ReplyPart] = {
    "response.output_text.delta": "text",
    "response.reasoning_text.delta": "thinking",
    "response.reasoning_summary_text.delta": "thinking",
    "response.function_call_arguments.delta": "call",
    "response.custom_tool_call_input.delta": "call",
}
_FAILURES = ("response.failed", "response.incomplete", "response.error", "error")
_AT_CAP = IncompleteDetails(reason="max_output_tokens")


class Listener:
    def __init__(self, run: AgentRun) -> None:
        self._run = run
        self._response = Response.model_construct()
        self._items: dict[int, Any] = {}
        self._done: list[Any] = []
        self._pieces: dict[int, list[str]] = defaultdict(list)
        self._held: list[tuple[Any, Any]] = []
        """The events of a last step, each with its item, until we know which of those stay."""
        self.has_begun = False
        """Some of the reply has been passed on."""
        self.failure: Any = None
        """The event of a failure that has not been passed on."""
        self.is_over = False
        """The rest of the stream is not to be read."""

    def take(self, event: Any) -> list[TResponseStreamEvent]:
        """The events to pass on in its place."""
        self._response = getattr(event, "response", self._response)
        if event.type in ("response.created", "response.in_progress"):
            return [event]
        reason = getattr(self._response.incomplete_details, "reason", None)
        hit_cap = event.type == "response.incomplete" and reason == _AT_CAP.reason
        if event.type == "response.completed" or hit_cap:
            # Some servers leave the output out of their last event.
            return self._end(event, self._response.output or self._done, reason)
        if event.type in _FAILURES and not self.has_begun:
            # The SDK would raise at it. Its model does so next, while we can still send again.
            self.failure = event
            return []
        if event.type in ("response.output_item.added", "response.output_item.done"):
            self._items[event.output_index] = event.item
            self._done += [event.item] if event.type.endswith("done") else []
        item = self._items.get(getattr(event, "output_index", -1))
        passed = [] if self._run.step.is_last else [event]
        self._held += [] if passed else [(event, item)]
        self.has_begun |= bool(passed)
        if part := _PARTS.get(event.type):
            self._pieces[event.output_index] += [] if part == "thinking" else [event.delta]
            call = (getattr(item, it, None) or "" for it in ("name", "call_id"))
            if self._run.on_delta(part, event.delta, *call):
                return passed + self._hang_up(event)
        return passed

    def _hang_up(self, event: Any) -> list[TResponseStreamEvent]:
        """The server never finished this reply, so nothing in it keeps the server's id."""
        self.is_over, output = True, []
        for at, pieces in sorted(self._pieces.items()):
            item, text = self._items.get(at), "".join(pieces)
            if _is_function_call(item):
                update = {"id": FAKE_RESPONSES_ID, "arguments": text, "status": None}
                output.append(self._items[at].model_copy(update=update))
            elif text and getattr(item, "type", "message") == "message":
                output.append(message(text, "incomplete"))
        cut = {"id": FAKE_RESPONSES_ID, "status": "incomplete", "incomplete_details": _AT_CAP}
        self._response = self._response.model_copy(update=cut)
        last = _last_event(self._response, event.sequence_number, goes_on=bool(output))
        return self._end(last, output, _AT_CAP.reason)

    def _end(self, last: Any, output: list[Any], reason: str | None) -> list[TResponseStreamEvent]:
        # The SDK's model raises when it is read past an incomplete reply.
        self.is_over |= last.type == "response.incomplete"
        run, usage = self._run, Usage()
        if told := self._response.usage:
            usage.input_tokens, usage.output_tokens = told.input_tokens, told.output_tokens
        ruling = run.rule(ModelResponse(output, usage, None), reason, can_resend=False)
        assert ruling is not None
        response = self._response.model_copy(update={"output": run.enforce(ruling)})
        if ruling.closing:
            delta = ResponseTextDeltaEvent.model_construct(
                type="response.output_text.delta",
                delta=ruling.closing,
                item_id=FAKE_RESPONSES_ID,
                output_index=0,
                content_index=0,
                logprobs=[],
                sequence_number=last.sequence_number,
            )
            return [delta, _last_event(response, last.sequence_number, goes_on=True)]
        dropped = {ruling.call_ids[at] for at in ruling.dropped}
        held = [event for event, it in self._held if getattr(it, "call_id", None) not in dropped]
        # The model can be told of a cut call, if a tool of ours is there to refuse it.
        if ruling.has_cut_call and ruling.call_ids[-1] in run.step.toolbox.answers:
            return [*held, _last_event(response, last.sequence_number, goes_on=True)]
        return [*held, last.model_copy(update={"response": response})]


def _last_event(response: Response, number: int, *, goes_on: bool) -> TResponseStreamEvent:
    """The SDK raises at the event of an incomplete reply, whatever the reply holds."""
    if goes_on:
        return ResponseCompletedEvent.model_construct(
            type="response.completed", response=response, sequence_number=number
        )
    return ResponseIncompleteEvent.model_construct(
        type="response.incomplete", response=response, sequence_number=number
    )


def _is_function_call(item: Any) -> bool:
    return getattr(item, "type", None) == "function_call"
