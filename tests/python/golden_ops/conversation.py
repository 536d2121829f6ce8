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
    only(case, "options", "storeFails", "requests")
    native = _native.Conversation(_native.Setup(snake_keys(case["options"]), True))
    failure = "full" if case.get("storeFails") else None
    return [play_request(native, given, failure) for given in case["requests"]]


def play_request(native, given, failure):
    only(given, "unchanged", "messages", "facts", "reply", "error")
    parts = [[json.dumps(part) for part in message] for message in given["messages"]]
    native.catch_up(given["unchanged"], parts, json.dumps(given["facts"]))
    stored = []
    while isinstance(played := native.before_request(), list):
        for it in played:
            native.stored(it["name"], it["name"], failure)
            stored.append(it["text"][:200])
    if "reply" in given:
        played["ruling"] = native.after_reply(json.dumps(given["reply"]))
    if "error" in given:
        played["cures"] = native.cures(json.dumps(given["error"]))
    return camel(played) | {"stored": stored}


OPS = {"conversation": conversation}
