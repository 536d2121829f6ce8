"""A run that 0.2.0 paused after it had cleared old results goes on, and can fetch all it hid."""

import re
import shutil
import sqlite3
from contextlib import closing

import pydantic_ai
import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from provider import ANSWER, looping
from pydantic_ai.messages import ModelMessagesTypeAdapter

from . import cleared


def move_outputs(state, folder):
    for it in state["messages"]:
        it.content = it.content.replace(cleared.STORED_FOLDER, folder)


def resume_langgraph(url, folder):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.executescript((cleared.STORED / "langgraph.sql").read_text("utf-8"))
        saver = SqliteSaver(db)
        stored = saver.get_tuple(cleared.THREAD)
        move_outputs(stored.checkpoint["channel_values"], folder)
        thread = {"configurable": {**stored.config["configurable"], "checkpoint_id": None}}
        saver.put(thread, stored.checkpoint, stored.metadata, {})

        agent = cleared.langchain_agent(url, folder, saver)
        return agent.invoke(Command(resume=True), cleared.THREAD)["messages"][-1].text


def resume_pydantic_ai(url, folder):
    stored = (cleared.STORED / "pydantic-ai.json").read_text("utf-8")
    history = ModelMessagesTypeAdapter.validate_json(stored.replace(cleared.STORED_FOLDER, folder))
    *_, last = (it for it in history if it.kind == "response")
    approved = pydantic_ai.DeferredToolResults(approvals={last.tool_calls[0].tool_call_id: True})

    agent = cleared.pydantic_agent(url, folder)
    return agent.run_sync(message_history=history, deferred_tool_results=approved).output


@pytest.fixture(params=[resume_langgraph, resume_pydantic_ai])
def resume(request, server, tmp_path):
    shutil.copytree(cleared.STORED / "saved", tmp_path, dirs_exist_ok=True)
    return lambda: request.param(server.url, tmp_path.as_posix())


def test_its_loop_is_stopped_at_the_twelfth_call(resume, server):
    server.model = looping(("look", {"path": "long"}))
    assert resume() == ANSWER

    assert [it.may_call for it in server.requests] == [True] * (12 - 5) + [False]
    reminders = [it.count("<system-reminder>") for it in server.requests[0].results[-5:]]
    assert reminders == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("result", "last_line"),
    [(0, "part 1, row 80: all is well"), (cleared.READS + 1, "long, row 400: all is well")],
    ids=["a cleared result", "a stored preview"],
)
def test_the_model_can_read_what_is_hidden(result, last_line, resume, server):
    def fetches(request):
        if len(server.requests) > 1:
            return ANSWER
        path = re.search(r"output_path: (\S+)", request.results[result])[1]
        return [("read_saved_output", {"path": path, "line_offset": -1})]

    server.model = fetches
    resume()
    assert last_line in server.last.results[-1]
