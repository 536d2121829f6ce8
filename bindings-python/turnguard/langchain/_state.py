"""What the guard keeps in a graph's state."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, cast

from langchain.agents.middleware import AgentState
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels import UntrackedValue
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from typing_extensions import NotRequired

from .._conversation import Conversation, Step
from .._data import json_text
from ._messages import Messages, noted, notes


class Run(dict[str, Any]):
    """What lasts until a run ends or pauses. To a stream of the state, it is an empty dict."""

    def __init__(self) -> None:
        self.messages = Messages()
        self.conversation: Conversation[AnyMessage] | None = None
        self.step: Step | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Tools may copy or pickle the state."""
        return dict, ()


class _NewForEachRun(UntrackedValue[Any]):
    def __init__(self, typ: type[Any], guard: bool = False) -> None:
        super().__init__(typ, guard)
        super().update([Run()])

    def update(self, values: Sequence[Any]) -> bool:
        return False


class State(AgentState[Any]):
    turnguard: NotRequired[Annotated[dict[str, Any] | None, PrivateStateAttr]]
    """The edits that the last request carried, until they are in `messages`."""
    turnguard_run: NotRequired[Annotated[Run, _NewForEachRun, PrivateStateAttr]]


def run_in(state: Any) -> Run:
    """A hook that is called outside a graph has none."""
    run = state.get("turnguard_run") if isinstance(state, Mapping) else None
    return run if isinstance(run, Run) else Run()


def to_write(
    messages: Sequence[AnyMessage], lasting: Mapping[int, list[AnyMessage]]
) -> dict[str, Any]:
    """An update that leaves the edits to `written`.

    If the model's node wrote them, its update would no longer be the one reply that streams expect.
    """
    edits = [
        {
            "id": messages[at].id,
            "was": _fingerprint(messages[at]),
            "content": result.content,
            "digest": notes(result).get("digest"),
            "said": [it.text for it in said],
        }
        for at, (result, *said) in lasting.items()
    ]
    return {"turnguard": {"edits": edits}}


def written(state: State) -> dict[str, Any] | None:
    """The update that writes those edits, except to results that have changed since."""
    if not (pending := state.get("turnguard")):
        return None
    history, changed, has_grown = list(state["messages"]), [], False
    for edit in pending.get("edits", ()):
        places = (at for at in reversed(range(len(history))) if _is_meant(history[at], edit))
        if (at := next(places, None)) is None:
            continue
        result = history[at].model_copy(update={"content": edit["content"]})
        changed.append(noted(result, digest=edit["digest"]))
        history[at : at + 1] = [changed[-1], *map(HumanMessage, edit["said"])]
        has_grown |= bool(edit["said"])
    # A message that keeps its id takes the place of the old one, but a new one would go last.
    messages = [RemoveMessage(REMOVE_ALL_MESSAGES), *history] if has_grown else changed
    return {"turnguard": None, "messages": messages} if messages else {"turnguard": None}


def _is_meant(message: AnyMessage, edit: dict[str, Any]) -> bool:
    """LangChain's own answer to a malformed call has no id at first."""
    is_candidate = isinstance(message, ToolMessage) and edit["id"] in (message.id, None)
    return is_candidate and _fingerprint(message) == edit["was"]


def _fingerprint(message: AnyMessage) -> int:
    result = cast(ToolMessage, message)
    return zlib.crc32(json_text([result.tool_call_id, result.content]).encode(errors="replace"))
