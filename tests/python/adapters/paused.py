"""Agents that loop, and pause in their fifth step. Run as a module, it stores them paused."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pydantic_ai
from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.prebuilt import ToolRuntime
from langgraph.types import interrupt
from provider import ANSWER, Server
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from turnguard.langchain import TurnGuardMiddleware
from turnguard.pydantic_ai import TurnGuardCapability

RELEASED = Path(__file__).parents[2] / "released"
[SAVED] = (RELEASED / "saved").iterdir()
STORED_FOLDER = "/tmp/outputs"
"""The `output_dir` that the stored previews name."""
THREAD = {"configurable": {"thread_id": "1"}}
STEPS = 8
LOOPS = {"short": ["short"], "long": ["long"], "parallel": ["long", "short"]}
"""The paths that each step looks at. The last is the call that pauses."""


def model(loop):
    calls = [("look", {"path": path}) for path in LOOPS[loop]]
    return lambda request: calls if len(request.results) < STEPS * len(calls) else ANSWER


def _options(folder):
    reminders = [f"level {n}, count {{count}}" for n in (1, 2, 3)]
    return {"output_dir": folder, "max_chars": 2_000, "reminders": reminders}


def _answer(path):
    return SAVED.read_text("utf-8") if path == "long" else "nothing new"


def langchain_agent(url, loop, folder, saver):
    @tool
    def look(path: str, runtime: ToolRuntime):
        """Reads a file."""
        if (
            path == LOOPS[loop][-1]
            and sum(it.type == "ai" for it in runtime.state["messages"]) == 5
        ):
            interrupt("Again?")
        return _answer(path)

    return create_agent(
        ChatOpenAI(model="m", base_url=url, api_key="unused"),
        [look],
        middleware=[TurnGuardMiddleware(**_options(folder))],
        checkpointer=saver,
    )


def pydantic_agent(url, loop, folder):
    def look(ctx: pydantic_ai.RunContext, path: str):
        """Reads a file."""
        is_fifth = sum(it.kind == "response" for it in ctx.messages) == 5
        if path == LOOPS[loop][-1] and is_fifth and not ctx.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        return _answer(path)

    return pydantic_ai.Agent(
        OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="unused")),
        tools=[look],
        output_type=[str, pydantic_ai.DeferredToolRequests],
        capabilities=[TurnGuardCapability(**_options(folder))],
    )


def _store(server, loop):
    def write(name, text):
        (RELEASED / "paused" / name).write_text(f"{text}\n", "utf-8")

    server.model = model(loop)
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        agent = langchain_agent(server.url, loop, STORED_FOLDER, SqliteSaver(db))
        agent.invoke({"messages": [("user", "go")]}, THREAD, durability="exit")
        write(f"langgraph-{loop}.sql", "\n".join(db.iterdump()))

    paused = pydantic_agent(server.url, loop, STORED_FOLDER).run_sync("go")
    write(f"pydantic-ai-{loop}.json", json.dumps(json.loads(paused.all_messages_json())))


if __name__ == "__main__":
    with Server() as running:
        for name in LOOPS:
            _store(running, name)
