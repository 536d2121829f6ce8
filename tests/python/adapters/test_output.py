"""What every adapter does about long results."""

import re

from provider import ANSWER, LOG, MARKER, once
from turnguard import run_saved_output_tool

A = ("look", {"path": "a"})


def saved_path(preview):
    return re.search(r"output_path: ([^\s\]\\]+)", preview)[1]


def saved_text(preview, folder):
    """For a guard whose `output_dir` is `folder`."""
    return (folder / saved_path(preview)).read_text("utf-8")


def searches(request):
    """A model that looks, and then searches the output for the marker."""
    if not request.results:
        return [A]
    search = {"path": saved_path(request.results[0]), "pattern": MARKER}
    return [("read_saved_output", search)] if len(request.results) == 1 else ANSWER


def test_a_model_that_listens_pages_to_the_marker_with_no_disk(
    make, mode, server, look, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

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
    assert (len(pages), list(tmp_path.iterdir())) == (4, [])


def test_the_history_keeps_what_each_tool_returned(make, mode, server, look):
    server.model, look.answer, agent = searches, LOG, make(look)
    whole, page = agent.outputs(agent.run(mode))
    assert (whole == LOG, f"line 4000 {MARKER}" in page) == (True, True)


def test_the_history_serves_a_page_whatever_becomes_of_the_store(make, server, look):
    def store(name, text):
        raise OSError("no room")

    server.model, look.answer, events = searches, LOG, []
    make(look, store=store, on_event=events.append).ask()
    assert f"line 4000 {MARKER}" in server.last.results[1]
    assert "save_failed" in [it.type for it in events]


def test_a_page_that_is_asked_for_beside_a_pause_is_served(make, server, look):
    def write(path: str):
        return "written"

    def model(request):
        calls = searches(request)
        return [*calls, ("write", {"path": "a"})] if len(request.results) == 1 else calls

    server.model, look.answer = model, LOG
    agent = make(look, write, gated=["write"])
    assert agent.resume(agent.ask(), True).output == ANSWER
    assert [f"line 4000 {MARKER}" in it for it in server.last.results[1:]].count(True) == 1


def test_what_the_history_lacks_is_loaded(make, mode, server, look):
    name = f"turnguard-{'0' * 40}.txt"
    server.model = once(("read_saved_output", {"path": name, "pattern": MARKER}))
    make(look, store=lambda name, text: name, load={name: LOG}.get).run(mode)
    assert f"line 4000 {MARKER}" in server.last.results[0]


def test_the_reader_answers_bad_arguments_with_a_text(make, server, look, tmp_path):
    (own := tmp_path / "notes.txt").write_text(MARKER)
    server.model = once(("read_saved_output", {"path": str(own)}), ("read_saved_output", {"x": 1}))
    assert make(look, output_dir=tmp_path).ask().output == ANSWER
    assert all("path" in it and MARKER not in it for it in server.last.results)


def test_structured_results_are_measured_as_the_model_gets_them(make, server, look, tmp_path):
    server.model, look.answer = once(A), {"rows": [{"name": "é", "output": None}] * 200}
    make(look).ask()
    [whole] = server.last.results
    make(look, max_chars=len(whole)).ask()
    assert server.last.results == [whole]
    make(look, max_chars=len(whole) // 3, output_dir=tmp_path).ask()
    assert saved_text(server.last.results[0], tmp_path) == whole


def test_a_step_has_a_budget(make, server):
    def look(path: str):
        return path + LOG[:40_000]

    server.model = once(*(("look", {"path": it}) for it in "abc"))
    make(look, max_step_chars=90_000).ask()
    assert sorted(len(it) > 40_000 for it in server.last.results) == [False, True, True]


def test_with_a_store_the_hint_names_the_users_reader(make, mode, server, look):
    stored = {}

    def sandbox_cat(path: str):
        return stored[path]

    def store(name, text):
        stored[name] = text
        return f"/sandbox/{name}"

    server.model, look.answer = once(A), LOG
    make(look, sandbox_cat, store=store, read_tool={"name": "sandbox_cat"}).run(mode)
    [preview] = server.last.results
    assert stored == {saved_path(preview).removeprefix("/sandbox/"): LOG}
    assert "sandbox_cat" in preview
    assert server.last.tools == ["look", "sandbox_cat"]


def test_a_reader_that_the_request_does_not_offer_hides_nothing(make, server, look):
    server.model, look.answer = once(A), LOG
    make(look, read_tool={"name": "cat"}).ask()
    assert (server.last.tools, server.last.results) == (["look"], [LOG])


def test_the_reader_answers_an_argument_of_any_name(make, mode, server, look):
    names = ["self", "func", "args", "kwargs", "config", "run_manager", "executor_or_config", ""]
    calls = [("read_saved_output", {"path": "a", it: 1}) for it in names]
    server.model = once(*calls)
    assert make(look).run(mode).output == ANSWER
    assert server.last.results == [run_saved_output_tool(args) for _, args in calls]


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
