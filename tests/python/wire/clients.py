"""A hand-written agent loop over each provider's real SDK."""

import json
from dataclasses import dataclass

import anthropic
import openai
from google import genai
from openai.lib.streaming.chat import ChatCompletionStreamState

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


@dataclass
class Reply:
    text: str
    call: tuple | None
    """Its id and its arguments."""
    hit_cap: bool
    messages: list


class Chat:
    def __init__(self, url, http_client=None, stream=False, cap=None):
        self.url, self.http_client, self.stream, self.cap = url, http_client, stream, cap

    def run_turn(self, tool=lambda path: "empty", history=None):
        """Runs one user turn, which it adds to `history`, and returns the last reply."""
        history = [] if history is None else history
        history.append(self.said("Why did it fail?"))
        for _ in range(100):
            reply = self.ask(history)
            history += reply.messages
            if not reply.call or reply.hit_cap:
                return reply
            history.append(self.result(reply.call[0], tool(reply.call[1]["path"])))
        raise AssertionError("nothing stopped the loop")

    def said(self, text):
        return {"role": "user", "content": text}

    def result(self, call_id, output):
        return {"role": "tool", "tool_call_id": call_id, "content": output}

    def sdk(self):
        return openai.OpenAI(base_url=self.url, api_key="k", http_client=self.http_client)

    def ask(self, history):
        tools = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
        body = {"model": "gpt-4o", "messages": history, "tools": tools, "max_tokens": self.cap}
        if self.stream:
            state = ChatCompletionStreamState()
            for chunk in self.sdk().chat.completions.create(**body, stream=True):
                state.handle_chunk(chunk)
            [choice] = state.current_completion_snapshot.choices
        else:
            [choice] = self.sdk().chat.completions.create(**body).choices
        calls = [
            (it.id, json.loads(it.function.arguments)) for it in choice.message.tool_calls or []
        ]
        hit_cap = choice.finish_reason == "length"
        return Reply(choice.message.content, next(iter(calls), None), hit_cap, [choice.message])


class Responses(Chat):
    def result(self, call_id, output):
        return {"type": "function_call_output", "call_id": call_id, "output": output}

    def ask(self, history):
        response = self.sdk().responses.create(
            model="gpt-4o",
            input=history,
            tools=[{"type": "function", "name": "look", "parameters": SCHEMA}],
            max_output_tokens=self.cap,
            stream=self.stream,
        )
        response = list(response)[-1].response if self.stream else response
        last = response.output[-1]
        call = (last.call_id, json.loads(last.arguments)) if last.type == "function_call" else None
        return Reply(response.output_text, call, response.status == "incomplete", response.output)


class Anthropic(Chat):
    def result(self, call_id, output):
        return self.said([{"type": "tool_result", "tool_use_id": call_id, "content": output}])

    def ask(self, history):
        url, tools = self.url.removesuffix("/v1"), [{"name": "look", "input_schema": SCHEMA}]
        sdk = anthropic.Anthropic(
            base_url=url, api_key="k", http_client=self.http_client, timeout=60
        )
        body = {"model": "claude-opus-5-5", "messages": history, "tools": tools}
        if self.stream:
            with sdk.messages.stream(**body, max_tokens=self.cap or 8000) as stream:
                message = stream.get_final_message()
        else:
            message = sdk.messages.create(**body, max_tokens=self.cap or 8000)
        last = message.content[-1]
        text, call = ("", (last.id, last.input)) if last.type == "tool_use" else (last.text, None)
        kept = [{"role": "assistant", "content": message.content}]
        return Reply(text, call, message.stop_reason == "max_tokens", kept)


class Gemini(Chat):
    def said(self, text):
        return genai.types.UserContent(text)

    def result(self, _, output):
        return self.said(
            genai.types.Part.from_function_response(name="look", response={"output": output})
        )

    def body(self, history):
        tools = [{"function_declarations": [{"name": "look", "parameters_json_schema": SCHEMA}]}]
        config = {"tools": tools, "max_output_tokens": self.cap}
        return {"model": "gemini-3-pro", "contents": history, "config": config}

    def ask(self, history):
        options = {"base_url": self.url, "httpx_client": self.http_client}
        sdk, body = (
            genai.Client(api_key="k", vertexai=False, http_options=options),
            self.body(history),
        )
        send = sdk.models.generate_content_stream if self.stream else sdk.models.generate_content
        candidates = [it.candidates[0] for it in (send(**body) if self.stream else [send(**body)])]
        parts = [part for it in candidates for part in it.content.parts]
        call = parts[0].function_call and (None, parts[0].function_call.args)
        hit_cap = candidates[-1].finish_reason == "MAX_TOKENS"
        text = "".join(it.text or "" for it in parts)
        return Reply(text, call, hit_cap, [genai.types.ModelContent(parts)])


CLIENTS = [Chat, Responses, Anthropic, Gemini]
