"""Saved output on a real disk."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcp.types import ImageContent, TextContent
from turnguard import (
    SAVED_OUTPUT_TOOL,
    TurnGuard,
    afinalize_tool_result,
    finalize_tool_result,
    read_saved_output,
)

unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix files")
READ_TOOL = SAVED_OUTPUT_TOOL.read_tool
LOG = "\n".join(f"line {n} {'MARKER' * (n == 5450)}".ljust(80) for n in range(1, 5501))


def text(seed, chars=60_000):
    return str(seed).ljust(chars, ".")


def save(folder, result, **more):
    request = {"tool_name": "sh", "tool_call_id": "c", "output_dir": folder, **more}
    return finalize_tool_result(result=result, **request)


def contents(done):
    return Path(done.saved.path).read_bytes().decode()


def suggested(answer):
    """The calls that the `next_step` line of `answer` suggests."""
    hint = re.search("^next_step: .*", answer, re.MULTILINE)[0]
    return [json.loads(args) for args in re.findall(r"read_saved_output\((\{.*?\})\)", hint)]


def assert_unsaved(output, save_error, why):
    assert re.search(why, save_error)
    assert re.match("<system-reminder>.*Tool output exceeded.*could not be saved", output, re.S)
    assert "output_path" not in output


@pytest.mark.parametrize(
    "output", [LOG, "語x" * 497_000 + "MARKER" + "y" * 6_000], ids=["a log", "a 1 MB line"]
)
def test_a_model_that_only_follows_hints_finds_the_marker_in_two_calls(output, tmp_path):
    preview = save(tmp_path, output, read_tool=READ_TOOL, preview_focus_chars=0).result["output"]
    assert "MARKER" not in preview
    pages = [read_saved_output(**args, output_dir=tmp_path) for args in suggested(preview)[:2]]
    assert any("MARKER" in page for page in pages)
    assert all(len(page) <= 50_000 for page in pages)


@unix
def test_the_reader_reads_only_regular_files_that_were_saved_in_its_folder(tmp_path):
    folder = tmp_path / "ours"
    folder.mkdir()
    outside = Path(save(tmp_path, text("secret")).saved.path)
    for path in (outside, folder / ".." / outside.name):
        assert "is not a saved tool output" in read_saved_output(path, output_dir=folder)
    (folder / outside.name).symlink_to(outside)
    assert "not a regular file" in read_saved_output(folder / outside.name, output_dir=folder)
    assert 'no parameter "page"' in read_saved_output(outside, output_dir=tmp_path, page=2)


def test_a_read_of_a_saved_file_gets_what_fits_and_is_not_saved_again(tmp_path):
    args = {"deep": [{"file": Path(save(tmp_path, LOG).saved.path)}]}
    done = save(tmp_path, f"cat: {LOG}", args=args, read_tool=READ_TOOL)
    output = done.result["output"]
    assert 48_000 < len(output) <= 50_000
    line = suggested(output)[0]["line_offset"]
    assert (f"line {line - 1} " in output, f"line {line} " in output) == (True, False)
    assert (done.saved, done.save_error, len(list(tmp_path.iterdir()))) == (None, None, 1)


@pytest.mark.parametrize("output", [text("a"), text("é", 3_000_000)], ids=["short", "sliced"])
def test_the_same_content_is_saved_once_and_again_if_the_file_was_harmed(output, tmp_path):
    folder = tmp_path / "out"
    file = Path(save(folder, output).saved.path)
    for harm in (file.touch, lambda: os.truncate(file, 9), lambda: shutil.rmtree(folder)):
        harm()
        assert contents(save(folder, output, tool_name="../other")) == output
        assert list(folder.iterdir()) == [file]


@pytest.mark.parametrize("lead", ["", "a"])
@pytest.mark.parametrize("emoji", ["😀", "\ud83d\ude00"], ids=["whole", "as a pair"])
def test_text_in_many_slices_is_saved_whole(lead, emoji, tmp_path):
    done = save(tmp_path, lead + emoji * 1_500_000)
    assert contents(done) == lead + "😀" * 1_500_000
    assert done.saved.chars == len(lead) + 3_000_000


@pytest.mark.parametrize("length", [1, 60_000])
def test_what_the_model_gets_is_well_formed(length, tmp_path):
    done = save(tmp_path, "\ud83d" * length, tool_name="\udc00", repeat_count=3)
    assert done.result["output"].encode().endswith("\ufffd".encode())


def test_bytes_are_saved_as_the_text_that_they_hold(tmp_path):
    done = save(tmp_path, {"output": LOG.encode() + b"\xff"})
    assert contents(done) == LOG + "\\xff"


def test_mcp_content_objects_are_parts(tmp_path):
    image = ImageContent(type="image", data="A" * 60_000, mimeType="image/png")
    done = save(tmp_path, {"output": [image, TextContent(type="text", text=LOG)]}, repeat_count=3)
    shown_image, preview = done.result["output"]
    assert (shown_image, contents(done)) == (image, LOG)
    assert re.match("<system-reminder>.*Tool output exceeded", preview.text, re.S)


@unix
def test_a_folder_may_be_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Path(save("~/out", LOG).saved.path).parent == tmp_path / "out"


def test_ten_parallel_results_fit_the_step_the_largest_saved_first(tmp_path):
    calls = [{"id": str(n), "name": "t", "args": n} for n in range(10)]
    guard = TurnGuard(output_dir=tmp_path)
    step = asyncio.run(guard.arun_step(calls, lambda it: text(it["args"], 49_000 + it["args"])))
    assert sum(len(done.result["output"]) for done in step.results) <= 200_000
    assert [bool(done.saved) for done in step.results] == [False] * 3 + [True] * 7


def test_the_quota_evicts_our_files_that_were_unused_for_a_day_and_no_others(tmp_path):
    (tmp_path / "turnguard-notes.txt").write_text(text("theirs", 500_000))
    for seed in "abc":
        save(tmp_path, text(seed), max_saved_bytes=180_000)
    assert "used in the last day" in save(tmp_path, text("d"), max_saved_bytes=180_000).save_error
    for file in tmp_path.iterdir():
        os.utime(file, (1, 1))
    for seed in "acd":
        save(tmp_path, text(seed), max_saved_bytes=180_000)
    assert sorted(file.read_text()[0] for file in tmp_path.iterdir()) == ["a", "c", "d", "t"]


async def async_store(name, body):
    await asyncio.sleep(0)
    return Path(f"{len(body)}-{name}")


@pytest.mark.parametrize("store", [async_store, lambda name, body: f"{len(body)}-{name}"])
def test_a_store_saves_instead_of_the_disk(store, tmp_path):
    request = {"tool_name": "t", "tool_call_id": "c", "result": LOG, "output_dir": tmp_path}
    done = finalize_tool_result(**request, store=store)
    assert re.fullmatch(rf"{len(LOG)}-turnguard-\w+\.txt", done.saved.path)
    assert asyncio.run(afinalize_tool_result(**request, store=store)) == done
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"store": lambda *_: 1 / 0}, "the store failed: ZeroDivisionError"),
        ({"store": lambda *_: None}, "must return a path"),
        ({"max_saved_bytes": 9}, "larger than the quota"),
        ({"output_dir": Path(__file__) / "out"}, "could not save in"),
    ],
)
def test_a_failed_save_keeps_the_preview_and_the_reminder(options, why, tmp_path):
    done = save(tmp_path, LOG, repeat_count=3, **options)
    assert_unsaved(done.result["output"], done.save_error, why)


@unix
@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))", "too large"),
        ("os.chmod(sys.argv[1], 0o555); os.getuid() or os.setuid(65534)", "Permission denied"),
    ],
    ids=["full", "read-only"],
)
def test_a_disk_that_fails_is_a_failed_save(fault, why, tmp_path):
    script = f"""
