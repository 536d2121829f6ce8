"""How each provider spells a request, a reply and an error, and what it refuses.

Every API reads its request as Chat Completions messages, so that one test serves them all.
"""

import hashlib
import json
from dataclasses import dataclass
from uuid import uuid4


class Refused(Exception):
    """Raised by a model, or by a provider's rule, to answer with an error."""

    def __init__(self, message, status=400):
        """With a status of 200, it is the first event of a stream."""
        super().__init__(message)
        self.status = status


@dataclass
class Move:
    """A model's reply. A plain string or a list of `(name, args)` stands for one."""

    text: str = ""
    calls: list | tuple = ()
    thinking: str = "Let me see."
    cut_at: int | None = None
    """The cap is hit after this many characters of the last call's arguments."""
    hides_cut: bool = False
    """As vLLM may: only the usage shows the cut."""
    finish: str | None = None
    """Chat's finish reason, if it is not to be the true one."""


@dataclass
class Sent:
    """A move with its calls as `(id, name, JSON text)`, and its usage."""

    move: Move
    calls: list
    input_tokens: int
    output_tokens: int

    @property
    def hit_cap(self):
        return self.move.cut_at is not None and not self.move.hides_cut


def pieces(text):
    return [text[at : at + 200] for at in range(0, len(text), 200)]


