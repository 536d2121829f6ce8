"""Runs tests/golden."""

import importlib
import json
import os
import pkgutil
from pathlib import Path

import golden_ops
import pytest
from golden_ops import only, snake
from turnguard import TurnGuardError

OPS = {}
for module in pkgutil.iter_modules(golden_ops.__path__):
    OPS.update(importlib.import_module(f"golden_ops.{module.name}").OPS)


def load_cases():
    files = sorted((Path(__file__).parents[1] / "golden").glob("*.json"))
    assert files
    for file in files:
        suite = only(json.loads(file.read_text("utf-8")), "about", "op", "cases")
        assert suite["cases"], file.name
        for case in suite["cases"]:
            yield pytest.param(OPS[suite["op"]], case, id=f"{file.stem}: {case['name']}")


def expand(value, folder):
    if isinstance(value, str):
        prefix = f"{folder}{os.sep}"
        return value.replace("<dir>", prefix).replace("<jsondir>", prefix.replace("\\", "\\\\"))
    if isinstance(value, list):
        return [expand(item, folder) for item in value]
    if not isinstance(value, dict):
        return value
    if "$repeat" in value:
        return expand(value["$repeat"][0], folder) * value["$repeat"][1]
    if "$join" in value:
        return "".join(expand(value["$join"], folder))
    return {key: expand(member, folder) for key, member in value.items()}


@pytest.mark.parametrize(("op", "written"), list(load_cases()))
def test_golden(op, written, tmp_path):
    case = only(expand(written, tmp_path), "name", "input", "expect", "error")
    if "error" not in case:
        assert op(case["input"], tmp_path) == case["expect"]
        return
    error = only(case["error"], "code", "message")
    with pytest.raises(TurnGuardError) as raised:
        op(case["input"], tmp_path)
    assert (raised.value.code, str(raised.value)) == (error["code"], snake(error["message"]))
