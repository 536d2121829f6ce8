"""What an SDK expects of any client, sync or async, of either library."""

import asyncio
import gzip
import json
import subprocess
import sys
import threading

import httpx
import httpx2
import openai
import pytest
from provider import text_at
from turnguard import TurnGuardError, aprepare_request, prepare_request
from turnguard.http import guard_async_client, guard_client

BASE, ROUTE = "http://127.0.0.1", "/v1/chat/completions"
STEP = """{"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "ls"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "a.txt"}"""
HONEST, LOOPING = (
    f'{{"seed": 12345678901234567890123, "messages": [{",".join([STEP] * steps)}]}}'.encode()
    for steps in (1, 3)
)
EVENT = b'data: {"choices":[{"index":0,"delta":{"content":"The"}}]}\n\n'


class Wire:
    """A guarded client whose server is `respond`."""

    def __init__(self, library, is_async):
        self.library, self.is_async, self.requests, self.events = library, is_async, [], []
        self.respond = lambda request: library.Response(200, json={})
        guard, make = guard_client, library.Client
        if is_async:
            guard, make = guard_async_client, library.AsyncClient
        client = make(base_url=BASE, transport=library.MockTransport(self._handle), timeout=7)
        self.client = guard(client, on_event=self.events.append)

    def _handle(self, request):
        self.requests.append(request)
        return self.respond(request)

    def send(self, content, route=ROUTE, method="POST", **settings):
        response = self.client.request(method, route, content=content, **settings)
        return asyncio.run(response) if self.is_async else response


@pytest.fixture(params=[httpx, httpx2], ids=["httpx", "httpx2"])
def library(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def wire(library, request):
    return Wire(library, request.param)


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (HONEST, {}),
        (LOOPING, {"route": "/v1/embeddings"}),
        (LOOPING, {"method": "PUT"}),
        (LOOPING, {"headers": {"Authorization": "AWS4-HMAC-SHA256 Credential=k"}}),
        (gzip.compress(LOOPING, mtime=0), {"headers": {"Content-Encoding": "gzip"}}),
        (LOOPING[:-1], {}),
    ],
    ids=["unchanged", "route", "method", "signed", "compressed", "broken"],
)
def test_a_request_passes_byte_for_byte(wire, content, settings):
    assert wire.send(content, **settings).json() == {}
    assert [request.content for request in wire.requests] == [content]


def test_an_upload_passes(wire):
    wire.send(None, files={"file": LOOPING})
    assert LOOPING in wire.requests[0].content


def test_a_changed_request_keeps_its_numbers_headers_and_timeout(wire):
    wire.send(LOOPING, headers={"x-team": "a"})
    [request] = wire.requests
    assert json.loads(request.content)["seed"] == 12345678901234567890123
    assert b"system-reminder" in request.content
    assert request.headers["content-length"] == str(len(request.content))
    assert (request.headers["x-team"], request.extensions["timeout"]["read"]) == ("a", 7)


def test_a_compressed_refusal_is_understood(wire):
    def respond(request):
        error = "max_tokens is too large. This model supports at most 8192 completion tokens."
        status = 400 if json.loads(request.content)["max_tokens"] > 8192 else 200
        body = json.dumps({"error": {"message": error}} if status == 400 else {"id": "a"}).encode()
        headers = {"content-encoding": "gzip", "content-type": "application/json"}
        return wire.library.Response(status, content=gzip.compress(body), headers=headers)

    wire.respond = respond
    assert wire.send(b'{"model": "m", "messages": [], "max_tokens": 60000}').json() == {"id": "a"}
    assert [(it.type, it.new_cap) for it in wire.events] == [("cap_retry", 8192)]


def test_a_cut_reply_stands_if_the_try_for_a_longer_one_fails(wire):
    cut = {"choices": [{"message": {"content": "The"}, "finish_reason": "length"}]}

    def respond(request):
        if len(wire.requests) > 1:
            raise wire.library.ReadTimeout("slow")
        return wire.library.Response(200, json=cut)

    wire.respond = respond
    assert (wire.send(HONEST).json(), len(wire.requests)) == (cut, 2)


def test_a_transports_error_comes_through(wire):
    def respond(request):
        raise wire.library.ConnectError("refused")

    wire.respond = respond
    with pytest.raises(wire.library.ConnectError):
        wire.send(LOOPING)


def test_a_cut_reply_gives_way_to_a_longer_one(wire):
    def respond(request):
        reason = "stop" if len(wire.requests) > 1 else "length"
        choice = {"message": {"content": reason}, "finish_reason": reason}
        return wire.library.Response(200, json={"choices": [choice]}, headers={"x-id": "r"})

    wire.respond = respond
    response = wire.send(HONEST, headers={"idempotency-key": "mine"})
    assert response.json()["choices"][0]["finish_reason"] == "stop"
    assert (response.headers["x-id"], response.url) == ("r", BASE + ROUTE)
    assert response.is_closed
    assert response.elapsed.total_seconds() > 0
    first, second = (request.headers["idempotency-key"] for request in wire.requests)
    assert first == "mine" != second


