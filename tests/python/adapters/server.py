"""A loopback Chat Completions server. Its model is a function of the request."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

ANSWER = "Here is what I found."
MARKER = "the needle"
LOG = "".join(f"line {n} {MARKER if n == 4000 else 'of hay'}\n" for n in range(1, 8001))


class Refused(Exception):
    """Raised by a model to answer with a 400."""


class Request:
    def __init__(self, body):
        self.body = body
        self.messages = body["messages"]
        self.tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        self.cap = body.get("max_completion_tokens", body.get("max_tokens"))
        self.cap_fields = {key: it for key, it in body.items() if key.startswith("max_") and it}
        said = [(at, text(it)) for at, it in enumerate(self.messages) if it["role"] == "user"]
        start, self.prompt = [it for it in said if not level(it[1])][-1]
        self.results = [text(it) for it in self.messages[start:] if it["role"] == "tool"]
        """Those of this turn."""


def text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(it.get("text", "") for it in content)


def level(result):
    """The level of the reminder in a text, or 0. Tests set `reminders` to `REMINDERS`."""
    found = re.search(r"<system-reminder>(?:\s|\\n)*level (\d)", result)
    return int(found[1]) if found else 0


REMINDERS = [f"level {n}, count {{count}}" for n in (1, 2, 3)]
LADDER = [0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3]


def levels(request):
    return [level(result) for result in request.results]


def looping(*calls):
    """A model that makes the same calls for as long as it has tools."""
    calls = list(calls) or [("look", {"path": "a"})]
    return lambda request: calls if calls[0][0] in request.tools else ANSWER


def once(*calls):
    """A model that makes one step of calls, and answers."""
    return lambda request: ANSWER if request.results else list(calls)


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model = looping()
        self.requests = []
        self.prompt_tokens = 10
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
        request = Request(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.server.requests.append(request)
        try:
            _check_calls_are_answered(request.messages)
            reply = self.server.model(request)
        except Refused as refusal:
            error = {"message": str(refusal), "type": "BadRequestError", "code": 400}
            return self._send(400, "application/json", json.dumps({"error": error}))
        message, reason = _message(reply, self.server.call_id)
        used = self.server.prompt_tokens
        usage = {"prompt_tokens": used, "completion_tokens": 5, "total_tokens": used + 5}
        head = {"id": uuid4().hex, "created": 1, "model": request.body["model"]}
        if not request.body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reason}
            whole = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
            return self._send(200, "application/json", json.dumps(whole))
        head["object"] = "chat.completion.chunk"
        chunks = [
            {**head, "choices": [{"index": 0, "delta": message}]},
            {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
            {**head, "choices": [], "usage": usage},
        ]
        events = "".join(f"data: {it}\n\n" for it in [*map(json.dumps, chunks), "[DONE]"])
        self._send(200, "text/event-stream", events)

    def _send(self, status, kind, body):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())


def _message(reply, call_id):
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}, "stop"
    calls = [
        {
            "index": index,
            "id": call_id(index),
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(args)},
        }
        for index, (name, args) in enumerate(reply)
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"


def _check_calls_are_answered(messages):
    """As real servers do: right after a message's calls comes one result for each."""
    for at, message in enumerate(messages):
        ids = [call["id"] for call in message.get("tool_calls") or []]
        answered = [it.get("tool_call_id", "") for it in messages[at + 1 : at + 1 + len(ids)]]
        if sorted(answered) != sorted(ids):
            raise Refused(f"calls {ids} are followed by results for {answered}")
