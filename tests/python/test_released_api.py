"""A program written against a release still runs. Its surface is in tests/released."""

from pathlib import Path

import pytest
from surface import breaks, surface

ROOT = Path(__file__).parents[2]


def test_the_released_surface_is_whole():
    pinned = set((ROOT / "tests/released/python-api.txt").read_text("utf-8").splitlines())
    assert pinned
    assert breaks(pinned, surface(ROOT / "bindings-python")) == []


RELEASED = """
from typing import Literal, TypedDict, Unpack

__all__ = ["Guard", "Mode"]
Mode = Literal["a", "b"]

class _Options(TypedDict, total=False):
    limit: int

class Guard:
    def __init__(self, **options: Unpack[_Options]) -> None: ...
    def run(self, calls: list[str], mode: Mode = "a") -> int: ...
"""


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("limit: int", "limit: int | None\n    observe: bool", None),
        ('"a", "b"', '"a", "b", "c"', None),
        ("calls: list[str]", "calls: list[str | bytes] = []", None),
        ('"a") ->', '"a", *, more: int = 0) ->', None),
        ('"Guard", "Mode"', '"Guard"', "lost: sample.Mode exists"),
        ("limit: int", "most: int", "lost: sample.Guard.__init__ takes limit"),
        ("limit: int", "limit: str", "lost: sample.Guard.__init__[limit] may be int"),
        (", total=False", "", "new: sample.Guard.__init__ requires limit"),
        ('"a", "b"', '"a"', "lost: sample.Guard.run[mode] may be 'b'"),
        ("def run", "async def run", "lost: sample.Guard.run is sync"),
        (", mode", ", *, mode", "lost: sample.Guard.run[mode] is at 1"),
        (' = "a")', ")", "new: sample.Guard.run requires mode"),
        ("-> int", "-> int | None", "lost: sample.Guard.run() is never None"),
    ],
)
def test_additions_and_wider_types_pass_and_the_rest_fails(old, new, broken, tmp_path):
    def surface_of(source):
        (tmp_path / "sample.py").write_text(source)
        return surface(tmp_path, "sample")

    assert old in RELEASED
    found = breaks(surface_of(RELEASED), surface_of(RELEASED.replace(old, new)))
    assert broken in found if broken else found == []
