"""Agents that read until old results are cleared, fetch one back, loop, and pause in the loop's
fifth step. Run as a module, it stores them paused, with the files that they saved."""

import re
import shutil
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
from provider import Server
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from turnguard.langchain import TurnGuardMiddleware
from turnguard.pydantic_ai import TurnGuardCapability

STORED = Path(__file__).parents[2] / "released/cleared"
STORED_FOLDER = "/tmp/outputs"
"""The `output_dir` that the stored previews name."""
THREAD = {"configurable": {"thread_id": "1"}}
OPTIONS = {"max_chars": 3_000, "max_context_tokens": 12_000}
READS = 14
PAUSED_STEP = READS + 1 + 5


def text_at(path):
    rows = 400 if path == "long" else 80
    return "".join(f"{path}, row {n}: all is well\n" for n in range(1, rows + 1))


def langchain_agent(url, folder, saver):
    @tool
    def look(path: str, runtime: ToolRuntime):
        """Reads a file."""
        if sum(it.type == "ai" for it in runtime.state["messages"]) == PAUSED_STEP:
            interrupt("Again?")
        return text_at(path)

    return create_agent(
        ChatOpenAI(model="m", base_url=url, api_key="unused"),
        [look],
        middleware=[TurnGuardMiddleware(output_dir=folder, **OPTIONS)],
        checkpointer=saver,
    )


def pydantic_agent(url, folder):
    def look(ctx: pydantic_ai.RunContext, path: str):
        """Reads a file."""
        steps = sum(it.kind == "response" for it in ctx.messages)
        if steps == PAUSED_STEP and not ctx.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        return text_at(path)

    return pydantic_ai.Agent(
        OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="unused")),
        tools=[look],
        output_type=[str, pydantic_ai.DeferredToolRequests],
        capabilities=[TurnGuardCapability(output_dir=folder, **OPTIONS)],
    )


def _model():
    steps = iter(range(1, PAUSED_STEP + 1))

    def move(request):
        if (step := next(steps)) != READS + 1:
            return [("look", {"path": f"part {step}" if step <= READS else "long"})]
        pointer = re.search(rf"{STORED_FOLDER}/turnguard-\w+\.txt", request.results[0])
        return [("read_saved_output", {"path": pointer[0]})]

    return move


def _store(server):
    STORED.mkdir()
    server.model = _model()
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        agent = langchain_agent(server.url, STORED_FOLDER, SqliteSaver(db))
        agent.invoke({"messages": [("user", "go")]}, THREAD, durability="exit")
        (STORED / "langgraph.sql").write_text("\n".join([*db.iterdump(), ""]), "utf-8")

    server.model = _model()
    history = pydantic_agent(server.url, STORED_FOLDER).run_sync("go").all_messages_json()
    (STORED / "pydantic-ai.json").write_bytes(history + b"\n")
    shutil.copytree(STORED_FOLDER, STORED / "saved", ignore=shutil.ignore_patterns(".*"))


if __name__ == "__main__":
    with Server() as running:
        _store(running)
