"""Outputs that only Python has: models, objects, arrays, and keys that JSON lacks."""

import collections
import dataclasses
import datetime
import json
import types
from pathlib import Path

import numpy as np
import pytest
from mcp.types import CallToolResult, ImageContent, ResourceLink, TextContent
from turnguard import TurnGuard, finalize_tool_result

LOG = "naïve line\n" * 6_000
IMAGE = ImageContent.model_validate({"type": "image", "data": "iVBO" * 30_000, "mimeType": "a/b"})
DAY = datetime.date(2031, 1, 2)


def shown(output, **options):
    call = {"id": "c", "name": "tool", "args": {}}
    return TurnGuard(**options).run_step([call], lambda _: output).results[0]


def saved_text(output, folder):
    return Path(shown(output, output_dir=folder, max_chars=1).saved.path).read_bytes().decode()


def is_repeat(first, second, args=("a", "a")):
    guard = TurnGuard(thresholds={"remind": [2, 5, 8]})
    guard.run_step([{"id": "", "name": "t", "args": [args[0]]}], lambda _: first)
    step = guard.run_step([{"id": "", "name": "t", "args": [args[1]]}], lambda _: second)
    return step.results[0].reminder is not None


def mcp_result(*content, **fields):
    return CallToolResult.model_validate({"content": list(content), **fields})


def test_an_mcp_model_keeps_its_class_and_its_image(tmp_path):
    given = mcp_result(TextContent(type="text", text=LOG), IMAGE, structuredContent={"a": 1})
    before = given.model_dump()
    done = finalize_tool_result(tool_name="t", tool_call_id="", result=given, output_dir=tmp_path)
    text, image = done.result["output"].content
    assert done.saved.path in text.text
    assert image is IMAGE
    assert done.result["output"].model_dump(by_alias=True)["structuredContent"] is None
    assert Path(done.saved.path).read_bytes().decode().endswith(': {"a":1}')
    assert given.model_dump() == before


def test_a_reminder_in_an_mcp_model_is_one_of_its_parts():
    request = {"tool_name": "t", "tool_call_id": "", "result": mcp_result(IMAGE)}
    done = finalize_tool_result(**request, repeat_count=3)
    reminder = TextContent(type="text", text=done.reminder.text + "\n\n")
    assert done.result["output"].content == [reminder, IMAGE]


def test_numbers_that_only_python_has_are_saved_whole_beside_an_image(tmp_path):
    data = {"id": 10**30 + 1, "mean": float("nan")}
    given = {"content": [{"type": "text", "text": LOG}, IMAGE], "structuredContent": data}
    done = shown(given, output_dir=tmp_path)
    assert done.result["output"]["content"][1] is IMAGE
    saved = Path(done.saved.path).read_bytes().decode()
    assert saved == f'{LOG}structuredContent: {{"id":"{10**30 + 1}","mean":"NaN"}}'


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    content: tuple


class Plain:
    def __init__(self, content):
        self.content = content
        self._token = "secret"


@pytest.mark.parametrize("kind", [Frozen, Plain, types.SimpleNamespace])
def test_a_result_may_be_any_object(kind, tmp_path):
    given = kind(content=(types.SimpleNamespace(type="text", text=LOG), IMAGE))
    done = shown(given, output_dir=tmp_path)
    assert type(done.result["output"]) is kind
    assert done.saved.path in done.result["output"].content[0].text
    assert (done.saved.chars, given.content[0].text) == (len(LOG), LOG)


def test_a_failure_is_flagged_in_either_spelling():
    part = TextContent(type="text", text="nope")
    for failure in ({"output": "nope", "isError": True}, mcp_result(part, isError=True)):
        assert is_repeat(failure, failure, ("north", "south"))
    assert not is_repeat(mcp_result(part), mcp_result(part), ("north", "south"))


def test_another_link_is_news():
    a, b = (mcp_result(ResourceLink(type="resource_link", name="n", uri=f"x://{n}")) for n in "ab")
    assert (is_repeat(a, a), is_repeat(a, b)) == (True, False)


@pytest.mark.parametrize(
    ("output", "data"),
    [
        (np.arange(5_000), list(range(5_000))),
        ({"n": np.int64(1), "grid": np.zeros((40, 40), int)}, {"n": 1, "grid": [[0] * 40] * 40}),
        ({DAY: np.arange(2_000)}, {"2031-01-02": list(range(2_000))}),
        ({DAY: 1, "2031-01-02": 2}, [["2031-01-02", 1], ["2031-01-02", 2]]),
        ({(1, 2): {np.int64(3): None}}, {"[1,2]": {"3": None}}),
        ({"stdout": bytearray(b"caf\xe9")}, {"stdout": "caf\\xe9"}),
        (collections.deque("ab"), ["a", "b"]),
        (Plain(7), {"content": 7}),
    ],
)
def test_data_is_saved_whole(output, data, tmp_path):
    assert json.loads(saved_text(output, tmp_path)) == data


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_of_any_kind_are_their_text(kind, tmp_path):
    assert saved_text(kind(LOG.encode()), tmp_path) == LOG


def test_a_dict_with_no_output_and_fields_of_its_own_is_the_output():
    job, failed = {"status": "running", "output": None}, {"output": None, "is_error": True}
    assert shown(job).result["output"] is job
    assert shown(failed).result is failed
