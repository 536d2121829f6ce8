"""One run's steps, as the SDK's hooks and its model show them."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

from agents import FunctionTool, Handoff, ModelProvider, ModelResponse, ModelSettings, Tool

from .._conversation import ModelInfo, Part, Ruling, Run, Setup, outline
from ._items import Item, Items, call_id_of, call_of, is_call, is_result, kind_of, message
from ._tools import Toolbox


class Step:
    """What is known of one step, from the choice of its tools to the ruling on its reply."""

    def __init__(self, tools: list[Tool], own_model: Any) -> None:
        self.toolbox = Toolbox(tools)
        name = getattr(own_model, "model", own_model)
        self.model_name = name if isinstance(name, str) else ""
        # A named model has no endpoint that its first step could know.
        self.endpoint = str(getattr(getattr(own_model, "_client", own_model), "base_url", ""))
        self.instructions: str | None = None
        self.input: list[Item] | None = None
        """The SDK's own list, once it has made it."""
        self.takes_model = False
        """The SDK is about to look up the model."""
        self.model: Any = None
        """Ours, if it has been given out."""
        self.is_last = self.is_ruled = False

    def model_info(self, *settings: Mapping[str, Any]) -> ModelInfo:
        # LiteLLM and any-llm have the provider in the model's name.
        provider = self.model_name.rpartition("/")[0]
        return ModelInfo.of(provider, self.endpoint, self.model_name, *settings)


class AgentRun(Run[Item]):
    def __init__(self, setup: Setup) -> None:
        self.format = Items()
        super().__init__(setup, self.format)
        self.step = Step([], None)
        self.provider: ModelProvider | None = None
        """Resolves a model's name. No hook shows it until a tool has run."""
        self.lends_model = True
        self.behavior: Any = None
        """Stands in for `tool_use_behavior` while the latest reply's tools run."""
        self._asked: list[Item] = []
        self._history: list[Item] = []
        """Up to the end of the latest reply."""
        self._awaited: set[str] = set()
        self._made: set[tuple[str, str]] = set()
        """The id and arguments of each call so far."""
        self._skipped: list[tuple[int, list[Item], list[Item]]] = []
        """Calls that the SDK skipped, each with its place and the item before that."""

    async def begin_step(
        self, model: ModelInfo, handoffs: Sequence[Handoff] = (), *, calls_stay_allowed: bool
    ) -> None:
        step, given = self.step, [*(self.step.input or ())]
        for at, before, items in self._skipped:
            if given[at - 1 : at] == before:
                given[at:at] = items
        is_answered = any(is_result(it) and call_id_of(it) in self._awaited for it in given)
        if self._awaited and not is_answered:
            # Another run has been given this one's context, or a handoff has dropped its history.
            self.forget()
        # Where the server keeps the history, results come without anything that the model said.
        has_reply = any(is_call(it) or kind_of(it) == "assistant" for it in given)
        keeps = model.server_keeps_history or (any(map(is_result, given)) and not has_reply)
        held = self._history if keeps and is_answered and not has_reply else []
        self._asked = [*held, *given]
        await asyncio.to_thread(
            self.begin,
            self._asked,
            model._replace(server_keeps_history=keeps),
            system=step.instructions,
            tools=list(map(_described, [*step.toolbox.tools, *handoffs])),
            calls_stay_allowed=calls_stay_allowed or bool(self.format.final_tools),
            held_by_server=len(held),
        )

    async def edit_input(self, settings: ModelSettings) -> list[Item]:
        """For a model that is out of our reach."""
        model = self.step.model_info(vars(settings))._replace(cap_is_fixed=True)
        await self.begin_step(model, calls_stay_allowed=True)
        attempt = await self.anext_request()
        self.step.is_last = attempt.stop is not None
        return attempt.messages

    def rule(
        self, response: ModelResponse, finish_reason: str | None = None, *, can_resend: bool
    ) -> Ruling | None:
        """`on_reply`, for the SDK's response."""
        output = [self._with_unused_id(it) for it in response.output]
        # Until the stop, a call that would end the run may be refused like any other.
        answers = self.format.final_tools if self.step.is_last else ()
        items = replace(response, output=output).to_input_items()
        parts = [part for it in output if it.type == "message" for part in it.content]
        others = (it for it in items if kind_of(it) not in ("assistant", "reasoning"))
        reply = outline.reply(
            "".join(it.text or "" for it in parts if it.type == "output_text"),
            [call_of(it, answers) for it in items if is_call(it)],
            has_other_content=any(it.type != "output_text" for it in parts)
            or not all(map(is_call, others)),
            finish_reason=finish_reason,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
        )
        return self.on_reply((response, output, items, reply), reply, can_resend)

    def enforce(self, ruling: Ruling) -> list[Any]:
        """Has the step's tools carry out the ruling. Gives the output that the SDK is to see."""
        reply: Part
        _, output, items, reply = self.response
        self._history, self._awaited = [*self._asked, *items], set(ruling.call_ids)
        self.step.is_ruled = True
        self.step.toolbox.enforce(ruling, reply["calls"], reply["text"])
        self._made |= {(it["id"], it["args"]) for it in reply["calls"]}
        if ruling.closing:
            return [message(ruling.closing)]
        calls = [at for at, it in enumerate(items) if is_call(it)]
        dropped = {calls[at] for at in ruling.dropped}
        kept = [it for at, it in enumerate(output) if at not in dropped]
        while dropped and kept[-1].type == "reasoning":
            # OpenAI refuses reasoning without the item that followed it.
            kept.pop()
        return kept

    def rule_late(self, response: ModelResponse) -> Ruling | None:
        """For a reply that the SDK has seen. Calls that it skips go into our requests."""
        if ruling := self.rule(response, can_resend=False):
            self.enforce(ruling)
        for new, old in zip(self.response[1], response.output, strict=True):
            if new is not old:
                output = self.step.toolbox.answers[new.call_id]
                answer = {"type": "function_call_output", "call_id": new.call_id, "output": output}
                items = [new.model_dump(exclude_none=True), answer]
                self._skipped.append((len(self._asked), self._asked[-1:], items))
        return ruling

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
        self.step.toolbox.answers[call_id] = earlier["output"]
        return it.model_copy(update={"call_id": call_id, "id": None})


def _described(tool: Tool | Handoff) -> object:
    if isinstance(tool, Handoff):
        return outline.tool(tool.tool_name, tool.tool_description, tool.input_json_schema)
    if isinstance(tool, FunctionTool):
        return outline.tool(tool.name, tool.description, tool.params_json_schema)
    return outline.tool(tool.name, None, None)
