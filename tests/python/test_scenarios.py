"""The table in tests/scenarios, through each of Python's ways in."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import openai
import pytest
from turnguard import STOPPED_TEXT, TurnGuard, run_saved_output_tool, saved_output_tool
from turnguard.http import guard_client

# Set before the frameworks are imported.
os.environ.update(
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
)

TABLE = Path(__file__).parents[1] / "scenarios/table.mjs"
TOOLS = [{"type": "function", "function": {"name": "look"}}, saved_output_tool("chat")]
PROMPT = {"role": "user", "content": "Go."}


@contextmanager
def serving():
    with subprocess.Popen(["node", TABLE], stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().strip()) as client:
                yield client
        finally:
            server.kill()


with serving() as _table:
    SCENARIOS = _table.get("/").json()


@pytest.fixture(scope="module")
def table():
    with serving() as client:
        yield client


def chat_history(run):
    if not run.lost:
        return [PROMPT]
    function = {"name": run.lost["name"], "arguments": run.lost["args"]}
    call = {"id": run.lost["id"], "type": "function", "function": function}
    return [PROMPT, {"role": "assistant", "content": "", "tool_calls": [call]}, PROMPT]


def loop(run, run_calls, http_client=None, may_call=lambda: True):
    """A hand-written loop. `run_calls` gives the outputs of a step's calls."""
    sdk = openai.OpenAI(base_url=run.url, api_key="k", http_client=http_client)
    messages = chat_history(run)
    while True:
        choice = openai.omit if may_call() else "none"
        [reply] = sdk.chat.completions.create(
            model="m", tools=TOOLS, messages=messages, tool_choice=choice
        ).choices
        if not reply.message.tool_calls:
            return reply.message.content
        calls = [
            {"id": it.id, "name": it.function.name, "args": it.function.arguments}
            for it in reply.message.tool_calls
        ]
        messages.append(reply.message)
        for call, output in zip(calls, run_calls(calls), strict=True):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})


def turn_guard(run):
    options = {**run.options, "output_dir": run.folder, "read_tool": {"name": "read_saved_output"}}
    guard = TurnGuard(**options)

    def execute(call):
        args = json.loads(call["args"])
        return (
            run.look(**args) if call["name"] == "look" else run_saved_output_tool(args, **options)
        )

    def run_calls(calls):
        return [it.result["output"] for it in guard.run_step(calls, execute).results]

    return loop(run, run_calls, may_call=lambda: not guard.stopped)


def http(run):
    def execute(call):
        return run.look(**json.loads(call["args"])) if call["name"] == "look" else "Not found."

    return loop(run, lambda calls: map(execute, calls), guard_client(**run.options))


def langchain(run):
    from adapters.drivers import chat_openai
    from langchain.agents import create_agent
    from turnguard.langchain import TurnGuardMiddleware

    middleware = [TurnGuardMiddleware(**run.options)]
    agent = create_agent(chat_openai(run.url), [run.look], middleware=middleware)
    return agent.invoke({"messages": chat_history(run)})["messages"][-1].text


def pydantic_ai(run):
    from adapters.drivers import pydantic_model
    from pydantic_ai import Agent, ModelRequest, ModelResponse, ToolCallPart
    from turnguard.pydantic_ai import TurnGuardCapability

    history = None
    if run.lost:
        prompt = ModelRequest.user_text_prompt("Go.")
        call = ToolCallPart(run.lost["name"], run.lost["args"], run.lost["id"])
        history = [prompt, ModelResponse([call]), prompt]
    capabilities = [TurnGuardCapability(**run.options)]
    agent = Agent(pydantic_model(run.url), tools=[run.look], capabilities=capabilities)
    return asyncio.run(agent.run("Go.", message_history=history)).output


def openai_agents(run):
    from adapters.drivers import agents_model
    from agents import Agent, Runner, function_tool
    from turnguard.openai_agents import with_turn_guard

    history = [PROMPT]
    if run.lost:
        call = {"call_id": run.lost["id"], "name": run.lost["name"], "arguments": run.lost["args"]}
        history += [{"type": "function_call", **call}, PROMPT]
    agent = Agent(name="tester", model=agents_model(run.url), tools=[function_tool(run.look)])
    guarded = with_turn_guard(agent, **run.options)
    return asyncio.run(Runner.run(guarded, history, max_turns=50)).final_output


# LangChain and Pydantic AI need Python 3.11.
ADAPTERS = [langchain, pydantic_ai, openai_agents] if sys.version_info >= (3, 11) else []
RUNS = [
    pytest.param(way, name, id=f"{way.__name__}-{name}")
    for way in [turn_guard, http, *ADAPTERS]
    for name, scenario in SCENARIOS.items()
    if way is not turn_guard or not scenario.get("needsRequest")
    # These frameworks fail on a lone surrogate by themselves.
    if way not in ADAPTERS or "surrogate" not in name
]


@pytest.mark.parametrize(("way", "name"), RUNS)
def test_a_scenario(way, name, table, tmp_path):
    scenario, route = SCENARIOS[name], f"/{name}/{way.__name__}"

    def look(path: str) -> str:
        """Reads a file."""
        return table.post(f"{route}/look", content=json.dumps({"path": path})).json()

    run = SimpleNamespace(
        url=f"{table.base_url}{route}/v1",
        look=look,
        options={"max_steps": scenario.get("options", {}).get("maxSteps")},
        lost=scenario.get("lostCall"),
        folder=tmp_path,
    )
    text = way(run).replace(STOPPED_TEXT, "STOPPED_TEXT")
    assert {"text": text, **table.get(f"{route}/counts").json()} == scenario["expect"]
