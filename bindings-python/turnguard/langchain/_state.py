"""What the guard keeps in a graph's state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from langchain.agents.middleware import AgentState
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from typing_extensions import NotRequired

from .._conversation import Conversation, Step
from ._messages import Messages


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
    turnguard_run: NotRequired[Annotated[Run, _NewForEachRun, PrivateStateAttr]]


def run_in(state: Any) -> Run:
    """A hook that is called outside a graph has none."""
    run = state.get("turnguard_run") if isinstance(state, Mapping) else None
    return run if isinstance(run, Run) else Run()
