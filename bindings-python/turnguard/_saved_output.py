"""A paging tool for agents that have none."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._config import Config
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


def saved_output_tool(format: Literal["chat", "responses", "anthropic", "gemini"]) -> Any:
    """The entry that offers the paging tool in the `tools` of a request of this `format`."""
    return _native.saved_output_tool_for(format)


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
    """Answers a model's call to `SAVED_OUTPUT_TOOL`, from `load` or the output folder.

    `args` is the model's, parsed or raw, and cannot change the folder; `options` are the guard's.
    """
    return read_page(Config(options), args)


async def arun_saved_output_tool(args: object, /, **options: Unpack[TurnGuardOptions]) -> str:
    """`run_saved_output_tool` for asyncio: it reads on a thread, and awaits an async `load`."""
    return await aread_page(Config(options), args)


def read_page(config: Config, args: object) -> str:
    return _text_of(config, config.finish(config.settings.read_page(args)))


async def aread_page(config: Config, args: object) -> str:
    return _text_of(config, await config.afinish(config.settings.read_page(args)))


def _text_of(config: Config, page: dict[str, Any]) -> str:
    for event in page["events"]:
        config.emit(event)
    return str(page["text"])
