"""One process of a run that is checkpointed in SQLite."""

import sys

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt
from provider import LOG, REMINDERS
from turnguard.langchain import TurnGuardMiddleware


@tool
def look(path: str, runtime: ToolRuntime):
    """Reads a log, and asks for leave before the fifth time."""
    if sum(it.type == "tool" for it in runtime.state["messages"]) == 4:
        interrupt("Again?")
    return LOG


url, folder, action = sys.argv[1:]
with SqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as saver:
    agent = create_agent(
        ChatOpenAI(model="m", base_url=url, api_key="unused"),
        [look],
        middleware=[TurnGuardMiddleware(output_dir=f"{folder}/saved", reminders=REMINDERS)],
        checkpointer=saver,
    )
    request = {"messages": [("user", "go")]} if action == "start" else Command(resume=True)
    state = agent.invoke(request, {"configurable": {"thread_id": "1"}})
print("paused" if "__interrupt__" in state else state["messages"][-1].text)
