"""What every adapter does about long results."""

import re
from pathlib import Path

import pytest
from provider import ANSWER, LOG, MARKER, once
from turnguard import run_saved_output_tool

A = ("look", {"path": "a"})


def saved_path(preview):
    return re.search(r"output_path: (.+)", preview)[1]


def test_a_model_that_listens_pages_to_the_marker(make, mode, server, look):
    def model(request):
        if not request.results:
            return [A]
        preview, *pages = request.results
        if pages and MARKER in pages[-1]:
            return ANSWER
        reader = next(it for it in request.tools if it in re.search("next_step:.*", preview)[0])
        page = {"line_offset": 1 + 1000 * len(pages), "n_lines": 1000}
        return [(reader, {"path": saved_path(preview), **page})]

    server.model, look.answer = model, LOG
    assert make(look, preview_focus_chars=0).run(mode).output == ANSWER
    preview, *pages = server.last.results
    assert MARKER not in preview
    assert Path(saved_path(preview)).read_text("utf-8") == LOG
    assert len(pages) == 4


def test_the_reader_answers_bad_arguments_with_a_text(make, server, look, tmp_path):
    (own := tmp_path / "notes.txt").write_text(MARKER)
    server.model = once(("read_saved_output", {"path": str(own)}), ("read_saved_output", {"x": 1}))
    assert make(look).ask().output == ANSWER
    assert all("path" in it and MARKER not in it for it in server.last.results)


def test_structured_results_are_measured_as_the_model_gets_them(make, server, look):
    server.model, look.answer = once(A), {"rows": [{"name": "é", "output": None}] * 200}
    make(look).ask()
    [whole] = server.last.results
    make(look, max_chars=len(whole)).ask()
    assert server.last.results == [whole]
    make(look, max_chars=len(whole) - 1).ask()
    assert Path(saved_path(server.last.results[0])).read_text("utf-8") == whole


def test_a_step_has_a_budget(make, mode, server, look):
    server.model = once(*(("look", {"path": it}) for it in "abc"))
    look.answer = LOG[:40_000]
    make(look, max_step_chars=90_000).run(mode)
    assert sorted(it == look.answer for it in server.last.results) == [False, True, True]


def test_with_a_store_the_hint_names_the_users_reader(make, mode, server, look):
    stored = {}

    def store(name, text):
        stored[name] = text
        return f"/sandbox/{name}"

    server.model, look.answer = once(A), LOG
    make(look, store=store, read_tool={"name": "sandbox_cat"}).run(mode)
    [preview] = server.last.results
    assert stored == {saved_path(preview).removeprefix("/sandbox/"): LOG}
    assert "sandbox_cat" in preview
    assert server.last.tools == ["look"]


def test_the_reader_is_left_out_where_it_is_useless(make, server, look):
    server.model = once(A)
    for options in ({"store": lambda name, text: name}, {"read_tool": {"name": "cat"}}):
        make(look, **options).ask()
        assert server.last.tools == ["look"]


@pytest.mark.parametrize(
    "name", ["self", "func", "args", "kwargs", "config", "run_manager", "executor_or_config", ""]
)
def test_the_reader_answers_an_argument_of_any_name(make, mode, server, look, tmp_path, name):
    args = {"path": "a", name: 1}
    server.model = once(("read_saved_output", args))
    assert make(look).run(mode).output == ANSWER
    assert server.last.results == [run_saved_output_tool(args, output_dir=tmp_path)]


def test_an_agent_without_tools_gets_no_reader(make, mode, server):
    assert make().run(mode).output == ANSWER
    assert server.last.tools == []


def test_the_users_tool_of_the_readers_name_takes_its_place(make, mode, server, look):
    def read_saved_output(path: str):
        return f"my own {path}"

    server.model = once(("read_saved_output", {"path": "a"}))
    make(look, read_saved_output).run(mode)
    assert sorted(server.last.tools) == ["look", "read_saved_output"]
    assert server.last.results == ["my own a"]
