"""A loopback server for the APIs in `apis.py`. Its model is a function of the request."""

import json
import re
import select
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from uuid import uuid4

from .apis import APIS, Sent
from .apis import Move as Move
from .apis import Refused as Refused

ANSWER = "Here is what I found."
MARKER = "the needle"
RUNAWAY = "Let me check the log once more. " * 2000
LOG = "".join(f"line {n} {MARKER if n == 4000 else 'of hay'}\n" for n in range(1, 8001))


class Request:
    def __init__(self, api):
        body = self.body = api.body
        self.messages, self.tools = api.messages, api.tools
        self.may_call = bool(api.tools) and not api.forbids_calls
        self.refusal = None
        self.hung_up = threading.Event()
        self.cap = api.cap
        self.cap_fields = {key: it for key, it in body.items() if key.startswith("max_") and it}
        said = [(at, text(it)) for at, it in enumerate(self.messages) if it["role"] == "user"]
        start, self.prompt = [(0, ""), *(it for it in said if not is_note(it[1]))][-1]
        self.results = [text(it) for it in self.messages[start:] if it["role"] == "tool"]
        """Those of this turn."""
        self.was_refused = any("was not run" in it for it in self.results[-1:])


def text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(it.get("text", "") for it in content)


def level(result):
    """The level of the reminder in a text, or 0. Tests set `reminders` to `REMINDERS`."""
    found = re.search(r"<system-reminder>(?:\s|\\n)*level (\d)", result)
    return int(found[1]) if found else 0


def is_note(said):
    return level(said) or "cleared to make room" in said


REMINDERS = [f"level {n}, count {{count}}" for n in (1, 2, 3)]
LADDER = [0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3]


def levels(request):
    return [level(result) for result in request.results]


def looping(*calls):
    """A model that makes the same calls for as long as it may."""
    calls = list(calls) or [("look", {"path": "a"})]
    return lambda request: calls if request.may_call and calls[0][0] in request.tools else ANSWER


def until_refused(*calls):
    """The same, for a request that can't forbid calls."""
    return lambda request: ANSWER if request.was_refused else looping(*calls)(request)


def once(*calls):
    """A model that makes one step of calls, and answers."""
    return lambda request: ANSWER if request.results else list(calls)


def reads_on(steps):
    """A model that makes honest reads of different paths, whatever has been cleared."""
    paths = iter(range(steps))
    return lambda _: next(([("look", {"path": f"part {it}"})] for it in paths), ANSWER)


def text_at(path):
    return "\n".join(f"{path}, row {n}: all is well" for n in range(300))


def assert_append_only(requests):
    for before, request in pairwise(requests):
        assert (request.refusal, request.tools) == (None, before.tools)
        assert request.messages[: len(before.messages)] == before.messages


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model = looping()
        self.requests = []
        self.prompt_tokens = 10
        self.rests_at = None
        """A stream waits before this event, for the client to hang up."""
        self.call_id = lambda index: f"call_{uuid4().hex}"

    @property
    def last(self):
        return self.requests[-1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api = next(it for it in APIS if it.path in self.path)(body)
        request = Request(api)
        self.server.requests.append(request)
        try:
            _check_calls_are_answered(request.messages)
            api.check()
            sent = self._sent(self.server.model(request), request)
        except Refused as refusal:
            request.refusal = str(refusal)
            if refusal.status == 200:
                return self._send(200, "text/event-stream", api.error_event(str(refusal)))
            error = json.dumps(api.error(str(refusal)))
            return self._send(refusal.status, "application/json", error)
        if not (body.get("stream") or "alt=sse" in self.path):
            return self._send(200, "application/json", json.dumps(api.whole(sent)))
        events = api.events(sent)
        at = self.server.rests_at or len(events)
        self._send(200, "text/event-stream", "".join(events[:at]), rest := "".join(events[at:]))
        if rest and select.select([self.connection], [], [], 20)[0]:
            request.hung_up.set()
        elif rest:
            self.wfile.write(rest.encode())

    def _sent(self, move, request):
        if not isinstance(move, Move):
            move = Move(move) if isinstance(move, str) else Move(calls=move)
        calls = [
            (self.server.call_id(index), name, json.dumps(args))
            for index, (name, args) in enumerate(move.calls)
        ]
        if calls:
            calls[-1] = (*calls[-1][:2], calls[-1][2][: move.cut_at])
        used = self.server.prompt_tokens
        output = 5 if move.cut_at is None else request.cap or 5
        return Sent(move, calls, used(request) if callable(used) else used, output)

    def _send(self, status, kind, body, rest=""):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len((body + rest).encode())))
        self.end_headers()
        self.wfile.write(body.encode())


def _check_calls_are_answered(messages):
    """As real servers do: right after a message's calls comes one result for each."""
    for at, message in enumerate(messages):
        ids = [call["id"] for call in message.get("tool_calls") or []]
        answered = [it.get("tool_call_id", "") for it in messages[at + 1 : at + 1 + len(ids)]]
        if sorted(answered) != sorted(ids):
            raise Refused(f"calls {ids} are followed by results for {answered}")