def test_a_stream_that_opens_with_an_overflow_is_replaced(wire):
    overflow = b'data: {"error": {"message": "Your input exceeds the context window."}}\n\n'

    def respond(request):
        content = overflow if len(request.content) > 120_000 else EVENT
        return wire.library.Response(200, content=content)

    messages = [{"role": "user", "content": "Go."}]
    for n in range(20):
        call = {"id": str(n), "function": {"name": "read", "arguments": f'{{"part": {n}}}'}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": str(n), "content": text_at(n)})
    wire.respond = respond
    assert wire.send(json.dumps({"messages": messages, "stream": True})).content == EVENT


def test_an_error_whose_body_stalls_is_handed_over_and_can_be_read_whole():
    wire, has_status = Wire(httpx2, is_async=False), threading.Event()

    def body():
        yield b"Too "
        assert has_status.wait(30)
        yield b"busy."

    wire.respond = lambda request: httpx2.Response(503, content=body())
    with wire.client.stream("POST", ROUTE, content=HONEST) as response:
        has_status.set()
        assert (response.status_code, response.read()) == (503, b"Too busy.")


def test_an_async_error_whose_body_stalls_can_be_left_unread():
    wire = Wire(httpx2, is_async=True)

    async def body():
        yield b"Too "
        await asyncio.Event().wait()

    async def status():
        async with wire.client.stream("POST", ROUTE, content=HONEST) as response:
            pass
        return response.status_code, len(asyncio.all_tasks())

    wire.respond = lambda request: httpx2.Response(503, content=body())
    assert asyncio.run(status()) == (503, 1)


def test_a_request_that_cannot_be_guarded_gives_one_event(wire):
    wire.send(b'{"model": "m", "input": []}', route="/v1beta/interactions")
    assert [(it.type, it.model) for it in wire.events] == [("passed_through", "m")]


def test_a_stream_is_not_buffered(library):
    wire, events = Wire(library, is_async=False), iter([EVENT] * 3)
    headers = {"content-type": "text/event-stream"}
    wire.respond = lambda request: library.Response(200, content=events, headers=headers)
    with wire.client.stream("POST", ROUTE, content=HONEST) as response:
        assert next(response.iter_bytes()) == EVENT
    assert len(list(events)) == 2


def test_an_sdks_own_retries_and_errors_work_as_without_it(library):
    wire = Wire(library, is_async=False)
    wire.respond = lambda request: library.Response(429, headers={"retry-after-ms": "1"})
    sdk = openai.OpenAI(base_url=f"{BASE}/v1", api_key="k", http_client=wire.client)
    with pytest.raises(openai.RateLimitError):
        sdk.chat.completions.create(model="m", **json.loads(LOOPING))
    assert len(wire.requests) == 3


def test_a_client_of_the_other_kind_is_refused(library):
    with pytest.raises(TurnGuardError, match="AsyncClient"):
        guard_async_client(library.Client())
    with pytest.raises(TurnGuardError, match="Client"):
        guard_client(library.AsyncClient())


@pytest.mark.parametrize(("missing", "used"), [("httpx2", "httpx"), ("httpx", "httpx2")])
def test_either_library_is_enough_and_importing_needs_neither(missing, used):
    script = f"""
import sys
sys.modules[{missing!r}] = None
from turnguard.http import guard_client
assert {used!r} not in sys.modules
print(type(guard_client()).__module__)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == used


def test_aprepare_request_awaits_a_store():
    stored = {}

    async def store(name, text):
        stored[f"s3://outputs/{name}"] = text
        return f"s3://outputs/{name}"

    body = json.loads(HONEST.replace(b"a.txt", b"a.txt\\n" * 1000))
    prepared = asyncio.run(
        aprepare_request(body, store=store, max_chars=2000, read_tool={"name": "read"})
    )
    [(path, text)] = stored.items()
    assert text == body["messages"][1]["content"]
    assert path in prepared.body["messages"][1]["content"]


def test_prepare_request_stores_a_result_once_for_each_store():
    class Bucket:
        def __init__(self):
            self.uploads = 0

        def put(self, name, text):
            self.uploads += 1
            return f"s3://outputs/{name}"

    body, buckets = json.loads(HONEST.replace(b"a.txt", b"a.txt\\n" * 1000)), [Bucket(), Bucket()]
    for bucket in buckets * 3:
        prepare_request(body, store=bucket.put, max_chars=2000)
    assert [bucket.uploads for bucket in buckets] == [1, 1]