class Chat:
    path = "/chat/completions"

    def __init__(self, body):
        self.body, self.messages = body, body["messages"]
        self.tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        self.forbids_calls = body.get("tool_choice") == "none"
        self.cap = body.get("max_completion_tokens", body.get("max_tokens"))

    def check(self):
        pass

    def error(self, message):
        return {"error": {"message": message, "type": "BadRequestError", "code": 400}}

    def error_event(self, message):
        return f"data: {json.dumps(self.error(message))}\n\n"

    def whole(self, sent):
        calls = [
            {"index": at, "id": id, "type": "function", "function": {"name": n, "arguments": args}}
            for at, (id, n, args) in enumerate(sent.calls)
        ]
        message = {"role": "assistant", "content": sent.move.text}
        if calls:
            message |= {"content": sent.move.text or None, "tool_calls": calls}
        reason = "length" if sent.hit_cap else "tool_calls" if calls else "stop"
        usage = {"prompt_tokens": sent.input_tokens, "completion_tokens": sent.output_tokens}
        return {
            "id": uuid4().hex,
            "object": "chat.completion",
            "created": 1,
            "model": self.body["model"],
            "choices": [
                {"index": 0, "message": message, "finish_reason": sent.move.finish or reason}
            ],
            "usage": {**usage, "total_tokens": sum(usage.values())},
        }

    def events(self, sent):
        head = self.whole(sent) | {"object": "chat.completion.chunk"}
        [choice], usage = head.pop("choices"), head.pop("usage")
        deltas = [{"role": "assistant"}, *({"content": it} for it in pieces(sent.move.text))]
        for call in choice["message"].get("tool_calls", []):
            deltas.append(
                {"tool_calls": [call | {"function": call["function"] | {"arguments": ""}}]}
            )
            for it in pieces(call["function"]["arguments"]):
                more = {"index": call["index"], "function": {"arguments": it}}
                deltas.append({"tool_calls": [more]})
        choices = [{"index": 0, "delta": it} for it in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
        chunks = [
            *({**head, "choices": [it]} for it in choices),
            {**head, "choices": [], "usage": usage},
        ]
        return [f"data: {it}\n\n" for it in [*map(json.dumps, chunks), "[DONE]"]]


class Anthropic:
    """The Messages API of a Claude whose thinking is bound to all that came before it."""

    path = "/messages"

    def __init__(self, body):
        self.body, self.cap = body, body["max_tokens"]
        self.tools = [tool["name"] for tool in body.get("tools", [])]
        self.forbids_calls = body.get("tool_choice", {}).get("type") == "none"
        self.messages = [it for message in body["messages"] for it in _as_chat(message)]

    def check(self):
        choice = self.body.get("tool_choice", {})
        budget = self.body.get("thinking", {}).get("budget_tokens")
        if budget is not None and not 1024 <= budget < self.cap:
            raise Refused("`max_tokens` must be greater than `thinking.budget_tokens`.")
        if choice.get("type") == "tool" and choice["name"] not in self.tools:
            raise Refused(f"Tool '{choice['name']}' not found in provided tools")
        if self.forbids_calls and len(choice) > 1:
            raise Refused("tool_choice.none: Extra inputs are not permitted")
        self._signature()

    def _signature(self):
        """The next thinking block's. It covers all but thinking, and names the block before it."""
        seen = hashlib.sha256(_canonical([self.body.get("system"), self.body.get("tools")]))
        previous = None
        for message in self.body["messages"]:
            for block in _blocks(message["content"]):
                if block["type"] != "thinking":
                    seen.update(_canonical([message["role"], block]))
                    continue
                own, _, before = block.get("signature", "").partition("/")
                if own != seen.hexdigest() or previous not in (None, before):
                    raise Refused(
                        "Invalid `signature` in `thinking` block. "
                        "The block is bound to a different conversation."
                    )
                previous = own
        return f"{seen.hexdigest()}/{previous}"

    def error(self, message):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def error_event(self, message):
        return _named([self.error(message)])[0]

    def whole(self, sent):
        move = sent.move
        content = [{"type": "thinking", "thinking": move.thinking, "signature": self._signature()}]
        content += [{"type": "text", "text": move.text}] if move.text else []
        for at, (id, name, args) in enumerate(sent.calls, 1):
            is_cut = move.cut_at is not None and at == len(sent.calls)
            given = {} if is_cut else json.loads(args)
            content.append({"type": "tool_use", "id": id, "name": name, "input": given})
        reason = "max_tokens" if sent.hit_cap else "tool_use" if sent.calls else "end_turn"
        return {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": self.body["model"],
            "content": content,
            "stop_reason": reason,
            "stop_sequence": None,
            "usage": {"input_tokens": sent.input_tokens, "output_tokens": sent.output_tokens},
        }

    def events(self, sent):
        whole, args = self.whole(sent), (it for _, _, it in sent.calls)
        opened = whole | {"content": [], "stop_reason": None}
        events = [{"type": "message_start", "message": opened}]
        for index, block in enumerate(whole["content"]):
            if block["type"] == "thinking":
                empty = {"thinking": "", "signature": ""}
                deltas = [("thinking_delta", "thinking", it) for it in pieces(block["thinking"])]
                deltas.append(("signature_delta", "signature", block["signature"]))
            elif block["type"] == "text":
                empty = {"text": ""}
                deltas = [("text_delta", "text", it) for it in pieces(block["text"])]
            else:
                empty = {"input": {}}
                deltas = [("input_json_delta", "partial_json", it) for it in pieces(next(args))]
            at = {"index": index}
            events.append({"type": "content_block_start", **at, "content_block": block | empty})
            for kind, key, it in deltas:
                events.append(
                    {"type": "content_block_delta", **at, "delta": {"type": kind, key: it}}
                )
            events.append({"type": "content_block_stop", **at})
        end = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        events.append({"type": "message_delta", "delta": end, "usage": whole["usage"]})
        events.append({"type": "message_stop"})
        return _named(events)


class Responses(Chat):
    path = "/responses"

    def __init__(self, body):
        self.body, self.cap, self.messages = body, body.get("max_output_tokens"), []
        self.tools = [tool["name"] for tool in body.get("tools", [])]
        self.forbids_calls = body.get("tool_choice") == "none"
        for item in body["input"]:
            if item.get("type") == "function_call":
                if self.messages[-1]["role"] != "assistant":
                    self.messages.append({"role": "assistant"})
                self.messages[-1].setdefault("tool_calls", []).append(
                    item | {"id": item["call_id"]}
                )
            elif item.get("type") == "function_call_output":
                result = {"tool_call_id": item["call_id"], "content": item["output"]}
                self.messages.append({"role": "tool", **result})
            else:
                self.messages.append({"role": "other", **item})

    def error_event(self, message):
        failed = self.whole(Sent(Move(), [], 0, 0)) | {"status": "failed"}
        failed["error"] = {"code": "context_length_exceeded", "message": message}
        return _named([{"type": "response.failed", "sequence_number": 0, "response": failed}])[0]

    def whole(self, sent):
        status = "incomplete" if sent.hit_cap else "completed"
        part = {"type": "output_text", "text": sent.move.text, "annotations": []}
        items = [{"type": "message", "role": "assistant", "content": [part]}] * bool(part["text"])
        for id, name, args in sent.calls:
            items.append({"type": "function_call", "call_id": id, "name": name, "arguments": args})
        usage = {"input_tokens": sent.input_tokens, "output_tokens": sent.output_tokens}
        return {
            "id": f"resp_{uuid4().hex}",
            "object": "response",
            "created_at": 1,
            "model": self.body["model"],
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if sent.hit_cap else None,
            "output": [{"id": uuid4().hex, "status": status, **it} for it in items],
            "usage": {
                **usage,
                "total_tokens": sum(usage.values()),
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }

    def events(self, sent):
        whole = self.whole(sent)
        events = [("created", {"response": whole | {"status": "in_progress", "output": []}})]
        for index, item in enumerate(whole["output"]):
            at = {"output_index": index, "item_id": item["id"], "content_index": 0}
            if item["type"] == "message":
                [part] = item["content"]
                events.append(("output_item.added", at | {"item": item | {"content": []}}))
                events.append(("content_part.added", at | {"part": part | {"text": ""}}))
                kind, text = "output_text.delta", part["text"]
            else:
                events.append(("output_item.added", at | {"item": item | {"arguments": ""}}))
                kind, text = "function_call_arguments.delta", item["arguments"]
            events += [(kind, at | {"delta": it, "logprobs": []}) for it in pieces(text)]
            events.append(("output_item.done", at | {"item": item}))
        events.append((whole["status"], {"response": whole}))
        return _named(
            {"type": f"response.{kind}", "sequence_number": number, **fields}
            for number, (kind, fields) in enumerate(events)
        )


class Gemini(Chat):
    path = "enerateContent"

    def __init__(self, body):
        self.body, self.cap = body, body.get("generationConfig", {}).get("maxOutputTokens")
        self.tools = [it["name"] for t in body.get("tools", []) for it in t["functionDeclarations"]]
        choice = body.get("toolConfig", {}).get("functionCallingConfig", {})
        self.forbids_calls = choice.get("mode") == "NONE"
        self.messages = []
        for content in body["contents"]:
            parts = content["parts"]
            if content["role"] == "model":
                calls = [{"id": it["functionCall"]["name"]} for it in parts if "functionCall" in it]
                self.messages.append({"role": "assistant", "content": parts, "tool_calls": calls})
                continue
            for part in parts:
                if result := part.get("functionResponse"):
                    [output] = result["response"].values()
                    message = {"role": "tool", "tool_call_id": result["name"], "content": output}
                self.messages.append(message if result else {"role": "user", "content": [part]})

    def whole(self, sent, text=None):
        calls = [{"functionCall": {"name": n, "args": json.loads(it)}} for _, n, it in sent.calls]
        parts = calls or [{"text": sent.move.text if text is None else text}]
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        end = {} if text else {"finishReason": "MAX_TOKENS" if sent.hit_cap else "STOP"}
        usage = {"promptTokenCount": sent.input_tokens, "candidatesTokenCount": sent.output_tokens}
        return {"candidates": [candidate | end], "usageMetadata": usage}

    def events(self, sent):
        chunks = [self.whole(sent, it) for it in [*pieces(sent.move.text), ""]]
        return [f"data: {json.dumps(it)}\r\n\r\n" for it in chunks]


class Converse(Chat):
    """Bedrock's, without streaming. It has no tool choice of none."""

    path = "/converse"
    forbids_calls = False

    def __init__(self, body):
        self.body, self.cap = body, body.get("inferenceConfig", {}).get("maxTokens")
        self.tools = [it["toolSpec"]["name"] for it in body.get("toolConfig", {}).get("tools", [])]
        self.messages = []
        for message in body["messages"]:
            blocks = message["content"]
            if message["role"] == "assistant":
                calls = [{"id": it["toolUse"]["toolUseId"]} for it in blocks if "toolUse" in it]
                self.messages.append({**message, "tool_calls": calls})
                continue
            for block in blocks:
                if result := block.get("toolResult"):
                    tool = {**result, "role": "tool", "tool_call_id": result["toolUseId"]}
                self.messages.append(tool if result else {"role": "user", "content": [block]})

    def check(self):
        if not self.tools and any(it["role"] == "tool" for it in self.messages):
            raise Refused("The toolConfig field must be defined when using toolUse blocks.")

    def error(self, message):
        return {"message": message}

    def whole(self, sent):
        calls = [{"toolUseId": id, "name": n, "input": json.loads(it)} for id, n, it in sent.calls]
        content = [{"toolUse": it} for it in calls] or [{"text": sent.move.text}]
        usage = {"inputTokens": sent.input_tokens, "outputTokens": sent.output_tokens}
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": "tool_use" if calls else "end_turn",
            "usage": {**usage, "totalTokens": sum(usage.values())},
            "metrics": {"latencyMs": 1},
        }


def _named(events):
    return [f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _canonical(value):
    def without_cache_marks(fields):
        return {key: it for key, it in sorted(fields) if key != "cache_control"}

    return json.dumps(json.loads(json.dumps(value), object_pairs_hook=without_cache_marks)).encode()


def _as_chat(message):
    blocks = _blocks(message["content"])
    if message["role"] == "assistant":
        calls = [it for it in blocks if it["type"] == "tool_use"]
        said = [it for it in blocks if it["type"] == "text"]
        return [{"role": "assistant", "content": said, "tool_calls": calls}]
    return [
        {"role": "tool", "tool_call_id": it["tool_use_id"], "content": it.get("content")}
        if it["type"] == "tool_result"
        else {"role": message["role"], "content": [it]}
        for it in blocks
    ]


APIS = [Chat, Anthropic, Responses, Gemini, Converse]
