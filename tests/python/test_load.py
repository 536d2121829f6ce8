"""The paging tool: how it is offered, and how it reads what a store holds."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from google.genai import types as genai
from turnguard import (
    SAVED_OUTPUT_TOOL,
    _native,
    arun_saved_output_tool,
    finalize_tool_result,
    run_saved_output_tool,
    saved_output_tool,
)

LOG = "\n".join(f"línea {n + 1}" for n in range(9_000))
NAME = f"turnguard-{'a' * 40}.txt"
both_ways = pytest.mark.parametrize(
    "run",
    [run_saved_output_tool, lambda args, **it: asyncio.run(arun_saved_output_tool(args, **it))],
    ids=["sync", "async"],
)


@both_ways
@pytest.mark.parametrize("path", ["s3://outputs/{}", "42"])
def test_a_model_that_follows_the_hint_reads_from_the_store(run, path):
    bucket = {}

    def store(name, text):
        bucket[name] = text.encode()
        return path.format(name)

    async def load(name):
        return bucket.get(name)

    done = finalize_tool_result(tool_name="t", tool_call_id="", result=LOG, store=store, load=load)
    hint = json.loads(re.search(r"read_saved_output\((\{.*?\})\)", done.result["output"])[1])
    for either in (load, bucket.get):
        page = run({"path": hint["path"], "pattern": "línea 4567$"}, load=either)
        assert page.startswith("4567\tlínea 4567\n")


@both_ways
def test_a_load_that_fails_or_hangs_gives_a_plain_answer_and_an_event(run, monkeypatch):
    released = threading.Event()
    for load, seconds, error in [
        (lambda _: {}["hunter2"], 60, "KeyError: 'hunter2'"),
        (lambda _: 7, 60, "it returned int, not text"),
        (lambda _: released.wait(), 0.05, _native.STORE_TIMED_OUT),
    ]:
        monkeypatch.setattr(_native, "STORE_SECONDS", seconds)
        events = []
        answer = run({"path": NAME}, load=load, on_event=events.append)
        assert re.match("Error: .*the store did not answer", answer)
        assert "hunter2" not in answer
        assert [(it.type, it.error) for it in events] == [("load_failed", error)]
    released.set()


CONNECT = """
import json, subprocess, sys, turnguard
def valkey(*args, text=None):
    command = [*json.loads(sys.argv[1]), "--json", *args]
    return json.loads(subprocess.run(command, input=text, capture_output=True, check=True).stdout)
options = dict(
    store=lambda name, text: valkey("-x", "set", name, text=text.encode()) and f"valkey://o/{name}",
    load=lambda name: valkey("get", name),
    on_event=lambda event: print(event.type),
)
"""
STORE = """
log = "\\n".join(f"línea {n + 1}" for n in range(9_000))
step = turnguard.TurnGuard(**options).run_step([{"name": "sh"}], lambda _: log)
print(step.results[0].result["output"])
"""
READ = """
args = {"path": sys.argv[2], "line_offset": 4567, "n_lines": 1}
print(turnguard.run_saved_output_tool(args, **options))
"""


@pytest.mark.skipif(not os.getenv("TURNGUARD_RELEASE_TESTS"), reason="run by npm run test:release")
def test_one_process_reads_from_valkey_what_another_stored_until_the_server_is_gone():
    def run(script, *args):
        command = [sys.executable, "-X", "utf8", "-c", CONNECT + script, cli, *args]
        return subprocess.run(command, capture_output=True, check=True).stdout.decode()

    program = Path(__file__).parents[1] / "servers/valkey.mjs"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", program], text=True, **pipes) as server:
        cli = server.stdout.readline()
        path = re.search("^output_path: (valkey:.*)$", run(STORE), re.MULTILINE)[1]
        assert run(READ, path).startswith("4567\tlínea 4567\n")
    assert run(READ, path).startswith("load_failed\nError: ")


def test_the_entry_for_a_format_keeps_the_providers_own_spelling():
    schema = SAVED_OUTPUT_TOOL.parameters
    [declared] = genai.Tool.model_validate(saved_output_tool("gemini")).function_declarations
    assert (declared.name, declared.parameters_json_schema) == (SAVED_OUTPUT_TOOL.name, schema)
    assert saved_output_tool("anthropic")["input_schema"] == schema
    assert "additionalProperties" in schema
