"""`python -m turnguard`. The command is core's, and tests/node/replay tests it in depth."""

import json
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "turnguard", "replay"]


def run(*args):
    return subprocess.run([*COMMAND, *args], capture_output=True, encoding="utf-8")


def test_it_reports_a_loop_once(tmp_path):
    tools = [{"type": "function", "function": {"name": "read"}}]
    messages = [{"role": "user", "content": "Go."}]
    log = tmp_path / "requêtes du jour.jsonl"
    with log.open("w") as file:
        for step in range(21):
            print(json.dumps({"model": "gpt-5", "tools": tools, "messages": messages}), file=file)
            call = {"id": f"c{step}", "function": {"name": "read", "arguments": "{}"}}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Empty."})

    [conversation] = json.loads(run("--json", log).stdout)["conversations"]
    [stop] = conversation["stops"]
    assert (conversation["file"], stop["lastRequest"], stop["requestsSaved"]) == (str(log), 13, 8)


def test_it_exits_with_the_status_of_the_command(tmp_path):
    assert [run(it).returncode for it in ("--help", tmp_path, "--misspelt")] == [0, 1, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_it_while_core_is_reading(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, tmp_path / "missing", "-"], **pipes) as process:
        assert b"cannot be read" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == -signal.SIGINT
