"""What the guard keeps in a graph's state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from langchain.agents.middleware import AgentState
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core import exceptions
from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from typing_extensions import NotRequired

from .._conversation import Run, Setup
from .._errors import ContextOverflowError
from ._messages import Messages


class GraphRun(Run[AnyMessage]):
    def __init__(self, setup: Setup) -> None:
        self.format = Messages()
        super().__init__(setup, self.format)

    def overflow_error(self, error: Exception, overflow: ContextOverflowError) -> Exception:
        is_told = isinstance(error, exceptions.ContextOverflowError)
        return error if is_told else exceptions.ContextOverflowError(str(overflow))


class _RunHolder(dict[str, Any]):
    """Lasts until a run ends or pauses. To a stream of the state, it is an empty dict."""

    run: GraphRun | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Tools may copy or pickle the state."""
        return dict, ()


class _NewForEachRun(UntrackedValue[Any]):
    def __init__(self, typ: type[Any], guard: bool = False) -> None:
        super().__init__(typ, guard)
        super().update([_RunHolder()])

    def update(self, values: Sequence[Any]) -> bool:
        return False


class State(AgentState[Any]):
    turnguard_run: NotRequired[Annotated[_RunHolder, _NewForEachRun, PrivateStateAttr]]


def run_in(state: Any, setup: Setup) -> GraphRun:
    """A hook that is called outside a graph gets a new one each time."""
    holder = state.get("turnguard_run") if isinstance(state, Mapping) else None
    if not isinstance(holder, _RunHolder):
        return GraphRun(setup)
    holder.run = holder.run or GraphRun(setup)
    return holder.run
