import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize("name", ["langchain_agent", "pydantic_ai_agent", "openai_agents_agent"])
def test_the_example_ends_its_loop(name, tmp_path):
    command, env = (
        [sys.executable, EXAMPLES / f"{name}.py"],
        {**os.environ, "TMPDIR": str(tmp_path)},
    )
    *events, answer = subprocess.check_output(command, env=env, text=True).splitlines()
    assert events == [f"read_log repeated: {count}" for count in range(2, 13)]
    assert answer == "The log shows no error."
