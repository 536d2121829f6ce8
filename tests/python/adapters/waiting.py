"""Run as a module, it stores a LangGraph thread that waits after its second step."""

import sqlite3
from contextlib import closing

from langgraph.checkpoint.sqlite import SqliteSaver
from provider import Server

from . import paused

STORED = paused.RELEASED / "waiting/langgraph.sql"

if __name__ == "__main__":
    with Server() as server, closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        server.model = paused.model("short")
        agent = paused.langchain_agent(server.url, "short", paused.STORED_FOLDER, SqliteSaver(db))
        for given in [{"messages": [("user", "go")]}, None]:
            agent.invoke(given, paused.THREAD, interrupt_after=["tools"], durability="exit")
        STORED.write_text("\n".join(db.iterdump()) + "\n", "utf-8")
