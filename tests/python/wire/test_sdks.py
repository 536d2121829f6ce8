"""The wire guard under the providers' real SDKs."""

import asyncio
import json
from pathlib import Path

import anthropic
import openai
import pytest
from google import genai
from provider import (
    ANSWER,
    LADDER,
    LOG,
    REMINDERS,
    RUNAWAY,
    Move,
    Refused,
    assert_append_only,
    levels,
    once,
    reads_on,
    text_at,
)
from turnguard import STOPPED_TEXT, prepare_request
from turnguard.http import guard_async_client, guard_client

from .clients import CLIENTS, Anthropic, Gemini

LOOK = ("look", {"path": "build.log"})
MARKUP = '<tool_call>\n{"name": "look", "arguments": {"path": "a"}}\n</tool_call>'
every_client = pytest.mark.parametrize("kind", CLIENTS)
either_way = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def events():
    return []


@pytest.fixture
def guarded(server, events, tmp_path):
    def client(kind, stream=False, cap=None, **options):
        options |= {"output_dir": tmp_path, "reminders": REMINDERS, "on_event": events.append}
        return kind(server.url, guard_client(**options), stream, cap)

    return client


def refusals(server):
    return [request.refusal for request in server.requests if request.refusal]


@every_client
@either_way
def test_a_loop_is_reminded_and_answered_twice(kind, stream, guarded, server, events):
    client, history = guarded(kind, stream), []
    for turn in (1, 2):
        assert client.run_turn(history=history).text == ANSWER
        assert levels(server.last) == LADDER
        assert [it.type for it in events].count("stop") == turn
    assert_append_only(server.requests)
    assert "system-reminder" not in str(history)


@every_client
@either_way
@pytest.mark.parametrize("last", [[LOOK], MARKUP], ids=["call", "markup"])
def test_a_last_step_that_gives_no_answer_ends_the_turn(kind, stream, last, guarded, server):
    server.model = lambda request: [LOOK] if request.may_call else last
    client, history = guarded(kind, stream, max_steps=2), []
    for turn in (1, 2):
        reply = client.run_turn(history=history)
        assert (reply.text, reply.call, len(server.requests)) == (STOPPED_TEXT, None, 3 * turn)
    assert_append_only(server.requests)


@every_client
def test_a_caller_who_goes_on_after_the_stop_gets_a_400(kind, guarded, server):
    server.model = lambda _: ANSWER if len(server.requests) > 14 else [LOOK]
    history = []
    kind(server.url).run_turn(history=history)
    with pytest.raises(Exception, match=r"(?s)400.*turnguard has stopped this turn"):
        guarded(kind).ask(history[:-1])
    assert len(server.requests) == 15


@every_client
@either_way
def test_a_refused_cap_is_corrected_once(kind, stream, guarded, server):
    def model(request):
        if request.cap > 16_384:
            raise Refused(
                "max_tokens is too large. This model supports at most 16384 completion tokens."
            )
        return once(LOOK)(request)

    server.model = model
    assert guarded(kind, stream, cap=65_536).run_turn().text == ANSWER
    assert [request.cap for request in server.requests] == [65_536, 16_384, 16_384]


@every_client
def test_a_large_result_is_saved_whole(kind, guarded, server, events):
    server.model = once(LOOK)
    guarded(kind, max_chars=10_000, read_tool={"name": "look"}).run_turn(lambda _: LOG)
    [sent], [saved] = server.last.results, [it for it in events if it.type == "save"]
    assert len(sent) < 10_000
    assert saved.path in sent
    assert Path(saved.path).read_bytes() == LOG.encode()


@every_client
@pytest.mark.parametrize(
    ("window", "overflows"), [(20_000, 0), (None, 1)], ids=["given", "learned"]
)
def test_a_long_turn_fits_its_window(kind, window, overflows, guarded, server):
    reads = reads_on(20)

    def model(request):
        if (tokens := len(json.dumps(request.body)) // 4) > 20_000:
            raise Refused(f"prompt is too long: {tokens} tokens > 20000 maximum")
        return reads(request)

    server.model = model
    assert guarded(kind, max_context_tokens=window).run_turn(text_at).text == ANSWER
    assert len(refusals(server)) == overflows


@every_client
def test_a_stream_that_runs_away_reads_as_one_that_hit_its_cap(kind, guarded, server, events):
    server.model, server.rests_at = lambda _: RUNAWAY, 200
    reply = guarded(kind, stream=True).run_turn()
    assert server.last.hung_up.wait(10)
    assert reply.hit_cap
    assert 32_000 < len(reply.text) < 40_000
    assert [(it.type, it.part) for it in events] == [("runaway_text", "text"), ("cut_off", "text")]


@pytest.mark.parametrize("kind", [it for it in CLIENTS if it is not Anthropic])
def test_a_reply_cut_by_a_low_default_is_asked_for_again(kind, guarded, server):
    server.model = lambda request: ANSWER if request.cap else Move("The disk", cut_at=0)
    assert guarded(kind).run_turn().text == ANSWER
    assert [request.cap for request in server.requests] == [None, 16_384]


def test_turned_on_in_mid_conversation_it_drops_stale_thinking_once(guarded, server):
    server.model = lambda request: [LOOK] if len(request.results) < 5 else ANSWER
    history = []
    Anthropic(server.url).run_turn(history=history)
    assert guarded(Anthropic).run_turn(history=history).text == ANSWER
    assert len(refusals(server)) == 1


def test_prepare_request_takes_an_sdks_own_objects(server):
    class Prepared(Gemini):
        def body(self, history):
            return prepare_request(super().body(history), reminders=REMINDERS).body

    assert Prepared(server.url).run_turn().text == ANSWER
    assert levels(server.last) == LADDER


async def openai_text(url, client):
    sdk = openai.AsyncOpenAI(base_url=url, api_key="k", http_client=client)
    messages = [{"role": "user", "content": "Go."}]
    chunks = await sdk.chat.completions.create(model="m", messages=messages, stream=True)
    return "".join([it.choices[0].delta.content or "" async for it in chunks if it.choices])


async def anthropic_text(url, client):
    sdk = anthropic.AsyncAnthropic(
        base_url=url.removesuffix("/v1"), api_key="k", http_client=client
    )
    messages = [{"role": "user", "content": "Go."}]
    async with sdk.messages.stream(model="m", messages=messages, max_tokens=9000) as stream:
        return await stream.get_final_text()


async def gemini_text(url, client):
    options = {"base_url": url, "httpx_async_client": client}
    sdk = genai.Client(api_key="k", vertexai=False, http_options=options)
    chunks = await sdk.aio.models.generate_content_stream(model="m", contents="Go.")
    return "".join([it.text or "" async for it in chunks])


@pytest.mark.parametrize("ask", [openai_text, anthropic_text, gemini_text])
def test_an_async_sdk_is_guarded(ask, server):
    server.model, server.rests_at = lambda _: RUNAWAY, 200
    assert 32_000 < len(asyncio.run(ask(server.url, guard_async_client()))) < 40_000
    assert server.last.hung_up.wait(10)
