import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import turnguard

SCRIPT = Path(__file__).parents[2] / "examples/demo.py"


@pytest.fixture
def demo(tmp_path):
    def run(*args):
        env = {
            **os.environ,
            "PYTHONPATH": str(Path(turnguard.__file__).parents[1]),
            "TMPDIR": str(tmp_path),
            "TMP": str(tmp_path),
            "KIMI_MODEL_MAX_TOKENS": "7",
        }
        command = [sys.executable, SCRIPT, *args]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")

    return run


def test_it_shows_a_loop_a_failure_a_long_turn_and_a_cap(demo):
    ran = demo()
    assert ran.returncode == 0, ran.stderr
    assert re.findall(r"(?m)^  step (\d+)", ran.stdout) == ["3", "5", "8", "12"]
    assert '  step 12: stopped, with tool_choice "none"\n' in ran.stdout
    assert re.search(r"(?m)^  4001\b.*ERROR no space left on device$", ran.stdout)
    after, before = map(int, re.search(r"has (\d+) KB instead of (\d+) KB", ran.stdout).groups())
    assert after < 32 * 4 < 600 < before
    assert ran.stdout.endswith("max_tokens 65536: refused\n  max_tokens 16384: answered\n")


def test_a_file_with_a_bom_and_crlf_is_saved_as_its_text(demo, tmp_path):
    text = "日志 😀 line\r\n" * 6000
    (tmp_path / "my log.txt").write_bytes(text.encode("utf-8-sig"))
    shown = demo("my log.txt").stdout
    assert Path(re.search("output_path: (.*)", shown)[1]).read_bytes() == text.encode()


@pytest.mark.parametrize("content", ["one line", ""])
def test_a_short_file_is_sent_whole(demo, tmp_path, content):
    (tmp_path / "log").write_text(content)
    assert demo("log").stdout == f"{content}\n"


@pytest.mark.parametrize("file", ["gone.log", ".", "utf16.log"])
def test_one_line_says_why_a_file_cannot_be_read(demo, tmp_path, file):
    (tmp_path / "utf16.log").write_text("log", "utf-16")
    ran = demo(file)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert re.fullmatch(f"Cannot read {re.escape(file)} as UTF-8 text: .+\n", ran.stderr)
