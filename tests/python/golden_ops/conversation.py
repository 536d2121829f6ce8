"""The conversation has no public face of its own, so this calls `_native` as the adapters do."""

import json
import re

from turnguard import _native

from . import only, snake_keys


def camel(value):
    if isinstance(value, list):
        return [camel(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {re.sub("_(.)", lambda it: it[1].upper(), key): camel(value[key]) for key in value}


def conversation(case, _folder):
    only(case, "options", "requests")
    run = _native.Run(_native.Setup(_native.Settings(snake_keys(case["options"])), None))
    return [play_request(run, given) for given in case["requests"]]


def play_request(run, given):
    info = only(given, "unchanged", "messages", "info", "reply", "error")["info"]
    parts = [[json.dumps(part) for part in message] for message in given["messages"]]
    call = json.dumps({"model": info.get("model", "")})
    run.begin(given["unchanged"], parts, json.dumps(info), call)
    played = {"request": run.next_request().advance([])[1]}
    if "reply" in given:
        played["next"] = run.on_reply(json.dumps(given["reply"]), True)
    if "error" in given:
        played["next"] = run.on_error(json.dumps(given["error"]), True)
    return camel(played | {"events": run.take_events()})


OPS = {"conversation": conversation}
