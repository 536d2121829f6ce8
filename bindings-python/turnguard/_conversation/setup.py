"""An adapter's options, checked once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .. import _native
from .._cap import CapOptions, with_env
from .._config import Config
from .._errors import wrong_type
from .._types import TurnGuardOptions

METADATA_KEY = "turnguard"
"""Where a framework's message holds what the guard knows of it."""


class AdapterOptions(TurnGuardOptions, total=False):
    cap: CapOptions | None
    """`CapGuard`'s options. Without them, the completion cap is left alone until it is refused."""


class Setup:
    """What an adapter's runs share: the options, and the limits that servers have named."""

    def __init__(self, options: AdapterOptions) -> None:
        self.config = Config({name: it for name, it in options.items() if name != "cap"})
        cap = options.get("cap")
        if not isinstance(cap, Mapping | None):
            raise wrong_type("cap", 'a dict such as {"provider": "openai"}', cap)
        checked = None if cap is None else with_env({**cap, "env": cap.get("env") or {}})
        self.native = _native.Setup(self.config.settings, checked)
        self.sets_caps = cap is not None and not self.config.observes

    def adds_reader_to(self, tool_names: Iterable[str]) -> bool:
        return self.native.adds_reader_to(list(tool_names))
