"""A paging tool for agents that have none."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._finalize import Config
from ._types import ReadTool, TurnGuardOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, slots=True)
class SavedOutputTool:
    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of its arguments."""
    read_tool: ReadTool
    """The value of the `read_tool` option that makes previews name it."""


SAVED_OUTPUT_TOOL = SavedOutputTool(**_native.saved_output_tool())


def read_saved_output(
    path: str | os.PathLike[str] | None = None,
    *,
    output_dir: str | os.PathLike[str] | None = None,
    max_chars: int | None = None,
    line_offset: int | None = None,
    n_lines: int | None = None,
    char_offset: int | None = None,
    pattern: str | None = None,
    **unknown: object,
) -> str:
    """One page of a file that turnguard saved, by line, by character or by pattern.

    A negative offset counts from the end. A model supplies the arguments, so a bad or `unknown`
    one gets a text answer, not an error.
    """
    place = {"line_offset": line_offset, "n_lines": n_lines, "char_offset": char_offset}
    args = {"path": path, "pattern": pattern, **place, **unknown}
    return run_saved_output_tool(args, output_dir=output_dir, max_chars=max_chars)


def run_saved_output_tool(args: object, /, **options: Unpack[TurnGuardOptions]) -> str:
    """Answers a model's call to `SAVED_OUTPUT_TOOL`.

    `args` is the model's, parsed or raw, and cannot change the folder; `options` are the guard's.
    """
    return Config(options).settings.read_saved_output(args)
