"""What every adapter does, with no option given, about a refusal or a bad reply."""

import json

import pytest
from provider import ANSWER, Move, Refused, reads_on, text_at, until_refused
from turnguard import STOPPED_TEXT, Stop

from .drivers import LangChainConverse, OpenAIAgents, PydanticAI, PydanticAIConverse

A = ("look", {"path": "a"})
NAMED = (
    "This model's maximum context length is 16000 tokens. "
    "However, your messages resulted in {} tokens."
)


@pytest.fixture
def read():
    def look(path: str):
        return text_at(path)

    return look


def reasons(events, kind):
    return [it.reason for it in events if it.type == kind]


def small_server(server, steps, message, status=400):
    """It takes 16,000 tokens of three bytes each."""
    honest = reads_on(steps)

    def model(request):
        if (tokens := server.prompt_tokens(request)) > 16_000:
            raise Refused(message.format(tokens), status)
        return honest(request)

    server.prompt_tokens = lambda request: len(json.dumps(request.body)) // 3
    server.model = model


def refusals(server):
    return sum(it.refusal is not None for it in server.requests)


@pytest.mark.every_api
def test_a_window_that_is_named_is_learned_for_later_runs(make, server, read):
    events = []
    agent = make(read, on_event=events.append)
    for _ in range(2):
        server.requests.clear()
        small_server(server, 7, NAMED)
        assert agent.ask().output == ANSWER
    assert (reasons(events, "retry"), refusals(server)) == (["too_many_tokens"], 0)


@pytest.mark.parametrize(
    ("message", "status"),
    [("Your input exceeds the context window of this model.", 400), ("Payload Too Large", 413)],
)
def test_a_refusal_of_the_size_without_a_figure_is_cleared(make, server, message, status, read):
    small_server(server, 8, message, status)
    assert make(read).run("stream").output == ANSWER
    assert 1 <= refusals(server) <= 2


@pytest.mark.every_api
def test_an_overflow_inside_a_stream_is_cleared(make, server, read):
    small_server(server, 7, NAMED, 200)
    assert make(read).run("stream").output == ANSWER
    assert 1 <= refusals(server) <= 2


def test_a_prompt_that_cannot_be_cleared_gets_the_providers_error(make, mode, server, read):
    small_server(server, 1, NAMED)
    with pytest.raises(Exception, match="maximum context length"):
        make(read).run(mode, text_at("a") * 10)
    assert len(server.requests) == 1


def test_a_refused_tool_choice_is_left_out(make, mode, server, look):
    def model(request):
        if not request.may_call:
            raise Refused("Tool choice is none, but model called a tool")
        return until_refused()(request)

    server.model, events = model, []
    reply = make(look, max_steps=2, on_event=events.append).run(mode)
    assert (reply.output, len(look.runs), refusals(server)) == (ANSWER, 2, 1)
    assert reasons(events, "retry") == ["tool_choice"]


def test_a_calls_markup_is_no_answer(make, mode, server, look):
    markup = '<tool_call>\n{"name": "look", "arguments": {"path": "a"}}\n</tool_call>'
    server.model = lambda request: [A] if request.may_call else markup
    agent = make(look, max_steps=1)
    reply = agent.run(mode)
    assert (reply.output, reply.stop) == (STOPPED_TEXT, Stop("max_steps", 1))
    if mode == "stream" and isinstance(agent, OpenAIAgents):
        assert reply.streamed == STOPPED_TEXT


def test_a_reply_that_ends_inside_a_call_is_asked_for_once_more(make, server, look):
    broken = Move(calls=[A], cut_at=5, hides_cut=True)
    replies = iter([broken, [A], ANSWER])
    server.model, events = (lambda request: next(replies)), []
    assert make(look, on_event=events.append).ask().output == ANSWER
    assert server.requests[0].body == server.requests[1].body
    assert (reasons(events, "bad_reply"), look.runs) == (["unfinished_call"], ["a"])


@pytest.mark.parametrize("make", ["LangChain", "PydanticAI"], indirect=True)
def test_the_first_reply_stands_if_the_second_try_fails(make, server, look):
    def model(request):
        if len(server.requests) > 1:
            raise Refused("Busy.", 503)
        return Move(ANSWER, finish="tool_calls")

    server.model, events = model, []
    assert make(look, on_event=events.append).ask().output == ANSWER
    assert (reasons(events, "bad_reply"), len(server.requests)) == (["missing_call"], 2)


def test_an_empty_reply_gives_an_event(make, mode, server, look):
    server.model, events = (lambda request: ANSWER if len(server.requests) > 1 else ""), []
    make(look, on_event=events.append).run(mode)
    assert reasons(events, "bad_reply") == ["empty"]


def test_the_arguments_of_a_cut_call_are_sent_as_json(make, mode, server, look):
    server.model = lambda it: ANSWER if it.results else Move(calls=[A], cut_at=10)
    assert make(look, own_cap=500).run(mode).output == ANSWER
    [call] = server.last.messages[1]["tool_calls"]
    assert isinstance(json.loads(call["function"]["arguments"]), dict)


@pytest.mark.every_api
def test_a_broken_history_is_mended_and_loses_no_text(make, server, look):
    server.model, events = (lambda request: ANSWER), []
    agent = make(look, on_event=events.append)
    reply = agent.go_on(
        ("user", "go"),
        ("call", "broken", '{"path": "some fol'),
        ("result", "broken", "Bad arguments."),
        ("call", "unanswered", '{"path": "a"}'),
        ("user", "go on"),
        ("assistant", "I will."),
        ("result", "uncalled", "A result by itself."),
        ("user", "and?"),
    )
    assert (reply.output, len(server.requests)) == (ANSWER, 1)
    sent = server.last.messages
    assert [it["tool_call_id"] for it in sent if it["role"] == "tool"] == ["broken", "unanswered"]
    call = sent[1]["tool_calls"][0]
    args = call.get("input") or json.loads(call.get("function", call)["arguments"])
    assert "some fol" in str(args)
    # Pydantic AI drops it before any hook has seen it.
    assert ("A result by itself." in str(sent)) != isinstance(agent, PydanticAI)
    assert "mended" in [it.type for it in events]


def test_the_same_reply_to_the_same_words_is_reminded_after_those_words(make, server, look):
    server.model = lambda request: ANSWER
    make(look).go_on(("user", "go"), *[("assistant", "I will run it."), ("user", "continue")] * 3)
    *_, before, last = server.last.messages
    assert (before["role"], last["role"]) == ("assistant", "user")
    assert last["content"].startswith("continue\n\n")
    assert "level 1" in last["content"]


@pytest.mark.parametrize("driver", [LangChainConverse, PydanticAIConverse])
def test_converse_keeps_its_tools_and_its_thinking_in_the_last_step(driver, server, look):
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
    options = {"own_cap": 4000, "body": thinking, "max_steps": 2, "cap": {"provider": "anthropic"}}
    for server.model, output in [(until_refused(), ANSWER), (lambda it: [A], STOPPED_TEXT)]:
        assert driver(server.url, [look], **options).ask().output == output
    assert (len(look.runs), len(server.requests), refusals(server)) == (4, 8, 0)
    assert server.last.body["additionalModelRequestFields"] == thinking
