import dataclasses
from pathlib import Path

import turnguard
from turnguard import TurnGuard

from . import only, snake, snake_keys


def options_of(given):
    options = snake_keys(given)
    if isinstance(options.get("read_tool"), dict):
        options["read_tool"] = snake_keys(options["read_tool"])
    if isinstance(options.get("tools"), dict):
        options["tools"] = {name: snake_keys(tool) for name, tool in options["tools"].items()}
    return options


def result_of(given):
    """Respells a result or a call, but not what a tool itself made."""
    is_ours = isinstance(given, dict) and ("output" in given or "name" in given)
    return snake_keys(given) if is_ours else given


def camel(name):
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


def as_golden(value):
    """What the Python API returned, spelt as the golden files spell it."""
    if isinstance(value, list):
        return [as_golden(item) for item in value]
    if isinstance(value, dict):
        return {camel(key): member for key, member in value.items()}
    if not dataclasses.is_dataclass(value):
        return value
    fields = {camel(it.name): getattr(value, it.name) for it in dataclasses.fields(value)}
    return {name: as_golden(field) for name, field in fields.items() if field is not None}


def play_step(guard, calls):
    """Plays one step, whose calls carry the results that their tools return."""
    ran = []

    def execute(call):
        ran.append(call["id"])
        return result_of(call["result"])

    known = ("id", "name", "args", "polling", "dedupe", "cutOff", "result")
    numbered = [{"id": str(n), **snake_keys(only(call, *known))} for n, call in enumerate(calls, 1)]
    return {**as_golden(guard.run_step(numbered, execute)), "ran": ran}


def finalize(given, folder):
    request = options_of(given)
    done = turnguard.finalize_tool_result(**{**request, "result": result_of(request["result"])})
    return {**as_golden(done), "files": [file.read_bytes().decode() for file in folder.iterdir()]}


def guard(given, _folder):
    only(given, "options", "snapshot", "actions")
    events, returns = [], []
    options = {**options_of(given.get("options", {})), "on_event": events.append}
    if "snapshot" in given:
        guard = TurnGuard.restore(given["snapshot"], **options)
    else:
        guard = TurnGuard(**options)
    for method, *args in given["actions"]:
        if method == "runStep":
            returns.append(play_step(guard, *args))
        elif (value := getattr(guard, snake(method))(*map(result_of, args))) is not None:
            returns.append(as_golden(value))
    events = [{k: v for k, v in it.items() if k != "charsAfter"} for it in as_golden(events)]
    return {"returns": returns, "events": events, "stopped": guard.stopped}


def trace(given, restoring):
    options = options_of(given.get("options", {}))
    guard = TurnGuard(**options)
    for step in given["steps"]:
        for _ in range(only(step, "times", "calls").get("times", 1)):
            played = play_step(guard, step["calls"])
            reminders = [done["reminder"] for done in played["results"] if "reminder" in done]
            words = ["level {level} {pattern} {count}".format(**it) for it in reminders]
            yield ", ".join([f"ran {len(played['ran'])}", *words, *["stop"] * played["stopTurn"]])
            if restoring:
                guard = TurnGuard.restore(guard.snapshot(), **options)


def loop(given, _folder):
    lines = list(trace(only(given, "options", "steps"), restoring=False))
    assert list(trace(given, restoring=True)) == lines
    return {str(number): line for number, line in enumerate(lines, 1) if line != "ran 1"}


def is_repeat(given, _folder):
    options = options_of(only(given, "options", "first", "second").get("options", {}))
    guard = TurnGuard(**options, thresholds={"remind": [2, 5, 8]})
    play_step(guard, [given["first"]])
    return "reminder" in play_step(guard, [given["second"]])["results"][0]


def without_previews(value):
    if isinstance(value, list):
        return [without_previews(item) for item in value]
    if isinstance(value, dict):
        return {name: without_previews(field) for name, field in value.items()}
    return "<preview>" if str(value).startswith("Tool output exceeded") else value


def shown_step(given, folder):
    options = options_of(only(given, "options", "calls", "times").get("options", {}))
    guard = TurnGuard(**options, output_dir=folder)
    calls = [{"id": "", "args": n, **call} for n, call in enumerate(given["calls"])]
    for _ in range(given.get("times", 1)):
        results = guard.run_step(calls, lambda call: {"output": call["output"]}).results
    shown = zip((done.result["output"] for done in results), calls, strict=True)
    return {
        "outputs": [it if it is call["output"] else without_previews(it) for it, call in shown],
        "files": [Path(done.saved.path).read_bytes().decode() for done in results if done.saved],
    }


def read_saved_output(given, folder):
    text = only(given, "text", "args")["text"]
    turnguard.finalize_tool_result(
        tool_name="t", tool_call_id="", result=text, max_chars=1, output_dir=folder
    )
    return turnguard.run_saved_output_tool(given["args"], output_dir=folder)


OPS = {
    "finalizeToolResult": finalize,
    "guard": guard,
    "isRepeat": is_repeat,
    "loop": loop,
    "shownStep": shown_step,
    "readSavedOutput": read_saved_output,
}
