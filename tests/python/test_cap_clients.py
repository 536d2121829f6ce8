"""CapGuard around the providers' own clients."""

import asyncio
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import openai
import pytest
from google import genai
from turnguard import CapGuard, ContextOverflowError, classify_provider_error

SERVERS = Path(__file__).parents[1] / "servers"
CASES = json.loads((SERVERS / "strict-server-cases.json").read_text("utf-8"))
CLIENT = {"api_key": "unused", "max_retries": 0}


@pytest.fixture(scope="module")
def url():
    command = ["node", SERVERS / "strict-server.mjs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().decode().strip()


def chat(model, prompt):
    return {"model": model, "messages": [{"role": "user", "content": "x" * prompt}]}


def ask_openai(url, model, prompt, params, stream):
    with openai.OpenAI(base_url=f"{url}/openai", **CLIENT) as client:
        reply = client.chat.completions.create(**chat(model, prompt), stream=stream, **params)
        if stream:
            return "".join(chunk.choices[0].delta.content for chunk in reply)
        return reply.choices[0].message.content


def ask_anthropic(url, model, prompt, params, stream):
    with anthropic.Anthropic(base_url=f"{url}/anthropic", **CLIENT) as client:
        if not stream:
            return client.messages.create(**chat(model, prompt), **params).content[0].text
        with client.messages.stream(**chat(model, prompt), **params) as events:
            return "".join(events.text_stream)


def ask_google(url, model, prompt, params, stream):
    options = {"base_url": f"{url}/google"}
    request = {"model": model, "contents": "x" * prompt, "config": params}
    with genai.Client(vertexai=False, api_key="unused", http_options=options) as client:
        if stream:
            return "".join(chunk.text for chunk in client.models.generate_content_stream(**request))
        return client.models.generate_content(**request).text


ASK = {"openai": ask_openai, "anthropic": ask_anthropic, "google-genai": ask_google}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("case", CASES, ids="{provider}-{model}-{cap}-{prompt}".format_map)
def test_recovers(url, case, stream):
    sent = []

    def send(params):
        sent.append(params)
        return ASK[case["provider"]](url, case["model"], case["prompt"], params, stream)

    guard = CapGuard(provider=case["provider"], max_completion_tokens=case["cap"])
    try:
        outcome = guard.send({}, send)
    except (openai.RateLimitError, anthropic.RateLimitError):
        outcome = "rethrown"
    except ContextOverflowError as overflow:
        cause = classify_provider_error(overflow.__cause__)
        outcome = "overflow" if (overflow.window, cause.action) == (10_000, "compact") else overflow
    assert (len(sent), outcome) == (case["requests"], case["outcome"])


PROMPTS = range(3000, 5000, 100)
ROOMS = [str(10_000 - prompt) for prompt in PROMPTS]


def test_threads_share_a_lesson_and_keep_their_own_rooms(url):
    guard = CapGuard(provider="openai", max_completion_tokens=8000)

    def ask(prompt):
        return guard.send({}, lambda params: ask_openai(url, "vllm-0.9", prompt, params, False))

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(ask, PROMPTS)) == ROOMS
    assert guard.begin({"used_context_tokens": 9000}).tokens == 1000


def test_tasks_keep_their_own_rooms(url):
    guard = CapGuard(provider="anthropic", max_completion_tokens=8000)

    async def ask(client, prompt):
        request = chat("claude-window", prompt)
        reply = await guard.asend({}, lambda params: client.messages.create(**request, **params))
        return reply.content[0].text

    async def ask_all():
        async with anthropic.AsyncAnthropic(base_url=f"{url}/anthropic", **CLIENT) as client:
            return await asyncio.gather(*(ask(client, prompt) for prompt in PROMPTS))

    assert asyncio.run(ask_all()) == ROOMS
