"""Runs each Python block of the manual that starts with an import, and the last release's programs,
against the stuck model. A comment after a `print` is a line that it must print."""

import json
import os
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n((?:from|import) .*?)^```", re.MULTILINE | re.DOTALL)
EXAMPLES = {
    f"{page.name}, {number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(BLOCK.findall(page.read_text("utf-8")), 1)
}
RELEASED = ROOT / "tests/released/programs"
RELEASED_EXAMPLES = {
    f"released {file.name}": file.read_text("utf-8")
    for file in sorted(RELEASED.glob("manual/*.py"))
}


@pytest.fixture(scope="module")
def stuck_model():
    command = ["node", ROOT / "tests/servers/stuck-model.mjs"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        yield json.loads(server.stdout.readline())
        server.kill()


def test_examples_are_found():
    assert len(EXAMPLES) > 2
    assert len(RELEASED_EXAMPLES) > 2


@pytest.mark.parametrize("name", EXAMPLES | RELEASED_EXAMPLES)
def test_an_example(name, stuck_model, capsys, monkeypatch, tmp_path):
    code = (EXAMPLES | RELEASED_EXAMPLES)[name]
    if sys.version_info < (3, 11) and re.search("langchain|pydantic_ai", code):
        pytest.skip("the framework needs Python 3.11")
    for variable, value in {**stuck_model, "TMPDIR": str(tmp_path)}.items():
        monkeypatch.setenv(variable, value)
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)

    exec(code, vars(module))

    printed = capsys.readouterr().out.splitlines()
    assert [it for it in re.findall(r"print\(.*\)  # (.*)", code) if it not in printed] == []


@pytest.mark.skipif(sys.version_info < (3, 11), reason="the frameworks need Python 3.11")
@pytest.mark.parametrize("file", sorted(RELEASED.glob("examples/*.py")), ids=lambda it: it.name)
def test_a_released_example_runs_to_its_end(file, stuck_model, tmp_path):
    env = {**os.environ, **stuck_model, "TMPDIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, file], env=env, encoding="utf-8")
    assert printed.endswith("answered\n" if file.stem == "demo" else "The log shows no error.\n")
