"""Holds the package's types to core's: the same fields, of the same kinds."""

import json
import subprocess
import types
import typing
from pathlib import Path

import pytest
import turnguard

READER = Path(__file__).parents[1] / "types/core.mjs"
CORE = json.loads(subprocess.run(["node", READER], capture_output=True, check=True).stdout)


def kind_of(hint):
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        given = [it for it in typing.get_args(hint) if it is not type(None)]
        return kind_of(given[0]) if len(given) == 1 else "other"
    if typing.get_origin(hint) is typing.Literal:
        values = typing.get_args(hint)
        return sorted(values) if isinstance(values[0], str) else "number"
    return {int: "number", str: "string", bool: "boolean"}.get(hint, "other")


def assert_same(own, fields):
    wanted = {name: sorted(it) if isinstance(it, list) else it for name, it in fields.items()}
    assert {name: kind_of(it) for name, it in typing.get_type_hints(own).items()} == wanted


@pytest.mark.parametrize("name", CORE["structs"])
def test_options_and_results(name):
    assert_same(getattr(turnguard, name), CORE["structs"][name])


def test_an_event_has_the_fields_of_every_kind():
    fields = {name: kind for event in CORE["events"].values() for name, kind in event.items()}
    assert_same(turnguard.TurnGuardEvent, {"type": list(CORE["events"]), **fields})
