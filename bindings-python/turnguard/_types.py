"""What goes in is dicts; what comes back has attributes."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

LoopPattern = Literal[
    "same_call",
    "cycle",
    "bad_arguments",
    "same_reply",
    "consecutive",
    "same_error",
    "changing_answers",
    "stalled",
    "waiting",
    "max_steps",
]


class _Call(TypedDict):
    id: str
    name: str
    args: Any


class ToolCall(_Call, total=False):
    """A model's call to a tool. `args` is a parsed value, or the provider's raw JSON text."""

    polling: bool | None
    dedupe: bool | None
    cut_off: bool | None
    """The reply hit its cap inside this call, so it is refused."""


class _Result(TypedDict):
    output: Any


class ToolResult(_Result, total=False):
    """`output` is text, content parts, or any other value, which is measured as its JSON text."""

    is_error: bool
    stop_turn: bool
    truncated: bool
    digest: str | None


@dataclass(frozen=True, slots=True)
class Reminder:
    level: Literal[1, 2, 3]
    count: int
    pattern: LoopPattern
    text: str


@dataclass(frozen=True, slots=True)
class Stop:
    """Why the guard ended a run."""

    pattern: LoopPattern
    count: int


@dataclass(frozen=True, slots=True)
class Saved:
    path: str
    chars: int
    bytes: int
    lines: int


@dataclass(slots=True)
class Finalized:
    """`result` is what the model gets: the very dict that was given, if nothing had to change."""

    result: ToolResult
    stop_turn: bool = False
    reminder: Reminder | None = None
    saved: Saved | None = None
    save_error: str | None = None
    digest: str | None = None
    """Of the tool's own output, when that was replaced by a preview."""


@dataclass(slots=True)
class StepResult:
    results: list[Finalized]
    stop_turn: bool


@dataclass(frozen=True, slots=True)
class Decision:
    action: Literal["run", "reuse", "refuse"]
    original_id: str | None = None


@dataclass(frozen=True, slots=True)
class TurnGuardEvent:
    """Something that happened. Fields that its `type` does not have are `None`.

    Unless it happened to one call, `tool_name` and `tool_call_id` are empty.
    """

    type: Literal[
        "repeat",
        "reuse",
        "refusal",
        "unkeyable_args",
        "save",
        "save_failed",
        "load_failed",
        "shortened",
        "mended",
        "bad_reply",
        "retry",
        "prompt_dropped",
        "stop",
        "cleared",
        "cap_retry",
        "cut_off",
        "runaway_text",
        "passed_through",
    ]
    tool_name: str
    tool_call_id: str
    pattern: LoopPattern | None = None
    count: int | None = None
    level: int | None = None
    stop_turn: bool | None = None
    original_id: str | None = None
    path: str | None = None
    chars: int | None = None
    bytes: int | None = None
    lines: int | None = None
    error: str | None = None
    tokens: int | None = None
    old_cap: int | None = None
    new_cap: int | None = None
    part: Literal["text", "thinking", "call"] | None = None
    reason: str | None = None
    fault: Literal["missing_result", "missing_call", "invalid_arguments"] | None = None
    chars_before: int | None = None
    chars_after: int | None = None
    tokens_before: int | None = None
    tokens_after: int | None = None
    model: str | None = None
    conversation_id: str | None = None


class Thresholds(TypedDict, total=False):
    remind: Sequence[int]
    stop: int


class ReadTool(TypedDict, total=False):
    """The name and parameters of a tool that pages through a file."""

    name: str
    path_arg: str
    offset_arg: str
    limit_arg: str
    char_offset_arg: str | None
    pattern_arg: str | None


class ToolPolicy(TypedDict, total=False):
    """Exceptions for one tool."""

    dedupe: bool
    read_only: bool
    polling: bool
    ignore_args: Sequence[str]
    max_chars: int
    keep: bool


Store = Callable[[str, str], "str | os.PathLike[str] | Awaitable[str | os.PathLike[str]]"]
"""Saves `(name, text)` somewhere, and returns the path by which the model can read it."""

Load = Callable[[str], "str | bytes | Awaitable[str | bytes | None] | None"]
"""Fetches the text that `store` was given under this name, or `None` if it is not there."""


class FinalizeOptions(TypedDict, total=False):
    """The defaults are listed in docs/reference.md. `None` takes the default."""

    output_dir: str | os.PathLike[str] | None
    max_chars: int | None
    preview_head_chars: int | None
    preview_tail_chars: int | None
    preview_focus_chars: int | None
    clean_output: bool | None
    max_context_tokens: int | None
    thresholds: Thresholds | None
    reminders: Sequence[str] | None
    reminder_placement: Literal["prepend", "append", "separate"] | None
    read_tool: ReadTool | None
    max_saved_bytes: int | None
    store: Store | None
    load: Load | None
    on_event: Callable[[TurnGuardEvent], object] | None


class TurnGuardOptions(FinalizeOptions, total=False):
    max_step_chars: int | None
    tools: Mapping[str, ToolPolicy] | None
    concurrent: bool | None
    refuse_repeats: int | None
    policy: Literal["progress", "consecutive"] | None
    observe: bool | None
    runaway: Literal["text", "all", "none"] | None
    max_steps: int | None
