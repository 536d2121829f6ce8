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


def assert_ladder(ran, body):
    assert ran.returncode == 0, ran.stderr
    levels = [0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3]
    expected = [f"reminder {level} and {body}" if level else body for level in levels]
    assert re.findall(r"(?m)^Step \d+: (.*), \d+ characters", ran.stdout) == expected
    assert re.findall(r"(?m)^Step (\d+).*; the turn stops$", ran.stdout) == ["12"]
    assert re.findall(r"(?m)^Step (\d+).*\n  \| <system-reminder>$", ran.stdout) == ["3", "5", "8"]


def test_the_sample_log_gets_reminders_the_stop_and_caps(demo):
    ran = demo()
    assert_ladder(ran, "a preview")
    assert "| output_size_lines: 5500\n" in ran.stdout
    assert re.search(r"\| output_size_bytes: 45\d{4}\n", ran.stdout)
    assert "no space left on device" in ran.stdout
    caps = re.findall(r"(?m)^  ([a-z-]+) +(no cap|\S+) +(\w+): ", ran.stdout)
    assert len(caps) == 12
    assert caps[0] == ("openai", "no cap", "unset")
    assert caps[2] == ("anthropic", "max_tokens=64000", "ceiling")
    assert caps[6] == ("openai", "max_completion_tokens=80000", "room")


def test_a_file_with_a_bom_and_crlf_is_saved_as_its_text(demo, tmp_path):
    text = "日志 😀 line\r\n" * 6000
    (tmp_path / "my log.txt").write_bytes(text.encode("utf-8-sig"))
    ran = demo("my log.txt")
    assert_ladder(ran, "a preview")
    assert "my log.txt (72000 characters)" in ran.stdout
    assert Path(re.search("output_path: (.*)", ran.stdout)[1]).read_bytes() == text.encode()


@pytest.mark.parametrize("content", ["one line", ""])
def test_a_short_file_is_sent_whole(demo, tmp_path, content):
    (tmp_path / "log").write_text(content)
    ran = demo("log")
    assert_ladder(ran, "the whole file")
    assert f"{len(content)} characters\n  | {content}\n" in ran.stdout


@pytest.mark.parametrize("file", ["gone.log", ".", "utf16.log"])
def test_one_line_says_why_a_file_cannot_be_read(demo, tmp_path, file):
    (tmp_path / "utf16.log").write_text("log", "utf-16")
    ran = demo(file)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert re.fullmatch(f"Cannot read {re.escape(file)} as UTF-8 text: .+\n", ran.stderr)
