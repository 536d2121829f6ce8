import operator
import subprocess
import sys
import threading
from copy import deepcopy
from pathlib import Path
from typing import Annotated

import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    HumanInTheLoopMiddleware,
    ToolRetryMiddleware,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from provider import ANSWER, LADDER, LOG, MARKER, REMINDERS, levels, once
from pydantic import BaseModel
from turnguard import STOPPED_TEXT
from turnguard.langchain import TurnGuardMiddleware

from .drivers import chat_openai
from .test_output import saved_path, saved_text

A = ("look", {"path": "a"})
GO = {"messages": [("user", "go")]}
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def build(server, tmp_path):
    def build(look, *, outer=(), inner=(), cap=None, max_steps=None, **settings):
        guard = TurnGuardMiddleware(
            output_dir=tmp_path, reminders=REMINDERS, cap=cap, max_steps=max_steps
        )
        look = look if hasattr(look, "invoke") else tool(look, description="Looks.")
        middleware = [*outer, guard, *inner]
        return create_agent(chat_openai(server.url), [look], middleware=middleware, **settings)

    return build


def arriving_last(index):
    """Middleware that holds a step's call at `index` back until the other one has ended."""
    gates = {}

    @wrap_tool_call
    def hold(request, handler):
        late_id = request.state["messages"][-1].tool_calls[index]["id"]
        gate = gates.setdefault(late_id, threading.Event())
        if request.tool_call["id"] == late_id:
            assert gate.wait(30)
        try:
            return handler(request)
        finally:
            gate.set()

    return hold


def test_a_second_process_goes_on_counting_and_reads_what_the_first_saved(server, tmp_path):
    def model(request):
        if len(request.results) < 5:
            return [A]
        search = {"path": saved_path(request.results[0]), "pattern": MARKER}
        return [("read_saved_output", search)] if len(request.results) == 5 else ANSWER

    def run(action):
        module = f"{__package__}.langchain_process"
        command = [sys.executable, "-m", module, server.url, tmp_path, action]
        return subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True).strip()

    server.model = model
    assert (run("start"), levels(server.last)) == ("paused", [0, 0, 1, 1])
    assert (run("resume"), levels(server.last)) == (ANSWER, [0, 0, 1, 1, 2, 0])
    assert f"line 4000 {MARKER}" in server.last.results[-1]


def test_max_steps_gives_an_answer_within_the_recursion_limit(build, server):
    def look(path: str):
        return f"saw {path}"

    server.model = lambda it: [("look", {"path": str(len(it.results))})] if it.may_call else ANSWER
    limit = {"recursion_limit": 18}
    assert build(look, max_steps=5).invoke(GO, limit)["messages"][-1].text == ANSWER
    with pytest.raises(GraphRecursionError):
        build(look, max_steps=6).invoke(GO, limit)


def test_what_other_middleware_has_blanked_may_be_read_again(build, server):
    def look(path: str):
        return f"saw {path}"

    paths = iter("abcd" * 4)
    server.model = lambda request: next(([("look", {"path": it})] for it in paths), ANSWER)
    blanking = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=1, keep=2)])
    build(look, outer=[blanking]).invoke(GO)
    assert (len(server.requests), max(max(levels(it)) for it in server.requests[1:])) == (17, 0)


def test_a_call_with_no_name_or_id_ends_no_run():
    broken = {"name": None, "args": "{", "id": None, "error": None}
    history = [("user", "go"), AIMessage("", invalid_tool_calls=[broken]), ("user", "again")]
    model = GenericFakeChatModel(messages=iter([ANSWER]))
    agent = create_agent(model, middleware=[TurnGuardMiddleware()])
    assert agent.invoke({"messages": history})["messages"][-1].text == ANSWER


def test_the_guards_state_is_not_in_the_output(build, look):
    assert list(build(look).invoke(GO)) == ["messages"]


def test_duplicates_run_once_on_a_single_worker(build, server, look):
    server.model = once(A, A)
    build(look).invoke(GO, {"max_concurrency": 1})
    assert (look.runs, server.last.results) == (["a"], ["nothing new"] * 2)


@pytest.mark.parametrize("place", ["outer", "inner"])
@pytest.mark.parametrize("second", ["reject", "edit"])
@pytest.mark.parametrize("interrupt_mode", ["batched", "per_call"])
def test_each_decision_of_a_reviewer_stands(build, server, place, second, interrupt_mode):
    def look(path: str):
        return f"saw {path}"

    server.model = once(A, A)
    review = HumanInTheLoopMiddleware({"look": True}, interrupt_mode=interrupt_mode)
    agent = build(look, **{place: [review]}, checkpointer=InMemorySaver())
    pauses = agent.invoke(GO, THREAD)["__interrupt__"]
    edit = {"edited_action": {"name": "look", "args": {"path": "b"}}}
    decisions = [{"type": "approve"}, {"type": second, **(edit if second == "edit" else {})}]
    per_call = {pause.id: it for pause, it in zip(pauses, decisions, strict=False)}
    resume = per_call if interrupt_mode == "per_call" else {"decisions": decisions}
    agent.invoke(Command(resume=resume), THREAD)
    other = "saw b" if second == "edit" else "rejected"
    assert sorted((it == "saw a", other in it) for it in server.last.results) == [
        (False, True),
        (True, False),
    ]


