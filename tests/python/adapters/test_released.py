"""Runs that a release left paused in mid-loop go on up the ladder, with their past unchanged."""

import shutil
import sqlite3
from contextlib import closing

import pydantic_ai
import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from provider import ANSWER, level
from pydantic_ai.messages import ModelMessagesTypeAdapter

from . import paused, waiting


def resume_langgraph(url, loop, folder):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.executescript((paused.RELEASED / f"paused/langgraph-{loop}.sql").read_text("utf-8"))
        saver = SqliteSaver(db)
        stored = saver.get_tuple(paused.THREAD)
        results = [
            it for it in stored.checkpoint["channel_values"]["messages"] if it.type == "tool"
        ]
        for it in results:
            it.content = it.content.replace(paused.STORED_FOLDER, folder)
        thread = {"configurable": {**stored.config["configurable"], "checkpoint_id": None}}
        saver.put(thread, stored.checkpoint, stored.metadata, {})

        agent = paused.langchain_agent(url, loop, folder, saver)
        state = agent.invoke(Command(resume=True), paused.THREAD)
    return [it.content for it in results], state["messages"][-1].text


def resume_pydantic_ai(url, loop, folder):
    stored = (paused.RELEASED / f"paused/pydantic-ai-{loop}.json").read_text("utf-8")
    history = ModelMessagesTypeAdapter.validate_json(stored.replace(paused.STORED_FOLDER, folder))
    results = [p.content for it in history for p in it.parts if p.part_kind == "tool-return"]
    *_, last = (it for it in history if it.kind == "response")
    approved = pydantic_ai.DeferredToolResults(approvals={last.tool_calls[-1].tool_call_id: True})

    agent = paused.pydantic_agent(url, loop, folder)
    return results, agent.run_sync(message_history=history, deferred_tool_results=approved).output


@pytest.mark.parametrize("loop", paused.LOOPS)
@pytest.mark.parametrize("resume", [resume_langgraph, resume_pydantic_ai])
def test_a_run_that_a_release_paused_gets_the_next_reminder(resume, loop, server, tmp_path):
    shutil.copy(paused.SAVED, tmp_path)
    server.model = paused.model(loop)
    stored, answer = resume(server.url, loop, tmp_path.as_posix())

    sent, width = server.last.results, len(paused.LOOPS[loop])
    steps = [sent[at : at + width] for at in range(0, len(sent), width)]
    assert [max(map(level, step)) for step in steps] == [0, 0, 1, 1, 2, 2, 2, 3]
    assert sent[: 4 * width] == stored[: 4 * width]
    assert answer == ANSWER


def test_a_thread_that_a_release_left_between_two_steps_goes_on(server, tmp_path):
    server.model = paused.model("short")
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.executescript(waiting.STORED.read_text("utf-8"))
        agent = paused.langchain_agent(server.url, "short", tmp_path, SqliteSaver(db))
        agent.invoke(None, paused.THREAD)
    assert [level(it) for it in server.last.results] == [0, 0, 1, 1]
