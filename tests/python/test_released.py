"""What users stored with a release opens whole. The data is in tests/released."""

import json
import shutil
from pathlib import Path

import pytest
from golden_ops import snake
from turnguard import TurnGuard, finalize_tool_result, read_saved_output

RELEASED = Path(__file__).parents[1] / "released"
TURNS = {
    f"{file.stem}: {turn['name']}": turn
    for file in sorted(RELEASED.glob("snapshots-*.json"))
    for turn in json.loads(file.read_text("utf-8"))
}
SPELLINGS = {
    "as it was written": lambda snapshot: snapshot,
    "reordered and indented": lambda it: json.dumps(json.loads(it), sort_keys=True, indent=2),
}


def snake_keys(fields):
    return {snake(key): value for key, value in fields.items()}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("turn", TURNS.values(), ids=TURNS)
def test_a_released_snapshot_goes_on(turn, spelling):
    tools = {name: snake_keys(it) for name, it in turn["options"].get("tools", {}).items()}
    guard = TurnGuard.restore(
        SPELLINGS[spelling](turn["snapshot"]), **turn["options"] | {"tools": tools}
    )
    got = {"stopped": guard.stopped, "level": 0}
    call = dict(turn["next"])
    result = snake_keys(call.pop("result"))
    step = guard.run_step([call], lambda _: result)
    if it := step.results[0].reminder:
        got.update(level=it.level, count=it.count, pattern=it.pattern)
    assert {**got, "stopTurn": step.stop_turn} == turn["expect"]


def test_a_file_that_a_release_saved_is_read_and_the_same_text_gets_its_name(tmp_path):
    [stored] = (RELEASED / "saved").iterdir()
    file = Path(shutil.copy(stored, tmp_path))
    page = read_saved_output(path=str(file), output_dir=tmp_path, line_offset=-1)
    assert page.startswith("200\tline 200 é😀\n")

    text = file.read_text("utf-8")
    done = finalize_tool_result(
        tool_name="Bash", tool_call_id="c", result=text, max_chars=1_000, output_dir=tmp_path
    )
    assert done.saved.path == str(file)
