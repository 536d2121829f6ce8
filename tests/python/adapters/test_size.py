"""What every adapter does when a turn outgrows its window, or a reply its cap."""

import json

import pytest
from agents import ModelBehaviorError
from provider import ANSWER, RUNAWAY, Move, reads_on, text_at
from turnguard import STOPPED_TEXT

from .drivers import OpenAIAgentsResponses
from .test_output import saved_text

pytestmark = pytest.mark.every_api

CUT = Move(calls=[("write", {"path": "a", "content": "line\n" * 200})], cut_at=300)


@pytest.fixture
def write():
    def write(path: str, content: str = ""):
        write.runs.append(content)
        return "written"

    write.runs = []
    return write


def test_a_long_turn_fits_and_loses_nothing(make, mode, server, tmp_path):
    def look(path: str):
        return text_at(path)

    server.model, events = reads_on(20), []
    server.prompt_tokens = lambda request: len(json.dumps(request.body)) // 3
    reply = make(look, max_context_tokens=32_000, output_dir=tmp_path, on_event=events.append).run(
        mode
    )
    assert reply.output == ANSWER
    assert [it.refusal for it in server.requests] == [None] * 21
    assert max(map(server.prompt_tokens, server.requests)) < 32_000
    assert 0 < [it.type for it in events].count("cleared") <= 4
    pointer, *_, latest = server.last.results
    assert saved_text(pointer, tmp_path) == text_at("part 0")
    assert latest == text_at("part 19")


def test_a_call_that_the_cap_cut_never_runs(make, mode, server, write):
    def model(request):
        return [CUT, [("write", {"path": "a", "content": "short"})], ANSWER][len(request.results)]

    server.model, events = model, []
    agent = make(write, own_cap=2000, on_event=events.append)
    if isinstance(agent, OpenAIAgentsResponses) and mode != "stream":
        # The SDK raises before any hook has seen the reply.
        with pytest.raises(ModelBehaviorError, match="max_output_tokens"):
            agent.run(mode)
        assert write.runs == []
        return
    assert agent.run(mode).output == ANSWER
    assert write.runs == ["short"]
    assert "cut off" in server.last.results[0]
    assert [it.part for it in events if it.type == "cut_off"] == ["call"]


def test_a_model_that_keeps_being_cut_is_stopped(make, server, write):
    server.model = lambda request: CUT
    reply = make(write, own_cap=2000).run("stream")
    assert (reply.output, write.runs, len(server.requests)) == (STOPPED_TEXT, [], 13)


def test_text_that_runs_away_is_hung_up_on(make, server, look):
    server.model, server.rests_at, events = (lambda request: RUNAWAY), 250, []
    reply = make(look, on_event=events.append).run("stream")
    assert 0 < len(reply.output) < 40_000
    assert RUNAWAY.startswith(reply.output)
    assert server.last.hung_up.wait(20)
    assert [it.part for it in events if it.type == "runaway_text"] == ["text"]


def test_arguments_that_repeat_themselves_only_give_the_event(make, server, write):
    call = ("write", {"path": "a", "content": RUNAWAY[:20_000]})
    server.model, events = (lambda request: ANSWER if request.results else [call]), []
    make(write, on_event=events.append).run("stream")
    assert write.runs == [RUNAWAY[:20_000]]
    assert [it.part for it in events if it.type == "runaway_text"] == ["call"]


@pytest.mark.parametrize(
    "make", ["LangChainResponses", "PydanticAIResponses", "OpenAIAgentsResponses"], indirect=True
)
def test_no_request_names_a_reply_that_was_hung_up_on(make, server, look):
    server.model, server.rests_at = (lambda request: RUNAWAY), 250
    agent = make(look)
    first = agent.run("stream")
    server.model = lambda request: ANSWER
    assert agent.ask("again", after=first).output == ANSWER
    [said] = (it for it in server.last.body["input"] if it.get("role") == "assistant")
    assert "id" not in said
