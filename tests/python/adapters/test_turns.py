"""What every adapter does about repeats."""

import asyncio
import subprocess
import sys

import pytest
from provider import (
    ANSWER,
    LADDER,
    LOG,
    Move,
    assert_append_only,
    level,
    levels,
    looping,
    once,
    text,
)
from pydantic import BaseModel
from turnguard import STOPPED_TEXT, Stop, TurnGuardError

from .drivers import REJECTION

A, B = ("look", {"path": "a"}), ("look", {"path": "b"})


def write(path: str):
    return "written"


def test_importing_turnguard_imports_no_framework():
    code = "import sys, turnguard; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "turnguard" in modules
    assert not {"langchain", "langchain_core", "pydantic_ai", "agents"} & set(modules)


@pytest.mark.every_api
@pytest.mark.parametrize("answer", ["nothing new", LOG], ids=["short", "oversized"])
def test_a_model_that_never_listens_is_reminded_stopped_and_answers(
    make, mode, server, look, answer
):
    look.answer = answer
    reply = make(look).run(mode)
    assert reply.output == ANSWER
    assert reply.streamed == (ANSWER if mode == "stream" else "")
    assert len(look.runs) == 12
    assert [levels(it) for it in server.requests] == [LADDER[:n] for n in range(13)]
    assert [it.may_call for it in server.requests] == [True] * 12 + [False]
    assert server.last.tools == server.requests[0].tools
    assert max(map(len, server.last.results)) < 5000


@pytest.mark.parametrize("last_words", [[A], ""], ids=["calls", "silence"])
def test_a_model_with_no_answer_after_the_stop_is_ended_with_a_text(
    make, mode, server, look, last_words
):
    server.model = lambda request: [A] if request.may_call else last_words
    reply = make(look).run(mode)
    assert reply.output == STOPPED_TEXT
    assert reply.streamed == (STOPPED_TEXT if mode == "stream" else "")
    assert (len(look.runs), len(server.requests)) == (12, 13)


@pytest.mark.parametrize("answer", ["nothing new", LOG], ids=["short", "oversized"])
@pytest.mark.parametrize("calls", [[A], [A, B]], ids=["one", "two"])
def test_call_ids_that_repeat_on_every_step_hide_no_loop(make, mode, server, look, answer, calls):
    server.model, server.call_id = looping(*calls), "call_{}".format
    look.answer, events = answer, []
    assert make(look, on_event=events.append).run(mode).output == ANSWER
    assert [max(levels(it)[-len(calls) :]) for it in server.requests[1:]] == LADDER
    counts = [it.count for it in events if it.type == "repeat"]
    assert counts == [count for count in range(2, 13) for _ in calls]
    assert max(map(len, server.last.results)) < 5000


def test_the_last_step_can_give_structured_output(make, server, look):
    class Report(BaseModel):
        found: bool

    def model(request):
        if len(request.results) < 12:
            return [A]
        answering = [it for it in request.tools if it in ("Report", "final_result")]
        return [(answering[0], {"found": False})] if answering else '{"found": false}'

    server.model = model
    assert make(look, output_type=Report).ask().output == Report(found=False)
    assert len(look.runs) == 12


def test_changing_answers_are_no_loop(make, server):
    pages = iter("abcdefgh")

    def look(path: str):
        return f"page {next(pages)}"

    server.model = lambda request: [A] if len(request.results) < 6 else ANSWER
    make(look).ask()
    assert server.last.results == [f"page {it}" for it in "abcdef"]


def test_calls_with_invalid_arguments_count(make, server, look):
    server.model = looping(("look", {"file": "a"}))
    assert make(look).ask().output == ANSWER
    assert (levels(server.last), look.runs) == (LADDER, [])


def test_parallel_duplicates_run_once(make, mode, server, look):
    server.model, events = once(A, A, B), []
    make(look, on_event=events.append).run(mode)
    assert sorted(look.runs) == ["a", "b"]
    assert server.last.results == ["nothing new"] * 3
    assert [it.type for it in events] == ["reuse"]


