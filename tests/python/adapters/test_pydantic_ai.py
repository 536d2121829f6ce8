import asyncio
import json
from base64 import b64encode

import pytest
from provider import ANSWER, LADDER, LOG, REMINDERS, levels, looping, once
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    BinaryContent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    Tool,
    ToolReturn,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.exceptions import OutputRetriesExceeded, ToolFailed, ToolRetriesExceeded
from pydantic_ai.models.test import TestModel
from turnguard import STOPPED_TEXT, run_saved_output_tool
from turnguard.pydantic_ai import TurnGuardCapability

from .drivers import pydantic_model
from .test_output import saved_path, saved_text

A = ("look", {"path": "a"})


@pytest.fixture
def build(server, tmp_path):
    def build(*tools, others=(), max_steps=None, **settings):
        guard = TurnGuardCapability(output_dir=tmp_path, reminders=REMINDERS, max_steps=max_steps)
        model = pydantic_model(server.url)
        return Agent(model, tools=tools, capabilities=[guard, *others], **settings)

    return build


def test_the_history_holds_what_the_tools_returned(build, look):
    look.answer = LOG
    requests = build(look).run_sync("go").new_messages()[2::2]
    assert [part.content for it in requests for part in it.parts] == [LOG] * 12


def test_max_steps_gives_an_answer_within_the_request_limit(build, look):
    limits = UsageLimits(request_limit=5)
    assert build(look, max_steps=4).run_sync("go", usage_limits=limits).output == ANSWER
    with pytest.raises(UsageLimitExceeded):
        build(look, max_steps=5).run_sync("go", usage_limits=limits)


def test_a_stream_of_events_ends_with_an_answer(build, server, look):
    async def last_event():
        async with build(look).run_stream_events("go") as events:
            return [event async for event in events][-1]

    server.model = lambda request: [A]
    assert asyncio.run(last_event()).result.output == STOPPED_TEXT
    assert levels(server.last) == LADDER


@pytest.mark.parametrize("failure", [ModelRetry, ToolFailed])
def test_duplicates_share_a_failure(build, server, failure):
    runs = []

    def look(path: str):
        runs.append(path)
        raise failure("Try another path.")

    server.model = once(A, A)
    assert build(look).run_sync("go").output == ANSWER
    assert runs == ["a"]
    assert ["Try another path." in it for it in server.last.results] == [True, True]


def test_the_frameworks_retry_limit_still_fires(build, server, look):
    server.model = looping(("look", {"file": "a"}))
    with pytest.raises(ToolRetriesExceeded):
        build(look).run_sync("go")
    assert len(server.requests) == 2


def test_a_typed_output_that_never_comes_is_the_frameworks_error(build, server, look):
    server.model = lambda request: [A]
    with pytest.raises(OutputRetriesExceeded):
        build(look, output_type=int).run_sync("go")
    assert len(look.runs) == 12


def test_a_tool_that_asks_for_approval_asks_for_each_duplicate(build, server):
    runs = []

    def look(ctx: RunContext, path: str):
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        runs.append(path)
        return "found"

    def decide(ctx, requests):
        ids = [call.tool_call_id for call in requests.approvals]
        return DeferredToolResults(approvals=dict(zip(ids, [False, True, True], strict=True)))

    server.model = once(A, A, A)
    build(look, others=[HandleDeferredToolCalls(decide)]).run_sync("go")
    assert (runs, [it == "found" for it in server.last.results]) == (["a"] * 2, [False, True, True])


def test_the_result_of_an_external_call_is_saved(build, server, look, tmp_path):
    server.model = once(A)
    agent = build(Tool(look, requires_approval=True), output_type=[str, DeferredToolRequests])
    paused = agent.run_sync("go")
    results = DeferredToolResults(calls={paused.output.approvals[0].tool_call_id: LOG})
    stored = paused.all_messages_json()
    agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=results)
    assert saved_text(server.last.results[0], tmp_path) == LOG
    assert paused.all_messages_json() == stored


def test_files_and_metadata_outlast_a_preview_and_a_reminder(build, server, look, tmp_path):
    image = BinaryContent(b"\x89PNG", media_type="image/png")
    look.answer = ToolReturn([LOG, image], metadata={"rows": 8000})
    part = build(look).run_sync("go").all_messages()[-2].parts[0]
    assert (part.files, part.metadata, len(look.runs)) == ([image], {"rows": 8000}, 12)
    *_, result, shown = server.last.messages
    assert "level 3" in result["content"]
    assert saved_text(json.loads(result["content"])[0], tmp_path) == LOG
    assert "data:image/png" in str(shown)


def test_an_image_that_was_cleared_comes_back_with_its_page(server):
    def look(path: str):
        return [f"shot {path}", BinaryContent(path.encode() * 9, media_type="image/png")]

    def model(request):
        results = [it["content"] for it in request.messages if it["role"] == "tool"]
        if (step := len(results)) != 8:
            return [("look", {"path": str(step)})] if step < 8 else ANSWER
        return [("read_saved_output", {"path": saved_path(results[0])})]

    server.model, guard = model, TurnGuardCapability(max_context_tokens=32_000)
    Agent(pydantic_model(server.url), tools=[look], capabilities=[guard]).run_sync("go")
    first = b64encode(b"0" * 9).decode()
    assert [first in str(it.body) for it in server.requests[-2:]] == [False, True]


def test_a_result_that_the_framework_reads_back_is_left_as_it_is(build, server, look):
    server.model = looping(("search_tools", {"queries": ["look"]}))
    result = build(Tool(look, defer_loading=True)).run_sync("go")
    [returned] = result.all_messages()[-2].parts
    assert result.output == ANSWER
    assert returned.typed_content is not None
    assert "level 3" in server.last.messages[-1]["content"]


def test_the_test_model_has_nothing_to_call_in_an_agent_without_tools():
    agent = Agent(TestModel(), capabilities=[TurnGuardCapability()])
    assert agent.run_sync("go").output == "success (no tool calls)"


@pytest.mark.parametrize("args", [[1], "text", 5, None])
def test_the_reader_answers_arguments_that_are_no_object(build, server, look, args):
    server.model = once(("read_saved_output", args))
    assert build(look, retries=0).run_sync("go").output == ANSWER
    assert "path" in server.last.results[0]


def test_the_reader_works_beside_a_tool_search(build, server, look, tmp_path):
    server.model = once(("read_saved_output", {"path": "a"}))
    build(Tool(look, defer_loading=True)).run_sync("go")
    assert server.last.results == [run_saved_output_tool({"path": "a"}, output_dir=tmp_path)]
