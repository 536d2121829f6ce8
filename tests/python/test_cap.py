"""What the golden cases cannot say: the environment, attempts, and values that are not JSON."""

import asyncio
import os
import pickle
from collections import UserDict
from dataclasses import dataclass

import pytest
from openai.types.chat import ChatCompletionMessage
from turnguard import (
    CapGuard,
    ContextOverflowError,
    TurnGuardError,
    classify_provider_error,
    compute_completion_cap,
    estimate_tokens,
)

TOO_LONG = "Prompt too long"
SUM = "input length and max_tokens exceed context limit: {} + {} > 50000"


def nested(depth, key, innermost=None):
    for _ in range(depth):
        innermost = {key: innermost}
    return innermost


def cyclic():
    value = {}
    value["cause"] = value
    return value


class Unreadable(UserDict):
    def __getitem__(self, key):
        raise RuntimeError("no reading")


class Touchy(Exception):
    @property
    def status_code(self):
        raise RuntimeError("no reading")


def chained(outer, **links):
    for name, inner in links.items():
        setattr(outer, f"__{name}__", inner or outer)
    return outer


def test_the_process_environment_is_read_unless_env_is_given(monkeypatch):
    monkeypatch.setenv("KIMI_MODEL_MAX_COMPLETION_TOKENS", "777")
    assert compute_completion_cap(provider="openai").tokens == 777
    assert compute_completion_cap(provider="openai", env=os.environ).tokens == 777
    assert CapGuard(provider="openai").begin().tokens == 777
    assert compute_completion_cap(provider="openai", env={}).tokens is None


def test_an_attempt_follows_its_retries_with_a_thinking_budget_that_fits():
    attempt = CapGuard(provider="anthropic", thinking_budget_tokens=16_000, env={}).begin()
    assert (attempt.tokens, attempt.thinking_budget_tokens) == (64_000, 16_000)
    assert not attempt.retry(ConnectionResetError())
    assert attempt.retry(SUM.format(40_000, 64_000))
    assert (attempt.params, attempt.thinking_budget_tokens) == ({"max_tokens": 10_000}, 5000)


def test_an_overflow_has_the_figures_and_the_cause_and_can_be_pickled():
    cause = RuntimeError(SUM.format(49_900, 9000))
    with pytest.raises(ContextOverflowError, match=r"prompt \(49900 tokens\)") as raised:
        CapGuard(provider="openai", max_completion_tokens=9000).begin().retry(cause)
    assert raised.value.__cause__ is cause
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (str(copy), copy.window, copy.prompt_tokens) == (str(raised.value), 50_000, 49_900)


def test_cancellation_is_never_classified():
    async def cancelled(_params):
        raise asyncio.CancelledError(TOO_LONG)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(CapGuard(provider="openai").asend({}, cancelled))


def test_send_refuses_what_it_cannot_retry():
    guard = CapGuard(provider="openai")
    with pytest.raises(TurnGuardError, match="use asend"):
        guard.send({}, lambda _params: asyncio.sleep(0))
    with pytest.raises(TurnGuardError, match="send must be a function, but is of type str"):
        guard.send({}, "answered")


@pytest.mark.parametrize(("value", "shown"), [(10**30, r"1e\+?30"), ({1}, "of type set")])
def test_a_value_that_json_cannot_hold_is_shown_plainly(value, shown):
    with pytest.raises(TurnGuardError, match=f"but is {shown}$"):
        CapGuard(provider="openai", used_context_tokens=value)


WRONG = {
    "nan": float("nan"),
    "bool": True,
    "huge": 10**5000,
    "object": object(),
    "cycle": cyclic(),
    "deep": nested(100_000, "a"),
}


@pytest.mark.parametrize("name", WRONG)
@pytest.mark.parametrize(
    "take",
    [
        lambda value: compute_completion_cap(provider="openai", max_output_size=value),
        lambda value: CapGuard(provider=value),
        lambda value: CapGuard(provider="openai").begin(value),
        lambda value: CapGuard(provider="openai").send({"used_context_tokens": value}, str),
        lambda value: classify_provider_error("", cap=value),
    ],
)
def test_wrong_use_is_a_turnguard_error(take, name):
    with pytest.raises(TurnGuardError):
        take(WRONG[name])


ERRORS = {
    "none": (None, "other"),
    "a huge number": ({"code": 10**5000, "message": TOO_LONG}, "prompt_too_long"),
    "an unreadable mapping": (Unreadable(message=TOO_LONG), "other"),
    "a raising property": (Touchy(TOO_LONG), "prompt_too_long"),
    "a cause": (chained(Exception("failed"), cause=Exception(TOO_LONG)), "prompt_too_long"),
    "a mere context": (chained(Exception("failed"), context=Exception(TOO_LONG)), "other"),
    "a cyclic cause": (chained(Exception(TOO_LONG), cause=None), "prompt_too_long"),
    "100,000 causes": ({"message": TOO_LONG, "cause": nested(100_000, "cause")}, "prompt_too_long"),
    "the deepest message that is read": (nested(31, "cause", TOO_LONG), "prompt_too_long"),
    "a message below that": (nested(32, "cause", TOO_LONG), "other"),
    "a lone surrogate": (f"\ud83d {TOO_LONG}", "prompt_too_long"),
    "bytes": (TOO_LONG.encode(), "prompt_too_long"),
}


@pytest.mark.parametrize("name", ERRORS)
def test_any_error_can_be_classified(name):
    error, kind = ERRORS[name]
    assert classify_provider_error(error).kind == kind


def test_estimate_refuses_what_is_no_request():
    for request in [None, 5, iter([]), Unreadable(a=1), cyclic(), nested(128, "a"), WRONG["deep"]]:
        with pytest.raises(TurnGuardError, match="request must be"):
            estimate_tokens(request)
    with pytest.raises(TurnGuardError, match="model must be a string"):
        estimate_tokens("a", model=5)


def test_estimate_reads_objects_as_what_they_send():
    @dataclass
    class Message:
        role: str
        content: str

    message = {"role": "assistant", "content": "Read the log."}
    for spelling in [ChatCompletionMessage(**message), Message(**message), UserDict(message)]:
        assert estimate_tokens(spelling) == estimate_tokens(message)
    assert estimate_tokens(bytes(100_000)) == 4784
