"""An adapter's options, checked once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .. import _native
from .._cap import CapOptions
from .._config import Config
from .._types import TurnGuardOptions


class AdapterOptions(TurnGuardOptions, total=False):
    cap: CapOptions | None
    """`CapGuard`'s options. Without them, the completion cap is left alone."""


class Setup:
    """It holds nothing of any run. With `keeps_edits`, the framework's history gets the edits."""

    def __init__(self, given: AdapterOptions, *, keeps_edits: bool) -> None:
        options: dict[str, Any] = {name: it for name, it in given.items() if name != "cap"}
        self.config = Config(options)
        plain = {**options, "store": None, "on_event": None}
        self.native = _native.Setup(plain, keeps_edits, self.config.store is not None)
        self.needs_size = bool(given.get("cap") or given.get("max_context_tokens"))

    def adds_reader_to(self, tool_names: Iterable[str]) -> bool:
        return self.native.adds_reader_to(list(tool_names))

    def read_saved_output(self, args: object) -> str:
        return self.native.read_saved_output(args)
