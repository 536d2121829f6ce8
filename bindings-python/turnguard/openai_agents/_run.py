"""One run's requests and replies, on their way through its conversation.

The SDK validates, screens and may return an output after its tool is done. So its history keeps
each output whole, and every request is edited anew.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any
from uuid import uuid4

from agents import FunctionTool, ModelProvider, ModelResponse, Tool

from .._conversation import Conversation, Facts, Prepared, Setup, Step, outline
from ._items import Item, Items, call_of, is_call, kind_of, message
from ._tools import Toolbox


class Request:
    """What is known of one step, from the choice of its tools to the ruling on its reply."""

    def __init__(self, tools: list[Tool], model_name: str) -> None:
        self.toolbox = Toolbox(tools)
        self.model_name = model_name
        self.instructions: str | None = None
        self.input: list[Item] | None = None
        """The SDK's own list, once it has made it."""
        self.prepared: Prepared[Item] | None = None
        self.step: Step | None = None
        self.takes_model = False
        """The SDK is about to look up the model."""
        self.model: Any = None
        """Ours, if it has been given out."""

    def preamble(self) -> object:
        functions = (it for it in self.toolbox.tools if isinstance(it, FunctionTool))
        schemas = [[it.name, it.description, it.params_json_schema] for it in functions]
        return [self.instructions, schemas]


class Run:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.items = Items()
        self.conversation = Conversation(setup, self.items)
        self.request = Request([], "")
        self.provider: ModelProvider | None = None
        """Resolves a model's name. No hook shows it until a tool has run."""
        self.lends_model = True
        self.behavior: Any = None
        """Stands in for `tool_use_behavior` while the latest reply's tools run."""
        self._history: list[Item] = []
        """Up to the latest reply."""
        self._asked: list[Item] = []
        self._awaited: set[str] = set()
        self._made: set[tuple[str, str]] = set()
        self._skipped: list[tuple[int, list[Item], list[Item]]] = []
        """Calls that the SDK skipped, each with its place and the item before that."""

    async def prepare(self, *, may_forbid_calls: bool) -> list[Item]:
        """The request's input, as the model is to get it."""
        request, given = self.request, [*(self.request.input or ())]
        for at, before, items in self._skipped:
            if given[at - 1 : at] == before:
                given[at:at] = items
        of_last_step = [it for it in given if kind_of(it) and it.get("call_id") in self._awaited]
        if self._awaited and not of_last_step:
            # Another run has been given this one's context, or a handoff has dropped its history.
            self.conversation, self._awaited = Conversation(self.setup, self.items), set()
        # Where the server keeps the history, results come without their calls.
        kept = self._history if of_last_step and not any(map(is_call, of_last_step)) else []
        asked = self._asked = [*kept, *given]
        # What came before the server's own compaction is in the list, but the model can't see it.
        start = max((at for at, it in enumerate(asked) if kind_of(it) == "compaction"), default=0)
        allowed = not may_forbid_calls or bool(self.items.final_tools)
        facts = Facts(request.model_name, request.preamble, allowed, bool(kept))
        request.prepared = await self.conversation.aprepare(asked[start:], facts)
        sent = [*asked[:start], *request.prepared.messages]
        held = max((at + 1 for at, it in enumerate(sent) if kept and it is kept[-1]), default=0)
        return sent[held:]

    def rule(self, response: ModelResponse, cap: int | None = None, *, hit_cap: bool) -> Step:
        """Judges a reply, and has the request's tools carry out the ruling."""
        request, items = self.request, response.to_input_items()
        # Until the stop, a call that would end the run may be refused like any other.
        answers = self.items.final_tools if request.prepared and request.prepared.stop else ()
        calls = [call_of(it, answers) for it in items if is_call(it)]
        parts = [part for it in response.output if it.type == "message" for part in it.content]
        reply = outline.reply(
            "".join(it.text or "" for it in parts if it.type == "output_text"),
            calls,
            has_media=any(it.type != "output_text" for it in parts),
            # The SDK hides the finish reason of Chat Completions.
            hit_cap=hit_cap or response.usage.output_tokens == cap,
            cap=cap,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
        )
        request.step = self.conversation.after_reply(reply)
        request.toolbox.enforce(request.step, calls, reply["text"])
        self._history, self._awaited = [*self._asked, *items], {it["id"] for it in calls}
        self._made |= {(it["id"], it["args"]) for it in calls}
        return request.step

    def rule_late(self, response: ModelResponse, cap: int | None) -> Step:
        """`rule`, for a reply that the SDK has seen. Calls that it skips go into our requests."""
        renamed = [self._with_unused_id(it) for it in response.output]
        step = self.rule(replace(response, output=renamed), cap, hit_cap=False)
        for new, old in zip(renamed, response.output, strict=True):
            if new is old:
                continue
            answer = {"call_id": new.call_id, "output": self.request.toolbox.answers[new.call_id]}
            items = [new.model_dump(exclude_none=True), {"type": "function_call_output", **answer}]
            self._skipped.append((len(self._asked), self._asked[-1:], items))
        return step

    def amend(self, response: ModelResponse, cap: int | None, *, hit_cap: bool) -> list[Any]:
        """`rule`, for a reply that the SDK has yet to see. Gives the output that it is to see."""
        output = [self._with_unused_id(it) for it in response.output]
        response = replace(response, output=output)
        step = self.rule(response, cap, hit_cap=hit_cap)
        if step.closing:
            return [message(step.closing)]
        calls = [at for at, it in enumerate(response.to_input_items()) if is_call(it)]
        dropped = {calls[at] for at in step.dropped}
        output = [it for at, it in enumerate(output) if at not in dropped]
        while dropped and output[-1].type == "reasoning":
            # OpenAI refuses reasoning without the item that followed it.
            output.pop()
        return output

    def _with_unused_id(self, it: Any) -> Any:
        """The SDK skips a call that it has answered under that id, and sends the same request.

        Under another id the call is in the history and counts. It still doesn't run again.
        """
        is_replay = it.type == "function_call" and (it.call_id, it.arguments) in self._made
        if self.setup.config.observes or not is_replay:
            return it
        earlier: dict[str, Any] = {}
        for old in self._asked:
            earlier |= old if kind_of(old) and old.get("call_id") == it.call_id else {}
        if earlier.get("name") != it.name or not isinstance(earlier.get("output"), str):
            return it
        call_id = f"call_{uuid4().hex}"
        self.request.toolbox.answers[call_id] = earlier["output"]
        return it.model_copy(update={"call_id": call_id, "id": None})
