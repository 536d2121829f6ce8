"""What every adapter does about the completion cap."""

from datetime import date

import pytest
from provider import ANSWER, LOG, Refused, once

from .drivers import LangChainClaude, PydanticAIClaude

OPENAI = {"provider": "openai"}
WINDOW = "This model's maximum context length is 10000 tokens."


def strict(prompt):
    def model(request):
        if prompt + (cap := request.cap or 0) <= 10_000:
            return ANSWER
        sizes = f"{prompt + cap} tokens ({prompt} in the messages, {cap} in the completion)"
        raise Refused(f"{WINDOW} However, you requested {sizes}.")

    return model


def caps(server):
    return [request.cap for request in server.requests]


@pytest.mark.parametrize(
    ("own_cap", "cap", "sent"),
    [
        (None, None, None),
        (700, None, 700),
        (None, OPENAI, None),
        (None, {**OPENAI, "max_completion_tokens": 900}, 900),
        (700, {**OPENAI, "max_completion_tokens": 900}, 700),
        (700, {**OPENAI, "max_completion_tokens": 500}, 500),
        (700, {**OPENAI, "max_completion_tokens": 0}, 700),
        (700, {"provider": "kimi", "max_context_tokens": 100_000}, 700),
        (9000, {**OPENAI, "max_output_size": 4000}, 4000),
        (700, {**OPENAI, "max_output_size": 4000}, 700),
        (None, {**OPENAI, "max_completion_tokens": 900, "max_output_size": 400}, 900),
        (None, {**OPENAI, "max_completion_tokens": 0, "max_output_size": 400}, None),
        (700, {**OPENAI, "env": {"KIMI_MODEL_MAX_TOKENS": "300"}}, 300),
    ],
)
def test_the_first_cap(make, server, look, monkeypatch, own_cap, cap, sent):
    monkeypatch.setenv("KIMI_MODEL_MAX_COMPLETION_TOKENS", "123")
    server.model = strict(100)
    make(look, own_cap=own_cap, cap=cap).ask()
    assert caps(server) == [sent]


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
@pytest.mark.parametrize(
    ("own_cap", "most", "sent"), [(None, 900, 700), (None, 500, 500), (300, 900, 300)]
)
def test_a_cap_in_the_extra_body_is_the_only_one_sent(
    make, server, look, field, own_cap, most, sent
):
    server.model, body = strict(100), {field: 700, "top_k": 5}
    make(look, own_cap=own_cap, body=body, cap={**OPENAI, "max_completion_tokens": most}).ask()
    assert (server.last.cap_fields, server.last.body["top_k"]) == ({field: sent}, 5)
    assert body == {field: 700, "top_k": 5}


def test_a_refused_cap_in_the_extra_body_is_lowered(make, mode, server, look):
    server.model = strict(6000)
    assert make(look, body={"max_tokens": 8000}, cap=OPENAI).run(mode).output == ANSWER
    assert [it.cap_fields for it in server.requests] == [{"max_tokens": n} for n in (8000, 4000)]


def test_a_refused_cap_is_lowered_to_the_room(make, mode, server, look):
    server.model = strict(6000)
    assert make(look, own_cap=8000, cap=OPENAI).run(mode).output == ANSWER
    assert caps(server) == [8000, 4000]


def test_a_cap_is_taken_off_when_the_room_is_unknown(make, mode, server, look):
    def model(request):
        if request.cap:
            raise Refused(f"max_tokens={request.cap} cannot be greater than max_model_len=10000.")
        return ANSWER

    server.model = model
    assert make(look, own_cap=20_000, cap=OPENAI).run(mode).output == ANSWER
    assert caps(server) == [20_000, None]


def test_a_ceiling_is_remembered_across_runs(make, server, look):
    def model(request):
        if request.cap > 3000:
            raise Refused(
                "max_tokens is too large. This model supports at most 3000 completion tokens."
            )
        return ANSWER

    server.model, agent = model, make(look, own_cap=8000, cap=OPENAI)
    agent.ask()
    agent.ask()
    assert caps(server) == [8000, 3000, 3000]


def test_the_room_follows_the_measured_usage(make, server, look):
    server.model, server.prompt_tokens = once(("look", {"path": "a"})), 1000
    make(look, own_cap=50_000, cap={**OPENAI, "max_context_tokens": 50_000}).ask(LOG[:30_000])
    estimated, measured = caps(server)
    assert 30_000 < estimated < 45_000
    assert 48_800 < measured < 49_000


def test_a_measured_room_holds_in_a_nearly_full_window(make, server, look):
    server.model, server.prompt_tokens = once(("look", {"path": "a"})), 47_000
    make(look, own_cap=9000, cap={**OPENAI, "max_context_tokens": 50_000}).ask("1 " * 50_000)
    assert 2800 < caps(server)[1] < 3000


def test_a_measurement_above_the_window_is_left_to_the_server(make, server, look):
    server.model, server.prompt_tokens = once(("look", {"path": "a"})), 11_000
    make(look, cap={"provider": "kimi", "max_context_tokens": 10_000}).ask("1 " * 20_000)
    assert caps(server) == [2500, 2500]


def test_a_full_context_raises_the_frameworks_error(make, mode, server, look):
    server.model, agent = strict(10_500), make(look, own_cap=500, cap=OPENAI)
    with pytest.raises(agent.overflow):
        agent.run(mode)
    assert caps(server) == [500]


@pytest.mark.parametrize("why", ["No such model.", "Unsupported parameter: 'max_tokens'."])
def test_an_error_that_no_number_cures_passes(make, mode, server, look, why):
    def model(request):
        raise Refused(why)

    server.model = model
    with pytest.raises(Exception, match=why[:13]):
        make(look, own_cap=500, cap=OPENAI).run(mode)
    assert caps(server) == [500]


@pytest.mark.parametrize(("most", "sent"), [(20_000, (9000, 4000)), (3000, (3000, 1500))])
@pytest.mark.parametrize("driver", [LangChainClaude, PydanticAIClaude])
def test_a_thinking_budget_stays_under_the_cap(driver, server, most, sent):
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 4000}}
    cap = {"provider": "anthropic", "max_completion_tokens": most}
    assert driver(server.url, [], own_cap=9000, body=thinking, cap=cap).ask().output == ANSWER
    budget = server.last.body["thinking"]["budget_tokens"]
    assert (len(server.requests), server.last.cap, budget) == (1, *sent)


def test_a_value_that_cannot_be_measured_ends_no_run(make, server, look):
    server.model, look.answer = once(("look", {"path": "a"})), {date(2031, 1, 1): 1}
    assert make(look, cap={**OPENAI, "max_context_tokens": 50_000}).ask().output == ANSWER
