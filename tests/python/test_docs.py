"""Runs the examples in the README and the reference pages: each Python block that starts with an
import. A comment after a `print` is a line that it must print."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run_example(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(page):
        text = (ROOT / page).read_text("utf-8")
        (code,) = re.findall(r"^```python\n(from .*?)^```", text, re.MULTILINE | re.DOTALL)
        exec(code, {})
        return text, code, capsys.readouterr().out.splitlines()

    return run


def test_the_readmes_loop_prints_what_the_readme_says(run_example):
    text, _, printed = run_example("README.md")
    levels = re.search("reminder levels `(.*?)`", text)[1].split()
    assert printed == [f"{level} preview" for level in levels]


@pytest.mark.parametrize("page", ["tool-results", "completion-cap"])
def test_an_example_in_the_docs(page, run_example):
    _, code, printed = run_example(f"docs/{page}.md")
    assert printed == re.findall(r"print\(.*\)  # (.*)", code)