def test_a_call_that_repeats_within_a_step_is_reminded(make, server, look):
    server.model = once(A, A, A)
    make(look).ask()
    assert (look.runs, levels(server.last)) == (["a"], [0, 0, 1])


@pytest.mark.parametrize(
    ("calls", "policies", "runs"),
    [
        ([A, ("write", {"path": "a"}), A], {}, 2),
        ([A, ("write", {"path": "a"}), A], {"write": {"read_only": True}}, 1),
        ([A, A], {"look": {"dedupe": False}}, 2),
        ([A, B], {"look": {"ignore_args": ["path"]}}, 1),
    ],
)
def test_tool_policies_decide_what_is_a_duplicate(make, server, look, calls, policies, runs):
    server.model = once(*calls)
    make(look, write, tools=policies).ask()
    assert len(look.runs) == runs


def test_polling_is_exempt(make, server, look):
    server.model = lambda request: [A] if len(request.results) < 14 else ANSWER
    make(look, tools={"look": {"polling": True}}).ask()
    assert levels(server.last) == [0] * 14


def test_a_step_of_duplicates_counts_once_and_gets_one_reminder(make, server, look):
    server.model = looping(A, A)
    make(look).ask()
    assert levels(server.last) == [it for step in LADDER for it in (step, 0)]
    assert len(look.runs) == 12


def test_repeats_can_be_refused(make, mode, server, look):
    events = []
    assert make(look, refuse_repeats=4, on_event=events.append).run(mode).output == ANSWER
    assert len(look.runs) == 3
    assert ["was not run" in it for it in server.last.results] == [False] * 3 + [True] * 9
    assert levels(server.last) == LADDER
    assert [it.type for it in events].count("refusal") == 9


def test_a_separate_reminder_is_a_message_of_its_own(make, mode, server, look):
    assert make(look, reminder_placement="separate").run(mode).output == ANSWER
    assert server.last.results == ["nothing new"] * 12
    said = [level(text(it)) for it in server.last.messages if it["role"] == "user"]
    assert said == [0, *LADDER[2:]]


def test_each_event_is_reported_once(make, mode, server, look, tmp_path):
    look.answer, events = LOG, []
    make(look, output_dir=tmp_path, on_event=events.append).run(mode)
    assert [it.count for it in events if it.type == "repeat"] == list(range(2, 13))
    saves = [it.tool_call_id for it in events if it.type == "save"]
    previews = [it for it in server.last.results if "[preview]" in it]
    assert len(saves) == len(set(saves)) == len(previews) > 0


@pytest.mark.every_api
def test_the_next_user_message_starts_from_zero(make, server, look):
    events = []
    agent = make(look, on_event=events.append)
    first = agent.ask()
    assert agent.ask("again", after=first).output == ANSWER
    assert levels(server.last) == LADDER
    assert (len(look.runs), len(events)) == (24, 24)
    assert_append_only(server.requests)


@pytest.mark.every_api
def test_the_result_says_whether_the_guard_ended_the_run(make, mode, server, look):
    events = []
    assert make(look, on_event=events.append).run(mode).stop == Stop("same_call", 12)
    assert [(it.pattern, it.count) for it in events if it.type == "stop"] == [("same_call", 12)]
    server.model = once(A)
    assert make(look).run(mode).stop is None


def test_an_answer_with_a_stray_call_is_kept(make, mode, server, look):
    server.model = lambda request: [A] if request.may_call else Move(ANSWER, [A])
    assert (make(look).run(mode).output, len(look.runs)) == (ANSWER, 12)


@pytest.mark.every_api
def test_observing_changes_nothing(make, server, look, tmp_path):
    server.model = lambda request: [A, A] if len(request.results) < 26 else ANSWER
    look.answer, events = LOG[:60_000], []
    reply = make(look, observe=True, output_dir=tmp_path, on_event=events.append).ask()
    assert (reply.output, reply.stop, len(look.runs)) == (ANSWER, None, 26)
    assert (server.last.results, server.last.tools) == ([look.answer] * 26, ["look"])
    assert ("stop" in [it.type for it in events], list(tmp_path.iterdir())) == (True, [])