import json, os, resource, sys, turnguard
{fault}
done = turnguard.finalize_tool_result(
    tool_name="", tool_call_id="", result="x" * 60_000, repeat_count=3, output_dir=sys.argv[1])
print(json.dumps([done.result["output"], done.save_error]))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    assert_unsaved(*json.loads(printed), why)
    assert list(tmp_path.iterdir()) == []


@unix
def test_the_folder_is_private_absolute_and_may_have_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = Path(save("gone/../my résumé/出力", LOG).saved.path)
    assert file.parent == tmp_path.resolve() / "my résumé/出力"
    assert [path.stat().st_mode & 0o777 for path in (file.parent, file)] == [0o700, 0o600]


@unix
def test_the_default_folder_is_not_one_that_someone_else_put_there(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    folder = Path(save(None, LOG).saved.path).parent
    assert (folder.parent, folder.stat().st_mode & 0o777) == (tmp_path, 0o700)
    folder.symlink_to(folder.rename(tmp_path / "trap"))
    assert "a link or another user's" in save(None, LOG).save_error


def test_eight_processes_that_are_killed_mid_write_leave_only_whole_files(tmp_path):
    script = """
import itertools, sys, turnguard
for n in itertools.count():
    turnguard.finalize_tool_result(
        tool_name="", tool_call_id="", result="éàü"[n % 3] * 1_500_000, output_dir=sys.argv[1])
    if n == 3:
        print(flush=True)
"""
    command = [sys.executable, "-c", script, tmp_path]
    children = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(8)]
    for child in children:
        with child:
            child.stdout.readline()
            time.sleep(0.003)
            child.kill()
    assert [file.stat().st_size for file in tmp_path.glob("turnguard-*")] == [3_000_000] * 3