def test_a_tools_exception_passes_and_its_duplicate_does_not_run(build, server):
    runs = []

    def look(path: str):
        runs.append(path)
        raise OSError("no disk")

    server.model = once(A, A)
    with pytest.raises(OSError, match="no disk"):
        build(look).invoke(GO)
    assert runs == ["a"]


def test_a_tool_may_copy_the_state(build, server):
    def look(path: str, runtime: ToolRuntime):
        return deepcopy(runtime.state)["messages"][0].text

    server.model = once(A, A)
    build(look).invoke(GO)
    assert server.last.results == ["go", "go"]


def test_a_retry_runs_the_tool_again(build, server):
    failures = [OSError("busy")]

    def look(path: str):
        if failures:
            raise failures.pop()
        return "found"

    server.model = once(A, A)
    build(look, outer=[ToolRetryMiddleware(initial_delay=0)]).invoke(GO)
    assert server.last.results == ["found", "found"]


@pytest.mark.parametrize("late", [0, 1])
def test_a_duplicate_that_is_retried_after_a_shared_failure_keeps_its_result(build, server, late):
    failures = [OSError("busy")]
    recovered = threading.Event()

    def look(path: str):
        if failures:
            raise failures.pop()
        return "found"

    @wrap_tool_call
    def retry_late_call_first(request, handler):
        with pytest.raises(OSError, match="busy"):
            handler(request)
        if request.tool_call["id"] != request.state["messages"][-1].tool_calls[late]["id"]:
            assert recovered.wait(30)
        answer = handler(request)
        recovered.set()
        return answer

    server.model = once(A, A)
    build(look, outer=[retry_late_call_first, arriving_last(late)]).invoke(GO)
    assert server.last.results == ["found", "found"]


@pytest.mark.parametrize("late", [0, 1])
def test_a_commands_update_is_applied_once_and_its_message_is_guarded(
    build, server, late, tmp_path
):
    class State(AgentState):
        visits: Annotated[int, operator.add]

    def look(path: str, runtime: ToolRuntime):
        message = ToolMessage(LOG, tool_call_id=runtime.tool_call_id)
        return Command(update={"visits": 1, "messages": [message]})

    server.model = once(A, A)
    assert build(look, outer=[arriving_last(late)], state_schema=State).invoke(GO)["visits"] == 1
    assert [saved_text(it, tmp_path) for it in server.last.results] == [LOG, LOG]


def test_images_and_artifacts_outlast_a_preview_and_a_reminder(build, server):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}

    @tool(description="Looks.", response_format="content_and_artifact")
    def look(path: str):
        return [{"type": "text", "text": LOG}, image], {"rows": 8000}

    last = build(look).invoke(GO)["messages"][-2]
    assert (last.text, last.artifact) == (LOG, {"rows": 8000})
    assert server.last.messages[-1]["content"][1:] == [image]
    assert levels(server.last) == LADDER


def test_a_direct_answer_reaches_the_caller_whole(build, look):
    look.answer = LOG
    direct = tool(look, description="Looks.", return_direct=True)
    assert build(direct).invoke(GO)["messages"][-1].content == LOG


@pytest.mark.parametrize("found", [True, "maybe"])
def test_the_output_tool_stays_callable_after_the_stop(build, server, look, found):
    class Report(BaseModel):
        found: bool

    server.model = lambda request: [("Report", {"found": found}) if request.was_refused else A]
    state = build(look, response_format=ToolStrategy(Report)).invoke(GO)
    assert (len(look.runs), len(server.requests)) == (12, 14)
    if found is True:
        assert state["structured_response"] == Report(found=True)
    else:
        assert state["messages"][-1].text == STOPPED_TEXT


def test_a_cap_in_the_requests_settings_is_never_raised(build, server, look):
    @wrap_model_call
    def brief(request, handler):
        return handler(request.override(model_settings={"max_tokens": 300}))

    server.model = once(A)
    for most in (200, 900):
        build(
            look, outer=[brief], cap={"provider": "openai", "max_completion_tokens": most}
        ).invoke(GO)
        assert server.last.cap == min(most, 300)


def test_a_model_that_cannot_bind_tools_serves_an_agent_without_any():
    model = GenericFakeChatModel(messages=iter([ANSWER]))
    agent = create_agent(model, middleware=[TurnGuardMiddleware()])
    assert agent.invoke(GO)["messages"][-1].text == ANSWER


@pytest.mark.parametrize("place", ["outer", "inner"])
def test_another_middlewares_tool_of_the_readers_name_takes_its_place(build, server, look, place):
    class Reading(AgentMiddleware):
        tools = (tool("read_saved_output", description="Reads.")(lambda path: "my own"),)

    server.model = once(("read_saved_output", {"path": "a"}))
    build(look, **{place: [Reading()]}).invoke(GO)
    assert (server.last.tools, server.last.results) == (["read_saved_output", "look"], ["my own"])