def test_twenty_concurrent_runs_do_not_mix(make, server, look):
    def model(request):
        more = request.may_call and len(request.results) < int(request.prompt)
        return [A] if more else f"{request.prompt}: {levels(request)}"

    async def ask_all():
        return await asyncio.gather(*(agent.aask(str(n)) for n in range(1, 21)))

    server.model, agent = model, make(look)
    outputs = [reply.output for reply in asyncio.run(ask_all())]
    assert outputs == [f"{n}: {LADDER[:n]}" for n in range(1, 21)]


@pytest.mark.every_api
@pytest.mark.parametrize("answer", ["nothing new", LOG], ids=["short", "oversized"])
def test_counts_survive_pauses_for_approval(make, server, look, answer):
    look.answer, events = answer, []
    agent = make(look, gated=["look"], on_event=events.append)
    reply = agent.ask()
    for _ in range(12):
        assert reply.output is None
        reply = agent.resume(reply, True)
    assert (reply.output, levels(server.last)) == (ANSWER, LADDER)
    assert [it.count for it in events if it.type == "repeat"] == list(range(2, 13))


def test_a_call_that_finished_before_a_pause_in_its_step_still_counts(make, server, look):
    look.answer = LOG
    server.model = looping(A, ("write", {"path": "a"}))
    agent = make(look, write, gated=["write"])
    reply = agent.ask()
    for _ in range(5):
        reply = agent.resume(reply, True)
    seen = levels(server.last)
    assert [max(step) for step in zip(seen[::2], seen[1::2], strict=True)] == LADDER[:5]


def test_refusals_before_a_pause_still_count(make, server, look):
    server.model = lambda it: [A, ("write", {"path": "a"})][: 1 + (len(it.results) == 9)]
    agent = make(look, write, gated=["write"], refuse_repeats=4)
    paused = agent.ask()
    server.model = lambda request: ANSWER
    agent.resume(paused, True)
    assert levels(server.last)[:9] == LADDER[:9]


@pytest.mark.parametrize("approvals", [(True, False), (False, True), (True, True)])
def test_reuse_never_overrides_a_person(make, server, look, approvals):
    server.model = once(A, A)
    agent = make(look, gated=["look"])
    assert agent.resume(agent.ask(), *approvals).output == ANSWER
    ids = [call["id"] for call in server.last.messages[1]["tool_calls"]]
    results = {it.get("tool_call_id"): text(it) for it in server.last.messages}
    for call_id, is_approved in zip(ids, approvals, strict=True):
        assert ("nothing new" if is_approved else REJECTION) in results[call_id]
    assert len(look.runs) == sum(approvals)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"max_char": 10}, "max_char"),
        ({"thresholds": {"remind": [5, 3, 8]}}, "thresholds"),
        ({"tools": ["look"]}, "tools"),
        ({"cap": True}, "cap"),
        ({"cap": {}}, "provider"),
        ({"cap": {"provider": "openia"}}, "openia"),
        ({"cap": {"provider": "openai", "max_tokens": 5}}, "max_tokens"),
    ],
)
def test_options_are_checked_at_construction(make, look, options, named):
    with pytest.raises(TurnGuardError, match=named):
        make(look, **options)


def test_a_guarded_subagent_has_a_turn_of_its_own(make, server, look):
    def delegate(path: str):
        return make(look).run("async", "inner").output

    def model(request):
        if request.prompt == "inner":
            return [A] if request.may_call else f"inner: {levels(request)}"
        return once(("delegate", {"path": "a"}))(request)

    server.model = model
    reply = make(delegate).ask()
    assert (reply.output, reply.stop) == (ANSWER, None)
    assert server.last.results == [f"inner: {LADDER}"]
